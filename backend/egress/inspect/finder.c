#include "backend/egress/inspect/finder.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "backend/base/strv.h"
#include "backend/egress/inspect/escape.h"
#include "backend/egress/inspect/examples.h"
#include "backend/egress/inspect/pem.h"

enum {
    SIEVE_BITS = 13,
    ANCHORS_MAX = 96,
    SHAPES_MAX = 48,
    BLOB_MIN = 120, /* base64 this long beside a match makes it part of a blob */
    NAME_MAX_LEN = 64,
    NAMED_VALUE_MAX = 512,
    BASE64_SECRET_MIN = 12,
    REMEMBERED_MIN = 6,
    REMEMBERED_WORD_MIN = 8, /* for only letters or only digits, which ordinary text is full of */
    HITS_MAX = 100000,
    TRIES_PER_CLOCK = 256,
    ALLOWED_NS = 2000000000,
    ALLOWED_NS_PER_BYTE = 200,
};

struct matcher {
    const struct shape *shape;
    pcre2_code *code; /* compiled when first needed: most never are */
};

struct anchor {
    const char *word;
    size_t len;
    struct matcher *matcher;
    uint8_t next; /* with the same place in the sieve, plus one */
};

struct remembered {
    struct remembered *next;
    const char *kind;
    struct buf text;
};

struct finder {
    /* By the hash of three bytes: the first anchor that may start so, plus one. */
    uint8_t sieve[1 << SIEVE_BITS];
    struct anchor anchors[ANCHORS_MAX];
    struct matcher matchers[SHAPES_MAX];
    size_t anchor_count, matcher_count, first_personal;
    struct strv spellings, variables; /* in pairs */
    struct strv outside;              /* those of the spellings */
    struct strv stand_ins;
    struct remembered **remembered; /* chains, by the hash of the first bytes; NULL for none */
    pcre2_match_data *match;
    uint64_t tries, hit_count;
    int64_t allowed_ns, deadline_ns;
    bool gave_up;
};

static unsigned sieve_place(uint32_t three_bytes)
{
    return ((three_bytes | 0x202020) << 8) * 0x9e3779b1U >> (32 - SIEVE_BITS);
}

static void add_anchors(struct finder *finder, struct matcher *matcher)
{
    for (const char *word = matcher->shape->anchors; word && *word;) {
        const uint8_t *bytes = (const uint8_t *)word;
        size_t len = strcspn(word, " ");
        if (len < SHAPE_ANCHOR_MIN || finder->anchor_count == ANCHORS_MAX)
            abort();
        uint8_t *link = &finder->sieve[sieve_place(bytes[0] << 16 | bytes[1] << 8 | bytes[2])];
        while (*link)
            link = &finder->anchors[*link - 1].next;
        finder->anchors[finder->anchor_count++] = (struct anchor){word, len, matcher, 0};
        *link = finder->anchor_count;
        word += len + (word[len] == ' ');
    }
}

static void add_shapes(struct finder *finder, const struct shape *shape)
{
    for (; shape->kind; shape++) {
        if (finder->matcher_count == SHAPES_MAX)
            abort();
        struct matcher *matcher = &finder->matchers[finder->matcher_count++];
        matcher->shape = shape;
        add_anchors(finder, matcher);
    }
}

struct finder *finder_new(bool personal_data)
{
    struct finder *finder = xcalloc(1, sizeof *finder);
    add_shapes(finder, shapes_secret);
    finder->first_personal = finder->matcher_count;
    if (personal_data)
        add_shapes(finder, shapes_personal);
    finder->match = pcre2_match_data_create(1, NULL);
    return finder;
}

void finder_free(struct finder *finder)
{
    for (size_t i = 0; i < finder->matcher_count; i++)
        pcre2_code_free(finder->matchers[i].code);
    pcre2_match_data_free(finder->match);
    strv_free(&finder->spellings);
    strv_free(&finder->variables);
    strv_free(&finder->outside);
    strv_free(&finder->stand_ins);
    for (size_t i = 0; finder->remembered && i < 1 << SIEVE_BITS; i++) {
        for (struct remembered *next, *one = finder->remembered[i]; one; one = next) {
            next = one->next;
            buf_free(&one->text);
            free(one);
        }
    }
    free(finder->remembered);
    free(finder);
}

