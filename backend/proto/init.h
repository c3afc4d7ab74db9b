/*
 * What the server and abx-init say to each other. Each process has a connection of its own, which
 * begins with INIT_SPAWN or INIT_ADOPT. A running abx-init is never upgraded, so this only grows.
 */
#pragma once

#include "backend/base/strv.h"
#include "vt/buf.h"

enum {
    INIT_VERSION = 2,
    INIT_KEEPS_PIPES = 2, /* from which version a first process on pipes can be adopted */
    INIT_SHARES_RING = 2, /* from which version a server can use the ring of this one */
    INIT_LISTEN_FD = 3,
    INIT_REQUEST_MAX = 4 << 20,
    INIT_REPORT_MAX = 1024,
    INIT_COMMAND_LINE_MAX = 700,
    INIT_ASKS_MAX = 32,       /* execs that wait for an answer */
    INIT_STRINGS_MAX = 65536, /* arguments; and a quarter as many variables */
    INIT_GRACE_MS = 2000,     /* between asking processes to end and killing them */
};

enum init_type {
    /* From the server. */
    INIT_SPAWN = 1, /* struct init_spawn */
    INIT_ADOPT,     /* u32 tag: a process that an earlier server started */
    INIT_SIGNAL,    /* u8 signal, for its process group */
    INIT_RELEASE,   /* end it and forget it; for the first process, end everything */
    INIT_RULES,     /* strings: the block rules from now on, if there is a filter */
    /* From the proxy, on a connection of its own that lasts as long as abx-init. */
    INIT_BRIDGE, /* asks for INIT_LISTENER, which comes once the first process is asked for */
    INIT_DIAL,   /* u32 tag, u32 port: connect to that port of the sandbox's loopback */
    /* From the server again. */
    INIT_LINE,   /* on a connection of its own: asks for INIT_LINE_MADE */
    INIT_ANSWER, /* u32 id of an INIT_ASKED, u8 whether it may run */
    /* From abx-protect, on a connection of its own that lasts as long as abx-init. */
    INIT_PROTECT,         /* asks for INIT_NAMESPACES */
    INIT_PROTECTED_PATHS, /* strings, twice: those of struct file_calls */
    INIT_KEEP_FUSE,       /* with the filter's /dev/fuse, for the next; file calls are then held */
    INIT_TELL,            /* u32 process id, text: for its standard error */
    /* From abx-init. */
    /* u8 version, u8 has a filter, u8 Landlock's version; with a pty and a ring, or 3 pipes */
    INIT_STARTED = 64,
    INIT_FAILED,  /* text */
    INIT_STOPPED, /* it is suspended */
    INIT_EXITED,  /* u8 exit code, 128 + n for a signal */
    /* Only with a filter, and only to the first process's connection. */
    INIT_DENIED,       /* blob rule, blob command line */
    INIT_DENIALS_LOST, /* u32 how many since the last such report */
    /* Only to the proxy. */
    INIT_LISTENER, /* with the socket that listens on the sandbox's loopback */
    INIT_DIALLED,  /* u32 tag, u32 errno; with a connected socket if that is 0 */
    /* To the server again; the last two as for INIT_DENIED. */
    INIT_LINE_MADE,  /* with the socket for abx-guard */
    INIT_ASKED,      /* u32 id, blob rule, blob command line; repeated for each new server */
    INIT_ASK_GONE,   /* u32 id: its caller no longer waits */
    INIT_READ_AHEAD, /* the server was too slow, so there is output in the ring that it has not seen
                      */
    /* Only to abx-protect. */
    INIT_NAMESPACES, /* with the user and the mount namespace, and what INIT_KEEP_FUSE brought */
    INIT_TOLD,
};

struct init_spawn {
    uint32_t tag;
    bool first; /* the session's own process, whose folder and environment the later ones get */
    bool pipes;
    unsigned version; /* the server's INIT_VERSION, as read */
    unsigned cols, rows, umask;
    unsigned proxy_port; /* 0, or where to listen for the proxy before anything runs */
    char *cwd;
    struct strv argv, env;
    struct strv rules;    /* block rules; the first process's bind the later ones too */
    struct strv asks;     /* likewise: rules for commands that wait for the user's answer */
    struct strv writable; /* unless empty, Landlock keeps writes below these */
};

void init_spawn_write(const struct init_spawn *spawn, struct buf *out);
/* Free it whatever the result. */
bool init_spawn_read(struct reader *in, struct init_spawn *spawn);
void init_spawn_free(struct init_spawn *spawn);

void init_rules_write(const struct strv *rules, struct buf *out);
/* Free them whatever the result. */
bool init_rules_read(struct reader *in, struct strv *rules);
