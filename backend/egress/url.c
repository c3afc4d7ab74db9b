#include "backend/egress/url.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

bool url_parse(const char *text, struct url *url)
{
    *url = (struct url){.secure = strncasecmp(text, "https://", 8) == 0};
    if (!url->secure && strncasecmp(text, "http://", 7) != 0)
        return false;
    const char *start = text + 7 + url->secure;
    url->rest = start + strcspn(start, "/?");
    const char *at = memrchr(start, '@', url->rest - start);
    if (at) {
        url->user = start;
        url->user_len = at - start;
        start = at + 1;
    }
    return host_parse_authority(start, url->rest - start, url_default_port(url->secure),
                                &url->host);
}

void url_decode(const char *text, size_t len, struct buf *out)
{
    for (size_t i = 0; i < len; i++) {
        if (text[i] == '%' && i + 2 < len && isxdigit((uint8_t)text[i + 1]) &&
            isxdigit((uint8_t)text[i + 2])) {
            buf_u8(out, strtoul((char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16));
            i += 2;
        } else {
            buf_u8(out, text[i]);
        }
    }
}

void url_encode(const char *text, struct buf *out)
{
    for (; *text; text++) {
        if (isalnum((uint8_t)*text) || strchr("-._~", *text))
            buf_u8(out, *text);
        else
            buf_printf(out, "%%%02X", (uint8_t)*text);
    }
}

void base64_encode(const char *bytes, size_t len, struct buf *out)
{
    uint8_t *room = (uint8_t *)buf_room(out, len / 3 * 4 + 5);
    out->len += EVP_EncodeBlock(room, (const uint8_t *)bytes, (int)len);
}
