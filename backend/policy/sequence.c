#include "backend/policy/sequence.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/policy/gitfile.h"

enum {
    PART_MAX = 16 << 20
};

/* What is not listed stays where it is. */
static const struct part {
    const char *name;
    enum {
        TEXT,
        ID,
        STEPS,
        STRATEGY,
        INWARDS /* it can name a program, or files for git to write */
    } form;
} parts[] = {
    {"abort-safety", ID},
    {"amend", ID},
    {"author-script", TEXT},
    {"autostash", ID},
    {"cdate_is_adate", TEXT},
    {"current-fixups", TEXT},
    {"done", STEPS},
    {"drop_redundant_commits", TEXT},
    {"end", TEXT},
    {"git-rebase-todo", STEPS},
    {"gpg_sign_opt", INWARDS},
    {"head", ID},
    {"head-name", TEXT},
    {"ignore_date", TEXT},
    {"interactive", TEXT},
    {"keep_redundant_commits", TEXT},
    {"message", TEXT},
    {"message-fixup", TEXT},
    {"message-squash", TEXT},
    {"msgnum", TEXT},
    {"onto", ID},
    {"opts", INWARDS},
    {"orig-head", ID},
    {"quiet", TEXT},
    {"refs-to-delete", INWARDS},
    {"rewritten-list", TEXT},
    {"rewritten-pending", TEXT},
    {"signoff", TEXT},
    {"squash-onto", ID},
    {"stopped-sha", ID},
    {"strategy", STRATEGY},
    {"strategy_opts", TEXT},
    {"todo", STEPS},
    {"update-refs", INWARDS},
};

struct state {
    bool has[COUNT(parts)];
    struct buf texts[COUNT(parts)];
};

static void state_free(struct state *state)
{
    for (size_t i = 0; i < COUNT(parts); i++)
        buf_free(&state->texts[i]);
}

/* 0 if nothing is under way. */
static int64_t meaning_of(const struct state *state)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT(parts); i++)
        if (state->has[i])
            hash = hash_add(hash_add(hash + 1, &i, sizeof i), state->texts[i].data,
                            state->texts[i].len);
    return (int64_t)hash;
}

static void load(int git, const char *name, struct state *state)
{
    AUTO_CLOSE int folder = gitfile_folder(git, name, false);
    for (size_t i = 0; folder >= 0 && i < COUNT(parts); i++)
        state->has[i] = gitfile_read(folder, parts[i].name, PART_MAX, &state->texts[i]);
}

static bool is_harmless_step(const char *line)
{
    static const char harmless[] = " pick p revert reword r edit e squash s fixup f drop d break b "
                                   "label l reset t merge m noop ";
    line += strspn(line, " \t");
    AUTO_FREE char *word = xasprintf(" %.*s ", (int)strcspn(line, " \t\r"), line);
    return !*line || *line == '#' || strstr(harmless, word);
}

static void disarm_steps(struct buf *text)
{
    AUTO_FREE char *lines = buf_take(text);
    char *rest = lines;
    for (const char *line; (line = strsep(&rest, "\n")) && (*line || rest);)
        buf_printf(text, "%s%s\n", is_harmless_step(line) ? "" : "# left out by abx-tui: ", line);
}

static void disarm(struct state *state)
{
    for (size_t i = 0; i < COUNT(parts); i++) {
        const char *text = buf_str(&state->texts[i]), *after_id = text + gitfile_id_len(text);
        if (parts[i].form == STEPS)
            disarm_steps(&state->texts[i]);
        else if (parts[i].form == ID)
            state->has[i] &= !*after_id || strcmp(after_id, "\n") == 0;
        else if (parts[i].form == STRATEGY)
            state->has[i] &= strcmp(text, "ort\n") == 0 || strcmp(text, "recursive\n") == 0;
        else
            state->has[i] &= parts[i].form == TEXT;
    }
}

static void clear(int git, const char *name)
{
    int fd = openat(git, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        unlinkat(fd, entry->d_name, 0);
    if (dir)
        closedir(dir);
    else
        fd_close(&fd);
    unlinkat(git, name, AT_REMOVEDIR);
}

static bool store(int git, const char *name, const struct state *state)
{
    AUTO_FREE char *draft = xasprintf("abx-%s", name);
    bool under_way = meaning_of(state) != 0;
    clear(git, draft);
    AUTO_CLOSE int folder = under_way ? gitfile_folder(git, draft, true) : -1;
    for (size_t i = 0; i < COUNT(parts); i++)
        if (state->has[i] && !gitfile_create(folder, parts[i].name, &state->texts[i]))
            return false;
    clear(git, name);
    return !under_way || renameat(git, draft, git, name) == 0;
}

static bool sync_folder(int host, int own, const char *name, json_object *memory)
{
    CLEANUP(state_free) struct state outside = {0}, inside = {0};
    AUTO_FREE char *host_key = xasprintf("%s:host", name), *own_key = xasprintf("%s:own", name);
    load(host, name, &outside);
    load(own, name, &inside);
    int64_t at_host = meaning_of(&outside), at_own = meaning_of(&inside);
    bool host_changed = at_host != js_int(memory, host_key, 0);
    bool own_changed = at_own != js_int(memory, own_key, 0);
    if (at_host != at_own && host_changed && (at_host || !own_changed)) {
        if (!store(own, name, &outside))
            return false;
        at_own = at_host;
    } else if (at_host != at_own && own_changed) {
        disarm(&inside);
        if (!store(host, name, &inside))
            return false;
        at_host = meaning_of(&inside);
    }
    js_set_int(memory, host_key, at_host);
    js_set_int(memory, own_key, at_own);
    return true;
}

bool sequence_sync(int host, int own, json_object *memory)
{
    static const char *const folders[] = {SEQUENCE_FOLDERS};
    bool done = true;
    for (size_t i = 0; i < COUNT(folders); i++)
        done &= sync_folder(host, own, folders[i], memory);
    return done;
}
