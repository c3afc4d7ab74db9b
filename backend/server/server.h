/* The server's state, shared by its modules. daemon.h makes a process of it. */
#pragma once

#include <uv.h>

#include "backend/base/js.h"
#include "backend/base/paths.h"
#include "backend/base/watch.h"
#include "vt/style.h"

enum {
    SERVER_SESSIONS_MAX = 1000,
    SERVER_CLIENTS_MAX = 1000
};

struct server {
    uv_loop_t *loop;
    const struct paths *paths;
    struct session *sessions; /* oldest first */
    struct client *clients;
    struct waiter *waiters;
    struct reconciler *reconciler;
    struct layout_store *layout;
    struct hooks *hooks;
    struct desk *desk;
    struct troubles *troubles;
    struct reserve *reserve;
    struct timer *meter;
    struct vt_outer colors; /* of the cockpit that last told them */
    uv_prepare_t settler;
    struct timer *wake;
    uint64_t wake_at;
    uint64_t list_version; /* counts changes to what "list" shows */
    bool unsettled;
    uint64_t close_by; /* once asked to shut down: how long starts may hold that up */
    bool restarting;   /* what the clients are told when the loop stops */
};

void server_init(struct server *server, uv_loop_t *loop, const struct paths *paths);
/* Lets go of every session, which keeps running, and of every client. */
void server_finish(struct server *server);

/* Adds what "server status" shows. */
void server_describe(const struct server *server, json_object *status);
/* Stops the loop soon. Unless `force`, it fails rather than lose what cannot be saved. */
bool server_shut_down(struct server *server, bool restart, bool force, struct err *err);

/*
 * Changes are only noted where they happen. Just before the loop sleeps, the server settles:
 * it frees sessions that are gone, answers who waits, and sends the cockpits what they lack.
 */
void server_touch(struct server *server);
void server_touch_list(struct server *server);
/* Settles again at this time of the loop's clock, or sooner. */
void server_touch_at(struct server *server, uint64_t when);
