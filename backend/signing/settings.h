/*
 * How the user signs in one repository. It is an object that holds no secret, and a launch
 * request and a session's record have it as "signing":
 *
 *   commits, tags, annotated_tags   what git signs without being told to
 *   format, program                 "openpgp", "x509" or "ssh", and what makes such a signature
 *   key, key_command, gnupg_home    each may be null
 *   name, email                     the committer
 *   repository                      the common git folder
 */
#pragma once

#include "backend/base/js.h"
#include "backend/config/git_config.h"

/* Sets `*settings`, to NULL if the user signs nothing there. */
bool signing_settings_find(const struct git_config *config, json_object **settings,
                           struct err *err);
