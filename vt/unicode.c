#include "vt/unicode.h"

#include <utf8proc.h>

enum {
    SOFT_HYPHEN = 0xad,
    EMOJI_SELECTOR = 0xfe0f,
};

uint8_t vt_class_cache[VT_CODE_POINTS];

static bool within(uint32_t code, uint32_t first, uint32_t last)
{
    return code >= first && code <= last;
}

/* Blocks set aside for wide characters, which programs may know before our utf8proc does. */
static unsigned classify_unassigned(uint32_t code)
{
    if (within(code, 0x1f300, 0x1f6ff) || within(code, 0x1fa70, 0x1faff))
        return 2 | VT_CLASS_EMOJI;
    return within(code, 0x20000, 0x3fffd) ? 2 : 1;
}

static unsigned classify(uint32_t code)
{
    const utf8proc_property_t *property = utf8proc_get_property((utf8proc_int32_t)code);
    unsigned width = property->charwidth;

    if (property->category == UTF8PROC_CATEGORY_CS)
        return VT_CLASS_IGNORED;
    if (code == SOFT_HYPHEN)
        return 1;
    if (within(code, 0x1f3fb, 0x1f3ff))
        return 2 | VT_CLASS_SKIN;
    if (property->category == UTF8PROC_CATEGORY_CN)
        return classify_unassigned(code);
    switch (property->boundclass) {
    case UTF8PROC_BOUNDCLASS_CR:
    case UTF8PROC_BOUNDCLASS_LF:
    case UTF8PROC_BOUNDCLASS_CONTROL:
        return VT_CLASS_IGNORED;
    case UTF8PROC_BOUNDCLASS_V:
    case UTF8PROC_BOUNDCLASS_T:
        return VT_CLASS_MARK;
    case UTF8PROC_BOUNDCLASS_REGIONAL_INDICATOR:
        return 1 | VT_CLASS_FLAG_HALF;
    case UTF8PROC_BOUNDCLASS_EXTENDED_PICTOGRAPHIC:
        return (width == 2 ? 2 : 1) | VT_CLASS_EMOJI;
    case UTF8PROC_BOUNDCLASS_PREPEND:
        return 1;
    default:
        return width ? width : VT_CLASS_MARK;
    }
}

unsigned vt_class_look_up(uint32_t code)
{
    return vt_class_cache[code] = classify(code);
}

static bool is_keycap_base(uint32_t code)
{
    return within(code, '0', '9') || code == '#' || code == '*';
}

int vt_cluster_join(const char *text, size_t len, int width, uint32_t code)
{
    static const char joiner[] = "\u200d";
    uint32_t base;
    int base_len = vt_utf8_decode((const uint8_t *)text, len, &base);
    unsigned base_class = base_len > 0 ? vt_class_of(base) : 0;
    unsigned class = vt_class_of(code);
    bool emoji = base_class & VT_CLASS_EMOJI;

    if (class & VT_CLASS_MARK)
        return code == EMOJI_SELECTOR && (emoji || is_keycap_base(base)) ? 2 : width;
    if (class & VT_CLASS_SKIN)
        return emoji ? 2 : 0;
    if (class & VT_CLASS_FLAG_HALF)
        return base_class & VT_CLASS_FLAG_HALF && len == (size_t)base_len ? 2 : 0;
    if (class & VT_CLASS_EMOJI && emoji && len > 3 && memcmp(text + len - 3, joiner, 3) == 0)
        return 2;
    return 0;
}

void vt_clean_text(struct buf *out, const char *text, size_t len, size_t max)
{
    for (size_t at = 0; at < len;) {
        uint32_t code;
        int size = vt_utf8_decode((const uint8_t *)text + at, len - at, &code);
        if (size > 0 && !(vt_class_of(code) & VT_CLASS_IGNORED)) {
            if (out->len + size > max)
                return;
            buf_add(out, text + at, size);
        }
        at += imax(size, 1);
    }
}
