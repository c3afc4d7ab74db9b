/* One multiplexer with some panes, in a home of its own. */
#pragma once

#include "backend/base/strv.h"
#include "tests/bench/load.h"
#include "tests/bench/terminal.h"

enum peer_id {
    ABX,
    TMUX,
    SCREEN,
    ZELLIJ,
    BARE,
    PEERS
};
/* Sets of peers. */
enum {
    EVERY_PEER = (1 << PEERS) - 1,
    MULTIPLEXERS = (1 << BARE) - 1
};
enum {
    SCENE_PANES_MAX = 100
};

struct scene {
    enum peer_id peer;
    char *home;
    struct strv env;
    struct strv panes[SCENE_PANES_MAX]; /* each one's command */
    int pane_count;
    int visible; /* the first one or two panes, side by side; the first has the focus */
    int history;
    int reports; /* the pipe that the panes report to */
    bool started;
    struct terminal *terminal; /* NULL while detached */
    struct scene *next;
};

struct peer {
    const char *name, *version_flag;
    /* Starts the panes, if that needs no terminal, and gives the command that shows them. */
    void (*start)(struct scene *scene, struct strv *argv);
    void (*attach)(struct scene *scene, struct strv *argv);
    void (*stop)(struct scene *scene);
};

extern const struct peer peers[PEERS];

/* Prints which are installed. */
void peers_find(void);
bool peer_in(enum peer_id peer, unsigned set);

struct scene *scene_new(enum peer_id peer);
/* Adds `count` panes that run a load. `files` ends with NULL, or is NULL. */
void scene_add(struct scene *scene, int count, const char *kind, char *const *files);
/* Starts and attaches, and waits for the first report of every pane. */
void scene_start(struct scene *scene);
struct load_report scene_await_report(struct scene *scene);
void scene_attach(struct scene *scene);
void scene_detach(struct scene *scene);
/* Stops every scene, and ends whatever they leave running. */
void scene_close_all(void);

/* Runs a command in the scene's environment. A failure ends the run, unless it is ending anyway. */
void scene_run(const struct scene *scene, const struct strv *argv, struct buf *out);
void scene_run_words(const struct scene *scene, struct buf *out, const char *const *words);
#define SCENE_RUN(scene, out, ...) \
    scene_run_words(scene, out, (const char *const[]){__VA_ARGS__, NULL})
