#include "store/merge.h"

#include <unistd.h>

#include "store/files.h"
#include "store/records.h"
#include "store/trim.h"

// How much of one process a private copy has.
struct weir_followed {
    weir_shard_marks marks; // in the process's database
    // The copy's rows with ids after the first, up to the second, came from its rings. They have no
    // key to be known by, so they make way when the database has them.
    weir_shard_marks before_tails, after_tails;
};

// Taking in what one process left.
typedef struct {
    weir_arena arena;
    weir_rows rows;
    weir_run_facts run; // as the process's own files must state it
    weir_process_files files;
    weir_ring_tails tails;
    weir_db *shard;
    weir_followed followed;
    // The first reason for which records are missing, though the rest can be used.
    weir_error *loss;
} intake;

static weir_error *is_whole(weir_db *db, int32_t process, bool *out) {
    int64_t whole;
    WEIR_TRY(weir_query_run(
        WEIR_QUERY(db, "SELECT whole FROM processes WHERE id = ?", weir_int_cell(process)),
        &whole));
    *out = whole == 1;
    return NULL;
}

static weir_error *open_to_read(const weir_process_files *files, weir_db **out) {
    return weir_db_open(files->database,
                        weir_rings_alive(files->rings) ? WEIR_DB_WATCH : WEIR_DB_READ, out);
}

// Keeps a fault of the side files as a loss, and passes any other error on.
static weir_error *tolerate(intake *self, weir_error *error) {
    if (weir_error_code(error) == WEIR_NO_MEMORY)
        return error;
    self->loss = weir_first_error(self->loss, error);
    return NULL;
}

static weir_error *start_intake(intake *self, const char *trace, const weir_run_facts *run,
                                int32_t process) {
    *self = (intake){.rows = {.process = process, .rank_count = run->rank_count}, .run = *run};
    self->run.process = process;
    WEIR_TRY(weir_process_files_name(&self->arena, trace, process, &self->files));
    // Before the database is read, which will then be at least as far on.
    return tolerate(self,
                    weir_rings_read(&self->arena, self->files.rings, &self->run, &self->tails));
}

static void end_intake(intake *self) {
    weir_error_free(self->loss);
    weir_db_close(self->shard);
    weir_arena_free(&self->arena);
}

