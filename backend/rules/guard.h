/*
 * What abx-guard says and hears, in the frames of proto/wire.h. Its standard input is its first
 * connection to a server. It may be older or newer than the server, so this only grows.
 */
#pragma once

enum {
    GUARD_VERSION = 1,
    GUARD_FRAME_MAX = 32 << 10
};

/* Denials go to the server as abx-init's do, as INIT_DENIED and INIT_DENIALS_LOST. */
enum guard_type {
    /* From the server. */
    GUARD_ATTACH = 1, /* with a socket on which later servers will call, and abx-init's line */
    GUARD_RULES,      /* strings: the block rules from now on */
    /* To the server. */
    GUARD_HELLO = 128, /* u8 version; until it comes, sudo may still be reading a password */
    GUARD_APPLIED,     /* for each GUARD_RULES, once they are in force */
    GUARD_DONE,        /* the container has ended, and so does the guard */
    /* Down the line, which carries a frame in each packet, and from which the guard never reads. */
    GUARD_KEEP, /* with the program's two links: the rules hold while either end has them */
    GUARD_TELL  /* varint inode and varint mode of a caller's stderr, u8 too long, blob rule */
};
