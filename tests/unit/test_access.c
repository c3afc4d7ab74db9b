#include "tests/unit/check.h"

#include <string.h>

#include "backend/base/file.h"
#include "backend/protect/access.h"
#include "backend/protect/filter/sequencer.h"
#include "backend/protect/pointer.h"
#include "tests/fuzz/filter_host.h"

#define LIB "modules/group/lib"
#define LEFT_OUT "# left out by abx-tui: "

enum {
    FILE_ = MAY_BE_FILE,
    FOLDER = MAY_BE_FOLDER,
    EITHER = MAY_BE_FILE | MAY_BE_FOLDER
};

struct access_row {
    const char *name;
    enum access_kind kind;
    enum access_form form;
    unsigned flags;
};

static void expect_access(enum view_kind view, const char *folder, const struct access_row *rows,
                          size_t count)
{
    AUTO_FREE char *top = xasprintf("%s/project/%s", filter_host_reset(), folder);
    for (const struct access_row *row = rows; row < rows + count; row++) {
        AUTO_FREE char *path = path_join(top, row->name);
        struct access got = access_of(view, top, path);
        if (got.kind != row->kind || got.form != row->form || got.flags != row->flags)
            fail_msg("%s: kind %d, form %d, flags %u", row->name, got.kind, got.form, got.flags);
    }
}

TEST(each_name_in_a_git_directory_has_its_access)
{
    static const struct access_row rows[] = {
        {"HEAD", ACCESS_TRANSLATED, FORM_HEAD, FILE_ | STAYS},
        {"ORIG_HEAD", ACCESS_SHARED, FORM_ANY, FILE_},
        {"index", ACCESS_CHECKED, FORM_INDEX, FILE_ | STAYS},
        {"index.lock", ACCESS_OWN, FORM_ANY, FILE_},
        {"packed-refs", ACCESS_CHECKED, FORM_PACKED_REFS, FILE_ | STAYS},
        {"config", ACCESS_SETTINGS, FORM_ANY, FILE_},
        {"config.lock", ACCESS_PRIVATE, FORM_ANY, FILE_},
        {"CONFIG", ACCESS_PRIVATE, FORM_ANY, EITHER},
        {"commondir", ACCESS_READ_ONLY, FORM_ANY, 0},
        {"hooks/pre-commit", ACCESS_HELD, FORM_ANY, EITHER},
        {"hooks/pre-commit.sample", ACCESS_PRIVATE, FORM_ANY, FILE_},
        {"info/attributes", ACCESS_HELD, FORM_ANY, EITHER},
        {"info/grafts", ACCESS_READ_ONLY, FORM_ANY, 0},
        {"refs/heads/objects/a", ACCESS_SHARED, FORM_ANY, EITHER | ANYONE_REMOVES},
        {"refs/heads/a.lock", ACCESS_OWN, FORM_ANY, FILE_ | ANYONE_REMOVES},
        {"refs/Replace/a", ACCESS_READ_ONLY, FORM_ANY, 0},
        {"objects", ACCESS_SHARED, FORM_ANY, FOLDER | STAYS},
        {BLOB_FILE, ACCESS_OBJECT, FORM_LOOSE_OBJECT, FILE_},
        {"objects/e6/tmp_obj_a", ACCESS_OWN, FORM_ANY, FILE_},
        {"objects/pack/pack-a.idx", ACCESS_OBJECT, FORM_PACK_INDEX, FILE_},
        {"objects/info/alternates", ACCESS_READ_ONLY, FORM_ANY, 0},
        {"objects/info/commit-graph", ACCESS_PRIVATE, FORM_ANY, EITHER},
        {"objects/incoming-a/e6/a", ACCESS_OWN, FORM_ANY, EITHER | IN_OWN_FOLDER},
        {"rebase-merge/git-rebase-todo", ACCESS_TRANSLATED, FORM_STEPS, FILE_},
        {"rebase-merge/gpg_sign_opt", ACCESS_TRANSLATED, FORM_EMPTY, FILE_},
        {"worktrees/a/HEAD", ACCESS_TRANSLATED, FORM_HEAD, FILE_ | IN_WORKTREE_DIR},
        {"worktrees/a/commondir", ACCESS_TRANSLATED, FORM_COMMONDIR, FILE_ | IN_WORKTREE_DIR},
        {"worktrees/a/config.worktree", ACCESS_SETTINGS, FORM_ANY, FILE_ | IN_WORKTREE_DIR},
        {LIB "/config", ACCESS_SETTINGS, FORM_ANY, FILE_},
        {LIB "/hooks/pre-commit", ACCESS_HELD, FORM_ANY, EITHER},
        {LIB "/index", ACCESS_CHECKED, FORM_INDEX, FILE_},
        {LIB "/commondir", ACCESS_READ_ONLY, FORM_ANY, 0},
        {LIB "/lfs/objects", ACCESS_SHARED, FORM_ANY, FOLDER},
        {LIB "/logs/objects", ACCESS_READ_ONLY, FORM_ANY, 0},
        {LIB "/lfs/tmp/commondir", ACCESS_READ_ONLY, FORM_ANY, 0},
        {LIB "/worktrees/a/logs/objects", ACCESS_READ_ONLY, FORM_ANY, IN_WORKTREE_DIR},
        {"modules/a/b/HEAD", ACCESS_TRANSLATED, FORM_HEAD, FILE_ | STAYS | IN_NEW_SUBMODULE},
        {"modules/a/tAb3xYz", ACCESS_PRIVATE, FORM_ANY, EITHER | IN_NEW_SUBMODULE},
        {"modules/a/refs/config", ACCESS_SETTINGS, FORM_ANY, FILE_ | IN_NEW_SUBMODULE},
        {"modules/a/hooks/pre-commit", ACCESS_SHARED, FORM_ANY, FOLDER | IN_NEW_SUBMODULE},
    };
    expect_access(VIEW_GIT, ".git", rows, COUNT(rows));
}

