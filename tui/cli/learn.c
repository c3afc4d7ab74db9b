#include "tui/cli/learn.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/lists.h"
#include "backend/config/order.h"
#include "backend/egress/host.h"
#include "tui/cli/planning.h"
#include "tui/cli/start.h"

static bool insist(struct wish *wish, const char *option, const char *value, struct err *err)
{
    const char *given = strv_getenv(&wish->settings, option);
    if (given && strcasecmp(given, value) != 0)
        return fail_usage(err, "learning needs --%s %s", option, value);
    strv_setenv(&wish->settings, option, value);
    return true;
}

static bool read_wish(const struct cli *cli, struct wish *wish, struct err *err)
{
    const struct strv *words = &cli->args.words;
    if (words->len < 2 || args_get(&cli->args, "always") || args_get(&cli->args, "json"))
        return fail_usage(err, "it goes: abx-tui network learn AGENT [DIR] [OPTIONS] [-- ARGS]");
    wish->agent = words->items[1];
    const struct command *command = command_find(cli, wish->agent, err);
    if (command != &command_agent)
        return command ? fail_usage(err, "%s is a command, not an agent", wish->agent) : false;
    size_t next = 2;
    if (words->len > next && file_is_dir(words->items[next]))
        wish->dir = words->items[next++];
    while (next < words->len)
        strv_add(&wish->args, words->items[next++]);
    planning_read(cli, wish);
    return insist(wish, "sandbox", "required", err) && insist(wish, "network", "proxy", err) &&
           insist(wish, "policy", "allow", err);
}

/* The ceilings of a policy stay, and so does what this command line denies. */
static bool lift_rules(const struct wish *wish, struct spec *spec, struct err *err)
{
    strv_free(&spec->deny);
    strv_free(&spec->fixed_deny);
    for (size_t i = 0; i < wish->entries.len; i++)
        if (text_starts(wish->entries.items[i], "deny=") &&
            !list_add(spec, "deny", wish->entries.items[i] + strlen("deny="), err))
            return false;
    return true;
}

static void print_suggestion(const char *agent, json_object *hosts)
{
    AUTO_STRV struct strv names = {0};
    js_each(host, hosts) {
        const char *name = js_str(host, "host", "");
        int port = (int)js_int(host, "port", 0);
        char rule[HOST_NAME_SIZE];
        if (strcmp(js_str(host, "verdict", ""), "allowed") != 0)
            cli_say("%s:%d was refused even so, and is left out: %s", name, port,
                    js_str(host, "why", ""));
        /* Any other was reached by a route, which needs no rule. */
        else if ((port == 80 || port == 443) && host_parse_rule(name, rule) &&
                 !strv_has(&names, rule))
            strv_add(&names, rule);
    }
    if (names.len > 0) {
        strv_sort(&names);
        cli_say("merge this into the project's file, which also needs a network.policy with a "
                "default:");
    } else {
        cli_say("%s reached no host", agent);
    }
    printf("providers:\n  %s:\n    network:\n      allow:%s\n", agent, names.len ? "" : " []");
    for (size_t i = 0; i < names.len; i++)
        printf("        - %s\n", names.items[i]);
}

/* For a session that the cockpit has left behind: asks for its hosts, and removes it if it is done.
 */
static bool collect(struct cli *cli, struct err *err)
{
    uint32_t id = js_int(cli->trace, "id", 0);
    AUTO_JS json_object *reply = cli_call(cli, link_request("network", id), err);
    if (!reply)
        return false;
    json_object *session = js_get(reply, "session");
    js_set(cli->trace, "hosts", json_object_get(js_get(reply, "hosts")));
    if (strcmp(js_str(session, "state", ""), "exited") == 0) {
        int64_t code = js_int(session, "exit_code", -1);
        cli->status = code < 0 ? 1 : (int)code;
        return start_take_leave(cli, id, err);
    }
    cli_say("%s still runs with every host allowed, so this is only the list so far",
            js_str(session, "name", ""));
    return true;
}

bool learn_run(struct cli *cli, struct err *err)
{
    CLEANUP(wish_free) struct wish wish = {.purpose = FOR_LAUNCH};
    CLEANUP(plan_free) struct plan plan = {0};
    if (!read_wish(cli, &wish, err) || !planning_make(cli, &wish, &plan, err) ||
        !lift_rules(&wish, &plan.spec, err))
        return false;
    AUTO_JS json_object *request = order_request(&cli->paths, &wish, &plan, NULL, err);
    AUTO_JS json_object *trace = json_object_new_object();
    cli->trace = trace;
    bool ok = request && start_session(cli, request, false, err);
    if (ok && js_get(trace, "id") && !js_get(trace, "hosts"))
        ok = collect(cli, err);
    cli->trace = NULL;
    if (ok || js_len(js_get(trace, "hosts")) > 0)
        print_suggestion(wish.agent, js_get(trace, "hosts"));
    return ok;
}
