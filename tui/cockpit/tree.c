#include "tui/cockpit/tree.h"

#include <stdlib.h>

enum {
    WHOLE = 1000,
    SHARE_MIN = 10
};

struct tree *tree_leaf(uint64_t session)
{
    struct tree *leaf = xcalloc(1, sizeof *leaf);
    leaf->session = session;
    return leaf;
}

static struct tree *join(struct tree *first, struct tree *second, bool stacked, int share)
{
    if (!first || !second)
        return first ? first : second;
    struct tree *split = tree_leaf(0);
    *split = (struct tree){0, first, second, stacked, iclamp(share, SHARE_MIN, WHOLE - SHARE_MIN)};
    return split;
}

struct tree *tree_grid(const uint64_t *sessions, size_t count, size_t per_row)
{
    if (count <= 1)
        return count ? tree_leaf(*sessions) : NULL;
    bool stacked = count > per_row;
    size_t parts = stacked ? (count + per_row - 1) / per_row : count;
    size_t taken = (count + parts - 1) / parts;
    return join(tree_grid(sessions, taken, per_row),
                tree_grid(sessions + taken, count - taken, per_row), stacked, WHOLE / (int)parts);
}

void tree_free(struct tree *tree)
{
    if (!tree)
        return;
    tree_free(tree->first);
    tree_free(tree->second);
    free(tree);
}

size_t tree_count(const struct tree *tree)
{
    return !tree ? 0 : tree->session ? 1 : tree_count(tree->first) + tree_count(tree->second);
}

struct tree *tree_find(struct tree *tree, uint64_t session)
{
    if (!tree || tree->session)
        return tree && tree->session == session ? tree : NULL;
    struct tree *found = tree_find(tree->first, session);
    return found ? found : tree_find(tree->second, session);
}

void tree_split(struct tree *tree, uint64_t beside, uint64_t session, bool stacked)
{
    struct tree *leaf = tree_find(tree, beside);
    if (leaf)
        *leaf = (struct tree){0, tree_leaf(beside), tree_leaf(session), stacked, WHOLE / 2};
}

uint64_t tree_remove(struct tree **tree, uint64_t session)
{
    struct tree *node = *tree;
    if (!tree_find(node, session))
        return 0;
    if (node->session) {
        free(node);
        *tree = NULL;
        return 0;
    }
    uint64_t heir =
        tree_remove(tree_find(node->first, session) ? &node->first : &node->second, session);
    if (node->first && node->second)
        return heir;
    const struct tree *rest = *tree = node->first ? node->first : node->second;
    free(node);
    while (rest && !rest->session)
        rest = rest->first;
    return rest ? rest->session : 0;
}

static int length_of(const struct tree *split, struct rect area)
{
    return imax(0, split->stacked ? area.rows : area.cols - 1);
}

static void divide(const struct tree *split, struct rect area, struct rect parts[2])
{
    int length = length_of(split, area);
    int first = iclamp((length * split->share + WHOLE / 2) / WHOLE, imin(1, length), length - 1);
    parts[0] = parts[1] = area;
    if (split->stacked) {
        parts[0].rows = first;
        parts[1].y += first;
        parts[1].rows = length - first;
    } else {
        parts[0].cols = first;
        parts[1].x += imin(first + 1, area.cols);
        parts[1].cols = length - first;
    }
}

static bool move_divider(struct tree *split, struct rect area, int cells)
{
    struct rect parts[2];
    int length = length_of(split, area);
    if (length < 4)
        return false;
    divide(split, area, parts);
    int first = iclamp((split->stacked ? parts[0].rows : parts[0].cols) + cells, 2, length - 2);
    split->share = iclamp((first * WHOLE + length / 2) / length, SHARE_MIN, WHOLE - SHARE_MIN);
    return true;
}

static bool nudge(struct tree *tree, struct rect area, uint64_t session, bool stacked, int cells)
{
    if (tree->session)
        return false;
    struct rect parts[2];
    divide(tree, area, parts);
    bool in_first = tree_find(tree->first, session) != NULL;
    if (nudge(in_first ? tree->first : tree->second, parts[!in_first], session, stacked, cells))
        return true;
    return tree->stacked == stacked && move_divider(tree, area, cells);
}

