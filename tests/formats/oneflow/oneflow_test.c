#include "core/base/hash.h"
#include "core/proto/files.h"
#include "tests/formats/foreign/fixture.h"

static const char *data_path(const char *name) {
    return source_path(weir_label_printf("tests/formats/oneflow/data/%s", name).chars);
}

static const char *text_file(const char *text) {
    return written("dump", text, strlen(text));
}

static weir_trace_graph graph_of(const weir_trace *trace) {
    return weir_trace_describe(trace)->graphs.at[0];
}

// "f32 [8,4] S(0) on cpu:0-1"
static const char *described(const weir_job *job, const char *name) {
    weir_id id = weir_job_find_value(job, name);
    REQUIRE(id != WEIR_NONE);
    const weir_value *value = &job->values.at[id];
    const weir_placement *placement = &job->placements.at[value->placement];
    return weir_arena_printf(test_arena(), "%s %s on %s", weir_meta_label(&value->meta).chars,
                             weir_sbp_label(value->sbp, placement->mesh_ndim).chars,
                             weir_placement_label(placement).chars);
}

START_TEST(a_job_and_its_plan_agree_on_shapes_and_layouts) {
    weir_trace *trace = inspected(data_path(_i ? "data_parallel.plan" : "data_parallel.job"));
    const weir_job *job = graph_of(trace).job;
    ck_assert_str_eq(job->name, "DataParallel_0");
    ck_assert_int_eq(job->nodes.count, 46);
    ck_assert_int_eq(job->values.count, 42);
    ck_assert_str_eq(described(job, "layer.weight/out"), "f32 [2,4] B on cpu:0-1");
    ck_assert_str_eq(described(job, "layer-matmul-0/out_0"), "f32 [8,2] S(0) on cpu:0-1");
    const weir_node *product = &job->nodes.at[weir_job_find_node(job, "layer-matmul-0")];
    REQUIRE(product->inputs.count == 2 && weir_attrs_find(product->attrs, "transpose_b")->integer);
    ck_assert_str_eq(product->type, "matmul");
    ck_assert_str_eq(product->scope, "layer");
    ck_assert_str_eq(weir_path_extension(product->source.file), ".py");
    REQUIRE(!strstr(product->source.file, "site-packages"));
    weir_trace_close(trace);
}
END_TEST

START_TEST(a_pipeline_has_its_rates_slots_and_transfers) {
    weir_trace *trace = inspected(data_path("pipeline.plan"));
    CONTAINS(weir_trace_note(trace, "summary"), "86 tasks, 91 registers (9 control), 110 edges");
    const weir_plan *plan = graph_of(trace).plan;
    REQUIRE(plan->rank_count == 2 && plan->meetings.count == 5 && plan->tasks.count == 86 + 5);
    int32_t seen = 0;
    WEIR_EACH (const weir_register, reg, plan->registers) {
        int32_t firings = plan->tasks.at[reg->producer.task].firings_per_step;
        seen += strstr(reg->name, "first-identity-1-out_0-stage_id_0") && reg->slots == 4 &&
                firings == 4;
        seen += strstr(reg->name, "first.weight-acc") && reg->grain == 4 && firings == 4;
    }
    ck_assert_int_eq(seen, 2);
    weir_bytes saved;
    weir_job *job;
    weir_plan *again;
    OK(weir_graph_encode(test_arena(), plan->job, plan, WEIR_PROTO_BINARY, &saved));
    OK(weir_graph_decode(saved, &job, &again));
    ck_assert_int_eq(again->registers.count, plan->registers.count);
    weir_plan_destroy(again);
    weir_job_destroy(job);
    weir_trace_close(trace);
    ck_assert_int_eq(diagnosed(data_path("pipeline.plan")).findings.count, 0);
    ck_assert_int_eq(diagnosed(data_path("data_parallel.plan")).findings.count, 0);
}
END_TEST

#define TASK(id, type, rank, name, rest)                                                           \
    "task { task_type: " type " machine_id: " rank " task_id: " id                                 \
    " exec_sequence { exec_node { kernel_conf { op_attribute { op_conf { name: '" name "' " rest
#define PLAIN "} } } } } "
#define MAKES(id, consumers, times)                                                                \
    "produced_regst_desc { key: 'out' value { regst_desc_id: " id " consumer_task_id: [" consumers \
    "] register_num: 1 regst_desc_type { data_regst_desc { time_shape { dim: 1 dim: " times        \
    " } } } } } } "

