// A timeline as a file.
#ifndef WEIR_VIZ_TIMELINE_FIGURE_H
#define WEIR_VIZ_TIMELINE_FIGURE_H

#include "viz/figure.h"
#include "viz/timeline/view.h"

// These append the bytes of a file in the format of `name`. Of `style`, the title, the finding and
// the palette are used.

// Just what the painting shows.
WEIR_MUST_USE weir_error *weir_timeline_render(const weir_timeline_painting *painting,
                                               weir_figure style, const char *name,
                                               weir_text *bytes);
// All the rows, for a step of a graph. With a negative step it is what the window would open on.
WEIR_MUST_USE weir_error *weir_timeline_render_step(weir_trace *trace, int32_t graph, int64_t step,
                                                    weir_figure style, const char *name,
                                                    weir_text *bytes);

#endif
