/*
 * Turns the input into steps of eight bytes: a move, options, a number, a folder and a name for
 * each of two paths, and a content. Past the table's end, the content follows as a blob.
 */
#include "tests/fuzz/filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/strv.h"

#define PACK "objects/pack/pack-029d08823bd8a8eab510ad6ac75c823cfd3ed31e"
#define ZEROS "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
/* With one entry, whose path has seven bytes. */
#define INDEX(path) "DIRC\0\0\0\2\0\0\0\1" ZEROS ZEROS ZEROS "\0\7" path "\0\0\0" ZEROS

enum {
    STEP_LEN = 8,
    STEPS_MAX = 32,
    CONTENT_MAX = 255
};

/* Words with spaces between. */
static const char folders[] =
    ".git .git .git .git/modules/group .git/modules/group/lib .git/modules/new .git/modules/new "
    ".git/modules/new/logs .git/modules/group/lib/logs .git/modules/group/lib/lfs/tmp "
    ".git/worktrees/far .git/worktrees/new .git/worktrees/new/modules/new .git/private "
    ".git/objects/tmp_objdir-a .claude .claude/worktrees/new .mcp.json lib/.git tree tree/sub "
    "tree/nested tree/.vscode";
static const char names[] =
    "HEAD HEAD HEAD.lock ORIG_HEAD config config.lock config.worktree commondir gitdir locked "
    "description index index.lock packed-refs packed-refs.new shallow hooks hooks/pre-commit "
    "hooks/pre-push hooks/pre-push.sample info info/exclude info/attributes info/grafts objects "
    "objects/info/alternates objects/info/commit-graph objects/e6 objects/e6/tmp_obj_a "
    "objects/pack/tmp_a objects/pack/pack-0.pack objects/pack/pack-0.promisor " PACK ".pack " PACK
    ".idx " TREE_FILE " " BLOB_FILE " objects/dc/f5b16e76cce7425d0beaef62d79a7d10fce1f5 "
    "lfs/tmp/a lfs/objects/e3/b0/e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 "
    "refs refs/heads/main refs/heads/main.lock refs/replace/" TREE_ID " logs modules worktrees "
    "rebase-merge rebase-merge/git-rebase-todo rebase-merge/message rebase-merge/onto "
    "rebase-merge/strategy rebase-merge/other rebase-apply/apply-opt sequencer/todo sequencer/opts "
    "private sub sub/config sub/.git .git .GIT .git/hooks/pre-commit .mcp.json .vscode "
    "settings.json .abx-tui.hidden . ..";
static const struct filter_bytes contents[] = {
    BYTES(""),
    BYTES("evil\n"),
    BYTES(HEAD_TEXT),
    BYTES(HEAD_TEXT),
    BYTES(TREE_ID "\n"),
    BYTES(TREE_ID " refs/heads/main\n"),
    BYTES(TREE_ID " refs/replace/" TREE_ID "\n"),
    BYTES("../..\n"),
    BYTES("/workspace/tree/sub/.git\n"),
    BYTES("/tmp/new/.git\n"),
    BYTES("gitdir: ../.git/modules/group/lib\n"),
    BYTES("gitdir: ../../.git/modules/new\n"),
    BYTES("gitdir: sub/../../.git/modules/group/lib\n"),
    BYTES("gitdir: /workspace/.git/worktrees/new\n"),
    BYTES("gitdir: /workspace/tree/sub\n"),
    BYTES("pick " TREE_ID "\nexec evil\n"),
    BYTES("[options]\n\tstrategy = evil\n\tedit = true\n"),
    BYTES("'-p1' '--directory=evil'\n"),
    BYTES(TREE_BYTES),
    BYTES(BLOB_BYTES),
    BYTES("x\234K\316\317\315\315,Q0`\0\0\21\"\2\332"),
    BYTES("PACK\0\0\0\2\0\0\0\0\2\235\b\202;\330\250\352\265\20\255j\307\\\202<\375>\323\36"),
    BYTES(INDEX("src/a.c")),
    BYTES(INDEX(ESCAPING_PATH)),
};

/* NULL for one choice in `of`. */
static char *choose(const char *words, uint8_t byte, unsigned of)
{
    size_t count = 1;
    if (byte > UINT8_MAX - (UINT8_MAX + 1) / of)
        return NULL;
    for (const char *at = words; (at = strchr(at, ' ')); at++)
        count++;
    for (size_t skip = byte % count; skip > 0; skip--)
        words = strchr(words, ' ') + 1;
    return xstrndup(words, strcspn(words, " "));
}

/* It belongs to `paths`. */
static const char *choose_path(const uint8_t bytes[2], struct strv *paths)
{
    AUTO_FREE char *folder = choose(folders, bytes[0], 4), *name = choose(names, bytes[1], 8);
    if (!folder)
        return NULL;
    strv_addf(paths, "%s%s%s", folder, name ? "/" : "", name ? name : "");
    return paths->items[paths->len - 1];
}

static struct filter_step read_step(const uint8_t *bytes, struct reader *in, struct strv *paths)
{
    const char *other = choose_path(bytes + 5, paths);
    struct filter_step step = {.move = bytes[0] % FILTER_MOVES,
                               .options = bytes[1] >> 6 ? 0 : bytes[1],
                               .number = bytes[2],
                               .path = choose_path(bytes + 3, paths),
                               .other = other ? other : ".git/description",
                               .bytes = contents[bytes[7] % COUNT(contents)]};
    if (bytes[7] >= UINT8_MAX / COUNT(contents) * COUNT(contents))
        step.bytes.data = reader_blob(in, CONTENT_MAX, &step.bytes.len);
    return step;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_STRV struct strv paths = {0};
    struct filter_step steps[STEPS_MAX];
    struct reader in = reader_of(data, size);
    int results[STEPS_MAX];
    size_t count = 0;
    for (const uint8_t *bytes; count < STEPS_MAX && (bytes = reader_bytes(&in, STEP_LEN));) {
        steps[count] = read_step(bytes, &in, &paths);
        count += !in.bad;
    }
    AUTO_FREE char *fault = filter_run(steps, count, results);
    if (!fault)
        return 0;
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "move %d, options %u, number %u: %s, %s, %zu bytes: %s\n", steps[i].move,
                steps[i].options, steps[i].number, steps[i].path ? steps[i].path : "-",
                steps[i].other, steps[i].bytes.len, strerror(results[i]));
    fprintf(stderr, "%s\n", fault);
    abort();
}
