/* The operations of docs/web.md, for requests that route.c has let in. Each replies. */
#pragma once

#include "backend/web/peer.h"

void api_list(struct peer *peer);
void api_get(struct peer *peer);
void api_start(struct peer *peer);
void api_stop(struct peer *peer);
void api_answer(struct peer *peer);
void api_image(struct peer *peer);
void api_options(struct peer *peer);
void api_dirs(struct peer *peer);
void api_live(struct peer *peer);
void api_terminal(struct peer *peer);
