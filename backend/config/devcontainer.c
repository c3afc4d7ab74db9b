#include "backend/config/devcontainer.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/fragment.h"
#include "backend/config/lines.h"
#include "backend/config/outside.h"
#include "backend/config/spec.h"

enum {
    DEPTH_MAX = 32,
    NAMES_SHOWN = 24
};

/* In the order in which they run. Every sandbox is new, so each runs at every start. */
static const char *const commands[] = {"onCreateCommand", "updateContentCommand",
                                       "postCreateCommand", "postStartCommand"};
static const char *const understood[] = {"$schema",    "name",    "image",        "build",
                                         "dockerFile", "context", "containerEnv", "remoteEnv"};
/* They run on the host, or would open the sandbox. */
static const char *const unsafe[] = {"appPort",     "capAdd",        "initializeCommand",
                                     "mounts",      "privileged",    "runArgs",
                                     "securityOpt", "workspaceMount"};

struct reading {
    const char *dir, *workdir;
    char *folder; /* of the file */
    struct devcontainer *out;
    struct strv lines, unsafe, unsupported;
    struct err *err;
};

static bool among(const char *word, const char *const *list, size_t count)
{
    while (count > 0 && strcmp(list[count - 1], word) != 0)
        count--;
    return count > 0;
}

/* json-c keeps no positions, so this is the first line that has the key. */
static size_t line_of(const struct reading *r, const char *key)
{
    AUTO_FREE char *quoted = xasprintf("\"%s\"", key);
    for (size_t i = 0; i < r->lines.len; i++) {
        const char *line = r->lines.items[i] + strspn(r->lines.items[i], " \t");
        if (!text_starts(line, "//") && strstr(line, quoted))
            return i + 1;
    }
    return 1;
}

static bool blame(const struct reading *r, const char *key)
{
    return fail(r->err, "%s:%zu: %s: %s", r->out->conf.path, line_of(r, key), key, r->err->text);
}

static bool expected(const struct reading *r, const char *key, const char *what)
{
    fail(r->err, "expected %s", what);
    return blame(r, key);
}

static struct conf_item *add(struct reading *r, const char *key, enum conf_kind kind,
                             const char *name, const char *value)
{
    struct conf *conf = &r->out->conf;
    conf->items = xrealloc(conf->items, conf->count + 1, sizeof *conf->items);
    conf->items[conf->count] = (struct conf_item){
        .kind = kind, .name = xstrdup(name), .value = xstrdup(value), .line = line_of(r, key)};
    return &conf->items[conf->count++];
}

static struct conf_item *grant(struct reading *r, const char *key, const char *what,
                               const char *object)
{
    AUTO_FREE char *words = xasprintf("%s %s", what, object);
    return add(r, key, CONF_GRANT, NULL, words);
}

/* Fills in the project's own places. Any other ${...} stays as it is. */
static char *expand(const struct reading *r, const char *text)
{
    const char *const known[][2] = {{"${containerWorkspaceFolder}", r->workdir},
                                    {"${containerWorkspaceFolderBasename}", path_base(r->workdir)},
                                    {"${localWorkspaceFolder}", r->dir},
                                    {"${localWorkspaceFolderBasename}", path_base(r->dir)}};
    struct buf out = {0};
    while (*text) {
        size_t i = 0;
        while (i < COUNT(known) && !text_starts(text, known[i][0]))
            i++;
        if (i < COUNT(known))
            buf_puts(&out, known[i][1]);
        else
            buf_u8(&out, *text);
        text += i < COUNT(known) ? strlen(known[i][0]) : 1;
    }
    return buf_take(&out);
}

static void quote(const char *text, size_t len, struct buf *out)
{
    AUTO_FREE char *word = xstrndup(text, len);
    if (len > 0)
        strv_quote(&(struct strv){&word, 1}, out);
}

