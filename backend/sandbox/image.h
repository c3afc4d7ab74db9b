/* Getting images. These wait for podman, so the server runs them in a child. */
#pragma once

#include "backend/config/recipe.h"
#include "backend/sandbox/facts.h"

/* On the images that we build: the id of the set of folders that did. */
#define LABEL_BUILDER "abx-tui.builder"

/* Builds, makes or pulls the image unless it is there, with progress on standard output. */
bool image_provide(const struct paths *paths, const struct facts *facts, const char *image,
                   struct err *err);
/* Builds what is missing. With `rebuilt`, it builds each step that is not yet listed there. */
bool image_build(const struct paths *paths, const struct facts *facts, const struct recipe *recipe,
                 struct strv *rebuilt, struct err *err);
bool image_exists(const struct facts *facts, const char *image);
bool image_pull(const struct facts *facts, const char *image, struct err *err);
/* With Docker Hub's name in front if it names no registry, as Docker has it. The caller frees it.
 */
char *image_qualify(const char *image);
/* Runs podman with these words, which end with NULL, and reads its JSON. */
json_object *image_query(const struct facts *facts, const char *const *words, struct err *err);
/* Fails while a container uses it. */
bool image_remove(const struct facts *facts, const char *image, struct err *err);
