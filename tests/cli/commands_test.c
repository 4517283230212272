// The `weir` program and the samples, run as a user runs them.
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/job/element.h"
#include "core/job/meta.h"
#include "formats/npy/npy.h"
#include "tests/support/process.h"

static const char *data(const char *name) {
    return source_path(weir_label_printf("tests/formats/onnx/data/%s", name).chars);
}

static const char *image_flag(void) {
    return weir_arena_printf(test_arena(), "image=%s", data("image.npy"));
}

static void expect_logits(const char *path) {
    weir_array actual, expected;
    OK(weir_npy_read(test_arena(), path, &actual));
    OK(weir_npy_read(test_arena(), data("logits.npy"), &expected));
    REQUIRE(weir_same_meta(&actual.meta, &expected.meta));
    for (int64_t i = 0; i < weir_meta_elements(&expected.meta); i++)
        REQUIRE(fabs(weir_load_real(WEIR_F32, actual.data, i) -
                     weir_load_real(WEIR_F32, expected.data, i)) < 1e-5);
}

START_TEST(a_model_runs_in_every_form_and_layout) {
    const char *model = data(_i ? "tiny-dynamo.onnx" : "tiny-torchscript.onnx");
    printed run = WEIR(0, "run", model, "--input", image_flag(), "--steps", "2", "--output-dir",
                       "a/b", "--trace", "my run.weir", "--json");
    IS(run, "/steps", "2");
    IS(run, "/findings", "[]");
    REQUIRE(strtod(at(run, "/step_ms/1"), NULL) > 0);
    expect_logits("a/b/logits.npy");
    printed shown = WEIR(0, "show", "my run.weir", "--json");
    IS(shown, "/steps", "2");
    IS(shown, "/ranks", "1");
    REQUIRE(strtol(at(shown, "/plans/0/tasks"), NULL, 10) > 4 &&
            strtol(at(shown, "/jobs/0/ops"), NULL, 10) > 4);
    CONTAINS(WEIR(0, "diagnose", "my run.weir").out, "completed 2 steps");
    CONTAINS(WEIR(0, "check", "my run.weir").out, "free of deadlock");

    WEIR(0, "convert", model, "--input", image_flag(), "-o", "job.pbtxt");
    WEIR(0, "convert", "job.pbtxt", "--plan", "--device", "reference", "--ranks", "3", "--parallel",
         "pipeline", "-o", "plan.pb");
    WEIR(0, "run", "plan.pb", "--input", image_flag(), "--output-dir", "pipeline");
    expect_logits("pipeline/logits.npy");
    WEIR(0, "run", "job.pbtxt", "--ranks", "2", "--parallel", "data", "--input", image_flag(),
         "--output-dir", "data");
    expect_logits("data/logits.npy");
    REQUIRE(unlink("job.safetensors") == 0);
    CONTAINS(WEIR(2, "run", "job.pbtxt").err, "needs its weights: cannot read job.safetensors");
}

START_TEST(three_good_inputs_and_a_wrong_one) {
    float zeros[2 * 3 * 8 * 8] = {0};
    OK(weir_npy_write(scratch_path("flat.npy"),
                      &(weir_array){NULL, WEIR_META(WEIR_F32, 2, 192), zeros}));
    const char *good = image_flag();
    printed run = WEIR(1, "run", data("tiny-dynamo.onnx"), "--steps", "6", "--trace", "run.weir",
                       "--json", "--input", good, "--input", good, "--input", good, "--input",
                       "image=flat.npy", "--ranks", _i ? "2" : "1", "--parallel", "data");
    printed diagnosis = WEIR(1, "diagnose", "run.weir", "--json");
    for (int32_t i = 0; i < 2; i++) {
        printed result = i ? diagnosis : run;
        IS(result, "/findings/0/kind", "input-meta-drift");
        IS(result, "/findings/0/step", "3");
        IS(result, "/findings/0/tensor", "image");
        CONTAINS(at(result, "/findings/0/actual"), "f32 [2,192]");
        CONTAINS(at(result, "/findings/0/summary"), "its header is 16 bytes instead of 32");
    }
    IS(run, "/steps", "3");
    CONTAINS(WEIR(0, "show", "run.weir").out, "3 completed");
}

