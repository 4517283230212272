#include "core/proto/files.h"

#include "core/base/hash.h"
#include "core/ops/op.h"
#include "tests/support/test.h"

// Uses every field, and is written exactly as Weir writes it.
static const char canonical[] = //
    "# A Weir job and its plan\n"
    "format: \"weir\"\n"
    "version: 1\n"
    "job {\n"
    "  name: \"größe\"\n"
    "  device: \"reference\"\n"
    "  placement { name: \"p1\" device: \"cuda\" ranks: [0, 1, 2, 3] mesh: [2, 2] }\n"
    "  node {\n"
    "    name: \"x\"\n"
    "    type: \"input\"\n"
    "    output { name: \"x\" dtype: \"f32\" shape: [4, 8, 2, 2] }\n"
    "    placement: \"p1\"\n"
    "    sbp: \"S(0),B\"\n"
    "  }\n"
    "  node {\n"
    "    name: \"act\"\n"
    "    type: \"clip\"\n"
    "    input: [\"x\"]\n"
    "    attr { name: \"max\" real: 0.1 }\n"
    "    output { name: \"y\" }  # f32 [4,8,2,2]\n"
    "    sbp: \"S(1),B\"\n"
    "    scope: \"layer1/0\"\n"
    "    source: \"C:/my net.py:12\"\n"
    "    input_sbp: [\"S(1),B\"]\n"
    "  }\n"
    "  node {\n"
    "    name: \"odd\"\n"
    "    type: \"relu\"\n"
    "    attr { name: \"a\" int: -3 }\n"
    "    attr { name: \"b\" text: \"\" }\n"
    "    attr { name: \"c\" ints: [1, 2] }\n"
    "    attr { name: \"d\" reals: [0.5, -inf] }\n"
    "    attr { name: \"e\" }\n"
    "    output { name: \"u\" dtype: \"?\" shape_unknown: true }\n"
    "    output { name: \"v\" dtype: \"i64\" }\n"
    "    refusal: \"it is odd\"\n"
    "  }\n"
    "  node {\n"
    "    name: \"after\"\n"
    "    type: \"tanh\"\n"
    "    input: [\"u\"]\n"
    "    output { name: \"w\" dtype: \"?\" shape: [3] }\n"
    "  }\n"
    "}\n"
    "plan {\n"
    "  device: \"cuda\"\n"
    "  rank_count: 2\n"
    "  register { name: \"y\" slots: 2 value: \"y\" layout: \"channels_last\" offset: 256 }"
    "  # f32 [4,8,2,2]\n"
    "  register { name: \"y\" rank: 1 slots: 1 value: \"y\" dtype: \"f32\" shape: [2] sbp: \"B\" "
    "}\n"
    "  register { name: \"go\" kind: \"control\" slots: 4 filled: 2 placement: \"p1\" }\n"
    "  meeting { name: \"move\" type: \"transfer\" start: [2] shape: [2] }\n"
    "  task {\n"
    "    name: \"act\"\n"
    "    node: [\"act\"]\n"
    "    input { register: \"go\" tokens: 2 }\n"
    "    output { register: \"y\" }\n"
    "  }\n"
    "  task {\n"
    "    name: \"move\"\n"
    "    kind: \"send\"\n"
    "    input { register: \"y\" }\n"
    "    output { register: \"go\" tokens: 2 }\n"
    "    meeting: \"move\"\n"
    "    overlaps: true\n"
    "  }\n"
    "  task {\n"
    "    name: \"move\"\n"
    "    rank: 1\n"
    "    kind: \"receive\"\n"
    "    output { register: \"y\" }\n"
    "    meeting: \"move\"\n"
    "  }\n"
    "  stream {\n"
    "    name: \"compute\"\n"
    "    workspace_bytes: 64\n"
    "    fire { task: \"act\" }\n"
    "    fire { task: \"move\" micro_batch: 1 }\n"
    "  }\n"
    "  stream {\n"
    "    name: \"compute\"\n"
    "    rank: 1\n"
    "    fire { task: \"move\" }\n"
    "  }\n"
    "}\n";

static weir_bytes bytes_of(const char *text) {
    return (weir_bytes){(const uint8_t *)text, strlen(text)};
}

static weir_error *convert(weir_bytes bytes, weir_proto_form form, weir_bytes *out) {
    weir_job *job = NULL;
    weir_plan *plan = NULL;
    WEIR_TRY(weir_graph_decode(bytes, &job, &plan));
    OK(weir_graph_encode(test_arena(), job, plan, form, out));
    weir_plan_destroy(plan);
    weir_job_destroy(job);
    return NULL;
}

