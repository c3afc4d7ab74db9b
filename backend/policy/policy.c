#include "backend/policy/policy.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/conf.h"
#include "backend/config/yaml.h"
#include "backend/egress/host.h"
#include "backend/rules/rule.h"

#define BRANCH_PREFIX "refs/heads/"

struct source {
    const char *path;
    struct policy *policy;
    struct err *err;
};

static char *read_agent(const char *text, struct err *err)
{
    return spec_check_name(text, err) ? xstrdup(text) : NULL;
}

static char *read_rule(const char *text, struct err *err)
{
    return rule_check(text, err) ? xstrdup(text) : NULL;
}

static char *read_host(const char *text, struct err *err)
{
    char rule[HOST_NAME_SIZE];
    if (host_parse_rule(text, rule))
        return xstrdup(rule);
    fail(err, "\"%s\" is not a host name such as example.com or *.example.com", text);
    return NULL;
}

static char *read_branch(const char *text, struct err *err)
{
    text += text_starts(text, BRANCH_PREFIX) ? strlen(BRANCH_PREFIX) : 0;
    if (*text && *text != '-' && text_is_clean(text) && !strpbrk(text, " ~^:\\"))
        return xstrdup(text);
    fail(err, "\"%s\" is not a branch such as main, or a pattern such as release/*", text);
    return NULL;
}

static const struct key {
    const char *name;
    bool of_agents;
    struct value_type type;
    char *(*read)(const char *text, struct err *err); /* for a list: one item as it is kept */
} keys[CLAUSE_KINDS] = {
    [CLAUSE_SANDBOX] = {"sandbox", true,
                        .type = {VALUE_CHOICE, .choices = "off|preferred|required"}},
    [CLAUSE_MODE] = {"permission_mode", true, .type = {VALUE_CHOICE, .choices = SPEC_MODES}},
    [CLAUSE_PROTECT] = {"protect", false, .type = {.kind = VALUE_SWITCH}},
    [CLAUSE_ALLOW] = {"allow", true, .read = read_agent},
    [CLAUSE_DENY] = {"deny", true, .read = read_agent},
    [CLAUSE_ASK] = {"ask", false, .read = read_rule},
    [CLAUSE_BLOCK] = {"block", false, .read = read_rule},
    [CLAUSE_DESTINATIONS] = {"destinations", false, .read = read_host},
    [CLAUSE_BRANCHES] = {"protected_branches", false, .read = read_branch},
};

/* Other words for the same, as people write them. */
static const char *const spellings[][2] = {
    {"allowed", "allow"},  {"denied", "deny"},     {"max_permission_mode", "permission_mode"},
    {"always_ask", "ask"}, {"block_cmd", "block"}, {"allowed_destinations", "destinations"},
};

const char *clause_name(enum clause_kind kind)
{
    return keys[kind].name;
}

static bool read_items(const struct source *s, const struct key *key, json_object *value,
                       struct strv *items)
{
    AUTO_JS json_object *holder = json_object_new_object();
    AUTO_STRV struct strv texts = {0};
    js_set(holder, key->name, json_object_get(value));
    if (!yaml_list(s->path, holder, key->name, &texts, s->err))
        return fail(s->err, "%s%s", s->err->text,
                    key->read == read_rule ? "; a rule that ends in a colon needs quotes" : "");
    if (texts.len > POLICY_ITEMS_MAX)
        return yaml_fail(s->path, value, s->err, "more than %d entries", POLICY_ITEMS_MAX);
    for (size_t i = 0; i < texts.len; i++) {
        const char *text = text_trim(texts.items[i]);
        char *item = *text ? key->read(text, s->err) : NULL;
        if (*text && !item)
            return yaml_fail(s->path, value, s->err, "%s: %s", key->name, s->err->text);
        if (item)
            strv_take(items, item);
    }
    return true;
}

static bool read_level(const struct source *s, const struct key *key, json_object *value,
                       struct clause *clause)
{
    struct buf word = {0};
    if (!json_object_is_type(value, json_type_string))
        return yaml_fail(s->path, value, s->err, "\"%s\" takes one value", key->name);
    if (!value_parse(&key->type, json_object_get_string(value), &clause->level, s->err))
        return yaml_fail(s->path, value, s->err, "%s: %s", key->name, s->err->text);
    value_format(&key->type, clause->level, &word);
    strv_take(&clause->items, buf_take(&word));
    return true;
}

static struct clause *add_clause(struct policy *policy, enum clause_kind kind)
{
    policy->clauses = xrealloc(policy->clauses, policy->count + 1, sizeof *policy->clauses);
    policy->clauses[policy->count] = (struct clause){.kind = kind};
    return &policy->clauses[policy->count++];
}

/* A list of what is allowed that has nothing in it allows nothing. */
static bool read_clause(const struct source *s, enum clause_kind kind, json_object *value)
{
    struct clause *clause = add_clause(s->policy, kind);
    clause->origin = xasprintf("%s:%zu", s->path, yaml_line(value));
    return keys[kind].read ? read_items(s, &keys[kind], value, &clause->items)
                           : read_level(s, &keys[kind], value, clause);
}