TEST(each_name_in_a_work_tree_has_its_access)
{
    static const struct access_row tree[] = {
        {"src/main.c", ACCESS_SHARED, FORM_ANY, EITHER | IN_WORK_TREE},
        {"src/.vscode", ACCESS_SHARED, FORM_ANY, EITHER | IN_WORK_TREE},
        {".VSCode/tasks.json", ACCESS_HELD, FORM_ANY, EITHER | IN_WORK_TREE},
        {".config", ACCESS_SHARED, FORM_ANY, EITHER},
        {".config/lefthook.toml", ACCESS_HELD, FORM_ANY, EITHER | IN_WORK_TREE},
        {".config/lefthook.txt", ACCESS_SHARED, FORM_ANY, EITHER | IN_WORK_TREE},
        {"a/.Git", ACCESS_TRANSLATED, FORM_POINTER, FILE_},
        {"a/.git/config", ACCESS_READ_ONLY, FORM_ANY, 0},
    };
    static const struct access_row claude[] = {
        {"settings.json", ACCESS_HELD, FORM_ANY, EITHER | IN_WORK_TREE},
        {"worktrees/a", ACCESS_SHARED, FORM_ANY, FOLDER},
        {"worktrees/a/main.c", ACCESS_SHARED, FORM_ANY, EITHER | IN_WORK_TREE},
        {"worktrees/a/.git", ACCESS_TRANSLATED, FORM_POINTER, FILE_},
        {"worktrees/a/.claude/settings.json", ACCESS_HELD, FORM_ANY, EITHER | IN_WORK_TREE},
    };
    expect_access(VIEW_WORK_TREE, "tree", tree, COUNT(tree));
    expect_access(VIEW_FILES, ".claude", claude, COUNT(claude));
}