START_TEST(the_header_mismatch_sample_and_its_twin) {
    CONTAINS(PROGRAM(1, "samples/header_mismatch", "--trace", "bad.weir").err, "step 3, input `x`");
    printed diagnosis = WEIR(1, "diagnose", "bad.weir");
    CONTAINS(diagnosis.out, "samples/header_mismatch.c:");
    REQUIRE(!strchr(diagnosis.out, '\033'));
    CONTAINS(PROGRAM(0, "samples/header_mismatch", "--healthy", "--trace", "good.weir").out,
             "step 4");
    IS(WEIR(0, "diagnose", "good.weir", "--json"), "/findings", "[]");
}

START_TEST(the_deadlock_sample_is_predicted_and_then_seen) {
    CONTAINS(PROGRAM(0, "samples/pipeline_deadlock", "--trace", "good.weir").out, "step 499");
    IS(WEIR(0, "show", "good.weir", "--json"), "/steps", "500");
    IS(WEIR(0, "diagnose", "good.weir", "--json"), "/findings", "[]");

    PROGRAM(0, "samples/pipeline_deadlock", "--queue-everywhere", "--save-plan", "plan.pbtxt");
    printed predicted = WEIR(1, "check", "plan.pbtxt", "--json");
    IS(predicted, "/findings/0/kind", "bounded-buffer");
    IS(predicted, "/findings/0/step", "128");
    IS(predicted, "/findings/0/culprit_ranks", "[0,1]");
    const char *summary = at(predicted, "/findings/0/summary");
    CONTAINS(summary, "rank 0 is stuck on `y queue` and rank 1 is stuck on `x queue`");

    printed refused = WEIR(1, "run", "plan.pbtxt", "--steps", "500", "--json");
    IS(refused, "/steps", "0");
    IS(refused, "/findings/0/summary", summary);
    printed blocked = WEIR(1, "run", "plan.pbtxt", "--steps", "500", "--no-check", "--json");
    IS(blocked, "/steps", "128");
    IS(blocked, "/findings/0/summary", summary);
    CONTAINS(PROGRAM(1, "samples/pipeline_deadlock", "--queue-everywhere", "--no-check", "--trace",
                     "bad.weir")
                 .err,
             summary);
    IS(WEIR(1, "diagnose", "bad.weir", "--json"), "/findings/0/summary", summary);
    IS(WEIR(1, "check", "plan.pbtxt", "--slots", "x queue=4", "--json"), "/findings/0/step", "4");
}

START_TEST(names_from_a_file_stay_text) {
    const char job[] = "format: 'weir' version: 1 job { name: 'a\\033[2Jb\\377'"
                       "node { type: 'input' output { name: 'x' dtype: 'f32' shape: 2 } }"
                       "node { type: 'output' input: 'x' attr { name: 'name' text: '../up' } }"
                       "node { type: 'output' input: 'x' attr { name: 'name' text: '/./up' } } }";
    OK(weir_file_write(scratch_path("odd"), &(weir_bytes){(const uint8_t *)job, sizeof job - 1},
                       1));
    CONTAINS(WEIR(0, "run", "odd", "--output-dir", "results").out,
             "`a\xef\xbf\xbd[2Jb\xef\xbf\xbd`");
    REQUIRE(access("results/_._up.npy", F_OK) == 0 && access("results/_._up_2.npy", F_OK) == 0);
    IS(WEIR(0, "show", "odd", "--json"), "/jobs/0/name", "a\033[2Jb\xef\xbf\xbd");
}

