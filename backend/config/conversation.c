#include "backend/config/conversation.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <uv.h>

#include "backend/config/yaml.h"
#include "backend/status/rules.h"

#define KEY_ID "conversation"
#define KEY_TITLE "conversation_title"
/* Spelled out, since a shell's ranges depend on the locale. */
#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

enum {
    ID_MIN = 8,
    ID_MAX = 64
};

/* An agent can choose it, so it must be neither an option, nor a path, nor a pattern. */
static bool is_id(const char *text)
{
    size_t len = strspn(text, ID_CHARACTERS);
    return !text[len] && len >= ID_MIN && len <= ID_MAX && isalnum(*text);
}

/* NULL where the key is left empty. */
static json_object *given(json_object *section, const char *key)
{
    return yaml_is_empty(js_get(section, key)) ? NULL : js_get(section, key);
}

static bool compile(const char *path, json_object *pattern, struct status_rules *rules,
                    struct err *err)
{
    AUTO_JS json_object *section = json_object_new_object();
    json_object *list = json_object_new_array(), *rule = js_new("state", "idle");
    js_set(rule, "title", json_object_get(pattern));
    js_set_str(rule, "detail", "$1");
    json_object_array_add(list, rule);
    js_set(section, "rules", list);
    return status_rules_read(path, section, rules, err);
}

bool conversation_check_section(const char *path, json_object *section, struct err *err)
{
    /* The lists come last. */
    static const char *const keys[] = {"find",  "title",    "always", "new",    "resume",
                                       "picks", "switches", "unless", "prompt", NULL};
    CLEANUP(status_rules_free) struct status_rules rules = {0};
    AUTO_STRV struct strv words = {0};
    AUTO_FREE char *text = NULL;
    bool ok = yaml_check_keys(path, section, keys, err) &&
              yaml_text(path, section, "find", &text, err) &&
              yaml_text(path, section, "title", &text, err);
    for (const char *const *list = keys + 2; ok && *list; list++)
        ok = yaml_list(path, section, *list, &words, err);
    json_object *title = given(section, "title");
    if (!ok || !title)
        return ok;
    if (!compile(path, title, &rules, err)) {
        const char *why = strstr(err->text, "bad pattern");
        return yaml_fail(path, title, err, "title: %s", why ? why : err->text);
    }
    return strchr(text, '(') ||
           yaml_fail(path, title, err, "title: the pattern needs a group around the id");
}

static char *new_uuid(void)
{
    uint16_t words[8] = {0};
    uv_random(NULL, NULL, words, sizeof words, 0, NULL);
    return xasprintf("%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", words[0], words[1], words[2],
                     words[3] & 0xfff, (words[4] & 0x3fff) | 0x8000, words[5], words[6], words[7]);
}

/* Appends the list at `key`, with `value` for each "{}". False when there is none. */
static bool add_arguments(json_object *section, const char *key, const char *value,
                          struct strv *out)
{
    AUTO_STRV struct strv words = {0};
    struct err checked_before;
    yaml_list("", section, key, &words, &checked_before);
    for (size_t i = 0; i < words.len; i++)
        strv_add(out, value && strcmp(words.items[i], "{}") == 0 ? value : words.items[i]);
    return words.len > 0;
}

static bool matches(json_object *section, const char *key, const char *word)
{
    AUTO_STRV struct strv patterns = {0};
    add_arguments(section, key, NULL, &patterns);
    for (size_t i = 0; i < patterns.len; i++)
        if (fnmatch(patterns.items[i], word, 0) == 0)
            return true;
    return false;
}

static bool any_matches(json_object *section, const char *key, const struct strv *args)
{
    for (size_t i = 0; i < args->len; i++)
        if (matches(section, key, args->items[i]))
            return true;
    return false;
}

static bool takes_value(json_object *section, const char *word)
{
    return (*word == '-' || matches(section, "picks", word)) && !strchr(word, '=') &&
           !matches(section, "switches", word);
}

