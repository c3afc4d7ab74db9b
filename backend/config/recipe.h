/* How to build an image, in steps that are each named by a digest of all that goes in. */
#pragma once

#include "backend/base/js.h"
#include "backend/base/paths.h"

#define RECIPE_REPOSITORY "localhost/abx-tui/"
#define RECIPE_BASE "base"

enum {
    RECIPE_STEPS_MAX = 4, /* a dev container, the toolbox, the agent, the fragments */
    RECIPE_FILES_MAX = 256,
    RECIPE_BYTES_MAX = 16 << 20
};

struct recipe_step {
    char *image;
    char *parent;       /* NULL when the Containerfile names its own */
    char *folder;       /* holds the Containerfile and its context; or else */
    char *instructions; /* to run on the parent, with no context */
    char *context;      /* with it, `instructions` are a whole Dockerfile, and there is no parent */
    struct strv options; /* and these are for "podman build" */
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
/* A dev container's, as the only step. */
void recipe_add_dockerfile(struct recipe *recipe, const char *text, const char *context,
                           const struct strv *options);
/* Moves the step of `first` to the empty `recipe`, if `base` is the image that it makes. */
void recipe_begin_with(struct recipe *recipe, struct recipe *first, const char *base);
/* What the last step makes, or NULL. */
const char *recipe_image(const struct recipe *recipe);
void recipe_free(struct recipe *recipe);

json_object *recipe_to_json(const struct recipe *recipe);
/* Free `recipe` whatever the result. */
bool recipe_from_json(json_object *object, struct recipe *recipe);
