#include "tui/dialogs/draft.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/config/edit.h"
#include "backend/config/place.h"

#define NO_PROFILE "(none)"

enum {
    FOLDER,
    NAME,
    MODE
};

/* clang-format off */
static const struct cell_type general_cells[] = {
    {"Agent", "agent", .note = "Left and Right choose, as does a first letter."},
    {"Profile", "profile", .note = "Profiles are in config.yaml; Ctrl+S makes one.", {NO_PROFILE}},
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

/* The first cell of each row. */
#define each_cell(name, sheet)                                                            \
    for (struct cell * (name) = (sheet)->cells; (name) < (sheet)->cells + (sheet)->count; \
         (name) += (sheet)->columns)

static void offer_choices(struct draft *draft)
{
    const struct paths *paths = draft->cockpit->paths;
    const struct entry *like = cockpit_focused(draft->cockpit);
    struct sheet *sheet = &draft->sheets[SETTINGS_GENERAL];
    struct cell *agent = sheet_find(sheet, "agent");
    agent_names(paths, &agent->choices);
    if (agent->choices.len == 0)
        strv_add(&agent->choices, AGENT_PLAIN);
    cell_set(agent, like && strv_has(&agent->choices, like->agent) ? like->agent : AGENT_PLAIN);
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    AUTO_FREE char *folder = roster_abbreviate(like ? like->dir : cwd ? cwd : "", paths->home);
    cell_set(sheet_find(sheet, "dir"), folder);
    order_recent_folders(paths, &draft->recents);
}

static void fill_lists(struct draft *draft, const struct wish *wish)
{
    const struct paths *paths = draft->cockpit->paths;
    struct cell *row;
    for (size_t i = 0; i < wish->dirs.len && (row = sheet_append(&draft->sheets[SETTINGS_MOUNTS]));
         i++) {
        CLEANUP(place_free) struct place place = {0};
        struct err gone;
        bool there = place_parse(paths, "/", wish->dirs.items[i], &place, &gone);
        AUTO_FREE char *folder =
            roster_abbreviate(there ? place.source : wish->dirs.items[i], paths->home);
        cell_set(&row[FOLDER], folder);
        cell_set(&row[NAME], there && place.name ? place.name : "");
        row[MODE].chosen = there && place.read_only;
    }
    for (size_t i = 0; i < wish->rules.len && (row = sheet_append(&draft->sheets[SETTINGS_RULES]));
         i++)
        cell_set(row, wish->rules.items[i]);
}

void draft_init(struct draft *draft, const struct cockpit *cockpit, json_object *earlier)
{
    static const struct cell_type *const types[] = {general_cells, mount_cells, limit_cells,
                                                    rule_cells, network_cells};
    CLEANUP(wish_free) struct wish wish = {0};
    *draft = (struct draft){.cockpit = cockpit, .earlier = json_object_get(earlier)};
    for (int page = 0; page < SETTINGS_PAGES; page++)
        sheet_init(&draft->sheets[page], types[page],
                   page != SETTINGS_GENERAL && page != SETTINGS_LIMITS);
    order_wish(js_get(earlier, "wish"), &wish);
    fill_lists(draft, &wish);
    if (!earlier)
        offer_choices(draft);
    draft_check(draft);
}

void draft_free(struct draft *draft)
{
    for (int page = 0; page < SETTINGS_PAGES; page++)
        sheet_free(&draft->sheets[page]);
    json_object_put(draft->earlier);
    wish_free(&draft->answers);
    strv_free(&draft->recents);
    plan_free(&draft->preview);
}

static const char *given(struct sheet *sheet, const char *key)
{
    const char *value = cell_value(sheet_find(sheet, key));
    return *value && strcmp(value, NO_PROFILE) != 0 ? value : NULL;
}

static void read_settings(struct sheet *sheet, struct strv *settings)
{
    each_cell(cell, sheet)
        if (cell->touched && *cell_value(cell) && spec_find_option(cell->type->key))
            strv_setenv(settings, cell->type->key, cell_value(cell));
}

static void read_lists(struct draft *draft, struct strv *dirs, struct strv *rules)
{
    each_cell(row, &draft->sheets[SETTINGS_MOUNTS]) {
        const char *folder = cell_value(&row[FOLDER]);
        AUTO_FREE char *path = paths_expand(draft->cockpit->paths, ".", folder);
        AUTO_FREE char *real = realpath(path, NULL);
        if (*folder)
            strv_take(dirs,
                      order_dir(cell_value(&row[NAME]), real ? real : folder, row[MODE].chosen));
    }
    each_cell(row, &draft->sheets[SETTINGS_RULES])
        if (*cell_value(row))
            strv_add(rules, cell_value(row));
}

static void read_network(struct sheet *sheet, struct wish *wish)
{
    each_cell(row, sheet) {
        const char *item = cell_value(&row[0]), *list = cell_value(&row[1]);
        if (*item && strcmp(list, "preset") == 0)
            strv_add(&wish->presets, item);
        else if (*item)
            strv_addf(&wish->entries, "%s=%s", list, item);
    }
}

static void read_wish(struct draft *draft, struct wish *wish)
{
    struct sheet *general = &draft->sheets[SETTINGS_GENERAL];
    if (draft->earlier) {
        order_wish(js_get(draft->earlier, "wish"), wish);
        strv_free(&wish->dirs);
        strv_free(&wish->rules);
    } else {
        wish->agent = given(general, "command") ? NULL : given(general, "agent");
        wish->dir = given(general, "dir");
        wish->profile = given(general, "profile");
        wish->prompt = given(general, "prompt");
        if (!wish->agent)
            strv_add_all(&wish->args, "sh", "-c", given(general, "command"));
    }
    for (size_t i = 0; i < draft->answers.settings.len; i++)
        strv_putenv(&wish->settings, draft->answers.settings.items[i]);
    strv_append(&wish->confirmed, &draft->answers.confirmed);
    read_settings(general, &wish->settings);
    read_settings(&draft->sheets[SETTINGS_LIMITS], &wish->settings);
    read_network(&draft->sheets[SETTINGS_NETWORK], wish);
    read_lists(draft, &wish->dirs, &wish->rules);
}

bool draft_plan(struct draft *draft, struct wish *wish, struct plan *plan)
{
    const struct cockpit *cockpit = draft->cockpit;
    read_wish(draft, wish);
    bool ok = plan_make(cockpit->paths, wish, plan, &draft->problem);
    if (ok || plan->question.kind != QUESTION_NONE)
        draft->problem.text[0] = '\0';
    if (ok && wish->prompt &&
        !(wish->agent && js_get(js_get(plan->agent.file, "conversation"), "prompt")))
        return fail(&draft->problem, "%s takes no first prompt", plan->spec.agent);
    return ok && (draft->earlier || !plan->spec.name ||
                  !roster_find_name(&cockpit->roster, plan->spec.name) ||
                  fail(&draft->problem, "a session named %s already exists", plan->spec.name));
}

static void follow_configuration(struct draft *draft, struct sheet *sheet)
{
    each_cell(cell, sheet) {
        AUTO_FREE char *planned = spec_get(&draft->preview.spec, cell->type->key);
        const char *value = js_str(js_get(draft->earlier, "spec"), cell->type->key, planned);
        if (value && !cell->touched && (cell->choices.len > 0 || sheet->types == limit_cells))
            cell_set(cell, value);
    }
}

void draft_check(struct draft *draft)
{
    /* A key that is missing here must not stand in the way of changing a limit. */
    CLEANUP(wish_free) struct wish wish = {.purpose = draft->earlier ? FOR_REPORT : FOR_PREVIEW};
    struct plan *plan = &draft->preview;
    struct cell *profile = sheet_find(&draft->sheets[SETTINGS_GENERAL], "profile");
    wish_free(&draft->answers);
    plan_free(plan);
    if (draft_plan(draft, &wish, plan) && plan->notes.len > 0 && !draft->earlier)
        fail(&draft->problem, "%s", plan->notes.items[0]);
    follow_configuration(draft, &draft->sheets[SETTINGS_GENERAL]);
    follow_configuration(draft, &draft->sheets[SETTINGS_LIMITS]);
    for (size_t i = 0; i < plan->user.profiles.len; i++)
        if (!strv_has(&profile->choices, plan->user.profiles.items[i]))
            strv_add(&profile->choices, plan->user.profiles.items[i]);
}

void draft_next_recent(struct draft *draft)
{
    struct cell *folder = sheet_find(&draft->sheets[SETTINGS_GENERAL], "dir");
    const char *now = draft->preview.spec.dir;
    size_t next = 0;
    if (draft->recents.len == 0)
        return;
    for (size_t i = 0; now && i < draft->recents.len; i++)
        next = strcmp(draft->recents.items[i], now) == 0 ? (i + 1) % draft->recents.len : next;
    AUTO_FREE char *text =
        roster_abbreviate(draft->recents.items[next], draft->cockpit->paths->home);
    cell_set(folder, text);
    draft_check(draft);
}

static json_object *protection(const struct draft *draft, const char *name)
{
    return js_get(js_get(js_get(draft->earlier, "session"), "protections"), name);
}

/* The limit's new value, or NULL when it is as it was. The caller frees it. */
static char *changed_limit(const struct draft *draft, const struct cell *cell)
{
    char *value = cell->touched ? spec_get(&draft->preview.spec, cell->type->key) : NULL;
    if (value && strcmp(value, js_str(js_get(draft->earlier, "spec"), cell->type->key, "")) != 0)
        return value;
    free(value);
    return NULL;
}

const char *draft_needs_restart(struct draft *draft)
{
    if (strcmp(js_str(js_get(draft->earlier, "session"), "state", ""), "exited") == 0)
        return "A session that has exited";
    if (draft->sheets[SETTINGS_MOUNTS].changed)
        return "A change of mounts";
    each_cell(cell, &draft->sheets[SETTINGS_LIMITS]) {
        AUTO_FREE char *value = changed_limit(draft, cell);
        if (value && !js_bool(protection(draft, cell->type->key), "live"))
            return "That limit";
    }
    if (draft->preview.spec.rules.len > 0 && draft->sheets[SETTINGS_RULES].changed &&
        !protection(draft, "block"))
        return "A session's first rule";
    return NULL;
}

static json_object *live_request(struct draft *draft, const char *op, json_object *requests)
{
    CLEANUP(wish_free) struct wish wish = {0};
    read_wish(draft, &wish);
    json_object *order = order_of(draft->cockpit->paths, &wish, &draft->preview);
    json_object *request = link_request(op, js_int(js_get(draft->earlier, "session"), "id", 0));
    js_set_str(order, "conversation", js_str(js_get(draft->earlier, "wish"), "conversation", NULL));
    js_set(request, "wish", order);
    json_object_array_add(requests, request);
    return request;
}

void draft_live_requests(struct draft *draft, json_object *requests)
{
    AUTO_JS json_object *limits = json_object_new_object();
    each_cell(cell, &draft->sheets[SETTINGS_LIMITS]) {
        AUTO_FREE char *value = changed_limit(draft, cell);
        if (value)
            js_set_str(limits, cell->type->key, value);
    }
    if (json_object_object_length(limits) > 0)
        js_set(live_request(draft, "limit", requests), "limits", json_object_get(limits));
    if (draft->sheets[SETTINGS_RULES].changed && protection(draft, "block"))
        js_set_strv(live_request(draft, "rules", requests), "rules", &draft->preview.spec.rules);
}

static json_object *savable(struct draft *draft)
{
    CLEANUP(wish_free) struct wish wish = {0};
    json_object *changes = json_object_new_object();
    read_wish(draft, &wish);
    each_cell(cell, &draft->sheets[SETTINGS_LIMITS]) {
        AUTO_FREE char *key = xstrdup(cell->type->key),
                       *value = spec_get(&draft->preview.spec, key);
        if (!strv_getenv(&wish.settings, key))
            continue;
        for (char *dash = key; (dash = strchr(dash, '-'));)
            *dash = '_';
        js_set_str(changes, key, value);
    }
    if (wish.dirs.len > 0)
        js_set_strv(changes, "dirs", &wish.dirs);
    if (wish.rules.len > 0)
        js_set_strv(changes, "block_cmd", &wish.rules);
    return changes;
}

char *draft_save(struct draft *draft, const char *profile, struct err *err)
{
    const struct plan *plan = &draft->preview;
    AUTO_JS json_object *changes = savable(draft);
    AUTO_FREE char *path = *profile ? xasprintf("%s/" PREFS_FILE, draft->cockpit->paths->config)
                           : plan->project.path
                               ? xstrdup(plan->project.path)
                               : xasprintf("%s/%s", plan->spec.dir, conf_project_names[0]);
    bool ok = json_object_object_length(changes) > 0 ||
              fail(err, "no mount, limit or rule has been set here");
    const char *const outer_keys[] = {profile, "profiles"};
    for (size_t i = 0; *profile && i < COUNT(outer_keys); i++) {
        json_object *inner = changes;
        changes = json_object_new_object();
        js_set(changes, outer_keys[i], inner);
    }
    ok = ok && (!*profile || spec_check_name(profile, err)) &&
         edit_file(path, *profile, changes, err);
    return ok ? xstrdup(path) : NULL;
}
