#include "tui/views/theme.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/yaml.h"

enum {
    THEME_VERSION = 1
};

enum slot {
    SURFACE,
    RAISED,
    TEXT,
    MUTED,
    LINE,
    ACCENT,
    ON_ACCENT,
    GOOD,
    WARN,
    BAD,
    OWN
};

static const char *const slot_names[] = {"surface",   "raised", "text", "muted", "line", "accent",
                                         "on_accent", "good",   "warn", "bad",   NULL};

static const struct look {
    enum slot fg, bg;
    uint16_t attrs;
} looks[ROLE_COUNT] = {
    [ROLE_CLEAR] = {OWN, OWN, 0},
    [ROLE_PLAIN] = {OWN, OWN, 0},
    [ROLE_PLAIN_MUTED] = {MUTED, OWN, 0},
    [ROLE_PLAIN_ACCENT] = {ACCENT, OWN, VT_BOLD},
    [ROLE_DIVIDER] = {LINE, OWN, 0},
    [ROLE_TEXT] = {TEXT, SURFACE, 0},
    [ROLE_STRONG] = {TEXT, SURFACE, VT_BOLD},
    [ROLE_MUTED] = {MUTED, SURFACE, 0},
    [ROLE_ACCENT] = {ACCENT, SURFACE, VT_BOLD},
    [ROLE_GOOD] = {GOOD, SURFACE, 0},
    [ROLE_WARN] = {WARN, SURFACE, 0},
    [ROLE_BAD] = {BAD, SURFACE, VT_BOLD},
    [ROLE_LINE] = {LINE, SURFACE, 0},
    [ROLE_BADGE] = {ON_ACCENT, ACCENT, VT_BOLD},
    [ROLE_BADGE_WARN] = {ON_ACCENT, WARN, VT_BOLD},
    [ROLE_BADGE_BAD] = {ON_ACCENT, BAD, VT_BOLD},
};

enum role role_raised(enum role role, bool raised)
{
    return raised && role >= ROLE_TEXT && role <= ROLE_LINE ? role + (ROLE_RAISED_TEXT - ROLE_TEXT)
                                                            : role;
}

static const char *theme_for_background(uint32_t background)
{
    unsigned red = background >> 16 & 0xff, green = background >> 8 & 0xff,
             blue = background & 0xff;
    return VT_IS_RGB(background) && 299 * red + 587 * green + 114 * blue > 128000 ? "light"
                                                                                  : "dark";
}

static bool parse_color(const char *text, uint32_t *color)
{
    size_t len = strlen(text);
    if (len == 7 && text[0] == '#' && strspn(text + 1, "0123456789abcdefABCDEF") == 6)
        *color = VT_RGB(strtoul(text + 1, NULL, 16));
    else if (len > 0 && len < 4 && strspn(text, "0123456789") == len &&
             strtoul(text, NULL, 10) < 256)
        *color = VT_INDEXED(strtoul(text, NULL, 10));
    else if (strcasecmp(text, "default") == 0)
        *color = VT_DEFAULT;
    else
        return false;
    return true;
}

void theme_names(const struct paths *paths, struct strv *names)
{
    const char *roots[] = {paths->config, paths->data};
    strv_add(names, THEME_AUTO);
    for (size_t i = 0; i < COUNT(roots); i++) {
        AUTO_FREE char *folder = xasprintf("%s/themes", roots[i]);
        AUTO_STRV struct strv files = {0};
        file_list(folder, &files);
        for (size_t j = 0; j < files.len; j++) {
            char *suffix = strrchr(files.items[j], '.');
            if (!suffix || strcmp(suffix, ".yaml") != 0 || !text_is_clean(files.items[j]))
                continue;
            *suffix = '\0';
            if (!strv_has(names, files.items[j]))
                strv_add(names, files.items[j]);
        }
    }
}

/* The caller frees it. */
static char *find_name(const struct paths *paths, const char *given, struct err *err)
{
    AUTO_STRV struct strv names = {0};
    theme_names(paths, &names);
    for (size_t i = 0; i < names.len; i++)
        if (strcasecmp(names.items[i], given) == 0)
            return xstrdup(names.items[i]);
    const char *meant = text_nearest(given, (const char *const *)names.items);
    fail_usage(err, "there is no theme \"%s\"%s%s%s", given, meant ? "; did you mean \"" : "",
               meant ? meant : "", meant ? "\"?" : "");
    return NULL;
}

bool theme_load(const struct paths *paths, const char *name, uint32_t background,
                struct theme *theme, struct err *err)
{
    static const char *const keys[] = {"version", "description", "colors", NULL};
    AUTO_FREE char *found = find_name(paths, name, err);
    if (!found)
        return false;
    name = strcmp(found, THEME_AUTO) == 0 ? theme_for_background(background) : found;
    AUTO_FREE char *own = xasprintf("%s/themes/%s.yaml", paths->config, name);
    AUTO_FREE char *shipped = xasprintf("%s/themes/%s.yaml", paths->data, name);
    const char *path = file_exists(own) ? own : shipped;
    AUTO_JS json_object *file = yaml_load(path, err);
    json_object *colors = js_get(file, "colors");
    if (!file || !yaml_check_version(path, file, THEME_VERSION, err) ||
        !yaml_check_keys(path, file, keys, err) ||
        (colors && !yaml_check_keys(path, colors, slot_names, err)))
        return false;
    struct theme loaded;
    for (size_t i = 0; i < THEME_COLORS; i++) {
        json_object *value = js_get(colors, slot_names[i]);
        if (!parse_color(js_str(colors, slot_names[i], ""), &loaded.colors[i]))
            return yaml_fail(path, value ? value : colors, err,
                             "\"%s\" needs \"#rrggbb\" in quotes, a number up to 255, or default",
                             slot_names[i]);
    }
    AUTO_FREE char *description = text_cleaned(js_str(file, "description", ""));
    snprintf(loaded.description, sizeof loaded.description, "%s", description);
    *theme = loaded;
    return true;
}

struct vt_style theme_style(const struct theme *theme, enum role role, int color_count)
{
    bool raised = role >= ROLE_RAISED_TEXT && role <= ROLE_RAISED_LINE;
    struct look look = looks[raised ? role - (ROLE_RAISED_TEXT - ROLE_TEXT) : role];
    if (raised)
        look.bg = RAISED;
    struct vt_style style = {.fg = look.fg == OWN ? VT_DEFAULT : theme->colors[look.fg],
                             .bg = look.bg == OWN ? VT_DEFAULT : theme->colors[look.bg],
                             .attrs = look.attrs};
    bool filled = look.bg != OWN && look.bg != SURFACE;
    if (color_count >= 256 && !(filled && style.bg == VT_DEFAULT))
        return style;
    bool signal = look.fg == ACCENT || (look.fg >= GOOD && look.fg <= BAD);
    return (struct vt_style){.fg = signal && !filled ? style.fg : VT_DEFAULT,
                             .attrs = look.attrs | (filled ? VT_REVERSE : 0)};
}