/* A lone word after an option's value may be another value, as in "--add-dir a b". */
static bool is_bare_prompt(json_object *section, const struct strv *args, size_t i)
{
    const char *word = args->items[i], *before = i > 0 ? args->items[i - 1] : NULL;
    if (*word == '-' || matches(section, "picks", word) || (before && takes_value(section, before)))
        return false;
    return strpbrk(word, " \n") || (js_get(section, "prompt") && (!before || *before == '-'));
}

/* The agent has had its first prompt, and would do that work over. */
static void add_without_prompt(json_object *section, const struct strv *args, struct strv *out)
{
    AUTO_STRV struct strv form = {0};
    add_arguments(section, "prompt", NULL, &form);
    const char *option = form.len > 1 && strcmp(form.items[0], "--") != 0 ? form.items[0] : NULL;
    AUTO_FREE char *joined = xasprintf("%s=", option ? option : "");
    for (size_t i = 0; i < args->len; i++) {
        const char *word = args->items[i];
        if (!option && form.len > 0 && strcmp(word, "--") == 0)
            return;
        if (option && strcmp(word, option) == 0)
            i++;
        else if (option ? strncmp(word, joined, strlen(joined)) != 0
                        : !is_bare_prompt(section, args, i))
            strv_add(out, word);
    }
}

static void add_without_picks(json_object *section, const struct strv *args, struct strv *out)
{
    for (size_t i = 0; i < args->len; i++)
        if (!matches(section, "picks", args->items[i]))
            strv_add(out, args->items[i]);
        else if (takes_value(section, args->items[i]) && i + 1 < args->len)
            i += *args->items[i + 1] != '-';
}

/* Puts the list at `key` before the script's arguments, with `variable` for each "{}". */
static void write_arguments(json_object *section, const char *key, const char *variable,
                            struct buf *script)
{
    AUTO_STRV struct strv words = {0};
    add_arguments(section, key, NULL, &words);
    buf_puts(script, "set -- ");
    for (size_t i = 0; i < words.len; i++) {
        if (strcmp(words.items[i], "{}") == 0)
            buf_printf(script, "\"$%s\"", variable);
        else
            strv_quote(&(struct strv){&words.items[i], 1}, script);
        buf_u8(script, ' ');
    }
    buf_puts(script, "\"$@\"\n");
}

/* Whether it begins its conversation under the session's id. */
static bool takes_id(json_object *section)
{
    AUTO_STRV struct strv words = {0};
    add_arguments(section, "new", NULL, &words);
    return strv_has(&words, "{}");
}

/* What is known as a session starts. */
struct start {
    json_object *section;
    const char *agent;
    char *id;
    bool worked;      /* at an earlier start */
    bool picked;      /* the user's arguments choose the first conversation */
    struct strv tail; /* those arguments, and a first prompt */
};

static void start_free(struct start *start)
{
    free(start->id);
    strv_free(&start->tail);
}

/* The agent's files are read only where it runs, and nothing comes of them but a checked id. */
static void wrap_in_search(const struct start *start, struct strv *command)
{
    AUTO_BUF struct buf script = {0};
    buf_printf(&script,
               "export ABX_CONVERSATION=%s\n"
               "abx_id=$({\n%s\n:; } </dev/null | head -c %d)\n"
               "case $abx_id in [_-]* | *[!" ID_CHARACTERS "]*) abx_id= ;; esac\n"
               "if [ ${#abx_id} -ge %d ] && [ ${#abx_id} -le %d ]; then\n",
               start->id, js_str(start->section, "find", ""), 2 * ID_MAX, ID_MIN, ID_MAX);
    if (start->picked) {
        AUTO_STRV struct strv rest = {0};
        add_without_picks(start->section, &start->tail, &rest);
        buf_puts(&script, "set -- ");
        strv_quote(&rest, &script);
        buf_u8(&script, '\n');
    }
    write_arguments(start->section, "resume", "abx_id", &script);
    if (!start->picked) {
        buf_puts(&script, "else\n");
        if (start->worked)
            buf_puts(&script,
                     "echo 'abx-tui: no conversation to resume, so a new one begins' >&2\n");
        write_arguments(start->section, "new", "ABX_CONVERSATION", &script);
    }
    buf_puts(&script, "fi\nexec ");
    strv_quote(command, &script);
    buf_puts(&script, " \"$@\"");
    strv_free(command);
    strv_add_all(command, "sh", "-c", buf_str(&script), start->agent);
}

