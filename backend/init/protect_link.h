/* abx-init's end of the connection to abx-protect, which mounts the filter from outside. */
#pragma once

#include "backend/init/file_calls.h"

void protect_link_obey(struct file_calls *files, int socket, uint8_t type, struct reader *payload);
/*
 * Takes over a descriptor that came with a request. abx-protect's is the filter's /dev/fuse: while
 * we hold it, the sandbox waits for a filter that has died, and its calls do not fail.
 */
void protect_link_keep(bool from_protect, int fd);
