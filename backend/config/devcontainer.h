/* A repository's devcontainer.json, read into the terms of a configuration file. */
#pragma once

#include "backend/config/conf.h"
#include "backend/config/recipe.h"

/* All zeros is none. */
struct devcontainer {
    struct conf conf;     /* its image and variables, and as grants all else that needs trust */
    struct recipe build;  /* one step if it has a Dockerfile, whose image is the conf's base */
    struct buf script;    /* for the sandbox's shell, before the command */
    struct strv left_out; /* sentences that name what is unsafe or unsupported in it */
};

/* The path of the file of the project in `dir`, or NULL. The caller frees it. */
char *devcontainer_find(const char *dir);
/* Free `out` whatever the result. */
bool devcontainer_load(const char *path, const char *dir, struct devcontainer *out,
                       struct err *err);
void devcontainer_free(struct devcontainer *devcontainer);
