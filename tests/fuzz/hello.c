/* The server name that we read in a TLS hello is the one that OpenSSL, as a server, acts on. */
#include <assert.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "backend/egress/hello.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

static int on_name(SSL *ssl, int *alert, void *context)
{
    (void)alert;
    const struct host *ours = context;
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    struct host theirs = {0};
    assert(!name || host_parse(name, strlen(name), &theirs));
    assert(strcmp(ours->name, theirs.name) == 0);
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static void compare(const void *bytes, size_t len)
{
    static SSL_CTX *context;
    static struct host ours;
    ours = (struct host){0};
    enum hello_status status = hello_read(bytes, len, &ours);
    if (status != HELLO_NAMED && status != HELLO_NAMELESS)
        return;
    if (!context) {
        context = SSL_CTX_new(TLS_server_method());
        SSL_CTX_set_tlsext_servername_callback(context, on_name);
        SSL_CTX_set_tlsext_servername_arg(context, &ours);
    }
    SSL *ssl = SSL_new(context);
    SSL_set_bio(ssl, BIO_new_mem_buf(bytes, (int)len), BIO_new(BIO_s_null()));
    SSL_accept(ssl);
    SSL_free(ssl);
    ERR_clear_error();
}

static void add_length(struct buf *out, size_t len)
{
    buf_u8(out, len >> 8);
    buf_u8(out, len);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
    if (len == 0 || len > 4096)
        return 0;
    compare(bytes, len);
    /* And as the extensions of a well-formed hello, which mutation alone would rarely reach. */
    static const char start[41] = {3, 3, [36] = 2, (char)0xc0, 0x2b, 1};
    AUTO_BUF struct buf wire = {0};
    buf_add(&wire, "\x16\3\1", 3);
    add_length(&wire, 4 + sizeof start + 2 + len);
    buf_add(&wire, "\1\0", 2);
    add_length(&wire, sizeof start + 2 + len);
    buf_add(&wire, start, sizeof start);
    add_length(&wire, len);
    buf_add(&wire, bytes, len);
    compare(wire.data, wire.len);
    return 0;
}
