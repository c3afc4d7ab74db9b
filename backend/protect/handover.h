/*
 * Earlier releases gave a sandbox a private copy of each git directory, in its session's "shield"
 * folder, and copied changes across. This gives the host what was still only in such a copy.
 */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"

#define HANDOVER_FOLDER "shield"
#define HANDOVER_RECORD "record.json"

enum {
    HANDOVER_RECORD_VERSION = 1
};

/*
 * Once the sandbox has gone. It waits, and is safe to repeat. It adds to the record: "done",
 * more "alarms", and under "kept" the paths of the host that did not get the sandbox's version.
 */
bool handover_run(const struct paths *paths, const struct spec *spec, const char *folder,
                  struct err *err);