static weir_error *apply_stretch(intake *self, weir_db *own, const weir_ring_stretch *stretch) {
    if (stretch->gap.records > 0)
        WEIR_TRY(weir_rows_gap(&self->rows, stretch->ring, stretch->name, stretch->gap));
    int64_t position;
    WEIR_TRY(weir_query_run(WEIR_QUERY(own, "SELECT position FROM ring_positions WHERE ring = ?",
                                       weir_int_cell(stretch->ring)),
                            &position));
    int64_t committed = (position < 0 ? 0 : position) - stretch->start;
    if (committed < 0) {
        WEIR_TRY(tolerate(self, weir_fail(WEIR_BAD_FILE, "%s is missing or out of date",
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
    return tolerate(self, weir_wrap(error, "%s", weir_path_name(self->files.rings)));
}

static weir_error *apply_ending(intake *self, const weir_ending *ending) {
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

static weir_error *apply_vitals(intake *self) {
    const weir_heartbeat *beat = &self->tails.heartbeat;
    if (beat->at_ns > 0 && beat->at_ns < WEIR_TIME_END)
        WEIR_TRY(WEIR_RUN(self->rows.db,
                          "UPDATE processes SET heartbeat_ns = ?, resident_bytes = ? WHERE id = ?",
                          weir_int_cell(beat->at_ns + self->rows.shift_ns),
                          weir_int_cell(beat->resident_bytes), weir_int_cell(self->run.process)));
    return apply_ending(self, &self->tails.ending);
}

// `own` is the database that the process wrote, or a copy of it.
static weir_error *apply_tails(intake *self, weir_db *own) {
    bool whole;
    WEIR_TRY(is_whole(own, self->run.process, &whole));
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

static weir_error *copy_shard(intake *self) {
    WEIR_TRY(open_to_read(&self->files, &self->shard));
    WEIR_TRY(weir_db_script(self->shard, "BEGIN"));
    weir_run_facts run;
    WEIR_TRY(weir_schema_check(self->shard, &run));
    if (run.id != self->run.id || run.process != self->run.process)
        return weir_fail(WEIR_BAD_FILE, "it does not belong to this run");
    return weir_shard_copy(self->shard, &self->rows, &self->followed.marks);
}

static weir_error *take_from_shard(intake *self) {
    const char *name = weir_path_name(self->files.database);
    if (!weir_is_plain_file(self->files.database))
        return weir_fail(WEIR_IO, "%s is missing", name);
    WEIR_TRY(weir_wrap(copy_shard(self), "%s", name));
    return apply_tails(self, self->shard);
}

typedef weir_error *taker(intake *self);

static weir_error *take_all(intake *self) {
    bool whole;
    WEIR_TRY(is_whole(self->rows.db, self->run.process, &whole));
    if (!whole && self->run.process != 0)
        return take_from_shard(self);
    WEIR_TRY(weir_shard_mark(self->rows.db, &self->followed.marks));
    return apply_tails(self, self->rows.db);
}

static weir_error *take_news(intake *self) {
    weir_followed *followed = &self->followed;
    WEIR_TRY(weir_shard_unmark(self->rows.db, &followed->before_tails, &followed->after_tails));
    followed->after_tails = followed->before_tails;
    return take_from_shard(self);
}

// All or nothing. For good, any loss undoes it: the files may yet be completed or repaired.
static weir_error *take_in(intake *self, weir_db *db, taker *take, bool for_good) {
    self->rows.db = db;
    WEIR_TRY(weir_db_script(db, "BEGIN IMMEDIATE"));
    weir_error *error = take(self);
    if (!error && for_good) {
        error = self->loss;
        self->loss = NULL;
    }
    return weir_db_finish(db, error);
}

// Where one process's records are.
typedef struct {
    weir_process_files files;
    bool whole; // all in the trace's database
    bool alive;
    bool has_side_files;
} whereabouts;

static weir_error *survey(weir_arena *arena, weir_db *db, const char *trace,
                          const weir_run_facts *run, whereabouts *out) {
    for (int32_t process = 0; process < run->process_count; process++) {
        whereabouts *place = &out[process];
        WEIR_TRY(weir_process_files_name(arena, trace, process, &place->files));
        WEIR_TRY(is_whole(db, process, &place->whole));
        place->alive = weir_rings_alive(place->files.rings);
        place->has_side_files =
            weir_is_plain_file(place->files.rings) ||
            weir_is_plain_file(process ? place->files.database : place->files.log);
    }
    return NULL;
}

static weir_error *fold(weir_arena *arena, weir_db *db, const char *trace,
                        const weir_run_facts *run) {
    whereabouts *places;
    WEIR_ALLOC(arena, places, run->process_count);
    WEIR_TRY(survey(arena, db, trace, run, places));
    weir_error *first = NULL;
    for (int32_t process = 0; process < run->process_count; process++) {
        whereabouts *place = &places[process];
        if (place->whole || place->alive || !place->has_side_files)
            continue;
        intake self;
        weir_error *error = start_intake(&self, trace, run, process);
        error = error ? error : take_in(&self, db, take_all, true);
        end_intake(&self);
        // Its log may be missing, and would no longer fit the database once that has changed.
        if (process == 0)
            WEIR_TRY(error);
        place->whole = !error;
        first = weir_first_error(first, error ? error : weir_db_sync(db));
    }
    weir_error *unsealed = weir_db_seal(db);
    for (int32_t process = 0; process < run->process_count && !unsealed; process++) {
        if (places[process].whole && process)
            weir_process_files_remove(&places[process].files);
        else if (places[process].whole)
            unlink(places[process].files.rings);
    }
    return weir_first_error(first, unsealed);
}

weir_error *weir_fold(weir_db *db, const char *trace, const weir_run_facts *run) {
    weir_arena arena = {0};
    weir_error *error = fold(&arena, db, trace, run);
    weir_arena_free(&arena);
    return error;
}

// Opens the trace's own database afresh, and finds the rest.
static weir_error *look(weir_arena *arena, const char *trace, weir_gathered *out,
                        whereabouts **places) {
    weir_db_close(out->db);
    out->db = NULL;
    weir_process_files files;
    WEIR_TRY(weir_process_files_name(arena, trace, 0, &files));
    WEIR_TRY(open_to_read(&files, &out->db));
    WEIR_TRY(weir_schema_check(out->db, &out->run));
    if (out->run.process != 0)
        return weir_fail(WEIR_BAD_FILE,
                         "it is the shard of process %d; open the trace that it lies beside",
                         out->run.process);
    WEIR_ALLOC(arena, out->alive, out->run.process_count);
    WEIR_ALLOC(arena, out->problems, out->run.process_count);
    whereabouts *found;
    WEIR_ALLOC(arena, found, out->run.process_count);
    *places = found;
    WEIR_TRY(survey(arena, out->db, trace, &out->run, found));
    for (int32_t process = 0; process < out->run.process_count; process++)
        out->alive[process] = found[process].alive;
    return NULL;
}

bool weir_gathered_is_live(const weir_gathered *gathered) {
    for (int32_t process = 0; process < gathered->run.process_count; process++)
        if (gathered->alive[process])
            return true;
    return false;
}

static bool any_side_files(const weir_run_facts *run, const whereabouts *places) {
    for (int32_t process = 0; process < run->process_count; process++)
        if (places[process].has_side_files)
            return true;
    return false;
}

// Whatever stops this shows again when the files are read, or does not matter to a reader.
static void try_to_fold(weir_arena *arena, const char *trace, weir_gathered *out) {
    const char *folder = weir_path_folder(arena, trace);
    if (!folder || eaccess(folder, W_OK) != 0 || eaccess(trace, W_OK) != 0)
        return;
    weir_db_close(out->db);
    out->db = NULL;
    weir_error *error = weir_db_open(trace, WEIR_DB_WRITE, &out->db);
    weir_error_free(error ? error : weir_fold(out->db, trace, &out->run));
}

static weir_error *replace_with_copy(weir_gathered *out) {
    weir_db *original = out->db;
    WEIR_TRY(weir_db_open(NULL, WEIR_DB_SCRATCH, &out->db));
    weir_error *error = weir_db_copy(original, out->db);
    weir_db_close(original);
    return error;
}

static weir_error *overlay_process(weir_arena *arena, intake *self, weir_gathered *out) {
    int32_t process = self->run.process;
    if (process == 0)
        WEIR_TRY(replace_with_copy(out));
    weir_error *error = take_in(self, out->db, take_all, false);
    if (error && process == 0)
        return error;
    if (!error)
        out->followed[process] = self->followed;
    if (error) { // the whole shard is left out, which says more than any loss within it
        weir_error_free(self->loss);
        self->loss = NULL;
        WEIR_TRY(tolerate(self, error));
    }
    if (self->loss)
        WEIR_NEED(out->problems[process] =
                      weir_arena_strdup(arena, weir_error_message(self->loss)));
    return NULL;
}

// The copy also frees a live run from a reader that stays open for hours.
static weir_error *overlay(weir_arena *arena, const char *trace, weir_gathered *out, bool *lossy) {
    *lossy = false;
    WEIR_ALLOC(arena, out->followed, out->run.process_count);
    for (int32_t process = 0; process < out->run.process_count; process++) {
        intake self;
        weir_error *error = start_intake(&self, trace, &out->run, process);
        error = error ? error : overlay_process(arena, &self, out);
        end_intake(&self);
        WEIR_TRY(error);
        *lossy = *lossy || out->problems[process];
    }
    return NULL;
}

// With no side files there is nothing to overlay, only those that are missing to name.
static weir_error *name_missing(weir_arena *arena, const whereabouts *places, weir_gathered *out) {
    for (int32_t process = 0; process < out->run.process_count; process++) {
        const weir_process_files *files = &places[process].files;
        if (places[process].whole)
            continue;
        WEIR_NEED(
            out->problems[process] =
                process
                    ? weir_arena_printf(arena, "%s is missing", weir_path_name(files->database))
                    : weir_arena_printf(arena, "%s and %s are missing",
                                        weir_path_name(files->rings), weir_path_name(files->log)));
    }
    return NULL;
}

// `unsettled` is set if files may have been merged or removed while they were being read.
static weir_error *gather_once(weir_arena *arena, const char *trace, weir_gathered *out,
                               bool *unsettled) {
    whereabouts *places;
    *unsettled = true;
    out->followed = NULL;
    WEIR_TRY(look(arena, trace, out, &places));
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the analyzer takes an error for NULL
    bool has_own_files = places[0].whole || weir_is_plain_file(places[0].files.rings);
    if (has_own_files && !weir_gathered_is_live(out) && any_side_files(&out->run, places)) {
        try_to_fold(arena, trace, out);
        WEIR_TRY(look(arena, trace, out, &places));
    }
    if (any_side_files(&out->run, places))
        return overlay(arena, trace, out, unsettled);
    *unsettled = false;
    for (int32_t process = 0; process < out->run.process_count; process++)
        *unsettled = *unsettled || !places[process].whole;
    return name_missing(arena, places, out);
}

weir_error *weir_gather(const char *trace, weir_gathered *out) {
    *out = (weir_gathered){0};
    bool unsettled;
    weir_error *error = gather_once(&out->arena, trace, out, &unsettled);
    if (!unsettled && !error)
        return NULL;
    // A run closes only once, so what goes wrong a second time is really wrong.
    weir_error_free(error);
    return gather_once(&out->arena, trace, out, &unsettled);
}

weir_error *weir_gather_again(const char *trace, uint64_t run_id, weir_gathered *out) {
    WEIR_TRY(weir_gather(trace, out));
    return out->run.id == run_id
               ? NULL
               : weir_fail(WEIR_IO, "it has been replaced by the trace of another run");
}

void weir_gathered_release(weir_gathered *gathered) {
    weir_db_close(gathered->db);
    weir_arena_free(&gathered->arena);
    *gathered = (weir_gathered){0};
}

// Fails where a fresh look would say more, or something else.
static weir_error *follow_process(intake *self, weir_gathered *gathered, bool alive) {
    int32_t process = self->run.process;
    self->followed = gathered->followed[process];
    weir_error *error = take_in(self, gathered->db, take_news, false);
    if (error && gathered->problems[process] && !alive) { // as it was
        weir_error_free(error);
        return NULL;
    }
    WEIR_TRY(error);
    gathered->followed[process] = self->followed;
    gathered->alive[process] = alive;
    if (self->loss && !gathered->problems[process])
        return weir_error_copy(self->loss);
    gathered->problems[process] = self->loss ? gathered->problems[process] : NULL;
    return NULL;
}

static weir_error *follow(const char *trace, weir_gathered *gathered) {
    for (int32_t process = 0; process < gathered->run.process_count; process++) {
        if (!gathered->alive[process] && !gathered->problems[process])
            continue;
        intake self;
        weir_error *error = start_intake(&self, trace, &gathered->run, process);
        // One that has just died may have added to its rings since they were read.
        bool alive = !error && weir_rings_alive(self.files.rings);
        if (!error && !alive) {
            end_intake(&self);
            error = start_intake(&self, trace, &gathered->run, process);
        }
        error = error ? error : follow_process(&self, gathered, alive);
        end_intake(&self);
        WEIR_TRY(error);
    }
    WEIR_TRY(weir_db_script(gathered->db, "BEGIN"));
    return weir_db_finish(gathered->db, weir_trim_to_marks(gathered->db));
}

weir_error *weir_gather_more(const char *trace, weir_gathered *gathered, weir_gathered *fresh) {
    *fresh = (weir_gathered){0};
    weir_error *error = gathered->followed ? follow(trace, gathered) : NULL;
    bool followed = gathered->followed && !error && weir_gathered_is_live(gathered);
    weir_error_free(error);
    return followed ? NULL : weir_gather_again(trace, gathered->run.id, fresh);
}