void tree_nudge(struct tree *tree, struct rect area, uint64_t session, enum side side, int cells)
{
    if (tree_find(tree, session))
        nudge(tree, area, session, side >= SIDE_UP,
              side == SIDE_LEFT || side == SIDE_UP ? -cells : cells);
}

void tree_swap(struct tree *tree, uint64_t one, uint64_t other)
{
    struct tree *first = tree_find(tree, one), *second = tree_find(tree, other);
    if (first && second) {
        first->session = other;
        second->session = one;
    }
}

/* Between stacked panes, the lower one's title row is the divider. */
bool tree_drag(struct tree *tree, struct rect area, int from_x, int from_y, int *to_x, int *to_y)
{
    if (!tree || tree->session || !rect_contains(area, from_x, from_y))
        return false;
    struct rect parts[2];
    divide(tree, area, parts);
    if (tree->stacked ? from_y != parts[1].y : from_x != parts[1].x - 1)
        return tree_drag(tree->first, parts[0], from_x, from_y, to_x, to_y) ||
               tree_drag(tree->second, parts[1], from_x, from_y, to_x, to_y);
    move_divider(tree, area, tree->stacked ? *to_y - from_y : *to_x - from_x);
    divide(tree, area, parts);
    *to_x = tree->stacked ? from_x : parts[1].x - 1;
    *to_y = tree->stacked ? parts[1].y : from_y;
    return true;
}

static void place(const struct tree *tree, struct rect area, struct places *places)
{
    if (tree->session) {
        if (places->count < COUNT(places->items))
            places->items[places->count++] = (struct seat){tree->session, area};
        return;
    }
    struct rect parts[2];
    divide(tree, area, parts);
    place(tree->first, parts[0], places);
    place(tree->second, parts[1], places);
}

void tree_place(const struct tree *tree, struct rect area, struct places *places)
{
    places->count = 0;
    if (tree)
        place(tree, area, places);
}

bool rect_contains(struct rect area, int x, int y)
{
    return x >= area.x && x < area.x + area.cols && y >= area.y && y < area.y + area.rows;
}

uint64_t places_neighbour(const struct places *places, uint64_t session, enum side side)
{
    for (size_t i = 0; i < places->count; i++) {
        struct rect from = places->items[i].area;
        if (places->items[i].session != session)
            continue;
        int x = side == SIDE_LEFT ? from.x - 2 : from.x + (side == SIDE_RIGHT ? from.cols + 1 : 0);
        int y = side == SIDE_UP ? from.y - 1 : from.y + (side == SIDE_DOWN ? from.rows : 0);
        for (size_t j = 0; j < places->count; j++) {
            /* With its divider, so that no point falls between two panes. */
            struct rect area = places->items[j].area;
            area.cols++;
            if (rect_contains(area, x, y))
                return places->items[j].session;
        }
    }
    return 0;
}

json_object *tree_to_json(const struct tree *tree)
{
    if (!tree || tree->session)
        return tree ? json_object_new_int64((int64_t)tree->session) : NULL;
    json_object *split = json_object_new_object();
    js_set_bool(split, "stacked", tree->stacked);
    js_set_int(split, "share", tree->share);
    js_set(split, "first", tree_to_json(tree->first));
    js_set(split, "second", tree_to_json(tree->second));
    return split;
}

static struct tree *read_tree(json_object *json, struct places *seen)
{
    if (json_object_is_type(json, json_type_object)) {
        struct tree *first = read_tree(js_get(json, "first"), seen);
        return join(first, read_tree(js_get(json, "second"), seen), js_bool(json, "stacked"),
                    (int)js_int(json, "share", WHOLE / 2));
    }
    uint64_t session = (uint64_t)json_object_get_int64(json);
    for (size_t i = 0; i < seen->count; i++)
        if (seen->items[i].session == session)
            return NULL;
    if (session == 0 || seen->count == COUNT(seen->items))
        return NULL;
    seen->items[seen->count++].session = session;
    return tree_leaf(session);
}

struct tree *tree_from_json(json_object *json)
{
    struct places seen = {0};
    return read_tree(json, &seen);
}
