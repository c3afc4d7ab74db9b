/* Bounds on what a far server says, so that no view or dialog has to mind its size. */
#pragma once

#include "backend/base/js.h"

enum {
    TAME_ITEMS_MAX = 1000,    /* of an array; a server has no more sessions than this */
    TAME_EVENT_TEXT = 2048,   /* bytes of a string in an event */
    TAME_REPLY_TEXT = 1 << 16 /* and in a reply, which may be a question to be read in full */
};

/*
 * These change the message in place: arrays and strings are cut, and numbers are kept where sums of
 * them cannot overflow. What goes back to that server unread, a wish, is left alone.
 */
void tame_event(json_object *message);
void tame_reply(json_object *message);
/* Clean but for line breaks, and cut as in an event. The caller frees it. */
char *tame_text(const char *text);
