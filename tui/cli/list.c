#include <stdio.h>
#include <string.h>

#include "backend/base/text.h"
#include "tui/cli/command.h"
#include "tui/cli/work.h"
#include "tui/cockpit/roster.h"

enum {
    COLUMNS = 5
};

static void print_table(const struct strv *cells)
{
    int widths[COLUMNS] = {0};
    for (size_t i = 0; i < cells->len; i++)
        widths[i % COLUMNS] = imax(widths[i % COLUMNS], (int)strlen(cells->items[i]));
    for (size_t i = 0; i < cells->len; i++) {
        AUTO_FREE char *text = text_cleaned(cells->items[i]);
        if (i % COLUMNS == COLUMNS - 1)
            puts(text);
        else
            printf("%-*s  ", widths[i % COLUMNS], text);
    }
}

/* What befell a session later. Its other warnings were given at its launch. */
static bool is_mishap(const char *warning)
{
    static const char *const signs[] = {"set aside", "its proxy ha", "abx-guard has died"};
    for (size_t i = 0; i < COUNT(signs); i++)
        if (strstr(warning, signs[i]))
            return true;
    return false;
}

/* Each once, with the names of all that have it. */
static void say_mishaps(json_object *sessions)
{
    AUTO_JS json_object *names = json_object_new_object();
    js_each(session, sessions) {
        AUTO_STRV struct strv warnings = {0};
        if (!js_str(session, "parent", NULL))
            js_strv(session, "warnings", &warnings);
        for (size_t i = 0; i < warnings.len; i++) {
            if (!is_mishap(warnings.items[i]))
                continue;
            const char *so_far = js_str(names, warnings.items[i], "");
            AUTO_FREE char *more =
                xasprintf("%s%s%s", so_far, *so_far ? ", " : "", js_str(session, "name", ""));
            js_set_str(names, warnings.items[i], more);
        }
    }
    json_object_object_foreach(names, warning, whose)
        cli_say("%.1000s: %s", json_object_get_string(whose), warning);
}

static void say_outage(const struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (roster->entries[i].outage) {
            cli_say("\"abx-tui resume --all\" starts the sessions that a %s ended",
                    roster->entries[i].outage);
            return;
        }
    }
}

static bool run_list(struct cli *cli, struct err *err)
{
    AUTO_JS json_object *reply = work_list(cli, err);
    json_object *sessions = js_get(reply, "sessions");
    if (!reply)
        return false;
    if (args_get(&cli->args, "json")) {
        puts(js_len(sessions) ? js_text(sessions, true) : "[]");
        return true;
    }
    if (js_len(sessions) == 0) {
        puts("No sessions. Start one with \"abx-tui shell .\"");
        return true;
    }
    CLEANUP(roster_free) struct roster roster = {0};
    AUTO_STRV struct strv cells = {0};
    roster_load(&roster, sessions, cli->paths.home);
    strv_add_all(&cells, "NAME", "AGENT", "STATE", "SANDBOX", "FOLDER");
    for (const struct entry *e = roster.entries; e < roster.entries + roster.count; e++) {
        AUTO_FREE char *work = work_text(&e->work);
        strv_add_all(&cells, e->name, e->agent, e->state_text, e->protection_text);
        if (e->work.exists)
            strv_addf(&cells, "%s on %s: %s", e->folder, e->branch, work);
        else
            strv_add(&cells, e->folder);
    }
    print_table(&cells);
    fflush(stdout);
    say_mishaps(sessions);
    say_outage(&roster);
    return true;
}

const struct command command_list = {
    .name = "list",
    .usage = "[--json]",
    .summary = "List the sessions",
    .flags = (const struct flag[]){{"json", .help = "print an array of objects"}, {0}},
    .run = run_list};
