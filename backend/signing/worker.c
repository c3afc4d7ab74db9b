#include "backend/signing/worker.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/login/ssh_agent.h"
#include "backend/signing/payload.h"
#include "backend/signing/protocol.h"
#include "backend/signing/signer.h"
#include "backend/workspace/beneath.h"
#include "backend/workspace/commits.h"

enum {
    INPUT_MAX = 2 * SIGNING_FRAME_MAX,
    MODULE_FOLDERS_MAX = 1000
};

int signing_worker_input(json_object *settings, const char *workspace, const char *scratch,
                         const struct buf *payload)
{
    AUTO_JS json_object *head = js_new("workspace", workspace);
    AUTO_CLOSE int fd = memfd_create("signing-request", MFD_CLOEXEC);
    js_set_str(head, "scratch", scratch);
    js_set(head, "settings", json_object_get(settings));
    const char *text = js_text(head, false);
    bool ok = fd >= 0 && fd_write_all(fd, text, strlen(text) + 1) &&
              fd_write_all(fd, payload->data, payload->len) && lseek(fd, 0, SEEK_SET) == 0;
    return ok ? fd_take(&fd) : -1;
}

/* git gets only a submodule's objects, since an agent may have written its settings. */
static bool submodule_has(const char *repository, const struct payload *payload)
{
    AUTO_CLOSE int root = beneath_folder(AT_FDCWD, repository);
    AUTO_STRV struct strv queue = {0};
    strv_add(&queue, "modules");
    for (size_t i = 0; i < zmin(queue.len, MODULE_FOLDERS_MAX); i++) {
        AUTO_STRV struct strv names = {0};
        AUTO_FREE char *objects = xasprintf("%s/objects", queue.items[i]);
        AUTO_FREE char *path = xasprintf("%s/%s", repository, objects);
        AUTO_CLOSE int real = beneath_folder(root, objects);
        beneath_list(root, queue.items[i], MODULE_FOLDERS_MAX, &names);
        bool is_module = real >= 0 && strv_has(&names, "HEAD");
        if (is_module && commits_is_object((struct git){.dir = repository, .objects = path},
                                           &payload->object, payload->type))
            return true;
        for (size_t n = 0; n < names.len && queue.len < MODULE_FOLDERS_MAX; n++)
            if (!is_module || strcmp(names.items[n], "modules") == 0)
                strv_addf(&queue, "%s/%s", queue.items[i], names.items[n]);
    }
    return false;
}

static bool check_object(const struct paths *paths, const char *repository, const char *workspace,
                         const struct payload *payload, struct err *err)
{
    AUTO_WORKSPACE struct workspace ws = {0};
    bool found = false;
    if (!workspace)
        found =
            commits_is_object((struct git){.dir = repository}, &payload->object, payload->type) ||
            submodule_has(repository, payload);
    else if (!workspace_open(paths, workspace, NULL, &ws, err) ||
             !commits_find_object(&ws, &payload->object, payload->type, &found, err))
        return false;
    return found ||
           fail(err, "the %s %s is not in this repository", payload->type, payload->object.hex);
}

/* The server was started with neither variable. */
static void find_agents(const struct paths *paths, json_object *settings)
{
    AUTO_STRV struct strv env = {0};
    ssh_agent_lend(paths, &env);
    if (env.len > 0)
        setenv(SSH_AGENT_VARIABLE, strv_getenv(&env, SSH_AGENT_VARIABLE), 1);
    if (js_str(settings, "gnupg_home", NULL))
        setenv("GNUPGHOME", js_str(settings, "gnupg_home", ""), 1);
}

bool signing_worker_run(const struct paths *paths, struct err *err)
{
    AUTO_BUF struct buf input = {0}, signature = {0};
    struct payload payload;
    if (!fd_read_all(STDIN_FILENO, INPUT_MAX, &input))
        return fail_errno(err, "cannot read the request");
    size_t head_len = strlen(buf_str(&input));
    AUTO_JS json_object *head = head_len < input.len ? js_parse(input.data, head_len) : NULL;
    json_object *settings = js_get(head, "settings");
    if (!settings)
        return fail(err, "only the server runs this command");
    const char *bytes = input.data + head_len + 1;
    size_t len = input.len - head_len - 1;
    find_agents(paths, settings);
    return payload_check(bytes, len, settings, &payload, err) &&
           check_object(paths, js_str(settings, "repository", ""), js_str(head, "workspace", NULL),
                        &payload, err) &&
           signer_sign(settings, js_str(head, "scratch", paths->run), bytes, len, &signature,
                       err) &&
           (fd_write_all(STDOUT_FILENO, signature.data, signature.len) ||
            fail_errno(err, "cannot write the signature"));
}
