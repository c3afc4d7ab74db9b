/* What the filter and its monitor say to each other, in one packet each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum message_type {
    /* From the filter, which keeps a request waiting until the answer. */
    MESSAGE_INDEX,      /* `path` is about to become the index of the git directory `other` */
    MESSAGE_PACK_INDEX, /* `path` is about to become the pack's index `other` */
    MESSAGE_SETTINGS,   /* `path` is a config file whose copy is not in step */
    MESSAGE_WORKTREE,   /* `path` is the git directory of a new worktree */
    MESSAGE_HEAD_MOVED,
    MESSAGE_FILE_CALL, /* a protect_request: `number` is its verb */
    MESSAGE_REFUSED,   /* `other` is why */
    /* From the filter, with no answer. */
    MESSAGE_CHANGED, /* something that is held */
    /* From the monitor. */
    MESSAGE_ANSWER, /* `number` is an errno; `mode` is whether HEAD_MOVED is wanted */
    MESSAGE_VIEW    /* `number` is its kind, and `other` its repository or "" */
};

struct message {
    enum message_type type;
    uint32_t slot, number, mode;
    uint32_t pid;       /* of the caller in the sandbox, as the host knows it */
    char *path, *other; /* NULL is sent as "" */
};

bool message_send(int socket, const struct message *message, int flags);
/* False if none is there, with errno EAGAIN unless the other end has gone. */
bool message_receive(int socket, struct message *message);
void message_free(struct message *message);
