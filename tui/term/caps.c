#include "tui/term/caps.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "vt/mem.h"
#include "vt/style.h"

/* Last, because it defines a macro for the name of every capability. */
#include <curses.h>
#include <term.h>

enum {
    ALL_ATTRS = 0xff
};

/* Terminals that show everything, as TERM, TERM_PROGRAM or XTVERSION start. */
static const char *const complete_terminals[] = {
    "alacritty", "contour", "foot", "ghostty", "iTerm",         "kitty",       "Konsole",  "mintty",
    "rio",       "vscode",  "VTE",  "WezTerm", "xterm-ghostty", "xterm-kitty", "xterm.js",
};

/* Consoles and hardware, which print what they do not know. */
static const char *const plain_terminals[] = {
    "ansi", "cons", "linux", "mach", "pcansi", "sun", "vt1", "vt2", "vt3", "vt4", "vt5", "wsvt",
};

static const char *env(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static bool starts(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool starts_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (starts(text, prefixes[i]))
            return true;
    return false;
}

static bool is_complete(const char *name)
{
    return starts_any(name, complete_terminals, COUNT(complete_terminals));
}

static const char *string_cap(const char *name)
{
    const char *value = tigetstr(name);
    return value == (char *)-1 ? NULL : value;
}

static int terminfo_colors(void)
{
    int count = tigetnum("colors");
    if (count >= CAPS_TRUECOLOR || tigetflag("RGB") > 0 || tigetflag("Tc") > 0)
        return CAPS_TRUECOLOR;
    if (count >= 256)
        return 256;
    return count >= 16 ? 16 : count >= 8 ? 8 : 0;
}

/* False for a terminal that does not speak ECMA-48, which is all that the painter writes. */
static bool read_terminfo(struct caps *caps)
{
    static const struct {
        const char *name;
        unsigned attr;
    } attrs[] = {
        {"bold", VT_BOLD},   {"dim", VT_DIM},       {"sitm", VT_ITALIC}, {"blink", VT_BLINK},
        {"rev", VT_REVERSE}, {"invis", VT_CONCEAL}, {"smxx", VT_STRIKE}, {"Smol", VT_OVERLINE},
    };
    *caps = (struct caps){
        .colors = terminfo_colors(),
        .underline_styles = string_cap("Smulx") || tigetflag("Su") > 0,
        .underline_colors = string_cap("Setulc") || tigetflag("Su") > 0,
        .cursor_shapes = string_cap("Ss"),
        .erase_in_color = tigetflag("bce") > 0,
        .erase_cells = string_cap("ech"),
        .absolute_moves = string_cap("hpa") && string_cap("vpa"),
        .scroll_region = string_cap("csr") && string_cap("ri"),
        .scroll_many = string_cap("indn") && string_cap("rin"),
        .late_wrap = tigetflag("xenl") > 0,
        .alt_screen = string_cap("smcup"),
    };
    for (size_t i = 0; i < COUNT(attrs); i++)
        if (string_cap(attrs[i].name))
            caps->attrs |= attrs[i].attr;
    const char *move = string_cap("cup");
    return move && starts(move, "\033[");
}

static bool load_terminfo(struct caps *caps, const char *term)
{
    static const struct caps xterm = {
        .colors = 256,
        .attrs = ALL_ATTRS,
        .cursor_shapes = true,
        .erase_in_color = true,
        .erase_cells = true,
        .absolute_moves = true,
        .scroll_region = true,
        .scroll_many = true,
        .late_wrap = true,
        .alt_screen = true,
    };
    TERMINAL *before = set_curterm(NULL);
    int status;
    bool usable = true;
    if (setupterm(term, 1, &status) == OK)
        usable = read_terminfo(caps);
    else
        *caps = xterm;
    TERMINAL *loaded = set_curterm(before);
    if (loaded)
        del_curterm(loaded);
    return usable;
}

static void assume_complete(struct caps *caps)
{
    caps->colors = CAPS_TRUECOLOR;
    caps->attrs = ALL_ATTRS;
    caps->underline_styles = caps->underline_colors = caps->links = caps->cursor_shapes = true;
}

/* A multiplexer passes on the variables of the terminal around it, so its own name comes first. */
static void read_environment(struct caps *caps, const char *term)
{
    bool in_tmux = starts(term, "tmux") || (starts(term, "screen") && *env("TMUX"));
    bool in_screen = starts(term, "screen") && *env("STY") && !in_tmux;
    bool claims_truecolor =
        starts(env("COLORTERM"), "truecolor") || starts(env("COLORTERM"), "24bit");
    bool apple = starts(env("TERM_PROGRAM"), "Apple");

    caps->xterm_like = !starts_any(term, plain_terminals, COUNT(plain_terminals));
    caps->erase_in_color |= in_tmux;
    if (in_screen || !caps->xterm_like)
        return;
    caps->links = caps->colors >= 256 && !apple && !starts(term, "rxvt");
    if (in_tmux || is_complete(term) || caps->colors == CAPS_TRUECOLOR ||
        (caps->colors && claims_truecolor) ||
        (caps->colors >= 256 && is_complete(env("TERM_PROGRAM"))))
        assume_complete(caps);
    if (!in_tmux && (apple || *env("XTERM_VERSION")))
        caps->underline_styles = caps->underline_colors = false;
}

static void learn_notifications(struct caps *caps, const char *name)
{
    static const char *const by_777[] = {"foot", "rxvt", "vte", "konsole"};
    if (strcasestr(name, "kitty"))
        caps->notifications = NOTIFIES_BY_99;
    for (size_t i = 0; i < COUNT(by_777); i++)
        if (strcasestr(name, by_777[i]))
            caps->notifications = NOTIFIES_BY_777;
}

const char *caps_detect(struct caps *caps)
{
    const char *term = *env("TERM") ? env("TERM") : "xterm-256color";
    if (strcmp(term, "dumb") == 0 || !load_terminfo(caps, term))
        return "the terminal that TERM names cannot show a full-screen program; "
               "set TERM to what it really is, such as xterm-256color";
    read_environment(caps, term);
    caps->in_tmux = *env("TMUX") || starts(term, "tmux");
    learn_notifications(caps, *env("VTE_VERSION") ? "vte" : term);
    if (*env("NO_COLOR"))
        caps->colors = 0;
    const char *locale = *env("LC_ALL") ? env("LC_ALL") : env("LC_CTYPE");
    charset_init(&caps->charset, *locale ? locale : env("LANG"));
    return NULL;
}

bool caps_learn_name(struct caps *caps, const char *name, size_t len)
{
    AUTO_FREE char *text = xstrndup(name, len);
    learn_notifications(caps, text);
    if (starts(text, "XTerm(") && caps->underline_styles) {
        caps->underline_styles = caps->underline_colors = false;
        return true;
    }
    /* SSH does not carry COLORTERM. Fewer colours than 256 are taken to be the user's choice. */
    if (caps->colors != 256 || !is_complete(text))
        return false;
    assume_complete(caps);
    return true;
}
