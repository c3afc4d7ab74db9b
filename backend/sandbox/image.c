#include "backend/sandbox/image.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/text.h"
#include "backend/config/agent.h"
#include "backend/sandbox/builder.h"
#include "backend/sandbox/busybox.h"
#include "backend/sandbox/catalog.h"

enum {
    QUERY_TIMEOUT_S = 120,
    QUERY_TRIES = 5
};

static bool ask(const struct facts *facts, const char *const *words, struct buf *out,
                struct err *err)
{
    AUTO_STRV struct strv argv = {0};
    facts_podman(facts, &argv);
    strv_extend(&argv, words);
    return child_run((struct child_options){.argv = &argv, .timeout_s = QUERY_TIMEOUT_S}, out, err);
}

json_object *image_query(const struct facts *facts, const char *const *words, struct err *err)
{
    AUTO_BUF struct buf out = {0};
    /* podman fails a whole listing when one of its rows is removed meanwhile. */
    for (int tries = 1; !ask(facts, words, &out, err); tries++) {
        if (tries == QUERY_TRIES || !strstr(err->text, " not known"))
            return NULL;
        out.len = 0;
    }
    const char *text = text_trim(buf_str(&out));
    json_object *answer = *text ? js_parse(text, strlen(text)) : json_object_new_array();
    if (!answer)
        fail(err, "cannot read the answer to \"podman %s\"", words[0]);
    return answer;
}

bool image_exists(const struct facts *facts, const char *image)
{
    struct err ignored;
    return ask(facts, (const char *const[]){"image", "exists", image, NULL}, NULL, &ignored);
}

bool image_remove(const struct facts *facts, const char *image, struct err *err)
{
    return ask(facts, (const char *const[]){"rmi", "--no-prune", image, NULL}, NULL, err);
}

char *image_qualify(const char *image)
{
    size_t first = strcspn(image, "/");
    if (!image[first])
        return xasprintf("docker.io/library/%s", image);
    bool has_registry = strcspn(image, ".:") < first || text_starts(image, "localhost/");
    return xasprintf("%s%s", has_registry ? "" : "docker.io/", image);
}

bool image_pull(const struct facts *facts, const char *image, struct err *err)
{
    if (text_starts(image, "localhost/"))
        return fail(err, "%s: image not known; \"podman images\" lists those that are here", image);
    AUTO_STRV struct strv argv = {0};
    facts_podman(facts, &argv);
    strv_add(&argv, "pull");
    strv_take(&argv, image_qualify(image));
    return child_run((struct child_options){.argv = &argv, .output = child_show}, NULL, err) ||
           fail_wrap(err, "cannot pull %s", image);
}

static void announce(const char *what, const char *image)
{
    printf("%s%s\n", what, image);
    fflush(stdout);
}

static char *work_path(const struct paths *paths, const char *image, const char *ending)
{
    return xasprintf("%s/image-%016" PRIx64 "%s", paths->run,
                     hash_add(HASH_START, image, strlen(image)), ending);
}

/* Launches that race for one image make it once. */
static int lock_image(const struct paths *paths, const char *image, struct err *err)
{
    AUTO_FREE char *path = work_path(paths, image, ".lock");
    return file_lock(path, err);
}

static bool fetch(const struct paths *paths, const struct facts *facts, const char *image,
                  struct err *err)
{
    AUTO_CLOSE int lock = lock_image(paths, image, err);
    if (lock < 0 || image_exists(facts, image))
        return lock >= 0;
    if (strcmp(image, BUSYBOX_IMAGE) != 0)
        return image_pull(facts, image, err);
    announce("Making an image from this machine's busybox", "");
    return busybox_make_image(paths, facts, err);
}

static bool run_build(const struct paths *paths, const struct facts *facts,
                      const struct recipe *recipe, const struct recipe_step *step,
                      const char *folder, struct err *err)
{
    AUTO_STRV struct strv argv = {0};
    bool offline = !recipe->network && facts->network == FACTS_NO_NETWORK;
    facts_podman(facts, &argv);
    /* One layer for each step: the tags are our cache, and nothing nameless is left behind. */
    strv_add_all(&argv, "build", "--layers=false", "--force-rm", "--format=docker",
                 "--pull=missing", "--tag", step->image);
    facts_ulimits(facts, &argv);
    strv_addf(&argv, "--label=" LABEL_BUILDER "=%s", paths->id);
    if (recipe->network || offline)
        strv_addf(&argv, "--network=%s", offline ? "none" : recipe->network);
    if (step->parent)
        strv_addf(&argv, "--build-arg=BASE=%s", step->parent);
    strv_addf(&argv, "--file=%s/" AGENT_CONTAINERFILE, folder);
    strv_append(&argv, &step->options);
    strv_add(&argv, step->context ? step->context : folder);
    announce("Building ", step->image);
    if (builder_run(&argv, err))
        return true;
    return fail(err, "cannot build %s: %s%s", step->image, err->text,
                offline ? "\nThis host cannot give a build a network of its own; to lend it the "
                          "host's, set \"prepare: {network: host}\" in config.yaml"
                        : "");
}

static bool build_step(const struct paths *paths, const struct facts *facts,
                       const struct recipe *recipe, const struct recipe_step *step, struct err *err)
{
    if (step->folder)
        return run_build(paths, facts, recipe, step, step->folder, err);
    AUTO_FREE char *folder = work_path(paths, step->image, "");
    AUTO_FREE char *path = xasprintf("%s/" AGENT_CONTAINERFILE, folder);
    AUTO_FREE char *text = xasprintf(
        "%s%s", step->context ? "" : "ARG BASE\nFROM ${BASE}\nUSER 0\n", step->instructions);
    AUTO_FREE char *real = step->context ? realpath(step->context, NULL) : NULL;
    if (step->context && (!real || strcmp(real, step->context) != 0))
        return fail(err, "the build context %s has gone, or become a link", step->context);
    bool ok = file_make_dirs(folder, err) &&
              file_replace(path, text, strlen(text), 0600, false, err) &&
              run_build(paths, facts, recipe, step, folder, err);
    file_remove_tree(folder);
    return ok;
}

/* Builds step `index` after the ones that it needs. */
static bool build_up_to(const struct paths *paths, const struct facts *facts,
                        const struct recipe *recipe, size_t index, struct strv *rebuilt,
                        struct err *err)
{
    const struct recipe_step *step = &recipe->steps[index];
    AUTO_CLOSE int lock = lock_image(paths, step->image, err);
    if (lock < 0 || (rebuilt ? strv_has(rebuilt, step->image) : image_exists(facts, step->image)))
        return lock >= 0;
    if (rebuilt)
        strv_add(rebuilt, step->image);
    return (index > 0 ? build_up_to(paths, facts, recipe, index - 1, rebuilt, err)
                      : !step->parent || fetch(paths, facts, step->parent, err)) &&
           build_step(paths, facts, recipe, step, err);
}

bool image_build(const struct paths *paths, const struct facts *facts, const struct recipe *recipe,
                 struct strv *rebuilt, struct err *err)
{
    return build_up_to(paths, facts, recipe, recipe->count - 1, rebuilt, err);
}

bool image_provide(const struct paths *paths, const struct facts *facts, const char *image,
                   struct err *err)
{
    CLEANUP(recipe_free) struct recipe recipe;
    return catalog_find(paths, image, &recipe) ? image_build(paths, facts, &recipe, NULL, err)
                                               : fetch(paths, facts, image, err);
}
