#include "backend/egress/inspect/redact.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/js.h"
#include "backend/egress/inspect/escape.h"

#define JSON_SPACE " \t\r\n"
#define JSON_NUMBER "0123456789+-.eE"

enum {
    SPAN_MIN = 4, /* nothing shorter is a secret */
    DATA_URL_HEAD_MAX = 128,
};

struct span {
    const char *text;
    size_t len;
};

struct job {
    const struct redaction *how;
    struct span body;
    unsigned escapes;
    struct buf *out;
    size_t copied; /* how much of the body `out` stands for */
    struct buf plain, hits;
};

/* Where a piece of the body stands in JSON. All zeros is outside of it. */
struct place {
    struct span name; /* of the member whose value it is */
    unsigned depth;   /* how many times JSON has escaped what the model reads */
    bool bare;        /* between strings */
    bool sealed;      /* signed by the model's host, which would refuse it once changed */
};

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool span_is(struct span span, const char *word)
{
    return span.len == strlen(word) && memcmp(span.text, word, span.len) == 0;
}

static int compare_hits(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return strcmp(a->kind, b->kind);
}

/* A known secret says most, and one that was only found by its name least. */
static int rank(const struct hit *hit)
{
    if (hit->known)
        return 2;
    return !hit->guessable && strcmp(hit->kind, "secret") != 0 &&
           strcmp(hit->kind, "bearer-token") != 0;
}

/* Sorts them, joins those that overlap, and tells how many are left. */
static size_t join_hits(struct hit *hits, size_t count)
{
    size_t last = 0;
    qsort(hits, count, sizeof *hits, compare_hits);
    for (size_t i = 1; i < count; i++) {
        if (hits[i].start >= hits[last].end) {
            hits[++last] = hits[i];
            continue;
        }
        struct hit joined = rank(&hits[i]) > rank(&hits[last]) ? hits[i] : hits[last];
        joined.uncounted = (hits[i].uncounted || hits[last].uncounted) && !joined.known &&
                           hits[i].start == hits[last].start && hits[i].end == hits[last].end;
        joined.outside = hits[i].outside || hits[last].outside;
        joined.start = hits[last].start;
        joined.end = hits[i].end > hits[last].end ? hits[i].end : hits[last].end;
        hits[last] = joined;
    }
    return last + 1;
}

/* Undoes one level of JSON's escapes. Text that is not validly escaped stays. */
static void unescape_once(struct buf *text)
{
    AUTO_FREE char *quoted = xasprintf("\"%s\"", buf_str(text));
    AUTO_JS json_object *string = js_parse(quoted, strlen(quoted));
    if (!string)
        return;
    text->len = 0;
    buf_add(text, json_object_get_string(string), json_object_get_string_len(string));
}

static void add_placeholder(struct job *job, const struct hit *hit, struct span raw, unsigned depth)
{
    if (!job->how->replace) {
        buf_puts(job->out, "[REDACTED:");
        escape_percent(hit->kind, strlen(hit->kind), "_-", job->out);
        buf_u8(job->out, ']');
        return;
    }
    AUTO_BUF struct buf value = {0};
    buf_add(&value, raw.text, raw.len);
    for (; depth > 0 && memchr(value.data, '\\', value.len); depth--)
        unescape_once(&value);
    job->how->replace(job->how->context, hit, &value, job->out);
}

