#include "tests/support/process.h"

#include <fcntl.h>
#include <json.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/file.h"

const char *contents(const char *path) {
    weir_bytes bytes;
    OK(weir_file_read(test_arena(), path, &bytes));
    return (const char *)bytes.data;
}

pid_t start_program(const char *const *arguments, const char *name) {
    weir_label out = weir_label_printf("%s.out", name), err = weir_label_printf("%s.err", name);
    posix_spawn_file_actions_t actions;
    REQUIRE(chdir(scratch_path("")) == 0 && setenv("WEIR_DEVICE", "reference", 1) == 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.chars,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.chars,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = 0;
    REQUIRE(posix_spawn(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ) ==
            0);
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

printed finish_program(pid_t child, const char *name, int status) {
    int outcome = 0;
    REQUIRE(waitpid(child, &outcome, 0) == child);
    printed result = {contents(weir_label_printf("%s.out", name).chars),
                      contents(weir_label_printf("%s.err", name).chars)};
    bool right = status == ANY_FAILURE ? outcome != 0
                                       : WIFEXITED(outcome) && (status == ANY_STATUS ||
                                                                WEXITSTATUS(outcome) == status);
    if (!right)
        fail_at(__FILE__, __LINE__, "`%s` ended with %#x, not %d:\n%s%s", name, outcome, status,
                result.out, result.err);
    return result;
}

printed execute(int status, const char *const *arguments) {
    const char *name = weir_path_name(arguments[0]);
    return finish_program(start_program(arguments, name), name, status);
}

const char *at(printed result, const char *pointer) {
    json_object *root = json_tokener_parse(result.out), *found = NULL;
    if (!root || json_pointer_get(root, pointer, &found) != 0)
        fail_at(__FILE__, __LINE__, "%s is not in: %s", pointer, result.out);
    const char *text =
        weir_arena_strdup(test_arena(), json_object_is_type(found, json_type_string)
                                            ? json_object_get_string(found)
                                            : json_object_to_json_string_ext(found, 0));
    json_object_put(root);
    return text;
}
