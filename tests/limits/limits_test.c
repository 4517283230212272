// Each limit of docs/limits.md is passed by one, through a file, a flag and the API, and must be
// refused by name within caps on memory and CPU time that are far below what the input would need.
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/limits.h"
#include "tests/api/fixture.h"
#include "tests/support/process.h"

#define MIB ((rlim_t)1 << 20)
#define CPU_SECONDS 120 // against work without end; it is no measure of speed

// The caps are inherited by the programs that the test runs.
static void cap(rlim_t bytes) {
#ifdef __SANITIZE_ADDRESS__ // its shadow memory counts
    bytes = RLIM_INFINITY;
#endif
    REQUIRE(setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS}) == 0);
    REQUIRE(bytes == RLIM_INFINITY || setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, bytes}) == 0);
}

#define JOB "format: 'weir' version: 1 job { device: 'reference' "
#define INPUT(shape)                                                                               \
    "node { name: 'x' type: 'input' output { name: 'x' dtype: 'f32' shape: [" shape "] } "
#define DUMP "{\"pg_config\": {}, \"entries\": "

// A text file is `head`, `count` copies of `item`, and `tail`.
static const struct {
    const char *named, *head, *item;
    int32_t count;
    const char *tail;
} texts[] = {
    {"1000000 ops", JOB, "node{}", WEIR_MAX_OPS + 1, "}"},
    {"1000000 ops", "net { ", "op{}", WEIR_MAX_OPS + 1, "}"},
    {"1000000 actions", "", "0F0,", WEIR_MAX_OPS + 1, ""},
    {"10000000 tasks", JOB "} plan { task: [", "{}", WEIR_MAX_TASKS + 1, "] }"},
    {"16384 ranks", JOB "} plan { rank_count: 16385 }"},
    {"16384 ranks", JOB "placement { name: 'p' ranks: 16384 } }"},
    {"16384 ranks", "", "0F0\n", WEIR_MAX_RANKS + 1, ""},
    {"16383", "task { task_type: kNormalForward machine_id: 16384 }"},
    {"16384",
     "{\"pg_config\": {\"0\": {\"name\": \"0\", \"ranks\": \"[0, 16384]\"}}, \"entries\": []}"},
    {"65536", JOB "micro_batches: 65537 " INPUT("65537") "} }"},
    {"the limit is 8", JOB INPUT("1, 1, 1, 1, 1, 1, 1, 1, 1") "} }"},
    {"the limit is 4", JOB "placement { name: 'p' ranks: 0 mesh: [1, 1, 1, 1, 1] } }"},
    {"limit of 4.00 TiB", JOB INPUT("1099511627777") "} }"},
    {"1048576 slots", JOB "} plan { register { name: 'r' kind: 'control' slots: 1048577 } }"},
    {"limit of 100", JOB INPUT("1") "scope: '", "a/", WEIR_MAX_NESTING, "a' } }"},
    {"100 deep", "net { ", "a { ", WEIR_MAX_NESTING, ""},
    {"limit of 100", DUMP, "[", WEIR_MAX_NESTING, ""},
    {"100 deep", "\x80\x02", "(", WEIR_MAX_NESTING + 1, "."},
};

static void write_repeating(const char *name, weir_bytes head, weir_bytes item, int32_t count,
                            const char *tail) {
    FILE *file = fopen(scratch_path(name), "w");
    REQUIRE(file);
    fwrite(head.data, 1, head.size, file);
    for (int32_t i = 0; i < count; i++)
        fwrite_unlocked(item.data, 1, item.size, file);
    fputs(tail ? tail : "", file);
    REQUIRE(fclose(file) == 0);
}

static weir_bytes bytes_of(const char *text) {
    return (weir_bytes){(const uint8_t *)text, text ? strlen(text) : 0};
}

// The digit is what a dump's name needs.
#define FILE_NAME "past0"

static void expect_refusal(const char *named) {
    printed result = WEIR(2, "check", FILE_NAME);
    CONTAINS(result.err, FILE_NAME);
    CONTAINS(result.err, named);
}

