#include "backend/base/restrict.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/base/file.h"

#define ON_FILES (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | RESTRICT_TRUNCATE)
/* From Linux 6.12. */
#define SCOPE_SOCKETS_AND_SIGNALS 3ULL

size_t restrict_limit(int resource, rlim_t wanted)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    wanted = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    return setrlimit(resource, &(struct rlimit){wanted, wanted}) == 0 ? wanted : limit.rlim_cur;
}

bool restrict_drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0;
}

static long landlock_version(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

/* Each version knows more kinds of access. */
static uint64_t known_access(void)
{
    long version = landlock_version();
    return (1ULL << (version >= 5 ? 16 : version >= 3 ? 15 : version >= 2 ? 14 : 13)) - 1;
}

int restrict_new_ruleset(int oldest)
{
    long version = landlock_version();
    struct {
        uint64_t files, network, scopes;
    } handled = {known_access(), 0, version >= 6 ? SCOPE_SOCKETS_AND_SIGNALS : 0};
    return version < oldest
               ? -1
               : (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
}

void restrict_permit(int ruleset, const char *path, uint64_t access)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    struct landlock_path_beneath_attr rule = {
        .allowed_access = access & known_access() & (S_ISDIR(status.st_mode) ? ~0ULL : ON_FILES),
        .parent_fd = fd};
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

/* By name, since each architecture has only some of them. */
bool restrict_allow(scmp_filter_ctx filter, const char *names)
{
    AUTO_FREE char *copy = xstrdup(names);
    char *rest = copy;
    for (char *name; (name = strsep(&rest, " "));) {
        int number = seccomp_syscall_resolve_name(name);
        if (number != __NR_SCMP_ERROR && seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0) < 0)
            return false;
    }
    return true;
}
