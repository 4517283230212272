// The rules of matching and of blame, each on the smallest dumps that need it.
#include "tests/formats/flight/dumps.h"

#define PAIR "[0, 1]"
#define TRIO "[0, 1, 2]"
#define DONE(operation, in, out)                                                                   \
    { 0, (operation), (in), (out), .line = 5, .done = true }
#define OPEN(operation, in, out)                                                                   \
    { 0, (operation), (in), (out), .line = 5 }
#define JOINED(operation, size)                                                                    \
    { 0, (operation), (size), (size), .joins = true }
#define END(name, is_done)                                                                         \
    { 0, (name), .done = (is_done), .joins = true }

static const dump_style pair = {.members = {PAIR}}, trio = {.members = {TRIO}};

// Also gives the summary of the first finding, or else of the first warning.
static const char *expect(const char *folder, const char *findings, const char *warnings) {
    weir_diagnosis found = diagnosed(scratch_path(folder));
    ck_assert_str_eq(verdicts(&found.findings), findings);
    ck_assert_str_eq(verdicts(&found.warnings), warnings);
    return *findings ? found.findings.at[0].summary : *warnings ? found.warnings.at[0].summary : "";
}

START_TEST(a_tie_with_no_history_blames_nobody) {
    WRITE_DUMP("a", 0, &pair, OPEN("all_reduce", 4, 4));
    WRITE_DUMP("a", 1, &pair, OPEN("all_reduce", 8, 8));
    CONTAINS(expect("a", "collective-args", ""), "neither a majority nor earlier steps");
}
END_TEST

START_TEST(several_ranks_can_be_wrong_in_different_ways) {
    const dump_style five = {.members = {"[0, 1, 2, 3, 4]"}};
    for (int32_t rank = 0; rank < 5; rank++)
        WRITE_DUMP("a", rank, &five,
                   {0, "all_reduce", 4 + (rank == 1), 4 + (rank == 1), rank == 4 ? "Int" : NULL});
    expect("a", "collective-args 1 4", "");
}
END_TEST

START_TEST(sizes_may_differ_where_the_operation_allows) {
    for (int32_t rank = 0; rank < 3; rank++) {
        WRITE_DUMP("good", rank, &trio, DONE("all_to_all", 3 + 3 * rank, 6),
                   DONE("gather", 4, rank == 1 ? 12 : 0), DONE("scatter", rank == 2 ? 12 : 0, 4),
                   DONE(rank ? "_all_gather_base" : "all_gather", 2, 6));
        WRITE_DUMP("sums", rank, &trio, DONE("all_to_all", 6, 6), DONE("all_to_all", 6, 6),
                   OPEN("all_to_all", rank == 2 ? 9 : 6, 6));
        WRITE_DUMP("roots", rank, &trio, OPEN("gather", 4, rank ? 12 : 0));
    }
    expect("good", "", "");
    expect("sums", "collective-args 2", "");
    expect("roots", "collective-args", "");
}
END_TEST

START_TEST(equal_calls_from_other_lines_are_a_doubt) {
    for (int32_t rank = 0; rank < 3; rank++)
        WRITE_DUMP("a", rank, &trio,
                   {0, "all_reduce", 4, 4, .line = 5 + (rank == 2), .done = true});
    CONTAINS(expect("a", "", "skipped-collective"),
             "rank 2 calls all_reduce of f32 [4] at train.py:6");
}
END_TEST

START_TEST(dumps_of_a_running_job_are_no_fault) {
    WRITE_DUMP("states", 0, &pair, DONE("all_reduce", 4, 4));
    WRITE_DUMP("states", 1, &pair, OPEN("all_reduce", 4, 4));
    expect("states", "", "");
    WRITE_DUMP("late", 0, &pair, DONE("all_reduce", 4, 4), DONE("all_reduce", 4, 4),
               OPEN("all_reduce", 4, 4));
    WRITE_DUMP("late", 1, &pair, DONE("all_reduce", 4, 4));
    expect("late", "", "incomplete-trace");
}
END_TEST

START_TEST(nobody_is_blamed_for_a_collective_that_all_entered) {
    WRITE_DUMP("open", 0, &pair, OPEN("all_reduce", 4, 4), OPEN("all_reduce", 4, 4));
    WRITE_DUMP("open", 1, &pair, OPEN("all_reduce", 4, 4));
    expect("open", "", "unfinished-run");
    for (int32_t rank = 0; rank < 2; rank++)
        WRITE_DUMP("failed", rank, &pair, {0, "all_reduce", 4, 4, .timed_out = true});
    CONTAINS(expect("failed", "stuck-rank", ""), "timed out");
}
END_TEST

START_TEST(sends_and_receives_are_paired) {
    WRITE_DUMP("cycle", 0, &pair, OPEN("send 0->1", 4, 4), OPEN("recv 0<-1", 4, 4));
    WRITE_DUMP("cycle", 1, &pair, OPEN("send 1->0", 4, 4), OPEN("recv 1<-0", 4, 4));
    CONTAINS(expect("cycle", "send-recv-order", ""), "nothing shows which");
    WRITE_DUMP("size", 0, &pair, DONE("send 0->1", 4, 4), DONE("send 0->1", 4, 4),
               OPEN("send 0->1", 3, 3));
    WRITE_DUMP("size", 1, &pair, DONE("recv 1<-0", 4, 4), DONE("recv 1<-0", 4, 4),
               OPEN("recv 1<-0", 4, 4));
    expect("size", "stage-boundary-meta 0", "");
}
END_TEST

