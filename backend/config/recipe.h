/* How to build an image, in steps that are each named by a digest of all that goes in. */
#pragma once

#include "backend/base/js.h"
#include "backend/base/paths.h"

#define RECIPE_REPOSITORY "localhost/abx-tui/"
#define RECIPE_BASE "base"

enum {
    RECIPE_STEPS_MAX = 3, /* the toolbox, the agent, the fragments */
    RECIPE_FILES_MAX = 256,
    RECIPE_BYTES_MAX = 16 << 20
};

struct recipe_step {
    char *image;
    char *parent;       /* NULL when the Containerfile names its own */
    char *folder;       /* holds the Containerfile and its context; or else */
    char *instructions; /* to run on the parent, with no context */
};

/* All zeros is empty: there is nothing to build. */
struct recipe {
    struct recipe_step steps[RECIPE_STEPS_MAX];
    size_t count;
    char *network; /* podman's word; NULL for its default */
};

/* The toolbox on `base`, or on the Containerfile's default for NULL. */
bool recipe_add_base(struct recipe *recipe, const struct paths *paths, const char *base,
                     struct err *err);
/* The Containerfile in `folder`, after the toolbox if it has an argument BASE. */
bool recipe_add_agent(struct recipe *recipe, const struct paths *paths, const char *base,
                      const char *folder, struct err *err);
/* `sources` is the text that the instructions came from. */
void recipe_add_fragments(struct recipe *recipe, const char *agent, const char *parent,
                          const char *instructions, const struct buf *sources);
/* What the last step makes, or NULL. */
const char *recipe_image(const struct recipe *recipe);
void recipe_free(struct recipe *recipe);

json_object *recipe_to_json(const struct recipe *recipe);
/* Free `recipe` whatever the result. */
bool recipe_from_json(json_object *object, struct recipe *recipe);
