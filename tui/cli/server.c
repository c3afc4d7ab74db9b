#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/handover.h"
#include "backend/proto/version.h"
#include "backend/sandbox/image.h"
#include "backend/sandbox/probe.h"
#include "backend/server/daemon.h"
#include "backend/signing/worker.h"
#include "backend/workspace/chore.h"
#include "tui/cli/command.h"
#include "tui/cli/restart.h"

static bool show_status(struct cli *cli, struct err *err)
{
    if (!link_has_server(&cli->paths))
        return fail(err, "no server is running; any other command starts one");
    AUTO_JS json_object *reply = cli_call(cli, js_new("op", "status"), err);
    if (!reply)
        return false;
    json_object_object_del(reply, "reply");
    json_object_object_del(reply, "advice");
    if (args_get(&cli->args, "json")) {
        puts(js_text(reply, true));
        return true;
    }
    json_object_object_del(reply, "troubles"); /* every command prints them */
    json_object_object_foreach(reply, key, value) {
        AUTO_FREE char *clean = text_cleaned(value ? json_object_get_string(value) : "");
        printf("%-9s %s\n", key, clean);
    }
    return true;
}

static bool shut_down(struct cli *cli, bool restart, struct err *err)
{
    if (!link_has_server(&cli->paths))
        return true;
    json_object *request = js_new("op", "shutdown");
    js_set_bool(request, "restart", restart);
    js_set_bool(request, "force", args_get(&cli->args, "force") != NULL);
    AUTO_JS json_object *reply = cli_call(cli, request, err);
    if (!reply)
        return false;
    /* It closes the connection when everything is saved. */
    for (struct err closed; link_turn(cli->link, &closed);)
        continue;
    link_close(cli->link);
    cli->link = NULL;
    if (!restart && js_int(reply, "sessions", 0) > 0)
        cli_say("the sessions keep running until \"abx-tui stop\"; the next command picks them up");
    return true;
}

static bool stop(struct cli *cli, struct err *err)
{
    return shut_down(cli, false, err);
}

/* Every client races to start the next server, and one of another release may win. */
static bool restart(struct cli *cli, struct err *err)
{
    enum {
        TRIES = 3
    };
    /* Before the old one goes, since the next may be started by us. */
    if (!daemon_check(&cli->paths, err))
        return fail_wrap(err, "cannot start a server");
    for (int tries = 1;; tries++) {
        paths_nominate(&cli->paths);
        AUTO_JS json_object *status =
            shut_down(cli, true, err) ? cli_call(cli, js_new("op", "status"), err) : NULL;
        if (!status)
            return false;
        struct version running = version_read(status);
        if (version_compare(&running) == 0)
            return restart_after_upgrade(cli, err);
        if (tries == TRIES)
            return fail(err, "something keeps starting version %s, from %s; end it first",
                        running.text, js_str(status, "program", "another folder"));
    }
}

static bool run_here(struct cli *cli, struct err *err)
{
    return daemon_run(&cli->paths, false, err);
}

static bool run_in_background(struct cli *cli, struct err *err)
{
    return daemon_run(&cli->paths, true, err);
}

/* The server shows what this prints, so a failure is told without our name in front. */
static bool provide(struct cli *cli, struct err *err)
{
    struct facts facts;
    const char *image = cli->args.words.items[1];
    if (!probe_host(&cli->paths, &facts, err) ||
        (image && !image_provide(&cli->paths, &facts, image, err))) {
        fprintf(stderr, "%s\n", err->text);
        cli->status = 1;
    }
    return true;
}

static bool do_chore(struct cli *cli, struct err *err)
{
    char **words = cli->args.words.items;
    if (!chore_run(&cli->paths, words[1], words[2], err)) {
        fprintf(stderr, "%s\n", err->text);
        cli->status = 1;
    }
    return true;
}

/* The session's spec is on standard input. */
static bool hand_over(struct cli *cli, struct err *err)
{
    enum {
        SPEC_MAX = 16 << 20
    };
    AUTO_BUF struct buf text = {0};
    AUTO_SPEC struct spec spec = {0};
    fd_read_all(STDIN_FILENO, SPEC_MAX, &text);
    AUTO_JS json_object *json = js_parse(buf_str(&text), text.len);
    if (!spec_from_json(json, &spec, err) ||
        !handover_run(&cli->paths, &spec, cli->args.words.items[1], err)) {
        fprintf(stderr, "%s\n", err->text);
        cli->status = 1;
    }
    return true;
}

static bool sign(struct cli *cli, struct err *err)
{
    if (!signing_worker_run(&cli->paths, err)) {
        fprintf(stderr, "%s\n", err->text);
        cli->status = 1;
    }
    return true;
}

static bool run_server(struct cli *cli, struct err *err)
{
    /* The last three are how abx-tui calls itself. */
    static const struct {
        const char *name;
        bool (*run)(struct cli *cli, struct err *err);
    } verbs[] = {{"status", show_status},
                 {"stop", stop},
                 {"restart", restart},
                 {"run", run_here},
                 {"daemon", run_in_background},
                 {"provide", provide},
                 {"sign", sign}};
    const struct strv *words = &cli->args.words;
    if (words->len == 3 && strcmp(words->items[0], "workspace") == 0)
        return do_chore(cli, err);
    if (words->len == 2 && strcmp(words->items[0], "handover") == 0)
        return hand_over(cli, err);
    for (size_t i = 0; i < COUNT(verbs); i++)
        if (strcmp(verbs[i].name, words->items[0]) == 0 &&
            (words->len == 1 || verbs[i].run == provide))
            return verbs[i].run(cli, err);
    return fail_usage(err, "give one of status, restart, stop and run");
}

const struct command command_server = {
    .name = "server",
    .usage = "status [--json] | restart [--force] | stop [--force] | run",
    .summary = "Inspect or control the server that owns the sessions",
    .details = "Any command starts the server when it is needed. Sessions keep running through\n"
               "\"restart\" and \"stop\". \"run\" keeps the server in the foreground.",
    .min_words = 1,
    .max_words = 3,
    .verbs = "status|restart|stop|run",
    .flags =
        (const struct flag[]){{"json", .help = "print the status as an object"},
                              {"force", .help = "even if the sessions' history cannot be saved"},
                              {0}},
    .run = run_server};
