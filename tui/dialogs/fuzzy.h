#pragma once

/*
 * How well `query` fits `text`: negative unless its letters occur in that order, and higher for
 * runs and the starts of words. Letter case and the query's spaces do not count.
 */
int fuzzy_score(const char *query, const char *text);
