#include "tests/store/fixture.h"

#include <dirent.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *finish(weir_text *text) {
    const char *whole = weir_text_finish(text, test_arena());
    REQUIRE(whole);
    return whole;
}

const char *trace_path(const char *suffix) {
    return scratch_path(weir_label_printf("run.weir%s", suffix).chars);
}

recording start_recording(weir_plan *plan, weir_recorder_params params) {
    params.path = params.path ? params.path : trace_path("");
    params.rank_count = params.rank_count ? params.rank_count : plan->rank_count;
    params.run_id = params.run_id ? params.run_id : 1;
    recording self = {plan};
    OK(weir_recorder_open(&params, &self.recorder));
    self.sink = weir_recorder_sink(self.recorder);
    weir_sink *sinks[8] = {0};
    sinks[params.process] = self.sink;
    self.run =
        simulation_start(plan, SAMPLE_KEY, sinks, params.process_count ? params.process_count : 1);
    if (params.process == 0)
        OK(self.sink->add_graph(self.sink, SAMPLE_KEY, plan->job, plan));
    return self;
}

void stop_recording(recording *self) {
    simulation_stop(&self->run);
    OK(weir_recorder_close(self->recorder));
    destroy_plan(self->plan);
}

void record_sample(int32_t rank_count, int64_t steps) {
    recording sample = start_recording(sample_plan("x", rank_count), (weir_recorder_params){0});
    simulation_run(&sample.run, steps);
    stop_recording(&sample);
}

void run_and_kill(void (*work)(void)) {
    (void)trace_path(""); // so that the child shares the folder
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        work();
        raise(SIGKILL);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

void hang_at_step_3(simulation *run) {
    simulation_run(run, 3);
    for (weir_id rank = 0; rank < 2; rank++) {
        for (int32_t call = 0; call < 3; call++) {
            simulation_begin(run, 2 * rank);
            simulation_end(run, rank * SAMPLE_TASKS + SAMPLE_CALL);
        }
        simulation_begin(run, 2 * rank + 1);
        simulation_end(run, rank * SAMPLE_TASKS + SAMPLE_INPUT);
        simulation_begin(run, 2 * rank + 1);
    }
    simulation_end(run, SAMPLE_FUSED);
    simulation_begin(run, 1);
}

weir_trace *open_trace(void) {
    weir_trace *trace;
    OK(weir_trace_open(trace_path(""), &trace));
    return trace;
}

const char *summaries(const weir_findings *findings) {
    weir_text text = {0};
    WEIR_EACH (const weir_finding, finding, *findings)
        weir_text_printf(&text, "%s\n", finding->summary);
    return finish(&text);
}

static int append_row(void *data, int count, char **cells, char **names) {
    (void)names;
    weir_text *text = data;
    for (int i = 0; i < count; i++)
        weir_text_printf(text, "%s%s",
                         i              ? "|"
                         : text->length ? " "
                                        : "",
                         cells[i] ? cells[i] : "NULL");
    return 0;
}

const char *sql(const char *statement) {
    sqlite3 *db;
    weir_text text = {0};
    if (sqlite3_open(trace_path(""), &db) != SQLITE_OK ||
        sqlite3_exec(db, statement, append_row, &text, NULL) != SQLITE_OK)
        fail_at(__FILE__, __LINE__, "%s: %s", statement, sqlite3_errmsg(db));
    sqlite3_close(db);
    return finish(&text);
}

const char *folder_listing(void) {
    struct dirent **entries;
    int count = scandir(scratch_path(""), &entries, NULL, alphasort);
    REQUIRE(count >= 0);
    weir_text text = {0};
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            weir_text_printf(&text, "%s%s", text.length ? " " : "", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return finish(&text);
}

void copy_file(const char *from, const char *to) {
    weir_bytes bytes;
    OK(weir_file_read(test_arena(), from, &bytes));
    OK(weir_file_write(to, &bytes, 1));
}
