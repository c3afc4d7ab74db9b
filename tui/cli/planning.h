/* From a command line to a plan, with the questions on the way. */
#pragma once

#include "backend/config/plan.h"
#include "tui/cli/command.h"

/* clang-format off */
#define FLAG_CONFIG \
    {"config", .placeholder = "FILE", .help = "the project file, in place of the one in DIR"}
#define FLAG_PROFILE \
    {"profile", .placeholder = "NAME", .help = "add this profile of config.yaml"}
#define FLAG_NON_INTERACTIVE \
    {"non-interactive", .help = "fail where it would ask, as it does without a terminal"}
/* clang-format on */

/* What every command that takes the launch options takes besides. Ends with an empty row. */
extern const struct flag planning_flags[];

/* Reads the flags, and leaves the agent and the folder to the caller. */
void planning_read(const struct cli *cli, struct wish *wish);
/* plan_make, asking what it needs to know. `plan` starts as zeros. Prints its notes. */
bool planning_make(const struct cli *cli, struct wish *wish, struct plan *plan, struct err *err);
/* Builds the images that the wish needs. With `rebuilt`, as image_build. */
bool planning_build(const struct cli *cli, const struct wish *wish, struct strv *rebuilt,
                    struct err *err);
/* For commands about a project: `given`, or else the folder of --config. The caller frees it. */
char *planning_folder(const struct cli *cli, const char *given);
