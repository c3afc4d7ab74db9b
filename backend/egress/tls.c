#include "backend/egress/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"

enum {
    LEAVES = 64,
    DAY = 86400,
    CA_DAYS = 3650,
    LEAF_DAYS = 365,
    COMMON_NAME_MAX = 64,
};

static const uint8_t http_1_1[] = "\x08http/1.1";

struct tls {
    EVP_PKEY *ca_key, *leaf_key;
    X509 *ca;
    char *pem;
    SSL_CTX *server, *client; /* made when first needed: many sessions intercept nothing */
    X509_STORE *roots;
    bool needs_bundle;
    struct strv paths;
    struct {
        char *name;
        X509 *certificate;
    } leaves[LEAVES];
    size_t next_leaf;
};

static bool extend(X509 *certificate, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static bool describe(X509 *certificate, X509 *issuer, EVP_PKEY *key, const char *name, int days)
{
    uint64_t serial;
    X509_NAME *subject = X509_get_subject_name(certificate);
    return RAND_bytes((uint8_t *)&serial, sizeof serial) == 1 &&
           X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial >> 1 | 1) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), (long)days * DAY) &&
           X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_ASC, (uint8_t *)"abx-tui", -1, -1,
                                      0) &&
           X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const uint8_t *)name,
                                      (int)zmin(strlen(name), COMMON_NAME_MAX), -1, 0) &&
           X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
           X509_set_pubkey(certificate, key) &&
           extend(certificate, issuer, NID_subject_key_identifier, "hash") &&
           extend(certificate, issuer, NID_authority_key_identifier, "keyid:always");
}

static bool make_ca(struct tls *tls, const char *session)
{
    AUTO_FREE char *name = xasprintf("CA of session %s", session);
    tls->ca_key = EVP_EC_gen("P-256");
    X509 *ca = tls->ca = X509_new();
    BIO *pem = BIO_new(BIO_s_mem());
    if (tls->ca_key && ca && pem && describe(ca, ca, tls->ca_key, name, CA_DAYS) &&
        extend(ca, ca, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
        extend(ca, ca, NID_key_usage, "critical,keyCertSign,cRLSign") &&
        X509_sign(ca, tls->ca_key, EVP_sha256()) && PEM_write_bio_X509(pem, ca)) {
        char *text;
        long len = BIO_get_mem_data(pem, &text);
        tls->pem = xstrndup(text, len);
    }
    BIO_free(pem);
    return tls->pem;
}

static X509 *make_leaf(struct tls *tls, const struct host *host)
{
    AUTO_FREE char *name = xasprintf("%s:%s", host->literal ? "IP" : "DNS", host->name);
    X509 *leaf = X509_new(), *ca = tls->ca;
    if (leaf && describe(leaf, ca, tls->leaf_key, host->name, LEAF_DAYS) &&
        extend(leaf, ca, NID_basic_constraints, "critical,CA:FALSE") &&
        extend(leaf, ca, NID_key_usage, "critical,digitalSignature") &&
        extend(leaf, ca, NID_ext_key_usage, "serverAuth") &&
        extend(leaf, ca, NID_subject_alt_name, name) && X509_sign(leaf, tls->ca_key, EVP_sha256()))
        return leaf;
    X509_free(leaf);
    return NULL;
}

static X509 *leaf_for(struct tls *tls, const struct host *host)
{
    for (size_t i = 0; i < LEAVES; i++)
        if (tls->leaves[i].name && strcmp(tls->leaves[i].name, host->name) == 0)
            return tls->leaves[i].certificate;
    X509 *leaf = make_leaf(tls, host);
    if (leaf) {
        size_t slot = tls->next_leaf++ % LEAVES;
        free(tls->leaves[slot].name);
        X509_free(tls->leaves[slot].certificate);
        tls->leaves[slot].name = xstrdup(host->name);
        tls->leaves[slot].certificate = leaf;
    }
    return leaf;
}

/* Trusts a folder of hashed names, and says whether it has any. */
static bool add_folder(struct tls *tls, const char *folder)
{
    AUTO_STRV struct strv names = {0};
    bool hashed = false;
    file_list(folder, &names);
    for (size_t i = 0; i < names.len; i++) {
        if (strspn(names.items[i], "0123456789abcdef") != 8 || names.items[i][8] != '.')
            continue;
        hashed = true;
        /* They are links, which confinement must let us follow. */
        AUTO_FREE char *link = xasprintf("%s/%s", folder, names.items[i]);
        AUTO_FREE char *target = realpath(link, NULL);
        if (target)
            strv_add(&tls->paths, target);
    }
    strv_add(&tls->paths, folder);
    return X509_STORE_load_path(tls->roots, folder) && hashed;
}

static void add_roots(struct tls *tls, const struct strv *files, const struct strv *folders,
                      struct strv *warnings)
{
    /* Parsing the whole bundle is slow and takes megabytes, where a folder is read on demand. */
    tls->needs_bundle = !add_folder(tls, X509_get_default_cert_dir());
    if (tls->needs_bundle)
        strv_add(&tls->paths, X509_get_default_cert_file());
    AUTO_FREE char *bundle = realpath(X509_get_default_cert_file(), NULL);
    for (size_t i = 0; i < files->len; i++) {
        AUTO_FREE char *path = realpath(files->items[i], NULL);
        if (path && bundle && strcmp(path, bundle) == 0)
            continue;
        if (!X509_STORE_load_file(tls->roots, files->items[i]))
            strv_addf(warnings, "no CA certificate can be read from %s", files->items[i]);
    }
    for (size_t i = 0; i < folders->len; i++)
        if (!add_folder(tls, folders->items[i]))
            strv_addf(warnings, "%s has no CA certificates under hashed names: see openssl rehash",
                      folders->items[i]);
    ERR_clear_error();
}

struct tls *tls_new(const char *session, const struct strv *ca_files, const struct strv *ca_dirs,
                    struct strv *warnings, struct err *err)
{
    struct tls *tls = xcalloc(1, sizeof *tls);
    if (OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, NULL) && make_ca(tls, session) &&
        (tls->roots = X509_STORE_new())) {
        add_roots(tls, ca_files, ca_dirs, warnings);
        return tls;
    }
    const char *reason = ERR_reason_error_string(ERR_get_error());
    fail(err, "OpenSSL cannot make the session's CA: %s", reason ? reason : "it gives no reason");
    tls_free(tls);
    return NULL;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    for (size_t i = 0; i < LEAVES; i++) {
        free(tls->leaves[i].name);
        X509_free(tls->leaves[i].certificate);
    }
    SSL_CTX_free(tls->server);
    SSL_CTX_free(tls->client);
    X509_STORE_free(tls->roots);
    X509_free(tls->ca);
    EVP_PKEY_free(tls->ca_key);
    EVP_PKEY_free(tls->leaf_key);
    strv_free(&tls->paths);
    free(tls->pem);
    free(tls);
}

