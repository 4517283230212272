#include "tests/core/jobs.h"

weir_job *new_job(void) {
    weir_job *job = NULL;
    OK(weir_job_create("test", "reference", &job));
    return job;
}

weir_id ranks_from(weir_job *job, int32_t first, int32_t rows, int32_t columns) {
    weir_placement placement = {"reference", false, {0}, columns ? 2 : 1, {rows, columns}};
    placement.ranks.count = rows * (columns ? columns : 1);
    placement.ranks.at =
        weir_arena_alloc(test_arena(), (size_t)placement.ranks.count, sizeof(weir_id));
    REQUIRE(placement.ranks.at);
    for (int32_t i = 0; i < placement.ranks.count; i++)
        placement.ranks.at[i] = first + i;
    weir_id id = WEIR_NONE;
    OK(weir_job_add_placement(job, &placement, &id));
    return id;
}

static weir_id add(weir_job *job, weir_node_request request) {
    OK(weir_job_add(job, &request, NULL));
    return job->values.count - 1;
}

weir_id add_source(weir_job *job, const char *type, weir_meta meta, weir_id placement,
                   weir_sbp sbp) {
    return add(
        job, (weir_node_request){type, .output_metas = &meta, .placement = placement, .sbp = sbp});
}

weir_id add_move(weir_job *job, weir_id value, weir_id placement, weir_sbp sbp) {
    return add(job, (weir_node_request){"to_global", .inputs = &value, .input_count = 1,
                                        .placement = placement, .sbp = sbp});
}

weir_id add_op(weir_job *job, const char *type, weir_id a, weir_id b) {
    return add(job, (weir_node_request){type, .inputs = (weir_id[]){a, b},
                                        .input_count = b == WEIR_NONE ? 1 : 2});
}

void add_output(weir_job *job, weir_id value) {
    weir_label name = weir_label_printf("y%d", job->outputs.count);
    add(job, (weir_node_request){"output", .inputs = &value, .input_count = 1,
                                 .attrs = WEIR_ATTRS(WEIR_TEXT("name", name.chars))});
}
