#include "tests/faults/running.h"

#include <json.h>
#include <stdlib.h>

bool can_launch(bool processes) {
    if (processes && !getenv("WEIR_TEST_MPIRUN")) {
        report_skipped("the samples under mpirun: there is no MPI");
        return false;
    }
    return true;
}

pid_t start(const char *ranks, const char *const *arguments) {
    const char *all[16] = {source_path("tests/api/under-mpirun"), ranks};
    for (int32_t i = 0; arguments[i]; i++)
        all[2 + i] = arguments[i];
    return start_program(ranks ? all : all + 2, "run");
}

const char *sample(const char *name) {
    return build_path(weir_label_printf("samples/faults/%s", name).chars);
}

static const char *field(json_object *finding, const char *key) {
    json_object *value = json_object_object_get(finding, key);
    return !value ? NULL
           : json_object_is_type(value, json_type_string)
               ? json_object_get_string(value)
               : json_object_to_json_string_ext(value, 0);
}

// A busy machine may add true stalls of its own to a sample with a low threshold.
void expect_one(printed result, const expectation *expected) {
    json_object *root = json_tokener_parse(result.out);
    json_object *findings = json_object_object_get(root, "findings");
    REQUIRE(findings);
    int32_t right = 0, wrong = 0;
    for (size_t i = 0; i < json_object_array_length(findings); i++) {
        json_object *finding = json_object_array_get_idx(findings, i);
        bool same_kind = weir_same_text(field(finding, "kind"), expected->kind);
        bool matches = same_kind && field(finding, "fix") &&
                       weir_same_text(field(finding, "culprit_ranks"), expected->culprits) &&
                       weir_same_text(field(finding, "step"), expected->step) &&
                       weir_same_text(field(finding, "op"), expected->op) &&
                       strstr(field(finding, "summary"), expected->words);
        right += matches;
        wrong += !matches && !(getenv("WEIR_STALL_AFTER") &&
                               weir_same_text(field(finding, "kind"), "straggler"));
    }
    json_object_put(root);
    if (right != 1 || wrong > 0)
        fail_at(__FILE__, __LINE__, "%s is misdiagnosed: %s", expected->name, result.out);
}

void expect_twin_is_healthy(const char *ranks, const char *name) {
    REQUIRE(unsetenv("WEIR_STALL_AFTER") == 0);
    finish_program(
        start(ranks, (const char *[]){sample(name), "--healthy", "--trace", "twin.weir", NULL}),
        "run", 0);
    IS(WEIR(0, "diagnose", "twin.weir", "--json"), "/findings", "[]");
}
