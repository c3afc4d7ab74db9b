/* Bringing up a session's abx-init: probing the host and getting the image on the way, if need be.
 */
#pragma once

#include <uv.h>

#include "backend/config/spec.h"
#include "backend/sandbox/facts.h"

struct boot;

struct boot_events {
    void (*progress)(void *context, const char *text, size_t len);
    /* The host is known. Refuses the launch by failing. */
    bool (*approve)(void *context, const struct facts *facts, struct err *err);
    /* abx-init is about to start, and `socket` is connected to it. A new attempt calls it again. */
    void (*connected)(void *context, int socket);
    /* Exactly once, never from inside boot_start; `why` is NULL on success. The boot is then gone.
     */
    void (*done)(void *context, const char *why);
};

/* `spec` and `paths` must outlive it. */
struct boot *boot_start(uv_loop_t *loop, const struct paths *paths, const struct spec *spec,
                        uint32_t id, const char *socket_path, const struct boot_events *events,
                        void *context);
/* Hurries it to `done`. A podman that is making the container is left to finish unless `hard`. */
void boot_cancel(struct boot *boot, bool hard);
/* Frees it, with no event. */
void boot_abandon(struct boot *boot);