START_TEST(a_text_past_a_limit_is_refused) {
    cap(128 * MIB);
    write_repeating(FILE_NAME, bytes_of(texts[_i].head), bytes_of(texts[_i].item), texts[_i].count,
                    texts[_i].tail);
    expect_refusal(texts[_i].named);
}

// A binary file is `head`, which ends with a field's tag, and in that field empty messages.
static const struct {
    const char *named, *head;
    uint8_t tag;
    int32_t count;
} binaries[] = {
    {"1000000 ops", "\x0a\x04weir\x10\x01\x1a", 0x22, WEIR_MAX_OPS + 1},
    {"10000000 tasks", "\x0a\x04weir\x10\x01\x22", 0x2a, WEIR_MAX_TASKS + 1},
    {"1000000 ops", "\x08\x08\x3a", 0x0a, WEIR_MAX_OPS + 1}, // ONNX
};

START_TEST(a_binary_past_a_limit_is_refused) {
    cap(128 * MIB);
    weir_label head = weir_label_printf("%s", binaries[_i].head);
    char *end = head.chars + strlen(head.chars);
    for (int32_t length = 2 * binaries[_i].count; length; length >>= 7)
        *end++ = (char)((length & 0x7f) | (length > 0x7f ? 0x80 : 0));
    write_repeating(FILE_NAME, (weir_bytes){(uint8_t *)head.chars, (size_t)(end - head.chars)},
                    (weir_bytes){(uint8_t[]){binaries[_i].tag, 0}, 2}, binaries[_i].count, NULL);
    expect_refusal(binaries[_i].named);
}

// A job as text and as binary, ONNX, OneFlow, a dump and a schedule.
static const char *const beginnings[] = {
    JOB, "\x0a\x04weir", "\x08\x08\x3a\xff\xff\xff\xff\x07", "net {", DUMP, "0F0,0B0\n"};

START_TEST(a_file_of_2_gib_is_refused_unread) {
    cap(128 * MIB);
    write_repeating(FILE_NAME, bytes_of(beginnings[_i]), bytes_of(" "), 1 << 16, NULL);
    REQUIRE(truncate(scratch_path(FILE_NAME), WEIR_MAX_MESSAGE_BYTES + 1) == 0);
    expect_refusal("limited to 2 GiB");
}

// A chain of this many ops, which do not fuse.
static void write_chain(int32_t ops, const char *rows) {
    FILE *file = fopen(scratch_path(FILE_NAME), "w");
    REQUIRE(file);
    fprintf(file,
            JOB
            "node { type: 'input' name: 'v0' output { name: 'v0' dtype: 'f32' shape: [%s, 1] } }\n",
            rows);
    for (int32_t i = 0; i < ops; i++)
        fprintf(file, "node { type: 'softmax' input: 'v%d' output { name: 'v%d' } }\n", i, i + 1);
    fprintf(file, "node { type: 'output' input: 'v%d' attr { name: 'name' text: 'y' } } }\n", ops);
    REQUIRE(fclose(file) == 0);
}

START_TEST(a_plan_that_would_be_too_large_is_not_built) {
    cap(128 * MIB);
    write_chain(WEIR_MAX_TASKS / WEIR_MAX_RANKS + 1, "16384");
    CONTAINS(WEIR(2, "check", FILE_NAME, "--parallel", "data", "--ranks", "16384").err,
             "limit of 10000000 tasks");
    write_chain(WEIR_MAX_TASKS / WEIR_MAX_MICRO_BATCHES + 1, "65536");
    CONTAINS(WEIR(2, "check", FILE_NAME, "--micro-batches", "65536").err,
             "limit of 10000000 firings");
}

