/* The wizard that writes a project file. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/place.h"
#include "backend/sandbox/image.h"
#include "backend/sandbox/probe.h"
#include "tui/cli/planning.h"
#include "tui/cli/prompt.h"

enum {
    CHOICES_MAX = 40
};

/* Gives "" for an empty answer, which goes back. */
static char *pick(const struct strv *choices, struct err *err)
{
    const struct value_type type = {VALUE_COUNT, 1, (int64_t)choices->len, NULL};
    if (choices->len == 0) {
        fputs("There is none.\n", stderr);
        return xstrdup("");
    }
    for (size_t i = 0; i < choices->len; i++)
        fprintf(stderr, "  %2zu  %s\n", i + 1, choices->items[i]);
    for (int64_t number;;) {
        AUTO_FREE char *line = prompt_line("Its number, or Enter to go back: ", err);
        if (!line || !*line)
            return xstrdup(line);
        if (value_parse(&type, line, &number, err))
            return xstrdup(choices->items[number - 1]);
        cli_say("%s", err->text);
    }
}

static void offer(struct strv *choices, const char *image)
{
    struct err ignored;
    if (choices->len < CHOICES_MAX && spec_check_image(image, &ignored) &&
        !strv_has(choices, image))
        strv_add(choices, image);
}

static char *choose_local(const struct facts *facts, struct err *err)
{
    AUTO_STRV struct strv names = {0}, choices = {0};
    AUTO_JS json_object *entries =
        image_query(facts, (const char *const[]){"images", "--format", "json", NULL}, err);
    js_each(entry, entries)
        js_strv(entry, "Names", &names);
    for (size_t i = 0; i < names.len; i++)
        if (!text_starts(names.items[i], RECIPE_REPOSITORY))
            offer(&choices, names.items[i]);
    return entries ? pick(&choices, err) : NULL;
}

static char *choose_tag(const struct facts *facts, const char *name, struct err *err)
{
    const char *const words[] = {"search",        "--list-tags", "--limit=10000",
                                 "--format=json", name,          NULL};
    AUTO_JS json_object *found = image_query(facts, words, err);
    AUTO_STRV struct strv tags = {0};
    AUTO_BUF struct buf shown = {0};
    js_each(entry, found)
        js_strv(entry, "Tags", &tags);
    for (size_t i = tags.len - zmin(tags.len, CHOICES_MAX); i < tags.len; i++)
        buf_printf(&shown, " %s", tags.items[i]);
    AUTO_FREE char *clean = text_cleaned(buf_str(&shown));
    if (tags.len > 0)
        fprintf(stderr, "Among its tags:%s\n", clean);
    AUTO_FREE char *tag = prompt_line("Tag [latest]: ", err);
    return tag ? xasprintf("%s:%s", name, *tag ? tag : "latest") : NULL;
}

static char *choose_remote(const struct facts *facts, struct err *err)
{
    AUTO_FREE char *term = prompt_line("Search for (WORD on Docker Hub, or REGISTRY/WORD): ", err);
    if (!term || !*term)
        return xstrdup(term);
    AUTO_FREE char *where =
        strchr(term, '/') ? image_qualify(term) : xasprintf("docker.io/%s", term);
    const char *const words[] = {"search", "--limit=20", "--format=json", "--", where, NULL};
    AUTO_JS json_object *found = image_query(facts, words, err);
    AUTO_STRV struct strv choices = {0};
    if (!found) {
        cli_say("cannot search: %s", err->text);
        return xstrdup("");
    }
    js_each(entry, found)
        offer(&choices, js_str(entry, "Name", ""));
    AUTO_FREE char *name = pick(&choices, err);
    return name && *name ? choose_tag(facts, name, err) : xstrdup(name);
}

