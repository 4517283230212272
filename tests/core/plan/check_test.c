// The check, on small plans written as a user would edit them.
#include "core/plan/check.h"
#include "core/plan/liveness.h"
#include "core/proto/files.h"
#include "tests/support/test.h"

static void decode(const char *plan_text, weir_job **job, weir_plan **plan) {
    const char *text =
        weir_arena_printf(test_arena(), "format: 'weir' version: 1 job {} plan { %s }", plan_text);
    OK(weir_graph_decode((weir_bytes){(const uint8_t *)text, strlen(text)}, job, plan));
}

// NULL if the plan is live.
static const weir_finding *check(const char *plan_text) {
    weir_job *job = NULL;
    weir_plan *plan = NULL;
    weir_findings findings = {0};
    decode(plan_text, &job, &plan);
    OK(weir_plan_check(test_arena(), plan, &findings));
    weir_plan_destroy(plan);
    weir_job_destroy(job);
    return findings.count ? &findings.at[0] : NULL;
}

static const weir_finding *expect(const char *plan_text, const char *kind, int64_t step,
                                  const char *fix) {
    const weir_finding *finding = check(plan_text);
    REQUIRE(finding);
    ck_assert_str_eq(finding->kind, kind);
    ck_assert_int_eq(finding->step, step);
    if (fix)
        CONTAINS(finding->fix, fix);
    return finding;
}

// `acc` needs three micro-batches before it emits, and `join` keeps its input until then.
static const char *accumulation(int32_t slots) {
    return weir_arena_printf(
        test_arena(),
        "register { name: 'h' kind: 'control' slots: %d } register { name: 'sum' kind: 'control' }"
        "task { name: 'src' output { register: 'h' } }"
        "task { name: 'acc' input { register: 'h' tokens: 3 } output { register: 'sum' } }"
        "task { name: 'join' input { register: 'h' tokens: 3 } input { register: 'sum' } }"
        "stream { name: 'a' fire { task: 'src' } fire { task: 'src' } fire { task: 'src' } }"
        "stream { name: 'b' fire { task: 'acc' } } stream { name: 'c' fire { task: 'join' } }",
        slots);
}

START_TEST(too_few_slots_are_counted) {
    const weir_finding *finding =
        expect(accumulation(1), "bounded-buffer", 0, "Give `h` 3 slots instead of 1 on rank 0");
    CONTAINS(finding->summary, "`src` needs a free slot in `h`");
    ck_assert_int_eq(finding->waits.count, 2);
    REQUIRE(check(accumulation(2)) && !check(accumulation(3)));
}

// Each rank sends the other a tensor. Rank 1 does `first` first.
static const char *swap(const char *first, const char *second, bool overlaps) {
    return weir_arena_printf(
        test_arena(),
        "rank_count: 2 meeting { name: 'act' } meeting { name: 'grad' }"
        "task { name: 'send act' kind: 'send' meeting: 'act' overlaps: %s }"
        "task { name: 'receive grad' kind: 'receive' meeting: 'grad' }"
        "task { name: 'send grad' rank: 1 kind: 'send' meeting: 'grad' }"
        "task { name: 'receive act' rank: 1 kind: 'receive' meeting: 'act' }"
        "stream { name: 's' fire { task: 'send act' } fire { task: 'receive grad' } }"
        "stream { name: 's' rank: 1 fire { task: '%s' } fire { task: '%s' } }",
        overlaps ? "true" : "false", first, second);
}

START_TEST(two_blocking_sends_wait_for_each_other) {
    const weir_finding *finding = expect(swap("send grad", "receive act", false), "send-recv-order",
                                         0, "Run `receive act` before `send grad` on rank 1");
    CONTAINS(finding->summary, "on rank 1, the transfer `grad` waits for rank 0");
    ck_assert_int_eq(finding->culprit_ranks.count, 0);
    REQUIRE(!check(swap("receive act", "send grad", false)));
    REQUIRE(!check(swap("send grad", "receive act", true)));
}

START_TEST(three_groups_entered_in_a_ring_form_a_cycle) {
    weir_text plan = {0};
    weir_text_printf(&plan, "rank_count: 3");
    for (int32_t rank = 0; rank < 3; rank++)
        weir_text_printf(&plan,
                         " meeting { name: 'g%d' type: 'all_reduce' }"
                         "task { name: 'own' rank: %d kind: 'collective' meeting: 'g%d' }"
                         "task { name: 'next' rank: %d kind: 'collective' meeting: 'g%d' }"
                         "stream { name: 's' rank: %d fire { task: 'own' } fire { task: 'next' } }",
                         rank, rank, rank, rank, (rank + 1) % 3, rank);
    const weir_finding *finding = expect(weir_text_finish(&plan, test_arena()), "collective-order",
                                         0, "Run `next` before `own`");
    ck_assert_int_eq(finding->waits.count, 6);
}

