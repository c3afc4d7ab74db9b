/* What podman can do on this host. The probe finds out once, and the answer is kept in a file. */
#pragma once

#include "backend/base/js.h"
#include "backend/base/paths.h"

enum {
    FACTS_ROOTLESS_ID = 1000 /* the user and the group in a sandbox, where podman is rootless */
};

enum facts_network {
    FACTS_NO_NETWORK,
    FACTS_PASTA,
    FACTS_SLIRP,
    FACTS_BRIDGE
};

struct facts {
    int version;      /* 403 for 4.3 */
    char runtime[16]; /* empty for podman's default */
    bool rootless, selinux;
    bool memory, cpus, pids; /* the limits that are really enforced */
    enum facts_network network;
    /* Of this process, and never stored. */
    unsigned uid, gid;
    uint64_t nofile, nproc;
};

/* An ordinary laptop's, as a start for the probe. */
void facts_assume(struct facts *facts);
/* False when there are none, or when podman, its helpers or the kernel have changed since. */
bool facts_load(const struct paths *paths, struct facts *facts);
bool facts_store(const struct paths *paths, const struct facts *facts, struct err *err);
/* Makes the next launch probe again. They still serve as a guess until then. */
void facts_forget(const struct paths *paths);
/* Appends "podman" and the options that every call needs. */
void facts_podman(const struct facts *facts, struct strv *argv);
/* For run and build: podman's defaults for root can lie above our hard limits. */
void facts_ulimits(const struct facts *facts, struct strv *argv);
