#include "backend/config/git_allow.h"

#include <fnmatch.h>
#include <string.h>

#include "backend/base/text.h"

enum {
    ALIAS_DEPTH_MAX = 8
};

#define SPACES " \t\n\r"

/* clang-format off */
static const char *const identity[] = {
    "user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
    NULL};

/* Shell patterns. A section is whole only if none of its keys names a file or a program. */
static const char *const harmless[] = {
    "add.ignoreerrors", "advice.*", "am.*", "apply.*",
    "blame.blankboundary", "blame.coloring", "blame.date", "blame.mark*", "blame.show*",
    "branch.autosetupmerge", "branch.autosetuprebase", "branch.sort",
    "checkout.defaultremote", "checkout.guess", "clean.requireforce", "clone.defaultremotename",
    "color.*", "column.*", "commit.cleanup", "commit.status", "commit.verbose",
    "core.abbrev", "core.autocrlf", "core.checkroundtripencoding", "core.commentchar",
    "core.commentstring", "core.eol", "core.quotepath", "core.safecrlf", "core.whitespace",
    "diff.algorithm", "diff.colormoved", "diff.colormovedws", "diff.context", "diff.dirstat",
    "diff.dstprefix", "diff.indentheuristic", "diff.interhunkcontext", "diff.mnemonicprefix",
    "diff.noprefix", "diff.relative", "diff.renamelimit", "diff.renames", "diff.srcprefix",
    "diff.statgraphwidth", "diff.submodule", "diff.suppressblankempty", "diff.wordregex",
    "diff.wserrorhighlight", "diff.*.binary", "diff.*.wordregex", "diff.*.xfuncname",
    "fetch.all", "fetch.fsckobjects", "fetch.parallel", "fetch.prune", "fetch.prunetags",
    "fetch.recursesubmodules",
    "format.coverletter", "format.numbered", "format.pretty", "format.signoff",
    "format.subjectprefix",
    "gc.auto", "gc.autopacklimit", "gc.pruneexpire", "gc.reflogexpire",
    "gc.reflogexpireunreachable", "gc.rerereresolved", "gc.rerereunresolved",
    "gc.worktreepruneexpire", "grep.*", "help.autocorrect", "i18n.*", "init.defaultbranch",
    "lfs.fetchexclude", "lfs.fetchinclude",
    "log.abbrevcommit", "log.date", "log.decorate", "log.diffmerges", "log.excludedecoration",
    "log.follow", "log.graphcolors", "log.mailmap", "log.showroot", "maintenance.auto",
    "merge.autostash", "merge.branchdesc", "merge.conflictstyle", "merge.defaulttoupstream",
    "merge.directoryrenames", "merge.ff", "merge.log", "merge.renamelimit", "merge.renames",
    "merge.renormalize", "merge.stat", "merge.suppressdest", "merge.verbosity",
    "notes.displayref", "notes.mergestrategy", "notes.rewrite*", "pretty.*",
    "pull.autostash", "pull.ff", "pull.rebase",
    "push.autosetupremote", "push.default", "push.followtags", "push.recursesubmodules",
    "push.useforceifincludes", "rebase.*", "rerere.*", "revert.reference", "stash.*", "status.*",
    "submodule.fetchjobs", "submodule.recurse", "tag.sort", "transfer.fsckobjects",
    "user.useconfigonly", "versionsort.suffix", "worktree.guessremote",
    NULL};

/* What an alias may start with. Any other command is, takes or configures a program. */
static const char *const commands[] = {
    "add", "am", "annotate", "apply", "bisect", "blame", "branch", "cat-file", "check-attr",
    "check-ignore", "checkout", "cherry", "cherry-pick", "clean", "commit", "config",
    "count-objects", "describe", "diff", "diff-files", "diff-index", "diff-tree", "fetch",
    "for-each-ref", "format-patch", "fsck", "gc", "grep", "init", "log", "ls-files", "ls-remote",
    "ls-tree", "merge", "merge-base", "mv", "name-rev", "notes", "pull", "push", "range-diff",
    "rebase", "reflog", "remote", "rerere", "reset", "restore", "rev-list", "rev-parse", "revert",
    "rm", "shortlog", "show", "show-branch", "show-ref", "sparse-checkout", "stage", "stash",
    "status", "submodule", "switch", "symbolic-ref", "tag", "update-index", "version",
    "whatchanged", "worktree",
    NULL};