static void replace_hits(struct job *job, struct span raw, struct place place)
{
    bool bare = place.bare;
    struct hit *hits = (struct hit *)(void *)job->hits.data;
    size_t count = join_hits(hits, job->hits.len / sizeof *hits);
    struct escape_walk walk = {.text = raw.text, .len = raw.len, .escapes = job->escapes};
    const char *body = job->body.text;
    size_t base = raw.text - body;
    for (size_t i = 0; i < count; i++) {
        size_t start = base + escape_locate(&walk, hits[i].start);
        size_t end = base + escape_locate(&walk, hits[i].end);
        /* A number becomes a string, whole. */
        while (bare && start > job->copied && is_one_of(body[start - 1], JSON_NUMBER))
            start--;
        while (bare && end < base + raw.len && is_one_of(body[end], JSON_NUMBER))
            end++;
        if (start < job->copied || start == end)
            continue;
        buf_add(job->out, body + job->copied, start - job->copied);
        buf_puts(job->out, bare ? "\"" : "");
        add_placeholder(job, &hits[i], (struct span){body + start, end - start}, place.depth);
        buf_puts(job->out, bare ? "\"" : "");
        job->copied = end;
    }
}

/* An image, a file, a signature or encrypted reasoning, in which any shape is chance. */
static bool is_blob(struct span name, struct span value)
{
    enum {
        DATA_MIN = 256 /* "data" is a common name, and keys are shorter */
    };
    static const char *const names[] = {"signature", "thoughtSignature", "thought_signature",
                                        "encrypted_content", "encrypted_index"};
    bool expected = span_is(name, "data") && value.len >= DATA_MIN;
    for (size_t i = 0; i < COUNT(names); i++)
        expected |= span_is(name, names[i]);
    size_t at = 0;
    if (value.len > 5 && memcmp(value.text, "data:", 5) == 0) {
        const char *mark = memmem(value.text, zmin(value.len, DATA_URL_HEAD_MAX), ";base64,", 8);
        at = mark ? mark + 8 - value.text : 0;
    }
    if (!expected && at == 0)
        return false;
    at += finder_base64_run(value.text + at, value.len - at);
    while (at < value.len && value.text[at] == '=')
        at++;
    return at == value.len;
}

/* A name, role or type in the request's own structure, which a weak password may happen to equal.
 */
static bool is_keyword(struct place place, struct span value)
{
    if (place.depth == 0 || span_is(place.name, "text") || span_is(place.name, "content") ||
        span_is(place.name, "output"))
        return place.bare;
    for (size_t i = 0; i < value.len; i++)
        if ((value.text[i] < 'a' || value.text[i] > 'z') && value.text[i] != '_')
            return false;
    return true;
}

static void redact_span(struct job *job, struct span raw, struct place place)
{
    struct finder *finder = job->how->finder;
    struct span plain = raw;
    if (raw.len < SPAN_MIN)
        return;
    if (job->escapes != ESCAPE_BACKSLASH || memchr(raw.text, '\\', raw.len)) {
        job->plain.len = 0;
        escape_undo(raw.text, raw.len, job->escapes, &job->plain);
        plain = (struct span){job->plain.data, job->plain.len};
    }
    job->hits.len = 0;
    finder_known(finder, plain.text, plain.len, &job->hits);
    if (!place.sealed && !is_blob(place.name, plain)) {
        if (!is_keyword(place, plain))
            finder_remembered(finder, plain.text, plain.len, &job->hits);
        finder_shapes(finder, plain.text, plain.len, &job->hits);
        if (place.name.len > 0)
            finder_named(finder, place.name.text, place.name.len, plain.text, plain.len,
                         &job->hits);
    }
    if (job->hits.len > 0)
        replace_hits(job, raw, place);
}

/* Splits off what comes before the next string, and that string's content; NULL for none. */
static bool next_string(struct span *rest, struct span *gap, struct span *string)
{
    const char *end = rest->text + rest->len, *open = memchr(rest->text, '"', rest->len);
    *gap = (struct span){rest->text, (open ? open : end) - rest->text};
    *string = (struct span){0};
    for (const char *close = open; close && (close = memchr(close + 1, '"', end - close - 1));) {
        size_t backslashes = 0;
        while (*(close - backslashes - 1) == '\\')
            backslashes++;
        if (backslashes % 2 == 0) {
            *string = (struct span){open + 1, close - open - 1};
            *rest = (struct span){close + 1, end - close - 1};
            return true;
        }
    }
    return false;
}

