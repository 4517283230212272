// Plants one fault in a run of a random job, and says what the diagnosis must be. Nothing of that
// reaches the trace.
#ifndef WEIR_TESTS_FAULTS_PLANTING_H
#define WEIR_TESTS_FAULTS_PLANTING_H

#include "analysis/diagnose.h"
#include "tests/api/random_graph.h"

#define TRIAL_STEPS 6
#define ANY_OP "*"

typedef struct {
    const char *kind;
    unsigned culprits; // a bit for each rank
    int64_t step;
    weir_label op; // empty for none; ANY_OP where the order of threads decides among several
} verdict;

typedef struct planter planter;

// What the ranks of one run share.
typedef struct {
    const planter *fault; // NULL in a healthy run
    uint64_t seed;
    int32_t rank_count, rank; // `rank` and `step` are where the fault goes, if it can choose
    int64_t step;
    const char *trace;
    verdict expected; // set by one rank
    weir_context *_Atomic rank_0;
    weir_diagnosis live; // of a stall, while it lasted
} trial;

// One rank's side. The random job ends with `larger`, which all-reduces two tensors over all the
// ranks and is assigned to a variable, so that no rank can go on without the others.
typedef struct {
    trial *all;
    weir_context *context;
    int32_t rank;
    weir_random random; // gives the same numbers on every rank
    random_graph built;
    weir_graph *other; // a second graph, called after it
    weir_graph_options options;
    weir_tensor *inputs[RANDOM_INPUTS], *outputs[RANDOM_OUTPUTS];
} player;

// The hooks are optional. The first two run on every rank, and the others on the chosen one.
struct planter {
    const char *name;
    weir_error *(*build)(player *own);
    // Returns false if the plan has no place for the fault; the trial then takes another seed.
    bool (*edit)(weir_plan *plan, weir_random *random, verdict *expected);
    void (*load)(player *own);
    // In place of the chosen step's calls. `done` ends the rank's program.
    weir_error *(*step)(player *own, bool *done);
    bool stalls, measures;
};

extern const planter program_faults[], plan_faults[];
extern const int32_t program_fault_count, plan_fault_count;

weir_error *call_job(player *own, int64_t step);
weir_error *call_other(player *own, int64_t step);
// The chosen rank if most ranks can outvote it, and otherwise none.
unsigned outvoted(int32_t rank, int32_t rank_count);
weir_label op_of(const weir_plan *plan, const weir_task *task);
weir_diagnosis diagnose_path(weir_arena *arena, const char *path);

#endif
