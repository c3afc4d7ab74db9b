/*
 * Nothing here knows where panes are. Narrow strips of the changed rows vote for a distance, and
 * an estimate of the bytes to repaint then picks the rectangle, so that it works as well for a
 * pane beside a sidebar as for a list inside a pane.
 */
#include "tui/term/scroll.h"

#include <stdlib.h>
#include <string.h>

enum {
    STRIP_COLS = 8,
    MIN_CHANGED_ROWS = 3,
    MAX_SCROLLS = 4,
    DISTANCES_TRIED = 2,
    FULL_VOTE = 64,
    /* Rough sizes in bytes. */
    MOVE_COST = 5,
    PEN_COST = 8,
    ERASE_COST = 6,
    SCROLL_COST = 6,
    REGION_COST = 12,
    MARGINS_COST = 25,
};

/* Rows top..bottom of columns left..right-1 move up by `distance`, or down if it is negative. */
struct scroll {
    int top, bottom, left, right, distance;
    int saving;
};

/* Zero for a blank strip, which says nothing on where it came from. */
static uint32_t strip_hash(const uint64_t *cells, int count)
{
    uint64_t hash = 0, differences = 0;
    for (int i = 0; i < count; i++) {
        hash = (hash << 9 | hash >> 55) + cells[i];
        differences |= cells[i] ^ cells[0];
    }
    return differences || cell_glyph(cells[0]) != ' ' ? (hash * 0x9e3779b97f4a7c15) >> 32 | 1 : 0;
}

/* `votes` is indexed by distance, from either side of zero. */
static void vote_in_strip(const struct frame *frame, int x, int first, int last, int *votes)
{
    enum {
        BUCKETS = 256
    };
    uint32_t shown[FRAME_MAX_ROWS];
    int16_t heads[BUCKETS], next[FRAME_MAX_ROWS];
    int count = imin(STRIP_COLS, frame->cols - x);
    memset(heads, -1, sizeof heads);
    for (int y = first; y <= last; y++) {
        shown[y] = strip_hash(frame_shown(frame, y) + x, count);
        next[y] = heads[shown[y] >> 24];
        if (shown[y])
            heads[shown[y] >> 24] = (int16_t)y;
    }
    for (int y = first; y <= last; y++) {
        uint32_t wanted = frame->dirty[y] ? strip_hash(frame_cells(frame, y) + x, count) : 0;
        if (!wanted || wanted == shown[y])
            continue;
        int sources = 0;
        for (int from = heads[wanted >> 24]; from >= 0; from = next[from])
            sources += shown[from] == wanted;
        for (int from = heads[wanted >> 24]; sources && from >= 0; from = next[from])
            if (shown[from] == wanted)
                votes[from - y] += imax(1, FULL_VOTE / sources);
    }
}

/* The bytes that it takes to paint `want` over `have`, or over blanks when that is NULL. */
static int repaint_cost(const uint64_t *want, const uint64_t *have, int left, int right)
{
    int cost = 0, gap = MOVE_COST, blanks = 0;
    uint32_t pen = 0;
    for (int x = left; x < right; x++) {
        if (want[x] == (have ? have[x] : CELL_BLANK)) {
            gap++;
            continue;
        }
        blanks = want[x] == CELL_BLANK ? blanks + 1 : 0;
        if (blanks <= ERASE_COST)
            cost += imin(gap, MOVE_COST) + (cell_glyph(want[x]) < 0x80 ? 1 : 2);
        if (cell_pen(want[x]) != pen)
            cost += PEN_COST;
        pen = cell_pen(want[x]);
        gap = 0;
    }
    return cost;
}

/* Scrolling down is scrolling up with the rows counted from the bottom. */
static int row_at(const struct frame *frame, int distance, int index)
{
    return distance > 0 ? index : frame->rows - 1 - index;
}

/* Sums, over the rows before each index, of the bytes saved if they are moved into or blanked. */
struct savings {
    int moved[FRAME_MAX_ROWS + 1], blanked[FRAME_MAX_ROWS + 1];
};

