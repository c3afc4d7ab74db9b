/* Nested splits of sessions, and the rectangles that they come to. These are pure functions. */
#pragma once

#include "backend/base/js.h"
#include "backend/proto/proto.h"
#include "tui/term/frame.h"

enum side {
    SIDE_LEFT,
    SIDE_RIGHT,
    SIDE_UP,
    SIDE_DOWN
};

/* NULL is the empty tree. A session is in a tree at most once. */
struct tree {
    uint64_t session; /* 0 for a split */
    struct tree *first, *second;
    bool stacked; /* one above the other */
    int share;    /* of the first, in thousandths */
};

struct seat {
    uint64_t session;
    struct rect area; /* its title row included; one column lies between neighbours */
};

struct places {
    struct seat items[PROTO_PANES_MAX];
    size_t count;
};

struct tree *tree_leaf(uint64_t session);
/* Rows of at most `per_row` equal panes. */
struct tree *tree_grid(const uint64_t *sessions, size_t count, size_t per_row);
void tree_free(struct tree *tree);

size_t tree_count(const struct tree *tree);
struct tree *tree_find(struct tree *tree, uint64_t session);
/* Puts `session` to the right of `beside`, or below it. */
void tree_split(struct tree *tree, uint64_t beside, uint64_t session, bool stacked);
/* Returns a session of the part that takes its place, or 0. */
uint64_t tree_remove(struct tree **tree, uint64_t session);
/* Moves the nearest divider of `session` by `cells` towards `side`. */
void tree_nudge(struct tree *tree, struct rect area, uint64_t session, enum side side, int cells);

/* Exchanges the places of two sessions. */
void tree_swap(struct tree *tree, uint64_t one, uint64_t other);
/* Moves the divider at `from` towards `to`, and sets `to` to where it got. False when there is
 * none. */
bool tree_drag(struct tree *tree, struct rect area, int from_x, int from_y, int *to_x, int *to_y);

/* In reading order. */
void tree_place(const struct tree *tree, struct rect area, struct places *places);
/* The session next to `session` on that side, or 0. */
uint64_t places_neighbour(const struct places *places, uint64_t session, enum side side);
bool rect_contains(struct rect area, int x, int y);

json_object *tree_to_json(const struct tree *tree);
/* Leaves out whatever does not make sense. */
struct tree *tree_from_json(json_object *json);
