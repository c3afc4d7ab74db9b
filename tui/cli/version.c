#include <json.h>
#include <stdio.h>

#include "config.h"
#include "tui/cli/command.h"
#include "tui/views/chrome.h"

static bool run_version(struct cli *cli, struct err *err)
{
    (void)err;
    puts("abx-tui " PACKAGE_VERSION);
    if (args_get(&cli->args, "verbose"))
        printf("protocol %d\nlibvterm %s\nlibuv %s\njson-c %s\n%s\ninit %s\ndata %s\n",
               PROTO_VERSION, ABX_VTERM_VERSION, uv_version_string(), json_c_version(),
               curses_version(), cli->paths.init, cli->paths.data);
    return true;
}

const struct command command_version = {
    .name = "version",
    .usage = "[-v]",
    .summary = "Print the version",
    .flags = (const struct flag[]){{"verbose", 'v', .help = "add the libraries and folders"}, {0}},
    .run = run_version};
