// How runs start and end when something is wrong: nobody hangs, and nothing is used once freed.
#include "tests/api/fixture.h"

// A status may be on its way to a rank that has closed, and be too long for MPI to buffer.
START_TEST(a_letter_to_a_closed_process_does_not_hold_up_its_sender) {
    weir_comm *comm = NULL;
    OK(weir_mpi_comm(&comm));
    if (comm->rank > 0) {
        weir_letter *letter = weir_letter_new(WEIR_LETTER_STATUS, NULL, 1 << 20);
        REQUIRE(letter);
        memset(letter->bytes, 0, letter->size);
        weir_sleep(50 * WEIR_MILLISECOND);
        comm->post(comm, letter);
    }
    comm->close(comm, true);
}

static weir_error *do_nothing(weir_context *context, void *data) {
    (void)context, (void)data;
    return NULL;
}

START_TEST(one_process_that_asks_for_other_ranks_stops_all) {
    weir_context_params params = {"reference", .ranks = has_rank_0() ? 0 : 99};
    weir_error *error = weir_launch(&params, do_nothing, NULL);
    CONTAINS(weir_error_message(error), "asks for 99 ranks");
    weir_error_free(error);
}

#define GRAPHS 3

// Calls are queued on shared and local graphs when the last rank's device fails, and then all that
// they use is let go of.
static weir_error *let_go_after_a_failure(weir_context *context, void *seed) {
    bool last = weir_context_rank(context) == weir_context_rank_count(context) - 1;
    use_late_device(context, (late_params){.seed = *(const uint64_t *)seed,
                                           .troubled_op = "tanh",
                                           .fails_at = last ? 5 : 0});
    weir_graph *graphs[GRAPHS];
    weir_tensor *inputs[GRAPHS], *outputs[GRAPHS] = {0}, *y = NULL;
    for (int32_t i = 0; i < GRAPHS; i++) {
        inputs[i] = random_tensor(context, WEIR_META(WEIR_F32, 8),
                                  i ? &(weir_distribution){.sbp = {{S(0)}}} : NULL, 1, false);
        OK(weir_graph_create(context, weir_label_printf("net %d", i).chars, &graphs[i]));
        OK(weir_graph_input(graphs[i], "x", inputs[i], &y));
        OK(weir_tanh(graphs[i], y, &y));
        if (i > 0)
            OK(weir_to_global(graphs[i], y, &(weir_distribution){WEIR_ON(0)}, &y));
        OK(weir_graph_output(graphs[i], "y", y));
        WEIR_TRY(weir_graph_compile(graphs[i], NULL));
    }
    weir_error *error = NULL;
    for (int32_t i = 0; !error; i = (i + 1) % GRAPHS)
        error = weir_graph_call(graphs[i], &inputs[i], 1, &outputs[i], 1);
    for (int32_t i = 0; i < GRAPHS; i++) {
        weir_tensor_release(inputs[i]);
        weir_tensor_release(outputs[i]);
        weir_graph_destroy(graphs[i]);
    }
    return error;
}

START_TEST(graphs_and_tensors_can_be_freed_after_a_failure) {
    for (uint64_t seed = 0; seed < 8; seed++) {
        weir_error *error = launch(3, let_go_after_a_failure, &seed);
        CONTAINS(weir_error_message(error), "the device fell over");
        weir_error_free(error);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, graphs_and_tensors_can_be_freed_after_a_failure);
    if (!weir_under_launcher())
        return;
    tcase_add_test(tests, a_letter_to_a_closed_process_does_not_hold_up_its_sender);
    tcase_add_test(tests, one_process_that_asks_for_other_ranks_stops_all);
}