/* Leaves `*image` NULL for the default. */
static bool choose_image(const struct facts *facts, char **image, struct err *err)
{
    static const struct answer answers[] = {
        {"default", false}, {"local", false}, {"search", false}, {"type", false}, {0}};
    for (;;) {
        const struct answer *answer =
            prompt_choice("The agents and their toolbox are installed on a base image.\n"
                          "  default  Debian\n"
                          "  local    An image that is on this machine\n"
                          "  search   Search a registry\n"
                          "  type     Type a reference, such as golang:1.25\n"
                          "Which one?",
                          answers, err);
        if (!answer || *answer->word == 'd')
            return answer != NULL;
        AUTO_FREE char *chosen = *answer->word == 'l'   ? choose_local(facts, err)
                                 : *answer->word == 's' ? choose_remote(facts, err)
                                                        : prompt_line("Reference: ", err);
        if (!chosen)
            return false;
        if (*chosen && spec_check_image(chosen, err)) {
            *image = xstrdup(chosen);
            return true;
        }
        if (*chosen)
            cli_say("%s", err->text);
    }
}

/* Pulls the image if need be. A digest is only of use if podman finds the image by it. */
static char *find_digest(const struct facts *facts, const char *image, struct err *err)
{
    if (!image_exists(facts, image) && !image_pull(facts, image, err))
        return NULL;
    AUTO_JS json_object *found =
        image_query(facts, (const char *const[]){"image", "inspect", image, NULL}, err);
    if (!found)
        return NULL;
    js_each(entry, found) {
        AUTO_FREE char *pinned = xasprintf("%s@%s", image, js_str(entry, "Digest", ""));
        if (image_exists(facts, pinned))
            return xstrdup(js_str(entry, "Digest", ""));
    }
    fail(err, "podman does not know it by a digest");
    return NULL;
}

static void write_image(const struct facts *facts, const char *reference, bool pin, struct buf *out)
{
    struct err why;
    AUTO_FREE char *name = xstrndup(reference, strcspn(reference, "@"));
    AUTO_FREE char *digest = reference[strlen(name)] ? xstrdup(reference + strlen(name) + 1) : NULL;
    if (pin && !digest && !(digest = find_digest(facts, name, &why)))
        cli_say("the digest of %s is not pinned: %s", name, why.text);
    char *tag = strchr(path_base(name), ':');
    if (tag)
        *tag++ = '\0';
    buf_printf(out, "image:\n  name: %s\n  tag: \"%s\"\n", name, tag ? tag : "latest");
    if (digest)
        buf_printf(out, "  digest: %s\n", digest);
}

static bool run_init(struct cli *cli, struct err *err)
{
    const struct args *args = &cli->args;
    AUTO_FREE char *dir =
        place_resolve(&cli->paths, ".", args->words.len ? args->words.items[0] : ".", err);
    if (!dir)
        return false;
    AUTO_FREE char *old = conf_find_project(dir), *image = xstrdup(args_get(args, "image"));
    AUTO_FREE char *path = xasprintf("%s/%s", dir, conf_project_names[0]);
    struct facts facts;
    if (old && !args_get(args, "force"))
        return fail(err, "%s already exists; edit it, or add --force for a new file", old);
    if (!image && !prompt_possible(cli))
        return fail(err, "the wizard needs a terminal; without one, give --image REF");
    probe_guess(&cli->paths, &facts);
    if (!(image ? spec_check_image(image, err) : choose_image(&facts, &image, err)))
        return false;
    AUTO_BUF struct buf text = {0};
    buf_printf(&text,
               "# This project's sandboxes. \"abx-tui check -v\" shows every setting.\n"
               "version: %d\n",
               CONF_VERSION);
    if (image)
        write_image(&facts, image, !args_get(args, "no-pin"), &text);
    if (!file_replace(path, text.data, text.len, 0644, true, err))
        return false;
    AUTO_FREE char *shown = text_cleaned(path);
    printf("Wrote %s:\n%s", shown, strchr(buf_str(&text), '\n') + 1);
    return true;
}

const struct command command_init = {
    .name = "init",
    .usage = "[DIR] [--image REF] [--no-pin] [--force]",
    .summary = "Make a project file, with a base image of your choice",
    .details = "It asks for the image, pulls it if need be, and pins its digest in .abx.yaml.",
    .max_words = 1,
    .words = WORDS_FOLDERS,
    .flags =
        (const struct flag[]){{"image", .placeholder = "REF", .help = "use this, and do not ask"},
                              {"no-pin", .help = "follow the tag, and pull nothing now"},
                              {"force", 'f', .help = "write it even if there is a project file"},
                              FLAG_NON_INTERACTIVE,
                              {0}},
    .run = run_init};
