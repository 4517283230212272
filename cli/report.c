#include "cli/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/comm/comm.h"

// As text, a list of waits longer than the first shows only where they leave a rank, and one longer
// than the second is cut short. JSON has them all.
#define MOST_WAITS_IN_FULL 5
#define MOST_WAITS_SHOWN 16

// The length of the well-formed UTF-8 character at `text`, or 0.
static int character_length(const unsigned char *text) {
    int length = text[0] < 0x80   ? 1
                 : text[0] < 0xc2 ? 0
                 : text[0] < 0xe0 ? 2
                 : text[0] < 0xf0 ? 3
                 : text[0] < 0xf5 ? 4
                                  : 0;
    for (int i = 1; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    bool out_of_range =
        length > 2 && ((text[0] == 0xe0 && text[1] < 0xa0) || (text[0] == 0xed && text[1] > 0x9f) ||
                       (text[0] == 0xf0 && text[1] < 0x90) || (text[0] == 0xf4 && text[1] > 0x8f));
    return out_of_range ? 0 : length;
}

static void append_clean(weir_text *to, const char *text, bool keep_controls) {
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        int length = character_length(next);
        bool control = (*next < ' ' && *next != '\n') || *next == 0x7f ||
                       (length == 2 && *next == 0xc2 && next[1] < 0xa0);
        if (length == 0 || (control && !keep_controls))
            weir_text_printf(to, "\xef\xbf\xbd");
        else
            weir_text_append(to, (const char *)next, (size_t)length);
        next += length ? length : 1;
    }
}

void weir_say(FILE *to, const char *format, ...) {
    weir_arena arena = {0};
    weir_text clean = {0};
    va_list values;
    va_start(values, format);
    const char *text = weir_arena_vprintf(&arena, format, values);
    va_end(values);
    append_clean(&clean, text ? text : "", false);
    fputs(text && !clean.failed ? (clean.chars ? clean.chars : "") : "out of memory\n", to);
    weir_text_free(&clean);
    weir_arena_free(&arena);
}

// A launcher gives its processes a terminal of its own, wherever their output goes in the end.
bool weir_is_terminal(FILE *stream) {
    return isatty(fileno(stream)) && !weir_under_launcher() &&
           !weir_same_text(getenv("TERM"), "dumb");
}

json_object *weir_json_text(const char *text) {
    weir_text clean = {0};
    append_clean(&clean, text, true);
    json_object *string = json_object_new_string(clean.chars ? clean.chars : "");
    weir_text_free(&clean);
    return string;
}

weir_error *weir_json_print(json_object *object) {
    const char *text = json_object_to_json_string_ext(
        object, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
    if (text)
        puts(text);
    json_object_put(object);
    return text ? NULL : weir_out_of_memory();
}

static void add_text(json_object *object, const char *key, const char *text) {
    if (text)
        json_object_object_add(object, key, weir_json_text(text));
}

static void add_number(json_object *object, const char *key, int64_t number) {
    if (number >= 0)
        json_object_object_add(object, key, json_object_new_int64(number));
}

static json_object *wait_json(const weir_wait *wait) {
    json_object *object = json_object_new_object();
    add_number(object, "rank", wait->rank);
    add_number(object, "step", wait->step);
    add_text(object, "job", wait->graph);
    add_number(object, "task", wait->task);
    add_number(object, "register", wait->reg);
    add_number(object, "awaited_task", wait->awaited);
    add_text(object, "summary", wait->text);
    return object;
}

static json_object *finding_json(const weir_finding *finding) {
    json_object *object = json_object_new_object(), *ranks = json_object_new_array();
    json_object *waits = json_object_new_array(), *consequences = json_object_new_array();
    add_text(object, "kind", finding->kind);
    add_text(object, "summary", finding->summary);
    WEIR_EACH (const int32_t, rank, finding->culprit_ranks)
        json_object_array_add(ranks, json_object_new_int(*rank));
    json_object_object_add(object, "culprit_ranks", ranks);
    add_number(object, "step", finding->step);
    add_text(object, "job", finding->graph);
    add_text(object, "op", finding->op);
    add_text(object, "tensor", finding->tensor);
    add_text(object, "source", finding->source);
    add_text(object, "expected", finding->expected);
    add_text(object, "actual", finding->actual);
    add_text(object, "group", finding->group);
    add_number(object, "sequence", finding->sequence);
    add_text(object, "fix", finding->fix);
    WEIR_EACH (const weir_wait, wait, finding->waits)
        json_object_array_add(waits, wait_json(wait));
    if (finding->waits.count > 0)
        json_object_object_add(object, "waits", waits);
    else
        json_object_put(waits);
    WEIR_EACH (const char *const, consequence, finding->consequences)
        json_object_array_add(consequences, weir_json_text(*consequence));
    json_object_object_add(object, "consequences", consequences);
    return object;
}

static json_object *findings_json(const weir_findings *findings) {
    json_object *list = json_object_new_array();
    WEIR_EACH (const weir_finding, finding, *findings)
        json_object_array_add(list, finding_json(finding));
    return list;
}

static void print_field(const char *label, const char *value) {
    if (value)
        weir_say(stdout, "  %-9s %s\n", label, value);
}

// Whether the wait only passes from one task of a rank to another.
static bool stays_in_rank(const weir_finding *finding, int32_t index) {
    const weir_wait *wait = &finding->waits.at[index];
    const weir_wait *next = &finding->waits.at[(index + 1) % finding->waits.count];
    return wait->awaited != WEIR_NONE && next->task == wait->awaited && next->rank == wait->rank;
}

static void print_waits(const weir_finding *finding) {
    bool across_ranks = false;
    WEIR_EACH (const weir_wait, wait, finding->waits)
        across_ranks |= wait->rank != finding->waits.at[0].rank;
    bool abridges = across_ranks && finding->waits.count > MOST_WAITS_IN_FULL;
    int32_t shown = 0;
    for (int32_t i = 0; i < finding->waits.count && shown < MOST_WAITS_SHOWN; i++)
        if (!abridges || !stays_in_rank(finding, i))
            print_field(shown++ ? "" : "waits", finding->waits.at[i].text);
    if (shown < finding->waits.count)
        print_field("",
                    weir_label_printf("--json has %d more.", finding->waits.count - shown).chars);
}

static void print_finding(const weir_finding *finding) {
    const char *no_colour = getenv("NO_COLOR");
    bool colour = weir_is_terminal(stdout) && !(no_colour && *no_colour);
    fputs(!colour ? "" : finding->warning ? "\033[1;33m" : "\033[1;31m", stdout);
    weir_say(stdout, "%s%s:", finding->warning ? "warning: " : "", finding->kind);
    fputs(colour ? "\033[0m" : "", stdout);
    weir_say(stdout, " %s\n", finding->summary);
    print_field("expected", finding->expected);
    print_field("actual", finding->actual);
    print_field("op", finding->op);
    print_field("source", finding->source);
    print_waits(finding);
    for (int32_t i = 0; i < finding->consequences.count; i++)
        print_field(i ? "" : "then", finding->consequences.at[i]);
    print_field("fix", finding->fix);
}

weir_error *weir_report_diagnosis(json_object *object, const weir_diagnosis *diagnosis) {
    if (object) {
        json_object_object_add(object, "findings", findings_json(&diagnosis->findings));
        json_object_object_add(object, "warnings", findings_json(&diagnosis->warnings));
        return weir_json_print(object);
    }
    WEIR_EACH (const weir_finding, finding, diagnosis->findings)
        print_finding(finding);
    WEIR_EACH (const weir_finding, warning, diagnosis->warnings)
        print_finding(warning);
    return NULL;
}