static weir_error *load(weir_bytes bytes) {
    return convert(bytes, WEIR_PROTO_BINARY, &(weir_bytes){0});
}

static weir_bytes edited(const char *old, const char *new) {
    const char *at = strstr(canonical, old);
    REQUIRE(at);
    return bytes_of(weir_arena_printf(test_arena(), "%.*s%s%s", (int)(at - canonical), canonical,
                                      new, at + strlen(old)));
}

START_TEST(text_survives_a_trip_through_binary) {
    weir_bytes binary, text;
    OK(convert(bytes_of(canonical), WEIR_PROTO_BINARY, &binary));
    REQUIRE(weir_graph_recognize(binary) && weir_graph_recognize(bytes_of(canonical)));
    OK(convert(binary, WEIR_PROTO_TEXT, &text));
    ck_assert_str_eq((const char *)text.data, canonical);
}

START_TEST(names_become_ids_and_the_plan_is_linked) {
    weir_job *job = NULL;
    weir_plan *plan = NULL;
    OK(weir_graph_decode(bytes_of(canonical), &job, &plan));
    const weir_node *act = &job->nodes.at[1];
    REQUIRE(act->op == weir_op_find("clip") && act->placement == 1 && act->source.line == 12);
    ck_assert_str_eq(act->source.file, "C:/my net.py");
    REQUIRE(job->nodes.at[2].op == NULL && job->nodes.at[2].outputs.count == 2);
    REQUIRE(plan->tasks.at[2].outputs.at[0].reg == 1 && plan->registers.at[1].producer.task == 2);
    REQUIRE(plan->meetings.at[0].members.count == 2);
    ck_assert_str_eq(weir_meta_label(&plan->registers.at[0].meta).chars, "f32 [4,8,2,2]");
    ck_assert_str_eq(weir_sbp_label(plan->registers.at[0].sbp, 2).chars, "S(1),B");
    weir_plan_destroy(plan);
    weir_job_destroy(job);
}

START_TEST(a_job_written_by_hand_needs_little) {
    const char *text = "# mine\r\nformat: 'weir' version: 1 job {\r\n"
                       "node { type: 'input' output { name: 'x' dtype: 'f32' shape: [2, 3] } }\r\n"
                       "node { name: 'y' type: 'softmax' input: 'x' }\r\n"
                       "node { type: 'output' input: 'y' attr { name: 'name' text: 'p' } } }";
    weir_job *job = NULL;
    weir_plan *plan = NULL;
    OK(weir_graph_decode(bytes_of(text), &job, &plan));
    REQUIRE(plan == NULL && job->inputs.count == 1 && job->outputs.count == 1);
    ck_assert_str_eq(weir_meta_label(&job->values.at[job->outputs.at[0].value].meta).chars,
                     "f32 [2,3]");
    weir_job_destroy(job);
}

START_TEST(a_bad_edit_is_found_on_its_line) {
    const char *const cases[][3] = {
        {"scope:", "scop:", "line 22: Node has no field `scop`"},
        {"[\"x\"]", "[\"y\"]", "line 15: node `act`: there is no earlier value `y`"},
        {"\"max\"", "\"most\"", "line 15: C:/my net.py:12: clip `act` of f32 [4,8,2,2]"},
        {"real: 0.1", "real: 0.1 int: 1", "two kinds"},
        {"name: \"y\" }", "name: \"y\" dtype: \"f32\" }", "`y` is stated to be f32 [], but clip"},
        {"name: \"y\" }", "name: \"x\" }", "already has a tensor named `x`"},
        {"name: \"odd\"", "name: \"act\"", "line 26: node `act`: an earlier node"},
        {"\"f32\"", "\"float\"", "there is no dtype `float`"},
        {"dtype: \"f32\" shape: [4, 8, 2, 2]", "", "needs a dtype and a shape"},
        {"[4, 8,", "[-4, 8,", "negative"},
        {"placement: \"p1\"", "placement: \"p2\"", "there is no placement `p2`"},
        {"[2, 2] }", "[2, 3] }", "line 7: "},
        {"rank: 1 slots", "slots", "line 49: register `y` of rank 0: there is already"},
        {"rank: 1 slots", "rank: 2 slots", "there is no rank 2"},
        {"\"control\"", "\"ctrl\"", "the choices are data, control"},
        {"register: \"go\"", "register: \"og\"", "task `act` of rank 0: there is no register `og`"},
        {"task: \"act\"", "task: \"cat\"", "line 76: stream `compute` of rank 0: there is no task"},
        {"slots: 2", "slots: 0", "register `y` of rank 0: it must have 1 to"},
        {"version: 1", "", "needs a format version"},
        {"\"weir\"", "\"other\"", "not a job or a plan"},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(cases); i++)
        FAILS(load(edited(cases[i][0], cases[i][1])), WEIR_BAD_FILE, cases[i][2]);
    FAILS(load(edited("[4, 8,", "[1, 1, 1, 1, 1, 4, 8,")), WEIR_LIMIT, "the limit is 8");
    FAILS(load(edited("rank_count: 2", "rank_count: 16385")), WEIR_LIMIT, "16384");
}

