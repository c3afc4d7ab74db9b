#include "backend/config/lines.h"

#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"

bool lines_split(const char *path, const char *bytes, size_t len, struct strv *lines,
                 struct err *err)
{
    static const char mark[] = "\xef\xbb\xbf";
    AUTO_FREE char *text = xstrndup(bytes, len);
    if (memchr(bytes, '\0', len))
        return fail(err, "%s:1: this is not UTF-8 text; save the file as UTF-8", path);
    for (const char *at = text + (text_starts(text, mark) ? strlen(mark) : 0); *at;) {
        size_t width = strcspn(at, "\r\n");
        strv_take(lines, xstrndup(at, width));
        at += width;
        at += text_starts(at, "\r\n") ? 2 : *at != '\0';
    }
    return true;
}

bool lines_load(const char *path, struct strv *lines, struct err *err)
{
    AUTO_BUF struct buf text = {0};
    return file_read(path, LINES_FILE_MAX, &text, err) &&
           lines_split(path, buf_str(&text), text.len, lines, err);
}
