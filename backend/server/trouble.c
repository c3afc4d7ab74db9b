#include "backend/server/trouble.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/log.h"
#include "backend/base/text.h"
#include "backend/server/life.h"
#include "backend/server/store.h"

enum {
    RETRY_MS = 2000
};

struct troubles {
    char *texts[TROUBLE_KINDS];
    uint64_t version;
    struct buf unsaved; /* the ids of sessions */
    struct timer *retry;
};

void trouble_set(struct server *server, enum trouble_kind kind, const char *text)
{
    struct troubles *troubles = server->troubles;
    if (text && !troubles->texts[kind]) {
        log_line("%s", text);
        troubles->version++;
        server_touch(server);
    } else if (!text && troubles->texts[kind]) {
        log_line("over: %s", troubles->texts[kind]);
    }
    free(troubles->texts[kind]);
    troubles->texts[kind] = text ? text_cleaned(text) : NULL;
}

static bool holds(const struct buf *ids, uint32_t id)
{
    for (struct reader in = reader_of(ids->data, ids->len); in.left;)
        if (reader_u32(&in) == id)
            return true;
    return false;
}

void trouble_unsaved(const struct session *session, const char *why)
{
    struct troubles *troubles = session->server->troubles;
    AUTO_FREE char *text = xasprintf("sessions run on, but cannot be saved: %s", why);
    trouble_set(session->server, TROUBLE_DISK, text);
    if (!holds(&troubles->unsaved, session->id))
        buf_u32(&troubles->unsaved, session->id);
    if (!timer_running(troubles->retry))
        timer_start(troubles->retry, RETRY_MS);
}

void trouble_eased(struct server *server)
{
    timer_start(server->troubles->retry, 0);
}

bool troubles_save_now(struct server *server, struct err *err)
{
    struct troubles *troubles = server->troubles;
    AUTO_BUF struct buf owed = troubles->unsaved;
    troubles->unsaved = (struct buf){0};
    for (struct reader ids = reader_of(owed.data, owed.len); ids.left;) {
        struct session *session = session_by_id(server, reader_u32(&ids));
        if (!session || life_is_stopped(session))
            continue;
        /* After one failure the rest would only cost time. */
        if (troubles->unsaved.len > 0)
            buf_u32(&troubles->unsaved, session->id);
        else
            store_checkpoint(session);
    }
    if (troubles->unsaved.len > 0)
        return fail(err, "%s", troubles->texts[TROUBLE_DISK]);
    trouble_set(server, TROUBLE_DISK, NULL);
    return true;
}

static void on_retry(void *context)
{
    struct err told_already;
    troubles_save_now(context, &told_already);
}

struct troubles *troubles_new(struct server *server)
{
    struct troubles *troubles = xcalloc(1, sizeof *troubles);
    troubles->retry = timer_new(server->loop, on_retry, server);
    return troubles;
}

void troubles_free(struct troubles *troubles)
{
    for (size_t i = 0; i < TROUBLE_KINDS; i++)
        free(troubles->texts[i]);
    buf_free(&troubles->unsaved);
    timer_free(troubles->retry);
    free(troubles);
}

void troubles_list(const struct server *server, struct strv *texts)
{
    for (size_t i = 0; i < TROUBLE_KINDS; i++)
        if (server->troubles->texts[i])
            strv_add(texts, server->troubles->texts[i]);
}

uint64_t troubles_version(const struct server *server)
{
    return server->troubles->version;
}
