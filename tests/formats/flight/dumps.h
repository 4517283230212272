// Writes Flight Recorder dumps.
#ifndef WEIR_TESTS_FORMATS_FLIGHT_DUMPS_H
#define WEIR_TESTS_FORMATS_FLIGHT_DUMPS_H

#include "tests/formats/foreign/fixture.h"

#define MOST_GROUPS 12

typedef struct {
    int32_t group;
    const char *operation; // "all_reduce", "send 0->1"
    int64_t in, out;       // elements; 0 for no tensor
    const char *dtype;     // "Float" if NULL
    int32_t line;          // in train.py; 0 for no frames
    bool done;
    bool joins;     // has the number of the group's previous entry, as in a batch
    bool timed_out; // retired without completing
} dump_entry;

typedef struct {
    bool gloo, json;
    bool only_active;
    int32_t buffer;                   // 0 for no limit
    const char *members[MOST_GROUPS]; // "[0, 1]"; group 0 is the world
} dump_style;

// Numbers the entries as PyTorch does, and writes FOLDER/trace_RANK in the test's folder.
void write_dump(const char *folder, int32_t rank, const dump_style *style,
                const dump_entry *entries, int32_t count);

#define WRITE_DUMP(folder, rank, style, ...)                                                       \
    write_dump((folder), (rank), (style), (const dump_entry[]){__VA_ARGS__},                       \
               WEIR_LENGTH(((const dump_entry[]){__VA_ARGS__})))

#endif
