/*
 * Follows the nesting of JSON without building it, and parses only the usage objects. Whatever
 * stands between top-level objects is passed over, which is all that events and arrays need.
 */
#include "backend/egress/inspect/tokens.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/js.h"
#include "backend/egress/inspect/decode.h"

enum {
    NAME_SIZE = 16,
    USAGE_MAX = 16384,
    COUNT_MAX = 1000000000,
    DECODED_MAX = 1 << 30,
};

struct tokens {
    struct token_total *total;
    struct token_total counted; /* of the current reply, whose reports are cumulative */
    struct inflater *inflater;
    size_t depth;
    bool in_string, escaped, in_comment, mid_line;
    bool in_envelope;     /* depth 2 is a "message" or a "response", not the model's own data */
    char name[NAME_SIZE]; /* the last string */
    size_t name_len;
    size_t usage_depth; /* 0 outside of a usage object */
    bool starts_reply;
    struct buf usage;
};

static int64_t sum(json_object *usage, const char *const *names)
{
    int64_t total = 0;
    for (; *names; names++) {
        int64_t count = js_int(usage, *names, 0);
        total += count > 0 && count <= COUNT_MAX ? count : 0;
    }
    return total;
}

static void raise_to(int64_t *counted, int64_t *total, int64_t reported)
{
    if (reported > *counted) {
        *total += reported - *counted;
        *counted = reported;
    }
}

static void count_usage(struct tokens *tokens)
{
    static const char *const inputs[] = {
        "input_tokens",     "cache_creation_input_tokens", "cache_read_input_tokens",
        "promptTokenCount", "toolUsePromptTokenCount",     NULL};
    static const char *const outputs[] = {"output_tokens", "candidatesTokenCount",
                                          "thoughtsTokenCount", NULL};
    static const char *const chat_inputs[] = {"prompt_tokens", NULL};
    static const char *const chat_outputs[] = {"completion_tokens", NULL};
    AUTO_JS json_object *usage = js_parse(tokens->usage.data, tokens->usage.len);
    /* Gateways repeat the counts under other providers' names. */
    bool chat = js_get(usage, "prompt_tokens");
    if (tokens->starts_reply)
        tokens->counted = (struct token_total){0};
    raise_to(&tokens->counted.input, &tokens->total->input,
             sum(usage, chat ? chat_inputs : inputs));
    raise_to(&tokens->counted.output, &tokens->total->output,
             sum(usage, chat ? chat_outputs : outputs));
}

static bool is_named(const struct tokens *tokens, const char *name)
{
    return tokens->name_len == strlen(name) && memcmp(tokens->name, name, tokens->name_len) == 0;
}

static void enter(struct tokens *tokens, char bracket)
{
    bool object = bracket == '{';
    bool expected = tokens->depth == 1 || (tokens->depth == 2 && tokens->in_envelope);
    if (object && expected && (is_named(tokens, "usage") || is_named(tokens, "usageMetadata"))) {
        tokens->usage_depth = tokens->depth + 1;
        /* message_start and response.completed come once for each reply. */
        tokens->starts_reply = tokens->depth == 2 && is_named(tokens, "usage");
        tokens->usage.len = 0;
        buf_u8(&tokens->usage, '{');
    }
    if (tokens->depth == 1)
        tokens->in_envelope =
            object && (is_named(tokens, "message") || is_named(tokens, "response"));
    tokens->depth++;
}

static void leave(struct tokens *tokens)
{
    if (tokens->depth-- == tokens->usage_depth) {
        tokens->usage_depth = 0;
        count_usage(tokens);
    }
}

static void read_in_string(struct tokens *tokens, char c)
{
    if (c == '\n') {
        /* Not JSON after all; the next event starts afresh. */
        tokens->depth = tokens->usage_depth = 0;
        tokens->in_string = tokens->mid_line = false;
    } else if (c == '"' && !tokens->escaped) {
        tokens->in_string = false;
    } else if (tokens->name_len < NAME_SIZE) {
        tokens->name[tokens->name_len++] = c;
    }
    tokens->escaped = c == '\\' && !tokens->escaped;
}

static void read_between(struct tokens *tokens, char c)
{
    tokens->in_comment |= c == ':' && !tokens->mid_line;
    tokens->mid_line = c != '\n' && c != '\r';
    tokens->in_comment &= tokens->mid_line;
    if (c == '{' && !tokens->in_comment)
        enter(tokens, c);
}

static void read_text(void *context, const char *bytes, size_t len)
{
    struct tokens *tokens = context;
    for (size_t i = 0; i < len; i++) {
        char c = bytes[i];
        if (tokens->usage_depth && tokens->usage.len < USAGE_MAX)
            buf_u8(&tokens->usage, c);
        if (tokens->in_string) {
            read_in_string(tokens, c);
        } else if (tokens->depth == 0) {
            read_between(tokens, c);
        } else if (c == '"') {
            tokens->in_string = true;
            tokens->name_len = 0;
        } else if (c == '{' || c == '[') {
            enter(tokens, c);
        } else if (c == '}' || c == ']') {
            leave(tokens);
        }
    }
}

struct tokens *tokens_new(struct token_total *total, const char *encoding)
{
    struct tokens *tokens = xcalloc(1, sizeof *tokens);
    tokens->total = total;
    if (!decode_is_plain(encoding))
        tokens->inflater = inflater_new(encoding, DECODED_MAX, read_text, tokens);
    return tokens;
}

bool tokens_feed(struct tokens *tokens, const char *bytes, size_t len)
{
    struct token_total before = *tokens->total;
    if (tokens->inflater)
        inflater_feed(tokens->inflater, bytes, len);
    else
        read_text(tokens, bytes, len);
    return before.input != tokens->total->input || before.output != tokens->total->output;
}

void tokens_free(struct tokens *tokens)
{
    if (!tokens)
        return;
    inflater_free(tokens->inflater);
    buf_free(&tokens->usage);
    free(tokens);
}
