#include <json.h>
#include <stdio.h>

#include "backend/proto/version.h"
#include "backend/rules/engine.h"
#include "config.h"
#include "tui/cli/command.h"
#include "tui/views/chrome.h"

static bool run_version(struct cli *cli, struct err *err)
{
    (void)err;
    struct version ours = version_ours;
    printf("abx-tui %s\n", ours.text);
    if (!args_get(&cli->args, "verbose"))
        return true;
    AUTO_FREE char *guard = engine_own_guard(&cli->paths);
    printf("protocol %d\nlibvterm %s\nlibuv %s\njson-c %s\n%s\ninit %s\ndata %s\n", ours.protocol,
           ABX_VTERM_VERSION, uv_version_string(), json_c_version(), curses_version(),
           cli->paths.init, cli->paths.data);
    if (engine_left_out())
        printf("guard left out, so block rules use seccomp: %s\n", engine_left_out());
    else
        printf("guard %s\n", guard);
    return true;
}

const struct command command_version = {
    .name = "version",
    .usage = "[-v]",
    .summary = "Print the version",
    .flags = (const struct flag[]){{"verbose", 'v', .help = "add the libraries and folders"}, {0}},
    .run = run_version};
