#include "tui/cockpit/clipboard.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/client/desktop.h"
#include "backend/config/environment.h"
#include "backend/config/spec.h"
#include "tui/cockpit/launch.h"

enum {
    TIMEOUT_S = 30
};

void clipboard_copy(struct cockpit *cockpit, const char *text, size_t len)
{
    AUTO_STRV struct strv tool = {0};
    AUTO_CLOSE int input = desktop_copy_command(&tool) ? memfd_create("copy", MFD_CLOEXEC) : -1;
    bool local = input >= 0 && fd_write_all(input, text, len) && lseek(input, 0, SEEK_SET) == 0;
    if (local)
        child_start(cockpit->loop, &(struct child_options){
                                       .argv = &tool, .input_fd = input, .timeout_s = TIMEOUT_S});
    if (len <= VT_CLIPBOARD_MAX)
        outer_set_clipboard(cockpit->outer, text, len);
    if (len <= VT_CLIPBOARD_MAX || local)
        cockpit_notify(cockpit, "Copied %zu bytes", len);
    else
        cockpit_complain(cockpit, "Nothing was copied: a terminal takes up to 1 MiB");
}

static void on_image_sent(void *context, const struct child_result *result)
{
    struct cockpit *cockpit = context;
    cockpit->errand = NULL;
    if (result->status != 0)
        cockpit_complain(cockpit, "%s", cockpit_child_why(result));
}

void clipboard_paste_image(struct cockpit *cockpit, const struct entry *entry)
{
    AUTO_STRV struct strv argv = {0};
    /* One at a time, so that a repeated key does not paste it twice. */
    if (cockpit->errand)
        return;
    if (entry->stale) {
        cockpit_complain(cockpit, "Not sent: %s is out of reach", entry->name);
        return;
    }
    hosts_command(host_of(cockpit, entry->id), &argv);
    strv_add_all(&argv, "send", entry->own_name, "--clipboard-image");
    cockpit->errand = child_start(cockpit->loop, &(struct child_options){.argv = &argv,
                                                                         .timeout_s = TIMEOUT_S,
                                                                         .done = on_image_sent,
                                                                         .context = cockpit});
}

void clipboard_edit_history(struct cockpit *cockpit, const struct entry *entry)
{
    /* A far host could print until the disk is full. */
    static const char script[] =
        "file=$(mktemp \"$1/history-XXXXXX.txt\") || exit\n"
        "trap 'rm -f \"$file\"' EXIT; trap exit HUP TERM; shift\n"
        "{ { \"$@\" --history --join || rm \"$file\"; } | head -c 268435456; } >\"$file\"\n"
        "test -e \"$file\" && eval \"${VISUAL:-${EDITOR:-vi}}\" '\"$file\"'";
    AUTO_SPEC struct spec spec;
    AUTO_STRV struct strv env = {0};
    spec_init(&spec);
    spec.sandbox = SANDBOX_OFF;
    spec.agent = xstrdup("history");
    /* Not the project's folder, where an editor might obey a file that an agent has left. */
    spec.dir = xstrdup(cockpit->paths->home);
    strv_add_all(&spec.command, "/bin/sh", "-c", script, "sh", cockpit->paths->run);
    hosts_command(host_of(cockpit, entry->id), &spec.command);
    strv_add_all(&spec.command, "capture", entry->own_name);
    environment_of_user(&env);
    json_object *request = js_new("op", "launch");
    js_set(request, "spec", spec_to_json(&spec));
    js_set_strv(request, "env", &env);
    js_set_int(request, "umask", 077);
    js_set_bool(request, "transient", true);
    launch_start(cockpit->hosts, request, OPEN_TAB);
}