static bool read_mapping(const struct source *s, json_object *mapping, bool of_agents);

static bool refuse_key(const struct source *s, const char *name, json_object *value, bool of_agents)
{
    AUTO_STRV struct strv known = {0};
    AUTO_BUF struct buf words = {0};
    if (!of_agents)
        strv_add(&known, "agents");
    for (size_t i = 0; i < COUNT(keys); i++)
        if (keys[i].of_agents == of_agents)
            strv_add(&known, keys[i].name);
    for (size_t i = 0; i < known.len; i++)
        buf_printf(&words, "%s%s", i ? ", " : "", known.items[i]);
    return yaml_fail(s->path, value, s->err, "unknown key \"%s\"; %s takes %s", name,
                     of_agents ? "\"agents\"" : "a policy", buf_str(&words));
}

static bool read_key(const struct source *s, const char *given, json_object *value, bool of_agents)
{
    AUTO_FREE char *copy = xstrdup(given);
    const char *name = copy;
    for (char *dash = copy; (dash = strchr(dash, '-'));)
        *dash = '_';
    if (!of_agents && text_starts(name, "agents."))
        return read_key(s, name + strlen("agents."), value, true);
    if (!of_agents && strcmp(name, "agents") == 0)
        return json_object_is_type(value, json_type_array) ? read_clause(s, CLAUSE_ALLOW, value)
                                                           : read_mapping(s, value, true);
    for (size_t i = 0; i < COUNT(spellings); i++)
        if (strcmp(name, spellings[i][0]) == 0)
            name = spellings[i][1];
    /* "sandbox" and "permission_mode" can mean only one thing, wherever they stand. */
    for (enum clause_kind kind = 0; kind < CLAUSE_KINDS; kind++)
        if (strcmp(name, keys[kind].name) == 0 &&
            (keys[kind].of_agents == of_agents || (!of_agents && !keys[kind].read)))
            return read_clause(s, kind, value);
    return refuse_key(s, given, value, of_agents);
}

static bool read_mapping(const struct source *s, json_object *mapping, bool of_agents)
{
    if (yaml_is_empty(mapping))
        return true;
    if (!json_object_is_type(mapping, json_type_object))
        return yaml_fail(s->path, mapping, s->err, "%s",
                         of_agents ? "\"agents\" takes keys, as in {sandbox: required}"
                                   : "\"policy\" takes keys, as in {agents: {sandbox: required}}; "
                                     "the proxy's default is network.policy.default");
    json_object_object_foreach(mapping, name, value)
        if (!read_key(s, name, value, of_agents))
            return false;
    return true;
}

static bool read_top(const struct source *s, json_object *file, bool whole)
{
    static const char *const ours[] = {POLICY_KEYS};
    json_object_object_foreach(file, name, value) {
        bool counts = whole && strcmp(name, "version") != 0;
        for (size_t i = 0; i < COUNT(ours); i++)
            counts |= strcmp(name, ours[i]) == 0;
        if (counts && !(strcmp(name, "policy") == 0 ? read_mapping(s, value, false)
                                                    : read_key(s, name, value, false)))
            return false;
    }
    return true;
}

/* Only a file that is surely not there is passed over. With `whole`, all of it is policy. */
static bool add_file(const char *path, bool whole, struct policy *policy, struct err *err)
{
    struct stat info;
    if (strv_has(&policy->files, path) ||
        (lstat(path, &info) < 0 && (errno == ENOENT || errno == ENOTDIR)))
        return true;
    strv_add(&policy->files, path);
    AUTO_JS json_object *file = yaml_load(path, err);
    return (file && (!whole || yaml_check_version(path, file, POLICY_VERSION, err)) &&
            read_top(&(struct source){path, policy, err}, file, whole)) ||
           fail(err, "%s (nothing starts while a policy cannot be read)", err->text);
}

bool policy_add_project_file(const char *path, struct policy *policy, struct err *err)
{
    size_t first = policy->count;
    bool ok = add_file(path, false, policy, err);
    while (first < policy->count)
        policy->clauses[first++].of_repository = true;
    return ok;
}

/* The outermost, so that a ".git" that was put in between cuts nothing off. */
static size_t repository_top(const char *dir)
{
    const char *end = dir;
    while (*end) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *marker = xasprintf("%.*s/.git", (int)(end - dir), dir);
        if (file_exists(marker))
            break;
    }
    return end - dir;
}

/* Every project file counts, so neither a second one nor a subfolder hides the first. */
static bool add_folder(const char *dir, struct policy *policy, struct err *err)
{
    for (const char *end = dir + repository_top(dir);; end = strchrnul(end + 1, '/')) {
        for (const char *const *name = conf_project_names; *name; name++) {
            AUTO_FREE char *path = xasprintf("%.*s/%s", dir[1] ? (int)(end - dir) : 0, dir, *name);
            if (!policy_add_project_file(path, policy, err))
                return false;
        }
        if (!*end)
            return true;
    }
}