/* Not a full check: only that nothing but JSON's own words stands outside of whole strings. */
static bool looks_like_json(struct span body)
{
    struct span rest = body, gap, string;
    for (bool more = true; more;) {
        more = next_string(&rest, &gap, &string);
        for (size_t i = 0; i < gap.len; i++)
            if (!is_one_of(gap.text[i], ":,{}[]" JSON_SPACE JSON_NUMBER "trufalsn"))
                return false;
    }
    size_t first = 0;
    while (first < body.len && is_one_of(body.text[first], JSON_SPACE))
        first++;
    return gap.len == rest.len && first < body.len && is_one_of(body.text[first], "{[\"");
}

static bool gap_is(struct span gap, char mark)
{
    size_t marks = 0;
    for (size_t i = 0; i < gap.len; i++)
        if (!is_one_of(gap.text[i], JSON_SPACE) && (gap.text[i] != mark || ++marks > 1))
            return false;
    return marks == 1;
}

static bool signature_follows(struct span rest)
{
    struct span gap, name;
    return next_string(&rest, &gap, &name) && gap_is(gap, ',') && span_is(name, "signature");
}

/* A tool's arguments, or a tool's output inside the JSON that some agents wrap it in. */
static bool holds_json(struct span name, struct span string)
{
    static const char wrapper[] = "{\\\"output\\\":";
    return span_is(name, "arguments") ||
           (span_is(name, "output") && string.len >= strlen(wrapper) &&
            memcmp(string.text, wrapper, strlen(wrapper)) == 0);
}

static void redact_json(struct job *job)
{
    struct span rest = job->body, gap, string, previous = {0}, previous_name = {0};
    for (;;) {
        bool more = next_string(&rest, &gap, &string);
        redact_span(job, gap, (struct place){.bare = true});
        if (!more)
            return;
        struct place place = {.depth = 1};
        if (gap_is(gap, ':')) {
            place.name = previous;
            place.depth += holds_json(previous, string);
            place.sealed = span_is(previous, "thinking") &&
                           (span_is(previous_name, "signature") || signature_follows(rest));
            previous_name = previous;
        } else if (!gap_is(gap, ',')) {
            previous_name = (struct span){0};
        }
        redact_span(job, string, place);
        previous = string;
    }
}

bool redact(const struct redaction *how, const char *text, size_t len, struct buf *out)
{
    struct job job = {.how = how, .body = {text, len}, .escapes = ESCAPE_BACKSLASH, .out = out};
    finder_begin(how->finder, len);
    if (len == 0)
        return true;
    /* Whatever its type says: curl calls anything a form. */
    if (how->form != REDACT_URL && looks_like_json(job.body)) {
        redact_json(&job);
    } else {
        job.escapes |= how->form == REDACT_TEXT ? 0 : ESCAPE_PERCENT;
        redact_span(&job, job.body, (struct place){0});
    }
    if (job.copied > 0)
        buf_add(out, text + job.copied, len - job.copied);
    buf_free(&job.plain);
    buf_free(&job.hits);
    return !finder_gave_up(how->finder);
}

enum redact_form redact_form_of(const char *type)
{
    return type && strcasestr(type, "x-www-form-urlencoded") ? REDACT_FORM : REDACT_TEXT;
}

bool redact_is_text(const char *bytes, size_t len)
{
    enum {
        BLOCK = 64 /* of a fixed size and with no branch, so that it is vectorized */
    };
    uint8_t block[BLOCK], binary = 0;
    for (size_t at = 0; at < len && !binary; at += BLOCK) {
        memset(block, ' ', BLOCK);
        memcpy(block, bytes + at, len - at >= BLOCK ? BLOCK : len - at);
        for (size_t i = 0; i < BLOCK; i++)
            binary |= (block[i] < '\a') | ((block[i] > '\r') & (block[i] < '\033'));
    }
    return !binary;
}
