#include "backend/login/unit.h"

#include <stdlib.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/js.h"
#include "backend/base/log.h"
#include "backend/base/sock.h"
#include "backend/client/link.h"
#include "backend/login/manager.h"

#define UNIT_VARIABLE "ABX_UNIT"

enum {
    CLAIM_VERSION = 1,
    START_S = 5,
    LOOK_MS = 10,
    ASK_AGAIN_MS = 500
};

/* The caller frees it. */
static char *claim_path(const struct paths *paths)
{
    return xasprintf("%s/unit.json", paths->run);
}

static bool is_listening(const struct paths *paths)
{
    AUTO_CLOSE int server = sock_connect(paths->socket);
    return server >= 0;
}

/* As for a restart, so that its cockpits come over to us. */
static bool dismiss_server(const struct paths *paths, struct err *err)
{
    struct link *link = link_open(uv_default_loop(), paths, err);
    if (!link)
        return false;
    json_object *request = js_new("op", "shutdown");
    js_set_bool(request, "restart", true);
    AUTO_JS json_object *reply = link_call(link, request, err);
    for (struct err closed; reply && link_turn(link, &closed);)
        continue;
    link_close(link);
    AUTO_FREE char *lock_path = xasprintf("%s/server.lock", paths->state);
    AUTO_CLOSE int gone = reply ? file_lock(lock_path, err) : -1;
    return gone >= 0;
}

void unit_claim(const struct paths *paths)
{
    struct err err;
    if (!getenv(UNIT_VARIABLE))
        return;
    AUTO_FREE char *path = claim_path(paths);
    AUTO_JS json_object *claim = js_new("unit", getenv(UNIT_VARIABLE));
    unsetenv(UNIT_VARIABLE);
    if (!paths_prepare(paths, &err) || !js_store(path, CLAIM_VERSION, claim, &err) ||
        (is_listening(paths) && !dismiss_server(paths, &err)))
        log_line("%s", err.text);
}

bool unit_start(const struct paths *paths)
{
    struct err ignored; /* a server without the unit is the remedy */
    AUTO_FREE char *path = claim_path(paths);
    AUTO_JS json_object *claim = js_load(path, CLAIM_VERSION, &ignored);
    AUTO_STRV struct strv argv = {0}, env = {0};
    if (!js_str(claim, "unit", NULL) || !manager_exists())
        return false;
    manager_environment(&env);
    manager_command("systemctl", &argv);
    strv_add_all(&argv, "start", "--", js_str(claim, "unit", NULL));
    struct child_options start = {.argv = &argv, .env = &env, .timeout_s = START_S};
    uint64_t give_up = uv_hrtime() + START_S * 1000000000ULL;
    /* Asking does nothing while the last server is still on its way out. */
    while (uv_hrtime() < give_up && child_run(start, NULL, &ignored))
        for (int waited = 0; waited < ASK_AGAIN_MS; waited += LOOK_MS, uv_sleep(LOOK_MS))
            if (is_listening(paths))
                return true;
    unit_release(paths);
    return false;
}

void unit_release(const struct paths *paths)
{
    AUTO_FREE char *path = claim_path(paths);
    unlink(path);
}
