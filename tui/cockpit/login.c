#include "tui/cockpit/login.h"

#include "backend/base/file.h"
#include "backend/login/manager.h"
#include "backend/login/ssh_agent.h"
#include "tui/cockpit/action.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/resume.h"

/* In our own words: a far host must not choose the command that the user is told to run. */
#define LINGER_COMMAND "loginctl enable-linger"

static bool needs_lingering(const struct host *host)
{
    if (!manager_may_warn())
        return false;
    for (size_t i = 0; i < host->roster.count; i++)
        if (host->roster.entries[i].needs_lingering)
            return true;
    return !host_is_far(host) && manager_linger_remedy();
}

/* The dialog is for the first time ever. */
static void warn_here(struct cockpit *cockpit)
{
    AUTO_FREE char *path = xasprintf("%s/linger-told", cockpit->paths->state);
    struct err ignored;
    if (file_exists(path) || !manager_linger_remedy())
        return;
    AUTO_FREE char *text = xasprintf("On this machine " MANAGER_LINGER_WARNING
                                     ". To keep them running, run this once:\n\n%s",
                                     manager_linger_remedy());
    dialog_open_message(cockpit, "Before you log out", text);
    file_replace(path, "", 0, 0600, false, &ignored);
}

static void warn_of_logout(struct host *host)
{
    struct cockpit *cockpit = host->cockpit;
    if (host->told_lingering || cockpit->dialog || !needs_lingering(host))
        return;
    if (!host_is_far(host)) {
        host->told_lingering = true;
        warn_here(cockpit);
    } else if (!*cockpit->notice) {
        host->told_lingering = true;
        cockpit_complain(cockpit, "Run \"" LINGER_COMMAND "\" on %s, or a logout can end sessions",
                         host_name(host));
    }
}

static void offer_to_resume(struct host *host, bool may_open)
{
    struct cockpit *cockpit = host->cockpit;
    size_t count = 0;
    const char *cause = NULL;
    for (size_t i = 0; i < host->roster.count; i++) {
        count += host->roster.entries[i].outage != NULL;
        cause = cause ? cause : host->roster.entries[i].outage;
    }
    bool is_news = count > 0 && !host->told_outage;
    host->told_outage = count > 0;
    if (is_news && may_open) {
        dialog_open_resume(cockpit);
    } else if (is_news && host_may_interrupt(host, INTERRUPT_NOTICE)) {
        AUTO_FREE char *chord = action_chord(cockpit, "resume");
        cockpit_complain(cockpit, "A %s%s%s ended %zu session%s; %s resumes", cause,
                         host_is_far(host) ? " of " : "", host_is_far(host) ? host_name(host) : "",
                         count, count == 1 ? "" : "s", chord);
    }
}

void login_follow(struct host *host)
{
    if (!host_is_far(host))
        ssh_agent_mend(host->cockpit->paths);
    offer_to_resume(host, false);
    warn_of_logout(host);
}

void login_greet(struct cockpit *cockpit)
{
    ssh_agent_offer(cockpit->paths);
    /* Only now, before anything is typed, may the offer take the keyboard. */
    offer_to_resume(cockpit->home, !cockpit->dialog && !cockpit->starting);
    each_host(host, cockpit)
        if (host->state == HOST_UP)
            login_follow(host);
}

const char *login_farewell(const struct cockpit *cockpit)
{
    if (cockpit->roster.count == 0)
        return "";
    return cockpit->home->roster.count > 0 && needs_lingering(cockpit->home)
               ? "Detached, but a logout can end the sessions until you run \"" LINGER_COMMAND "\"."
               : "Detached. The sessions keep running; \"abx-tui\" brings them back.";
}
