/* What clients and the server say to each other; docs/protocol.md lists the JSON messages. */
#pragma once

enum {
    PROTO_VERSION = 1,
    PROTO_PASTE_MAX = 16 << 20,
    PROTO_FRAME_MAX = PROTO_PASTE_MAX + 64,
    PROTO_PANES_MAX = 64, /* visible in one cockpit */
    PROTO_BEAT_MS = 500,
};

/* A frame of an unknown type is ignored. */
enum proto_type {
    PROTO_JSON = 1,
    /* From the server. */
    PROTO_SCREEN,    /* one pane's changes: screen.h */
    PROTO_PAINT,     /* the end of a batch of screens, answered by PROTO_READY */
    PROTO_TEXT,      /* a piece of what the next reply is about */
    PROTO_PIPES,     /* carries a piped process's three descriptors */
    PROTO_CLIPBOARD, /* u32 session, then the bytes */
    /* From a client. All but the first begin with a u32 session. */
    PROTO_READY = 64,
    PROTO_KEY,   /* vt_key_write */
    PROTO_MOUSE, /* vt_mouse_write */
    PROTO_FOCUS, /* u8 */
    PROTO_PASTE, /* the text */
    PROTO_TYPE,  /* bytes to pass as they are */
    /* Between a client and a bridge, either way: u8 descriptor, then its bytes, or none at its end.
     */
    PROTO_STREAM = 128,
    PROTO_BEAT, /* u32 count, from a bridge; the client sends it back */
};
