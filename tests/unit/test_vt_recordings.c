/* Replays real agents' output and compares the screen with what tmux showed at the same byte. */
#include <glob.h>
#include <json.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/vt_support.h"

struct replay {
    struct vt *vt;
    const char *path;
    json_object *moments;
    size_t next_moment, offset;
    size_t write_size;
    bool restore;
};

static json_object *member(json_object *object, const char *name)
{
    json_object *value = json_object_object_get(object, name);
    assert_non_null(value);
    return value;
}

static void compare_screen(const struct replay *replay, json_object *moment)
{
    json_object *lines = member(moment, "lines");
    assert_int_equal(json_object_array_length(lines), vt_rows(replay->vt));
    for (int y = 0; y < vt_rows(replay->vt); y++) {
        const char *expected = json_object_get_string(json_object_array_get_idx(lines, y));
        AUTO_BUF struct buf shown = {0};
        vt_capture(replay->vt, y, y + 1, 0, &shown);
        shown.len--;
        if (strcmp(buf_str(&shown), expected) != 0)
            fail_msg("%s, byte %zu, row %d:\n[%s]\nis not\n[%s]", replay->path, replay->offset, y,
                     shown.data, expected);
    }
}

/* Checks the moments that are due, and returns the number of bytes until the next. */
static size_t check_moments(struct replay *replay)
{
    for (; replay->next_moment < json_object_array_length(replay->moments); replay->next_moment++) {
        json_object *moment = json_object_array_get_idx(replay->moments, replay->next_moment);
        size_t due = json_object_get_int(member(moment, "bytes"));
        if (due > replay->offset)
            return due - replay->offset;
        compare_screen(replay, moment);
    }
    return SIZE_MAX;
}

static void play_output(struct replay *replay, const char *bytes, size_t left)
{
    while (left) {
        size_t len = zmin(zmin(left, replay->write_size), check_moments(replay));
        vt_write(replay->vt, bytes, len);
        replay->offset += len;
        bytes += len;
        left -= len;
        if (replay->restore)
            pass_through_checkpoint(&replay->vt);
    }
    check_moments(replay);
}

static void play_event(struct replay *replay, json_object *event)
{
    if (!replay->vt) {
        replay->vt = vt_new(json_object_get_int(member(event, "width")),
                            json_object_get_int(member(event, "height")), 1000);
        return;
    }
    const char *kind = json_object_get_string(json_object_array_get_idx(event, 1));
    json_object *data = json_object_array_get_idx(event, 2);
    if (strcmp(kind, "o") == 0) {
        play_output(replay, json_object_get_string(data), json_object_get_string_len(data));
    } else if (strcmp(kind, "r") == 0) {
        char *end;
        int cols = (int)strtol(json_object_get_string(data), &end, 10);
        vt_resize(replay->vt, cols, (int)strtol(end + 1, NULL, 10));
    }
}

static void play_file(struct replay replay)
{
    int stem = (int)(strlen(replay.path) - strlen(".cast"));
    AUTO_FREE char *screens = xasprintf("%.*s.screens.json", stem, replay.path);
    AUTO_FREE char *line = NULL;
    FILE *cast = fopen(replay.path, "r");

    replay.moments = json_object_from_file(screens);
    assert_non_null(replay.moments);
    assert_non_null(cast);
    for (size_t room = 0; getline(&line, &room, cast) > 0;) {
        json_object *event = json_tokener_parse(line);
        assert_non_null(event);
        play_event(&replay, event);
        json_object_put(event);
    }
    assert_int_equal(replay.next_moment, json_object_array_length(replay.moments));
    fclose(cast);
    json_object_put(replay.moments);
    vt_free(replay.vt);
}

static void play_all(size_t write_size, bool restore)
{
    const char *folder = getenv("ABX_RECORDINGS");
    if (!folder || !*folder) {
        print_message("ABX_RECORDINGS does not name a folder of recordings\n");
        skip();
    }
    AUTO_FREE char *pattern = xasprintf("%s/*.cast", folder);
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        play_file((struct replay){
            .path = found.gl_pathv[i], .write_size = write_size, .restore = restore});
    globfree(&found);
}

TEST(moments_match_as_recorded)
{
    play_all(SIZE_MAX, false);
}

TEST(moments_match_in_small_writes)
{
    play_all(1, false);
    play_all(7, false);
}

TEST(moments_match_across_checkpoints)
{
    play_all(499, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moments_match_as_recorded),
        cmocka_unit_test(moments_match_in_small_writes),
        cmocka_unit_test(moments_match_across_checkpoints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
