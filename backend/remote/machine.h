/* The other machines: "hosts" in the user's config.yaml, and never in a project's file. */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/strv.h"

#define MACHINE_KEY "hosts"
/* What this machine is called where hosts are named. No host can have that name. */
#define MACHINE_LOCAL "local"

enum {
    MACHINES_MAX = 32,
    MACHINE_NAME_MAX = 255
};

/* All its text is clean. */
struct machine {
    char *name;
    char *address;       /* what ssh is given */
    char *program;       /* abx-tui there; NULL: it is looked for */
    struct strv folders; /* in pairs: a folder here, and the same one there */
    bool places;         /* it may take a session that needs a sandbox */
};

/* All zeros is empty. */
struct machines {
    struct machine *items;
    size_t count;
};

/* In the file's order. Free them whatever the result. */
bool machines_load(const struct paths *paths, struct machines *machines, struct err *err);
void machines_free(struct machines *machines);

/* The configured one of that name, or else whatever ssh makes of it. Free it whatever the result.
 */
bool machine_find(const struct paths *paths, const char *name, struct machine *machine,
                  struct err *err);
void machine_copy(const struct machine *from, struct machine *to);
void machine_free(struct machine *machine);
/* Where the absolute folder `dir` is on that machine. The caller frees it. */
char *machine_folder(const struct machine *machine, const struct paths *paths, const char *dir);
