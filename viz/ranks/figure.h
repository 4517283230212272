// The ranks view as a file: who waits for whom, above the grid of collectives.
#ifndef WEIR_VIZ_RANKS_FIGURE_H
#define WEIR_VIZ_RANKS_FIGURE_H

#include "viz/ranks/matrix.h"

// These append the bytes of a file in the format of `name`. Of `style`, the title, the finding and
// the palette are used.

// The columns that the painting shows, with its wait graph.
WEIR_MUST_USE weir_error *weir_ranks_render(const weir_matrix_painting *painting, weir_figure style,
                                            const char *name, weir_text *bytes);
// The collectives around a step. With a negative one it is what the window would open on.
WEIR_MUST_USE weir_error *weir_ranks_render_step(weir_trace *trace, const weir_findings *findings,
                                                 int64_t step, weir_figure style, const char *name,
                                                 weir_text *bytes);

#endif
