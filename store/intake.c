#include "store/intake.h"

#include "store/records.h"

weir_error *weir_process_is_whole(weir_db *db, int32_t process, bool *out) {
    int64_t whole;
    WEIR_TRY(weir_query_run(
        WEIR_QUERY(db, "SELECT whole FROM processes WHERE id = ?", weir_int_cell(process)),
        &whole));
    *out = whole == 1;
    return NULL;
}

weir_error *weir_process_open(const weir_process_files *files, weir_db **out) {
    return weir_db_open(files->database,
                        weir_rings_alive(files->rings) ? WEIR_DB_WATCH : WEIR_DB_READ, out);
}

weir_error *weir_intake_tolerate(weir_intake *self, weir_error *error) {
    if (weir_error_code(error) == WEIR_NO_MEMORY)
        return error;
    self->loss = weir_first_error(self->loss, error);
    return NULL;
}

weir_error *weir_intake_start(weir_intake *self, const char *trace, const weir_run_facts *run,
                              int32_t process) {
    *self = (weir_intake){.rows = {.process = process, .rank_count = run->rank_count}, .run = *run};
    self->run.process = process;
    WEIR_TRY(weir_process_files_name(&self->arena, trace, process, &self->files));
    // Before the database is read, which will then be at least as far on.
    return weir_intake_tolerate(
        self, weir_rings_read(&self->arena, self->files.rings, &self->run, &self->tails));
}

void weir_intake_end(weir_intake *self) {
    weir_error_free(self->loss);
    weir_db_close(self->shard);
    weir_arena_free(&self->arena);
}

static weir_error *apply_stretch(weir_intake *self, weir_db *own,
                                 const weir_ring_stretch *stretch) {
    if (stretch->gap.records > 0)
        WEIR_TRY(weir_rows_gap(&self->rows, stretch->ring, stretch->name, stretch->gap));
    int64_t position;
    WEIR_TRY(weir_query_run(WEIR_QUERY(own, "SELECT position FROM ring_positions WHERE ring = ?",
                                       weir_int_cell(stretch->ring)),
                            &position));
    int64_t committed = (position < 0 ? 0 : position) - stretch->start;
    if (committed < 0) {
        WEIR_TRY(weir_intake_tolerate(self, weir_fail(WEIR_BAD_FILE, "%s is missing or out of date",
                                                      weir_path_name(self->files.log))));
        committed = 0;
    }
    if (committed >= (int64_t)stretch->records.size)
        return NULL;
    weir_bytes rest = {stretch->records.data + committed,
                       stretch->records.size - (size_t)committed};
    size_t used = 0;
    weir_error *error = weir_records_apply(&self->rows, stretch->name, rest, &used);
    if (!error && used < rest.size)
        error = weir_out_of_range("the size of a record");
    if (weir_error_code(error) != WEIR_BAD_FILE)
        return error;
    return weir_intake_tolerate(self, weir_wrap(error, "%s", weir_path_name(self->files.rings)));
}

static weir_error *apply_ending(weir_intake *self, const weir_ending *ending) {
    if (ending->at_ns <= 0 || ending->at_ns >= WEIR_TIME_END ||
        self->tails.heartbeat.at_ns > ending->at_ns + WEIR_SIGNAL_SURVIVED_NS)
        return NULL;
    int64_t lane = -1;
    WEIR_EACH (const weir_ring_stretch, stretch, self->tails.stretches)
        if (stretch->thread && stretch->thread == ending->thread && stretch->name.key)
            WEIR_TRY(weir_rows_lane(&self->rows, stretch->name, &lane));
    return WEIR_RUN(self->rows.db,
                    "UPDATE processes SET signal = ?, sender = ?, ended_ns = ?, signalled_lane = ?"
                    " WHERE id = ?",
                    weir_int_cell(ending->signal), weir_int_cell(ending->sender),
                    weir_int_cell(ending->at_ns + self->rows.shift_ns), weir_optional_cell(lane),
                    weir_int_cell(self->run.process));
}

static weir_error *apply_vitals(weir_intake *self) {
    const weir_heartbeat *beat = &self->tails.heartbeat;
    if (beat->at_ns > 0 && beat->at_ns < WEIR_TIME_END)
        WEIR_TRY(WEIR_RUN(self->rows.db,
                          "UPDATE processes SET heartbeat_ns = ?, resident_bytes = ? WHERE id = ?",
                          weir_int_cell(beat->at_ns + self->rows.shift_ns),
                          weir_int_cell(beat->resident_bytes), weir_int_cell(self->run.process)));
    return apply_ending(self, &self->tails.ending);
}

// `own` is the database that the process wrote, or a copy of it.
static weir_error *apply_tails(weir_intake *self, weir_db *own) {
    bool whole;
    WEIR_TRY(weir_process_is_whole(own, self->run.process, &whole));
    if (whole) { // so nothing is wrong with having no rings
        weir_error_free(self->loss);
        self->loss = NULL;
        return NULL;
    }
    WEIR_TRY(weir_shard_mark(self->rows.db, &self->followed.before_tails));
    WEIR_EACH (const weir_ring_stretch, stretch, self->tails.stretches)
        WEIR_TRY(apply_stretch(self, own, stretch));
    WEIR_TRY(weir_rows_flush(&self->rows));
    WEIR_TRY(weir_shard_mark(self->rows.db, &self->followed.after_tails));
    WEIR_TRY(apply_vitals(self));
    return WEIR_RUN(self->rows.db,
                    "UPDATE processes SET closed = closed OR ?, whole = 1 WHERE id = ?",
                    weir_int_cell(self->tails.closed), weir_int_cell(self->run.process));
}

static weir_error *copy_shard(weir_intake *self) {
    WEIR_TRY(weir_process_open(&self->files, &self->shard));
    WEIR_TRY(weir_db_script(self->shard, "BEGIN"));
    weir_run_facts run;
    WEIR_TRY(weir_schema_check(self->shard, &run));
    if (run.id != self->run.id || run.process != self->run.process)
        return weir_fail(WEIR_BAD_FILE, "it does not belong to this run");
    return weir_shard_copy(self->shard, &self->rows, &self->followed.marks);
}

static weir_error *take_from_shard(weir_intake *self) {
    const char *name = weir_path_name(self->files.database);
    if (!weir_is_plain_file(self->files.database))
        return weir_fail(WEIR_IO, "%s is missing", name);
    WEIR_TRY(weir_wrap(copy_shard(self), "%s", name));
    return apply_tails(self, self->shard);
}

static weir_error *take_all(weir_intake *self) {
    bool whole;
    WEIR_TRY(weir_process_is_whole(self->rows.db, self->run.process, &whole));
    if (!whole && self->run.process != 0)
        return take_from_shard(self);
    WEIR_TRY(weir_shard_mark(self->rows.db, &self->followed.marks));
    return apply_tails(self, self->rows.db);
}

static weir_error *take_news(weir_intake *self) {
    weir_followed *followed = &self->followed;
    WEIR_TRY(weir_shard_unmark(self->rows.db, &followed->before_tails, &followed->after_tails));
    followed->after_tails = followed->before_tails;
    return take_from_shard(self);
}

weir_error *weir_intake_run(weir_intake *self, weir_db *db, weir_intake_kind kind) {
    self->rows.db = db;
    WEIR_TRY(weir_db_script(db, "BEGIN IMMEDIATE"));
    weir_error *error = kind == WEIR_TAKE_NEWS ? take_news(self) : take_all(self);
    if (!error && kind == WEIR_TAKE_FOR_GOOD) {
        error = self->loss;
        self->loss = NULL;
    }
    return weir_db_finish(db, error);
}
