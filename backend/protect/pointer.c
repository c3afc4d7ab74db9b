#include "backend/protect/pointer.h"

#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/access.h"
#include "backend/protect/mounts.h"

#define PREFIX "gitdir: "

/* The caller frees it. */
static char *read_path(const char *text)
{
    if (!text_starts(text, PREFIX))
        return NULL;
    text += strlen(PREFIX);
    return xstrndup(text, strcspn(text, "\r\n"));
}

/* A ".." after another name would go wherever a link of that name leads. */
static bool is_plain_relative(const char *path)
{
    while (text_starts(path, "../"))
        path += strlen("../");
    return *path != '/' && !strstr(path, "..");
}

char *pointer_to_host(const struct spec *spec, const char *repository, const char *path,
                      const char *text, struct buf *host_text)
{
    AUTO_FREE char *written = read_path(text), *folder = path_parent(path);
    if (!written || !repository)
        return NULL;
    AUTO_FREE char *joined = path_join(folder, written), *git = path_clean(joined);
    if (*written == '/' && !access_is_inner_git(repository, git)) {
        AUTO_FREE char *inside = git;
        git = mounts_to_host(spec, inside);
    }
    if (!git || !access_is_inner_git(repository, git))
        return NULL;
    buf_printf(host_text, PREFIX "%s\n", is_plain_relative(written) ? written : git);
    return xstrdup(git);
}

void pointer_to_sandbox(const struct spec *spec, const char *text, struct buf *out)
{
    AUTO_FREE char *written = read_path(text);
    AUTO_FREE char *inside = written && *written == '/' ? mounts_to_sandbox(spec, written) : NULL;
    if (inside)
        buf_printf(out, PREFIX "%s\n", inside);
    else
        buf_puts(out, text);
}
