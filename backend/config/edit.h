/* Changing a YAML file that a person keeps, with its comments, order and line ends left as they
 * are. */
#pragma once

#include "backend/base/js.h"

/*
 * `changes` is a tree of mappings. A string in it is set, and the items of an array are added to
 * the list unless they are there. The result is read back, and refused unless it means just that.
 */
bool edit_text(const char *path, struct buf *text, json_object *changes, struct err *err);
/* Makes the file if need be. A link is followed only in the user's `own` files. */
bool edit_file(const char *path, bool own, json_object *changes, struct err *err);
