#include <stdio.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/config/place.h"
#include "backend/sandbox/busybox.h"
#include "backend/sandbox/catalog.h"
#include "backend/sandbox/image.h"
#include "backend/sandbox/probe.h"
#include "tui/cli/planning.h"

#define UNUSED "unused"

enum {
    SHORT_ID_LEN = 12
};

struct survey {
    const struct paths *paths;
    struct facts facts;
    const char *dir;
    json_object *uses;
};

/* Appends the agents that are on this image, in this project or else in the others. */
static void find_users(const struct survey *survey, const char *image, bool here,
                       struct strv *agents)
{
    js_each(use, survey->uses) {
        AUTO_STRV struct strv images = {0};
        const char *agent = js_str(use, "agent", "");
        js_strv(use, "images", &images);
        if (strv_has(&images, image) && !strv_has(agents, agent) &&
            here == (strcmp(js_str(use, "dir", ""), survey->dir) == 0))
            strv_add(agents, agent);
    }
}

static json_object *describe(const struct survey *survey, json_object *entry, const char *image)
{
    AUTO_STRV struct strv agents = {0};
    bool ours = strcmp(js_str(js_get(entry, "Labels"), LABEL_BUILDER, ""), survey->paths->id) == 0;
    find_users(survey, image, true, &agents);
    const char *status = "this project";
    if (agents.len == 0) {
        find_users(survey, image, false, &agents);
        status = agents.len > 0                       ? "other project"
                 : strcmp(image, BUSYBOX_IMAGE) == 0  ? "default"
                 : !ours                              ? "unattributed"
                 : js_int(entry, "Containers", 0) > 0 ? "running"
                                                      : UNUSED;
    }
    json_object *row = js_new("image", image);
    js_set_str(row, "status", status);
    js_set_strv(row, "agents", &agents);
    js_set_int(row, "size", js_int(entry, "Size", 0));
    return row;
}

/* A forced build leaves the image that it replaces without a name. */
static bool was_ours(json_object *entry)
{
    AUTO_STRV struct strv former = {0};
    js_strv(entry, "History", &former);
    return former.len > 0 && text_starts(former.items[0], RECIPE_REPOSITORY);
}

/* Newest first, as podman lists them: an image then comes before the one that it was built on. */
static json_object *list_images(const struct survey *survey, struct err *err)
{
    AUTO_JS json_object *entries =
        image_query(&survey->facts, (const char *const[]){"images", "--format", "json", NULL}, err);
    AUTO_STRV struct strv seen = {0};
    json_object *rows = entries ? json_object_new_array() : NULL;
    js_each(entry, entries) {
        AUTO_STRV struct strv names = {0};
        js_strv(entry, "Names", &names);
        if (names.len == 0 && was_ours(entry)) {
            AUTO_FREE char *id = xstrndup(js_str(entry, "Id", ""), SHORT_ID_LEN);
            json_object_array_add(rows, describe(survey, entry, id));
        }
        for (size_t i = 0; i < names.len; i++) {
            if (text_starts(names.items[i], RECIPE_REPOSITORY) && !strv_has(&seen, names.items[i]))
                json_object_array_add(rows, describe(survey, entry, names.items[i]));
            strv_add(&seen, names.items[i]);
        }
    }
    return rows;
}

static void print_list(json_object *rows)
{
    if (js_len(rows) == 0)
        puts("No image has been built yet.");
    else
        printf("%-50s %8s  %-14s %s\n", "IMAGE", "SIZE", "STATUS", "AGENTS");
    js_each(row, rows) {
        AUTO_STRV struct strv agents = {0};
        AUTO_BUF struct buf names = {0};
        js_strv(row, "agents", &agents);
        strv_quote(&agents, &names);
        printf("%-50s %5.0f MB  %-*s%s\n", js_str(row, "image", ""),
               (double)js_int(row, "size", 0) / 1e6, names.len ? 15 : 0, js_str(row, "status", ""),
               buf_str(&names));
    }
}

static bool prune(const struct survey *survey, json_object *rows, bool apply, struct err *err)
{
    size_t found = 0, kept = 0;
    js_each(row, rows) {
        const char *image = js_str(row, "image", "");
        if (strcmp(js_str(row, "status", ""), UNUSED) != 0)
            continue;
        found++;
        if (!apply) {
            printf("would remove %s\n", image);
        } else if (image_remove(&survey->facts, image, err)) {
            catalog_forget(survey->paths, image);
            printf("removed %s\n", image);
        } else {
            cli_say("%s", err->text);
            kept++;
        }
    }
    if (found == 0)
        puts("There is nothing to prune.");
    else if (!apply)
        puts("Nothing was removed; add --apply to do it.");
    return kept == 0 || fail(err, "%zu of %zu images could not be removed", kept, found);
}

static bool run_cache(struct cli *cli, struct err *err)
{
    const char *verb = cli->args.words.items[0];
    bool listing = strcmp(verb, "list") == 0;
    if (listing ? args_get(&cli->args, "apply") != NULL
                : strcmp(verb, "prune") != 0 || args_get(&cli->args, "json"))
        return fail_usage(err, "give \"list [--json]\" or \"prune [--apply]\"");
    AUTO_FREE char *given = planning_folder(cli, NULL);
    AUTO_FREE char *dir = place_resolve(&cli->paths, ".", given, err);
    AUTO_JS json_object *uses = dir ? catalog_uses(&cli->paths, err) : NULL;
    struct survey survey = {.paths = &cli->paths, .dir = dir, .uses = uses};
    AUTO_JS json_object *rows =
        uses && probe_ask(&cli->paths, &survey.facts, err) ? list_images(&survey, err) : NULL;
    if (!rows)
        return false;
    if (!listing)
        return prune(&survey, rows, args_get(&cli->args, "apply"), err);
    if (args_get(&cli->args, "json"))
        puts(js_text(rows, true));
    else
        print_list(rows);
    return true;
}

const struct command command_cache = {
    .name = "cache",
    .usage = "list [--json] | prune [--apply]",
    .summary = "List the images that were built, or remove the unused ones",
    .details = "An image is unused when every project that was on it has since been prepared or\n"
               "launched on another, or is gone. An unattributed one was built with another\n"
               "ABX_HOME or by hand, and is never removed.",
    .min_words = 1,
    .max_words = 1,
    .verbs = "list|prune",
    .flags = (const struct flag[]){{"json", .help = "print the list as an array"},
                                   {"apply", .help = "remove them, rather than list them"},
                                   FLAG_CONFIG,
                                   {0}},
    .run = run_cache};