// `join` keeps a micro-batch until `acc` has had two, and `source` has room for one.
START_TEST(too_few_slots_are_a_deadlock) {
    const char *path =
        text_file(TASK("1", "kNormalForward", "0", "source", PLAIN) MAKES("7", "2, 4", "2")
                      TASK("2", "kAcc", "0", "acc", PLAIN) MAKES("8", "3", "1")
                          TASK("3", "kRepeat", "0", "repeat", PLAIN) MAKES("9", "4", "2")
                              TASK("4", "kNormalForward", "0", "join", PLAIN) "}");
    weir_findings found = diagnosed(path).findings;
    REQUIRE(found.count == 1);
    ck_assert_str_eq(found.at[0].kind, "bounded-buffer");
    CONTAINS(found.at[0].fix, "regst 7");
    weir_shaping more = {.slots = {&(weir_slot_override){"regst 7", 2}, 1}};
    ck_assert_int_eq(diagnosed_with(path, &more).findings.count, 0);
}
END_TEST

#define REDUCES(name)                                                                              \
    "collective_boxing_generic_conf { rank_desc { op_desc { name: '" name                          \
    "' op_type: kOpTypeAllReduce } } } " PLAIN

START_TEST(collectives_are_joined_by_name) {
    weir_findings found =
        diagnosed(
            text_file(TASK("1", "kCollectiveBoxingGeneric", "0", "a0", REDUCES("a")) MAKES(
                "7", "2", "1") TASK("2", "kCollectiveBoxingGeneric", "0", "b0",
                                    REDUCES("b")) "}" TASK("3", "kCollectiveBoxingGeneric", "1",
                                                           "b1", REDUCES("b")) MAKES("8", "4", "1")
                          TASK("4", "kCollectiveBoxingGeneric", "1", "a1", REDUCES("a")) "}"))
            .findings;
    REQUIRE(found.count == 1);
    ck_assert_str_eq(found.at[0].kind, "collective-order");
}
END_TEST

#define ENDS_WITH(regst) "} } } bn_in_op2regst_desc_id { key: 'end' value: " regst " } } } "

START_TEST(a_cycle_through_a_lock_is_no_alarm) {
    weir_diagnosis found =
        diagnosed(text_file(TASK("1", "kReentrantLock", "0", "lock", ENDS_WITH("8")) MAKES(
            "7", "2", "1") TASK("2", "kEsac", "0", "esac", PLAIN) MAKES("8", "1, 99", "1")));
    REQUIRE(found.findings.count == 0 && found.warnings.count == 2);
    CONTAINS(found.warnings.at[0].summary, "cannot model locks and branches");
    CONTAINS(found.warnings.at[1].summary, "one rank's part");
    found = diagnosed(text_file(TASK("1", "kCase", "0", "case", PLAIN) MAKES("7", "2", "1")
                                    TASK("2", "kEsac", "0", "esac", PLAIN) MAKES("8", "1", "1")));
    REQUIRE(found.findings.count == 0);
    CONTAINS(verdicts(&found.warnings), "invalid-plan");
}
END_TEST

START_TEST(a_control_edge_may_cross_ranks) {
    weir_trace *trace = inspected(text_file(TASK(
        "1", "kTick", "0", "a",
        PLAIN) "produced_regst_desc { value { consumer_task_id: 2 } } }" TASK("2", "kTick", "1",
                                                                              "b", PLAIN) "}"));
    const weir_plan *plan = graph_of(trace).plan;
    REQUIRE(plan->tasks.count == 4 && plan->registers.count == 2);
    ck_assert_int_eq(plan->registers.at[1].kind, WEIR_REGISTER_CONTROL);
    ck_assert_int_eq(weir_trace_describe(trace)->findings.count, 0);
    weir_trace_close(trace);
}
END_TEST

START_TEST(a_job_set_has_all_its_jobs) {
    weir_trace *trace = inspected(text_file(
        "# a comment\njob { net { op { name: 'y' identity_conf { in: 'x/out' out: 'out' } }"
        " op { name: 'x' novel_conf { out: 'out' } } }"
        " placement { placement_group { op_set { op_name: 'y' } parallel_conf { device_tag: 'gpu'"
        " device_name: '0:0-1' device_name: '1:0-1' hierarchy { dim: 2 dim: 2 } } } }"
        " job_parallel_view_conf { op_name2nd_sbp_signature_conf { key: 'y' value {"
        " bn_in_op2nd_sbp { key: 'out' value { sbp_parallel { split_parallel { axis: 1 } }"
        " sbp_parallel { partial_sum_parallel {} } } } } } } job_conf { job_name: 'train' } }"
        "job { net { op { name: 'x' source_tick_conf { out: 'out' } } } job_conf { job_name: "
        "'eval' } }"));
    const weir_trace_contents *contents = weir_trace_describe(trace);
    REQUIRE(contents->graphs.count == 2 && contents->rank_count == 4);
    ck_assert_str_eq(contents->graphs.at[1].job->name, "eval");
    const weir_job *job = contents->graphs.at[0].job;
    ck_assert_str_eq(job->nodes.at[0].type, "unknown");
    ck_assert_int_eq(job->nodes.at[1].inputs.count, 1);
    CONTAINS(described(job, "y/out"), "S(1),P on cuda:0-3 as 2x2");
    weir_trace_close(trace);
}
END_TEST

