#include "backend/egress/inspect/decode.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum {
    PIECE = 16384,
    GZIP_BITS = MAX_WBITS + 16,
};

struct step {
    const uint8_t *in;
    size_t in_left;
    uint8_t out[PIECE];
    size_t out_len;
};

struct inflater {
    enum decoding (*advance)(struct inflater *inflater, struct step *step);
    enum decoding state;
    size_t room;
    void (*sink)(void *context, const char *bytes, size_t len);
    void *context;
    z_stream *zlib;
    ZSTD_DStream *zstd;
    BrotliDecoderState *brotli;
};

static void consume(struct step *step, size_t len)
{
    step->in += len;
    step->in_left -= len;
}

static enum decoding advance_plain(struct inflater *inflater, struct step *step)
{
    (void)inflater;
    step->out_len = zmin(step->in_left, PIECE);
    memcpy(step->out, step->in, step->out_len);
    consume(step, step->out_len);
    return DECODE_ENDED;
}

static enum decoding advance_zlib(struct inflater *inflater, struct step *step, int bits)
{
    if (!inflater->zlib) {
        inflater->zlib = xcalloc(1, sizeof *inflater->zlib);
        if (inflateInit2(inflater->zlib, bits) != Z_OK)
            return DECODE_BROKEN;
    }
    z_stream *stream = inflater->zlib;
    /* Another member may follow, and servers read it too. */
    if (inflater->state == DECODE_ENDED && inflateReset(stream) != Z_OK)
        return DECODE_BROKEN;
    stream->next_in = step->in;
    stream->avail_in = zmin(step->in_left, INT32_MAX);
    stream->next_out = step->out;
    stream->avail_out = PIECE;
    int status = inflate(stream, Z_NO_FLUSH);
    consume(step, stream->next_in - step->in);
    step->out_len = PIECE - stream->avail_out;
    if (status == Z_STREAM_END)
        return DECODE_ENDED;
    return status == Z_OK || status == Z_BUF_ERROR ? DECODE_MORE : DECODE_BROKEN;
}

static enum decoding advance_gzip(struct inflater *inflater, struct step *step)
{
    return advance_zlib(inflater, step, GZIP_BITS);
}

/* "deflate" is sent both with zlib's header and without. */
static enum decoding advance_deflate(struct inflater *inflater, struct step *step)
{
    bool wrapped = step->in_left > 0 && (step->in[0] & 0x8f) == Z_DEFLATED;
    return advance_zlib(inflater, step, wrapped ? MAX_WBITS : -MAX_WBITS);
}

static enum decoding advance_zstd(struct inflater *inflater, struct step *step)
{
    if (!inflater->zstd && !(inflater->zstd = ZSTD_createDStream()))
        return DECODE_BROKEN;
    ZSTD_inBuffer in = {step->in, step->in_left, 0};
    ZSTD_outBuffer out = {step->out, PIECE, 0};
    size_t status = ZSTD_decompressStream(inflater->zstd, &out, &in);
    consume(step, in.pos);
    step->out_len = out.pos;
    if (ZSTD_isError(status))
        return DECODE_BROKEN;
    return status == 0 ? DECODE_ENDED : DECODE_MORE;
}

static enum decoding advance_brotli(struct inflater *inflater, struct step *step)
{
    if (!inflater->brotli)
        inflater->brotli = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    if (!inflater->brotli || inflater->state == DECODE_ENDED)
        return DECODE_BROKEN;
    uint8_t *out = step->out;
    size_t room = PIECE;
    BrotliDecoderResult status = BrotliDecoderDecompressStream(inflater->brotli, &step->in_left,
                                                               &step->in, &room, &out, NULL);
    step->out_len = PIECE - room;
    if (status == BROTLI_DECODER_RESULT_ERROR)
        return DECODE_BROKEN;
    return status == BROTLI_DECODER_RESULT_SUCCESS ? DECODE_ENDED : DECODE_MORE;
}

static bool is_named(const char *encoding, const char *name)
{
    size_t len = strlen(name);
    encoding += strspn(encoding, " \t");
    return strncasecmp(encoding, name, len) == 0 && !encoding[len + strspn(encoding + len, " \t")];
}

bool decode_is_plain(const char *encoding)
{
    return !encoding || is_named(encoding, "") || is_named(encoding, "identity");
}

struct inflater *inflater_new(const char *encoding, size_t max,
                              void (*sink)(void *context, const char *bytes, size_t len),
                              void *context)
{
    static const struct {
        const char *name;
        enum decoding (*advance)(struct inflater *inflater, struct step *step);
    } codings[] = {{"gzip", advance_gzip},
                   {"x-gzip", advance_gzip},
                   {"deflate", advance_deflate},
                   {"zstd", advance_zstd},
                   {"br", advance_brotli}};
    struct inflater *inflater = xmalloc(sizeof *inflater);
    *inflater = (struct inflater){.room = max, .sink = sink, .context = context};
    if (decode_is_plain(encoding))
        inflater->advance = advance_plain;
    for (size_t i = 0; i < COUNT(codings) && !inflater->advance; i++)
        if (is_named(encoding, codings[i].name))
            inflater->advance = codings[i].advance;
    inflater->state = inflater->advance ? DECODE_MORE : DECODE_UNKNOWN;
    return inflater;
}

enum decoding inflater_feed(struct inflater *inflater, const char *bytes, size_t len)
{
    struct step step;
    step.in = (const uint8_t *)bytes;
    step.in_left = len;
    step.out_len = 0;
    while (inflater->state == DECODE_MORE ? step.in_left > 0 || step.out_len == PIECE
                                          : step.in_left > 0 && inflater->state == DECODE_ENDED) {
        step.out_len = 0;
        inflater->state = inflater->advance(inflater, &step);
        if (step.out_len > inflater->room)
            inflater->state = DECODE_TOO_LARGE;
        size_t taken = zmin(step.out_len, inflater->room);
        inflater->room -= taken;
        inflater->sink(inflater->context, (const char *)step.out, taken);
    }
    return inflater->state;
}

void inflater_free(struct inflater *inflater)
{
    if (!inflater)
        return;
    if (inflater->zlib)
        inflateEnd(inflater->zlib);
    free(inflater->zlib);
    ZSTD_freeDStream(inflater->zstd);
    if (inflater->brotli)
        BrotliDecoderDestroyInstance(inflater->brotli);
    free(inflater);
}

static void append(void *context, const char *bytes, size_t len)
{
    buf_add(context, bytes, len);
}

enum decoding decode_all(const char *encoding, const char *bytes, size_t len, size_t max,
                         struct buf *out)
{
    struct inflater *inflater = inflater_new(encoding, max, append, out);
    enum decoding state = inflater_feed(inflater, bytes, len);
    inflater_free(inflater);
    return state;
}