// A producer that is one token a step ahead of its consumer, in one stream or in two.
static const char *surplus(bool one_stream) {
    return weir_arena_printf(test_arena(),
                             "register { name: 'r' kind: 'control' slots: 1000000 }"
                             "task { name: 'a' output { register: 'r' tokens: 2 } } task { name: "
                             "'b' input { register: 'r' } }"
                             "stream { name: 's' fire { task: 'a' } %s fire { task: 'b' } }",
                             one_stream ? "" : "} stream { name: 't'");
}

START_TEST(a_slow_leak_is_found_however_late_it_blocks) {
    // No number of slots would be enough.
    expect(surplus(true), "bounded-buffer", 999999, "Remove the control edge `r`");
    CONTAINS(expect(surplus(false), "invalid-plan", -1, NULL)->summary, "different rates");
}

// The search for a fix is charged this, so that a few tasks with many firings cannot prolong it.
START_TEST(work_counts_firings_and_not_only_tasks) {
    weir_job *job = NULL;
    weir_plan *plan = NULL;
    weir_liveness result;
    decode(accumulation(3), &job, &plan);
    OK(weir_plan_liveness(test_arena(), plan, &result));
    ck_assert_int_eq(result.work, 3 + 5);
    weir_plan_destroy(plan);
    weir_job_destroy(job);
}

START_TEST(a_cycle_of_edges_needs_a_token_to_start) {
    const char *ring = "register { name: 'there' kind: 'control' } register { name: 'back' kind: "
                       "'control' filled: %d }"
                       "task { name: 'a' input { register: 'back' } output { register: 'there' } }"
                       "task { name: 'b' input { register: 'there' } output { register: 'back' } }"
                       "stream { name: 's' fire { task: 'a' } fire { task: 'b' } }";
    expect(weir_arena_printf(test_arena(), ring, 0), "invalid-plan", 0,
           "Remove the control edge `back`");
    REQUIRE(!check(weir_arena_printf(test_arena(), ring, 1)));
}

START_TEST(an_unread_register_frees_but_a_call_queue_does_not) {
    const char *plan = "register { name: 'q' kind: '%s' slots: 4 } task { name: 'call' kind: "
                       "'call' output { register: 'q' } }"
                       "stream { name: 'caller' fire { task: 'call' } }";
    REQUIRE(!check(weir_arena_printf(test_arena(), plan, "control")));
    CONTAINS(expect(weir_arena_printf(test_arena(), plan, "call_queue"), "bounded-buffer", 4,
                    "remove `q` from rank 0")
                 ->summary,
             "4 added and none removed");
}

// a -> b -> c in one stream, with `late` reading a at the end. Each register is 256 bytes a slot.
static const char *chain(int32_t b_offset, int32_t c_offset, const char *late_stream) {
    return weir_arena_printf(
        test_arena(),
        "register { name: 'a' dtype: 'f32' shape: 4 } register { name: 'b' dtype: 'f32' shape: 4 "
        "slots: 2 offset: %d }"
        "register { name: 'c' dtype: 'f32' shape: 4 offset: %d } task { name: 'make a' output { "
        "register: 'a' } }"
        "task { name: 'make b' input { register: 'a' } output { register: 'b' } }"
        "task { name: 'make c' input { register: 'b' } output { register: 'c' } }"
        "task { name: 'late' input { register: 'a' } }"
        "stream { name: 's' fire { task: 'make a' } fire { task: 'make b' } fire { task: 'make c' "
        "} %s fire { task: 'late' } }",
        b_offset, c_offset, late_stream);
}

START_TEST(memory_is_shared_only_in_order) {
    const char *apart = "} stream { name: 't'";
    REQUIRE(!check(chain(256, 768, "")) && !check(chain(256, 256, "")) &&
            !check(chain(256, 512, apart)));
    CONTAINS(expect(chain(256, 0, ""), "buffer-reuse-race", 0, "offset")->summary,
             "`make c` writes `c` over `a`, which `late` has yet to read");
    CONTAINS(expect(chain(0, 768, apart), "buffer-reuse-race", 0, NULL)->summary,
             "no one stream orders");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, memory_is_shared_only_in_order);
    tcase_add_test(tests, too_few_slots_are_counted);
    tcase_add_test(tests, two_blocking_sends_wait_for_each_other);
    tcase_add_test(tests, three_groups_entered_in_a_ring_form_a_cycle);
    tcase_add_test(tests, a_slow_leak_is_found_however_late_it_blocks);
    tcase_add_test(tests, work_counts_firings_and_not_only_tasks);
    tcase_add_test(tests, a_cycle_of_edges_needs_a_token_to_start);
    tcase_add_test(tests, an_unread_register_frees_but_a_call_queue_does_not);
}
