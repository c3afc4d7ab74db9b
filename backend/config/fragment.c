#include "backend/config/fragment.h"

#include <ctype.h>
#include <string.h>

#include "backend/base/text.h"

#define BLANKS " \t"

static const char *const allowed[] = {
    "RUN",    "ENV",        "LABEL",      "USER",        "WORKDIR",    "ARG",    "SHELL", "CMD",
    "EXPOSE", "ENTRYPOINT", "STOPSIGNAL", "HEALTHCHECK", "MAINTAINER", "VOLUME", NULL};
static const char *const refused[] = {"FROM", "COPY", "ADD", "ONBUILD", NULL};

static bool among(const char *word, const char *const *list)
{
    while (*list && strcmp(*list, word) != 0)
        list++;
    return *list != NULL;
}

/* A cache or a tmpfs is harmless; the other options reach other images, the host or its network. */
static bool check_run_options(const char *at, struct err *err)
{
    for (; text_starts(at, "--"); at += strspn(at, BLANKS)) {
        AUTO_FREE char *option = xstrndup(at, strcspn(at, BLANKS));
        const char *rest = option + strcspn(option, ",");
        bool scratch = text_starts(option, "--mount=type=cache,") ||
                       text_starts(option, "--mount=type=tmpfs,");
        if (!scratch || strpbrk(rest, "\"'\\$") || strcasestr(rest, "from=") ||
            strcasestr(rest, "type="))
            return fail(err, "RUN %s is not allowed in a fragment or a dev container", option);
        at += strlen(option);
    }
    return true;
}

static bool check_instruction(const char *line, struct err *err)
{
    AUTO_FREE char *word = xstrndup(line, strcspn(line, BLANKS));
    const char *rest = line + strlen(word);
    for (char *c = word; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    if (among(word, refused))
        return fail(err,
                    "%s is not allowed in a fragment: it adds to the agent's image, and the build "
                    "has no files to copy; use RUN",
                    word);
    if (among(word, allowed))
        return strcmp(word, "RUN") != 0 || check_run_options(rest + strspn(rest, BLANKS), err);
    /* The file may be one of keys, named by a project that is not trusted yet. */
    word[strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")] = '\0';
    const char *meant = text_nearest(word, allowed);
    if (meant)
        return fail(err, "unknown instruction \"%s\"; did you mean %s?", word, meant);
    return fail(err,
                "unknown instruction \"%.40s\"; a line that goes on ends with \\, and "
                "here-documents are not supported",
                word);
}

/* podman would take "dir:/path" and its like as files of the host. */
static bool check_whole_instruction(const char *line, struct err *err)
{
    const char *rest = line + strcspn(line, BLANKS), *from = strcasestr(line, "--from=");
    AUTO_FREE char *word = xstrndup(line, rest - line);
    AUTO_FREE char *source = from ? xstrndup(from, strcspn(from, BLANKS)) : NULL;
    const char *image = strcasecmp(word, "FROM") == 0 ? rest : source;
    rest += strspn(rest, BLANKS);
    if (strcasecmp(word, "ONBUILD") == 0)
        return check_whole_instruction(rest, err);
    if (strcasecmp(word, "RUN") == 0)
        return check_run_options(rest, err);
    return !image || !(strstr(image, ":/") || strstr(image, ":.")) ||
           fail(err, "%s names files of this machine, not an image", word);
}

static bool is_blank_or_comment(const char *line)
{
    line += strspn(line, BLANKS);
    return !*line || *line == '#';
}

/* Joins the instruction that starts at `*at`, and leaves `*at` on its last line. */
static void join(const struct strv *lines, size_t *at, struct buf *out)
{
    for (; *at < lines->len; ++*at) {
        if (is_blank_or_comment(lines->items[*at]))
            continue;
        buf_puts(out, lines->items[*at]);
        while (strchr(BLANKS, out->data[out->len - 1]))
            out->len--;
        if (out->data[out->len - 1] != '\\')
            return;
        out->len--;
    }
}

static bool read_checked(const char *path, const struct strv *lines,
                         bool (*check)(const char *line, struct err *err), struct buf *out,
                         struct err *err)
{
    for (size_t at = 0; at < lines->len; at++) {
        if (is_blank_or_comment(lines->items[at]))
            continue;
        size_t first = at + 1;
        AUTO_BUF struct buf joined = {0};
        join(lines, &at, &joined);
        const char *line = text_trim(buf_str(&joined));
        if (!check(line, err))
            return fail_wrap(err, "%s:%zu", path, first);
        buf_printf(out, "%s\n", line);
    }
    return true;
}

bool fragment_read(const char *path, const struct strv *lines, struct buf *out, struct err *err)
{
    return read_checked(path, lines, check_instruction, out, err);
}

bool fragment_read_dockerfile(const char *path, const struct strv *lines, struct buf *out,
                              struct err *err)
{
    return read_checked(path, lines, check_whole_instruction, out, err);
}
