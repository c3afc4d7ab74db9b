#include "tui/cli/work.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/policy/policy.h"
#include "backend/remote/console.h"
#include "backend/workspace/discard.h"
#include "backend/workspace/merge.h"
#include "backend/workspace/modules.h"
#include "backend/workspace/snapshot.h"
#include "tui/cockpit/patch.h"
#include "vt/input/event.h"

enum {
    FRESH_WAIT_MS = 3000
};

static void on_measured(void *context, json_object *reply)
{
    (void)reply;
    --*(size_t *)context;
}

json_object *work_list(struct cli *cli, struct err *err)
{
    AUTO_JS json_object *first = cli_call(cli, js_new("op", "list"), err);
    size_t left = 0;
    js_each(session, js_get(first, "sessions")) {
        if (!js_get(session, "workspace"))
            continue;
        link_send(cli->link, link_request("measure", js_int(session, "id", 0)), on_measured, &left);
        left++;
    }
    if (left == 0)
        return json_object_get(first);
    link_set_timeout(cli->link, FRESH_WAIT_MS);
    while (left > 0 && link_turn(cli->link, err))
        continue;
    /* A link whose time has run out stays so. */
    link_close(cli->link);
    cli->link = NULL;
    return cli_call(cli, js_new("op", "list"), err);
}

void work_say_kept(json_object *session)
{
    if (js_get(session, "workspace") && !js_get(session, "parent"))
        cli_say("its checkout is kept; see \"abx-tui diff %s\"", js_str(session, "name", ""));
}

/* The session that the first word names, if it has a workspace. */
static json_object *find(struct cli *cli, struct err *err)
{
    AUTO_JS json_object *reply = cli_ask(cli, js_new("op", "get"), err);
    json_object *session = js_get(reply, "session");
    const char *name = cli->args.words.items[0];
    if (!reply)
        return NULL;
    if (!js_get(session, "workspace"))
        fail(err, "%s has no checkout of its own; a session gets one with --worktree", name);
    else if (js_str(session, "parent", NULL))
        fail(err, "%s runs for %s; name that one", name, js_str(session, "parent", ""));
    else
        return json_object_get(session);
    return NULL;
}

static bool open_workspace(const struct cli *cli, json_object *session, struct workspace *ws,
                           struct err *err)
{
    return workspace_open(&cli->paths, js_str(js_get(session, "workspace"), "id", ""), NULL, ws,
                          err);
}

/* Lets go of the workspace, says its notes, and has the server look at it again. */
static void finish(struct cli *cli, json_object *session, struct workspace *ws, bool wait)
{
    json_object *request = link_request("measure", js_int(session, "id", 0));
    struct err ignored;
    for (size_t i = 0; i < ws->notes.len; i++)
        cli_say("%s", ws->notes.items[i]);
    workspace_close(ws);
    js_set_bool(request, "always", true);
    js_set_bool(request, "at_once", !wait);
    json_object_put(cli_call(cli, request, &ignored));
}

static void note_left_out(struct workspace *ws)
{
    AUTO_STRV struct strv folders = {0}, strays = {0};
    AUTO_BUF struct buf names = {0};
    struct err ignored, why;
    if (!snapshot_find_stray_git(ws, &strays, &why))
        strv_add(&ws->notes, why.text);
    modules_changed(ws, &folders, &ignored);
    merge_name_paths(&folders, ", ", &names);
    if (folders.len > 0)
        strv_addf(&ws->notes, "changes inside a submodule are neither shown nor merged: %s",
                  buf_str(&names));
}

static void note_overlaps(json_object *session, struct workspace *ws)
{
    js_each(other, js_get(js_get(session, "workspace"), "overlaps")) {
        AUTO_STRV struct strv files = {0};
        AUTO_BUF struct buf names = {0};
        js_strv(other, "files", &files);
        merge_name_paths(&files, ", ", &names);
        strv_addf(&ws->notes, "%s also changes %s", js_str(other, "name", ""), buf_str(&names));
    }
}

