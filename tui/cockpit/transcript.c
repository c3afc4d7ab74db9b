#include "tui/cockpit/transcript.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "vt/row.h"

#define AUTO_LINE CLEANUP(line_free)

static void line_free(struct line *line)
{
    buf_free(&line->text);
}

void transcript_load(struct transcript *transcript, struct buf *bytes, int cols)
{
    struct buf rows = {0};
    size_t most = (TRANSCRIPT_HISTORY_MAX + VT_MAX_ROWS) * sizeof rows;
    transcript_free(transcript);
    for (struct reader in = reader_of(bytes->data, bytes->len);
         (in.left > 0 && !in.bad && rows.len < most) || rows.len == 0;) {
        struct buf row = {0};
        row.data = (char *)reader_blob(&in, VT_ROW_MAX, &row.len);
        buf_add(&rows, &row, sizeof row);
    }
    *transcript = (struct transcript){*bytes, (struct buf *)(void *)rows.data,
                                      (int)(rows.len / sizeof rows), iclamp(cols, 1, VT_MAX_COLS)};
    *bytes = (struct buf){0};
}

void transcript_free(struct transcript *transcript)
{
    buf_free(&transcript->bytes);
    free(transcript->rows);
    *transcript = (struct transcript){0};
}

void transcript_line(const struct transcript *transcript, int y, struct line *line)
{
    struct vt_row_reader row;
    int x = 0;
    line->text.len = line->cols = 0;
    vt_row_open(&row, transcript->rows[y].data, transcript->rows[y].len);
    while (x < transcript->cols && vt_row_next(&row)) {
        for (int i = 0; i < row.glyph.width; i++)
            line->starts[x++] = (int)line->text.len;
        buf_add(&line->text, row.glyph.text, row.glyph.len);
        if (row.wrapped || row.glyph.len != 1 || *row.glyph.text != ' ')
            line->cols = x;
    }
    line->starts[x] = (int)line->text.len;
    line->text.len = line->starts[line->cols];
    line->wrapped = row.wrapped && y + 1 < transcript->count;
    buf_str(&line->text);
}

int point_compare(struct point a, struct point b)
{
    return a.y != b.y ? a.y - b.y : a.x - b.x;
}

/* The column after the glyph at `x`. */
static int glyph_end(const struct line *line, int x)
{
    if (x >= line->cols)
        return line->cols;
    return x + 1 + (x + 1 < line->cols && line->starts[x + 1] == line->starts[x]);
}

void transcript_text(const struct transcript *transcript, struct point first, struct point last,
                     struct buf *out)
{
    AUTO_LINE struct line line = {0};
    for (int y = first.y; y <= last.y; y++) {
        transcript_line(transcript, y, &line);
        int from = line.starts[y == first.y ? imin(first.x, line.cols) : 0];
        int to = line.starts[y == last.y ? glyph_end(&line, last.x) : line.cols];
        buf_add(out, line.text.data + from, imax(0, to - from));
        if (y < last.y && !line.wrapped)
            buf_u8(out, '\n');
    }
}

/* Goes through the columns in reading order. A line that does not wrap ends in one blank. */
struct walk {
    const struct transcript *transcript;
    struct line line;
    struct point at;
};

static void walk_free(struct walk *walk)
{
    line_free(&walk->line);
}

static int last_column(const struct line *line)
{
    return imax(0, line->cols - line->wrapped);
}

static void walk_start(struct walk *walk, const struct transcript *transcript, struct point from)
{
    walk->transcript = transcript;
    transcript_line(transcript, from.y, &walk->line);
    walk->at = (struct point){imin(from.x, last_column(&walk->line)), from.y};
}

static bool walk_step(struct walk *walk, int step)
{
    int x = walk->at.x + step, y = walk->at.y + step;
    if (x >= 0 && x <= last_column(&walk->line)) {
        walk->at.x = x;
        return true;
    }
    if (y < 0 || y >= walk->transcript->count)
        return false;
    walk_start(walk, walk->transcript, (struct point){step > 0 ? 0 : VT_MAX_COLS, y});
    return true;
}

enum kind {
    BREAK,
    BLANK,
    WORD,
    OTHER
};

static enum kind walk_kind(const struct walk *walk)
{
    if (walk->at.x >= walk->line.cols)
        return BREAK;
    unsigned char first = walk->line.text.data[walk->line.starts[walk->at.x]];
    return first == ' ' ? BLANK : first >= 0x80 || first == '_' || isalnum(first) ? WORD : OTHER;
}

/* Moves on while the kind stays within these two, and stops at the last such place. */
static void walk_over(struct walk *walk, int step, enum kind low, enum kind high)
{
    while (walk_step(walk, step)) {
        if (walk_kind(walk) < low || walk_kind(walk) > high) {
            walk_step(walk, -step);
            return;
        }
    }
}

struct point transcript_word(const struct transcript *transcript, struct point from, int step,
                             bool end)
{
    CLEANUP(walk_free) struct walk walk = {0};
    walk_start(&walk, transcript, from);
    bool to_start = step > 0 && !end;
    if (to_start && walk_kind(&walk) > BLANK)
        walk_over(&walk, step, walk_kind(&walk), walk_kind(&walk));
    walk_over(&walk, step, BREAK, BLANK);
    if (!walk_step(&walk, step))
        return from;
    if (!to_start)
        walk_over(&walk, step, walk_kind(&walk), walk_kind(&walk));
    return walk.at;
}

struct point transcript_edge(const struct transcript *transcript, struct point from, int step,
                             bool whole_line)
{
    CLEANUP(walk_free) struct walk walk = {0};
    walk_start(&walk, transcript, from);
    if (whole_line ? step < 0 || walk_kind(&walk) != BREAK : walk_kind(&walk) > BLANK)
        walk_over(&walk, step, whole_line ? BLANK : WORD, OTHER);
    return walk.at;
}

const char *transcript_match(const char *text, const char *needle)
{
    for (const char *c = needle; *c; c++)
        if (isupper((unsigned char)*c))
            return strstr(text, needle);
    return *needle ? strcasestr(text, needle) : NULL;
}

/* The first (1) or last (-1) column between `low` and `high` at which a match starts; or -1. */
static int find_in_row(const struct transcript *transcript, const char *needle, int y, int step,
                       int low, int high, struct line lines[2])
{
    int found = -1;
    transcript_line(transcript, y, &lines[0]);
    if (lines[0].wrapped) {
        transcript_line(transcript, y + 1, &lines[1]);
        buf_puts(&lines[0].text, lines[1].text.data);
    }
    const char *text = buf_str(&lines[0].text), *match = text;
    for (int x = 0; (match = transcript_match(match, needle)) && (found < 0 || step < 0); match++) {
        while (x < lines[0].cols && lines[0].starts[x] < match - text)
            x++;
        if (x < lines[0].cols && x >= low && x <= high)
            found = x;
    }
    return found;
}

bool transcript_find(const struct transcript *transcript, const char *needle, struct point from,
                     int step, struct point *found)
{
    struct line lines[2] = {0};
    int count = transcript->count, x = -1, y = 0;
    for (int i = 0; i <= count && x < 0; i++) {
        y = ((from.y + step * i) % count + count) % count;
        x = find_in_row(transcript, needle, y, step, i == 0 && step > 0 ? from.x + 1 : 0,
                        i == 0 && step < 0 ? from.x - 1 : VT_MAX_COLS, lines);
    }
    line_free(&lines[0]);
    line_free(&lines[1]);
    if (x >= 0)
        *found = (struct point){x, y};
    return x >= 0;
}
