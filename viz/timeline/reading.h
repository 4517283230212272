// What the parts that fill a scene share.
#ifndef WEIR_VIZ_TIMELINE_READING_H
#define WEIR_VIZ_TIMELINE_READING_H

#include "viz/timeline/probe.h"
#include "viz/timeline/scene.h"

// Spans narrower than this many pixels are merged with their neighbours.
#define WEIR_NARROWEST_SPAN 4

// Adds a span to a row, which may be WEIR_NONE, unless it is out of the scene. Each layer's spans
// come in order of time.
WEIR_MUST_USE weir_error *weir_scene_add(weir_scene *scene, weir_id row, weir_span span);
WEIR_MUST_USE weir_error *weir_scene_check_wanted(const weir_scene *scene);
bool weir_scene_covers(const weir_scene *scene, int64_t start_ns, int64_t end_ns);
// The row for a task's firings.
weir_id weir_row_of_task(const weir_timeline *timeline, int32_t graph, weir_id task);

weir_span weir_span_of_firing(int32_t graph, int64_t step, const weir_replay_event *firing);
// The one that its rank waits in is a wait.
weir_span weir_span_of_collective(const weir_grid *grid, weir_id row);

// A stream's firings from `first` to `last`, reading only as many as there are pixels.
WEIR_MUST_USE weir_error *weir_scene_survey(weir_scene *scene, const weir_probe *probe,
                                            weir_recorded_firing first, weir_recorded_firing last);
// All that is known of one step, but for its calls.
WEIR_MUST_USE weir_error *weir_scene_add_step(weir_scene *scene, weir_trace *trace, int32_t graph,
                                              int64_t step);
WEIR_MUST_USE weir_error *weir_scene_add_imported(weir_scene *scene);

#endif
