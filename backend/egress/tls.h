/* The session's own CA, whose key is never anywhere but in this process; and whom we trust. */
#pragma once

#include <openssl/types.h>

#include "backend/base/err.h"
#include "backend/egress/host.h"

struct tls;

/* The files and folders are trusted besides the system's roots. An unreadable one is a warning. */
struct tls *tls_new(const char *session, const struct strv *ca_files, const struct strv *ca_dirs,
                    struct strv *warnings, struct err *err);
/* NULL is allowed. */
void tls_free(struct tls *tls);
/* The CA's certificate, in PEM. */
const char *tls_certificate(const struct tls *tls);
/* The files and folders from which roots are read later, when they are needed. */
const struct strv *tls_paths(const struct tls *tls);

/* For posing as `host` to the sandbox, and for reaching and verifying it. NULL on failure. */
SSL *tls_accept(struct tls *tls, const struct host *host);
SSL *tls_connect(struct tls *tls, const struct host *host);
