#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "backend/config/value.h"
#include "backend/proto/state.h"
#include "tui/cli/command.h"
#include "vt/term.h"

enum {
    PAUSE_MS = 5, /* between two looks at a busy screen */
    OVERLAP = 50, /* rows read again, for a match that a look cut in two */
};

static bool has_exited(json_object *reply)
{
    return state_parse(js_str(js_get(reply, "session"), "state", "")) == STATE_EXITED;
}

static bool fail_exited(json_object *reply, struct err *err)
{
    json_object *session = js_get(reply, "session");
    if (js_int(session, "exit_code", -1) < 0)
        return fail(err, "it has exited: %s", js_str(session, "reason", "no reason is known"));
    return fail(err, "it has exited with code %d", (int)js_int(session, "exit_code", 0));
}

static bool wait_for_state(struct cli *cli, enum state state, struct err *err)
{
    json_object *request = js_new("op", "wait");
    js_set_str(request, "state", state_name(state));
    AUTO_JS json_object *reply = cli_ask(cli, request, err);
    return reply && (state == STATE_EXITED || !has_exited(reply) || fail_exited(reply, err));
}

/* Matching is done here, so that no pattern can hold up the server. */
static bool wait_for_match(struct cli *cli, const pcre2_code *pattern, pcre2_match_data *match,
                           struct err *err)
{
    for (int64_t since = 0;; uv_sleep(PAUSE_MS)) {
        json_object *request = js_new("op", "capture");
        js_set_bool(request, "join", true);
        js_set_int(request, "history", VT_MAX_HISTORY);
        js_set_int(request, "since", since > OVERLAP ? since - OVERLAP : 0);
        AUTO_JS json_object *screen = cli_ask(cli, request, err);
        if (!screen)
            return false;
        struct buf *text = link_text(cli->link);
        int found = pcre2_match(pattern, (PCRE2_SPTR)buf_str(text), text->len, 0, 0, match, NULL);
        if (found >= 0)
            return true;
        if (found != PCRE2_ERROR_NOMATCH)
            return fail(err, "the pattern takes too long to match; make it simpler");
        if (has_exited(screen))
            return fail_exited(screen, err);

        since = js_int(screen, "scrolled", 0);
        request = js_new("op", "wait");
        js_set_int(request, "generation", js_int(screen, "generation", 0));
        AUTO_JS json_object *changed = cli_ask(cli, request, err);
        if (!changed)
            return false;
    }
}

static bool wait_for_text(struct cli *cli, const char *text, struct err *err)
{
    int code;
    PCRE2_SIZE at;
    pcre2_code *pattern = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                        PCRE2_UTF | PCRE2_MULTILINE, &code, &at, NULL);
    if (!pattern) {
        PCRE2_UCHAR why[128];
        pcre2_get_error_message(code, why, sizeof why);
        return fail_usage(err, "bad pattern, at offset %zu: %s", at, (const char *)why);
    }
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    bool ok = wait_for_match(cli, pattern, match, err);
    pcre2_match_data_free(match);
    pcre2_code_free(pattern);
    return ok;
}

static bool run_wait(struct cli *cli, struct err *err)
{
    static const struct value_type seconds = {VALUE_MILLIS, 0, 365 * 86400000LL, NULL};
    static const struct value_type states = {
        VALUE_CHOICE, .choices = "starting|working|blocked|done|idle|exited"};
    const char *wanted = args_get(&cli->args, "state"), *text = args_get(&cli->args, "text");
    const char *timeout = args_get(&cli->args, "timeout");
    int64_t state = STATE_EXITED, limit_ms = 0;
    if (!!wanted + !!text + !!args_get(&cli->args, "exit") != 1)
        return fail_usage(err, "give one of --state, --text and --exit");
    if (wanted && !value_parse(&states, wanted, &state, err))
        return fail_wrap(err, "--state");
    if (timeout && !value_parse(&seconds, timeout, &limit_ms, err))
        return fail_wrap(err, "--timeout");
    AUTO_JS json_object *found = cli_ask(cli, js_new("op", "get"), err);
    if (!found)
        return false;
    /* Even the shortest limit leaves time for one look. */
    if (timeout)
        cli_set_timeout(cli, limit_ms > 100 ? limit_ms : 100);
    if (text ? wait_for_text(cli, text, err) : wait_for_state(cli, state, err))
        return true;
    return fail_wrap(err, "waiting for %s to %s %s", cli->args.words.items[0], text ? "show" : "be",
                     text ? text : state_name(state));
}

const struct command command_wait = {
    .name = "wait",
    .usage = "NAME --state STATE | --text REGEX | --exit [--timeout SECONDS]",
    .summary = "Wait for a session's state, text or exit",
    .details = "It fails if the time runs out, or if the session exits first.",
    .min_words = 1,
    .max_words = 1,
    .words = WORDS_SESSIONS,
    .flags = (const struct flag[]){{"state", .placeholder = "STATE",
                                    .help = "starting, working, blocked, done, idle or exited"},
                                   {"text", .placeholder = "REGEX",
                                    .help = "a PCRE2 pattern, on the screen or in history"},
                                   {"exit", .help = "the command has ended, with any code"},
                                   {"timeout", .placeholder = "SECONDS",
                                    .help = "give up after this long"},
                                   {0}},
    .run = run_wait};
