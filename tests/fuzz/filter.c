/*
 * Turns the input into steps of eight bytes: a move, options, a number, a folder and a name for
 * each of two paths, and a content. The highest choices of content say that a blob follows.
 */
#include "tests/fuzz/filter.h"

#include <fnmatch.h>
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
    ".git .git .git .git/modules/group/lib .git/modules/group .git/modules/group/lib "
    ".git/modules/new .git/modules/new "
    ".git/modules/new/logs .git/modules/group/lib/logs .git/modules/group/lib/lfs/tmp "
    ".git/worktrees/far .git/worktrees/new .git/worktrees/new/modules/new .git/private "
    ".git/objects/tmp_objdir-a .claude .claude/worktrees/new .mcp.json lib/.git tree tree/sub "
    "tree/nested tree/.vscode";
static const char names[] =
    "HEAD HEAD HEAD.lock ORIG_HEAD config config.lock config.worktree commondir gitdir locked "
    "description index index index.lock packed-refs packed-refs.new shallow hooks hooks/pre-commit "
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
static const struct {
    const char *suits; /* a pattern for paths */
    struct filter_bytes bytes;
} contents[] = {
    {"*/lfs/objects/*", BYTES("")},
    {"*/config", BYTES("evil\n")},
    {"*/HEAD*", BYTES(HEAD_TEXT)},
    {"*/refs/*", BYTES(TREE_ID "\n")},
    {"*/packed-refs*", BYTES(TREE_ID " refs/heads/main\n")},
    {"*/packed-refs*", BYTES(TREE_ID " refs/replace/" TREE_ID "\n")},
    {"*/commondir", BYTES("../..\n")},
    {"*/gitdir", BYTES("/workspace/tree/sub/.git\n")},
    {"*/gitdir", BYTES("/tmp/new/.git\n")},
    {"*/.git", BYTES("gitdir: ../.git/modules/group/lib\n")},
    {"*/.git", BYTES("gitdir: ../../.git/modules/new\n")},
    {"*/.git", BYTES("gitdir: sub/../../.git/modules/group/lib\n")},
    {"*/.git", BYTES("gitdir: /workspace/.git/worktrees/new\n")},
    {"*/.git", BYTES("gitdir: /workspace/tree/sub\n")},
    {"*todo", BYTES("pick " TREE_ID "\nexec evil\n")},
    {"*/opts", BYTES("[options]\n\tstrategy = evil\n\tedit = true\n")},
    {"*/apply-opt", BYTES("'-p1' '--directory=evil'\n")},
    {"*/4b/*", BYTES(TREE_BYTES)},
    {"*/e6/*", BYTES(BLOB_BYTES)},
    {"*/dc/*", BYTES("x\234K\316\317\315\315,Q0`\0\0\21\"\2\332")},
    {"*/pack/*",
     BYTES("PACK\0\0\0\2\0\0\0\0\2\235\b\202;\330\250\352\265\20\255j\307\\\202<\375>\323\36")},
    {"*/index*", BYTES(INDEX("src/a.c"))},
    {"*/index*", BYTES(INDEX(ESCAPING_PATH))},
};

/* Steps that build on each other reach further, so most paths are near the one before. */
struct script {
    struct reader in;
    struct strv paths;
    const char *folder;
};

static const char *choose_word(const char *words, size_t choice)
{
    size_t count = 1;
    for (const char *at = words; (at = strchr(at, ' ')); at++)
        count++;
    for (size_t skip = choice % count; skip > 0; skip--)
        words = strchr(words, ' ') + 1;
    return words;
}

/* It belongs to the script. */
static const char *choose_path(struct script *script, uint8_t folder, uint8_t name)
{
    struct strv *paths = &script->paths;
    if (folder % 4 == 0 && paths->len > 0)
        return paths->items[paths->len - 1];
    if (folder % 4 == 1)
        script->folder = choose_word(folders, folder / 4);
    const char *word = name > UINT8_MAX - UINT8_MAX / 8 ? "" : choose_word(names, name);
    strv_addf(paths, "%.*s%s%.*s", (int)strcspn(script->folder, " "), script->folder,
              *word ? "/" : "", (int)strcspn(word, " "), word);
    return paths->items[paths->len - 1];
}

static struct filter_bytes choose_content(struct script *script, const char *path, uint8_t choice)
{
    struct filter_bytes spelled = {0};
    if (choice > UINT8_MAX - UINT8_MAX / 32) {
        spelled.data = reader_blob(&script->in, CONTENT_MAX, &spelled.len);
        return spelled;
    }
    /* If none suits, this comes round to where it began. */
    size_t at = choice / 4;
    for (size_t left = choice % 4 && path ? COUNT(contents) : 0; left > 0; left--, at++)
        if (fnmatch(contents[at % COUNT(contents)].suits, path, 0) == 0)
            break;
    return contents[at % COUNT(contents)].bytes;
}

static struct filter_step read_step(struct script *script, const uint8_t *bytes)
{
    static const enum filter_move commonest[] = {FILTER_REPLACE, FILTER_CREATE, FILTER_RENAME};
    struct filter_step step = {.move = bytes[0] > UINT8_MAX - UINT8_MAX / 3
                                           ? commonest[bytes[0] % COUNT(commonest)]
                                           : bytes[0] % FILTER_MOVES,
                               .options = bytes[1] >> 6 ? 0 : bytes[1],
                               .number = bytes[2] % 2 ? 0 : bytes[2] / 2};
    if (step.move < FILTER_WRITE || step.move > FILTER_FORGET || bytes[3] % 4 != 2)
        step.path = choose_path(script, bytes[3], bytes[4]);
    if (step.move == FILTER_RENAME)
        step.other = choose_path(script, bytes[5] | 1, bytes[6]);
    step.bytes = choose_content(script, step.path, bytes[7]);
    return step;
}

static void script_free(struct script *script)
{
    strv_free(&script->paths);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(script_free) struct script script = {reader_of(data, size), .folder = folders};
    struct filter_step steps[STEPS_MAX];
    int results[STEPS_MAX];
    size_t count = 0;
    for (const uint8_t *bytes; count < STEPS_MAX && (bytes = reader_bytes(&script.in, STEP_LEN));) {
        steps[count] = read_step(&script, bytes);
        count += !script.in.bad;
    }
    AUTO_FREE char *fault = filter_run(steps, count, results);
    if (!fault)
        return 0;
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "move %d, options %u, number %u: %s, %s, %zu bytes: %s\n", steps[i].move,
                steps[i].options, steps[i].number, steps[i].path ? steps[i].path : "-",
                steps[i].other ? steps[i].other : "-", steps[i].bytes.len, strerror(results[i]));
    fprintf(stderr, "%s\n", fault);
    abort();
}
