#include "tui/dialogs/draft.h"

#include <stdlib.h>
#include <string.h>

#include "backend/config/counsel.h"
#include "backend/config/order.h"
#include "tui/dialogs/parked.h"

enum {
    RETRY_MS = 500,
    PROFILES_MAX = 1000
};

/* clang-format off */
static const struct cell_type general_cells[] = {
    {"Host", "machine", .note = "The agents, folders, settings and keys are that machine's.", {MACHINE_LOCAL}},
    {"Agent", "agent", .note = "Left and Right choose, as does a first letter."},
    {"Profile", "profile", .note = "Profiles are in config.yaml; Ctrl+S makes one.", {DRAFT_NO_PROFILE}},
    {"Folder", "dir", "the current folder", "Right, at the end, completes. Ctrl+R takes the next recent one.", .is_folder = true},
    {"Prompt", "prompt", "none", .note = "The agent's first prompt."},
    {"Name", "name", "from the agent and the folder", .note = ""},
    {"Command", "command", "the agent's own", .note = "Run by sh, in place of the agent."},
    {"Image", "image", "the agent's own", .note = "Any image that podman has or can pull."},
    {"Sandbox", "sandbox", .note = "off runs on the host, with all your rights.", {"required", "off"}},
    {"Network", "network", .note = "proxy reaches only allowed hosts, asks about others, and keeps your keys outside.", {"proxy", "off", "open"}},
    {"Worktree", "worktree", .note = "on gives it a checkout and a branch of its own, to review and merge.", {"off", "on"}},
    {"Branch", "branch", "abx/ and its name", .note = "For a worktree. One that exists is continued."},
    {"Base", "base", "HEAD", .note = "For a worktree: the branch, tag or commit that it starts from."},
    {"Mode", "permission-mode", .note = "What the agent does without asking. auto leaves that to the agent.", {"auto", "plan", "ask", "edit", "full"}},
    {0}};

static const struct cell_type mount_cells[] = {
    {NULL, "path", "add a folder", "Right, at the end, completes. Ctrl+X removes the mount.", .is_folder = true},
    {NULL, "name", "its own name", "Its name under /workspace.", .cols = 16},
    {NULL, "mode", .note = "Space changes it.", {"writable", "read-only"}, 13},
    {0}};

static const struct cell_type limit_cells[] = {
    {"CPUs", "cpus", "", .note = "A number, such as 2 or 0.5."},
    {"Memory", "memory", "", .note = "A size, such as 512m or 8g. Files in /tmp and the home folder count."},
    {"Processes", "pids", "", .note = "Processes and threads."},
    {"Home", "home-size", "", .note = "The size of /home/agent."},
    {"/tmp", "tmp-size", "", .note = "The size of /tmp."},
    {0}};

static const struct cell_type rule_cells[] = {
    {NULL, "rule", "add a rule, such as git:push", .note = "PROGRAM: blocks a program, and PROGRAM:ARGS some uses of it. Ctrl+X removes the rule."},
    {0}};

static const struct cell_type network_cells[] = {
    {NULL, "item", "add a host, such as *.example.com", .note = "A host; a preset such as npm; HOST=ADDRESS:PORT for a route; a port to forward; or VARIABLE=HOST for a secret."},
    {NULL, "list", .note = "Space changes it.", {"allow", "deny", "preset", "route", "forward", "secret"}, 13},
    {0}};
/* clang-format on */

static struct cell *general(struct draft *draft, const char *key)
{
    return sheet_find(&draft->sheets[SETTINGS_GENERAL], key);
}

/* The Host row is there only with hosts to choose from. */
static struct cell *host_cell(struct draft *draft)
{
    struct sheet *sheet = &draft->sheets[SETTINGS_GENERAL];
    return sheet->types == general_cells ? sheet->cells : NULL;
}

static void set_folder(struct draft *draft, struct cell *cell, const char *path)
{
    AUTO_FREE char *folder = roster_abbreviate(path, draft->host->home);
    cell_set(cell, folder);
}

static const struct entry *model_of(const struct draft *draft)
{
    const struct entry *like = cockpit_focused(draft->cockpit);
    return like && roster_tag(like->id) == draft->host->tag ? like : NULL;
}

/* The agent that was chosen stays, if this host has it too. */
static void offer_agents(struct draft *draft)
{
    struct cell *agent = general(draft, "agent");
    const struct entry *like = model_of(draft);
    AUTO_FREE char *wanted = xstrdup(agent->touched ? cell_value(agent) : like ? like->agent : "");
    strv_free(&agent->choices);
    js_strv(draft->opening, "agents", &agent->choices);
    if (agent->choices.len == 0)
        strv_add(&agent->choices, AGENT_PLAIN);
    agent->chosen = 0;
    cell_set(agent, strv_has(&agent->choices, wanted) ? wanted : AGENT_PLAIN);
}

