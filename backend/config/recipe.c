#include "backend/config/recipe.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/file.h"
#include "backend/config/agent.h"
#include "backend/config/digest.h"
#include "backend/config/lines.h"
#include "backend/config/outside.h"

struct context_walk {
    struct buf input;
    size_t files;
};

static bool add_folder(struct context_walk *walk, const char *folder, bool top, struct err *err)
{
    AUTO_STRV struct strv names = {0};
    file_list(folder, &names);
    buf_varint(&walk->input, names.len);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        AUTO_BUF struct buf content = {0};
        if (top && strcmp(names.items[i], AGENT_FILE) == 0)
            continue;
        digest_add(&walk->input, names.items[i]);
        if (++walk->files > RECIPE_FILES_MAX || walk->input.len > RECIPE_BYTES_MAX)
            return fail(err, "%s: an image's folder holds up to %d files and %d MiB", folder,
                        RECIPE_FILES_MAX, RECIPE_BYTES_MAX >> 20);
        if (!(file_is_dir(path) ? add_folder(walk, path, false, err)
                                : file_read(path, RECIPE_BYTES_MAX, &content, err)))
            return false;
        buf_blob(&walk->input, buf_str(&content), content.len);
    }
    return true;
}

/* Repositories allow less than agents' names do. */
static char *image_name(const char *name, const struct buf *input)
{
    AUTO_FREE char *tag = digest_name(input);
    AUTO_BUF struct buf stem = {0};
    for (const char *c = name; *c; c++) {
        if (isalnum((unsigned char)*c))
            buf_u8(&stem, tolower((unsigned char)*c));
        else if (stem.len > 0 && isalnum((unsigned char)c[1]))
            buf_u8(&stem, '-');
    }
    return xasprintf(RECIPE_REPOSITORY "%s:%s", stem.len ? buf_str(&stem) : "agent", tag);
}

static bool add_containerfile(struct recipe *recipe, const char *folder, const char *parent,
                              struct err *err)
{
    struct context_walk walk = {0};
    digest_add(&walk.input, parent);
    bool ok = add_folder(&walk, folder, true, err);
    if (ok)
        recipe->steps[recipe->count++] =
            (struct recipe_step){.image = image_name(path_base(folder), &walk.input),
                                 .parent = xstrdup(parent),
                                 .folder = xstrdup(folder)};
    buf_free(&walk.input);
    return ok;
}

bool recipe_add_base(struct recipe *recipe, const struct paths *paths, const char *base,
                     struct err *err)
{
    AUTO_FREE char *folder = xasprintf("%s/images/" RECIPE_BASE, paths->data);
    return add_containerfile(recipe, folder, base, err);
}

static bool declares_base(const char *line)
{
    line += strspn(line, " \t");
    if (strncasecmp(line, "ARG", 3) != 0)
        return false;
    line += 3 + strspn(line + 3, " \t");
    return variable_name_len(line) == 4 && strncmp(line, "BASE", 4) == 0;
}

bool recipe_add_agent(struct recipe *recipe, const struct paths *paths, const char *base,
                      const char *folder, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/" AGENT_CONTAINERFILE, folder);
    AUTO_STRV struct strv lines = {0};
    if (!lines_load(path, &lines, err))
        return false;
    bool on_base = false;
    for (size_t i = 0; i < lines.len; i++)
        on_base |= declares_base(lines.items[i]);
    return (!on_base || recipe_add_base(recipe, paths, base, err)) &&
           add_containerfile(recipe, folder, on_base ? recipe_image(recipe) : NULL, err);
}

void recipe_add_fragments(struct recipe *recipe, const char *agent, const char *parent,
                          const char *instructions, const struct buf *sources)
{
    AUTO_BUF struct buf input = {0};
    digest_add(&input, parent);
    buf_blob(&input, sources->data, sources->len);
    recipe->steps[recipe->count++] = (struct recipe_step){.image = image_name(agent, &input),
                                                          .parent = xstrdup(parent),
                                                          .instructions = xstrdup(instructions)};
}

/* The context is often the whole project, so its files are no part of the name. */
void recipe_add_dockerfile(struct recipe *recipe, const char *text, const char *context,
                           const struct strv *options)
{
    AUTO_BUF struct buf input = {0};
    digest_add(&input, text);
    digest_add(&input, context);
    for (size_t i = 0; i < options->len; i++)
        digest_add(&input, options->items[i]);
    struct recipe_step *step = &recipe->steps[recipe->count++];
    *step = (struct recipe_step){.image = image_name("devcontainer", &input),
                                 .instructions = xstrdup(text),
                                 .context = xstrdup(context)};
    strv_append(&step->options, options);
}

void recipe_begin_with(struct recipe *recipe, struct recipe *first, const char *base)
{
    if (!base || first->count == 0 || strcmp(recipe_image(first), base) != 0)
        return;
    recipe->steps[recipe->count++] = first->steps[--first->count];
}

const char *recipe_image(const struct recipe *recipe)
{
    return recipe->count ? recipe->steps[recipe->count - 1].image : NULL;
}

void recipe_free(struct recipe *recipe)
{
    for (struct recipe_step *step = recipe->steps; step < recipe->steps + recipe->count; step++) {
        free(step->image);
        free(step->parent);
        free(step->folder);
        free(step->instructions);
        free(step->context);
        strv_free(&step->options);
    }
    free(recipe->network);
    *recipe = (struct recipe){0};
}

json_object *recipe_to_json(const struct recipe *recipe)
{
    json_object *object = js_new("network", recipe->network), *steps = json_object_new_array();
    for (size_t i = 0; i < recipe->count; i++) {
        json_object *step = js_new("image", recipe->steps[i].image);
        js_set_str(step, "parent", recipe->steps[i].parent);
        js_set_str(step, "folder", recipe->steps[i].folder);
        js_set_str(step, "instructions", recipe->steps[i].instructions);
        js_set_str(step, "context", recipe->steps[i].context);
        js_set_strv(step, "options", &recipe->steps[i].options);
        json_object_array_add(steps, step);
    }
    js_set(object, "steps", steps);
    return object;
}

bool recipe_from_json(json_object *object, struct recipe *recipe)
{
    json_object *steps = js_get(object, "steps");
    *recipe = (struct recipe){.network = xstrdup(js_str(object, "network", NULL))};
    if (js_len(steps) > RECIPE_STEPS_MAX)
        return false;
    js_each(item, steps) {
        struct recipe_step *step = &recipe->steps[recipe->count++];
        step->image = xstrdup(js_str(item, "image", NULL));
        step->parent = xstrdup(js_str(item, "parent", NULL));
        step->folder = xstrdup(js_str(item, "folder", NULL));
        step->instructions = xstrdup(js_str(item, "instructions", NULL));
        step->context = xstrdup(js_str(item, "context", NULL));
        js_strv(item, "options", &step->options);
        if (!step->image ||
            !(step->folder || ((step->parent || step->context) && step->instructions)))
            return false;
    }
    return recipe->count > 0;
}