START_TEST(wrong_usage_exits_with_2_and_names_the_cause) {
    const char *model = data("tiny-dynamo.onnx");
    OK(weir_file_write(scratch_path("notes.txt"), &(weir_bytes){(const uint8_t *)"dear diary", 10},
                       1));
    CONTAINS(WEIR(0, "run", "--help").out, "--stall-after SECONDS");
    CONTAINS(WEIR(2, "fly").err, "there is no command \"fly\"");
    CONTAINS(WEIR(2, "run", "absent.onnx").err, "cannot read absent.onnx: No such file");
    CONTAINS(WEIR(2, "show", "notes.txt").err, "not a trace, a job, a plan or an ONNX model");
    CONTAINS(WEIR(2, "run", model, "--fast").err, "there is no flag --fast");
    CONTAINS(WEIR(2, "run", model, "--steps").err, "--steps needs a value");
    CONTAINS(WEIR(2, "run", model, "--steps", "1e3").err, "\"1e3\" is not a whole number");
    CONTAINS(WEIR(2, "run", model, "--ranks", "16385").err, "limit of 16384");
    CONTAINS(WEIR(2, "run", model, "--device", "tpu").err, "use cpu, cuda or reference");
    CONTAINS(WEIR(2, "run", model, "--shape", "picture=1x3x8x8").err, "image");
    CONTAINS(WEIR(2, "run", model, "--shape", "image=1x3x9x9").err, "is fixed at [1,3,8,8]");
    CONTAINS(WEIR(2, "run", model, "--ranks", "2", "--parallel", "data").err,
             "a batch of at least 2");
    CONTAINS(WEIR(2, "run", model, "--slots", "nothing=2").err, "no register named `nothing`");
    CONTAINS(WEIR(2, "diagnose", model, "--steps", "2").err, "diagnose does not take --steps");
    CONTAINS(WEIR(2, "convert", model, "-o", "job.txt").err, "must end in .pb");
    WEIR(2, "run", model, "--trace", "notes.txt");
    ck_assert_str_eq(contents("notes.txt"), "dear diary");
}

START_TEST(the_last_steps_of_a_pipeline_are_shown_and_exported) {
    WEIR(0, "run", data("tiny-dynamo.onnx"), "--ranks", "2", "--parallel", "pipeline", "--steps",
         "9", "--trace", "run.weir", "--trace-last", "2");
    printed shown = WEIR(0, "show", "run.weir", "--step", "7", "--json");
    IS(shown, "/steps", "9");
    IS(shown, "/plans/0/first_step", "7");
    IS(shown, "/plans/0/timing/step", "7");
    IS(shown, "/plans/0/timing/ranks/1/rank", "1");
    REQUIRE(strtol(at(shown, "/plans/0/timing/critical_ns"), NULL, 10) > 0 &&
            strtol(at(shown, "/plans/0/memory_peak/alive/0/bytes"), NULL, 10) > 0);
    shown = WEIR(0, "show", "run.weir");
    CONTAINS(shown.out, "keeps those from 7 on");
    CONTAINS(shown.out, "Waiting for other ranks");
    CONTAINS(WEIR(2, "show", "run.weir", "--step", "6").err, "no work of step 6");
    WEIR(0, "convert", "run.weir", "-o", "run.json");
    REQUIRE(strstr(contents("run.json"), "\"step 7\"") &&
            !strstr(contents("run.json"), "\"step 6\""));
    CONTAINS(WEIR(2, "run", data("tiny-dynamo.onnx"), "--trace-last", "2").err, "needs a trace");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_last_steps_of_a_pipeline_are_shown_and_exported);
    tcase_add_loop_test(tests, a_model_runs_in_every_form_and_layout, 0, 2);
    tcase_add_loop_test(tests, three_good_inputs_and_a_wrong_one, 0, 2);
    tcase_add_test(tests, the_header_mismatch_sample_and_its_twin);
    tcase_add_test(tests, the_deadlock_sample_is_predicted_and_then_seen);
    tcase_add_test(tests, names_from_a_file_stay_text);
    tcase_add_test(tests, wrong_usage_exits_with_2_and_names_the_cause);
}
