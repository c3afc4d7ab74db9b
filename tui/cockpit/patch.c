#include "tui/cockpit/patch.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"

#define FILE_START "diff --git "

enum {
    QUOTE_MAX = 200
};

static int read_number(const char *text, char **end)
{
    long number = strtol(text, end, 10);
    return number < 0 || number > INT_MAX / 2 ? 0 : (int)number;
}

enum line_kind patch_read_line(struct patch_reader *reader, const char *line)
{
    if (text_starts(line, FILE_START)) {
        reader->in_hunk = false;
        return LINE_FILE;
    }
    if (text_starts(line, "@@ -")) {
        char *end;
        reader->in_hunk = true;
        reader->old_number = read_number(line + strlen("@@ -"), &end);
        end += strcspn(end, "+\n");
        reader->new_number = *end == '+' ? read_number(end + 1, NULL) : 0;
        return LINE_HUNK;
    }
    if (!reader->in_hunk || *line == '\\')
        return LINE_NOTE;
    reader->old_number += *line != '+';
    reader->new_number += *line != '-';
    return *line == '+' ? LINE_ADDED : *line == '-' ? LINE_REMOVED : LINE_SAME;
}

/* git puts a name with odd characters in quotes. Escapes of control characters stay as they are. */
static char *unquote(const char *name, const char *prefix)
{
    AUTO_BUF struct buf plain = {0};
    bool quoted = *name == '"';
    name += quoted;
    name += text_starts(name, prefix) ? strlen(prefix) : 0;
    for (; *name && !(quoted && *name == '"'); name++) {
        name += quoted && name[0] == '\\' && (name[1] == '"' || name[1] == '\\');
        buf_u8(&plain, *name);
    }
    return text_cleaned(buf_str(&plain));
}

/* "a/PATH b/PATH". A rename is put right further down. */
static char *path_of(const char *header)
{
    const char *names = header + strlen(FILE_START), *second = names + strlen(names) / 2;
    return unquote(second + (*second == ' '), "b/");
}

/* False for a line that need not be shown. */
static bool read_note(struct patch_file *file, const char *text)
{
    if (text_starts(text, "new file mode "))
        file->status = 'A';
    if (text_starts(text, "deleted file mode "))
        file->status = 'D';
    if (text_starts(text, "rename to ")) {
        free(file->path);
        file->path = unquote(text + strlen("rename to "), "");
        file->status = 'R';
    }
    return !text_starts(text, "index ") && !text_starts(text, "--- ") &&
           !text_starts(text, "+++ ") && !text_starts(text, "rename to ") &&
           !strstr(text, " file mode 100644");
}

void patch_parse(struct patch *patch)
{
    struct patch_reader reader = {0};
    struct buf lines = {0}, files = {0};
    char *at = buf_str(&patch->text), *stop = at + patch->text.len;
    for (char *end; (end = memchr(at, '\n', stop - at)); at = end + 1) {
        /* A NUL must not hide the rest of its line. */
        for (char *nul = at; (nul = memchr(nul, '\0', end - nul));)
            *nul = '?';
        *end = '\0';
        enum line_kind kind = patch_read_line(&reader, at);
        if (kind == LINE_FILE) {
            struct patch_file fresh = {path_of(at), patch->line_count, .status = 'M'};
            buf_add(&files, &fresh, sizeof fresh);
            patch->files = (struct patch_file *)(void *)files.data;
            patch->file_count++;
        }
        struct patch_file *file = patch->files ? &patch->files[patch->file_count - 1] : NULL;
        if (!file || (kind == LINE_NOTE && !read_note(file, at)))
            continue;
        file->added += kind == LINE_ADDED;
        file->removed += kind == LINE_REMOVED;
        int next = kind == LINE_REMOVED ? reader.old_number : reader.new_number;
        struct patch_line line = {at, kind, patch->file_count - 1, kind > LINE_HUNK ? next - 1 : 0};
        buf_add(&lines, &line, sizeof line);
        patch->line_count++;
    }
    patch->lines = (struct patch_line *)(void *)lines.data;
}

void patch_free(struct patch *patch)
{
    for (int i = 0; i < patch->file_count; i++)
        free(patch->files[i].path);
    free(patch->files);
    free(patch->lines);
    buf_free(&patch->text);
    *patch = (struct patch){0};
}

char *patch_prompt(const struct patch *patch, int line, const char *comment)
{
    const struct patch_line *at = &patch->lines[line];
    struct buf prompt = {0};
    buf_printf(&prompt, "Review comment on %s", patch->files[at->file].path);
    if (at->number > 0) {
        AUTO_FREE char *copy = xstrndup(at->text + (*at->text != '\0'), QUOTE_MAX);
        const char *quote = text_trim(copy);
        size_t len = strlen(quote);
        buf_printf(&prompt, ":%d (%s`", at->number, at->kind == LINE_REMOVED ? "removed: " : "");
        text_clean(quote, len - text_partial_tail(quote, len), "", &prompt);
        buf_puts(&prompt, "`)");
    }
    buf_printf(&prompt, ": %s", comment);
    return buf_take(&prompt);
}
