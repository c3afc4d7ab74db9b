/* The record of how our images are built, and of which project is on which. */
#pragma once

#include "backend/config/recipe.h"

/* One way in which a project uses an image. `config` and `profile` may be NULL. */
struct catalog_user {
    const char *dir, *agent, *config, *profile;
};

/* Notes that this is now its recipe, in place of the one before. An empty one ends the use. */
bool catalog_record(const struct paths *paths, const struct catalog_user *user,
                    const struct recipe *recipe, struct err *err);
/* The recipe that ends in this image. Free it whatever the result. */
bool catalog_find(const struct paths *paths, const char *image, struct recipe *recipe);
void catalog_forget(const struct paths *paths, const char *image);
/* An array of {dir, agent, images} for the projects that still exist; NULL if one is unreadable. */
json_object *catalog_uses(const struct paths *paths, struct err *err);
