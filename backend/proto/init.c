#include "backend/proto/init.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static void write_strings(const struct strv *list, struct buf *out)
{
    buf_varint(out, list->len);
    for (size_t i = 0; i < list->len; i++)
        buf_blob(out, list->items[i], strlen(list->items[i]));
}

static char *read_string(struct reader *in, size_t max)
{
    size_t len;
    const char *text = reader_blob(in, max, &len);
    return xstrndup(text, len);
}

static void read_strings(struct reader *in, size_t max, struct strv *list)
{
    for (size_t left = reader_varint(in, max); left > 0 && !in->bad; left--)
        strv_take(list, read_string(in, INIT_REQUEST_MAX));
}

void init_rules_write(const struct strv *rules, struct buf *out)
{
    write_strings(rules, out);
}

bool init_rules_read(struct reader *in, struct strv *rules)
{
    read_strings(in, INIT_STRINGS_MAX, rules);
    return !in->bad;
}

void init_spawn_write(const struct init_spawn *spawn, struct buf *out)
{
    buf_u32(out, spawn->tag);
    buf_u8(out, spawn->first | spawn->pipes << 1);
    buf_varint(out, spawn->cols);
    buf_varint(out, spawn->rows);
    buf_varint(out, spawn->umask);
    buf_blob(out, spawn->cwd, spawn->cwd ? strlen(spawn->cwd) : 0);
    write_strings(&spawn->argv, out);
    write_strings(&spawn->env, out);
    init_rules_write(&spawn->rules, out);
    buf_varint(out, spawn->proxy_port);
    write_strings(&spawn->asks, out);
    write_strings(&spawn->writable, out);
    buf_varint(out, INIT_VERSION);
}

bool init_spawn_read(struct reader *in, struct init_spawn *spawn)
{
    *spawn = (struct init_spawn){.tag = reader_u32(in)};
    uint8_t flags = reader_u8(in);
    spawn->first = flags & 1;
    spawn->pipes = flags & 2;
    spawn->cols = reader_varint(in, USHRT_MAX);
    spawn->rows = reader_varint(in, USHRT_MAX);
    spawn->umask = reader_varint(in, 0777);
    spawn->cwd = read_string(in, PATH_MAX);
    read_strings(in, INIT_STRINGS_MAX, &spawn->argv);
    read_strings(in, INIT_STRINGS_MAX / 4, &spawn->env);
    init_rules_read(in, &spawn->rules);
    spawn->proxy_port = reader_varint(in, USHRT_MAX);
    read_strings(in, INIT_STRINGS_MAX, &spawn->asks);
    read_strings(in, INIT_STRINGS_MAX, &spawn->writable);
    spawn->version = in->left ? reader_varint(in, UINT32_MAX) : 1;
    return !in->bad && spawn->argv.len > 0;
}

void init_spawn_free(struct init_spawn *spawn)
{
    free(spawn->cwd);
    strv_free(&spawn->argv);
    strv_free(&spawn->env);
    strv_free(&spawn->rules);
    strv_free(&spawn->asks);
    strv_free(&spawn->writable);
    *spawn = (struct init_spawn){0};
}
