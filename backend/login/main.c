/* abx-scope ROLE PROGRAM [ARGUMENT...]: moves to a new systemd scope, and becomes the program. */
#include <stdio.h>
#include <unistd.h>

#include "backend/login/scope.h"

int main(int argc, char **argv)
{
    struct err why;
    if (argc < 3) {
        fputs("abx-scope: only abx-tui starts this program\n", stderr);
        return 2;
    }
    /* Without a scope it still runs, in the server's unit. doctor tells of that. */
    scope_enter(argv[1], &why);
    execv(argv[2], argv + 2);
    perror(argv[2]);
    return 127;
}
