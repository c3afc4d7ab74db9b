#include "backend/config/digest.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

void digest_add(struct buf *input, const char *text)
{
    buf_blob(input, text ? text : "", text ? strlen(text) : 0);
}

char *digest_of(const struct buf *input)
{
    unsigned char sum[SHA256_DIGEST_LENGTH];
    struct buf hex = {0};
    if (!SHA256((const unsigned char *)input->data, input->len, sum))
        abort();
    for (size_t i = 0; i < sizeof sum; i++)
        buf_printf(&hex, "%02x", sum[i]);
    return buf_take(&hex);
}

char *digest_name(const struct buf *input)
{
    char *hex = digest_of(input);
    hex[DIGEST_NAME_LEN] = '\0';
    return hex;
}