const char *tls_certificate(const struct tls *tls)
{
    return tls->pem;
}

const struct strv *tls_paths(const struct tls *tls)
{
    return &tls->paths;
}

static int choose_protocol(SSL *ssl, const uint8_t **out, uint8_t *out_len, const uint8_t *offered,
                           unsigned offered_len, void *context)
{
    (void)ssl, (void)context;
    int result = SSL_select_next_proto((uint8_t **)out, out_len, http_1_1, sizeof http_1_1 - 1,
                                       offered, offered_len);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static SSL_CTX *new_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        return NULL;
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_read_ahead(context, 1);
    return context;
}

static SSL *discard(SSL *ssl)
{
    SSL_free(ssl);
    ERR_clear_error();
    return NULL;
}

SSL *tls_accept(struct tls *tls, const struct host *host)
{
    if (!tls->leaf_key)
        tls->leaf_key = EVP_EC_gen("P-256");
    if (!tls->server && (tls->server = new_context(TLS_server_method())))
        SSL_CTX_set_alpn_select_cb(tls->server, choose_protocol, NULL);
    X509 *leaf = tls->leaf_key && tls->server ? leaf_for(tls, host) : NULL;
    SSL *ssl = leaf ? SSL_new(tls->server) : NULL;
    if (!ssl || !SSL_use_cert_and_key(ssl, leaf, tls->leaf_key, NULL, 1))
        return discard(ssl);
    SSL_set_accept_state(ssl);
    return ssl;
}

SSL *tls_connect(struct tls *tls, const struct host *host)
{
    if (!tls->client && (tls->client = new_context(TLS_client_method()))) {
        if (tls->needs_bundle && !X509_STORE_load_file(tls->roots, X509_get_default_cert_file()))
            ERR_clear_error();
        SSL_CTX_set1_cert_store(tls->client, tls->roots);
        SSL_CTX_set_verify(tls->client, SSL_VERIFY_PEER, NULL);
        SSL_CTX_set_alpn_protos(tls->client, http_1_1, sizeof http_1_1 - 1);
    }
    SSL *ssl = tls->client ? SSL_new(tls->client) : NULL;
    if (!ssl)
        return discard(ssl);
    X509_VERIFY_PARAM *check = SSL_get0_param(ssl);
    X509_VERIFY_PARAM_set_hostflags(check, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    /* As curl does: a user may trust a company's intermediate without its root. */
    X509_VERIFY_PARAM_set_flags(check, X509_V_FLAG_PARTIAL_CHAIN);
    if (host->literal ? !X509_VERIFY_PARAM_set1_ip_asc(check, host->name)
                      : !X509_VERIFY_PARAM_set1_host(check, host->name, 0) ||
                            !SSL_set_tlsext_host_name(ssl, host->name))
        return discard(ssl);
    SSL_set_connect_state(ssl);
    return ssl;
}