START_TEST(a_flag_is_taken_at_its_limit_and_refused_past_it) {
    cap(256 * MIB);
    write_chain(1, "65536");
    WEIR(0, "check", FILE_NAME, "--parallel", "data", "--ranks", "16384");
    CONTAINS(WEIR(2, "check", FILE_NAME, "--ranks", "16385").err, "limit of 16384");
    WEIR(0, "check", FILE_NAME, "--micro-batches", "65536");
    CONTAINS(WEIR(2, "check", FILE_NAME, "--micro-batches", "65537").err, "limit of 65536");
    WEIR(0, "check", FILE_NAME, "--slots", "calls=1048576");
    CONTAINS(WEIR(2, "check", FILE_NAME, "--slots", "calls=1048577").err, "1048576 slots");
    CONTAINS(WEIR(2, "check", FILE_NAME, "--shape", "v0=1x1x1x1x1x1x1x1x1").err, "limit of 8 axes");
    REQUIRE(setenv("WEIR_RANKS", "16385", 1) == 0);
    CONTAINS(WEIR(2, "run", FILE_NAME).err, "limit of 16384");
}

static weir_error *pass_the_limits(weir_context *context, void *data) {
    (void)data;
    weir_tensor *real, *x;
    weir_graph *graph;
    FAILS(weir_tensor_create(context, (weir_meta){WEIR_F32, WEIR_MAX_AXES + 1}, NULL, &x),
          WEIR_LIMIT, "limit of 8");
    FAILS(weir_tensor_create(context, WEIR_META(WEIR_U8, WEIR_MAX_TENSOR_BYTES + 1), NULL, &x),
          WEIR_LIMIT, "limit of 4.00 TiB");
    OK(weir_tensor_create_global(context, WEIR_META(WEIR_F32, 1), &(weir_distribution){0}, NULL,
                                 &real));
    weir_tensor large = *real; // which need not have the memory
    large.meta = WEIR_META(WEIR_U8, WEIR_MAX_MESSAGE_BYTES + 1);
    FAILS(weir_tensor_gather(&large, NULL, 0), WEIR_LIMIT, "limit of 2 GiB");

    OK(weir_graph_create(context, "deep", &graph));
    OK(weir_graph_input(graph, "x", real, &x));
    for (int32_t depth = 0; depth < WEIR_MAX_NESTING; depth++)
        OK(weir_scope_push(graph, "s"));
    FAILS(weir_scope_push(graph, "s"), WEIR_LIMIT, "limit of 100");
    OK(weir_relu(graph, x, &x));
    OK(weir_graph_output(graph, "y", x));
    FAILS(weir_graph_compile(graph,
                             &(weir_graph_options){.micro_batches = WEIR_MAX_MICRO_BATCHES + 1}),
          WEIR_LIMIT, "65536");
    return NULL;
}

START_TEST(the_api_refuses_and_goes_on) {
    cap(128 * MIB);
    FAILS(launch(WEIR_MAX_RANKS + 1, pass_the_limits, NULL), WEIR_LIMIT, "limit of 16384");
    OK(launch(1, pass_the_limits, NULL));
}

static weir_error *add_ops_until_refused(weir_context *context, void *added) {
    weir_tensor *x;
    weir_graph *graph;
    OK(weir_tensor_create(context, WEIR_META(WEIR_F32, 1), NULL, &x));
    OK(weir_graph_create(context, "long", &graph));
    OK(weir_graph_input(graph, "x", x, &x));
    for (*(int32_t *)added = 1;; ++*(int32_t *)added)
        WEIR_TRY(weir_relu(graph, x, &x));
}

START_TEST(a_job_takes_a_million_ops_and_no_more) {
    cap(1024 * MIB);
    int32_t added = 0;
    FAILS(launch(1, add_ops_until_refused, &added), WEIR_LIMIT, "limit of 1000000 ops");
    ck_assert_int_eq(added, WEIR_MAX_OPS);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_text_past_a_limit_is_refused, 0, WEIR_LENGTH(texts));
    tcase_add_loop_test(tests, a_binary_past_a_limit_is_refused, 0, WEIR_LENGTH(binaries));
    tcase_add_loop_test(tests, a_file_of_2_gib_is_refused_unread, 0, WEIR_LENGTH(beginnings));
    tcase_add_test(tests, a_plan_that_would_be_too_large_is_not_built);
    tcase_add_test(tests, a_flag_is_taken_at_its_limit_and_refused_past_it);
    tcase_add_test(tests, the_api_refuses_and_goes_on);
    tcase_add_test(tests, a_job_takes_a_million_ops_and_no_more);
}
