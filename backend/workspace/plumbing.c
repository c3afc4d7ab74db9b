#include "backend/workspace/plumbing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"

enum {
    TIMEOUT_S = 3600
};

struct sink {
    struct buf *out;
    int fd, error;
};

static void on_output(void *context, const char *bytes, size_t len)
{
    struct sink *sink = context;
    if (sink->error)
        return;
    if (sink->fd > 0 && !fd_write_all(sink->fd, bytes, len))
        sink->error = errno;
    else if (sink->out && sink->out->len + len > PLUMBING_OUTPUT_MAX)
        sink->error = EFBIG;
    else if (sink->out)
        buf_add(sink->out, bytes, len);
}

static void make_environment(const struct git *git, struct strv *env)
{
    const char *const variables[][2] = {
        {"PATH", getenv("PATH")},       {"TZ", getenv("TZ")},
        {"GIT_DIR", git->dir},          {"GIT_WORK_TREE", git->tree},
        {"GIT_INDEX_FILE", git->index}, {"GIT_OBJECT_DIRECTORY", git->objects}};
    strv_add_all(env, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
                 "GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1",
                 "GIT_ALLOW_PROTOCOL=none", "GIT_TERMINAL_PROMPT=0");
    for (size_t i = 0; i < COUNT(variables); i++)
        if (variables[i][1])
            strv_setenv(env, variables[i][0], variables[i][1]);
    if (git->env)
        strv_append(env, git->env);
}

static int open_input(const struct buf *input)
{
    AUTO_CLOSE int fd = memfd_create("git-input", MFD_CLOEXEC);
    bool ok = fd >= 0 && fd_write_all(fd, input->data, input->len) && lseek(fd, 0, SEEK_SET) == 0;
    return ok ? fd_take(&fd) : -1;
}

bool git_runv(struct git git, const char *const *args, struct buf *out, struct err *err)
{
    AUTO_STRV struct strv argv = {0}, env = {0};
    AUTO_CLOSE int input = git.input ? open_input(git.input) : -1;
    struct sink sink = {out, git.output_fd, 0};
    if (git.input && input < 0)
        return fail_errno(err, "cannot prepare git's input");
    strv_add_all(&argv, "git", "-C", git.tree ? git.tree : "/", "-c", "core.hooksPath=/dev/null",
                 "-c", "core.fsmonitor=false", "-c", "core.quotePath=false");
    strv_extend(&argv, args);
    make_environment(&git, &env);
    struct child_options options = {.argv = &argv,
                                    .env = &env,
                                    .input_fd = git.input ? input : git.input_fd,
                                    .timeout_s = git.timeout_s ? git.timeout_s : TIMEOUT_S,
                                    .output = on_output,
                                    .quiet_errors = true,
                                    .context = &sink};
    if (!child_run(options, NULL, err))
        return fail_wrap(err, "git %s", args[0]);
    if (sink.error == EFBIG)
        return fail(err, "git %s printed more than the limit of %d MiB", args[0],
                    PLUMBING_OUTPUT_MAX >> 20);
    errno = sink.error;
    return !sink.error || fail_errno(err, "cannot keep the output of git %s", args[0]);
}

bool oid_parse(const char *text, struct oid *oid)
{
    size_t len = strspn(text, "0123456789abcdef");
    *oid = (struct oid){0};
    if (len != 40 && len != 64)
        return false;
    memcpy(oid->hex, text, len);
    return true;
}

bool oid_is(const struct oid *oid, const char *hex)
{
    return strcmp(oid->hex, hex) == 0;
}

bool git_oidv(struct git git, const char *const *args, struct oid *oid, struct err *err)
{
    AUTO_BUF struct buf out = {0};
    bool ran = git_runv(git, args, &out, err);
    return oid_parse(ran ? buf_str(&out) : "", oid) ||
           (ran && fail(err, "git %s named no object", args[0]));
}

bool git_commit_of(struct git git, const char *name, struct oid *oid)
{
    struct err ignored;
    AUTO_FREE char *peeled = xasprintf("%s^{commit}", name);
    return git_oid(git, oid, &ignored, "rev-parse", "--verify", "--quiet", "--end-of-options",
                   peeled);
}

bool git_is_ancestor(struct git git, const char *older, const char *newer)
{
    struct err ignored;
    return *older && *newer &&
           (strcmp(older, newer) == 0 ||
            git_run(git, NULL, &ignored, "merge-base", "--is-ancestor", older, newer));
}

bool git_transfer(struct git from, struct git to, const struct buf *revisions, const char *scratch,
                  struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/pack.XXXXXX", scratch);
    AUTO_CLOSE int pack = mkostemp(path, O_CLOEXEC);
    if (pack < 0)
        return fail_errno(err, "cannot write in %s", scratch);
    unlink(path);
    from.input = revisions;
    from.output_fd = to.input_fd = pack;
    if (!git_run(from, NULL, err, "pack-objects", "--revs", "--stdout", "--quiet"))
        return false;
    lseek(pack, 0, SEEK_SET);
    return git_run(to, NULL, err, "index-pack", "--stdin", "--strict");
}