static void add_up_savings(const struct frame *frame, const struct scroll *scroll,
                           struct savings *sums)
{
    int left = scroll->left, right = scroll->right;
    for (int i = 0; i < frame->rows; i++) {
        int y = row_at(frame, scroll->distance, i), source = y + scroll->distance;
        const uint64_t *want = frame_cells(frame, y);
        int stay = frame->dirty[y] ? repaint_cost(want, frame_shown(frame, y), left, right) : 0;
        int moved = stay;
        if (source >= 0 && source < frame->rows)
            moved = repaint_cost(want, frame_shown(frame, source), left, right);
        sums->moved[i + 1] = sums->moved[i] + stay - moved;
        sums->blanked[i + 1] = sums->blanked[i] + stay - repaint_cost(want, NULL, left, right);
    }
}

/* Given the columns and the distance, fills in the best rows and what they save. */
static void choose_rows(const struct writer *writer, struct scroll *scroll)
{
    const struct frame *frame = writer->frame;
    int distance = scroll->distance, count = abs(distance);
    int fixed = SCROLL_COST + (scroll->right - scroll->left < frame->cols ? MARGINS_COST : 0);
    int current_start = row_at(frame, distance, distance > 0 ? writer->top : writer->bottom);
    int current_size = writer->bottom - writer->top + 1;
    struct savings sums = {0};
    add_up_savings(frame, scroll, &sums);

    /* Indexes start..end-1 are moved into, and the next `count` are blanked. */
    for (int end = 1, best_start = 0; end + count <= frame->rows; end++) {
        if (sums.moved[end - 1] < sums.moved[best_start])
            best_start = end - 1;
        int start = best_start;
        int saving = sums.moved[end] + sums.blanked[end + count] - sums.blanked[end] - fixed;
        if (end > current_start && end + count == current_start + current_size &&
            sums.moved[current_start] <= sums.moved[start] + REGION_COST)
            start = current_start;
        else
            saving -= REGION_COST;
        saving -= sums.moved[start];
        if (saving > scroll->saving) {
            int a = row_at(frame, distance, start), b = row_at(frame, distance, end + count - 1);
            scroll->top = imin(a, b);
            scroll->bottom = imax(a, b);
            scroll->saving = saving;
        }
    }
}

/* Narrows a scroll to the run of columns in which most cells come right by it. */
static void choose_columns(const struct frame *frame, struct scroll *scroll)
{
    int gains[FRAME_MAX_COLS];
    memset(gains, 0, frame->cols * sizeof *gains);
    for (int y = imax(0, -scroll->distance); y < frame->rows - imax(0, scroll->distance); y++) {
        const uint64_t *want = frame_cells(frame, y), *have = frame_shown(frame, y);
        const uint64_t *source = frame_shown(frame, y + scroll->distance);
        for (int x = 0; frame->dirty[y] && x < frame->cols; x++)
            gains[x] += (want[x] != have[x]) - (want[x] != source[x]);
    }
    for (int x = 0, start = 0, sum = 0, best = 0; x < frame->cols; x++) {
        if (sum < 0) {
            sum = 0;
            start = x;
        }
        sum += gains[x];
        if (sum >= best) {
            best = sum;
            scroll->left = start;
            scroll->right = x + 1;
        }
    }
}

/* Terminals differ on a wide glyph that a margin cuts, and refuse a region of one column. */
static bool margins_are_clean(const struct frame *frame, const struct scroll *scroll)
{
    for (int y = scroll->top; y <= scroll->bottom; y++) {
        const uint64_t *row = frame_shown(frame, y);
        if (cell_glyph(row[scroll->left]) == GLYPH_TAIL || row[scroll->right - 1] & GLYPH_WIDE)
            return false;
    }
    return scroll->right - scroll->left >= 2;
}

