/* A whole server in this process, whose sessions have ptys but no programs. None can start. */
#pragma once

#include "backend/server/client.h"

/* The ends that abx-init and the program would have. */
struct rig_session {
    int init, master, slave, ring;
};

/* In a scratch folder, which lasts as long as the process. */
const struct paths *rig_paths(void);
/* `spec` is JSON. The session is waiting for abx-init's first report. */
void rig_open(struct server *server, uint32_t id, const char *spec, struct rig_session *ends);
void rig_close(const struct rig_session *ends);
/* Ends the server, runs its loop dry and removes what it stored. */
void rig_finish(struct server *server);
/* Sends a frame, or what the socket takes of it. */
void rig_put(int fd, uint8_t type, const void *bytes, size_t len, const int *fds, size_t count);
/* Appends what can be read without waiting. */
void rig_drain(int fd, struct buf *out);
