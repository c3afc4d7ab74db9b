#include "backend/config/spec.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/config/lists.h"
#include "backend/rules/rule.h"
#include "vt/term.h"

#define MIB (1LL << 20)
#define TIB (1LL << 40)
#define SCRIPT_MAX 65536
#define AT(field) offsetof(struct spec, field)

static bool has_only(const char *text, const char *punctuation)
{
    for (; *text; text++)
        if (!(isascii(*text) && isalnum(*text)) && !strchr(punctuation, *text))
            return false;
    return true;
}

bool spec_check_name(const char *name, struct err *err)
{
    if (*name && !strchr("-.", *name) && strlen(name) <= SPEC_NAME_MAX && has_only(name, "-_."))
        return true;
    return fail_usage(err,
                      "\"%s\" is not a name: use up to %d of A-Z, a-z, 0-9, \"_\", \"-\" and "
                      "\".\", and do not start with \"-\" or \".\"",
                      name, SPEC_NAME_MAX);
}

bool spec_check_image(const char *text, struct err *err)
{
    /* podman would take "dir:/path" and its like as files of the host. */
    bool transport = strstr(text, ":/") || strstr(text, ":.");
    return (isalnum((unsigned char)*text) && strlen(text) <= 512 && has_only(text, "-_./:@") &&
            !transport) ||
           fail_usage(err, "\"%s\" is not an image reference such as debian:12", text);
}

/* A model and an address go into agents' JSON and TOML as they are, so they hold no quotes. */
static bool check_model(const char *text, struct err *err)
{
    return (*text && *text != '-' && strlen(text) <= 256 && has_only(text, "-_./:@+=,~[]")) ||
           fail_usage(err, "\"%s\" is not a model's name", text);
}

static bool check_url(const char *text, struct err *err)
{
    const char *host = text_starts(text, "https://")  ? text + strlen("https://")
                       : text_starts(text, "http://") ? text + strlen("http://")
                                                      : "";
    if (memchr(host, '@', strcspn(host, "/")))
        return fail_usage(err, "an address is shown and stored, so it cannot hold a password");
    return (*host && *host != '/' && strlen(text) <= 2048 && has_only(host, "-_./:@+=,~[]%?&")) ||
           fail_usage(err, "\"%s\" is not an address such as https://example.com/v1", text);
}

static bool check_path(const char *text, struct err *err)
{
    return (*text && strlen(text) < PATH_MAX && text_is_clean(text)) ||
           fail_usage(err, "\"%s\" is not a path", text);
}

static bool check_script(const char *text, struct err *err)
{
    return (*text && strlen(text) <= SCRIPT_MAX) ||
           fail_usage(err, "a command has from 1 to %d characters", SCRIPT_MAX);
}

/* git has the last word. This only keeps it from being taken for an option. */
static bool check_revision(const char *text, struct err *err)
{
    return (*text && *text != '-' && strlen(text) <= 255 && text_is_clean(text)) ||
           fail_usage(err, "\"%s\" is not a branch or a commit", text);
}

static bool check_address(const char *text, struct err *err)
{
    struct in6_addr address;
    return inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1 ||
           fail_usage(err, "\"%s\" is not an IP address", text);
}

static bool parse_size(const char *text, int *cols, int *rows, struct err *err)
{
    char *end;
    long across = strtol(text, &end, 10);
    long down = *end == 'x' || *end == 'X' ? strtol(end + 1, &end, 10) : 0;
    if (*end || across < 1 || across > VT_MAX_COLS || down < 1 || down > VT_MAX_ROWS)
        return fail_usage(err, "\"%s\" is not COLSxROWS, from 1x1 to %dx%d", text, VT_MAX_COLS,
                          VT_MAX_ROWS);
    *cols = (int)across;
    *rows = (int)down;
    return true;
}