static void paint(struct buf *text, bool is_patch, struct buf *out)
{
    static const char *const colors[] = {
        [LINE_FILE] = "1",   [LINE_NOTE] = "1",     [LINE_HUNK] = "36",
        [LINE_ADDED] = "32", [LINE_REMOVED] = "31", [LINE_SAME] = NULL};
    const char *no_color = getenv("NO_COLOR");
    struct patch_reader reader = {0};
    for (char *at = buf_str(text), *end; (end = memchr(at, '\n', text->data + text->len - at));
         at = end + 1) {
        const char *color =
            is_patch && !(no_color && *no_color) ? colors[patch_read_line(&reader, at)] : NULL;
        if (color)
            buf_printf(out, "\033[%sm", color);
        text_clean(at, end - at - (end > at && end[-1] == '\r'), "\t", out);
        buf_puts(out, color ? "\033[m\n" : "\n");
    }
}

static bool run_diff(struct cli *cli, struct err *err)
{
    AUTO_JS json_object *session = find(cli, err);
    AUTO_WORKSPACE struct workspace ws = {0};
    AUTO_BUF struct buf text = {0}, painted = {0};
    struct snapshot snapshot;
    bool is_patch = !args_get(&cli->args, "stat");
    if (!session || !open_workspace(cli, session, &ws, err))
        return false;
    if (!snapshot_take(&ws, &snapshot, err) ||
        !snapshot_diff(&ws, &snapshot, is_patch ? "--patch" : "--stat", &text, err))
        return fail_wrap(err, "cannot compare %s", cli->args.words.items[0]);
    if (!oid_is(&snapshot.tree, workspace_get(&ws, "reviewed"))) {
        js_set_str(ws.record, "reviewed", snapshot.tree.hex);
        if (!workspace_save(&ws, err))
            return false;
    }
    note_left_out(&ws);
    note_overlaps(session, &ws);
    finish(cli, session, &ws, false);
    if (console_is_terminal(STDOUT_FILENO))
        paint(&text, is_patch, &painted);
    const struct buf *shown = console_is_terminal(STDOUT_FILENO) ? &painted : &text;
    return fd_write_all(STDOUT_FILENO, shown->data, shown->len) ||
           fail_errno(err, "cannot write the diff");
}

const struct command command_diff = {
    .name = "diff",
    .usage = "NAME [--stat]",
    .summary = "Show the work in a session's own checkout",
    .details = "It is compared with the base. Uncommitted and new files are included.",
    .min_words = 1,
    .max_words = 1,
    .words = WORDS_SESSIONS,
    .flags = (const struct flag[]){{"stat", .help = "only count the lines of each file"}, {0}},
    .run = run_diff};

static bool hand_back(struct cli *cli, json_object *session, struct workspace *ws,
                      const struct merge *merge, struct err *err)
{
    const char *state = js_str(session, "state", "");
    uint32_t id = js_int(session, "id", 0);
    AUTO_BUF struct buf enter = {0};
    if (strcmp(state, "exited") == 0)
        return fail(err, "it has exited; restart it first");
    /* The Enter would take whatever the question has preselected. */
    if (strcmp(state, "blocked") == 0)
        return fail(err, "it is asking a question; answer that first");
    AUTO_FREE char *prompt = merge_hand_back(ws, merge, err);
    if (!prompt)
        return false;
    vt_key_write(&(struct vt_key){.code = VT_KEY_ENTER}, &enter);
    link_input(cli->link, PROTO_PASTE, id, prompt, strlen(prompt));
    link_input(cli->link, PROTO_KEY, id, enter.data, enter.len);
    return true;
}

static bool explain_conflict(struct cli *cli, json_object *session, struct workspace *ws,
                             const struct merge *merge, struct err *err)
{
    struct err why;
    if (!args_get(&cli->args, "hand-back"))
        return fail(err, "%s\n" PATCH_HAND_BACK, err->text);
    if (!hand_back(cli, session, ws, merge, &why))
        return fail(err, "%s\nIt was not handed back: %s.", err->text, why.text);
    return fail(err, "%s\n%s has been asked to resolve it.", err->text, merge->name);
}

static void report(const struct merge *merge)
{
    if (!*merge->result.hex)
        printf("%s has nothing that %s lacks\n", merge->name, merge->into);
    else
        printf("%s %s into %s: %.12s\n", merge->squash ? "Squashed" : "Merged", merge->name,
               merge->into, merge->result.hex);
    if (merge->updated)
        printf("%s is on that branch, and has the new files\n", merge->updated);
}

