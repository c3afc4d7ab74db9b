/* Named sets of hosts, for package managers and code hosts: images/presets.yaml. */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/strv.h"

/* Stands for every preset. */
#define PRESETS_ALL "all"

/* Each appends. */
bool presets_names(const struct paths *paths, struct strv *names, struct err *err);
bool presets_hosts(const struct paths *paths, const char *name, struct strv *hosts,
                   struct err *err);
/* Those whose files, such as package.json, are in `dir`. */
void presets_suggest(const struct paths *paths, const char *dir, struct strv *names);
/* The hosts that take a git push. */
void presets_git_hosts(const struct paths *paths, struct strv *hosts);
/* The well-known hosts of models. */
void presets_model_hosts(const struct paths *paths, struct strv *hosts);
