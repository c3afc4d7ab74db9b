#include "backend/config/digest.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"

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
    text_hex(sum, sizeof sum, &hex);
    return buf_take(&hex);
}

char *digest_name(const struct buf *input)
{
    char *hex = digest_of(input);
    hex[DIGEST_NAME_LEN] = '\0';
    return hex;
}
