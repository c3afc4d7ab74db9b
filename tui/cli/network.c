/* What a sandbox has reached, and edits of its rules while it runs. */
#include <stdio.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/config/presets.h"
#include "tui/cli/learn.h"
#include "tui/cockpit/roster.h"

static void print_list(const char *title, json_object *object, const char *key)
{
    AUTO_STRV struct strv items = {0};
    js_strv(object, key, &items);
    for (size_t i = 0; i < items.len; i++)
        printf("%-9s %s\n", i ? "" : title, items.items[i]);
}

static void print_forwards(json_object *session, const char *title)
{
    json_object *forwards = js_get(js_get(session, "network"), "forwards");
    js_each(forward, forwards)
        printf("%s127.0.0.1:%d -> %d\n", title, (int)js_int(forward, "host_port", 0),
               (int)js_int(forward, "port", 0));
}

static void print_hosts(json_object *hosts)
{
    if (js_len(hosts) > 0)
        printf("\n%-40s %-8s %8s %7s %8s\n", "HOST", "VERDICT", "REQUESTS", "SENT", "RECEIVED");
    js_each(host, hosts) {
        AUTO_FREE char *name = roster_host_text(host);
        AUTO_FREE char *sent = roster_size_text(js_int(host, "sent", 0));
        AUTO_FREE char *received = roster_size_text(js_int(host, "received", 0));
        AUTO_FREE char *why = text_cleaned(js_str(host, "why", ""));
        bool denied = strcmp(js_str(host, "verdict", ""), "denied") == 0;
        printf("%-40s %-8s %8lld %7s %8s%s%s\n", name, js_str(host, "verdict", ""),
               (long long)js_int(host, "requests", 0), sent, received, denied ? "  " : "",
               denied ? why : "");
    }
}

static void print_status(json_object *reply)
{
    json_object *policy = js_get(reply, "policy"), *session = js_get(reply, "session");
    json_object *credentials = js_get(session, "credentials"), *tokens = js_get(session, "tokens");
    printf("%-9s %s\n", "default", js_str(policy, "default", ""));
    print_list("allow", policy, "allow");
    print_list("deny", policy, "deny");
    print_list("route", policy, "routes");
    print_forwards(session, "forward   ");
    js_each(credential, credentials)
        printf("%-9s %s: %s\n", "key", js_str(credential, "name", ""),
               js_bool(credential, "inside") ? "allowed in" : "a stand-in");
    if (tokens)
        printf("%-9s %lld in, %lld out\n", "tokens", (long long)js_int(tokens, "input", 0),
               (long long)js_int(tokens, "output", 0));
    print_hosts(js_get(reply, "hosts"));
}

static json_object *call(struct cli *cli, json_object *request, struct err *err)
{
    js_set_str(request, "session", cli->args.words.items[1]);
    js_set_bool(request, "always", args_get(&cli->args, "always"));
    return cli_call(cli, request, err);
}

static bool run_status(struct cli *cli, const char *key, struct err *err)
{
    AUTO_JS json_object *reply = call(cli, js_new("op", "network"), err);
    (void)key;
    if (reply && !args_get(&cli->args, "json")) {
        print_status(reply);
    } else if (reply) {
        AUTO_JS json_object *status = json_object_get(js_get(js_get(reply, "session"), "network"));
        js_set(status, "policy", json_object_get(js_get(reply, "policy")));
        js_set(status, "hosts", json_object_get(js_get(reply, "hosts")));
        puts(js_text(status, true));
    }
    return reply != NULL;
}

static bool edit_list(struct cli *cli, const char *key, struct err *err)
{
    const struct strv *words = &cli->args.words;
    json_object *request = js_new("op", "network");
    js_set_strv(request, key, &(struct strv){words->items + 2, words->len - 2});
    AUTO_JS json_object *reply = call(cli, request, err);
    return reply != NULL;
}

static bool edit_one(struct cli *cli, const char *key, struct err *err)
{
    json_object *request = js_new("op", "network");
    js_set_str(request, key, cli->args.words.items[2]);
    AUTO_JS json_object *reply = call(cli, request, err);
    if (reply && strcmp(key, "forward") == 0)
        print_forwards(js_get(reply, "session"), "");
    return reply != NULL;
}

