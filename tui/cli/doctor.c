#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/sandbox/health.h"
#include "tui/cli/command.h"

/* Standard output is for the findings, so the progress of making an image goes elsewhere. */
static void examine(const struct paths *paths, json_object *findings)
{
    struct facts facts;
    AUTO_CLOSE int out = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    if (health_check_host(paths, &facts, findings))
        health_prove(paths, &facts, findings);
    fflush(stdout);
    if (out >= 0)
        dup2(out, STDOUT_FILENO);
}

static bool run_doctor(struct cli *cli, struct err *err)
{
    AUTO_JS json_object *findings = json_object_new_array();
    bool json = args_get(&cli->args, "json");
    size_t failed = 0;
    /* What was learnt earlier may be just what the user has since mended. */
    facts_forget(&cli->paths);
    examine(&cli->paths, findings);
    js_each(finding, findings) {
        const char *status = js_str(finding, "status", ""),
                   *remedy = js_str(finding, "remedy", NULL);
        failed += strcmp(status, "fail") == 0;
        if (json)
            continue;
        printf("%-5s %-18s %s\n", status, js_str(finding, "check", ""),
               js_str(finding, "detail", ""));
        if (remedy)
            printf("%-24s remedy: %s\n", "", remedy);
    }
    if (json)
        puts(js_text(findings, true));
    fflush(stdout);
    return failed == 0 || fail(err, "%zu of the checks failed; each has its remedy above", failed);
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[--json]",
    .summary = "Check this machine, and prove the hardening in a real sandbox",
    .details =
        "Each finding is ok, warn or fail, and the last two come with a remedy. Only a fail\n"
        "makes the exit code 1.",
    .flags = (const struct flag[]){{"json", .help = "print the findings as an array"}, {0}},
    .run = run_doctor};
