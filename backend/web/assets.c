#include "backend/web/assets.h"

#include <string.h>

#include "backend/base/file.h"

#define FOLDER "backend/web"
#define XTERM "node_modules/@xterm/xterm"

enum {
    ASSET_MAX = 4 << 20
};

static const char *const page_files[] = {"page/api.js",      "page/app.js",
                                         "page/dom.js",      "page/icon.svg",
                                         "page/index.html",  "page/input.js",
                                         "page/launch.js",   "page/list.js",
                                         "page/paste.js",    "page/screen.js",
                                         "page/style.css",   "page/terminal.js",
                                         "page/complete.js", NULL};
static const char *const terminal_files[] = {XTERM "/lib/xterm.mjs", XTERM "/css/xterm.css", NULL};

static const char *type_of(const char *name)
{
    const char *end = strrchr(name, '.');
    return strcmp(end, ".html") == 0  ? "text/html; charset=utf-8"
           : strcmp(end, ".css") == 0 ? "text/css; charset=utf-8"
           : strcmp(end, ".svg") == 0 ? "image/svg+xml"
                                      : "text/javascript; charset=utf-8";
}

static char *path_of(const struct paths *paths, const char *file)
{
    return xasprintf("%s/" FOLDER "/%s", paths->data, file);
}

static const char *find(const char *const *files, const char *path)
{
    while (*files && strcmp(path_base(*files) - 1, path) != 0)
        files++;
    return *files;
}

bool assets_check_terminal(const struct paths *paths, struct err *err)
{
    for (const char *const *file = terminal_files; *file; file++) {
        AUTO_FREE char *path = path_of(paths, *file);
        if (!file_exists(path))
            return fail(err, "xterm.js is missing, so there is no terminal in the browser. Run "
                             "\"./setup.sh install\" where npm can fetch it, or \"npm ci "
                             "--omit=dev\" in " FOLDER " before \"make install\".");
    }
    return true;
}

void assets_serve(struct peer *peer, const char *path, int status)
{
    const struct paths *paths = peer->web->paths;
    const char *own = find(page_files, path), *file = own ? own : find(terminal_files, path);
    struct err err;
    if (!file || (!own && !assets_check_terminal(paths, &err))) {
        peer_refuse(peer, 404, "%s", file ? err.text : "there is no such path");
        return;
    }
    AUTO_FREE char *full = path_of(paths, file);
    AUTO_BUF struct buf bytes = {0};
    if (file_read(full, ASSET_MAX, &bytes, &err))
        peer_reply(peer, status, type_of(file), buf_str(&bytes), bytes.len);
    else
        peer_refuse(peer, 500, "%s is missing from this installation of abx-tui", path);
}