static void add_spelling(struct finder *finder, const char *variable, struct buf *spelling)
{
    if (*buf_str(spelling) && !strv_has(&finder->spellings, spelling->data)) {
        strv_add(&finder->spellings, spelling->data);
        strv_add(&finder->variables, variable);
    }
    spelling->len = 0;
}

void finder_add_secret(struct finder *finder, const char *variable, const char *value)
{
    AUTO_BUF struct buf spelling = {0};
    AUTO_FREE char *after_backslash = xasprintf("\\%s", value);
    size_t len = strlen(value);
    buf_puts(&spelling, value);
    add_spelling(finder, variable, &spelling);
    escape_undo(value, len, ESCAPE_BACKSLASH, &spelling);
    add_spelling(finder, variable, &spelling);
    /* Its first letter may be read as the end of an escape. */
    escape_undo(after_backslash, len + 1, ESCAPE_BACKSLASH, &spelling);
    if (spelling.data[0] == '\\')
        buf_drop(&spelling, 1);
    add_spelling(finder, variable, &spelling);
    escape_percent(value, len, "-._~", &spelling);
    add_spelling(finder, variable, &spelling);
    /* Inside longer base64, as in Basic authentication, it may start at any of three places. */
    for (size_t skip = 0; skip < 3 && len >= BASE64_SECRET_MIN; skip++) {
        escape_base64(value + skip, (len - skip) / 3 * 3, &spelling);
        add_spelling(finder, variable, &spelling);
    }
}

void finder_add_outside(struct finder *finder, const char *variable, const char *value)
{
    size_t first = finder->spellings.len;
    finder_add_secret(finder, variable, value);
    for (size_t i = first; i < finder->spellings.len; i++)
        strv_add(&finder->outside, finder->spellings.items[i]);
}

static struct remembered **chain_of(const struct finder *finder, const char *text)
{
    uint64_t start = 0;
    memcpy(&start, text, REMEMBERED_MIN);
    return &finder->remembered[start * 0x9e3779b97f4a7c15ULL >> (64 - SIEVE_BITS)];
}

static bool is_distinctive(const struct buf *text)
{
    size_t letters = 0, digits = 0;
    for (size_t i = 0; i < text->len; i++) {
        letters += isalpha((unsigned char)text->data[i]) != 0;
        digits += isdigit((unsigned char)text->data[i]) != 0;
    }
    bool is_word = letters == text->len || digits == text->len;
    return text->len >= (is_word ? REMEMBERED_WORD_MIN : REMEMBERED_MIN);
}

void finder_remember(struct finder *finder, const char *kind, const char *value, size_t len)
{
    AUTO_BUF struct buf text = {0};
    escape_undo(value, len, ESCAPE_BACKSLASH, &text);
    if (!is_distinctive(&text))
        return;
    if (!finder->remembered)
        finder->remembered = xcalloc(1 << SIEVE_BITS, sizeof(struct remembered *));
    struct remembered **chain = chain_of(finder, text.data), *one = xmalloc(sizeof *one);
    *one = (struct remembered){*chain, kind, text};
    *chain = one;
    text = (struct buf){0};
}

void finder_add_stand_in(struct finder *finder, const char *stand_in)
{
    if (*stand_in)
        strv_add(&finder->stand_ins, stand_in);
}

size_t finder_longest(const struct finder *finder)
{
    size_t longest = 0;
    for (size_t i = 0; i < finder->spellings.len; i++)
        if (strlen(finder->spellings.items[i]) > longest)
            longest = strlen(finder->spellings.items[i]);
    return longest;
}

void finder_begin(struct finder *finder, size_t len)
{
    finder->allowed_ns = ALLOWED_NS + (int64_t)len * ALLOWED_NS_PER_BYTE;
    finder->deadline_ns = 0;
    finder->tries = finder->hit_count = 0;
    finder->gave_up = false;
}

bool finder_gave_up(const struct finder *finder)
{
    return finder->gave_up;
}

