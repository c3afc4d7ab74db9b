#include "backend/client/desktop.h"

#include <stdlib.h>

#include "backend/base/file.h"

static bool add_if_there(const char *display, const char *const *command, struct strv *argv)
{
    const char *value = getenv(display);
    AUTO_FREE char *path = value && *value ? file_find_program(*command) : NULL;
    if (path)
        strv_extend(argv, command);
    return path != NULL;
}

#define TRY(display, ...) add_if_there(display, (const char *const[]){__VA_ARGS__, NULL}, argv)

bool desktop_copy_command(struct strv *argv)
{
    return TRY("WAYLAND_DISPLAY", "wl-copy", "--type", "text/plain;charset=utf-8") ||
           TRY("DISPLAY", "xclip", "-selection", "clipboard") ||
           TRY("DISPLAY", "xsel", "--clipboard", "--input");
}

bool desktop_paste_command(const char *type, struct strv *argv)
{
    return TRY("WAYLAND_DISPLAY", "wl-paste", "--no-newline", "--type", type) ||
           TRY("DISPLAY", "xclip", "-selection", "clipboard", "-out", "-target", type);
}
