/* The host's side of the filter's tests: a scratch project, and what must stay true of it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct filter_bytes {
    const char *data;
    size_t len;
};
#define BYTES(literal)               \
    {                                \
        literal, sizeof(literal) - 1 \
    }

/* Objects with no content, by their ids and as loose files. The project has the tree. */
#define TREE_ID "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
#define TREE_FILE "objects/4b/825dc642cb6eb9a060e54bf8d69288fbee4904"
#define TREE_BYTES "x\234+)JMU0`\0\0\n,\2\1"
#define BLOB_FILE "objects/e6/9de29bb2d1d6434b8b29ae775ad8c2e48c5391"
#define BLOB_BYTES "x\234K\312\311OR0`\0\0\t\260\1\360"
#define HEAD_TEXT "ref: refs/heads/main\n"
/* What an index may not name. */
#define ESCAPING_PATH "../evil"

/* Makes it anew, and gives the folder that holds "project", "state" and "outside". */
const char *filter_host_reset(void);
/* What is wrong there, or NULL. The caller frees it. */
char *filter_host_fault(void);