/* In processor time, so that a busy machine does not change the verdict. */
static void count_try(struct finder *finder)
{
    struct timespec now;
    if (++finder->tries % TRIES_PER_CLOCK || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) < 0)
        return;
    int64_t ns = now.tv_sec * 1000000000LL + now.tv_nsec;
    if (!finder->deadline_ns)
        finder->deadline_ns = ns + finder->allowed_ns;
    finder->gave_up |= ns > finder->deadline_ns;
}

static void add_hit(struct finder *finder, const struct hit *hit, struct buf *hits)
{
    if (++finder->hit_count > HITS_MAX)
        finder->gave_up = true;
    else
        buf_add(hits, hit, sizeof *hit);
}

static void add_lines(struct finder *finder, const char *text, const struct hit *hit,
                      struct buf *hits)
{
    size_t before = hits->len;
    pem_split(text, hit, hits);
    finder->hit_count += (hits->len - before) / sizeof *hit;
    finder->gave_up |= finder->hit_count > HITS_MAX;
    if (hits->len == before)
        add_hit(finder, hit, hits);
}

static bool match(struct finder *finder, struct matcher *matcher, const char *text, size_t len,
                  size_t at, struct hit *hit)
{
    const struct shape *shape = matcher->shape;
    if (!matcher->code) {
        int code;
        size_t offset;
        matcher->code = pcre2_compile((PCRE2_SPTR)shape->pattern, PCRE2_ZERO_TERMINATED,
                                      shape->anchors ? PCRE2_ANCHORED : 0, &code, &offset, NULL);
        if (!shape->anchors)
            pcre2_jit_compile(matcher->code, PCRE2_JIT_COMPLETE);
    }
    count_try(finder);
    int status = pcre2_match(matcher->code, (PCRE2_SPTR)text, len, at, 0, finder->match, NULL);
    finder->gave_up |= status < 0 && status != PCRE2_ERROR_NOMATCH;
    if (status < 0)
        return false;
    const size_t *ends = pcre2_get_ovector_pointer(finder->match);
    *hit = (struct hit){ends[0], ends[1], shape->kind, .guessable = shape->guessable};
    return true;
}

static bool is_base64(unsigned char c)
{
    static const bool table[256] = {
        ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['0' ... '9'] = true, ['+'] = true,
        ['/'] = true,         ['-'] = true,         ['_'] = true};
    return table[c];
}

size_t finder_base64_run(const char *text, size_t len)
{
    size_t run = 0;
    while (run < len && is_base64(text[run]))
        run++;
    return run;
}

/* A percent escape or a colour's escape sequence ends in a letter or digit, and is no word. */
static bool starts_word(const char *text, size_t at)
{
    if (at == 0 || !isalnum((unsigned char)text[at - 1]) || (at >= 3 && text[at - 3] == '%'))
        return true;
    size_t back = zmin(at, 12);
    return strchr("mK", text[at - 1]) && memchr(text + at - back, '\033', back);
}

static bool is_in_blob(const char *text, size_t len, const struct hit *hit)
{
    size_t before = 0;
    while (before < zmin(hit->start, BLOB_MIN) && is_base64(text[hit->start - before - 1]))
        before++;
    size_t after = finder_base64_run(text + hit->end, zmin(len - hit->end, BLOB_MIN));
    return before > 0 && before + after >= BLOB_MIN;
}

static bool is_stand_in(const struct finder *finder, const char *text, size_t len)
{
    while (len > 0 && text[len - 1] == '.')
        len--;
    for (size_t i = 0; i < finder->stand_ins.len; i++)
        if (memmem(finder->stand_ins.items[i], strlen(finder->stand_ins.items[i]), text, len))
            return true;
    return false;
}

static bool is_secret(const struct finder *finder, const struct shape *shape, const char *text,
                      size_t len, const struct hit *hit)
{
    const char *found = text + hit->start;
    size_t found_len = hit->end - hit->start;
    return (!shape->check || shape->check(found, found_len)) &&
           !(shape->faint && is_in_blob(text, len, hit)) &&
           !is_stand_in(finder, found, found_len) &&
           !(shape->anchors && examples_match(shape, found, found_len));
}

