// Tables whose rows belong to a step of a graph on a rank. Recovering after a kill, merging shards,
// refreshing a live trace and trimming work for any that step_tables.c lists. lane.h writes them.
#ifndef WEIR_STORE_STEP_TABLES_H
#define WEIR_STORE_STEP_TABLES_H

#define WEIR_MOST_STEP_TABLES 8
#define WEIR_MOST_COLUMNS 32

// An index into weir_step_tables.
typedef int weir_step_table_id;

typedef struct {
    const char *name;
    // Its first columns are `graph`, `step` and `rank`, and it has a unique key that starts with
    // the first two. A row replaces an earlier one with its key, and is written before its step
    // ends on its rank. A refresh reads each row of a table with rowids once, which suits large
    // rows; trimming must leave the newest of those.
    const char *create;
    const char *indexes[3];
    // Deletes what is not needed from step ?2 of graph ?1 on. NULL deletes the earlier steps.
    const char *trim;
    const char *view; // a public one, as "NAME AS SELECT ...", or NULL
} weir_step_table;

// Ends with one that has no name.
extern const weir_step_table weir_step_tables[];

#endif
