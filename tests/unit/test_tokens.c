#include <string.h>
#include <zlib.h>

#include "backend/egress/inspect/tokens.h"
#include "tests/unit/check.h"
#include "vt/buf.h"

/* Written with ' for ". */
static const struct {
    const char *reply;
    struct token_total total;
} cases[] = {
    {"{'content':[{'input':{'usage':{'input_tokens':900}},'text':'\\'usage\\':{ \\\\'}],\n"
     " 'usage' : {'input_tokens':3,'cache_creation_input_tokens':20,'cache_read_input_tokens':100,"
     "'cache_creation':{'ephemeral_5m_input_tokens':20},'output_tokens':7}}",
     {123, 7}},
    {": a comment with { and '\r\n\r\nevent: message_start\r\n"
     "data: "
     "{'message':{'usage':{'input_tokens':10,'cache_read_input_tokens':5,'output_tokens':1}}}"
     "\r\n\r\n"
     "data: {'delta':{'text':'}}}'}}\n\ndata: {'cut\n\n"
     "data: {'type':'message_delta','usage':{'input_tokens':10,'output_tokens':42}}\n\n",
     {15, 42}},
    {"data: {'choices':[{'delta':{}}],'usage':null}\n\n"
     "data: {'usage':{'prompt_tokens':11,'cache_read_input_tokens':8,'completion_tokens':4,"
     "'prompt_tokens_details':{'cached_tokens':8}}}\n\ndata: [DONE]\n\n",
     {11, 4}},
    /* Two replies on one WebSocket. */
    {"{'type':'response.created','response':{'usage':null,'metadata':{}}}"
     "{'type':'response.completed','response':{'usage':{'input_tokens':50,'output_tokens':5}}}"
     "{'type':'response.completed','response':{'usage':{'input_tokens':30,'output_tokens':2}}}",
     {80, 7}},
    {"[{'usageMetadata':{'promptTokenCount':9,'candidatesTokenCount':1}},\n"
     "{'usageMetadata':{'promptTokenCount':9,'candidatesTokenCount':6,'thoughtsTokenCount':10}}]",
     {9, 16}},
    {"data: {'response':{'usageMetadata':{'promptTokenCount':9}}}\n\n"
     "data: {'response':{'usageMetadata':{'promptTokenCount':9,'candidatesTokenCount':6}}}\n\n",
     {9, 6}},
    {"{'input_tokens':77}{'usage':{'input_tokens':-5,'output_tokens':99999999999999999999}}", {0}},
};

static void expect(size_t which, const char *encoding, const struct buf *reply)
{
    for (uint64_t seed = 1; seed <= 50; seed++) {
        struct token_total total = {1000, 1000};
        struct tokens *tokens = tokens_new(&total, encoding);
        uint64_t draws = seed;
        bool changed = false;
        for (size_t at = 0, len; at < reply->len; at += len) {
            len = zmin(reply->len - at, 1 + draw_below(&draws, seed * seed));
            changed |= tokens_feed(tokens, reply->data + at, len);
        }
        assert_int_equal(total.input - 1000, cases[which].total.input);
        assert_int_equal(total.output - 1000, cases[which].total.output);
        assert_int_equal(changed, cases[which].total.input > 0);
        tokens_free(tokens);
    }
}

TEST(counts_in_pieces_of_any_size)
{
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_BUF struct buf reply = {0};
        AUTO_BUF struct buf packed = {0};
        for (const char *c = cases[i].reply; *c; c++)
            buf_u8(&reply, *c == '\'' ? '"' : *c);
        expect(i, NULL, &reply);
        uLongf len = compressBound(reply.len);
        compress((Bytef *)buf_room(&packed, len), &len, (Bytef *)reply.data, reply.len);
        packed.len = len;
        expect(i, "deflate", &packed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_in_pieces_of_any_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
