#include "backend/config/outside.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/lines.h"

#define BLANKS " \t"

enum {
    VALUE_MAX = 64 << 10
};

struct stored {
    struct secrets secrets;
    struct strv values; /* those that have been read */
    struct err failure; /* after one, the store is not waited for again */
};

static const char needs_shell[] = "it needs a shell, and the file is never run";

size_t variable_name_len(const char *text)
{
    size_t len = 0;
    while (isascii(text[len]) && (isalnum(text[len]) || text[len] == '_'))
        len++;
    return isdigit((unsigned char)*text) ? 0 : len;
}

bool variable_check_name(const char *name, struct err *err)
{
    /* Not quoted whole, since it may be NAME=KEY. */
    return (*name && !name[variable_name_len(name)]) ||
           fail(err, "\"%.*s\" is not just a variable's name", (int)strcspn(name, "=") + 1, name);
}

char *variable_expand(const char *text, const struct strv *values, struct err *err)
{
    AUTO_BUF struct buf out = {0};
    for (const char *dollar; (dollar = strchr(text, '$'));) {
        size_t len = dollar[1] == '{' ? variable_name_len(dollar + 2) : 0;
        if (len == 0 || dollar[2 + len] != '}') {
            fail(err, "write a variable as ${NAME}");
            return NULL;
        }
        AUTO_FREE char *name = xstrndup(dollar + 2, len);
        const char *value = strv_getenv(values, name);
        if (!value || !*value) {
            fail(err, "the variable %s is not set", name);
            return NULL;
        }
        buf_add(&out, text, dollar - text);
        buf_puts(&out, value);
        text = dollar + len + 3;
    }
    buf_puts(&out, text);
    return buf_take(&out);
}

/* `*at` is on a "$". Only $NAME and ${NAME} are understood. */
static bool read_reference(const char **at, const struct strv *values, struct buf *out)
{
    bool braced = (*at)[1] == '{';
    const char *start = *at + 1 + braced;
    size_t len = variable_name_len(start);
    if (braced ? len == 0 || start[len] != '}' : *start == '(')
        return false;
    AUTO_FREE char *name = xstrndup(start, len);
    const char *value = len ? strv_getenv(values, name) : "$";
    buf_puts(out, value ? value : "");
    *at = start + len + braced - 1;
    return true;
}

/* Gives the reason why it is not a plain value, or NULL. */
static const char *read_value(const char *at, const struct strv *values, struct buf *out)
{
    char quote = 0;
    for (; *at && out->len <= VALUE_MAX; at++) {
        const char *next_word = at + strspn(at, BLANKS);
        if (!quote && next_word > at && (!*next_word || *next_word == '#'))
            break;
        if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? 0 : *at;
        else if (quote != '\'' && *at == '\\' && at[1] && (!quote || strchr("\"\\$`", at[1])))
            buf_u8(out, *++at);
        else if (quote != '\'' && strchr(quote ? "`" : "`;|&<>()", *at))
            return needs_shell;
        else if (!quote && next_word > at && out->len > 0)
            return "a value with spaces needs quotes";
        else if (quote != '\'' && *at == '$') {
            if (!read_reference(&at, values, out))
                return needs_shell;
        } else if (quote || next_word == at)
            buf_u8(out, *at);
    }
    if (out->len > VALUE_MAX)
        return "its value is longer than 64 KiB";
    return quote ? "its quote does not end on this line" : NULL;
}

static const char *read_line(struct outside *outside, const char *path, const char *line)
{
    line += strspn(line, BLANKS);
    if (!*line || *line == '#')
        return NULL;
    if (text_starts(line, "export ") || text_starts(line, "export\t"))
        line += strlen("export") + strspn(line + strlen("export"), BLANKS);
    AUTO_FREE char *name = xstrndup(line, variable_name_len(line));
    line += strlen(name);
    line += strspn(line, BLANKS);
    if (!*name || *line != '=')
        return "it is not NAME=VALUE";
    AUTO_BUF struct buf value = {0};
    const char *why = read_value(line + 1, &outside->values, &value);
    if (!why) {
        strv_setenv(&outside->values, name, buf_str(&value));
        strv_setenv(&outside->sources, name, path);
    }
    return why;
}

void outside_read(struct outside *outside, const char *path, const struct strv *lines)
{
    for (size_t i = 0; i < lines->len; i++) {
        const char *why = read_line(outside, path, lines->items[i]);
        if (why)
            strv_addf(&outside->notes, "%s:%zu: this line is passed over: %s", path, i + 1, why);
    }
}

void outside_files(const struct paths *paths, struct strv *files)
{
    strv_addf(files, "%s/" OUTSIDE_AI_SANDBOX "/env", paths->home);
    strv_addf(files, "%s/env", paths->config);
}

static void load_stored(const struct paths *paths, struct outside *outside)
{
    CLEANUP(secrets_free) struct secrets secrets = {0};
    struct err err;
    if (!secrets_load(paths, &secrets, &err))
        strv_addf(&outside->notes, "no stored secret is used: %s", err.text);
    if (!secrets.entries)
        return;
    outside->stored = xcalloc(1, sizeof *outside->stored);
    outside->stored->secrets = secrets;
    secrets = (struct secrets){0};
}

bool outside_load(const struct paths *paths, const char *const *environment,
                  struct outside *outside, struct err *err)
{
    AUTO_STRV struct strv files = {0};
    *outside = (struct outside){0};
    strv_extend(&outside->values, environment);
    load_stored(paths, outside);
    outside_files(paths, &files);
    for (size_t i = 0; i < files.len; i++) {
        AUTO_STRV struct strv lines = {0};
        if (file_exists(files.items[i]) && !lines_load(files.items[i], &lines, err))
            return false;
        outside_read(outside, files.items[i], &lines);
    }
    return true;
}

void outside_free(struct outside *outside)
{
    strv_free(&outside->values);
    strv_free(&outside->sources);
    strv_free(&outside->notes);
    if (outside->stored) {
        secrets_free(&outside->stored->secrets);
        strv_free(&outside->stored->values);
    }
    free(outside->stored);
    outside->stored = NULL;
}

static bool is_stored(const struct outside *outside, const char *name)
{
    const char *value = strv_getenv(&outside->values, name);
    return !(value && *value) && outside->stored && secrets_has(&outside->stored->secrets, name);
}

static const char *read_stored(struct stored *stored, const char *name)
{
    if (!strv_getenv(&stored->values, name) && !*stored->failure.text) {
        AUTO_FREE char *value = secrets_read(&stored->secrets, name, &stored->failure);
        if (value)
            strv_setenv(&stored->values, name, value);
    }
    return strv_getenv(&stored->values, name);
}

const char *outside_get(const struct outside *outside, const char *name)
{
    const char *value = strv_getenv(&outside->values, name);
    if (is_stored(outside, name))
        value = outside->names_only ? "not-read" : read_stored(outside->stored, name);
    return value && *value ? value : NULL;
}

bool outside_check(const struct outside *outside, struct err *err)
{
    return !outside->stored || !*outside->stored->failure.text ||
           fail(err, "%s; unlock the store, set the variable, or run \"abx-tui secret set\" again",
                outside->stored->failure.text);
}

const char *outside_source(const struct outside *outside, const char *name)
{
    if (is_stored(outside, name))
        return OUTSIDE_SECRETS;
    const char *file = strv_getenv(&outside->sources, name);
    return file ? file : OUTSIDE_ENVIRONMENT;
}
