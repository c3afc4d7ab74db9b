#include "vt/base64.h"

#include <string.h>

static int base64_digit(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A';
    if (letter >= 'a' && letter <= 'z')
        return letter - 'a' + 26;
    if (letter >= '0' && letter <= '9')
        return letter - '0' + 52;
    return letter == '+' ? 62 : letter == '/' ? 63 : -1;
}

size_t vt_base64_decode(char *text)
{
    size_t len = 0;
    unsigned bits = 0, count = 0;
    const char *at = text;

    for (int digit; (digit = base64_digit(*at)) >= 0; at++) {
        bits = bits << 6 | digit;
        count += 6;
        if (count >= 8) {
            count -= 8;
            text[len++] = (char)(bits >> count);
        }
    }
    return at[strspn(at, "=")] ? 0 : len;
}
