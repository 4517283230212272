#include "formats/flight/flight.h"

#include "core/base/document.h"
#include "formats/flight/reader.h"

// More unreadable files than this are named only by their ranks.
#define MOST_FILES_EXPLAINED 4

typedef struct {
    weir_flight_reader reader;
    weir_findings warnings;
    weir_ids unreadable; // ranks
} importer;

// Takes the text over.
static weir_error *warn(importer *self, weir_text *text, const char *fix) {
    weir_finding warning = WEIR_BLANK_FINDING("incomplete-trace");
    warning.warning = true;
    warning.fix = fix;
    WEIR_NEED(warning.summary = weir_text_finish(text, self->reader.arena));
    WEIR_PUSH(self->reader.arena, self->warnings, warning);
    return NULL;
}

static weir_error *parse(importer *self, weir_arena *scratch, const weir_dump_file *file) {
    weir_bytes bytes;
    weir_datum dump;
    bool cut_off;
    WEIR_TRY(weir_document_read(scratch, file->path, &bytes));
    bool pickled = bytes.size < 2 || weir_pickle_recognize(bytes);
    weir_error *error =
        (pickled ? weir_pickle_read : weir_json_read)(scratch, bytes, &dump, &cut_off);
    error = error ? error
                  : weir_dump_read(&self->reader, scratch, file->rank, dump, bytes.size, cut_off);
    return weir_wrap(error, "%s", file->path);
}

// One damaged file does not hide what the others show, but one that would call code stops all.
static weir_error *read_file(importer *self, const weir_dump_file *file, bool last_hope) {
    weir_flight_reader *reader = &self->reader;
    int32_t rows = reader->table.rows.count;
    weir_arena scratch = {0};
    weir_error *error = parse(self, &scratch, file);
    weir_arena_free(&scratch);
    weir_code code = weir_error_code(error);
    if (last_hope || (code != WEIR_BAD_FILE && code != WEIR_IO))
        return error;
    reader->table.rows.count = reader->origins.count = rows;
    reader->table.ranks.at[file->rank].extent = WEIR_HISTORY_CUT_OFF;
    weir_text text = {0};
    if (self->unreadable.count < MOST_FILES_EXPLAINED)
        weir_text_printf(&text, "The dump of rank %d is left out: %s.", file->rank,
                         weir_error_message(error));
    weir_error_free(error);
    if (self->unreadable.count < MOST_FILES_EXPLAINED)
        WEIR_TRY(warn(self, &text, NULL));
    WEIR_PUSH(&reader->scratch, self->unreadable, file->rank);
    return NULL;
}

// Drops the rows that have no group, and counts times from the first.
static void index_rows(weir_collectives *table) {
    int64_t start = INT64_MAX;
    WEIR_EACH (const weir_collective, row, table->rows)
        start = row->entered_ns >= 0 && row->entered_ns < start ? row->entered_ns : start;
    int32_t kept = 0;
    WEIR_EACH (weir_collective, row, table->rows) {
        if (row->group == WEIR_NONE)
            continue;
        row->entered_ns = row->entered_ns < start ? -1 : row->entered_ns - start;
        row->done_ns = row->done_ns < start ? -1 : row->done_ns - start;
        weir_rank_history *history = &table->ranks.at[row->rank];
        history->first = history->count++ ? history->first : kept;
        table->rows.at[kept++] = *row;
    }
    table->rows.count = kept;
}

static weir_error *warn_of_ranks(importer *self, const weir_ids *ranks, const char *before,
                                 const char *after, const char *fix) {
    if (ranks->count == 0)
        return NULL;
    weir_text text = {0};
    weir_text_printf(&text, "%s ", before);
    weir_text_ranks(&text, ranks->at, ranks->count);
    weir_text_printf(&text, "%s.", after);
    return warn(self, &text, fix);
}