START_TEST(a_peer_is_numbered_within_its_group) {
    const dump_style style = {.members = {TRIO, "[2, 0]"}};
    WRITE_DUMP("a", 0, &style, {1, "recv 1<-0", 4, 4});
    write_dump("a", 1, &style, NULL, 0);
    write_dump("a", 2, &style, NULL, 0);
    expect("a", "stuck-rank 2", "");
}
END_TEST

START_TEST(only_the_end_of_a_batch_has_its_state) {
    const dump_style style = {.only_active = _i, .members = {TRIO}};
    for (int32_t rank = 0; rank < 3; rank++) {
        weir_label send = weir_label_printf("send %d->%d", rank, (rank + 1) % 3);
        weir_label receive = weir_label_printf("recv %d<-%d", rank, (rank + 2) % 3);
        const dump_entry twice[] = {OPEN(send.chars, 4, 4),   JOINED(receive.chars, 4),
                                    END("coalesced", true),   OPEN(send.chars, 4, 4),
                                    JOINED(receive.chars, 4), END("coalesced", false)};
        write_dump("good", rank, &style, twice, 3);
        write_dump("stuck", rank, &style, twice, rank == 1 ? 3 : 6);
    }
    expect("good", "", "");
    expect("stuck", "stuck-rank 1", "");
}
END_TEST

START_TEST(a_coalesced_collective_is_one_call) {
    for (int32_t rank = 0; rank < 3; rank++) {
        WRITE_DUMP("good", rank, &trio, OPEN("_broadcast_oop", 1, 1), JOINED("_broadcast_oop", 2),
                   JOINED("_broadcast_oop", 3), END("ALLGATHER_coalesced", true));
        WRITE_DUMP("bad", rank, &trio, OPEN("_broadcast_oop", 1, 1),
                   JOINED("_broadcast_oop", rank ? 2 : 3), JOINED("_broadcast_oop", rank ? 3 : 2),
                   END("ALLGATHER_coalesced", false));
    }
    expect("good", "", "");
    expect("bad", "collective-args 0", "");
}
END_TEST

START_TEST(a_rank_that_may_wait_unseen_is_not_blamed) {
    const dump_style style = {.gloo = true, .members = {TRIO}};
    WRITE_DUMP("a", 0, &style, DONE("all_reduce", 4, 4), OPEN("all_reduce", 4, 4));
    WRITE_DUMP("a", 1, &style, DONE("send 1->2", 4, 4), DONE("all_reduce", 4, 4));
    WRITE_DUMP("a", 2, &style, DONE("recv 2<-1", 4, 4), DONE("all_reduce", 4, 4));
    CONTAINS(expect("a", "stuck-rank", "incomplete-trace"), "Ranks 1 and 2 never entered");
}
END_TEST

START_TEST(a_lost_dump_is_not_blamed_beside_a_stuck_rank) {
    const dump_style style = {.members = {TRIO, PAIR, "[1, 2]"}};
    WRITE_DUMP("a", 0, &style, {1, "all_reduce", 4, 4}, OPEN("all_reduce", 4, 4));
    write_dump("a", 2, &style, NULL, 0);
    expect("a", "stuck-rank 2", "incomplete-trace");
}
END_TEST

START_TEST(the_earliest_dumps_are_a_bare_list) {
    static const char entry[] =
        "\x80\x02](}(U\x06seq_idK\x01U\x05pg_idK\x00U\x0eprofiling_nameU\x0fnccl:all_reduceue.";
    written("a/trace_0", entry, sizeof entry - 1);
    written("a/trace_1", "\x80\x02].", 4);
    expect("a", "stuck-rank 1", "");
}
END_TEST

// Rank 0 cannot be awaited in group 1, whose one collective has completed for rank 1.
START_TEST(a_collective_that_completed_for_one_rank_awaits_nobody) {
    const dump_style style = {.members = {"[0, 1, 2, 3]", TRIO}};
    WRITE_DUMP("a", 0, &style, DONE("all_reduce", 4, 4));
    WRITE_DUMP("a", 1, &style, DONE("all_reduce", 4, 4), {1, "all_reduce", 4, 4, .done = true},
               OPEN("all_reduce", 4, 4));
    WRITE_DUMP("a", 2, &style, DONE("all_reduce", 4, 4), {1, "all_reduce", 4, 4});
    WRITE_DUMP("a", 3, &style, DONE("all_reduce", 4, 4), OPEN("all_reduce", 4, 4));
    CONTAINS(expect("a", "stuck-rank 0 2", ""), "of group 0");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_tie_with_no_history_blames_nobody);
    tcase_add_test(tests, several_ranks_can_be_wrong_in_different_ways);
    tcase_add_test(tests, sizes_may_differ_where_the_operation_allows);
    tcase_add_test(tests, equal_calls_from_other_lines_are_a_doubt);
    tcase_add_test(tests, dumps_of_a_running_job_are_no_fault);
    tcase_add_test(tests, nobody_is_blamed_for_a_collective_that_all_entered);
    tcase_add_test(tests, sends_and_receives_are_paired);
    tcase_add_test(tests, a_peer_is_numbered_within_its_group);
    tcase_add_loop_test(tests, only_the_end_of_a_batch_has_its_state, 0, 2);
    tcase_add_test(tests, a_coalesced_collective_is_one_call);
    tcase_add_test(tests, a_rank_that_may_wait_unseen_is_not_blamed);
    tcase_add_test(tests, a_lost_dump_is_not_blamed_beside_a_stuck_rank);
    tcase_add_test(tests, a_collective_that_completed_for_one_rank_awaits_nobody);
    tcase_add_test(tests, the_earliest_dumps_are_a_bare_list);
}