/* clang-format off */
const struct spec_option spec_options[] = {
    {"name", 0, "NAME", NULL, "the session's name; by default the agent's and the folder's",
     AT(name), .check = spec_check_name},
    {"sandbox", 0, "MODE", "required", "off runs on the host; preferred does so if podman cannot",
     AT(sandbox), .type = {VALUE_CHOICE, .choices = "off|preferred|required"}, .narrow = "required"},
    {"image", 0, "REF", NULL, "the image to run, in place of the agent's own",
     AT(image), .check = spec_check_image},
    {"network", 0, "MODE", "proxy", "proxy: only HTTP(S), to allowed hosts; open; or off",
     AT(network), .type = {VALUE_CHOICE, .choices = "off|proxy|open"},
     .widens = WIDENS_IF_LARGER, .narrow = "off"},
    {"policy", 0, "ACTION", "ask", "what the proxy does with a host that no rule names",
     AT(policy), .type = {VALUE_CHOICE, .choices = "deny|ask|allow"},
     .widens = WIDENS_IF_LARGER, .narrow = "deny", .nested = true},
    {"ask-timeout", 0, "SECONDS", "60", "how long a connection waits for your answer",
     AT(ask_timeout), .type = {VALUE_COUNT, 1, 86400, NULL}, .widens = WIDENS_NEVER},
    {"dlp", 0, "ACTION", "redact", "what happens to a secret in a request to a model",
     AT(dlp), .type = {VALUE_CHOICE, .choices = "block|ask|redact|off"},
     .widens = WIDENS_IF_LARGER, .narrow = "block"},
    {"dlp-personal", 0, "on|off", "off", "whether personal data counts as a secret",
     AT(dlp_personal), .type = {.kind = VALUE_SWITCH}, .narrow = "on"},
    {"dlp-classifier", 0, "PROGRAM", NULL, "a program on the host that judges each such request",
     AT(dlp_classifier), .check = check_path},
    {"audit", 0, "FOLDER", NULL, "record the traffic, in a new folder under this one",
     AT(audit), .check = check_path, .nested = true},
    {"audit-runs", 0, "N", "0", "how many recorded runs to keep; 0 for all",
     AT(audit_runs), .type = {VALUE_COUNT, 0, INT32_MAX, NULL}, .nested = true},
    {"audit-seconds", 0, "SECONDS", "0", "how long to keep them; 0 for ever",
     AT(audit_seconds), .type = {VALUE_COUNT, 0, 1LL << 40, NULL}, .nested = true},
    {"block-engine", 0, "ENGINE", "auto", "what enforces block rules; bpf starts with no other",
     AT(block_engine), .type = {VALUE_CHOICE, .choices = "auto|bpf|seccomp"}, .narrow = "bpf"},
    {"protect", 0, "on|off", "on", "hold back changes to the project's files that the host runs",
     AT(protect), .type = {.kind = VALUE_SWITCH}, .narrow = "on"},
    {"permission-mode", 0, "MODE", "auto", "what the agent may do unasked: plan, ask, edit or full",
     AT(permission_mode), .type = {VALUE_CHOICE, .choices = SPEC_MODES "|auto"}, .narrow = "plan"},
    {"devcontainer", 0, "MODE", "auto", "use devcontainer.json: on, off, or auto: once it is trusted",
     AT(devcontainer), .type = {VALUE_CHOICE, .choices = "off|auto|on"}, .widens = WIDENS_NEVER},
    {"worktree", 0, NULL, "off", "give the session a checkout and a branch of its own",
     AT(worktree), .type = {.kind = VALUE_SWITCH}, .narrow = "on"},
    {"branch", 0, "NAME", NULL, "the name of that branch",
     AT(branch), .check = check_revision, .widens = WIDENS_NEVER},
    {"base", 0, "REF", NULL, "where that branch starts; by default at HEAD",
     AT(base_ref), .check = check_revision, .widens = WIDENS_NEVER},
    {"integration", 0, "BRANCH", "abx/integration", "the branch that \"merge\" goes to",
     AT(integration), .check = check_revision},
    {"setup", 0, "COMMAND", NULL, "a shell command to run once in a new checkout",
     AT(setup), .check = check_script},
    {"lfs", 0, "MODE", "files", "in such a checkout, Git LFS gives files or pointers, or is refused",
     AT(lfs), .type = {VALUE_CHOICE, .choices = "refuse|pointers|files"}, .widens = WIDENS_NEVER},
    {"dns", 'd', "ADDRESS", "1.1.1.1", "the name server of an open network",
     AT(dns), .check = check_address, .variable = "AI_SANDBOX_DNS"},
    {"cpus", 0, "N", "2", "the CPU limit",
     AT(cpus), .type = {VALUE_MILLIS, 10, 4096000, NULL},
     .variable = "AI_SANDBOX_CPUS", .widens = WIDENS_IF_LARGER},
    {"memory", 0, "SIZE", "4g", "the memory limit",
     AT(memory), .type = {VALUE_BYTES, 6 * MIB, 64 * TIB, NULL},
     .variable = "AI_SANDBOX_MEMORY", .widens = WIDENS_IF_LARGER},
    {"pids", 0, "N", "512", "the limit on processes and threads",
     AT(pids), .type = {VALUE_COUNT, 8, 4194304, NULL}, .widens = WIDENS_IF_LARGER},
    {"home-size", 0, "SIZE", "1g", "the size of " SPEC_HOME,
     AT(home_size), .type = {VALUE_BYTES, 4096, TIB, NULL}, .widens = WIDENS_IF_LARGER},
    {"tmp-size", 0, "SIZE", "1g", "the size of /tmp",
     AT(tmp_size), .type = {VALUE_BYTES, 4096, TIB, NULL}, .widens = WIDENS_IF_LARGER},
    {"size", 0, "COLSxROWS", "120x32", "the terminal's size until a cockpit shows it",
     AT(cols), .widens = WIDENS_NEVER},
    {"history", 0, "LINES", "10000", "how much scrolled-off output to keep",
     AT(history), .type = {VALUE_COUNT, 0, VT_MAX_HISTORY, NULL}, .widens = WIDENS_IF_LARGER},
    {"clipboard", 0, "on|off", "on", "whether the pane may write the clipboard",
     AT(clipboard), .type = {.kind = VALUE_SWITCH}, .narrow = "off"},
    {"web", 0, NULL, "off", "share the session with the browser, through \"abx-tui web\"",
     AT(web), .type = {.kind = VALUE_SWITCH}, .variable = "AI_SANDBOX_WEB", .narrow = "off"},
    {"sign-in", 0, "MODE", "auto", "own: the agent's own folder; host: mount yours; copy: copy yours in",
     AT(sign_in), .type = {VALUE_CHOICE, .choices = "auto|own|host|copy"}, .narrow = "own"},
    {"linked-git", 0, "MODE", "ask", "mount or skip the repository of a worktree, subfolder or submodule",
     AT(linked_git), .type = {VALUE_CHOICE, .choices = "skip|ask|mount"},
     .widens = WIDENS_IF_LARGER},
    {"model", 0, "NAME", NULL, "the model that the agent uses",
     AT(model), .check = check_model, .widens = WIDENS_NEVER},
    {"base-url", 0, "URL", NULL, "the API endpoint that the agent uses",
     AT(base_url), .check = check_url},
    {0},
};
/* clang-format on */