static weir_error *warn_of_blind_spots(importer *self) {
    weir_flight_reader *reader = &self->reader;
    weir_ids missing = {0}, cut_off = {0}, hiding = {0};
    for (int32_t rank = 0; rank < reader->table.ranks.count; rank++) {
        const weir_rank_history *history = &reader->table.ranks.at[rank];
        int32_t place = weir_ids_find(&self->unreadable, rank);
        if (history->extent == WEIR_HISTORY_MISSING)
            WEIR_PUSH(&reader->scratch, missing, rank);
        if (history->extent == WEIR_HISTORY_CUT_OFF && (place < 0 || place >= MOST_FILES_EXPLAINED))
            WEIR_PUSH(&reader->scratch, cut_off, rank);
        if (history->hides_transfers)
            WEIR_PUSH(&reader->scratch, hiding, rank);
    }
    WEIR_TRY(warn_of_ranks(self, &missing, "There is no dump of", "",
                           "Collect the files of all hosts in one folder."));
    WEIR_TRY(warn_of_ranks(self, &cut_off, "The dump is cut off or damaged for",
                           ", so the last calls there are unknown", NULL));
    WEIR_TRY(warn_of_ranks(
        self, &hiding, "The dumps do not show the sends and receives of",
        reader->gloo
            ? ": gloo leaves only gaps in `op_id` for them, so a hang in one cannot be seen"
            : ", whose entries name no peer, so a hang in one cannot be seen",
        "If the job hung, look at those ranks' stacks (py-spy dump) for a send or a receive."));
    if (reader->table.rows.count > 0)
        return NULL;
    weir_text text = {0};
    weir_text_printf(&text, "The dumps have no entries, so they can show no fault.");
    return warn(self, &text,
                "Set TORCH_FR_BUFFER_SIZE before the process group is made, and dump finished "
                "entries too.");
}

static weir_error *import(importer *self, const char *path) {
    weir_flight_reader *reader = &self->reader;
    weir_dump_files files;
    WEIR_TRY(weir_dump_files_find(&reader->scratch, path, &files));
    WEIR_EACH (const weir_dump_file, file, files) {
        while (reader->table.ranks.count <= file->rank) {
            WEIR_PUSH(reader->arena, reader->table.ranks,
                      (weir_rank_history){.extent = WEIR_HISTORY_MISSING});
            WEIR_PUSH(&reader->scratch, reader->statuses, (weir_dump_statuses){0});
        }
        WEIR_TRY(read_file(self, file, self->unreadable.count == files.count - 1));
    }
    WEIR_TRY(weir_flight_resolve_groups(reader));
    WEIR_TRY(weir_flight_pair_transfers(reader));
    index_rows(&reader->table);
    return warn_of_blind_spots(self);
}

static weir_label summarize(const weir_collectives *table) {
    int32_t dumps = 0, groups = 0;
    WEIR_EACH (const weir_rank_history, history, table->ranks)
        dumps += history->extent != WEIR_HISTORY_MISSING;
    WEIR_EACH (const weir_group, group, table->groups)
        groups += !group->transfer;
    return weir_label_printf("Flight Recorder dumps of %d of %d rank%s: %d call%s in %d group%s.",
                             dumps, table->ranks.count, weir_plural(table->ranks.count),
                             table->rows.count, weir_plural(table->rows.count), groups,
                             weir_plural(groups));
}

weir_error *weir_flight_open(const char *path, weir_trace **out) {
    weir_arena arena = {0};
    importer self = {{&arena, .pool = {&arena}}};
    weir_error *error = import(&self, path);
    weir_label summary = summarize(&self.reader.table);
    weir_text_free(&self.reader.pool.key);
    weir_arena_free(&self.reader.scratch);
    error =
        error ? error : weir_trace_of_collectives(&arena, &self.reader.table, &self.warnings, out);
    weir_arena_free(&arena);
    WEIR_TRY(error);
    error = weir_trace_set_note(*out, "format", "flight-recorder");
    error = error ? error : weir_trace_set_note(*out, "summary", summary.chars);
    if (error)
        weir_trace_close(*out);
    return error;
}
