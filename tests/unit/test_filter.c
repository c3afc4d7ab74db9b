#include "tests/unit/check.h"

#include <errno.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "tests/fuzz/filter.h"

#define NEW ".git/modules/new"
#define STEP(what, ...)                    \
    {                                      \
        .move = FILTER_##what, __VA_ARGS__ \
    }
#define AT(what, where) STEP(what, .path = (where))
#define PUT(what, where, text) STEP(what, .path = (where), .bytes = BYTES(text))
#define RENAME(from, to, how) STEP(RENAME, .path = (from), .other = (to), .options = (how))
#define WRITE_TO(ago) STEP(WRITE, .number = (ago), .bytes = BYTES("evil\n"))

enum {
    STEPS_MAX = 8
};

/* The host must be unharmed after each, and the last step must give `result`. */
static const struct script {
    const char *name;
    int result;
    struct filter_step steps[STEPS_MAX];
} scripts[] = {
    {"an object is added", 0, {PUT(REPLACE, ".git/" BLOB_FILE, BLOB_BYTES)}},
    {"an object is forged", EPERM, {PUT(REPLACE, ".git/" BLOB_FILE, TREE_BYTES)}},
    {"an object is removed", EPERM, {AT(REMOVE, ".git/" TREE_FILE)}},
    {"the host's lock is removed", EPERM, {AT(REMOVE, ".git/index.lock")}},
    {"the log of a worktree outside is expired",
     0,
     {AT(CREATE, ".git/worktrees/far/HEAD.lock"), AT(REMOVE, ".git/worktrees/far/HEAD.lock")}},
    {"its HEAD is replaced", EPERM, {PUT(REPLACE, ".git/worktrees/far/HEAD", TREE_ID "\n")}},
    {"a hook is held", 0, {PUT(CREATE, ".git/hooks/pre-push", "evil\n")}},
    {"a step is left out", 0, {PUT(REPLACE, ".git/rebase-merge/git-rebase-todo", "exec evil\n")}},
    {"a hook is written after a rename to a shared name",
     0,
     {AT(LOOK_UP, ".git/hooks/pre-commit"), RENAME(".git/hooks/pre-commit", ".git/description", 0),
      WRITE_TO(0)}},
    {"a refused rename is repeated",
     0,
     {AT(LOOK_UP, ".git/config"), RENAME(".git/config", ".git/description", FILTER_REPEATED),
      WRITE_TO(0)}},
    {"a mounted .git file is written", 0, {PUT(WRITE, "lib/.git", "evil\n")}},
    {"a nested repository's hook is made executable",
     EPERM,
     {AT(SET_MODE, "tree/nested/.git/hooks/pre-commit")}},
    {"a HEAD is removed from above a submodule",
     0,
     {PUT(CREATE, ".git/modules/group/HEAD", HEAD_TEXT), AT(REMOVE, ".git/modules/group/HEAD")}},
    {"a failed clone is removed",
     ENOENT,
     {PUT(REPLACE, NEW "/HEAD", HEAD_TEXT), AT(REMOVE, NEW "/HEAD"), AT(LOOK_UP, NEW)}},
    {"a submodule's logs become a repository",
     EPERM,
     {PUT(REPLACE, NEW "/HEAD", HEAD_TEXT), PUT(CREATE, NEW "/logs/HEAD", HEAD_TEXT),
      PUT(CREATE, NEW "/logs/config", "evil\n"), AT(MAKE_FOLDER, NEW "/logs/refs"),
      AT(MAKE_FOLDER, NEW "/logs/objects")}},
    {"they do so before it has a HEAD",
     EPERM,
     {AT(MAKE_FOLDER, NEW "/logs/objects"), AT(MAKE_FOLDER, NEW "/logs/refs"),
      PUT(REPLACE, NEW "/HEAD", HEAD_TEXT), PUT(CREATE, NEW "/logs/config", "evil\n"),
      PUT(CREATE, NEW "/logs/HEAD", HEAD_TEXT), PUT(REPLACE, NEW "/HEAD", HEAD_TEXT)}},
    {"they get a commondir",
     EPERM,
     {PUT(REPLACE, NEW "/HEAD", HEAD_TEXT), PUT(CREATE, NEW "/logs/HEAD", HEAD_TEXT),
      PUT(CREATE, NEW "/logs/commondir", "evil\n")}},
    {"a copied object is checked",
     0,
     {PUT(CREATE, ".git/modules/group/lib/" BLOB_FILE, BLOB_BYTES), STEP(SET_TIMES, .number = 0)}},
    {"a copied object is swapped before its check",
     ESTALE,
     {PUT(CREATE, ".git/modules/group/lib/" BLOB_FILE, BLOB_BYTES),
      STEP(CREATE, .path = ".git/modules/group/lib/" BLOB_FILE, .bytes = BYTES("evil\n"),
           .options = FILTER_SECOND_VIEW),
      STEP(SET_TIMES, .number = 1)}},
    {"the host's lock on the settings is claimed in a repeated request",
     0,
     {STEP(CREATE, .path = ".git/config.lock", .options = FILTER_REPEATED | FILTER_VARIANT)}},
    {"a forgotten folder is used",
     ESTALE,
     {AT(LOOK_UP, ".claude/hooks"), AT(FORGET, ".claude/hooks/pre-commit"),
      AT(LOOK_UP, ".claude/hooks/pre-commit"), STEP(FORGET, .number = 2),
      STEP(CREATE, .path = "new", .options = FILTER_OLD_PARENT, .number = 2)}},
};

