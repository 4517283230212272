// One HTML file that tells of a run: the verdict, pictures, and how to run it again. It has no
// script and refers to no other file, so it can be attached to a bug report as it is.
#ifndef WEIR_VIZ_REPORT_REPORT_H
#define WEIR_VIZ_REPORT_REPORT_H

#include "store/trace.h"

typedef enum {
    WEIR_EXHIBIT_JOB,
    WEIR_EXHIBIT_PLAN,
    WEIR_EXHIBIT_TIMELINE,
    WEIR_EXHIBIT_RANKS,
    WEIR_EXHIBIT_NOTHING,
} weir_exhibit_kind;

// A picture with its caption. What the trace does not have is left out.
typedef struct {
    weir_exhibit_kind kind;
    const char *title, *note; // the note may be NULL
    int32_t graph;
    int64_t step; // or -1 for the first finding, or a typical step
    int32_t applied;
    weir_id item; // of a job's or a plan's picture, to bring into sight; or WEIR_NONE
} weir_exhibit;

typedef WEIR_VEC(weir_exhibit) weir_exhibits;

typedef struct {
    const char *path;       // that the trace was opened from
    weir_findings findings; // root causes, and then warnings
    weir_exhibits bookmarks;
} weir_report_params;

// Whether the path ends with .html.
bool weir_is_report_path(const char *path);
// Appends the bytes of a file of this name.
WEIR_MUST_USE weir_error *weir_report_render(weir_trace *trace, const weir_report_params *params,
                                             const char *path, weir_text *html);
// The file appears whole or not at all.
WEIR_MUST_USE weir_error *weir_report_write(weir_trace *trace, const weir_report_params *params,
                                            const char *path);

// Appends an SVG file. The findings are those of the whole trace.
WEIR_MUST_USE weir_error *weir_exhibit_render(weir_trace *trace, const weir_findings *findings,
                                              const weir_exhibit *exhibit, weir_text *svg);

#endif
