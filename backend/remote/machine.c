#include "backend/remote/machine.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/place.h"
#include "backend/config/prefs.h"
#include "backend/config/value.h"
#include "backend/config/yaml.h"

void machine_free(struct machine *machine)
{
    free(machine->name);
    free(machine->address);
    free(machine->program);
    strv_free(&machine->folders);
    *machine = (struct machine){0};
}

void machines_free(struct machines *machines)
{
    for (size_t i = 0; i < machines->count; i++)
        machine_free(&machines->items[i]);
    free(machines->items);
    *machines = (struct machines){0};
}

void machine_copy(const struct machine *from, struct machine *to)
{
    *to = (struct machine){.name = xstrdup(from->name),
                           .address = xstrdup(from->address),
                           .program = xstrdup(from->program),
                           .places = from->places};
    strv_append(&to->folders, &from->folders);
}

static bool has_only(const char *text, const char *punctuation)
{
    for (; *text; text++)
        if (!(isascii(*text) && isalnum(*text)) && !strchr(punctuation, *text))
            return false;
    return true;
}

/* ssh puts both the user and the host into a ProxyCommand's shell, and either could be an option.
 */
static bool check_address(const char *text, struct err *err)
{
    const char *rest = text + (text_starts(text, "ssh://") ? strlen("ssh://") : 0);
    if (*rest && *rest != '-' && !strstr(rest, "@-") && strlen(text) <= MACHINE_NAME_MAX &&
        has_only(rest, "._-@:+%[]"))
        return true;
    return fail_usage(err,
                      "\"%.300s\" is not a host: give a name from ~/.ssh/config, USER@HOST or "
                      "ssh://USER@HOST:PORT",
                      text);
}

static bool check_name(const char *name, struct err *err)
{
    if (strcasecmp(name, MACHINE_LOCAL) == 0)
        return fail(err, "\"" MACHINE_LOCAL "\" stands for this machine; choose another name");
    return (*name && !strchr("-.@", *name) && strlen(name) <= MACHINE_NAME_MAX &&
            has_only(name, "._-@")) ||
           fail(
               err,
               "\"%.300s\" is not a host's name: use A-Z, a-z, 0-9, \".\", \"_\", \"-\" and \"@\", "
               "and put any other address after it, as in \"box: ssh://me@example.com:2222\"",
               name);
}

static bool is_rooted(const char *path)
{
    return (*path == '/' || text_starts(path, "~/") || strcmp(path, "~") == 0) &&
           strlen(path) < PATH_MAX && text_is_clean(path);
}

static bool read_folders(const char *path, json_object *mapping, struct machine *machine,
                         struct err *err)
{
    if (yaml_is_empty(mapping))
        return true;
    if (!yaml_check_keys(path, mapping, NULL, err))
        return false;
    json_object_object_foreach(mapping, here, value) {
        const char *there = js_str(mapping, here, "");
        if (!is_rooted(here) || !is_rooted(there))
            return yaml_fail(path, value, err,
                             "\"folders\" takes a folder here and the same one there, each from "
                             "\"/\" or \"~/\", as in {~/src: /srv/src}");
        strv_add_all(&machine->folders, here, there);
    }
    return true;
}

static bool read_details(const char *path, json_object *details, struct machine *machine,
                         struct err *err)
{
    static const char *const keys[] = {"ssh", "program", "folders", "place", NULL};
    AUTO_FREE char *place = NULL;
    int64_t places = true;
    if (json_object_is_type(details, json_type_string)) {
        machine->address = xstrdup(json_object_get_string(details));
        return true;
    }
    if (!yaml_check_keys(path, details, keys, err) ||
        !yaml_text(path, details, "ssh", &machine->address, err) ||
        !yaml_text(path, details, "program", &machine->program, err) ||
        !yaml_text(path, details, "place", &place, err) ||
        !read_folders(path, js_get(details, "folders"), machine, err))
        return false;
    if (machine->program && !*machine->program)
        mem_free_at(&machine->program);
    /* No way of quoting these three means the same in every login shell. */
    if (machine->program && (!is_rooted(machine->program) || strpbrk(machine->program, "'\\!")))
        return yaml_fail(path, js_get(details, "program"), err,
                         "\"program\" is a path from \"/\" or \"~/\", without ', \\ and !");
    if (place && *place &&
        !value_parse(&(struct value_type){.kind = VALUE_SWITCH}, place, &places, err))
        return yaml_fail(path, js_get(details, "place"), err, "place: %s", err->text);
    machine->places = places;
    return true;
}

