#include "tests/bench/work.h"

#include <json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "backend/base/file.h"
#include "tests/bench/bench.h"

enum {
    STREAM_SIZE = 8 << 20,
    LINE_COLS = 80
};

static const char vocabulary[] =
    "the of and to in is for with that not on from error warning note file line test tests passed "
    "failed running function return value expected found missing unused variable import module "
    "const static struct void int string request response server client session handler config "
    "build compile link target cache update create delete read write open close buffer length "
    "index result context timeout retry connection token user message commit branch merge change "
    "added removed check should would because before after when while each already cannot invalid "
    "argument default option package version install dependency source output input parse format ";

static uint64_t seed;

static unsigned pick(unsigned count)
{
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (seed >> 33) % count;
}

static void add_word(struct buf *out)
{
    const char *word = vocabulary + pick(sizeof vocabulary - 1);
    while (word > vocabulary && word[-1] != ' ')
        word--;
    buf_add(out, word, strcspn(word, " "));
}

/* Numbers and hashes keep it from compressing better than a real log does. */
static void add_token(struct buf *out)
{
    unsigned kind = pick(16);
    if (kind == 0) {
        buf_printf(out, "%07x", pick(1 << 28));
    } else if (kind == 1) {
        buf_printf(out, "%u", pick(10000));
    } else if (kind == 2) {
        add_word(out);
        buf_u8(out, '/');
        add_word(out);
        buf_printf(out, ".c:%u", pick(900));
    } else {
        add_word(out);
    }
    buf_u8(out, ' ');
}

static void add_plain_line(struct buf *out)
{
    size_t end = out->len + LINE_COLS;
    while (out->len < end)
        add_token(out);
    out->len = end - 1;
    buf_puts(out, ".\r\n");
}

/* A new style for every word, in all three kinds of colour. */
static void add_sgr_line(struct buf *out)
{
    for (int i = 0; i < 12; i++) {
        unsigned kind = pick(3), color = pick(1 << 24);
        if (kind == 0)
            buf_printf(out, "\033[%u;%um", 1 + color % 4, 31 + color / 4 % 7);
        else if (kind == 1)
            buf_printf(out, "\033[38;5;%u;48;5;%um", color & 0xff, color >> 16);
        else
            buf_printf(out, "\033[38;2;%u;%u;%um", color >> 16, color >> 8 & 0xff, color & 0xff);
        add_token(out);
        buf_puts(out, "\033[0m");
    }
    buf_puts(out, "\r\n");
}

static void add_cjk_line(struct buf *out)
{
    static const char *const emoji[] = {"😀", "🚀", "✅", "👍🏽", "🇯🇵", "❤\ufe0f", "👩\u200d💻"};
    for (int i = 0; i < LINE_COLS / 2; i++) {
        unsigned kind = pick(20);
        int32_t code = (int32_t)(kind < 8 ? 0x3042 + pick(80) : 0x4e00 + pick(3000));
        if (kind == 0)
            buf_puts(out, emoji[pick(COUNT(emoji))]);
        else
            out->len += utf8proc_encode_char(code, (uint8_t *)buf_room(out, 4));
    }
    buf_puts(out, "\r\n");
}

static void add_output(void *context, double gap, const char *bytes, size_t len)
{
    (void)gap;
    buf_add(context, bytes, len);
}

static void add_recordings(struct buf *out)
{
    AUTO_STRV struct strv paths = {0};
    work_recordings(&paths);
    for (size_t i = 0; i < paths.len; i++)
        if (!work_play(paths.items[i], add_output, out))
            bench_die("cannot read %s", paths.items[i]);
}

static char *save(const struct buf *bytes)
{
    static int count;
    struct err err;
    char *path = xasprintf("%s/work%d", bench.scratch, count++);
    if (!file_replace(path, bytes->data, bytes->len, 0600, false, &err))
        bench_die("%s", err.text);
    return path;
}

char *work_stream(enum work_kind kind, size_t *size)
{
    static void (*const add[])(struct buf *) = {add_plain_line, add_sgr_line, add_cjk_line,
                                                add_recordings};
    AUTO_BUF struct buf bytes = {0};
    for (seed = kind; bytes.len < STREAM_SIZE;)
        add[kind](&bytes);
    *size = bytes.len;
    return save(&bytes);
}

char *work_lines(int count)
{
    AUTO_BUF struct buf bytes = {0};
    for (seed = 0; count > 0; count--)
        add_plain_line(&bytes);
    return save(&bytes);
}

void work_recordings(struct strv *paths)
{
    AUTO_STRV struct strv names = {0};
    AUTO_FREE char *folder = realpath(bench.recordings, NULL);
    if (folder)
        file_list(folder, &names);
    for (size_t i = 0; i < names.len; i++) {
        const char *extension = strrchr(names.items[i], '.');
        if (extension && strcmp(extension, ".cast") == 0)
            strv_addf(paths, "%s/%s", folder, names.items[i]);
    }
    if (!paths->len)
        bench_die("ABX_RECORDINGS names %s, which holds no .cast file", bench.recordings);
}

bool work_play(const char *path,
               void (*output)(void *context, double gap, const char *bytes, size_t len),
               void *context)
{
    AUTO_FREE char *line = NULL;
    FILE *cast = fopen(path, "r");
    if (!cast)
        return false;
    double before = -1;
    for (size_t room = 0; getline(&line, &room, cast) > 0;) {
        json_object *event = json_tokener_parse(line);
        if (json_object_is_type(event, json_type_array) && json_object_array_length(event) == 3 &&
            strcmp(json_object_to_json_string(json_object_array_get_idx(event, 1)), "\"o\"") == 0) {
            double time = json_object_get_double(json_object_array_get_idx(event, 0));
            json_object *data = json_object_array_get_idx(event, 2);
            output(context, before < 0 ? 0 : time - before, json_object_get_string(data),
                   json_object_get_string_len(data));
            before = time;
        }
        json_object_put(event);
    }
    fclose(cast);
    return before >= 0;
}
