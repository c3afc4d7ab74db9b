/*
 * The server's descriptors. A launch is refused before they run out, and some are held back, so
 * that "list" and "stop" get through if they do.
 */
#pragma once

#include "backend/base/paths.h"

struct server;

/* Raises the limit, and fails unless every stored session can be adopted within it. */
bool reserve_prepare(const struct paths *paths, struct err *err);

struct reserve *reserve_new(struct server *server);
void reserve_free(struct reserve *reserve);

/* Whether there are enough for one more session. */
bool reserve_admits(struct server *server, struct err *err);
/* As accept(2). When even the reserve is spent, the caller is told why and turned away. */
int reserve_accept(struct server *server, int listener);