static bool run_presets(struct cli *cli, const char *key, struct err *err)
{
    AUTO_STRV struct strv names = {0};
    (void)key;
    bool ok = presets_names(&cli->paths, &names, err);
    for (size_t i = 0; ok && i < names.len; i++) {
        AUTO_STRV struct strv hosts = {0};
        ok = presets_hosts(&cli->paths, names.items[i], &hosts, err);
        printf("%-10s", names.items[i]);
        for (size_t j = 0; j < hosts.len; j++)
            printf(" %s", hosts.items[j]);
        putchar('\n');
    }
    return ok;
}

static const struct verb {
    const char *name, *usage;
    size_t min_words, max_words; /* after the verb */
    bool (*run)(struct cli *cli, const char *key, struct err *err);
    const char *key; /* in the request */
} verbs[] = {
    {"status", "NAME [--json]", 1, 1, run_status, NULL},
    {"allow", "NAME HOST... [--always]", 2, ANY_NUMBER, edit_list, "allow"},
    {"deny", "NAME HOST... [--always]", 2, ANY_NUMBER, edit_list, "deny"},
    {"forget", "NAME HOST... [--always]", 2, ANY_NUMBER, edit_list, "forget"},
    {"preset", "NAME PRESET... [--always]", 2, ANY_NUMBER, edit_list, "presets"},
    {"default", "NAME allow|deny|ask", 2, 2, edit_one, "policy"},
    {"forward", "NAME [HOST_PORT:]PORT", 2, 2, edit_one, "forward"},
    {"unforward", "NAME PORT", 2, 2, edit_one, "unforward"},
    {"presets", "", 0, 0, run_presets, NULL},
};

static bool run_network(struct cli *cli, struct err *err)
{
    const struct args *args = &cli->args;
    const struct verb *verb = verbs;
    if (strcmp(args->words.items[0], "learn") == 0)
        return learn_run(cli, err);
    while (verb < verbs + COUNT(verbs) && strcmp(verb->name, args->words.items[0]) != 0)
        verb++;
    if (verb == verbs + COUNT(verbs))
        return fail_usage(err, "\"%s\" is not one of %s", args->words.items[0],
                          command_network.verbs);
    if (args->words.len - 1 < verb->min_words || args->words.len - 1 > verb->max_words ||
        args->rest.len > 0)
        return fail_usage(err, "it goes: abx-tui network %s %s", verb->name, verb->usage);
    for (size_t i = 0; i < args->count; i++) {
        AUTO_FREE char *flag =
            args->items[i].flag ? xasprintf("[--%s]", args->items[i].flag->name) : NULL;
        if (flag && !strstr(verb->usage, flag))
            return fail_usage(err, "\"network %s\" takes no --%s", verb->name,
                              args->items[i].flag->name);
    }
    return verb->run(cli, verb->key, err);
}

const struct command command_network = {
    .name = "network",
    .usage = "VERB ...",
    .summary = "Show or change where a sandbox may go",
    .details = "  status NAME                      its rules, and the hosts that it has tried\n"
               "  allow|deny|forget NAME HOST...   change the rules, at once\n"
               "  preset NAME PRESET...            allow a preset's hosts; \"presets\" lists them\n"
               "  default NAME allow|deny|ask      what happens to every other host\n"
               "  forward NAME [HOST_PORT:]PORT    offer its port on the host's loopback\n"
               "  unforward NAME PORT\n"
               "  learn AGENT [DIR] [-- ARGS]      run with every host allowed, then list them\n"
               "Only learn takes the options of a launch.",
    .min_words = 1,
    .max_words = ANY_NUMBER,
    .takes_rest = true,
    .launches = true,
    .words = WORDS_SESSIONS,
    .verbs = "status|allow|deny|forget|preset|presets|default|forward|unforward|learn",
    .flags = (const struct flag[]){{"always", .help = "in this project, from now on"},
                                   {"json", .help = "print the status as JSON"},
                                   {0}},
    .run = run_network};
