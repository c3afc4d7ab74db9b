#include "backend/init/caller.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/rules/rule.h"

enum {
    BLOCK = 1024 /* divides every page size, so that a block is readable whole or not at all */
};

/* Arguments mostly lie side by side, so the last block read serves many. */
struct window {
    int memory;
    bool filled;
    uint64_t start;
    char bytes[BLOCK];
};

/* The bytes from `address` to the end of its block, or NULL. */
static const char *view(struct window *window, uint64_t address, size_t *len)
{
    uint64_t start = address - address % BLOCK;
    if (!window->filled || window->start != start)
        window->filled = pread(window->memory, window->bytes, BLOCK, (off_t)start) == BLOCK;
    window->start = start;
    *len = BLOCK - address % BLOCK;
    return window->filled ? window->bytes + address % BLOCK : NULL;
}

/* Its first `max` bytes at most, or NULL. */
static char *read_string(struct window *window, uint64_t address, size_t max)
{
    AUTO_BUF struct buf text = {0};
    while (text.len < max) {
        size_t room;
        const char *bytes = view(window, address + text.len, &room);
        if (!bytes)
            return NULL;
        size_t len = strnlen(bytes, zmin(room, max - text.len));
        buf_add(&text, bytes, len);
        if (len < room)
            break;
    }
    return buf_take(&text);
}

static bool read_pointer(struct window *window, uint64_t address, size_t size, uint64_t *pointer)
{
    *pointer = 0;
    for (size_t i = 0, room; i < size; i++) {
        const char *byte = view(window, address + i, &room);
        if (!byte)
            return false;
        *pointer |= (uint64_t)(uint8_t)*byte << 8 * i;
    }
    return true;
}

static bool read_argv(struct window *strings, const struct held *held, struct call *call)
{
    struct window pointers = {.memory = strings->memory};
    size_t left = RULE_ARG_BYTES_MAX;
    for (size_t i = 0; held->argv && !call->cut; i++) {
        uint64_t at;
        if (!read_pointer(&pointers, held->argv + i * held->pointer_size, held->pointer_size, &at))
            return false;
        if (!at)
            break;
        char *arg = read_string(strings, at, i ? left : PATH_MAX);
        if (!arg)
            return false;
        strv_take(&call->argv, arg);
        if (i == 0)
            continue;
        size_t size = strlen(arg) + 1;
        call->cut = i > RULE_ARGS_MAX || size > left;
        left -= zmin(size, left);
    }
    if (call->argv.len == 0)
        strv_add(&call->argv, "");
    return true;
}

/* Unlike process_vm_readv, this fails on a page of a userfaultfd and does not wait for it. */
static int open_memory(const struct held *held)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/mem", held->thread);
    return open(path, O_RDONLY | O_CLOEXEC);
}

char *caller_read_path(const struct held *held, uint64_t address)
{
    AUTO_CLOSE int memory = open_memory(held);
    return memory < 0 ? NULL : read_string(&(struct window){.memory = memory}, address, PATH_MAX);
}

bool caller_read(const struct held *held, struct call *call)
{
    *call = (struct call){0};
    AUTO_CLOSE int memory = open_memory(held);
    struct window strings = {.memory = memory};
    call->path = memory < 0 ? NULL : read_string(&strings, held->path, PATH_MAX);
    return call->path && read_argv(&strings, held, call);
}

void call_free(struct call *call)
{
    free(call->path);
    strv_free(&call->argv);
    *call = (struct call){0};
}