static bool add_own(const struct paths *paths, struct policy *policy, struct err *err)
{
    const char *const folders[] = {POLICY_SYSTEM_FOLDER, paths->config};
    /* A policy under the other ending must not pass for none. */
    for (size_t i = 0; i < 2 * COUNT(folders); i++) {
        AUTO_FREE char *path = xasprintf("%s/policy.%s", folders[i / 2], i % 2 ? "yml" : "yaml");
        if (!add_file(path, true, policy, err))
            return false;
    }
    AUTO_FREE char *settings = xasprintf("%s/config.yaml", paths->config);
    return add_file(settings, false, policy, err);
}

static void write_clause(const struct clause *clause, const char *origin, struct strv *out)
{
    AUTO_JS json_object *record = js_new("key", keys[clause->kind].name);
    js_set_str(record, "origin", origin);
    js_set_int(record, "level", clause->level);
    js_set_strv(record, "items", &clause->items);
    if (!strv_has(out, js_text(record, false)))
        strv_add(out, js_text(record, false));
}

void policy_keep(const struct policy *policy, struct spec *spec)
{
    policy_each(clause, policy)
        if (clause->of_repository)
            write_clause(clause, clause->origin, &spec->clauses);
}

static bool add_written(const char *text, bool imported, struct policy *policy, struct err *err)
{
    AUTO_JS json_object *record = js_parse(text, strlen(text));
    for (enum clause_kind kind = 0; kind < CLAUSE_KINDS; kind++) {
        if (strcmp(keys[kind].name, js_str(record, "key", "")) != 0)
            continue;
        struct clause *clause = add_clause(policy, kind);
        clause->origin = xasprintf("%s%s", js_str(record, "origin", ""),
                                   imported ? "" : ", as the session has known it,");
        clause->of_repository = imported;
        clause->level = iclamp((int)js_int(record, "level", 0), 0, MODE_FULL);
        js_strv(record, "items", &clause->items);
        return keys[kind].read || clause->items.len > 0 || fail(err, "a policy is damaged");
    }
    return fail(err, "the %s has a policy that this version cannot read",
                imported ? "machine that you came from" : "session");
}

static struct strv imports;

void policy_import(const struct strv *clauses)
{
    strv_free(&imports);
    strv_append(&imports, clauses);
}

bool policy_export(const struct paths *paths, const char *dir, struct strv *clauses,
                   struct err *err)
{
    AUTO_POLICY struct policy policy = {0};
    char machine[HOST_NAME_MAX + 1] = "";
    if (!add_own(paths, &policy, err) || (dir && !add_folder(dir, &policy, err)))
        return false;
    gethostname(machine, sizeof machine - 1);
    policy_each(clause, &policy) {
        AUTO_FREE char *origin = xasprintf("%s:%s", machine, clause->origin);
        write_clause(clause, origin, clauses);
    }
    return true;
}

bool policy_load(const struct paths *paths, const char *dir, struct policy *policy, struct err *err)
{
    for (size_t i = 0; !policy->has_imports && i < imports.len; i++)
        if (!add_written(imports.items[i], true, policy, err))
            return false;
    policy->has_imports = true;
    return add_own(paths, policy, err) && add_folder(dir, policy, err);
}

bool policy_load_for(const struct paths *paths, const struct spec *spec, struct policy *policy,
                     struct err *err)
{
    bool ok = policy_load(paths, spec->dir, policy, err);
    for (size_t i = 0; ok && i < spec->mount_count; i++)
        if (path_within(spec->mounts[i].target, SPEC_WORKSPACE))
            ok = add_folder(spec->mounts[i].source, policy, err);
    for (size_t i = 0; ok && i < spec->clauses.len; i++)
        ok = add_written(spec->clauses.items[i], false, policy, err);
    return ok;
}

void policy_free(struct policy *policy)
{
    for (size_t i = 0; i < policy->count; i++) {
        free(policy->clauses[i].origin);
        strv_free(&policy->clauses[i].items);
    }
    free(policy->clauses);
    strv_free(&policy->files);
    *policy = (struct policy){0};
}

const struct clause *policy_strictest(const struct policy *policy, enum clause_kind kind)
{
    const struct clause *found = NULL;
    policy_each(clause, policy)
        if (clause->kind == kind &&
            (!found ||
             (kind == CLAUSE_MODE ? clause->level < found->level : clause->level > found->level)))
            found = clause;
    return found;
}

bool policy_check_branch(const struct paths *paths, const char *dir, const char *branch,
                         struct err *err)
{
    AUTO_POLICY struct policy policy = {0};
    if (!policy_load(paths, dir, &policy, err))
        return false;
    branch += text_starts(branch, BRANCH_PREFIX) ? strlen(BRANCH_PREFIX) : 0;
    policy_each(clause, &policy)
        for (size_t i = 0; clause->kind == CLAUSE_BRANCHES && i < clause->items.len; i++)
            if (fnmatch(clause->items.items[i], branch, 0) == 0)
                return fail(err, "the policy at %s protects the branch %s", clause->origin, branch);
    return true;
}