static bool run_merge(struct cli *cli, struct err *err)
{
    AUTO_JS json_object *session = find(cli, err);
    AUTO_WORKSPACE struct workspace ws = {0};
    if (!session || !open_workspace(cli, session, &ws, err))
        return false;
    const char *into = args_get(&cli->args, "into");
    CLEANUP(merge_free)
    struct merge merge = {.name = cli->args.words.items[0],
                          .into = into ? into : workspace_get(&ws, "integration"),
                          .message = args_get(&cli->args, "message"),
                          .squash = args_get(&cli->args, "squash") != NULL,
                          .reviewed = args_get(&cli->args, "reviewed") != NULL,
                          .force = args_get(&cli->args, "force") != NULL};
    if (merge.message && !merge.message[strspn(merge.message, " \t\r\n")])
        return fail_usage(err, "--message is empty");
    const char *project = js_str(js_get(session, "workspace"), "project", "");
    bool ok = policy_check_branch(&cli->paths, file_is_dir(project) ? project : ws.repo.top,
                                  merge.into, err) &&
              merge_run(&ws, &merge, err);
    if (ok) {
        report(&merge);
        note_left_out(&ws);
    } else if (merge.conflicts.len > 0) {
        explain_conflict(cli, session, &ws, &merge, err);
    }
    finish(cli, session, &ws, ok);
    return ok;
}

const struct command command_merge = {
    .name = "merge",
    .usage = "NAME [--into BRANCH] [OPTIONS]",
    .summary = "Merge a session's work onto the integration branch",
    .details = "What is uncommitted is committed first. The branch is made if need be. A conflict\n"
               "changes nothing, and names the files.",
    .min_words = 1,
    .max_words = 1,
    .words = WORDS_SESSIONS,
    .flags =
        (const struct flag[]){
            {"into", .placeholder = "BRANCH", .help = "in place of the session's --integration"},
            {"squash", .help = "make one commit of it all"},
            {"message", 'm', "TEXT", .help = "for the commits that this makes"},
            {"hand-back", .help = "on a conflict, ask the agent to resolve it"},
            {"reviewed", .help = "refuse if the files have changed since the last diff"},
            {"force", .help = "even while the agent is in the middle of a merge or a rebase"},
            {0}},
    .run = run_merge};

static bool check_discard(struct cli *cli, json_object *session, struct workspace *ws,
                          struct err *err)
{
    const char *name = cli->args.words.items[0];
    return open_workspace(cli, session, ws, err) &&
           (args_get(&cli->args, "force") || discard_check(ws, err) ||
            fail(err, "%s is kept: %s. See it with \"abx-tui diff %s\"; --force discards it", name,
                 err->text, name));
}

static bool stop(struct cli *cli, struct err *err)
{
    AUTO_JS json_object *reply = cli_ask(cli, js_new("op", "stop"), err);
    return reply != NULL;
}

static bool run_discard(struct cli *cli, struct err *err)
{
    AUTO_JS json_object *session = find(cli, err);
    AUTO_WORKSPACE struct workspace ws = {0};
    if (session && strcmp(js_str(session, "state", ""), "starting") == 0)
        return fail(err, "%s is still starting; stop it first", cli->args.words.items[0]);
    if (!session || !check_discard(cli, session, &ws, err))
        return false;
    if (!js_bool(js_get(session, "workspace"), "stopped")) {
        /* It could still write between the look and its end. */
        workspace_close(&ws);
        if (!stop(cli, err) || !check_discard(cli, session, &ws, err))
            return false;
    }
    if (!discard_remove(&ws, err))
        return false;
    for (size_t i = 0; i < ws.notes.len; i++)
        cli_say("%s", ws.notes.items[i]);
    /* The server lists it as stopped only if it looked before the folder went. */
    struct err unlisted;
    stop(cli, &unlisted);
    return true;
}

const struct command command_discard = {
    .name = "discard",
    .usage = "NAME [--force]",
    .summary = "Stop a session, and remove its checkout and branch",
    .details = "It refuses while there is work that none of your branches holds.",
    .min_words = 1,
    .max_words = 1,
    .words = WORDS_SESSIONS,
    .flags = (const struct flag[]){{"force", .help = "lose unmerged work"}, {0}},
    .run = run_discard};