/* clang-format on */

/* The arguments with which some of those commands take a program. */
static const struct {
    const char *command, *word;
    char letter;
} program_arguments[] = {
    {"bisect", "run", 0},
    {"bisect", "view", 0},
    {"bisect", "visualize", 0},
    {"fetch", "--upload-pack", 0},
    {"grep", "--open-files-in-pager", 'O'},
    {"init", "--template", 0},
    {"ls-remote", "--exec", 0},
    {"ls-remote", "--upload-pack", 0},
    {"pull", "--upload-pack", 0},
    {"push", "--exec", 0},
    {"push", "--receive-pack", 0},
    {"rebase", "--exec", 'x'},
    {"submodule", "foreach", 0},
};

static bool matches(const char *text, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

/* git takes any start of a long option, and short ones in a group. */
static bool takes_program(const char *command, const char *word)
{
    size_t len = strcspn(word, "=");
    for (size_t i = 0; i < COUNT(program_arguments); i++) {
        char letter = program_arguments[i].letter;
        if (strcmp(command, program_arguments[i].command) != 0)
            continue;
        if (text_starts(word, "--") ? len > 2 && strncmp(word, program_arguments[i].word, len) == 0
            : *word == '-'          ? letter && strchr(word, letter)
                                    : strcmp(word, program_arguments[i].word) == 0)
            return true;
    }
    return false;
}

/* Quotes are dropped and group nothing, so a word can only look worse than it is. */
static void split(const char *line, struct strv *words)
{
    AUTO_BUF struct buf bare = {0};
    for (; *line; line++)
        if (!strchr("\"'\\", *line))
            buf_u8(&bare, *line);
    char *rest = buf_str(&bare);
    for (const char *word; (word = strsep(&rest, SPACES));)
        if (*word)
            strv_add(words, word);
}

static bool only_reads_config(const struct strv *words)
{
    static const char *const reading[] = {"-l", "--list", "list", "--get*", "get", NULL};
    static const char *const scopes[] = {"--global", "--local", "--system", "--show-*", NULL};
    size_t i = 1;
    while (i < words->len && matches(words->items[i], scopes))
        i++;
    return i == words->len || matches(words->items[i], reading);
}

static bool allow_alias(const struct git_config *config, const char *line, int depth)
{
    static const char *const addresses[] = {"*://*@*", "*ext::*", NULL};
    AUTO_STRV struct strv words = {0};
    split(line, &words);
    if (words.len == 0)
        return false;
    const char *command = words.items[0];
    if (!matches(command, commands)) {
        AUTO_FREE char *key = xasprintf("alias.%s", command);
        const char *inner = git_config_get(config, GIT_USER | GIT_REPOSITORY, key);
        if (!inner || depth == ALIAS_DEPTH_MAX)
            return false;
        const char *rest = line + strspn(line, SPACES);
        AUTO_FREE char *expanded = xasprintf("%s%s", inner, rest + strcspn(rest, SPACES));
        return allow_alias(config, expanded, depth + 1);
    }
    for (size_t i = 1; i < words.len; i++)
        if (takes_program(command, words.items[i]) || matches(words.items[i], addresses))
            return false;
    return strcmp(command, "config") != 0 || only_reads_config(&words);
}

bool git_allow_is_identity(const char *key)
{
    return matches(key, identity);
}

bool git_allow_entry(const struct git_config *config, const struct git_entry *entry)
{
    if (text_starts(entry->key, "alias."))
        return entry->value && allow_alias(config, entry->value, 0);
    return git_allow_is_identity(entry->key) || matches(entry->key, harmless);
}
