/* Reads a pty into its ring while the server is away or stands still, so that no program blocks. */
#pragma once

#include "backend/base/ring.h"

enum relief_stage {
    RELIEF_NONE,     /* there is no pty to read */
    RELIEF_RESTING,  /* output raises SIGIO */
    RELIEF_WATCHING, /* until `due_ms`: does the server show life? */
    RELIEF_HELPING,  /* it did not */
    RELIEF_ALONE,    /* there is no server */
};

/* All zeros does nothing. */
struct relief {
    enum relief_stage stage;
    struct ring ring;
    int pty;
    uint32_t looks; /* the server's, at the start of this stage */
    int64_t due_ms;
    bool waited; /* output already waited then */
    bool told;   /* the server has been sent INIT_READ_AHEAD in this stage */
};

/* The descriptors stay the caller's. */
void relief_start(struct relief *relief, int pty, int ring);
void relief_free(struct relief *relief);
void relief_server_came(struct relief *relief);
void relief_server_went(struct relief *relief);

/* What to wait on, or -1. */
int relief_fd(const struct relief *relief);
/* True when the server must be told of it. */
bool relief_read(struct relief *relief);
/* This pty, or another, has raised SIGIO. */
void relief_stirred(struct relief *relief, int64_t now_ms);
/* Returns the milliseconds until it is due again, or -1. `tell` is as relief_read's result. */
int relief_tick(struct relief *relief, int64_t now_ms, bool *tell);
