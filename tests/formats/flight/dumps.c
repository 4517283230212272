#include "tests/formats/flight/dumps.h"

#include <json-c/json.h>

static void put_bytes(weir_text *to, char opcode, uint64_t number, int bytes) {
    weir_text_append(to, &opcode, 1);
    for (int i = 0; i < bytes; i++)
        weir_text_append(to, &(char){(char)(number >> 8 * i)}, 1);
}

static void put_text(weir_text *to, const char *text) {
    put_bytes(to, 'X', strlen(text), 4);
    weir_text_append(to, text, strlen(text));
}

static void pickle(weir_text *to, json_object *value) {
    if (json_object_is_type(value, json_type_string)) {
        put_text(to, json_object_get_string(value));
    } else if (json_object_is_type(value, json_type_array)) {
        weir_text_append(to, "](", 2);
        for (size_t i = 0; i < json_object_array_length(value); i++)
            pickle(to, json_object_array_get_idx(value, i));
        weir_text_append(to, "e", 1);
    } else if (json_object_is_type(value, json_type_object)) {
        weir_text_append(to, "}(", 2);
        json_object_iter each;
        json_object_object_foreachC(value, each) {
            put_text(to, each.key);
            pickle(to, each.val);
        }
        weir_text_append(to, "u", 1);
    } else {
        put_bytes(to, 'J', (uint64_t)json_object_get_int64(value), 4);
    }
}

typedef struct {
    int32_t pg_id;
    int64_t collectives, transfers, operations;
    int64_t enqueued, completed;
} counters;

static bool is_member(const char *members, int32_t rank) {
    for (char *at = (char *)members; at && *at && *at != ']';)
        if (strtol(at + 1, &at, 10) == rank)
            return true;
    return false;
}

static void print_tensors(weir_text *to, const char *side, int64_t elements, const char *dtype) {
    weir_text_printf(to, "\"%s_sizes\":[", side);
    if (elements)
        weir_text_printf(to, "[%lld]],\"%s_dtypes\":[\"%s\"", (long long)elements, side,
                         dtype ? dtype : "Float");
    weir_text_printf(to, "],");
}

static void print_entry(weir_text *to, const dump_style *style, const dump_entry *entry,
                        int32_t record, const counters *group) {
    weir_text_printf(to,
                     "%s{\"record_id\":%d,\"pg_id\":%d,\"process_group\":[\"%d\",\"undefined\"],"
                     "\"collective_seq_id\":%lld,\"p2p_seq_id\":%lld,\"op_id\":%lld,"
                     "\"profiling_name\":\"%s:%s\",\"time_created_ns\":%d,",
                     to->length ? "," : "", record, group->pg_id, entry->group,
                     (long long)group->collectives, (long long)group->transfers,
                     (long long)group->operations, style->gloo ? "gloo" : "nccl", entry->operation,
                     1000 * record);
    print_tensors(to, "input", entry->in, entry->dtype);
    print_tensors(to, "output", entry->out, entry->dtype);
    if (entry->line && !style->json)
        weir_text_printf(to,
                         "\"frames\":[{\"name\":\"call\",\"line\":7,\"filename\":"
                         "\"site-packages/torch/c10d.py\"},{\"name\":\"main\",\"line\":%d,"
                         "\"filename\":\"train.py\"}],",
                         entry->line);
    weir_text_printf(to, "\"state\":\"%s\",\"retired\":%s}",
                     entry->done && !style->gloo ? "completed" : "scheduled",
                     entry->done || entry->timed_out ? "true" : "false");
}

static const char *print_entries(const dump_style *style, const dump_entry *entries, int32_t count,
                                 counters *groups) {
    weir_text text = {0};
    int32_t record = 0;
    for (const dump_entry *entry = entries; entry < entries + count; entry++) {
        counters *group = &groups[entry->group];
        bool transfer = strchr(entry->operation, '-') || strcmp(entry->operation, "coalesced") == 0;
        int64_t *number = transfer ? &group->transfers : &group->collectives;
        *number += !entry->joins;
        group->operations++;
        if (transfer && style->gloo)
            continue;
        group->enqueued = *number;
        group->completed = entry->done ? *number : group->completed;
        bool overwritten = style->buffer && entry < entries + count - style->buffer;
        if (!overwritten && !(style->only_active && entry->done))
            print_entry(&text, style, entry, record, group);
        record++;
    }
    return weir_text_finish(&text, test_arena());
}

void write_dump(const char *folder, int32_t rank, const dump_style *style,
                const dump_entry *entries, int32_t count) {
    counters groups[MOST_GROUPS];
    int32_t joined = 0;
    for (int32_t i = 0; i < MOST_GROUPS; i++) {
        bool member = is_member(style->members[i], rank);
        groups[i] = (counters){member ? joined++ : -1, .enqueued = -1, .completed = -1};
    }
    const char *printed = print_entries(style, entries, count, groups);
    weir_text text = {0};
    weir_text_printf(&text, "{\"version\":\"2.10\",\"pg_config\":{\"\":{\"ranks\":\"%s\"}",
                     joined == 1 ? style->members[0] : "[]");
    for (int32_t i = 0; i < MOST_GROUPS && !style->gloo; i++)
        if (groups[i].pg_id >= 0)
            weir_text_printf(&text, ",\"%d\":{\"ranks\":\"%s\"}", i, style->members[i]);
    weir_text_printf(&text, "},\"pg_status\":{");
    for (int32_t i = 0, printed_any = 0; i < MOST_GROUPS; i++)
        if (groups[i].enqueued >= 0)
            weir_text_printf(&text,
                             "%s\"%d\":{\"last_enqueued_collective\":%lld,"
                             "\"last_completed_collective\":%lld}",
                             printed_any++ ? "," : "", groups[i].pg_id,
                             (long long)groups[i].enqueued, (long long)groups[i].completed);
    weir_text_printf(&text, "},\"entries\":[%s]}", printed);
    if (!style->json) {
        json_object *dump = json_tokener_parse(text.chars);
        REQUIRE(dump);
        text.length = 0;
        weir_text_append(&text, "\x80\x02", 2);
        pickle(&text, dump);
        weir_text_append(&text, ".", 1);
        json_object_put(dump);
    }
    written(weir_label_printf("%s/trace_%d", folder, rank).chars, text.chars, text.length);
    weir_text_free(&text);
}
