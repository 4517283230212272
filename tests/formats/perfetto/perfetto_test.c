#include <json.h>
#include <math.h>
#include <unistd.h>

#include "formats/perfetto/perfetto.h"
#include "store/collectives.h"
#include "tests/store/fixture.h"

typedef struct {
    char phase;
    const char *name, *category, *args;
    int64_t thread, id, start_ns, end_ns;
    bool flow_in;
} event;

typedef WEIR_VEC(event) events;

static const char *text_in(json_object *object, const char *key) {
    const char *text = json_object_get_string(json_object_object_get(object, key));
    return weir_arena_strdup(test_arena(), text ? text : "");
}

static int64_t number_in(json_object *object, const char *key, double scale) {
    return llround(json_object_get_double(json_object_object_get(object, key)) * scale);
}

static weir_error *collect(json_object *list, events *out) {
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        json_object *item = json_object_array_get_idx(list, i);
        event read = {*text_in(item, "ph"),       text_in(item, "name"),
                      text_in(item, "cat"),       text_in(item, "args"),
                      number_in(item, "tid", 1),  number_in(item, "id", 1),
                      number_in(item, "ts", 1e3), .flow_in = *text_in(item, "flow_in") != 0};
        read.end_ns = read.phase == 'B' ? INT64_MAX : read.start_ns + number_in(item, "dur", 1e3);
        WEIR_PUSH(test_arena(), *out, read);
    }
    return NULL;
}

// Closes the trace.
static events export(weir_trace *trace, int64_t step) {
    weir_bytes bytes;
    OK(weir_perfetto_write(trace, step, scratch_path("out.json")));
    weir_trace_close(trace);
    OK(weir_file_read(test_arena(), scratch_path("out.json"), &bytes));
    json_tokener *tokener = json_tokener_new();
    // The strict mode of json-c 0.18 refuses values that are not ASCII.
    int strict = strncmp(json_c_version(), "0.18", 4) == 0 ? 0 : JSON_TOKENER_STRICT;
    json_tokener_set_flags(tokener, strict | JSON_TOKENER_VALIDATE_UTF8);
    json_object *root = json_tokener_parse_ex(tokener, (const char *)bytes.data, (int)bytes.size);
    REQUIRE(root);
    events all = {0};
    OK(collect(json_object_object_get(root, "traceEvents"), &all));
    json_object_put(root);
    json_tokener_free(tokener);
    return all;
}

static int32_t count(const events *all, char phase, const char *name) {
    int32_t found = 0;
    WEIR_EACH (const event, each, *all)
        found += each->phase == phase && (!name || weir_same_text(each->name, name));
    return found;
}

static bool is_slice(const event *each) {
    return each->phase == 'X' || each->phase == 'B';
}

// The innermost slice that an end of an arrow binds to.
static const event *enclosing(const events *all, const event *end) {
    const event *found = NULL;
    WEIR_EACH (const event, each, *all)
        if (is_slice(each) && each->thread == end->thread && each->start_ns <= end->start_ns &&
            end->start_ns < each->end_ns && (!found || each->start_ns > found->start_ns))
            found = each;
    REQUIRE(found);
    return found;
}

// What Perfetto demands: slices nest, and each arrow joins an earlier slice to a later one.
static void require_well_formed(const events *all) {
    WEIR_EACH (const event, a, *all) {
        WEIR_EACH (const event, b, *all)
            if (is_slice(a) && is_slice(b) && a->thread == b->thread && a->start_ns < b->start_ns)
                REQUIRE(a->end_ns <= b->start_ns || b->end_ns <= a->end_ns);
        if (a->phase == 's')
            REQUIRE(a[1].phase == 'f' && a[1].id == a->id && a->start_ns < a[1].start_ns &&
                    enclosing(all, a)->start_ns < enclosing(all, a + 1)->start_ns);
    }
}

