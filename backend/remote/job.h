/* The bridge's side of "abx-tui --host HOST COMMAND": that command, and its streams as frames. */
#pragma once

#include "backend/base/paths.h"
#include "backend/proto/conn.h"

enum {
    JOB_INPUT_WINDOW = 1 << 20, /* what a client may send beyond the last "taken" */
    JOB_BACKLOG_MAX = 256 << 10 /* of the client, past which no more output is read */
};

struct job;

/* For a "run" request. It tells the client itself when the command has exited. */
struct job *job_start(uv_loop_t *loop, const struct paths *paths, struct conn *client,
                      json_object *request, struct err *err);
/* Ends the command, if it still runs. NULL is allowed. */
void job_free(struct job *job);

/* A stream frame from the client. */
void job_stream(struct job *job, struct reader *payload);
/* The client's backlog has gone. */
void job_resume(struct job *job);
void job_signal(struct job *job, int64_t number);
/* The answer to what the command has asked. False when there is no command. */
bool job_tell(struct job *job, json_object *answer);
/* Hands over the request that the command left for a cockpit to send, or gives NULL. */
json_object *job_take_held(struct job *job);
