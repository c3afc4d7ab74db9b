#include "backend/policy/gitfile.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/policy/gitindex.h"

int gitfile_folder(int top, const char *below, bool make)
{
    enum {
        FOLDER = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC
    };
    AUTO_FREE char *copy = xstrdup(below);
    char *rest = copy;
    int fd = openat(top, ".", FOLDER);
    for (const char *part; fd >= 0 && (part = strsep(&rest, "/")) && *part;) {
        AUTO_CLOSE int parent = fd;
        if (make)
            mkdirat(parent, part, 0777);
        fd = openat(parent, part, FOLDER);
    }
    return fd;
}

bool gitfile_read(int folder, const char *name, size_t max, struct buf *out)
{
    AUTO_CLOSE int fd =
        openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return false;
    errno = EINVAL;
    return S_ISREG(info.st_mode) && (size_t)info.st_size <= max && fd_read_all(fd, max, out);
}

bool gitfile_create(int folder, const char *name, const struct buf *bytes)
{
    AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    if (fd_write_all(fd, bytes->data, bytes->len))
        return true;
    unlinkat(folder, name, 0);
    return false;
}

size_t gitfile_id_len(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    return digits == (size_t)2 * GITINDEX_SHA1 || digits == (size_t)2 * GITINDEX_SHA256 ? digits
                                                                                        : 0;
}