START_TEST(a_pipeline_has_its_firings_transfers_and_memory) {
    recording run = start_recording(pipeline_plan(), (weir_recorder_params){.last_steps = 3});
    simulation_run(&run.run, 5);
    stop_recording(&run);
    events all = export(open_trace(), -1);
    require_well_formed(&all);
    REQUIRE(count(&all, 'X', "front") == 6 && count(&all, 's', "transfer") == 6);
    REQUIRE(count(&all, 'X', "step 1") == 0 && count(&all, 'X', "step 2") == 2);
    ck_assert_int_eq(count(&all, 'C', "pipeline: registers"), 24);
    all = export(open_trace(), 3);
    REQUIRE(count(&all, 'X', "front") == 2 && count(&all, 'X', "step 3") == 2);

    weir_trace *trace = open_trace();
    FAILS(weir_perfetto_write(trace, 1, scratch_path("new.json")), WEIR_INVALID, "no step 1");
    FAILS(weir_perfetto_write(trace, -1, "/dev/full"), WEIR_IO, "No space left");
    weir_trace_close(trace);
}

START_TEST(random_runs_are_well_formed) {
    int32_t arrows = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        weir_random random = {seed};
        recording run = start_recording(random_plan(&random), (weir_recorder_params){0});
        run.run.random = random;
        simulation_run(&run.run, 3);
        stop_recording(&run);
        events all = export(open_trace(), -1);
        require_well_formed(&all);
        arrows += count(&all, 's', NULL);
        REQUIRE(unlink(trace_path("")) == 0);
    }
    ck_assert_int_gt(arrows, 20);
}

static void hang(void) {
    recording run = start_recording(sample_plan("x", 2), (weir_recorder_params){0});
    hang_at_step_3(&run.run);
}

START_TEST(a_killed_run_has_open_slices_and_its_finding) {
    run_and_kill(hang);
    events all = export(open_trace(), -1);
    REQUIRE(count(&all, 'B', "reduce") == 1 && count(&all, 'B', "fused") == 1);
    REQUIRE(count(&all, 'i', "dead-rank") == 1);
}

START_TEST(any_name_stays_text) {
    weir_plan *plan = sample_plan("x", 1);
    plan->tasks.at[SAMPLE_FUSED].name = "\"}\\\n\xe2\x82\xac\xff\xed\xa0\x80\xe2";
    weir_trace *trace;
    OK(weir_trace_of_graph((weir_job *)plan->job, plan, NULL, &trace));
    events all = export(trace, -1);
    REQUIRE(count(&all, 'X', "\"}\\\n\u20ac\ufffd\ufffd\ufffd\ufffd\ufffd") == 1);
}

START_TEST(an_imported_run_has_its_collectives) {
    weir_request request = {"all_reduce", "[[4]]", .dtype = "f32"};
    weir_collective rows[] = {
        {0, 0, 0, &request, NULL, WEIR_PART_COMPLETED, .entered_ns = 1000, .done_ns = 1500},
        {0, 0, 1, &request, NULL, WEIR_PART_STARTED, .entered_ns = 2000, .done_ns = -1},
        {1, 0, 0, &request, NULL, WEIR_PART_COMPLETED, .entered_ns = _i ? -1 : 1200,
         .done_ns = 1500},
    };
    weir_group group = {"world", "", WEIR_NONE, {(int32_t[]){0, 1}, 2}};
    weir_collectives table = {{rows, 3}, {&group, 1}, {(weir_rank_history[]){{0, 2}, {2, 1}}, 2}};
    weir_trace *trace;
    OK(weir_trace_of_collectives(&(weir_arena){0}, &table, &(weir_findings){0}, &trace));
    events all = export(trace, -1);
    require_well_formed(&all);
    REQUIRE(count(&all, 'X', "all_reduce") == 2 && count(&all, 'B', "all_reduce") == 1);
    REQUIRE(count(&all, 'C', "collectives") == 3);
    int32_t arrows = 0;
    WEIR_EACH (const event, each, all)
        if (each->flow_in) {
            REQUIRE(each->start_ns == (_i ? 0 : 200));
            CONTAINS(each->args, "completed");
            arrows++;
        }
    ck_assert_int_eq(arrows, 1);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_pipeline_has_its_firings_transfers_and_memory);
    tcase_add_test(tests, random_runs_are_well_formed);
    tcase_add_test(tests, a_killed_run_has_open_slices_and_its_finding);
    tcase_add_test(tests, any_name_stays_text);
    tcase_add_loop_test(tests, an_imported_run_has_its_collectives, 0, 2);
}
