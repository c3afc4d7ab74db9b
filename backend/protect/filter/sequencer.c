#include "backend/protect/filter/sequencer.h"

#include <string.h>

#include "backend/base/text.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789=_-"

/* `list` has a space before and after each word. */
static bool is_one_of(const char *list, const char *word, size_t len)
{
    AUTO_FREE char *spaced = xasprintf(" %.*s ", (int)len, word);
    return !memchr(word, ' ', len) && strstr(list, spaced);
}

/* Any other name is a program. */
static bool is_gits_strategy(const char *name, size_t len)
{
    return is_one_of(" ort recursive resolve octopus ours subtree ", name, len);
}

static bool is_safe_step(const char *line)
{
    line += strspn(line, " \t");
    return !*line || *line == '#' ||
           is_one_of(
               " pick p revert reword r edit e squash s fixup f drop d break b label l reset t "
               "merge m noop update-ref u ",
               line, strcspn(line, " \t\r"));
}

static bool is_safe_option(const char *line)
{
    const char *value = strstr(line, " = ");
    if (*line != '\t' || !value)
        return strcmp(line, "[options]") == 0;
    size_t key_len = value - ++line;
    value += strlen(" = ");
    if (is_one_of(" strategy ", line, key_len))
        return is_gits_strategy(value, strlen(value));
    return !value[strspn(value, WORD_CHARACTERS)] &&
           is_one_of(" no-commit edit allow-empty allow-empty-message drop-redundant-commits "
                     "keep-redundant-commits signoff record-origin allow-ff mainline "
                     "strategy-option allow-rerere-auto default-msg-cleanup ",
                     line, key_len);
}

static void filter_lines(enum access_form form, const char *text, struct buf *out)
{
    AUTO_FREE char *lines = xstrdup(text);
    for (char *line, *rest = lines; (line = strsep(&rest, "\n")) && (*line || rest);) {
        bool safe = form == FORM_STEPS ? is_safe_step(line) : is_safe_option(line);
        if (safe || form == FORM_STEPS)
            buf_printf(out, "%s%s\n", safe ? "" : "# left out by abx-tui: ", line);
    }
}

static bool are_safe_apply_options(const char *text)
{
    static const char *const starts[] = {"'--whitespace=", "'--ignore-", "'--reject'", "'-C",
                                         "'-p"};
    AUTO_FREE char *words = xstrdup(text);
    for (char *word, *rest = words; (word = strsep(&rest, " \n"));) {
        bool known = !*word;
        for (size_t i = 0; i < COUNT(starts); i++)
            known |= text_starts(word, starts[i]);
        if (!known || word[strspn(word, WORD_CHARACTERS "'")])
            return false;
    }
    return true;
}

void sequencer_make_safe(enum access_form form, const char *text, struct buf *out)
{
    size_t line_len = strcspn(text, "\n");
    bool one_line = !text[line_len] || !text[line_len + 1];
    if (form == FORM_STEPS || form == FORM_PICK_OPTIONS)
        filter_lines(form, text, out);
    else if (form == FORM_STRATEGY)
        buf_puts(out, one_line && is_gits_strategy(text, line_len) ? text : "ort\n");
    else if (form == FORM_ID ? one_line && strspn(text, "0123456789abcdef") == line_len
                             : form == FORM_APPLY_OPTIONS && are_safe_apply_options(text))
        buf_puts(out, text);
}
