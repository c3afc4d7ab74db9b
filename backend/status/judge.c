#include "backend/status/judge.h"

#include <string.h>

#include "backend/base/text.h"
#include "vt/base64.h"

static const char reported[] = "report";

void verdict_set_text(char *field, const char *text, size_t len)
{
    AUTO_BUF struct buf clean = {0};
    text_clean(text, zmin(len, 16 * (size_t)VERDICT_TEXT_MAX), "\n\r\t", &clean);
    size_t kept = 0;
    for (const char *c = text_trim(buf_str(&clean)); *c && kept < VERDICT_TEXT_MAX; c++) {
        bool blank = strchr(" \n\r\t", *c) != NULL;
        if (!blank || field[kept - 1] != ' ')
            field[kept++] = blank ? ' ' : *c;
    }
    field[kept - text_partial_tail(field, kept)] = '\0';
}

/* A report is a list of key=value with colons between. The caller frees the value. */
static char *report_field(const char *report, const char *key)
{
    for (const char *field = report; field; field = strchr(field, ':')) {
        field += *field == ':';
        if (text_starts(field, key))
            return xstrndup(field + strlen(key), strcspn(field + strlen(key), ":"));
    }
    return xstrdup("");
}

static bool judge_report(const char *report, struct judgement *verdict)
{
    AUTO_FREE char *word = report_field(report, "state="), *message = report_field(report, "msg=");
    enum state state = strcmp(word, "error") == 0 ? STATE_DONE : state_parse(word);
    if (state < STATE_WORKING || state > STATE_IDLE)
        return false;
    *verdict = (struct judgement){.state = state, .source = reported};
    verdict_set_text(verdict->evidence, report, strlen(report));
    verdict_set_text(verdict->detail, message, vt_base64_decode(message));
    return true;
}

/* With `only` other than STATE_COUNT, just the rules for that state that give a detail. */
static bool judge_rules(const struct status_rules *rules, const struct signals *signals,
                        enum state only, struct judgement *verdict)
{
    for (enum status_source source = 0; source < SOURCE_COUNT; source++) {
        for (size_t i = 0; signals->texts[source] && i < rules->count; i++) {
            const struct status_rule *rule = &rules->items[i];
            AUTO_BUF struct buf matched = {0}, detail = {0};
            if (rule->source != source ||
                (only != STATE_COUNT && (rule->state != only || !rule->detail)) ||
                !status_rule_match(rule, signals->texts[source], &matched, &detail))
                continue;
            *verdict =
                (struct judgement){rule->state, status_source_names[source], .rule = (int)i + 1};
            verdict_set_text(verdict->evidence, buf_str(&matched), matched.len);
            verdict_set_text(verdict->detail, buf_str(&detail), detail.len);
            return true;
        }
    }
    return false;
}

void status_judge(const struct status_rules *rules, const struct signals *signals,
                  struct judgement *verdict)
{
    if (!judge_report(signals->report, verdict) &&
        !judge_rules(rules, signals, STATE_COUNT, verdict))
        *verdict = (struct judgement){.state = STATE_IDLE, .source = "none"};
    if (verdict->state != STATE_BLOCKED || *verdict->detail)
        return;
    /* The better signal may not say what is waited for, where a lesser one does. */
    struct judgement lesser;
    AUTO_FREE char *kind = report_field(signals->report, "kind=");
    const char *said = signals->texts[SOURCE_NOTIFICATION];
    if (judge_rules(rules, signals, STATE_BLOCKED, &lesser))
        said = lesser.detail;
    verdict_set_text(verdict->detail, said ? said : kind, strlen(said ? said : kind));
}

bool verdict_is_reported(const struct judgement *verdict)
{
    return verdict->source == reported;
}
