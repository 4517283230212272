// What the timeline says of its spans.
#include <inttypes.h>
#include <string.h>

#include "viz/ranks/words.h"
#include "viz/timeline/scene.h"

static const char *const nouns[] = {
    [WEIR_SPAN_FIRING] = "firings", [WEIR_SPAN_PHASE] = "phases",
    [WEIR_SPAN_SCOPE] = "scopes",   [WEIR_SPAN_WAIT] = "waits",
    [WEIR_SPAN_BUBBLE] = "bubbles", [WEIR_SPAN_COLLECTIVE] = "collectives",
};

// "10,040,000"
static weir_label count_label(int64_t count) {
    return count < 1000
               ? weir_label_printf("%" PRId64, count)
               : weir_label_printf("%s,%03d", count_label(count / 1000).chars, (int)(count % 1000));
}

static weir_label wait_label(const weir_plan *plan, const weir_span *span, bool brief) {
    const char *verb = brief ? "" : "waits for ";
    const weir_need *need = &span->need;
    weir_id awaited = weir_awaited_task(plan, need);
    if (awaited != WEIR_NONE && plan->tasks.at[awaited].rank != plan->tasks.at[span->task].rank)
        return weir_label_printf("%srank %d", verb, plan->tasks.at[awaited].rank);
    if (need->reg == WEIR_NONE)
        return weir_label_printf("%sits turn", verb);
    const weir_register *reg = &plan->registers.at[need->reg];
    if (need->kind == WEIR_NEEDS_SLOTS)
        return weir_label_printf("%sa slot in %s", verb, reg->name);
    return weir_label_printf("%s%s", verb,
                             reg->kind == WEIR_REGISTER_CALL_QUEUE ? "a call" : reg->name);
}

static weir_label phase_label(const weir_timeline_graph *graph, const weir_span *span, bool brief) {
    weir_pass pass = weir_task_pass(graph->plan, span->task);
    weir_label name = brief ? weir_label_printf("%c", "FBU"[pass])
                            : weir_label_printf("%s", weir_pass_name(pass));
    if (!weir_task_is_micro(graph, span->task))
        return name;
    return weir_label_printf("%s%s%d", name.chars, brief ? "" : " ", span->micro_batch);
}

static weir_label firing_label(const weir_timeline *timeline, const weir_span *span, bool brief) {
    const weir_timeline_graph *graph = &timeline->graphs.at[span->graph];
    const weir_diagram_node *node = &graph->diagram.nodes.at[span->task];
    const weir_task *task = &graph->plan->tasks.at[span->task];
    // A schedule's cell starts with its stage: "2F0".
    if (graph->unrolled)
        return weir_label_printf("%s", task->name + (brief ? strspn(task->name, "0123456789") : 0));
    if (task->meeting != WEIR_NONE && task->kind != WEIR_TASK_COLLECTIVE && !brief)
        return weir_label_printf("%s %s", node->title, node->caption);
    return weir_label_printf("%s", node->title);
}

static weir_label scope_label(const weir_timeline_graph *graph, const weir_row *row,
                              const weir_span *span) {
    const char *scope = graph->diagram.nodes.at[span->task].home;
    size_t from = row->depth > 1 ? weir_scope_prefix(scope, row->depth - 1) + 1 : 0;
    return weir_label_printf("%.*s", (int)(weir_scope_prefix(scope, row->depth) - from),
                             scope + from);
}

static weir_label imported_label(const weir_grid *grid, const weir_span *span, bool brief) {
    const weir_collective *row = &grid->table.rows.at[span->collective];
    if (brief)
        return weir_label_printf("%s", row->request->type);
    if (span->kind == WEIR_SPAN_COLLECTIVE)
        return weir_label_printf("%s #%" PRId64, row->request->type, row->sequence);
    const weir_grid_wait *wait = weir_wait_in(grid, grid->rows[span->collective].column);
    if (!wait || wait->awaited.count == 0)
        return weir_label_printf("waits in %s #%" PRId64, row->request->type, row->sequence);
    return weir_label_printf("%s #%" PRId64 " waits for %s", row->request->type, row->sequence,
                             weir_ranks_label(&wait->awaited).chars);
}

