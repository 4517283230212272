#include "tests/viz/views/dumps.h"

#include <glib.h>

#include "core/base/text.h"
#include "tests/support/test.h"

enum {
    CALLS = 6, // even ones are of the pair
    FIRST_NS = 1000000000,
    CALL_NS = 1000000,
};

static void add_call(GString *json, int32_t rank, int32_t record, int32_t call, bool done,
                     bool half) {
    bool pair = call % 2 == 0;
    int32_t time = FIRST_NS + record * CALL_NS + rank;
    g_string_append_printf(
        json,
        "%s{\"record_id\":%d,\"pg_id\":%d,\"process_group\":[\"%d\",\"%s\"],"
        "\"collective_seq_id\":%d,\"p2p_seq_id\":0,\"op_id\":%d,\"profiling_name\":\"nccl:%s\","
        "\"time_created_ns\":%d,\"time_discovered_completed_ns\":%d,\"input_sizes\":[[8,4]],"
        "\"output_sizes\":[[%d,4]],\"input_dtypes\":[\"%s\"],\"output_dtypes\":[\"%s\"],"
        "\"state\":\"%s\",\"retired\":%s,\"is_p2p\":false}",
        record ? "," : "", record, pair, pair ? rank / 2 + 1 : 0, pair ? "pair" : ODD_GROUP,
        call / 2 + 1, call / 2 + 1, pair ? "_all_gather_base" : "all_reduce", time,
        done ? time + CALL_NS / 2 : 0, pair ? 16 : 8, half ? "Half" : "Float",
        half ? "Half" : "Float", done ? "completed" : "scheduled", done ? "true" : "false");
}

static void add_calls(GString *json, int32_t rank, planted fault, int32_t culprit) {
    for (int32_t call = 0; call < CALLS - 2; call++)
        add_call(json, rank, call, call, true, false);
    bool pair_hangs = rank / 2 == culprit / 2 && (fault == ONE_STOPS || fault == TWO_CROSS);
    if (pair_hangs && rank == culprit) {
        if (fault == TWO_CROSS)
            add_call(json, rank, CALLS - 2, CALLS - 1, false, false);
        return;
    }
    add_call(json, rank, CALLS - 2, CALLS - 2, !pair_hangs, false);
    if (!pair_hangs)
        add_call(json, rank, CALLS - 1, CALLS - 1, fault == HEALTHY,
                 fault == ONE_MISCASTS && rank == culprit);
}

const char *write_dumps(int32_t ranks, planted fault, int32_t culprit) {
    const char *folder = scratch_path(weir_label_printf("dumps-%d-%d", ranks, fault).chars);
    REQUIRE(g_mkdir_with_parents(folder, 0700) == 0);
    g_autoptr(GString) all = g_string_new("0");
    for (int32_t rank = 1; rank < ranks; rank++)
        g_string_append_printf(all, ", %d", rank);
    for (int32_t rank = 0; rank < ranks; rank++) {
        if (fault == ONE_LEAVES_NO_DUMP && rank == culprit)
            continue;
        g_autoptr(GString) json = g_string_new(NULL);
        g_string_printf(
            json,
            "{\"version\":\"2.10\",\"pg_config\":{"
            "\"0\":{\"name\":\"0\",\"desc\":\"" ODD_GROUP "\",\"ranks\":\"[%s]\"},"
            "\"%d\":{\"name\":\"%d\",\"desc\":\"pair\",\"ranks\":\"[%d, %d]\"}},\"entries\":[",
            all->str, rank / 2 + 1, rank / 2 + 1, rank / 2 * 2, rank / 2 * 2 + 1);
        add_calls(json, rank, fault, culprit);
        g_autofree char *path = g_strdup_printf("%s/trace_rank_%d.json", folder, rank);
        REQUIRE(g_file_set_contents_full(path, g_string_append(json, "]}")->str, -1,
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    }
    return folder;
}

const char *write_schedule(int broken) {
    const char *path = scratch_path(broken ? "broken.csv" : "gpipe.csv");
    REQUIRE(g_file_set_contents(path,
                                broken ? "0F0,0B0,0F1,0B1\r\n1F0,1F1,1B0,1B1\r\n"
                                       : "0F0,0F1,0B0,0B1\r\n1F0,1F1,1B0,1B1\r\n",
                                -1, NULL));
    return path;
}
