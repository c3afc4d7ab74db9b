#include "backend/remote/ssh.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "backend/base/text.h"
#include "config.h"

#define NO_SSH "ssh is not installed here; install OpenSSH's client"
#define NO_PROGRAM "no-abx-tui-here"

enum {
    CARRIED_FD = 3,
    CONTROL_TIMEOUT_S = 10,
    SSH_FAILED = 255,
    USAGE_STATUS = 2
};

/* One line in single quotes, with no "!" and no "\": sh, bash, zsh, fish and csh read it alike. */
static char *far_command(const char *program)
{
    static const char search[] = "\"$(command -v abx-tui)\" \"$HOME/.local/bin/abx-tui\" "
                                 "\"$HOME/bin/abx-tui\" /usr/local/bin/abx-tui";
    bool in_home = program && *program == '~';
    return xasprintf("exec /bin/sh -c 'for p in %s; do test -f \"$p\" && test -x \"$p\" && "
                     "exec \"$p\" server stdio; done; echo " NO_PROGRAM " >&2; exit 127' sh '%s'",
                     !program  ? search
                     : in_home ? "\"$HOME$1\""
                               : "\"$1\"",
                     program ? program + in_home : "");
}

void ssh_arguments(const struct dial_options *options, struct strv *argv)
{
    /* The user's configuration holds, but for what is meant for a login. */
    strv_add_all(argv, "-T", "-x", "-oRemoteCommand=none", "-oPermitLocalCommand=no",
                 "-oClearAllForwardings=yes", "-oConnectTimeout=10");
    /* A piped run ends with its link, so that is given up late. A cockpit has the bridge's beats.
     */
    strv_add_all(argv, "-oServerAliveInterval=15", "-oServerAliveCountMax=8");
    if (!options->prompts)
        strv_add(argv, "-oBatchMode=yes");
    if (options->control_path)
        strv_add_all(argv, "-oControlMaster=yes", "-oControlPersist=no", "-S",
                     options->control_path);
    else if (options->unshared)
        strv_add_all(argv, "-S", "none");
    /* Were this one to share its connection, the user's logins would end when a cockpit does. */
    else if (!options->prompts && !options->for_command)
        strv_add(argv, "-oControlMaster=no");
    strv_add_all(argv, "--", options->machine->address);
    strv_take(argv, far_command(options->machine->program));
}

/* With no configuration, whose own forwards would be opened and cancelled along with ours. */
bool ssh_control(const char *path, const char *order, const char *forward, struct err *err)
{
    AUTO_STRV struct strv argv = {0};
    strv_add_all(&argv, "ssh", "-F", "/dev/null", "-S", path, "-O", order);
    if (forward)
        strv_add_all(&argv, "-L", forward);
    strv_add(&argv, "unused");
    return child_run((struct child_options){.argv = &argv, .timeout_s = CONTROL_TIMEOUT_S}, NULL,
                     err);
}

char *ssh_shared_path(const struct machine *machine)
{
    static const char key[] = "\ncontrolpath ";
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf settings = {0};
    struct err none;
    strv_add_all(&argv, "ssh", "-G", "--", machine->address);
    child_run((struct child_options){.argv = &argv, .timeout_s = CONTROL_TIMEOUT_S}, &settings,
              &none);
    const char *line = strstr(buf_str(&settings), key);
    if (!line)
        return NULL;
    char *path = xstrndup(line + strlen(key), strcspn(line + strlen(key), "\n"));
    if (!ssh_control(path, "check", NULL, &none))
        mem_free_at(&path);
    return path;
}

static bool says(const struct child_result *result, const char *words)
{
    return strstr(result->why, words) != NULL;
}

static void explain_ssh(const struct machine *machine, const struct child_result *result,
                        struct dial_failure *failure)
{
    const char *name = machine->name, *address = machine->address;
    const char *last = strrchr(result->why, '\n') ? strrchr(result->why, '\n') + 1 : result->why;
    if (says(result, "Host key verification failed") &&
        (says(result, "has changed") || says(result, "HAS CHANGED"))) {
        *failure = (struct dial_failure){DIAL_HOST_KEY, .brief = "host key changed"};
        fail(&failure->why,
             "the host key of %s has changed, which may be an attack; \"ssh %s\" tells more", name,
             address);
    } else if (says(result, "Host key verification failed")) {
        *failure = (struct dial_failure){DIAL_HOST_KEY, .brief = "unknown host key"};
        fail(&failure->why,
             "the host key of %s is not known; run \"ssh %s\" once, and check its fingerprint",
             name, address);
    } else if (says(result, "Permission denied (") || says(result, "authentication failures")) {
        *failure = (struct dial_failure){DIAL_LOGIN, .brief = "login refused"};
        fail(&failure->why,
             "%s refused the login (%s); \"ssh %s\" must work without a question, as it does with "
             "a key in ssh-agent",
             name, last, address);
    } else {
        *failure = (struct dial_failure){DIAL_UNREACHABLE, .brief = "unreachable"};
        fail(&failure->why, "cannot reach %s: %s", name, result->why);
    }
}

void ssh_explain(const struct machine *machine, const struct child_result *result,
                 struct dial_failure *failure)
{
    if (result->status == SSH_FAILED) {
        explain_ssh(machine, result, failure);
    } else if (says(result, NO_SSH)) {
        *failure = (struct dial_failure){DIAL_PROGRAM, .brief = "no ssh"};
        fail(&failure->why, "cannot reach %s: " NO_SSH, machine->name);
    } else if (says(result, NO_PROGRAM)) {
        *failure = (struct dial_failure){DIAL_PROGRAM, .brief = "no abx-tui"};
        fail(
            &failure->why,
            "abx-tui is not installed on %s: it is not %s%s. Install it there, or give its path as "
            "\"program\" under \"hosts\" in config.yaml",
            machine->name, machine->program ? "at " : "on PATH, nor in ~/.local/bin",
            machine->program ? machine->program : "");
    } else if (result->status == USAGE_STATUS && says(result, "abx-tui server")) {
        *failure = (struct dial_failure){DIAL_PROGRAM, .brief = "older abx-tui"};
        fail(
            &failure->why,
            "the abx-tui on %s is too old to be used from another machine; install " PACKAGE_VERSION
            " or later there",
            machine->name);
    } else {
        *failure = (struct dial_failure){DIAL_PROGRAM, .brief = "did not start"};
        fail(&failure->why, "abx-tui did not start on %s: %s", machine->name,
             result->why + (text_starts(result->why, "abx-tui: ") ? strlen("abx-tui: ") : 0));
    }
}

bool ssh_become(char *const *arguments, struct err *err)
{
    AUTO_STRV struct strv argv = {0};
    strv_add(&argv, "ssh");
    strv_extend(&argv, (const char *const *)arguments);
    if (dup2(CARRIED_FD, STDIN_FILENO) < 0 || dup2(CARRIED_FD, STDOUT_FILENO) < 0)
        return fail_errno(err, "this is how abx-tui calls itself");
    close(CARRIED_FD);
    /* ssh leaves alone the signals that it finds ignored. */
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    execvp(argv.items[0], argv.items);
    return errno == ENOENT ? fail(err, NO_SSH) : fail_errno(err, "cannot run ssh");
}
