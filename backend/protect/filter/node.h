/*
 * The files that the sandbox's kernel knows by number. The table lies in a mapped file, so that a
 * filter that replaces a dead one goes on with it. Descriptors are only a cache.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    NODE_ROOT = 1,
    NODES_MAX = 1 << 19
};

struct node {
    uint64_t lookups;  /* by the kernel */
    uint64_t identity; /* of the file; a folder is known by its path alone */
    uint64_t view;
    uint32_t parent;
    uint32_t type; /* 0 for a free place */
    bool named;    /* it still has that name in its parent */
    bool own;      /* this sandbox made it, and may write it or take it away */
    bool frozen;   /* it is being checked, or has been, so no more writing */
    bool copy;     /* the file is in a layer */
    char name[NAME_MAX + 1];
    bool lasting; /* it is an object, so the kernel may keep its attributes */
    bool written; /* the sandbox made or wrote it, and may still have it open whatever its mode */
};

struct nodes;

/* The table takes the file from `offset` on, which is a multiple of the page size. NULL on failure.
 */
struct nodes *nodes_open(int file, off_t offset, size_t descriptors);
void nodes_close(struct nodes *nodes);

/* Each gives NULL if there is none. */
struct node *node_by_number(struct nodes *nodes, uint64_t number);
struct node *node_by_name(struct nodes *nodes, const struct node *parent, const char *name);
/* The one after `node`, or the first for NULL. */
struct node *node_next(struct nodes *nodes, const struct node *node);
uint64_t node_number(const struct nodes *nodes, const struct node *node);

/* It takes the name from whichever had it. NULL when the table is full. */
struct node *node_add(struct nodes *nodes, struct node *parent, const char *name, mode_t type);
void node_move(struct nodes *nodes, struct node *node, struct node *parent, const char *name);
/* Its file has gone, or has been replaced. It may be freed. NULL is allowed. */
void node_unname(struct nodes *nodes, struct node *node);
/* It may be freed. */
void node_forget(struct nodes *nodes, struct node *node, uint64_t lookups);

/* Takes over `fd`, which is opened with O_PATH, O_RDONLY or O_RDWR as `mode` says. */
void node_set_fd(struct nodes *nodes, const struct node *node, int fd, int mode);
/* Borrowed. It is opened again if it cannot do `mode`. -1, with errno ESTALE if there is none. */
int node_fd(struct nodes *nodes, const struct node *node, int mode);
/* The host cannot run a file that is open for writing. */
void node_stop_writing(struct nodes *nodes, const struct node *node);
/* Lets go of files that the host deleted long ago, and whose space the descriptors would keep. */
void nodes_close_deleted(struct nodes *nodes);
