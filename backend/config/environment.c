#include "backend/config/environment.h"

#include <string.h>

/* What any program needs to run as the user on the host. */
static const char *const basic[] = {"PATH",   "HOME",   "USER",     "LOGNAME", "SHELL",
                                    "LANG",   "LC_*",   "TZ",       "TMPDIR",  "XDG_*",
                                    "EDITOR", "VISUAL", "ABX_HOME", NULL};

/* These describe the terminal that launched the session, which is not the one that it runs in. */
static const char *const outer_only[] = {
    "TMUX",         "TMUX_PANE", "STY",       "WINDOW",      "TERMCAP",    "ZELLIJ*",
    "COLUMNS",      "LINES",     "TERM_*",    "KITTY_*",     "WEZTERM_*",  "VTE_VERSION",
    "ITERM_*",      "GHOSTTY_*", "KONSOLE_*", "ALACRITTY_*", "WT_SESSION", "WINDOWID",
    "LC_TERMINAL*", "COLORFGBG", "OLDPWD",    "SSH_TTY",     "GPG_TTY",    NULL};

static bool is_utf8(const char *locale)
{
    return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
}

/* Panes speak UTF-8, so the variable that decides the character set must say so. */
static void require_utf8(struct strv *env)
{
    static const char *const order[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT(order); i++) {
        const char *locale = strv_getenv(env, order[i]);
        if (!locale || !*locale)
            continue;
        if (!is_utf8(locale))
            strv_setenv(env, order[i], "C.UTF-8");
        return;
    }
    strv_setenv(env, "LANG", "C.UTF-8");
}

void environment_make(const struct spec *spec, const struct agent *agent,
                      const char *const *outside, struct strv *env)
{
    if (spec_sandboxed(spec)) {
        strv_setenv(env, "HOME", SPEC_HOME);
        strv_setenv(env, "PWD", spec->mounts[0].target);
    } else {
        const char *const *declared = (const char *const *)agent->host_variables.items;
        for (const char *const *variable = outside; *variable; variable++)
            if (strchr(*variable, '=') && !strv_env_matches(*variable, outer_only) &&
                (strv_env_matches(*variable, basic) || strv_env_matches(*variable, declared)))
                strv_putenv(env, *variable);
        strv_setenv(env, "PWD", spec->dir);
    }
    strv_setenv(env, "TERM", "xterm-256color");
    strv_setenv(env, "COLORTERM", "truecolor");
    strv_setenv(env, "TERM_PROGRAM", "abx-tui");
    require_utf8(env);
}
