/* From a spec to podman's command line. These are pure functions. */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"
#include "backend/sandbox/facts.h"

#define LABEL_HOME "abx-tui.home"
#define LABEL_SESSION "abx-tui.session"
#define INIT_TARGET "/abx-init"

/* The caller frees these. Sandboxes mount a copy of abx-init, which can be relabelled. */
char *argv_init_copy(const struct paths *paths);
/* The folder that a sandbox with a proxy sees at SPEC_STAGED. */
char *argv_staged(const struct paths *paths, uint32_t id);
char *argv_container_name(const char *session_name, uint32_t id);

/* Fails if the host cannot give what was asked, and appends what it will not enforce. */
bool argv_check(const struct spec *spec, const struct facts *facts, struct strv *warnings,
                struct err *err);
/* The network and limits in force, as "list --json" shows them. */
json_object *argv_protections(const struct spec *spec, const struct facts *facts);
/* The options that confine a container. The probe tries the very same. */
void argv_hardening(const struct spec *spec, const struct facts *facts, struct strv *argv);
void argv_bind(const struct mount *mount, const struct facts *facts, struct strv *argv);
/* Those, with the network and the mounts: all that makes the sandbox. */
void argv_confine(const struct spec *spec, const struct facts *facts, const struct paths *paths,
                  struct strv *argv);
/* The whole command. The session's own command and environment are no part of it. */
void argv_run(const struct spec *spec, const struct facts *facts, const struct paths *paths,
              uint32_t id, struct strv *argv);