/* "PATH": "${containerEnv:PATH}:/more". Only the sandbox knows the image's value. */
static bool extend_path(struct reading *r, const char *name, const char *value)
{
    AUTO_FREE char *itself = xasprintf("${containerEnv:%s}", name);
    const char *at = strstr(value, itself), *rest = at ? at + strlen(itself) : NULL;
    size_t len = strlen(name);
    if (!at || at != strstr(value, "${") || strstr(rest, "${") || len < 4 ||
        strcmp(name + len - 4, "PATH") != 0)
        return false;
    buf_printf(&r->out->script, "export %s=", name);
    quote(value, at - value, &r->out->script);
    buf_printf(&r->out->script, "\"${%s-}\"", name);
    quote(rest, strlen(rest), &r->out->script);
    buf_u8(&r->out->script, '\n');
    AUTO_FREE char *assignment = xasprintf("%s=%s", name, value);
    grant(r, name, "set the variable", assignment);
    return true;
}

static bool read_variables(struct reading *r, json_object *file, const char *key)
{
    json_object *mapping = js_get(file, key);
    if (!mapping)
        return true;
    if (!json_object_is_type(mapping, json_type_object) ||
        json_object_object_length(mapping) > CONF_ITEMS_MAX / 4)
        return expected(r, key, "an object of up to 1024 variables");
    json_object_object_foreach(mapping, name, given) {
        if (!given)
            continue;
        if (!variable_check_name(name, r->err))
            return blame(r, key);
        AUTO_FREE char *value = expand(r, json_object_get_string(given));
        AUTO_FREE char *passed = xasprintf("${localEnv:%s}", name);
        if (strcmp(value, passed) == 0)
            add(r, name, CONF_VARIABLE, name, NULL);
        else if (!strstr(value, "${"))
            add(r, name, CONF_ENVIRONMENT, name, value);
        else if (!extend_path(r, name, value))
            strv_addf(&r->unsupported, "%s.%s", key, name);
    }
    return true;
}

/* A string is for a shell, and an array is a program with its arguments. */
static bool read_command(struct reading *r, const char *key, json_object *value)
{
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf line = {0};
    bool is_text = json_object_is_type(value, json_type_string);
    if (!is_text && !json_object_is_type(value, json_type_array))
        return !value || expected(r, key, "a string, an array, or an object of those");
    if (is_text) {
        strv_add_all(&argv, "sh", "-c");
        strv_take(&argv, expand(r, json_object_get_string(value)));
    }
    js_each(word, value)
        strv_take(&argv, expand(r, word ? json_object_get_string(word) : ""));
    if (argv.len == 0)
        return true;
    strv_quote(&argv, &line);
    grant(r, key, "run in each sandbox:", is_text ? argv.items[2] : buf_str(&line));
    /* A piped session's input and output are its own command's. */
    buf_printf(&r->out->script,
               "(exec %s) </dev/null >&2 || { code=$?; echo \"abx-tui: the dev container's %s "
               "failed with $code; --devcontainer off starts without it\" >&2; exit $code; }\n",
               buf_str(&line), key);
    return true;
}

static bool read_commands(struct reading *r, json_object *file, const char *key)
{
    json_object *value = js_get(file, key);
    if (!json_object_is_type(value, json_type_object))
        return read_command(r, key, value);
    if (json_object_object_length(value) > CONF_ITEMS_MAX / 16)
        return expected(r, key, "up to 256 commands");
    json_object_object_foreach(value, label, command) {
        (void)label;
        if (!read_command(r, key, command))
            return false;
    }
    return true;
}

static char *resolve_inside(const struct reading *r, const char *key, const char *given)
{
    AUTO_FREE char *expanded = expand(r, given);
    AUTO_FREE char *path =
        *expanded == '/' ? xstrdup(expanded) : xasprintf("%s/%s", r->folder, expanded);
    AUTO_FREE char *real = realpath(path, NULL);
    if (real && path_within(real, r->dir))
        return xstrdup(real);
    if (real)
        fail(r->err, "%s lies outside the project", given);
    else
        fail_errno(r->err, "cannot use %s", given);
    blame(r, key);
    return NULL;
}

