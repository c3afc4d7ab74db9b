#include "backend/config/keyring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"

#define TOOL "secret-tool"

enum {
    HEADLESS_WAIT_S = 5,
    DESKTOP_WAIT_S = 20, /* a dialog may ask to unlock the store */
};

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

static bool has_desktop(void)
{
    return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
}

/* Without one, the tool would start a bus of its own, which is empty and stays behind. */
static bool has_bus(void)
{
    AUTO_FREE char *usual =
        is_set("XDG_RUNTIME_DIR") ? xasprintf("%s/bus", getenv("XDG_RUNTIME_DIR")) : NULL;
    return is_set("DBUS_SESSION_BUS_ADDRESS") || (usual && file_exists(usual));
}

/* `value` is for storing, and goes in by standard input. */
static bool run_tool(const char *verb, const char *owner, const char *name, const char *value,
                     struct buf *out, struct err *err)
{
    static const char *const needed[] = {"DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "HOME",
                                         NULL};
    AUTO_STRV struct strv argv = {0}, env = {0};
    if (!has_bus())
        return fail(err, "there is no session bus");
    for (char **variable = environ; *variable; variable++)
        if (strv_env_matches(*variable, needed))
            strv_add(&env, *variable);
    strv_add(&env, "LC_ALL=C.UTF-8");
    strv_add_all(&argv, TOOL, verb);
    if (value)
        strv_addf(&argv, "--label=abx-tui: %s", name);
    strv_add_all(&argv, "application", "abx-tui", "owner", owner, "name", name);
    AUTO_CLOSE int input = value ? memfd_create("secret", MFD_CLOEXEC) : -1;
    if (value &&
        (input < 0 || !fd_write_all(input, value, strlen(value)) || lseek(input, 0, SEEK_SET) < 0))
        return fail_errno(err, "cannot hand the value to " TOOL);
    struct child_options options = {.argv = &argv,
                                    .env = &env,
                                    .input_fd = value ? input : 0,
                                    .timeout_s = has_desktop() ? DESKTOP_WAIT_S : HEADLESS_WAIT_S};
    if (child_run(options, out, err))
        return true;
    /* It says nothing in either case. */
    return strstr(err->text, "ended with status 1") ? fail(err, "it is locked, or has no such item")
                                                    : false;
}

bool keyring_store(const char *owner, const char *name, const char *value, struct err *err)
{
    return run_tool("store", owner, name, value, NULL, err);
}

char *keyring_lookup(const char *owner, const char *name, struct err *err)
{
    AUTO_BUF struct buf value = {0};
    return run_tool("lookup", owner, name, NULL, &value, err) ? buf_take(&value) : NULL;
}

bool keyring_clear(const char *owner, const char *name, struct err *err)
{
    return run_tool("clear", owner, name, NULL, NULL, err);
}

bool keyring_is_absent(const struct err *failure)
{
    AUTO_FREE char *tool = file_find_program(TOOL);
    return !tool || !has_bus() || !has_desktop() ||
           strstr(failure->text, "org.freedesktop.secrets was not provided") ||
           strstr(failure->text, "not activatable");
}