weir_label weir_span_label(const weir_timeline *timeline, const weir_row *row,
                           const weir_span *span, bool brief) {
    if (span->kind == WEIR_SPAN_MEMORY)
        return weir_bytes_label(span->bytes);
    if (span->kind == WEIR_SPAN_GAP)
        return brief ? weir_label_printf("gap")
                     : weir_label_printf("%s not recorded", count_label(span->count).chars);
    if (span->count > 1)
        return weir_label_printf("%s %s", count_label(span->count).chars, nouns[span->kind]);
    if (timeline->grid)
        return imported_label(timeline->grid, span, brief);
    const weir_timeline_graph *graph = &timeline->graphs.at[span->graph];
    switch (span->kind) {
    case WEIR_SPAN_FIRING: return firing_label(timeline, span, brief);
    case WEIR_SPAN_PHASE: return phase_label(graph, span, brief);
    case WEIR_SPAN_SCOPE: return scope_label(graph, row, span);
    case WEIR_SPAN_WAIT: return wait_label(graph->plan, span, brief);
    default: return weir_label_printf("bubble");
    }
}

static void explain_one(weir_text *text, const weir_timeline *timeline, const weir_span *span) {
    if (timeline->grid) {
        const weir_grid *grid = timeline->grid;
        const weir_collective *row = &grid->table.rows.at[span->collective];
        weir_text_printf(text, "\n%s\n%s, %s", weir_request_label(row->request).chars,
                         weir_column_label(grid, grid->rows[span->collective].column).chars,
                         weir_part_state_name(row->state));
        return;
    }
    const weir_timeline_graph *graph = &timeline->graphs.at[span->graph];
    if (span->kind == WEIR_SPAN_FIRING || span->kind == WEIR_SPAN_WAIT)
        weir_text_printf(text, "\n%s%s", span->kind == WEIR_SPAN_WAIT ? "Held up: " : "",
                         graph->plan->tasks.at[span->task].name);
    weir_text_printf(text, "\nStep %" PRId64, span->step);
    if (span->kind == WEIR_SPAN_FIRING && graph->plan->tasks.at[span->task].nodes.count > 0)
        weir_text_printf(text, ", %s", weir_pass_name(weir_task_pass(graph->plan, span->task)));
    if (span->task != WEIR_NONE && weir_task_is_micro(graph, span->task))
        weir_text_printf(text, ", micro-batch %d", span->micro_batch);
}

void weir_span_explain(weir_text *text, const weir_timeline *timeline, const weir_row *row,
                       const weir_span *span) {
    weir_text_printf(text, "%s", weir_span_label(timeline, row, span, false).chars);
    if (span->kind == WEIR_SPAN_MEMORY) {
        weir_text_printf(text, " in registers%s",
                         span->task == WEIR_NONE ? "" : ", the step's peak");
        return;
    }
    if (span->count > 1 && span->kind != WEIR_SPAN_GAP)
        weir_text_printf(text, ", too short to draw: zoom in");
    else if (span->kind != WEIR_SPAN_GAP)
        explain_one(text, timeline, span);
    if (timeline->estimated)
        return;
    weir_text_printf(text, "\nFrom %s", weir_duration_label(span->start_ns).chars);
    if (span->end_ns == WEIR_NEVER)
        weir_text_printf(text, ", and never ended");
    else if (span->end_ns > span->start_ns)
        weir_text_printf(text, ", for %s",
                         weir_duration_label(span->end_ns - span->start_ns).chars);
}

weir_label weir_scene_caveat(const weir_scene *scene) {
    const weir_timeline *timeline = scene->timeline;
    if (timeline->estimated && timeline->unfinished)
        return weir_label_printf("Not run: an ideal step, up to its deadlock");
    if (timeline->estimated)
        return weir_label_printf("Not run: an ideal step, %.0f%% idle", 100 * scene->bubble_share);
    if (scene->has_loss)
        return weir_label_printf("Firings were lost here, so waits and memory are unknown");
    if (!scene->detailed)
        return weir_label_printf("Zoom in for waits, arrows and memory");
    if (scene->skew_ns > 0)
        return weir_label_printf("The ranks' clocks differ by %s or more",
                                 weir_duration_label(scene->skew_ns).chars);
    if (timeline->grid || timeline->host_count > 1)
        return weir_label_printf("Each rank is timed by its own host's clock");
    return weir_label_printf("%s", "");
}