static void read_build_options(struct reading *r, json_object *build, struct strv *options)
{
    static const char *const keys[] = {"dockerfile", "dockerFile", "context", "args", "target"};
    json_object *args = js_get(build, "args");
    if (!json_object_is_type(build, json_type_object))
        return;
    json_object_object_foreach(build, key, ignored) {
        (void)ignored;
        if (!among(key, keys, COUNT(keys)))
            strv_addf(strcmp(key, "options") == 0 ? &r->unsafe : &r->unsupported, "build.%s", key);
    }
    if (js_str(build, "target", NULL))
        strv_addf(options, "--target=%s", js_str(build, "target", ""));
    if (!json_object_is_type(args, json_type_object))
        return;
    json_object_object_foreach(args, name, given) {
        AUTO_FREE char *value = expand(r, given ? json_object_get_string(given) : "");
        if (strstr(value, "${") || variable_name_len(name) != strlen(name))
            strv_addf(&r->unsupported, "build.args.%s", name);
        else
            strv_addf(options, "--build-arg=%s=%s", name, value);
    }
}

static bool read_build(struct reading *r, json_object *file, const char *dockerfile)
{
    json_object *build = js_get(file, "build");
    const char *given = js_str(build, "context", js_str(file, "context", "."));
    AUTO_FREE char *path = resolve_inside(r, build ? "build" : "dockerFile", dockerfile);
    AUTO_FREE char *context = path ? resolve_inside(r, "context", given) : NULL;
    AUTO_STRV struct strv lines = {0}, options = {0};
    AUTO_BUF struct buf text = {0};
    if (!context || !lines_load(path, &lines, r->err) ||
        !fragment_read_dockerfile(path, &lines, &text, r->err))
        return false;
    read_build_options(r, build, &options);
    recipe_add_dockerfile(&r->out->build, buf_str(&text), context, &options);
    add(r, "build", CONF_BASE, NULL, recipe_image(&r->out->build));
    for (size_t i = 0; i < options.len; i++)
        grant(r, "build", "build with", options.items[i]);
    AUTO_FREE char *what = xasprintf("%s, with the files in %s:", path, context);
    grant(r, "build", "build", what)->content = buf_take(&text);
    return true;
}

static bool read_image(struct reading *r, json_object *file)
{
    json_object *build = js_get(file, "build");
    const char *image = js_str(file, "image", NULL);
    const char *dockerfile =
        js_str(build, "dockerfile", js_str(build, "dockerFile", js_str(file, "dockerFile", NULL)));
    if (dockerfile)
        return read_build(r, file, dockerfile);
    if (build)
        return expected(r, "build", "an object with \"dockerfile\"");
    if (!image)
        return !js_get(file, "image") || expected(r, "image", "a string");
    if (!spec_check_image(image, r->err))
        return blame(r, "image");
    add(r, "image", CONF_BASE, NULL, image);
    grant(r, "image", "use the image", image);
    return true;
}

static void sort_out_keys(struct reading *r, json_object *file)
{
    json_object_object_foreach(file, key, value) {
        bool empty =
            !value || (json_object_is_type(value, json_type_array) && !js_len(value)) ||
            (json_object_is_type(value, json_type_object) && json_object_object_length(value) == 0);
        if (!empty && !among(key, understood, COUNT(understood)) &&
            !among(key, commands, COUNT(commands)))
            strv_add(among(key, unsafe, COUNT(unsafe)) ? &r->unsafe : &r->unsupported, key);
    }
}