const struct spec_option *spec_find_option(const char *name)
{
    for (const struct spec_option *option = spec_options; option->name; option++)
        if (strcmp(option->name, name) == 0)
            return option;
    return NULL;
}

bool spec_set(struct spec *spec, const char *name, const char *text, struct err *err)
{
    const struct spec_option *option = spec_find_option(name);
    if (!option)
        return fail_usage(err, "there is no such setting");
    void *field = (char *)spec + option->offset;
    AUTO_FREE char *copy = xstrdup(text);
    const char *word = text_trim(copy);
    if (option->offset == AT(cols))
        return parse_size(word, &spec->cols, &spec->rows, err);
    if (!option->check)
        return value_parse(&option->type, word, field, err);
    if (!option->check(word, err))
        return false;
    free(*(char **)field);
    *(char **)field = xstrdup(word);
    return true;
}

char *spec_get(const struct spec *spec, const char *name)
{
    const struct spec_option *option = spec_find_option(name);
    if (!option)
        return NULL;
    const void *field = (const char *)spec + option->offset;
    if (option->offset == AT(cols))
        return xasprintf("%dx%d", spec->cols, spec->rows);
    if (option->check)
        return xstrdup(*(char *const *)field);
    struct buf text = {0};
    value_format(&option->type, *(const int64_t *)field, &text);
    return buf_take(&text);
}

