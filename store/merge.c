#include "store/merge.h"

#include <unistd.h>

#include "store/trim.h"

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
        WEIR_TRY(weir_process_is_whole(db, process, &place->whole));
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
        weir_intake self;
        weir_error *error = weir_intake_start(&self, trace, run, process);
        error = error ? error : weir_intake_run(&self, db, WEIR_TAKE_FOR_GOOD);
        weir_intake_end(&self);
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
    WEIR_TRY(weir_process_open(&files, &out->db));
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

static weir_error *overlay_process(weir_arena *arena, weir_intake *self, weir_gathered *out) {
    int32_t process = self->run.process;
    if (process == 0)
        WEIR_TRY(replace_with_copy(out));
    weir_error *error = weir_intake_run(self, out->db, WEIR_TAKE_ALL);
    if (error && process == 0)
        return error;
    if (!error)
        out->followed[process] = self->followed;
    if (error) { // the whole shard is left out, which says more than any loss within it
        weir_error_free(self->loss);
        self->loss = NULL;
        WEIR_TRY(weir_intake_tolerate(self, error));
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
        weir_intake self;
        weir_error *error = weir_intake_start(&self, trace, &out->run, process);
        error = error ? error : overlay_process(arena, &self, out);
        weir_intake_end(&self);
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
static weir_error *follow_process(weir_intake *self, weir_gathered *gathered, bool alive) {
    int32_t process = self->run.process;
    self->followed = gathered->followed[process];
    weir_error *error = weir_intake_run(self, gathered->db, WEIR_TAKE_NEWS);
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
        weir_intake self;
        weir_error *error = weir_intake_start(&self, trace, &gathered->run, process);
        // One that has just died may have added to its rings since they were read.
        bool alive = !error && weir_rings_alive(self.files.rings);
        if (!error && !alive) {
            weir_intake_end(&self);
            error = weir_intake_start(&self, trace, &gathered->run, process);
        }
        error = error ? error : follow_process(&self, gathered, alive);
        weir_intake_end(&self);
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
