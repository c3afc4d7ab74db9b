#include "backend/server/restraint.h"

#include <string.h>

#include "backend/server/inquiry.h"
#include "backend/server/life.h"
#include "backend/server/process.h"

static bool settle(struct session *session, const struct inquiry *inquiry, const char *answer,
                   struct err *err)
{
    if (!life_process(session))
        return fail(err, "%s is not running", session->spec.name);
    process_answer(life_process(session), inquiry->key, strcmp(answer, "once") == 0);
    return true;
}

bool restraint_ask(struct session *session, uint32_t id, const char *rule, const char *command_line)
{
    size_t count = 0;
    for (const struct inquiry *other = session->inquiries; other; other = other->next)
        count += other->kind == INQUIRY_COMMAND;
    if (count >= INIT_ASKS_MAX)
        return false;
    AUTO_FREE char *detail = xasprintf("the policy always asks about %s", rule);
    inquiry_put(session, &(struct inquiry){.kind = INQUIRY_COMMAND,
                                           .key = id,
                                           .subject = (char *)command_line,
                                           .detail = detail,
                                           .waiting = true,
                                           .settle = settle});
    return true;
}

void restraint_list_writable(const struct spec *spec, struct strv *paths)
{
    /* Threads name themselves through /proc. */
    strv_add_all(paths, SPEC_HOME, "/tmp", "/var/tmp", "/run", "/dev", "/proc");
    for (size_t i = 0; i < spec->mount_count; i++)
        if (!spec->mounts[i].read_only)
            strv_add(paths, spec->mounts[i].target);
}

void restraint_describe(struct session *session)
{
    if (!session->container || !session->protections)
        return;
    json_object *landlock = json_object_new_object();
    unsigned version = process_landlock(life_process(session));
    js_set_bool(landlock, "enforced", version > 0);
    js_set_int(landlock, "version", version);
    js_set(session->protections, "landlock", landlock);
}