static void leave_out(struct reading *r, const struct strv *names, const char *why)
{
    AUTO_BUF struct buf text = {0};
    if (names->len == 0)
        return;
    buf_printf(&text, "%s: left out as %s: ", path_base(r->out->conf.path), why);
    for (size_t i = 0; i < zmin(names->len, NAMES_SHOWN); i++)
        buf_printf(&text, "%s%.64s", i ? ", " : "", names->items[i]);
    if (names->len > NAMES_SHOWN)
        buf_printf(&text, " and %zu more", names->len - NAMES_SHOWN);
    strv_take(&r->out->left_out, text_cleaned(buf_str(&text)));
}

/* json-c takes comments and trailing commas unless it is told to be strict. */
static json_object *parse(const struct reading *r)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < r->lines.len; i++)
        buf_printf(&text, "%s\n", r->lines.items[i]);
    json_tokener *tokener = json_tokener_new_ex(DEPTH_MAX);
    json_object *file = json_tokener_parse_ex(tokener, buf_str(&text), (int)text.len + 1);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    size_t end = zmin(json_tokener_get_parse_end(tokener), text.len), line = 1;
    json_tokener_free(tokener);
    if (json_object_is_type(file, json_type_object) && end == text.len)
        return file;
    for (size_t i = 0; i < end && i + 1 < text.len; i++)
        line += text.data[i] == '\n';
    fail(r->err, "%s:%zu: not JSON: %s", r->out->conf.path, line,
         error == json_tokener_success ? "expected one object" : json_tokener_error_desc(error));
    json_object_put(file);
    return NULL;
}

static bool read_all(struct reading *r)
{
    struct conf *conf = &r->out->conf;
    AUTO_FREE char *real = realpath(conf->path, NULL);
    if (!real || !path_within(real, r->dir))
        return fail(r->err, "%s is a link that leads out of the project", conf->path);
    if (!file_read(real, LINES_FILE_MAX, &conf->text, r->err) ||
        !lines_split(conf->path, buf_str(&conf->text), conf->text.len, &r->lines, r->err))
        return false;
    AUTO_JS json_object *file = parse(r);
    bool ok = file && read_image(r, file) && read_variables(r, file, "containerEnv") &&
              read_variables(r, file, "remoteEnv");
    for (size_t i = 0; ok && i < COUNT(commands); i++)
        ok = read_commands(r, file, commands[i]);
    if (!ok)
        return false;
    sort_out_keys(r, file);
    leave_out(r, &r->unsafe, "unsafe");
    leave_out(r, &r->unsupported, "not supported");
    return true;
}

bool devcontainer_load(const char *path, const char *dir, struct devcontainer *out, struct err *err)
{
    AUTO_FREE char *folder = xstrndup(path, path_base(path) - path);
    AUTO_FREE char *workdir = xasprintf(SPEC_WORKSPACE "/%s", path_base(dir));
    *out = (struct devcontainer){.conf.path = xstrdup(path)};
    struct reading reading = {
        .dir = dir, .workdir = workdir, .folder = folder, .out = out, .err = err};
    bool ok = read_all(&reading);
    strv_free(&reading.lines);
    strv_free(&reading.unsafe);
    strv_free(&reading.unsupported);
    return ok;
}

char *devcontainer_find(const char *dir)
{
    AUTO_FREE char *folder = xasprintf("%s/.devcontainer", dir);
    AUTO_STRV struct strv places = {0}, names = {0};
    strv_addf(&places, "%s/devcontainer.json", folder);
    strv_addf(&places, "%s/.devcontainer.json", dir);
    file_list(folder, &names);
    for (size_t i = 0; i < names.len; i++)
        strv_addf(&places, "%s/%s/devcontainer.json", folder, names.items[i]);
    for (size_t i = 0; i < places.len; i++)
        if (file_exists(places.items[i]))
            return xstrdup(places.items[i]);
    return NULL;
}

void devcontainer_free(struct devcontainer *devcontainer)
{
    conf_free(&devcontainer->conf);
    recipe_free(&devcontainer->build);
    buf_free(&devcontainer->script);
    strv_free(&devcontainer->left_out);
}
