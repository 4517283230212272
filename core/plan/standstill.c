// A note is a line of numbers and then a line for each text. A reader passes over what follows.
#include "core/plan/standstill.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

weir_label weir_standstill_key(int32_t rank) {
    return weir_label_printf("standstill of rank %d", rank);
}

const char *weir_standstill_write(weir_arena *arena, const weir_standstill *standstill) {
    const char *lines[] = {standstill->calling, standstill->purpose, standstill->conference_source,
                           standstill->call_source, standstill->activity};
    weir_text text = {0};
    weir_text_printf(&text, "%d %" PRId64 " %" PRId64 " %d", standstill->state,
                     standstill->still_ns, standstill->conferences, standstill->advancing);
    for (int32_t i = 0; i < WEIR_LENGTH(lines); i++) {
        const char *line = lines[i] ? lines[i] : "";
        weir_text_printf(&text, "\n%.*s", (int)strcspn(line, "\n"), line);
    }
    return weir_text_finish(&text, arena);
}

weir_error *weir_standstill_read(weir_arena *arena, const char *note, weir_standstill *out,
                                 bool *found) {
    *found = false;
    char *rest = weir_arena_strdup(arena, note ? note : "");
    WEIR_NEED(rest);
    char *next = strsep(&rest, "\n");
    int64_t numbers[4];
    for (int32_t i = 0; i < WEIR_LENGTH(numbers); i++) {
        const char *start = next;
        numbers[i] = strtoll(start, &next, 10);
        if (next == start || numbers[i] < 0)
            return NULL;
    }
    if (numbers[0] > WEIR_CALLER_CLOSED)
        return NULL;
    *out = (weir_standstill){(weir_caller_state)numbers[0], numbers[1], numbers[2], numbers[3]};
    const char **lines[] = {&out->calling, &out->purpose, &out->conference_source,
                            &out->call_source, &out->activity};
    for (int32_t i = 0; i < WEIR_LENGTH(lines); i++)
        *lines[i] = rest ? strsep(&rest, "\n") : "";
    *found = true;
    return NULL;
}
