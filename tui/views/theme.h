/* A theme names ten colours. Each role of the interface is a fixed choice among them. */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/strv.h"
#include "vt/style.h"

/* Stands for "dark" or "light", by the terminal's background. */
#define THEME_AUTO "auto"

enum {
    THEME_COLORS = 10
};

/* A role is also the ncurses colour pair that carries it; 0 lets the panes show through. */
enum role {
    ROLE_CLEAR,
    /* On the terminal's own background. */
    ROLE_PLAIN,
    ROLE_PLAIN_MUTED,
    ROLE_PLAIN_ACCENT,
    ROLE_DIVIDER,
    /* On the surface of the sidebar, the bars and the dialogs. */
    ROLE_TEXT,
    ROLE_STRONG,
    ROLE_MUTED,
    ROLE_ACCENT,
    ROLE_GOOD,
    ROLE_WARN,
    ROLE_BAD,
    ROLE_LINE,
    /* The same, in the same order, on whatever is selected. */
    ROLE_RAISED_TEXT,
    ROLE_RAISED_STRONG,
    ROLE_RAISED_MUTED,
    ROLE_RAISED_ACCENT,
    ROLE_RAISED_GOOD,
    ROLE_RAISED_WARN,
    ROLE_RAISED_BAD,
    ROLE_RAISED_LINE,
    /* Filled labels. */
    ROLE_BADGE,
    ROLE_BADGE_WARN,
    ROLE_BADGE_BAD,
    ROLE_COUNT,
};

/* All zeros is the terminal's own colours. */
struct theme {
    uint32_t colors[THEME_COLORS];
    char description[80];
};

/* `role` as it is on the selection, if `raised`. */
enum role role_raised(enum role role, bool raised);
/* Appends THEME_AUTO, and then the names of the user's themes and the shipped ones. */
void theme_names(const struct paths *paths, struct strv *names);
/* An unknown name is a usage error. On failure `theme` is unchanged. */
bool theme_load(const struct paths *paths, const char *name, uint32_t background,
                struct theme *theme, struct err *err);
/* With few colours, reverse video stands in for the backgrounds. */
struct vt_style theme_style(const struct theme *theme, enum role role, int color_count);
