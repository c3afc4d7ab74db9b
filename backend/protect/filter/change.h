/* What the requests that change something share. Each function gives 0 or an errno. */
#pragma once

#include "backend/protect/filter/target.h"

/* Gives the file a copy in its layer, and has the node stand for that. */
int change_copy_up(struct fs *fs, const struct target *target);
/* After a file's content has changed. */
int change_done(struct fs *fs, const struct target *target);
/* Whether something of this type may come to be there. */
int change_check_new(struct fs *fs, const struct target *target, mode_t type);
/* Removes a file. Its node is left alone. */
int change_unlink(struct fs *fs, const struct target *target);
