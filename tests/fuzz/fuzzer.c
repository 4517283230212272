// What libFuzzer calls. It leaves flags with two dashes to us:
//   --target=NAME    one of targets.c
//   --unguided=DIR   make each input from a seed in this folder and a count alone, so that the same
//                    inputs are tried whatever the code under test covers
//   --every-command  run all the target's commands on each input
// It works in a folder of its own under TMPDIR, so give it whole paths.
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/fuzz/input.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/targets.h"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): named by the runtimes
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

// Fonts are cached for the life of the process, by pointers that the leak checker cannot follow.
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libfontconfig\n";
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

// libFuzzer's calls take no context.
static struct {
    weir_arena arena;
    const fuzz_target *target;
    const char *folder;
    bool every_command;
    word_list dictionary;
    WEIR_VEC(weir_bytes) seeds; // empty if guided
    uint64_t made;
} fuzzer;

static void must(weir_error *error) {
    if (!error)
        return;
    fprintf(stderr, "fuzzer: %s\n", weir_error_message(error));
    abort();
}

// Each line is a word in quotes, with no escapes.
static weir_error *read_dictionary(const char *path) {
    weir_bytes bytes;
    WEIR_TRY(weir_file_read(&fuzzer.arena, path, &bytes));
    char *rest = NULL;
    for (char *word = strtok_r((char *)bytes.data, "\"\n", &rest); word;
         word = strtok_r(NULL, "\"\n", &rest))
        WEIR_PUSH(&fuzzer.arena, fuzzer.dictionary, word);
    return NULL;
}

static weir_error *read_seed(const char *folder, const char *name) {
    const char *path = weir_arena_printf(&fuzzer.arena, "%s/%s", folder, name);
    WEIR_NEED(path);
    weir_bytes bytes;
    WEIR_TRY(weir_file_read(&fuzzer.arena, path, &bytes));
    WEIR_PUSH(&fuzzer.arena, fuzzer.seeds, bytes);
    return NULL;
}

static weir_error *read_seeds(const char *folder) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    weir_error *error = count < 0 ? weir_fail_errno("cannot list %s", folder) : NULL;
    for (int i = 0; i < count; i++) {
        if (!error && entries[i]->d_name[0] != '.')
            error = read_seed(folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return error;
}

static const char *value_of(const char *word, const char *flag) {
    return strncmp(word, flag, strlen(flag)) == 0 ? word + strlen(flag) : NULL;
}

static void remove_folder(void) {
    must(input_unpack((input_files){0}));
    rmdir(fuzzer.folder);
}

static weir_error *start(char *const *words) {
    for (const char *value; *words; words++) {
        if ((value = value_of(*words, "--target=")))
            fuzzer.target = find_target(value);
        if ((value = value_of(*words, "--unguided=")))
            WEIR_TRY(read_seeds(value));
        if ((value = value_of(*words, "-dict=")))
            WEIR_TRY(read_dictionary(value));
        fuzzer.every_command |= strcmp(*words, "--every-command") == 0;
    }
    if (!fuzzer.target)
        return weir_fail(WEIR_INVALID, "--target= must name one of tests/fuzz/targets.c");
    const char *parent = getenv("TMPDIR");
    char *folder =
        weir_arena_printf(&fuzzer.arena, "%s/weir-fuzz-XXXXXX", parent ? parent : "/tmp");
    WEIR_NEED(folder);
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return weir_fail_errno("cannot work in %s", folder);
    fuzzer.folder = folder;
    atexit(remove_folder);
    // Graphviz is given only numbers, and starting it would take most of the time.
    setenv("WEIR_DOT", "/dev/null", 1);
    setenv("WEIR_NO_SIGNALS", "1", 1);
    return NULL;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    must(start(*argv));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    must((fuzzer.every_command ? run_every_command : run_target)(fuzzer.target,
                                                                 (weir_bytes){data, size}));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    mutator self = {.random = {seed}, .dictionary = fuzzer.dictionary, .guided = LLVMFuzzerMutate};
    weir_bytes input = {data, size};
    size_t changes = 1;
    if (fuzzer.seeds.count > 0) {
        self = (mutator){.random = {++fuzzer.made}};
        input = fuzzer.seeds.at[pick(&self, (size_t)fuzzer.seeds.count)];
        changes = pick(&self, 4);
    }
    while (changes-- > 0)
        must(mutate_input(&self, fuzzer.target->focus, &input));
    if (input.size > 0 && input.size <= most)
        memmove(data, input.data, size = input.size);
    weir_arena_free(&self.arena);
    return size;
}