/* Gives where the search goes on. */
static size_t try_anchors(struct finder *finder, unsigned link, const char *text, size_t len,
                          size_t at, struct buf *hits)
{
    for (; link; link = finder->anchors[link - 1].next) {
        const struct anchor *anchor = &finder->anchors[link - 1];
        const struct shape *shape = anchor->matcher->shape;
        struct hit hit;
        if (anchor->len > len - at || strncasecmp(text + at, anchor->word, anchor->len) != 0 ||
            (shape->faint && !starts_word(text, at)) ||
            !match(finder, anchor->matcher, text, len, at, &hit) ||
            !is_secret(finder, shape, text, len, &hit))
            continue;
        add_lines(finder, text, &hit, hits);
        /* What was found by its name may have a shape of its own, which says more. */
        return hit.start > at ? hit.start : hit.end;
    }
    return at + 1;
}

static void find_anchored(struct finder *finder, const char *text, size_t len, struct buf *hits)
{
    const uint8_t *bytes = (const uint8_t *)text;
    uint32_t window = 0;
    for (size_t i = 0, from = SHAPE_ANCHOR_MIN - 1; i < len; i++) {
        window = window << 8 | bytes[i];
        unsigned link = finder->sieve[sieve_place(window)];
        if (__builtin_expect(!link, true) || i < from)
            continue;
        size_t at = i - (SHAPE_ANCHOR_MIN - 1);
        from = try_anchors(finder, link, text, len, at, hits) + SHAPE_ANCHOR_MIN - 1;
        if (finder->gave_up)
            return;
    }
}

void finder_remembered(struct finder *finder, const char *text, size_t len, struct buf *hits)
{
    for (size_t at = 0; finder->remembered && at + REMEMBERED_MIN <= len; at++) {
        const struct remembered *one = *chain_of(finder, text + at);
        for (; one && !finder->gave_up; one = one->next) {
            count_try(finder);
            if (one->text.len <= len - at && memcmp(text + at, one->text.data, one->text.len) == 0)
                add_hit(finder, &(struct hit){at, at + one->text.len, one->kind, .guessable = true},
                        hits);
        }
    }
}

void finder_shapes(struct finder *finder, const char *text, size_t len, struct buf *hits)
{
    if (!finder->gave_up)
        find_anchored(finder, text, len, hits);
    for (size_t i = finder->first_personal; i < finder->matcher_count; i++) {
        struct matcher *matcher = &finder->matchers[i];
        struct hit hit = {0};
        while (!finder->gave_up && match(finder, matcher, text, len, hit.end, &hit))
            if (is_secret(finder, matcher->shape, text, len, &hit))
                add_hit(finder, &hit, hits);
    }
}

void finder_named(struct finder *finder, const char *name, size_t name_len, const char *text,
                  size_t len, struct buf *hits)
{
    char pair[NAME_MAX_LEN + 1 + NAMED_VALUE_MAX];
    if (name_len > NAME_MAX_LEN || len > NAMED_VALUE_MAX || finder->gave_up)
        return;
    memcpy(pair, name, name_len);
    pair[name_len] = '=';
    memcpy(pair + name_len + 1, text, len);
    size_t first = hits->len / sizeof(struct hit), kept = first;
    find_anchored(finder, pair, name_len + 1 + len, hits);
    struct hit *found = (struct hit *)(void *)hits->data;
    for (size_t i = first; i < hits->len / sizeof *found; i++) {
        if (found[i].start != name_len + 1)
            continue;
        found[kept] = found[i];
        found[kept].start = 0;
        found[kept++].end -= name_len + 1;
    }
    hits->len = kept * sizeof *found;
}

void finder_known(struct finder *finder, const char *text, size_t len, struct buf *hits)
{
    for (size_t i = 0; i < finder->spellings.len; i++) {
        const char *spelling = finder->spellings.items[i], *found;
        size_t size = strlen(spelling);
        struct hit hit = {.kind = finder->variables.items[i], .known = true, .guessable = true};
        while ((found = memmem(text + hit.end, len - hit.end, spelling, size))) {
            hit.outside = strv_has(&finder->outside, spelling);
            hit.start = found - text;
            hit.end = hit.start + size;
            add_hit(finder, &hit, hits);
        }
    }
}
