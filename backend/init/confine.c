#include "backend/init/confine.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/base/file.h"

/* From Linux 5.19 and 6.2, which the headers may predate. */
#ifndef LANDLOCK_ACCESS_FS_REFER
#define LANDLOCK_ACCESS_FS_REFER (1ULL << 13)
#endif
#ifndef LANDLOCK_ACCESS_FS_TRUNCATE
#define LANDLOCK_ACCESS_FS_TRUNCATE (1ULL << 14)
#endif

#define ON_FILES (LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_TRUNCATE)
#define ON_FOLDERS                                                                                 \
    (LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |                              \
     LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |    \
     LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK | \
     LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_REFER)

enum {
    /* The first version refuses every rename into another folder, which git cannot do without. */
    REFER_SINCE = 2,
    TRUNCATE_SINCE = 3
};

static bool allow(int rules, const char *path, uint64_t handled)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    /* What we cannot reach needs no leave, and an image must not switch Landlock off that way. */
    if (fd < 0)
        return true;
    struct landlock_path_beneath_attr rule = {
        .allowed_access = file_is_dir(path) ? handled : handled & ON_FILES, .parent_fd = fd};
    return syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

unsigned confine_writes(const struct strv *writable)
{
    if (writable->len == 0)
        return 0;
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < REFER_SINCE)
        return 0;
    struct landlock_ruleset_attr set = {.handled_access_fs = ON_FILES | ON_FOLDERS};
    if (version < TRUNCATE_SINCE)
        set.handled_access_fs &= ~LANDLOCK_ACCESS_FS_TRUNCATE;
    AUTO_CLOSE int rules = (int)syscall(SYS_landlock_create_ruleset, &set, sizeof set, 0);
    for (size_t i = 0; i < writable->len; i++)
        if (!allow(rules, writable->items[i], set.handled_access_fs))
            return 0;
    return syscall(SYS_landlock_restrict_self, rules, 0) == 0 ? (unsigned)version : 0;
}