static void offer_folder(struct draft *draft)
{
    const struct entry *like = model_of(draft);
    AUTO_STRV struct strv recents = {0};
    js_strv(draft->opening, "recents", &recents);
    const char *elsewhere = recents.len > 0 ? recents.items[0] : draft->host->home;
    if (!general(draft, "dir")->touched)
        set_folder(draft, general(draft, "dir"),
                   like                       ? like->dir
                   : host_is_far(draft->host) ? elsewhere
                                              : js_str(draft->opening, "cwd", ""));
}

static void fill_lists(struct draft *draft)
{
    json_object *mounts = js_get(draft->opening, "mounts");
    AUTO_STRV struct strv rules = {0};
    struct cell *row;
    js_each(mount, mounts) {
        if (!(row = sheet_append(&draft->sheets[SETTINGS_MOUNTS])))
            break;
        set_folder(draft, &row[MOUNT_FOLDER], js_str(mount, "path", ""));
        cell_set(&row[MOUNT_NAME], js_str(mount, "name", ""));
        row[MOUNT_MODE].chosen = js_bool(mount, "read_only");
    }
    js_strv(js_get(draft->earlier, "wish"), "rules", &rules);
    for (size_t i = 0; i < rules.len && (row = sheet_append(&draft->sheets[SETTINGS_RULES])); i++)
        cell_set(row, rules.items[i]);
}

static void on_retry(void *context)
{
    draft_check(context);
}

void draft_init(struct draft *draft, struct cockpit *cockpit, uint64_t session,
                json_object *earlier)
{
    const struct cell_type *const types[] = {general_cells + !hosts_any_far(cockpit), mount_cells,
                                             limit_cells, rule_cells, network_cells};
    const struct entry *like = cockpit_focused(cockpit);
    *draft = (struct draft){.cockpit = cockpit,
                            .host = host_of(cockpit, earlier ? session
                                                     : like  ? like->id
                                                             : 0),
                            .earlier = json_object_get(earlier),
                            .session = session,
                            .retry = timer_new(cockpit->loop, on_retry, draft)};
    if (!earlier && parked_restore(draft)) {
        general(draft, "agent")->touched = general(draft, "dir")->touched = true;
        return;
    }
    for (int page = 0; page < SETTINGS_PAGES; page++)
        sheet_init(&draft->sheets[page], types[page],
                   page != SETTINGS_GENERAL && page != SETTINGS_LIMITS);
    if (earlier)
        return;
    if (!like && cockpit->home)
        draft->host = cockpit->home;
    offer_agents(draft);
    if (!host_cell(draft))
        return;
    each_host(host, cockpit)
        cell_set(host_cell(draft), host_name(host));
    cell_set(host_cell(draft), host_name(draft->host));
}

void draft_free(struct draft *draft)
{
    if (!draft->cockpit)
        return;
    hosts_forget(draft->cockpit, draft);
    for (int page = 0; page < SETTINGS_PAGES; page++)
        sheet_free(&draft->sheets[page]);
    json_object_put(draft->earlier);
    json_object_put(draft->opening);
    json_object_put(draft->preview);
    timer_free(draft->retry);
    free(draft->problem);
    free(draft->remark);
    free(draft->completing);
}

void draft_ask(struct draft *draft, json_object *request, link_answer *answer, void *context)
{
    if (host_is_far(draft->host)) {
        host_send(draft->host, request, answer, context);
        return;
    }
    AUTO_JS json_object *unused = NULL;
    AUTO_JS json_object *reply = counsel_answer(draft->cockpit->paths, request, &unused);
    json_object_put(request);
    answer(context, reply);
}

static void follow_configuration(struct draft *draft, struct sheet *sheet)
{
    each_cell(cell, sheet) {
        const char *planned = js_str(js_get(draft->preview, "values"), cell->type->key, NULL);
        const char *value = js_str(js_get(draft->earlier, "spec"), cell->type->key, planned);
        if (value && !cell->touched && spec_find_option(cell->type->key) &&
            (cell->choices.len > 0 || sheet->types == limit_cells))
            cell_set(cell, value);
    }
}

static void offer_profiles(struct draft *draft)
{
    struct cell *profile = general(draft, "profile");
    AUTO_STRV struct strv names = {0};
    js_strv(draft->preview, "profiles", &names);
    for (size_t i = 0; i < names.len && profile->choices.len < PROFILES_MAX; i++)
        if (!strv_has(&profile->choices, names.items[i]))
            strv_add(&profile->choices, names.items[i]);
}

/* The page whose current cell is a folder that is being typed or completed; or NULL. */
static struct sheet *folder_sheet(struct draft *draft)
{
    struct sheet *sheet = &draft->sheets[draft->page];
    const struct cell *cell = &sheet->cells[sheet->current];
    return cell->type->is_folder && (cell->touched || cell->completes) ? sheet : NULL;
}

static void take_completions(struct draft *draft)
{
    struct sheet *sheet = folder_sheet(draft);
    struct cell *cell = sheet ? &sheet->cells[sheet->current] : NULL;
    if (!cell || !draft->completing || strcmp(draft->completing, cell_value(cell)) != 0)
        return;
    strv_free(&cell->completions);
    js_strv(draft->preview, "completions", &cell->completions);
    draft->outdated |= cell->completes && sheet_complete(sheet);
}

