#include "backend/sandbox/catalog.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/config/conf.h"
#include "backend/config/digest.h"

enum {
    CATALOG_VERSION = 1
};

static char *recipe_path(const struct paths *paths, const char *image)
{
    return xasprintf("%s/recipes/%s.json", paths->state, path_base(image));
}

/* Which file of the project's own it is does not count, so that a rename leaves no stale use. */
static char *use_path(const struct paths *paths, const struct catalog_user *user)
{
    AUTO_BUF struct buf input = {0};
    AUTO_FREE char *usual = conf_find_project(user->dir);
    bool is_usual = !user->config || (usual && strcmp(usual, user->config) == 0);
    digest_add(&input, user->dir);
    digest_add(&input, user->agent);
    digest_add(&input, is_usual ? NULL : user->config);
    digest_add(&input, user->profile);
    return xasprintf("%s/uses/%016" PRIx64 ".json", paths->state,
                     hash_add(HASH_START, input.data, input.len));
}

static bool store(const char *path, json_object *record, struct err *err)
{
    AUTO_FREE char *folder = xstrndup(path, path_base(path) - path);
    return file_make_dirs(folder, err) && js_store(path, CATALOG_VERSION, record, err);
}

bool catalog_record(const struct paths *paths, const struct catalog_user *user,
                    const struct recipe *recipe, struct err *err)
{
    AUTO_FREE char *path = use_path(paths, user);
    if (recipe->count == 0) {
        unlink(path);
        return true;
    }
    AUTO_FREE char *steps_path = recipe_path(paths, recipe_image(recipe));
    AUTO_JS json_object *steps = recipe_to_json(recipe), *use = js_new("dir", user->dir);
    AUTO_STRV struct strv images = {0};
    for (size_t i = 0; i < recipe->count; i++)
        strv_add(&images, recipe->steps[i].image);
    js_set_str(use, "agent", user->agent);
    js_set_strv(use, "images", &images);
    return store(steps_path, steps, err) && store(path, use, err);
}

bool catalog_find(const struct paths *paths, const char *image, struct recipe *recipe)
{
    struct err ignored;
    AUTO_FREE char *path = recipe_path(paths, image);
    AUTO_JS json_object *record = js_load(path, CATALOG_VERSION, &ignored);
    return recipe_from_json(record, recipe) && strcmp(recipe_image(recipe), image) == 0;
}

void catalog_forget(const struct paths *paths, const char *image)
{
    AUTO_FREE char *path = recipe_path(paths, image);
    unlink(path);
}

json_object *catalog_uses(const struct paths *paths, struct err *err)
{
    AUTO_FREE char *folder = xasprintf("%s/uses", paths->state);
    AUTO_STRV struct strv names = {0};
    AUTO_JS json_object *uses = json_object_new_array();
    file_list(folder, &names);
    for (size_t i = 0; i < names.len; i++) {
        if (!strv_env_matches(names.items[i], (const char *const[]){"*.json", NULL}))
            continue;
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        AUTO_JS json_object *use = js_load(path, CATALOG_VERSION, err);
        if (!use)
            return NULL;
        if (file_is_dir(js_str(use, "dir", "")))
            json_object_array_add(uses, json_object_get(use));
    }
    return json_object_get(uses);
}