START_TEST(a_newer_version_is_refused_by_number) {
    const char *says = "format version 7, and this Weir reads up to version 1";
    FAILS(load(edited("version: 1", "version: 7")), WEIR_UNSUPPORTED, says);
    FAILS(load(edited("version: 1", "version: 7 future { a: 1 }")), WEIR_UNSUPPORTED, says);
    FAILS(load(bytes_of("\x0a\x04weir\x10\x07\x18\x01")), WEIR_UNSUPPORTED, says);
}

START_TEST(whatever_loads_after_damage_loads_again) {
    weir_bytes forms[2] = {bytes_of(canonical)};
    OK(convert(forms[0], WEIR_PROTO_BINARY, &forms[1]));
    weir_random random = {3};
    int32_t loaded = 0;
    for (int32_t trial = 0; trial < 4000; trial++) {
        weir_bytes good = forms[trial % 2], saved;
        uint8_t *bad = weir_arena_copy(test_arena(), good.data, good.size, 1);
        bad[weir_random_below(&random, (int32_t)good.size)] ^= 1 << weir_random_below(&random, 8);
        weir_error *error = convert((weir_bytes){bad, good.size}, WEIR_PROTO_TEXT, &saved);
        if (!error)
            OK(load(saved));
        loaded += !error;
        weir_error_free(error);
    }
    REQUIRE(loaded > 100 && loaded < 3000);
}

START_TEST(a_finding_keeps_every_member) {
    weir_wait wait = {"net", 1, 2, WEIR_NONE, 0, 5, "it waits"};
    weir_finding given = {"deadlock", "stuck", true,      {(weir_id[]){0, 3}, 2},
                          0,          "net",   "op",      "x",
                          "a.c:1",    "this",  "that",    {&wait, 1},
                          "world",    9,       "mend it", {(const char *[]){"so"}, 1}};
    weir_bytes bytes;
    weir_finding read;
    OK(weir_finding_encode(test_arena(), &given, &bytes));
    OK(weir_finding_decode(test_arena(), bytes, &read));
    REQUIRE(read.waits.count == 1 && read.consequences.count == 1 && read.culprit_ranks.count == 2);
    const weir_wait *w = read.waits.at;
    const char *all = weir_arena_printf(
        test_arena(), "%s %s %d %d %d %s %s %s %s %s %s %s %d %s %s|%s %d %d %d %d %d %s",
        read.kind, read.summary, read.warning, read.culprit_ranks.at[1], (int)read.step, read.graph,
        read.op, read.tensor, read.source, read.expected, read.actual, read.group,
        (int)read.sequence, read.fix, read.consequences.at[0], w->graph, w->rank, w->task, w->reg,
        w->awaited, (int)w->step, w->text);
    ck_assert_str_eq(all, "deadlock stuck 1 3 0 net op x a.c:1 this that world 9 mend it so|"
                          "net 1 2 -1 0 5 it waits");

    given = WEIR_BLANK_FINDING("stall");
    OK(weir_finding_encode(test_arena(), &given, &bytes));
    FAILS(weir_finding_decode(test_arena(), bytes, &read), WEIR_BAD_FILE, "summary");
    given.summary = "slow";
    OK(weir_finding_encode(test_arena(), &given, &bytes));
    OK(weir_finding_decode(test_arena(), bytes, &read));
    REQUIRE(read.step == -1 && read.sequence == -1 && !read.op && !read.warning);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, text_survives_a_trip_through_binary);
    tcase_add_test(tests, names_become_ids_and_the_plan_is_linked);
    tcase_add_test(tests, a_job_written_by_hand_needs_little);
    tcase_add_test(tests, a_bad_edit_is_found_on_its_line);
    tcase_add_test(tests, a_newer_version_is_refused_by_number);
    tcase_add_test(tests, whatever_loads_after_damage_loads_again);
    tcase_add_test(tests, a_finding_keeps_every_member);
}
