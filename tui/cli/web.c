/* "web": shares sessions, or becomes abx-web, so that the cockpit links none of that. */
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "tui/cli/command.h"

#define DEFAULT_ADDRESS "127.0.0.1"
#define DEFAULT_PORT "8765"

static bool share(struct cli *cli, struct err *err)
{
    const struct strv *words = &cli->args.words;
    bool shared = strcmp(words->items[0], "share") == 0;
    if (!shared && strcmp(words->items[0], "unshare") != 0)
        return fail_usage(err, "\"%s\" is not share or unshare", words->items[0]);
    if (words->len == 1)
        return fail_usage(err, "give the names of sessions");
    for (size_t i = 1; i < words->len; i++) {
        json_object *request = js_new("op", "share");
        js_set_str(request, "session", words->items[i]);
        js_set_bool(request, "web", shared);
        AUTO_JS json_object *reply = cli_call(cli, request, err);
        if (!reply)
            return false;
        if (shared && !js_bool(js_get(reply, "session"), "sandboxed"))
            cli_say("%s has no sandbox: the browser can type there with all your rights",
                    words->items[i]);
    }
    return true;
}

static const char *flag_or(const struct cli *cli, const char *name, const char *fallback)
{
    return args_get(&cli->args, name) ? args_get(&cli->args, name) : fallback;
}

static bool run_web(struct cli *cli, struct err *err)
{
    if (cli->args.words.len > 0)
        return share(cli, err);
    const char *sibling = cli->paths.egress;
    AUTO_STRV struct strv argv = {0};
    strv_addf(&argv, "%.*sabx-web", (int)(path_base(sibling) - sibling), sibling);
    strv_add_all(&argv, cli->paths.self, cli->paths.data, "serve",
                 flag_or(cli, "bind", DEFAULT_ADDRESS), flag_or(cli, "port", DEFAULT_PORT),
                 flag_or(cli, "origin", ""));
    execv(argv.items[0], argv.items);
    return fail_errno(err, "cannot run %s", argv.items[0]);
}

const struct command command_web = {
    .name = "web",
    .usage = "[--port N] | share NAME... | unshare NAME...",
    .summary = "Serve the shared sessions to a browser",
    .details =
        "Only sessions that were started with --web, or shared since, exist for the browser.\n"
        "It signs in with the token in web-token, in the configuration folder, and starts\n"
        "sessions only below AI_SANDBOX_WEB_ROOTS, by default the home folder.",
    .max_words = ANY_NUMBER,
    .words = WORDS_SESSIONS,
    .verbs = "share|unshare",
    .flags =
        (const struct flag[]){{"port", .placeholder = "N", .help = "the port; 0 takes any free one",
                               .fallback = DEFAULT_PORT},
                              {"bind", .placeholder = "ADDRESS", .help = "a loopback address",
                               .fallback = DEFAULT_ADDRESS},
                              {"origin", .placeholder = "URL",
                               .help = "also answer as this, for a tunnel or a reverse proxy"},
                              {0}},
    .run = run_web};
