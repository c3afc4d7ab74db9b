/* abx-web: one more client of the server, which serves the shared sessions to a browser. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/web/helper.h"
#include "backend/web/serve.h"

/* The first two are what abx-tui has found, and the last three follow only "serve". */
enum {
    ARG_PROGRAM = 1,
    ARG_DATA,
    ARG_VERB,
    ARG_ADDRESS,
    ARG_PORT,
    ARG_ORIGIN,
    ARG_COUNT
};

static bool run(struct paths *paths, int argc, char **argv, struct err *err)
{
    if (argc > ARG_VERB) {
        if (!paths_find(paths, err))
            return false;
        AUTO_FREE char *program = paths->self;
        paths->self = xstrdup(argv[ARG_PROGRAM]);
        free(paths->data);
        paths->data = xstrdup(argv[ARG_DATA]);
        if (argc == ARG_COUNT && strcmp(argv[ARG_VERB], "serve") == 0)
            return serve_run(paths, program, argv[ARG_ADDRESS], argv[ARG_PORT], argv[ARG_ORIGIN],
                             err);
        if (helper_run(paths, argv[ARG_VERB]))
            return true;
    }
    return fail_usage(err, "abx-web is started by \"abx-tui web\"");
}

int main(int argc, char **argv)
{
    static struct paths paths;
    struct err err;
    signal(SIGPIPE, SIG_IGN);
    if (run(&paths, argc, argv, &err))
        return 0;
    AUTO_FREE char *text = text_cleaned(err.text);
    fprintf(stderr, "abx-tui: %s\n", text);
    return err.usage ? 2 : 1;
}
