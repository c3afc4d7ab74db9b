/* The changes that are held back from the host, with or without a session. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/base/file.h"
#include "backend/config/place.h"
#include "backend/protect/replaced.h"
#include "backend/protect/review.h"
#include "backend/protect/unanswered.h"
#include "tui/cli/command.h"

/* By its subject as it is listed, or by a path that it lies at or below. */
static bool is_named(const struct cli *cli, const struct review_item *item, const char *word)
{
    AUTO_FREE char *here = realpath(".", NULL);
    AUTO_FREE char *whole = paths_expand(&cli->paths, here ? here : "/", word),
                   *path = path_clean(whole);
    return strcmp(word, item->subject) == 0 ||
           (item->section && strcasecmp(word, item->section) == 0) || path_within(item->path, path);
}

static bool select_items(const struct cli *cli, const struct review *review, bool *chosen,
                         struct err *err)
{
    const struct strv *words = &cli->args.words;
    for (size_t i = 0; i < review->count; i++)
        chosen[i] = words->len < 2;
    for (size_t word = 1; word < words->len; word++) {
        bool found = false;
        for (size_t i = 0; i < review->count; i++)
            if (is_named(cli, &review->items[i], words->items[word]))
                found = chosen[i] = true;
        if (!found)
            return fail(err, "no change to %s is held; \"abx-tui held\" lists them",
                        words->items[word]);
    }
    return true;
}

static bool act(struct held *held, const struct review_item *item, const char *verb,
                struct err *err)
{
    AUTO_BUF struct buf diff = {0};
    if (strcmp(verb, "list") == 0)
        return printf("%s%s\n", item->subject, item->on_host ? " (on the host already)" : "") >=
                   0 ||
               fail_errno(err, "cannot print");
    if (strcmp(verb, "diff") != 0)
        return review_resolve(held, item, strcmp(verb, "apply") == 0, err);
    if (item->section)
        buf_printf(&diff, "%s\n", item->subject);
    review_diff(held, item, SIZE_MAX, &diff);
    return fputs(buf_str(&diff), stdout) >= 0 || fail_errno(err, "cannot print");
}

static bool set_aside_old_changes(const struct held *held, struct err *err)
{
    AUTO_STRV struct strv warnings = {0};
    bool ok = replaced_set_aside(held, &warnings, err);
    for (size_t i = 0; i < warnings.len; i++)
        fprintf(stderr, "abx-tui: %s\n", warnings.items[i]);
    return ok;
}

static bool run_held(struct cli *cli, struct err *err)
{
    static const char *const verbs[] = {"list", "diff", "apply", "discard"};
    const struct strv *words = &cli->args.words;
    const char *verb = words->len ? words->items[0] : verbs[0], *dir = args_get(&cli->args, "dir");
    size_t which = 0;
    while (which < COUNT(verbs) && strcmp(verb, verbs[which]) != 0)
        which++;
    if (which == COUNT(verbs))
        return fail_usage(err, "give one of list, diff, apply and discard");
    if (which >= 2 && words->len < 2)
        return fail_usage(err, "name what to %s, or \".\" for all of it", verb);
    CLEANUP(held_free) struct held held;
    AUTO_REVIEW struct review review = {0};
    held_init(&held, cli->paths.state);
    AUTO_FREE char *folder = place_resolve(&cli->paths, ".", dir ? dir : ".", err);
    if (!folder)
        return false;
    scan_add_mount(&held.scan, folder);
    const struct tree *own = scan_tree(&held.scan, folder),
                      *outer = scan_tree_of(&held.scan, folder);
    /* As for git, any folder of a checkout will do. */
    strv_add(&held.folders, own && !own->git && outer && outer->git ? outer->path : folder);
    if (!set_aside_old_changes(&held, err))
        return false;
    unanswered_load(&held);
    review_list(&held, &review);
    AUTO_FREE bool *chosen = xcalloc(review.count + 1, sizeof *chosen);
    bool ok = select_items(cli, &review, chosen, err);
    for (size_t i = 0; ok && i < review.count; i++)
        ok = !chosen[i] || act(&held, &review.items[i], verb, err);
    return ok;
}

const struct command command_held = {
    .name = "held",
    .usage = "[list | diff | apply | discard] [PATH...] [--dir DIR]",
    .summary = "Review a sandbox's changes to the files that the host runs",
    .details =
        "Such a change, as to .vscode or to a git remote, works in the project's sandboxes and\n"
        "stays there until you apply it, also after they have stopped. A new file that\n"
        "could not be held is on the host already: apply keeps it, and discard moves it away.",
    .max_words = ANY_NUMBER,
    .verbs = "list|diff|apply|discard",
    .flags =
        (const struct flag[]){
            {"dir", .placeholder = "DIR", .help = "the project, if not this folder"}, {0}},
    .run = run_held};
