/* Opening a link to another machine's server, through ssh and the bridge there. */
#pragma once

#include "backend/client/link.h"
#include "backend/remote/machine.h"

enum dial_trouble {
    DIAL_UNREACHABLE, /* it may pass by itself */
    DIAL_SILENT,      /* so may this: the time ran out */
    DIAL_HOST_KEY,
    DIAL_LOGIN,
    DIAL_PROGRAM /* abx-tui is missing there, or does not speak with this one */
};

enum {
    DIAL_REFUSED_MS = 300000 /* a refused login that is repeated sooner can lock the user out */
};

struct dial_failure {
    enum dial_trouble trouble;
    const char *brief; /* a word or two, static */
    struct err why;    /* clean; it names the host and the remedy */
};

struct dial_options {
    const struct machine *machine; /* it is copied */
    bool prompts;                  /* ssh may ask on the terminal; never once a cockpit is drawn */
    const char *policy_dir;        /* optional: a folder here whose policy holds there too */
    bool for_command;              /* it may only run a command, so no server is started yet */
    bool unshared;                 /* it leaves the user's shared connection aside */
    const char *control_path; /* optional: it makes a connection of its own, with this socket */
    bool *refused; /* optional, for dial_wait: whether only the user can mend its failure */
    /*
     * Called once, never from inside dial_start, with a link or else a failure. The dial is gone
     * afterwards. The link is used as a local one is, and closing it ends ssh.
     */
    void (*done)(void *context, struct link *link, const struct dial_failure *failure);
    void *context;
};

struct dial;

/* Never blocks, and gives up by itself. `loop` and `paths` must outlive the link. */
struct dial *dial_start(uv_loop_t *loop, const struct paths *paths,
                        const struct dial_options *options);
/* `done` is not called. NULL is allowed. */
void dial_cancel(struct dial *dial);
/* Asks ssh to end. `done` is still called. */
void dial_interrupt(struct dial *dial);
/* For commands: turns the loop until it is done. */
struct link *dial_wait(uv_loop_t *loop, const struct paths *paths, struct dial_options options,
                       struct err *err);

/* Where the link leads, or NULL for this machine. */
const struct machine *dial_machine(const struct link *link);
/* The user's home folder there, as that machine says. */
const char *dial_home(const struct link *link);
/* NULL, or a sentence about a version there that differs from this one. */
const char *dial_version_note(const struct link *link);
/* Whether it was lost because nothing came any more. */
bool dial_fell_silent(const struct link *link);
/* `hear` is given each JSON message on that link, whoever listens to it. */
void dial_overhear(struct link *link, void (*hear)(void *context, json_object *message),
                   void *context);
