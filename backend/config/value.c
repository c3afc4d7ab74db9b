#include "backend/config/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "backend/base/text.h"

static const char units[] = "bkmgt";
static const char switch_words[] = "off|on|false|true|no|yes|0|1";

static int find_choice(const char *choices, const char *text)
{
    for (int index = 0; *choices; index++) {
        size_t len = strcspn(choices, "|");
        if (len == strlen(text) && strncasecmp(choices, text, len) == 0)
            return index;
        choices += len + (choices[len] == '|');
    }
    return -1;
}

/* By hand, because strtod follows the locale and also reads "nan", "-1" and "0x10". */
static const char *read_decimal(const char *text, double *number)
{
    double scale = 1;
    bool point = false, digits = false;
    for (*number = 0;; text++) {
        if (isdigit((unsigned char)*text)) {
            *number = *number * 10 + (*text - '0');
            scale *= point ? 10 : 1;
            digits = true;
        } else if (*text == '.' && !point) {
            point = true;
        } else {
            *number /= scale;
            return digits ? text : NULL;
        }
    }
}

static bool read_unit(const char *text, double *number)
{
    text += strspn(text, " ");
    if (!*text)
        return true;
    const char *unit = strchr(units, tolower((unsigned char)*text));
    if (!unit || (text[1] && (unit == units || find_choice("b|i|ib", text + 1) < 0)))
        return false;
    *number *= (double)(1LL << 10 * (unit - units));
    return true;
}

static bool read_number(const struct value_type *type, const char *text, int64_t *value)
{
    double number;
    const char *rest = read_decimal(text, &number);
    if (!rest || (type->kind == VALUE_BYTES ? !read_unit(rest, &number) : *rest))
        return false;
    if (type->kind == VALUE_MILLIS)
        number = number * 1000 + 0.5;
    if (!(number >= (double)type->min && number < (double)type->max + 1))
        return false;
    *value = (int64_t)number;
    return type->kind != VALUE_COUNT || (double)*value == number;
}

bool value_parse(const struct value_type *type, const char *text, int64_t *value, struct err *err)
{
    AUTO_FREE char *copy = xstrdup(text);
    const char *word = text_trim(copy);
    if (type->kind == VALUE_CHOICE || type->kind == VALUE_SWITCH) {
        bool choice = type->kind == VALUE_CHOICE;
        int index = find_choice(choice ? type->choices : switch_words, word);
        if (index < 0)
            return fail_usage(err, "\"%s\" is not one of %s", text,
                              choice ? type->choices : "on|off");
        *value = choice ? index : index % 2;
        return true;
    }
    int64_t number;
    if (read_number(type, word, &number)) {
        *value = number;
        return true;
    }
    AUTO_BUF struct buf range = {0};
    value_format(type, type->min, &range);
    buf_puts(&range, " to ");
    value_format(type, type->max, &range);
    return fail_usage(err, "\"%s\" is not a %s from %s%s", text,
                      type->kind == VALUE_BYTES   ? "size"
                      : type->kind == VALUE_COUNT ? "whole number"
                                                  : "number",
                      buf_str(&range), type->kind == VALUE_BYTES ? " (units: b, k, m, g, t)" : "");
}

static void format_choice(const char *choices, int64_t index, struct buf *out)
{
    for (; index > 0 && strchr(choices, '|'); index--)
        choices = strchr(choices, '|') + 1;
    buf_add(out, choices, strcspn(choices, "|"));
}

void value_format(const struct value_type *type, int64_t value, struct buf *out)
{
    const char *unit = units;
    switch (type->kind) {
    case VALUE_COUNT:
        buf_printf(out, "%" PRId64, value);
        break;
    case VALUE_BYTES:
        /* Up to "g", the largest that podman's tmpfs options take. */
        for (; *unit != 'g' && value > 0 && value % 1024 == 0; unit++)
            value /= 1024;
        buf_printf(out, "%" PRId64 "%c", value, *unit);
        break;
    case VALUE_MILLIS:
        buf_printf(out, "%" PRId64 ".%03d", value / 1000, (int)(value % 1000));
        while (out->data[out->len - 1] == '0')
            out->len--;
        out->len -= out->data[out->len - 1] == '.';
        break;
    case VALUE_CHOICE:
        format_choice(type->choices, value, out);
        break;
    case VALUE_SWITCH:
        format_choice(switch_words, value, out);
        break;
    }
}
