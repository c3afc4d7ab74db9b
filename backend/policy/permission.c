#include "backend/policy/permission.h"

#include <fnmatch.h>
#include <string.h>

#include "backend/config/mounts.h"
#include "backend/config/yaml.h"

static const char *const modes[] = {"plan", "ask", "edit", "full", NULL};
_Static_assert(COUNT(modes) == MODE_AUTO + 1, "one for each mode");

static const char *const lists[] = {"arguments", "sandbox_arguments", "mount_arguments", "asked_by",
                                    "asked_by_variables"};

static json_object *section_of(const struct agent *agent, int64_t mode)
{
    return mode < MODE_AUTO ? js_get(js_get(agent->file, "permissions"), modes[mode]) : NULL;
}

static void add_list(json_object *section, const char *key, struct strv *out)
{
    struct err checked_before;
    yaml_list("", section, key, out, &checked_before);
}

static void add_assignments(json_object *section, struct strv *out)
{
    struct err checked_before;
    yaml_assignments("", js_get(section, "environment"), out, &checked_before);
}

bool permission_check_section(const char *path, json_object *section, struct err *err)
{
    AUTO_STRV struct strv keys = {0}, words = {0};
    strv_add(&keys, "environment");
    for (size_t i = 0; i < COUNT(lists); i++)
        strv_add(&keys, lists[i]);
    bool ok = yaml_check_keys(path, section, modes, err);
    for (const char *const *name = modes; ok && *name; name++) {
        json_object *mode = js_get(section, *name);
        ok = yaml_check_keys(path, mode, (const char *const *)keys.items, err) &&
             yaml_assignments(path, js_get(mode, "environment"), &words, err);
        for (size_t i = 0; ok && i < COUNT(lists); i++)
            ok = yaml_list(path, mode, lists[i], &words, err);
    }
    return ok;
}

const char *permission_name(int64_t mode)
{
    return mode < MODE_AUTO ? modes[mode] : "auto";
}

bool permission_has_mode(const struct agent *agent, int64_t mode)
{
    return section_of(agent, mode) != NULL;
}

static void add_either(json_object *section, const char *key, const struct strv *usual,
                       struct strv *argv)
{
    if (js_get(section, key))
        add_list(section, key, argv);
    else
        strv_append(argv, usual);
}

void permission_arguments(const struct agent *agent, const struct spec *spec, struct strv *argv)
{
    json_object *section = section_of(agent, spec->permission_mode);
    if (spec_sandboxed(spec))
        add_either(section, "sandbox_arguments", &agent->sandbox_arguments, argv);
    add_list(section, "arguments", argv);
    if (mounts_has_extra(spec))
        add_either(section, "mount_arguments", &agent->mount_arguments, argv);
}

void permission_environment(const struct agent *agent, int64_t mode, struct strv *env)
{
    AUTO_STRV struct strv assignments = {0};
    add_assignments(section_of(agent, mode), &assignments);
    for (size_t i = 0; i < assignments.len; i++)
        strv_putenv(env, assignments.items[i]);
}

static bool matches(const struct strv *patterns, const char *text)
{
    for (size_t i = 0; i < patterns->len; i++)
        if (fnmatch(patterns->items[i], text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* "--mode x" is judged as "--mode=x" too. */
static bool check_arguments(const struct strv *patterns, const struct strv *args, const char *mode,
                            struct err *err)
{
    for (size_t i = 0; i < args->len; i++) {
        const char *word = args->items[i], *value = i + 1 < args->len ? args->items[i + 1] : "";
        AUTO_FREE char *joined = xasprintf("%s=%s", word, value);
        if (matches(patterns, word))
            return fail(err, "the argument %.80s asks for the mode \"%s\"", word, mode);
        if (*word == '-' && !strchr(word, '=') && matches(patterns, joined))
            return fail(err, "the argument %.80s %.80s asks for the mode \"%s\"", word, value,
                        mode);
    }
    return true;
}

bool permission_check(const struct agent *agent, int64_t highest, const struct strv *args,
                      const struct strv *env, struct err *err)
{
    AUTO_STRV struct strv ours = {0};
    for (int64_t mode = 0; mode <= highest; mode++)
        add_assignments(section_of(agent, mode), &ours);
    for (int64_t mode = MODE_FULL; mode > highest; mode--) {
        AUTO_STRV struct strv words = {0}, variables = {0};
        add_list(section_of(agent, mode), "asked_by", &words);
        add_list(section_of(agent, mode), "asked_by_variables", &variables);
        if (!check_arguments(&words, args, modes[mode], err))
            return false;
        for (size_t i = 0; i < env->len; i++)
            if (matches(&variables, env->items[i]) && !strv_has(&ours, env->items[i]))
                return fail(err, "the variable %.*s can ask for the mode \"%s\"",
                            (int)strcspn(env->items[i], "="), env->items[i], modes[mode]);
    }
    return true;
}
