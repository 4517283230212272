#include "tests/formats/foreign/fixture.h"

#include <stdio.h>
#include <unistd.h>

weir_trace *inspected(const char *path) {
    weir_trace *trace = NULL;
    OK(weir_inspect(path, NULL, &trace));
    return trace;
}

weir_diagnosis diagnosed_with(const char *path, const weir_shaping *shaping) {
    weir_trace *trace = NULL;
    weir_diagnosis diagnosis;
    OK(weir_inspect(path, shaping, &trace));
    OK(weir_diagnose(trace, test_arena(), &diagnosis));
    weir_trace_close(trace);
    return diagnosis;
}

weir_diagnosis diagnosed(const char *path) {
    return diagnosed_with(path, NULL);
}

const char *verdicts(const weir_findings *findings) {
    weir_text text = {0};
    WEIR_EACH (const weir_finding, finding, *findings) {
        weir_text_printf(&text, "%s%s", text.length ? "; " : "", finding->kind);
        WEIR_EACH (const int32_t, rank, finding->culprit_ranks)
            weir_text_printf(&text, " %d", *rank);
    }
    return weir_text_finish(&text, test_arena());
}

static weir_error *gather_culprits(const weir_findings *findings, weir_ids *out) {
    WEIR_EACH (const weir_finding, finding, *findings)
        WEIR_EACH (const int32_t, rank, finding->culprit_ranks)
            WEIR_PUSH(test_arena(), *out, *rank);
    weir_ids_sort(out);
    return NULL;
}

const char *culprits(const weir_findings *findings) {
    weir_ids ranks = {0};
    OK(gather_culprits(findings, &ranks));
    weir_text text = {0};
    WEIR_EACH (const int32_t, rank, ranks)
        weir_text_printf(&text, "%s%d", text.length ? " " : "", *rank);
    return weir_text_finish(&text, test_arena());
}

// Not weir_file_write, which waits for the disk.
const char *written(const char *name, const void *bytes, size_t size) {
    const char *path = scratch_path(name);
    OK(weir_make_folder(weir_path_folder(test_arena(), path)));
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return path;
}

weir_bytes contents_of(const char *path) {
    weir_bytes bytes;
    OK(weir_file_read(test_arena(), path, &bytes));
    return bytes;
}

const char *outside_data(const char *relative) {
    const char *folder = getenv("WEIR_TEST_DATA");
    const char *path = weir_arena_printf(test_arena(), "%s/%s",
                                         folder ? folder : source_path("../shared/data"), relative);
    if (access(path, R_OK) == 0)
        return path;
    report_skipped("there is no %s", path);
    return NULL;
}