TEST(a_rebases_state_is_left_with_nothing_that_runs)
{
    static const struct {
        enum access_form form;
        const char *text, *safe; /* NULL: the same */
    } rows[] = {
        {FORM_STEPS, "pick a exec\n\n# exec\n\tf -C a\nupdate-ref refs/heads/a\n", NULL},
        {FORM_STEPS, "exec evil\nnoop", LEFT_OUT "exec evil\nnoop\n"},
        {FORM_STEPS, " x\tevil\n", LEFT_OUT " x\tevil\n"},
        {FORM_STEPS, "\rexec evil\n", LEFT_OUT "\rexec evil\n"},
        {FORM_STRATEGY, "resolve\n", NULL},
        {FORM_STRATEGY, "evil\n", "ort\n"},
        {FORM_STRATEGY, "ort recursive\n", "ort\n"},
        {FORM_STRATEGY, "ours\nevil\n", "ort\n"},
        {FORM_ID, TREE_ID "\n", NULL},
        {FORM_ID, "--output=evil\n", ""},
        {FORM_ID, "a\nevil\n", ""},
        {FORM_PICK_OPTIONS, "[options]\n\tmainline = 1\n\tstrategy = ort\n", NULL},
        {FORM_PICK_OPTIONS, "[options]\n\tstrategy = evil\n\tgpg-sign = a\n", "[options]\n"},
        {FORM_PICK_OPTIONS, "[include]\n\tpath = evil\n\tedit = a\\\n", ""},
        {FORM_APPLY_OPTIONS, " '-p1' '--whitespace=fix'\n", NULL},
        {FORM_APPLY_OPTIONS, " '-p1' '--unsafe-paths'\n", ""},
        {FORM_APPLY_OPTIONS, " '--build-fake-ancestor=evil'\n", ""},
        {FORM_EMPTY, "-Sevil\n", ""},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        AUTO_BUF struct buf out = {0};
        sequencer_make_safe(rows[i].form, rows[i].text, &out);
        assert_string_equal(buf_str(&out), rows[i].safe ? rows[i].safe : rows[i].text);
    }
}

TEST(a_git_file_leads_only_to_a_submodule_or_a_worktree)
{
    static const struct {
        const char *text, *git; /* below ".git"; NULL if it is refused */
        bool kept;              /* else the host gets its own absolute path */
    } rows[] = {
        {"gitdir: ../.git/" LIB "\n", LIB, true},
        {"gitdir: /workspace/.git/worktrees/far\r\n", "worktrees/far", false},
        {"gitdir: link/../../.git/" LIB, LIB, false},
        {"gitdir: ../.git\n", NULL, false},
        {"gitdir: ../.git/refs\n", NULL, false},
        {"gitdir: ../.git/modules/group\n", NULL, false},
        {"gitdir: ../.git/" LIB "/refs\n", NULL, false},
        {"gitdir: ../.git/worktrees/absent\n", NULL, false},
        {"gitdir: /workspace/tree/nested/.git\n", NULL, false},
        {"gitdir: /elsewhere/.git/" LIB "\n", NULL, false},
        {"../.git/" LIB "\n", NULL, false},
    };
    AUTO_FREE char *project = path_join(filter_host_reset(), "project");
    AUTO_FREE char *repository = path_join(project, ".git"), *path = path_join(project, "a/.git");
    char inside[] = "/workspace";
    const struct spec spec = {.mounts = &(struct mount){project, inside, false}, .mount_count = 1};
    for (size_t i = 0; i < COUNT(rows); i++) {
        AUTO_BUF struct buf text = {0};
        AUTO_FREE char *git = pointer_to_host(&spec, repository, path, rows[i].text, &text);
        if (!git != !rows[i].git)
            fail_msg("%s: %s", rows[i].text, git ? git : "refused");
        if (!git || !rows[i].git)
            continue;
        AUTO_FREE char *expected = path_join(repository, rows[i].git);
        AUTO_FREE char *absolute = xasprintf("gitdir: %s\n", expected);
        assert_string_equal(git, expected);
        assert_string_equal(buf_str(&text), rows[i].kept ? rows[i].text : absolute);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_name_in_a_git_directory_has_its_access),
        cmocka_unit_test(each_name_in_a_work_tree_has_its_access),
        cmocka_unit_test(a_rebases_state_is_left_with_nothing_that_runs),
        cmocka_unit_test(a_git_file_leads_only_to_a_submodule_or_a_worktree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