bool draft_name_is_taken(const struct draft *draft)
{
    const char *name = draft->earlier ? NULL : js_str(draft->preview, "name", NULL);
    AUTO_FREE char *label = name ? host_label(draft->host, name) : NULL;
    return label && roster_find_name(&draft->host->roster, label);
}

static void set_problem(struct draft *draft, const char *text)
{
    free(draft->problem);
    draft->problem =
        !text && draft_name_is_taken(draft)
            ? xasprintf("a session named %s already exists", js_str(draft->preview, "name", ""))
            : xstrdup(text);
}

/* False when the host could not answer. It is asked again, since its link may come back. */
static bool take_answer(struct draft *draft, json_object *reply, json_object **kept)
{
    draft->asking = false;
    draft->cockpit->chrome_stale = true;
    if (!js_str(reply, "error", NULL)) {
        json_object_put(*kept);
        *kept = json_object_get(reply);
        return true;
    }
    draft->outdated = true;
    set_problem(draft, js_bool(reply, "lost") && draft->host->why ? draft->host->why
                                                                  : js_str(reply, "error", NULL));
    timer_start(draft->retry, RETRY_MS);
    draft->checked(draft->context, false);
    return false;
}

static void on_preview(void *context, json_object *reply)
{
    struct draft *draft = context;
    if (!take_answer(draft, reply, &draft->preview))
        return;
    set_problem(draft, js_str(reply, "problem", NULL));
    follow_configuration(draft, &draft->sheets[SETTINGS_GENERAL]);
    follow_configuration(draft, &draft->sheets[SETTINGS_LIMITS]);
    offer_profiles(draft);
    take_completions(draft);
    if (draft->outdated)
        draft_check(draft);
    else
        draft->checked(draft->context, true);
}

static void on_opening(void *context, json_object *reply)
{
    struct draft *draft = context;
    if (!take_answer(draft, reply, &draft->opening))
        return;
    if (draft->earlier) {
        fill_lists(draft);
    } else {
        offer_agents(draft);
        offer_folder(draft);
    }
    draft_check(draft);
}

void draft_check(struct draft *draft)
{
    draft->outdated = draft->asking;
    if (draft->asking)
        return;
    struct sheet *sheet = folder_sheet(draft);
    json_object *request = draft_request(draft, draft->opening ? "preview" : "opening");
    free(draft->completing);
    draft->completing = sheet ? xstrdup(cell_value(&sheet->cells[sheet->current])) : NULL;
    js_set_str(request, "complete", draft->completing);
    timer_stop(draft->retry);
    draft->asking = true;
    draft_ask(draft, request, draft->opening ? on_preview : on_opening, draft);
}

bool draft_is_checked(const struct draft *draft)
{
    return draft->preview && !draft->asking && !draft->outdated;
}

void draft_remark(struct draft *draft, const char *text)
{
    free(draft->remark);
    draft->remark = xstrdup(text);
}

/* What the other host said is forgotten: its folder too, unless the user typed that. */
static void move_to(struct draft *draft, struct host *host)
{
    struct cell *profile = general(draft, "profile"), *folder = general(draft, "dir");
    hosts_forget(draft->cockpit, draft);
    draft->host = host;
    draft->asking = false;
    js_release(&draft->opening);
    js_release(&draft->preview);
    mem_free_at(&draft->problem);
    strv_free(&profile->choices);
    strv_add(&profile->choices, DRAFT_NO_PROFILE);
    profile->chosen = 0;
    strv_free(&folder->completions);
    if (!folder->touched)
        cell_set(folder, "");
}

void draft_edited(struct draft *draft)
{
    struct cell *cell = draft->earlier ? NULL : host_cell(draft);
    struct host *host = cell ? hosts_find(draft->cockpit, cell_value(cell)) : NULL;
    draft_remark(draft, NULL);
    if (host && host != draft->host)
        move_to(draft, host);
    else if (cell)
        cell_set(cell, host_name(draft->host));
    draft_check(draft);
}

void draft_place(struct draft *draft, struct host *host, const char *folder)
{
    if (!host_cell(draft))
        return;
    move_to(draft, host);
    cell_set(host_cell(draft), host_name(host));
    set_folder(draft, general(draft, "dir"), folder);
    cell_set(general(draft, "sandbox"), "required");
    general(draft, "agent")->touched = general(draft, "dir")->touched = true;
    general(draft, "sandbox")->touched = true;
}

void draft_next_recent(struct draft *draft)
{
    const char *now = js_str(draft->preview, "dir", "");
    AUTO_STRV struct strv recents = {0};
    size_t next = 0;
    js_strv(draft->opening, "recents", &recents);
    if (recents.len == 0)
        return;
    for (size_t i = 0; i < recents.len; i++)
        next = strcmp(recents.items[i], now) == 0 ? (i + 1) % recents.len : next;
    set_folder(draft, general(draft, "dir"), recents.items[next]);
    draft_edited(draft);
}
