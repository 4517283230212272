// The inspector's small plots. Each fills the area, and has its axes' extremes written on it.
#ifndef WEIR_VIZ_PLOTS_H
#define WEIR_VIZ_PLOTS_H

#include "viz/ink.h"
#include "viz/tensor_facts.h"

// The history has at least one point.
void weir_plot_history(const weir_ink *ink, weir_rect area, const weir_history *history,
                       int64_t cursor);
// The step of the point nearest to `x`.
int64_t weir_history_step_at(weir_rect area, const weir_history *history, double x);
void weir_plot_histogram(const weir_ink *ink, weir_rect area, const weir_histogram *histogram);
void weir_plot_heat_map(const weir_ink *ink, weir_rect area, const weir_heat_map *map);

#endif
