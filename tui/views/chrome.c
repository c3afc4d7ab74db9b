#include "tui/views/chrome.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <wchar.h>

struct chrome {
    FILE *nowhere;
    SCREEN *screen;
    PANEL *overlay;
    struct vt_style styles[ROLE_COUNT];
};

/* ncurses takes its widths from the locale, whatever the terminal's own is. */
static void use_utf8(void)
{
    static const char *const locales[] = {"C.UTF-8", "", "en_US.UTF-8"};
    for (size_t i = 0; i < COUNT(locales); i++)
        if (setlocale(LC_CTYPE, locales[i]) && strcmp(nl_langinfo(CODESET), "UTF-8") == 0)
            return;
}

struct chrome *chrome_open(struct err *err)
{
    /* Any description will do that has enough colour pairs. */
    static const char *const terminals[] = {"xterm-256color", "xterm", "linux", "ansi"};
    struct chrome *chrome = xcalloc(1, sizeof *chrome);
    use_utf8();
    use_env(FALSE);
    chrome->nowhere = fopen("/dev/null", "r+e");
    for (size_t i = 0; chrome->nowhere && !chrome->screen && i < COUNT(terminals); i++)
        chrome->screen = newterm(terminals[i], chrome->nowhere, chrome->nowhere);
    if (!chrome->screen) {
        fail(err, "ncurses has no description of xterm; install ncurses-base");
        chrome_close(chrome);
        return NULL;
    }
    start_color();
    return chrome;
}

static void drop_overlay(struct chrome *chrome)
{
    if (!chrome->overlay)
        return;
    WINDOW *window = panel_window(chrome->overlay);
    del_panel(chrome->overlay);
    delwin(window);
    chrome->overlay = NULL;
}

void chrome_close(struct chrome *chrome)
{
    drop_overlay(chrome);
    /* No delscreen: it would orphan the panel that libpanel keeps for stdscr and never frees. */
    if (chrome->screen)
        endwin();
    if (chrome->nowhere)
        fclose(chrome->nowhere);
    free(chrome);
}

WINDOW *chrome_begin(struct chrome *chrome, int cols, int rows)
{
    drop_overlay(chrome);
    if (cols != COLS || rows != LINES)
        resize_term(rows, cols);
    wattr_set(stdscr, A_NORMAL, ROLE_CLEAR, NULL);
    werase(stdscr);
    return stdscr;
}

WINDOW *chrome_overlay(struct chrome *chrome, struct rect area)
{
    drop_overlay(chrome);
    WINDOW *window = newwin(area.rows, area.cols, area.y, area.x);
    chrome->overlay = window ? new_panel(window) : NULL;
    return window;
}

void chrome_finish(struct chrome *chrome, const struct theme *theme, int color_count)
{
    for (int role = 0; role < ROLE_COUNT; role++)
        chrome->styles[role] = theme_style(theme, role, color_count);
    /* update_panels does this only once there has been a panel. */
    wnoutrefresh(stdscr);
    update_panels();
}

static int copy_cell(const struct chrome *chrome, int x, int y, struct frame *frame)
{
    cchar_t cell;
    wchar_t points[CCHARW_MAX + 1];
    attr_t attrs;
    short role;
    if (mvwin_wch(newscr, y, x, &cell) == ERR ||
        getcchar(&cell, points, &attrs, &role, NULL) == ERR || role <= ROLE_CLEAR ||
        role >= ROLE_COUNT)
        return 1;
    uint8_t text[4 * CCHARW_MAX];
    struct vt_glyph glyph = {.text = (const char *)text,
                             .width = wcwidth(points[0]) == 2 ? 2 : 1,
                             .style = chrome->styles[role]};
    for (const wchar_t *point = points; *point; point++)
        glyph.len += utf8proc_encode_char(*point, text + glyph.len);
    /* A blank has no foreground, and so need not be painted again when only that changes. */
    if (points[0] == ' ' && !points[1] && !(glyph.style.attrs & VT_REVERSE))
        glyph.style = (struct vt_style){.bg = glyph.style.bg};
    frame_put(frame, x, y, &glyph);
    return glyph.width;
}

void chrome_copy(const struct chrome *chrome, struct rect area, struct frame *frame)
{
    for (int y = area.y; y < area.y + area.rows; y++)
        for (int x = area.x; x < area.x + area.cols;)
            x += copy_cell(chrome, x, y, frame);
}
