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

struct decoder {
    enum decoding (*advance)(struct decoder *decoder, struct step *step);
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

static enum decoding advance_plain(struct decoder *decoder, struct step *step)
{
    (void)decoder;
    step->out_len = zmin(step->in_left, PIECE);
    memcpy(step->out, step->in, step->out_len);
    consume(step, step->out_len);
    return DECODE_ENDED;
}

static enum decoding advance_zlib(struct decoder *decoder, struct step *step, int bits)
{
    if (!decoder->zlib) {
        decoder->zlib = xcalloc(1, sizeof *decoder->zlib);
        if (inflateInit2(decoder->zlib, bits) != Z_OK)
            return DECODE_BROKEN;
    }
    z_stream *stream = decoder->zlib;
    /* Another member may follow, and servers read it too. */
    if (decoder->state == DECODE_ENDED && inflateReset(stream) != Z_OK)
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

static enum decoding advance_gzip(struct decoder *decoder, struct step *step)
{
    return advance_zlib(decoder, step, GZIP_BITS);
}

/* "deflate" is sent both with zlib's header and without. */
static enum decoding advance_deflate(struct decoder *decoder, struct step *step)
{
    bool wrapped = step->in_left > 0 && (step->in[0] & 0x8f) == Z_DEFLATED;
    return advance_zlib(decoder, step, wrapped ? MAX_WBITS : -MAX_WBITS);
}

static enum decoding advance_zstd(struct decoder *decoder, struct step *step)
{
    if (!decoder->zstd && !(decoder->zstd = ZSTD_createDStream()))
        return DECODE_BROKEN;
    ZSTD_inBuffer in = {step->in, step->in_left, 0};
    ZSTD_outBuffer out = {step->out, PIECE, 0};
    size_t status = ZSTD_decompressStream(decoder->zstd, &out, &in);
    consume(step, in.pos);
    step->out_len = out.pos;
    if (ZSTD_isError(status))
        return DECODE_BROKEN;
    return status == 0 ? DECODE_ENDED : DECODE_MORE;
}

static enum decoding advance_brotli(struct decoder *decoder, struct step *step)
{
    if (!decoder->brotli)
        decoder->brotli = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    if (!decoder->brotli || decoder->state == DECODE_ENDED)
        return DECODE_BROKEN;
    uint8_t *out = step->out;
    size_t room = PIECE;
    BrotliDecoderResult status = BrotliDecoderDecompressStream(decoder->brotli, &step->in_left,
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

struct decoder *decoder_new(const char *encoding, size_t max,
                            void (*sink)(void *context, const char *bytes, size_t len),
                            void *context)
{
    static const struct {
        const char *name;
        enum decoding (*advance)(struct decoder *decoder, struct step *step);
    } codings[] = {{"gzip", advance_gzip},
                   {"x-gzip", advance_gzip},
                   {"deflate", advance_deflate},
                   {"zstd", advance_zstd},
                   {"br", advance_brotli}};
    struct decoder *decoder = xmalloc(sizeof *decoder);
    *decoder = (struct decoder){.room = max, .sink = sink, .context = context};
    if (decode_is_plain(encoding))
        decoder->advance = advance_plain;
    for (size_t i = 0; i < COUNT(codings) && !decoder->advance; i++)
        if (is_named(encoding, codings[i].name))
            decoder->advance = codings[i].advance;
    decoder->state = decoder->advance ? DECODE_MORE : DECODE_UNKNOWN;
    return decoder;
}

enum decoding decoder_feed(struct decoder *decoder, const char *bytes, size_t len)
{
    struct step step;
    step.in = (const uint8_t *)bytes;
    step.in_left = len;
    step.out_len = 0;
    while (decoder->state == DECODE_MORE ? step.in_left > 0 || step.out_len == PIECE
                                         : step.in_left > 0 && decoder->state == DECODE_ENDED) {
        step.out_len = 0;
        decoder->state = decoder->advance(decoder, &step);
        if (step.out_len > decoder->room)
            decoder->state = DECODE_TOO_LARGE;
        size_t taken = zmin(step.out_len, decoder->room);
        decoder->room -= taken;
        decoder->sink(decoder->context, (const char *)step.out, taken);
    }
    return decoder->state;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->zlib)
        inflateEnd(decoder->zlib);
    free(decoder->zlib);
    ZSTD_freeDStream(decoder->zstd);
    if (decoder->brotli)
        BrotliDecoderDestroyInstance(decoder->brotli);
    free(decoder);
}

static void append(void *context, const char *bytes, size_t len)
{
    buf_add(context, bytes, len);
}

enum decoding decode_all(const char *encoding, const char *bytes, size_t len, size_t max,
                         struct buf *out)
{
    struct decoder *decoder = decoder_new(encoding, max, append, out);
    enum decoding state = decoder_feed(decoder, bytes, len);
    decoder_free(decoder);
    return state;
}