/* Only an agent that can tell us its id is followed into a conversation of the user's choice. */
static bool is_followed(const struct start *start, const struct strv *args)
{
    return start->section && !any_matches(start->section, "unless", args) &&
           (!start->picked || js_get(start->section, "find"));
}

static void follow(struct start *start, const char *old, json_object *order, struct strv *command)
{
    json_object *section = start->section;
    bool searches = js_get(section, "find") != NULL;
    /* An agent refuses to begin twice under one id. */
    bool keeps = start->worked || (searches && !takes_id(section));
    start->id = keeps && is_id(old) ? xstrdup(old) : new_uuid();
    js_set_str(order, KEY_ID, start->id);
    js_set(order, KEY_TITLE, json_object_get(js_get(section, "title")));
    add_arguments(section, "always", NULL, command);
    if (searches)
        wrap_in_search(start, command);
    else
        add_arguments(section, start->worked ? "resume" : "new", start->id, command);
}

/* The command ends with the user's own arguments, and ours go just before them. */
bool conversation_plan(const struct wish *wish, struct plan *plan, json_object *earlier,
                       json_object *order, struct err *err)
{
    json_object *section = wish->agent ? js_get(plan->agent.file, "conversation") : NULL;
    CLEANUP(start_free)
    struct start start = {.section = section,
                          .agent = plan->spec.agent,
                          .worked = js_bool(earlier, "has_worked"),
                          .picked = any_matches(section, "picks", &wish->args)};
    bool followed = is_followed(&start, &wish->args);
    if (followed && start.worked && js_get(section, "resume"))
        add_without_prompt(section, &wish->args, &start.tail);
    else
        strv_append(&start.tail, &wish->args);
    if (wish->prompt && !add_arguments(section, "prompt", wish->prompt, &start.tail))
        return fail_usage(err, "%s takes no first prompt", plan->spec.agent);

    struct strv command = {0}, *old = &plan->spec.command;
    for (size_t i = 0; i + wish->args.len < old->len; i++)
        strv_add(&command, old->items[i]);
    js_set(order, KEY_TITLE, NULL);
    if (followed)
        follow(&start, js_str(js_get(earlier, "wish"), KEY_ID, ""), order, &command);
    strv_append(&command, &start.tail);
    strv_free(old);
    *old = command;
    return true;
}

bool conversation_is_titled(json_object *order)
{
    return js_get(order, KEY_TITLE) != NULL;
}

bool conversation_read_title(json_object *order, const char *title)
{
    CLEANUP(status_rules_free) struct status_rules rules = {0};
    AUTO_BUF struct buf matched = {0}, id = {0};
    struct err checked_before;
    if (!compile("", js_get(order, KEY_TITLE), &rules, &checked_before) ||
        !status_rule_match(rules.items, title, &matched, &id) || !is_id(buf_str(&id)) ||
        strcmp(id.data, js_str(order, KEY_ID, "")) == 0)
        return false;
    js_set_str(order, KEY_ID, id.data);
    return true;
}

void conversation_carry(json_object *old, json_object *order)
{
    if (!json_object_is_type(order, json_type_object) || !js_get(old, KEY_ID) ||
        json_object_object_get_ex(order, KEY_TITLE, NULL))
        return;
    js_set(order, KEY_ID, json_object_get(js_get(old, KEY_ID)));
    js_set(order, KEY_TITLE, json_object_get(js_get(old, KEY_TITLE)));
}
