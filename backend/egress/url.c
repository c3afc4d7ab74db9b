#include "backend/egress/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "backend/egress/inspect/escape.h"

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
    escape_percent(text, strlen(text), "-._~", out);
}

bool url_is_model_api(const char *path)
{
    static const char *const endings[] = {"/v1/messages",
                                          "/v1/messages/count_tokens",
                                          "/chat/completions",
                                          "/v1/completions",
                                          "/v1/responses",
                                          "/v1/embeddings",
                                          "/api/chat",
                                          "/api/generate",
                                          "/api/embed",
                                          ":generateContent",
                                          ":streamGenerateContent"};
    size_t len = strcspn(path, "?");
    for (size_t i = 0; i < COUNT(endings); i++) {
        size_t size = strlen(endings[i]);
        if (len >= size && memcmp(path + len - size, endings[i], size) == 0)
            return true;
    }
    return false;
}