bool spec_widens(const struct spec *spec, const char *name, const char *text)
{
    const struct spec_option *option = spec_find_option(name);
    AUTO_SPEC struct spec changed;
    struct err ignored;
    spec_init(&changed);
    if (!spec_set(&changed, name, text, &ignored))
        return true;
    if (option->widens == WIDENS_IF_LARGER)
        return *(const int64_t *)((const char *)&changed + option->offset) >
               *(const int64_t *)((const char *)spec + option->offset);
    AUTO_FREE char *before = spec_get(spec, name), *after = spec_get(&changed, name);
    return option->widens == WIDENS_IF_CHANGED && (!before || strcmp(before, after) != 0) &&
           (!option->narrow || strcmp(option->narrow, after) != 0);
}

void spec_init(struct spec *spec)
{
    struct err never;
    *spec = (struct spec){0};
    for (const struct spec_option *option = spec_options; option->name; option++)
        if (option->fallback)
            spec_set(spec, option->name, option->fallback, &never);
}

void spec_free(struct spec *spec)
{
    for (const struct spec_option *option = spec_options; option->name; option++)
        if (option->check)
            mem_free_at((char *)spec + option->offset);
    for (size_t i = 0; i < spec->mount_count; i++) {
        free(spec->mounts[i].source);
        free(spec->mounts[i].target);
    }
    free(spec->mounts);
    free(spec->agent);
    free(spec->dir);
    free(spec->cwd);
    free(spec->workspace);
    free(spec->workdir);
    json_object_put(spec->shield);
    strv_free(&spec->command);
    strv_free(&spec->rules);
    for (const struct spec_list *list = spec_lists; list->key; list++)
        strv_free(list_of(spec, list));
    *spec = (struct spec){0};
}

bool spec_add_mount(struct spec *spec, const char *source, const char *target, bool read_only,
                    struct err *err)
{
    if (*source != '/' || *target != '/')
        return fail_usage(err, "a mount needs absolute paths");
    /* podman passes paths through JSON and a CSV line, which would change these. */
    if (!text_is_clean(source) || !text_is_clean(target))
        return fail_usage(err, "cannot mount %s: its path has control characters or is not UTF-8",
                          source);
    for (size_t i = 0; i < spec->mount_count; i++) {
        const struct mount *old = &spec->mounts[i];
        if (strcmp(old->target, target) != 0)
            continue;
        if (strcmp(old->source, source) != 0)
            return fail_usage(err,
                              "%s and %s would both be at %s; give one another name with "
                              "--dir NAME=PATH",
                              old->source, source, target);
        spec->mounts[i].read_only |= read_only;
        return true;
    }
    if (spec->mount_count == SPEC_MOUNTS_MAX)
        return fail_usage(err, "more than %d mounts", SPEC_MOUNTS_MAX);
    spec->mounts = xrealloc(spec->mounts, spec->mount_count + 1, sizeof *spec->mounts);
    spec->mounts[spec->mount_count++] = (struct mount){xstrdup(source), xstrdup(target), read_only};
    return true;
}

bool spec_add_rule(struct spec *spec, const char *text, struct err *err)
{
    if (strv_has(&spec->rules, text))
        return true;
    if (spec->rules.len == RULES_MAX)
        return fail_usage(err, "more than %d block rules", RULES_MAX);
    if (!rule_check(text, err))
        return false;
    strv_add(&spec->rules, text);
    return true;
}

bool spec_sandboxed(const struct spec *spec)
{
    return spec->sandbox != SANDBOX_OFF;
}

const char *spec_host_folder(const struct spec *spec)
{
    return spec->workdir ? spec->workdir : spec->dir;
}

const char *spec_working_folder(const struct spec *spec)
{
    if (spec->cwd)
        return spec->cwd;
    return spec->workdir || !spec_sandboxed(spec) ? spec_host_folder(spec) : spec->mounts[0].target;
}

