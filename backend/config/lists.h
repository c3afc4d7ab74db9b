/* The spec's lists of words, each declared once. */
#pragma once

#include "backend/config/spec.h"

enum {
    LIST_ITEMS_MAX = 2048
};

struct spec_list {
    const char *key; /* in JSON */
    size_t offset;
    /* The item as it is kept, or NULL. The caller frees it. Without one, any text will do. */
    char *(*read)(const char *text, struct err *err);
    const char *flag, *placeholder, *help; /* if a flag adds to it */
    const char *grant; /* what an item from a project file asks for; NULL if it only narrows */
};

/* Ends with a row that has no key. */
extern const struct spec_list spec_lists[];
/* By its key or its flag. */
const struct spec_list *list_find(const char *name);
struct strv *list_of(const struct spec *spec, const struct spec_list *list);
/* Adding the same item again does nothing. The error does not repeat `name`. */
bool list_add(struct spec *spec, const char *name, const char *text, struct err *err);
bool list_add_all(struct spec *spec, const char *name, const struct strv *items, struct err *err);
bool lists_from_json(json_object *object, struct spec *spec, struct err *err);