static const struct machine *find(const struct machines *machines, const char *name)
{
    for (size_t i = 0; i < machines->count; i++)
        if (strcasecmp(machines->items[i].name, name) == 0)
            return &machines->items[i];
    return NULL;
}

/* `at` is where an error is said to be. */
static bool add(const char *path, json_object *at, const char *given, json_object *details,
                struct machines *machines, struct err *err)
{
    AUTO_FREE char *copy = xstrdup(given);
    const char *name = text_trim(copy);
    if (machines->count == MACHINES_MAX)
        return yaml_fail(path, at, err, "more than %d hosts", MACHINES_MAX);
    if (find(machines, name))
        return yaml_fail(path, at, err, "the host %s is given twice", name);
    if (!check_name(name, err))
        return yaml_fail(path, at, err, "%s", err->text);
    machines->items = xrealloc(machines->items, machines->count + 1, sizeof *machines->items);
    struct machine *machine = &machines->items[machines->count++];
    *machine = (struct machine){.name = xstrdup(name), .places = true};
    if (!yaml_is_empty(details) && !read_details(path, details, machine, err))
        return false;
    AUTO_FREE char *address = machine->address;
    machine->address = xstrdup(address && *text_trim(address) ? text_trim(address) : name);
    return check_address(machine->address, err) || yaml_fail(path, at, err, "%s", err->text);
}

/* A name, a mapping of names, or a list of either. */
static bool add_all(const char *path, json_object *value, struct machines *machines,
                    struct err *err)
{
    if (yaml_is_empty(value))
        return true;
    if (json_object_is_type(value, json_type_string))
        return add(path, value, json_object_get_string(value), NULL, machines, err);
    if (json_object_is_type(value, json_type_array)) {
        js_each(item, value)
            if (!add_all(path, item, machines, err))
                return false;
        return true;
    }
    /* Each of those keys would otherwise be dialled as a host. */
    if (js_get(value, "name") || js_get(value, "ssh") || js_get(value, "program"))
        return yaml_fail(path, value, err,
                         "a host's name comes first, as in \"box: {ssh: me@example.com}\"");
    json_object_object_foreach(value, name, details)
        if (!add(path, details, name, details, machines, err))
            return false;
    return true;
}

bool machines_load(const struct paths *paths, struct machines *machines, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/" PREFS_FILE, paths->config);
    *machines = (struct machines){0};
    if (!file_exists(path))
        return true;
    AUTO_JS json_object *file = yaml_load(path, err);
    return file && add_all(path, js_get(file, MACHINE_KEY), machines, err);
}

bool machine_find(const struct paths *paths, const char *name, struct machine *machine,
                  struct err *err)
{
    CLEANUP(machines_free) struct machines machines = {0};
    *machine = (struct machine){0};
    if (!machines_load(paths, &machines, err))
        return false;
    const struct machine *known = find(&machines, name);
    if (known)
        machine_copy(known, machine);
    else if (check_address(name, err))
        *machine = (struct machine){.name = xstrdup(name), .address = xstrdup(name)};
    return machine->name != NULL;
}

char *machine_folder(const struct machine *machine, const struct paths *paths, const char *dir)
{
    const char *there = path_within(dir, paths->home) && paths->home[1] ? "~" : "";
    size_t covered = *there ? strlen(paths->home) : 0, best = 0;
    for (size_t i = 0; i + 1 < machine->folders.len; i += 2) {
        struct err absent;
        AUTO_FREE char *here = place_resolve(paths, "/", machine->folders.items[i], &absent);
        if (!here || !path_within(dir, here) || strlen(here) <= best)
            continue;
        best = strlen(here);
        covered = here[1] ? best : 0;
        there = machine->folders.items[i + 1];
    }
    return xasprintf("%s%s", there, dir + covered);
}