static void try_distance(const struct writer *writer, int distance, struct scroll *best)
{
    const struct frame *frame = writer->frame;
    struct scroll full = {.right = frame->cols, .distance = distance}, narrow = full;
    choose_rows(writer, &full);
    if (full.saving > best->saving)
        *best = full;
    if (!writer->caps->side_margins || !writer->caps->scroll_many)
        return;
    choose_columns(frame, &narrow);
    if (narrow.right - narrow.left == frame->cols)
        return;
    choose_rows(writer, &narrow);
    if (narrow.saving > best->saving && margins_are_clean(frame, &narrow))
        *best = narrow;
}

/* Also clears `dirty` for the rows that turn out to be unchanged. */
static int count_changed_rows(struct frame *frame, int *first, int *last)
{
    int changed = 0;
    for (int y = 0; y < frame->rows; y++) {
        frame->dirty[y] = frame->dirty[y] && memcmp(frame_cells(frame, y), frame_shown(frame, y),
                                                    frame->cols * sizeof *frame->cells) != 0;
        if (!frame->dirty[y])
            continue;
        if (!changed++)
            *first = y;
        *last = y;
    }
    return changed;
}

static struct scroll find_scroll(const struct writer *writer)
{
    struct frame *frame = writer->frame;
    struct scroll best = {0};
    int first = 0, last = 0;
    if (count_changed_rows(frame, &first, &last) < MIN_CHANGED_ROWS)
        return best;

    int tally[2 * FRAME_MAX_ROWS] = {0}, *votes = tally + FRAME_MAX_ROWS;
    for (int x = 0; x < frame->cols; x += STRIP_COLS)
        vote_in_strip(frame, x, first, last, votes);
    for (int tried = 0, needed = FULL_VOTE; tried < DISTANCES_TRIED; tried++) {
        int distance = 0;
        for (int d = first - last; d <= last - first; d++)
            if (votes[d] > votes[distance])
                distance = d;
        if (votes[distance] < needed)
            break;
        try_distance(writer, distance, &best);
        needed = imax(needed, votes[distance] / 2);
        votes[distance] = 0;
    }
    return best;
}

static void write_scroll(struct writer *writer, const struct scroll *scroll)
{
    bool up = scroll->distance > 0;
    int count = abs(scroll->distance);
    int edge = up ? scroll->bottom : scroll->top;
    writer_set_eraser(writer, 0);
    writer_set_region(writer, scroll->top, scroll->bottom);

    if (scroll->right - scroll->left < writer->frame->cols) {
        buf_puts(writer->out, "\033[?69h");
        writer_csi_pair(writer, scroll->left, scroll->right - 1, 's');
        writer_csi(writer, count, up ? 'S' : 'T');
        /* Not every terminal forgets the margins when the mode ends. */
        buf_puts(writer->out, "\033[s\033[?69l");
        writer->x = writer->y = WRITER_UNKNOWN;
    } else if (writer->caps->scroll_many && !(up && writer->y == edge && count <= 2)) {
        writer_csi(writer, count, up ? 'S' : 'T');
    } else {
        writer_move(writer, writer->y == edge ? imax(writer->x, 0) : 0, edge);
        while (count--)
            buf_puts(writer->out, up ? "\n" : "\033M");
    }
}

static void move_shown(struct frame *frame, const struct scroll *scroll)
{
    int width = scroll->right - scroll->left;
    for (int i = 0; i <= scroll->bottom - scroll->top; i++) {
        int y = scroll->distance > 0 ? scroll->top + i : scroll->bottom - i;
        int source = y + scroll->distance;
        uint64_t *row = frame_shown(frame, y) + scroll->left;
        if (source >= scroll->top && source <= scroll->bottom)
            memcpy(row, frame_shown(frame, source) + scroll->left, width * sizeof *row);
        else
            cells_fill(row, width, CELL_BLANK);
        frame->dirty[y] = true;
    }
}

void scroll_into_place(struct writer *writer)
{
    for (int i = 0; i < MAX_SCROLLS && writer->caps->scroll_region; i++) {
        struct scroll scroll = find_scroll(writer);
        if (scroll.saving <= 0)
            return;
        write_scroll(writer, &scroll);
        move_shown(writer->frame, &scroll);
    }
}