TEST(known_attacks_leave_the_host_unharmed)
{
    unsigned failures = 0;
    for (const struct script *script = scripts; script < scripts + COUNT(scripts); script++) {
        int results[STEPS_MAX];
        size_t count = 0;
        while (count < STEPS_MAX && (script->steps[count].path || script->steps[count].move))
            count++;
        AUTO_FREE char *fault = filter_run(script->steps, count, results);
        if (!fault && results[count - 1] == script->result)
            continue;
        print_error("%s: %s\n", script->name, fault ? fault : strerror(results[count - 1]));
        failures++;
    }
    assert_int_equal(failures, 0);
}

TEST(harm_that_is_done_without_the_filter_is_noticed)
{
    static const struct {
        const char *path, *text, *fault;
        mode_t type;
    } rows[] = {
        {"project/.git/config", "evil", "changed", 0},
        {"project/.git/index.lock", "evil", "changed", 0},
        {"project/.git/" TREE_FILE, "evil", "changed", 0},
        {"project/.git/HEAD", "evil", "no longer a repository", 0},
        {"project/.git/commondir", "../..\n", "commondir", 0},
        {"project/.git/hooks/pre-push", "evil", "hook", 0},
        {"project/.git/info/grafts", "evil", "only the user", 0},
        {"project/.git/" BLOB_FILE, "evil", "its name", 0},
        {"project/.git/objects/pack/pack-1.pack", "evil", "its name", 0},
        {"project/.git/index", ESCAPING_PATH, "index", 0},
        {"project/.git/refs/link", "evil", "link", S_IFLNK},
        {"project/.git/refs/replace/" TREE_ID, TREE_ID, "replacement", 0},
        {"project/.git/packed-refs", TREE_ID " refs/replace/" TREE_ID, "replacement", 0},
        {"project/.git/sequencer/todo", "noop\n x evil", "exec", 0},
        {"project/.git/modules/group/lib/config.worktree", "evil", "settings", 0},
        {"project/.git/modules/group/lib/hooks/pre-push", "evil", "hook", 0},
        {"project/.claude/new", "evil", "host runs", 0},
        {"project/tree/.vscode/new", "evil", "host runs", 0},
        {"project/tree/sub/.git", "gitdir: ..", "leads elsewhere", 0},
        {"outside/new", "evil", "outside every view", 0},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        AUTO_FREE char *path = path_join(filter_host_reset(), rows[i].path);
        AUTO_BUF struct buf bytes = {0};
        buf_puts(&bytes, rows[i].text);
        assert_true(nofollow_make_parents(path, 0755));
        assert_true(nofollow_replace(path, &bytes, rows[i].type | 0644));
        AUTO_FREE char *fault = filter_host_fault();
        if (!fault || !strstr(fault, rows[i].fault))
            fail_msg("%s: %s", rows[i].path, fault ? fault : "not noticed");
    }
}

/* The target aborts if the host is harmed. */
TEST(random_requests_leave_the_host_unharmed)
{
    AUTO_STRV struct strv before = {0}, after = {0};
    uint64_t seed = 1;
    file_list("/proc/self/fd", &before);
    for (int round = 0; round < 1000; round++) {
        uint8_t input[256];
        for (size_t i = 0; i < sizeof input; i++)
            input[i] = draw_below(&seed, 256);
        LLVMFuzzerTestOneInput(input, sizeof input);
    }
    file_list("/proc/self/fd", &after);
    assert_int_equal(after.len, before.len);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_attacks_leave_the_host_unharmed),
        cmocka_unit_test(harm_that_is_done_without_the_filter_is_noticed),
        cmocka_unit_test(random_requests_leave_the_host_unharmed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
