#include "tui/dialogs/fuzzy.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "vt/mem.h"

enum {
    RUN = 4,
    WORD_START = 3,
    EARLY = 16 /* among equals, the match that starts first wins */
};

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static int score_from(const char *query, const char *text, const char *at)
{
    int score = 0;
    for (const char *start = at; *query; query++) {
        if (*query == ' ')
            continue;
        const char *from = at;
        while (*at && !same(*at, *query))
            at++;
        if (!*at)
            return -1;
        score += RUN * (at == from && at > start) +
                 WORD_START * (at == text || !isalnum((unsigned char)at[-1]));
        at++;
    }
    return score;
}

int fuzzy_score(const char *query, const char *text)
{
    query += strspn(query, " ");
    int best = *query ? -1 : 0;
    for (const char *at = text; *at; at++) {
        int score = same(*at, *query) ? score_from(query, text, at) : -1;
        if (score >= 0)
            best = imax(best, score * EARLY + imax(0, EARLY - 1 - (int)(at - text)));
    }
    return best;
}
