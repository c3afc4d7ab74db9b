/* Samples for each peer, and their lines in the output. */
#pragma once

#include "tests/bench/scene.h"

/* All zeros is empty. */
struct figure {
    struct buf samples[PEERS];
};

enum bound {
    AT_MOST,
    AT_LEAST
};

/* Calls `run` for each peer of a set in turn, `rounds` times over, closing its scenes each time. */
void for_each_peer(unsigned set, int rounds, void (*run)(struct scene *scene, void *context),
                   void *context);

void figure_add(struct figure *figure, enum peer_id peer, double sample);
/* NAN without samples. */
double figure_quantile(struct figure *figure, enum peer_id peer, double fraction);
double figure_median(struct figure *figure, enum peer_id peer);
void figure_free(struct figure *figure);

void report_heading(const char *title);
/* Starts a line with each peer's value. report_target, or a newline, ends it. */
void report_row(const char *label, struct figure *figure, double fraction);
/* A value of NAN comes from a peer that is missing, and is not judged. */
void report_target(double value, const char *unit, enum bound bound, double limit);
/* A whole line, for a figure that may be so many times tmux's. It frees the figure. */
void report_against_tmux(const char *label, struct figure *figure, double limit);
void report_verdict(bool reached);