// A set of one job with a tick `t`, whose blob is f64 [3]: as v0.5 numbers the dtype and
// `is_dynamic`, and as v0.8 numbers the stride and the dtype.
START_TEST(binary_dtypes_are_read_in_both_numberings) {
    static const char *const endings[] = {"\x10\x03\x18\x01", "\x12\x00\x18\x03"};
    char bytes[] = "\x0a\x21\x0a\x0b\x0a\x09\x0a\x01t\xba\x08\x03\x0a\x01o"
                   "\x2a\x12\x22\x10\x0a\x03t/o\x12\x09\x0a\x03\x0a\x01\x03....";
    memcpy(bytes + sizeof bytes - 5, endings[_i], 4);
    weir_trace *trace = inspected(written("set", bytes, sizeof bytes - 1));
    CONTAINS(weir_trace_note(trace, "summary"), "JobSet: 1 job");
    CONTAINS(described(graph_of(trace).job, "t/o"), "f64 [3]");
    weir_trace_close(trace);
}
END_TEST

START_TEST(damaged_files_are_read_or_refused) {
    weir_random random = {(uint64_t)_i};
    weir_bytes whole = contents_of(data_path(_i ? "pipeline.plan" : "data_parallel.job"));
    weir_trace *trace = NULL;
    FAILS(weir_inspect(written("cut", whole.data, whole.size / 2), NULL, &trace), WEIR_BAD_FILE,
          "cut off");
    for (int32_t round = 0; round < 150; round++) {
        uint8_t *bytes = weir_arena_copy(test_arena(), whole.data, whole.size, 1);
        for (int i = 0; i < 3; i++)
            bytes[weir_random_below(&random, (int32_t)whole.size)] ^=
                (uint8_t)(1 << weir_random_below(&random, 7));
        weir_error *error = weir_inspect(written("damaged", bytes, whole.size), NULL, &trace);
        if (error)
            CONTAINS(weir_error_message(error), "damaged");
        weir_trace_close(error ? NULL : trace);
        weir_error_free(error);
    }
}
END_TEST

static const char *const outside_files[][2] = {
    {"wide_deep/forward_graph0", "Job: 76 ops, 0 logical"},
    {"wide_deep/optimized_job0", "Job: 201 ops, 186 logical blob descs, 3 placement groups"},
    {"wide_deep/job_set.prototxt", "JobSet: 1 job"},
    {"wide_deep/subplan_job_0", "228 tasks, 346 registers (114 control), 487 edges, 34 threads"},
    {"wide_deep/merged_plan", "435 tasks, 566 registers (129 control), 832 edges, 47 threads"},
    {"affine_no_parameter.pb", "Job: 6 ops"},
    {"affine_with_parameter.pb", "Job: 6 ops"},
    {"first_test_model.pb", "Job: 4 ops"},
};

START_TEST(outside_files_have_their_counts) {
    const char *folder = outside_data("oneflow");
    for (int32_t i = 0; folder && i < WEIR_LENGTH(outside_files); i++) {
        weir_trace *trace =
            inspected(weir_arena_printf(test_arena(), "%s/%s", folder, outside_files[i][0]));
        CONTAINS(weir_trace_note(trace, "summary"), outside_files[i][1]);
        WEIR_EACH (const weir_finding, finding, weir_trace_describe(trace)->findings)
            ck_assert_str_eq(finding->kind, "assumption");
        weir_trace_close(trace);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_job_and_its_plan_agree_on_shapes_and_layouts, 0, 2);
    tcase_add_test(tests, a_pipeline_has_its_rates_slots_and_transfers);
    tcase_add_test(tests, too_few_slots_are_a_deadlock);
    tcase_add_test(tests, collectives_are_joined_by_name);
    tcase_add_test(tests, a_cycle_through_a_lock_is_no_alarm);
    tcase_add_test(tests, a_control_edge_may_cross_ranks);
    tcase_add_test(tests, a_job_set_has_all_its_jobs);
    tcase_add_loop_test(tests, binary_dtypes_are_read_in_both_numberings, 0, 2);
    tcase_add_loop_test(tests, damaged_files_are_read_or_refused, 0, 2);
    tcase_add_test(tests, outside_files_have_their_counts);
}
