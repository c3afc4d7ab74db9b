/* The "conversation" section of an agent.yaml: how a session gets back to its own conversation. */
#pragma once

#include "backend/config/plan.h"

/* `section` may be NULL. `path` is for errors. */
bool conversation_check_section(const char *path, json_object *section, struct err *err);
/*
 * Adds the arguments for the conversation and the first prompt to the plan's command, and notes in
 * `order` which conversation it is. `earlier` is as for order_request.
 */
bool conversation_plan(const struct wish *wish, struct plan *plan, json_object *earlier,
                       json_object *order, struct err *err);
/* Whether the agent of this order names its conversation in its title. */
bool conversation_is_titled(json_object *order);
/* Notes the one that `title` names, and says whether the order has changed. */
bool conversation_read_title(json_object *order, const char *title);
/* An order that only changes a running session goes on with the conversation of the old one. */
void conversation_carry(json_object *old, json_object *order);
