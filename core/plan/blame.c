#include "core/plan/blame.h"

void weir_point_at_node(weir_arena *arena, const weir_job *job, weir_id node, weir_finding *out) {
    out->graph = job->name;
    out->op = job->nodes.at[node].name;
    out->source = weir_source_text(arena, job->nodes.at[node].source);
}

void weir_point_at_task(weir_arena *arena, const weir_plan *plan, const weir_task *task,
                        weir_finding *out) {
    out->graph = plan->job->name;
    if (task->nodes.count > 0)
        weir_point_at_node(arena, plan->job, task->nodes.at[0], out);
}

// The one key that can have a majority is the one that survives cancelling unequal pairs.
static uint64_t leading_key(const uint64_t *keys, int32_t count) {
    uint64_t leader = 0;
    for (int32_t i = 0, lead = 0; i < count; i++) {
        leader = lead == 0 ? keys[i] : leader;
        lead += keys[i] == leader ? 1 : -1;
    }
    return leader;
}

weir_error *weir_count_votes(weir_arena *arena, const int32_t *ranks, const uint64_t *keys,
                             int32_t count, weir_vote *out) {
    *out = (weir_vote){.usual = WEIR_NONE, .odd = WEIR_NONE};
    uint64_t usual = leading_key(keys, count);
    for (int32_t i = 0; i < count; i++) {
        int32_t rank = ranks ? ranks[i] : i, *first = keys[i] == usual ? &out->usual : &out->odd;
        *first = *first == WEIR_NONE ? i : *first;
        WEIR_PUSH(arena, *(keys[i] == usual ? &out->with_usual : &out->others), rank);
        if (keys[i] != usual && keys[i] == keys[out->odd])
            WEIR_PUSH(arena, out->with_odd, rank);
    }
    out->majority = out->with_usual.count > out->others.count;
    return NULL;
}

weir_ids weir_outvoted(const weir_vote *vote) {
    return vote->majority ? vote->others : (weir_ids){0};
}

void weir_text_subject(weir_text *text, weir_ids ranks, const char *singular, const char *plural) {
    weir_text_ranks(text, ranks.at, ranks.count);
    weir_text_printf(text, " %s", ranks.count == 1 ? singular : plural);
}

weir_error *weir_text_sentence(weir_text *text, weir_arena *arena, const char **out) {
    weir_text_printf(text, ".");
    char *sentence = weir_text_finish(text, arena);
    WEIR_NEED(*out = sentence);
    if (sentence[0] >= 'a' && sentence[0] <= 'z')
        sentence[0] = (char)(sentence[0] - 'a' + 'A');
    return NULL;
}
