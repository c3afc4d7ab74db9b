#include "backend/server/boot.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/base/text.h"
#include "backend/base/watch.h"
#include "backend/login/scope.h"
#include "backend/protect/plan.h"
#include "backend/sandbox/argv.h"
#include "backend/sandbox/probe.h"
#include "backend/server/mismatch.h"

enum {
    RUN_TIMEOUT_S = 120,
    SLOW_MS = 15000
};

struct boot {
    uv_loop_t *loop;
    const struct paths *paths;
    const struct spec *spec;
    uint32_t id;
    char *socket_path;
    const struct boot_events *events;
    void *context;
    struct timer *kick, *slow;
    struct child *child;
    struct facts facts;
    bool checked_out, probed, approved, provided, helping, cancelled;
};

static void step(void *context);

static void finish(struct boot *boot, const char *why)
{
    boot->events->done(boot->context, why);
    boot_abandon(boot);
}

static void on_output(void *context, const char *bytes, size_t len)
{
    struct boot *boot = context;
    AUTO_BUF struct buf clean = {0};
    text_clean(bytes, len, "\n\r\t", &clean);
    boot->events->progress(boot->context, clean.data, clean.len);
}

static void on_helped(void *context, const struct child_result *result)
{
    struct boot *boot = context;
    boot->child = NULL;
    boot->helping = false;
    if (result->status == 0)
        step(boot);
    else
        finish(boot, result->why);
}

/* The slow steps are plain blocking code in a child of ours, which can simply be killed. */
static void run_helper(struct boot *boot, const char *const *words, bool may_be_cut)
{
    AUTO_STRV struct strv argv = {0};
    strv_add_all(&argv, boot->paths->self, "server");
    strv_extend(&argv, words);
    boot->helping = may_be_cut;
    boot->child = child_start(boot->loop, &(struct child_options){.argv = &argv,
                                                                  .output = on_output,
                                                                  .quiet_errors = true,
                                                                  .done = on_helped,
                                                                  .context = boot});
}

static void ask_helper(struct boot *boot, const char *image)
{
    /* The probe is short, and cut off it would leave its trial container behind. */
    run_helper(boot, (const char *const[]){"provide", image, NULL}, image != NULL);
}

static void on_slow(void *context)
{
    static const char text[] = "podman is slow to start the sandbox; still waiting\r\n";
    on_output(context, text, strlen(text));
}

static void on_ran(void *context, const struct child_result *result)
{
    struct boot *boot = context;
    timer_stop(boot->slow);
    boot->child = NULL;
    /* Trying first spares every other launch a question to podman. */
    if (result->status != 0 && !boot->provided && !boot->cancelled &&
        strstr(result->why, "image not known")) {
        boot->provided = true;
        ask_helper(boot, boot->spec->image);
    } else {
        finish(boot, result->status == 0 ? NULL : result->why);
    }
}

/* A build can take minutes, in which another sandbox could put a link where a folder was. */
static bool check_sources(const struct spec *spec, struct err *err)
{
    for (size_t i = 0; i < spec->mount_count; i++) {
        const char *source = spec->mounts[i].source;
        AUTO_FREE char *real = realpath(source, NULL);
        if (!real)
            return fail_errno(err, "cannot mount %s", source);
        if (strcmp(real, source) != 0)
            return fail(err, "cannot mount %s: it has become a link to %s", source, real);
    }
    return true;
}

static bool run_init(struct boot *boot, struct err *err)
{
    if (!check_sources(boot->spec, err) || !protect_check_plan(boot->spec, err))
        return false;
    AUTO_CLOSE int listener = sock_listen(boot->socket_path);
    int socket = listener < 0 ? -1 : sock_connect(boot->socket_path);
    if (socket < 0)
        return fail_errno(err, "cannot make the socket %s", boot->socket_path);
    boot->events->connected(boot->context, socket);

    AUTO_STRV struct strv argv = {0};
    struct child_options options = {.argv = &argv,
                                    .pass_fd = listener,
                                    .timeout_s = RUN_TIMEOUT_S,
                                    .done = on_ran,
                                    .context = boot};
    static const struct strv nothing;
    AUTO_FREE char *staged = argv_staged(boot->paths, boot->id);
    if (spec_proxied(boot->spec) && !file_make_dirs(staged, err))
        return false;
    if (spec_sandboxed(boot->spec)) {
        timer_start(boot->slow, SLOW_MS);
        argv_run(boot->spec, &boot->facts, boot->paths, boot->id, &argv);
    } else {
        strv_add_all(&argv, boot->paths->init, "--host");
        options.env = &nothing;
    }
    boot->child = scope_start(boot->loop, "session", &options);
    return true;
}

static bool advance(struct boot *boot, struct err *err)
{
    if (boot->cancelled)
        return fail(err, "the start was cancelled");
    if (!mismatch_check_installed(boot->paths, err))
        return false;
    if (boot->spec->workspace && !boot->checked_out) {
        AUTO_FREE char *id = xasprintf("%08x", (unsigned)boot->id);
        boot->checked_out = true;
        run_helper(boot, (const char *const[]){"workspace", "create", id, NULL}, true);
        return true;
    }
    if (!spec_sandboxed(boot->spec) || boot->approved)
        return run_init(boot, err);
    if (!facts_load(boot->paths, &boot->facts) && !boot->probed) {
        boot->probed = true;
        ask_helper(boot, NULL);
        return true;
    }
    boot->approved = true;
    /* podman would make the folders that it covers, as root of the container. */
    return boot->events->approve(boot->context, &boot->facts, err) &&
           file_make_dirs(boot->paths->config, err) && probe_copy_init(boot->paths, err) &&
           run_init(boot, err);
}

static void step(void *context)
{
    struct err err;
    if (!advance(context, &err))
        finish(context, err.text);
}

struct boot *boot_start(uv_loop_t *loop, const struct paths *paths, const struct spec *spec,
                        uint32_t id, const char *socket_path, const struct boot_events *events,
                        void *context)
{
    struct boot *boot = xcalloc(1, sizeof *boot);
    *boot = (struct boot){.loop = loop,
                          .paths = paths,
                          .spec = spec,
                          .id = id,
                          .socket_path = xstrdup(socket_path),
                          .events = events,
                          .context = context,
                          .kick = timer_new(loop, step, boot),
                          .slow = timer_new(loop, on_slow, boot)};
    timer_start(boot->kick, 0);
    return boot;
}

void boot_cancel(struct boot *boot, bool hard)
{
    boot->cancelled = true;
    if (boot->child && (hard || boot->helping))
        child_cancel(boot->child);
}

void boot_abandon(struct boot *boot)
{
    if (boot->child) {
        boot_cancel(boot, false);
        child_abandon(boot->child);
    }
    timer_free(boot->kick);
    timer_free(boot->slow);
    free(boot->socket_path);
    free(boot);
}