bool spec_proxied(const struct spec *spec)
{
    return spec_sandboxed(spec) && spec->network == NETWORK_PROXY;
}

json_object *spec_to_json(const struct spec *spec)
{
    json_object *object = js_new("agent", spec->agent), *mounts = json_object_new_array();
    js_set_str(object, "dir", spec->dir);
    if (spec->cwd)
        js_set_str(object, "cwd", spec->cwd);
    js_set_str(object, "workspace", spec->workspace);
    js_set_str(object, "workdir", spec->workdir);
    js_set_strv(object, "command", &spec->command);
    for (const struct spec_option *option = spec_options; option->name; option++) {
        AUTO_FREE char *text = spec_get(spec, option->name);
        if (text)
            js_set_str(object, option->name, text);
    }
    /* An older server would refuse every launch for this default, which it does not know. */
    if (spec->lfs == LFS_FILES)
        json_object_object_del(object, "lfs");
    for (size_t i = 0; i < spec->mount_count; i++) {
        json_object *mount = js_new("source", spec->mounts[i].source);
        js_set_str(mount, "target", spec->mounts[i].target);
        js_set_bool(mount, "read_only", spec->mounts[i].read_only);
        json_object_array_add(mounts, mount);
    }
    js_set(object, "mounts", mounts);
    js_set(object, "shield", json_object_get(spec->shield));
    /* A server without abx-protect warns of the key that it does not know. */
    js_set_bool(object, "git_filter", js_len(js_get(spec->shield, "mounts")) > 0);
    js_set_bool(object, "keeps_labels", spec->keeps_labels);
    js_set_bool(object, "signed_in", spec->signed_in);
    js_set_strv(object, "rules", &spec->rules);
    for (const struct spec_list *list = spec_lists; list->key; list++)
        js_set_strv(object, list->key, list_of(spec, list));
    return object;
}

bool spec_from_json(json_object *object, struct spec *spec, struct err *err)
{
    spec_init(spec);
    spec->agent = xstrdup(js_str(object, "agent", ""));
    spec->dir = xstrdup(js_str(object, "dir", ""));
    spec->cwd = xstrdup(js_str(object, "cwd", NULL));
    spec->workspace = xstrdup(js_str(object, "workspace", NULL));
    spec->workdir = xstrdup(js_str(object, "workdir", NULL));
    js_strv(object, "command", &spec->command);
    spec->shield = json_object_get(js_get(object, "shield"));
    spec->keeps_labels = js_bool(object, "keeps_labels");
    spec->signed_in = js_bool(object, "signed_in");
    if (!lists_from_json(object, spec, err))
        return false;
    for (const struct spec_option *option = spec_options; option->name; option++) {
        const char *text = js_str(object, option->name, NULL);
        if (text && !spec_set(spec, option->name, text, err))
            return fail_wrap(err, "%s", option->name);
    }
    json_object *mounts = js_get(object, "mounts"), *rules = js_get(object, "rules");
    js_each(rule, rules)
        if (!spec_add_rule(spec, rule ? json_object_get_string(rule) : "", err))
            return false;
    js_each(mount, mounts)
        if (!spec_add_mount(spec, js_str(mount, "source", ""), js_str(mount, "target", ""),
                            js_bool(mount, "read_only"), err))
            return false;
    if (!spec_check_name(spec->agent, err))
        return fail_wrap(err, "agent");
    if (spec->workspace && !spec_check_name(spec->workspace, err))
        return fail_wrap(err, "workspace");
    if (*spec_host_folder(spec) != '/' || *spec->dir != '/' || spec->command.len == 0)
        return fail_usage(err, "a session needs an absolute folder and a command");
    if (spec_sandboxed(spec) && (!spec->image || spec->mount_count == 0))
        return fail_usage(err, "a sandbox needs an image and a mount");
    if (spec->cwd && (*spec->cwd != '/' || !spec_sandboxed(spec)))
        return fail_usage(err, "\"cwd\" is an absolute path in a sandbox");
    return true;
}
