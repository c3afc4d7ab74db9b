#include "tests/unit/vt_support.h"

void free_vt_at(struct vt **vt)
{
    vt_free(*vt);
}

void feed(struct vt *vt, const char *text)
{
    vt_write(vt, text, strlen(text));
}

void feed_times(struct vt *vt, const char *text, int times)
{
    while (times--)
        feed(vt, text);
}

struct vt *vt_with(int cols, int rows, const char *text)
{
    struct vt *vt = vt_new(cols, rows, 100);
    feed(vt, text);
    return vt;
}

void pass_through_checkpoint(struct vt **vt)
{
    AUTO_BUF struct buf saved = {0};
    vt_save(*vt, &saved);
    vt_free(*vt);
    *vt = vt_restore(saved.data, saved.len);
    assert_non_null(*vt);
}

const char *rows_of(struct vt *vt, int from, int to, unsigned flags)
{
    static struct buf text;
    text.len = 0;
    vt_capture(vt, from, to, flags, &text);
    while (text.len && text.data[text.len - 1] == '\n')
        text.len--;
    for (char *at = buf_str(&text); (at = strchr(at, '\n'));)
        *at = '|';
    return text.data;
}
