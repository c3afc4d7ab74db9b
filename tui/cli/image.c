#include "tui/cli/image.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/client/desktop.h"
#include "tui/cli/start.h"

enum {
    TOOL_TIMEOUT_S = 10
};

static bool has_at(const struct buf *bytes, size_t at, const char *magic)
{
    return bytes->len >= at + strlen(magic) && memcmp(bytes->data + at, magic, strlen(magic)) == 0;
}

const char *image_kind(const struct buf *bytes)
{
    if (has_at(bytes, 0, "\x89PNG\r\n\x1a\n"))
        return "png";
    if (has_at(bytes, 0, "\xff\xd8\xff"))
        return "jpg";
    if (has_at(bytes, 0, "GIF87a") || has_at(bytes, 0, "GIF89a"))
        return "gif";
    return has_at(bytes, 0, "RIFF") && has_at(bytes, 8, "WEBP") ? "webp" : NULL;
}

static void collect(void *context, const char *piece, size_t len)
{
    struct buf *bytes = context;
    if (bytes->len <= IMAGE_MAX)
        buf_add(bytes, piece, len);
}

static bool read_clipboard(struct buf *bytes, struct err *err)
{
    static const char *const types[] = {"image/png", "image/jpeg", "image/gif", "image/webp"};
    for (size_t i = 0; i < COUNT(types); i++) {
        AUTO_STRV struct strv argv = {0};
        if (!desktop_paste_command(types[i], &argv))
            return fail(err, "there is no desktop with wl-paste or xclip here; from your own "
                             "machine, use: abx-tui --host HOST send NAME --image FILE");
        bytes->len = 0;
        struct child_options options = {.argv = &argv,
                                        .timeout_s = TOOL_TIMEOUT_S,
                                        .output = collect,
                                        .quiet_errors = true,
                                        .context = bytes};
        if (child_run(options, NULL, err) && image_kind(bytes))
            return true;
    }
    return fail(err, "the clipboard holds no PNG, JPEG, GIF or WebP image");
}

bool image_read(const char *source, struct buf *bytes, struct err *err)
{
    AUTO_CLOSE int fd = -1;
    if (source)
        fd = strcmp(source, "-") == 0 ? dup(STDIN_FILENO) : open(source, O_RDONLY | O_CLOEXEC);
    if (source && (fd < 0 || (!fd_read_all(fd, IMAGE_MAX, bytes) && errno != EFBIG)))
        return fail_errno(err, "cannot read %s", source);
    if (!source && !read_clipboard(bytes, err))
        return false;
    if (bytes->len > IMAGE_MAX)
        return fail(err, "the image is larger than the limit of 10 MB");
    return image_kind(bytes) || fail(err, "%s is not a PNG, JPEG, GIF or WebP image",
                                     source && strcmp(source, "-") != 0 ? source : "the input");
}

char *image_deliver(struct cli *cli, uint32_t session, const struct buf *bytes, struct err *err)
{
    uint64_t name = uv_hrtime();
    uv_random(NULL, NULL, &name, sizeof name, 0, NULL);
    AUTO_FREE char *path = xasprintf("/tmp/abx-image-%016" PRIx64 ".%s", name, image_kind(bytes));
    /* abx-init itself writes it, so the image needs no tools, and the host follows no link. */
    AUTO_STRV struct strv command = {0};
    AUTO_JS json_object *request = link_request("exec", session);
    strv_add_all(&command, "/proc/self/exe", "--receive", path);
    js_set_strv(request, "command", &command);
    return start_fed(cli, request, bytes, err) ? xstrdup(path) : NULL;
}
