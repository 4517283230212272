// A job, perhaps with its plan and its weights, as read from any file that holds one.
#ifndef WEIR_API_MODEL_H
#define WEIR_API_MODEL_H

#include "api/shaping.h"
#include "core/passes/compile.h"
#include "formats/import.h"

typedef struct {
    weir_arena arena;
    weir_job *job;
    weir_plan *plan;              // NULL unless the file had one, or weir_model_plan made it
    weir_arrays weights;          // one for each variable, in order; empty unless asked for
    WEIR_VEC(const char *) notes; // sentences for the user
    weir_import foreign;          // has a `format` if the job and the plan are another framework's
} weir_model;

typedef enum {
    WEIR_WITHOUT_WEIGHTS,
    WEIR_WITH_WEIGHTS,
    WEIR_WITH_ANY_WEIGHTS, // a saved job may lack its file of weights
} weir_weights_wanted;

// The content decides what the file is; of a trace, it takes the first job. It applies the device,
// the shapes, the loss and, to a plan, the slots. Errors name the path.
WEIR_MUST_USE weir_error *weir_model_open(const char *path, const weir_shaping *shaping,
                                          weir_weights_wanted wanted, weir_model **out);
void weir_model_close(weir_model *model);
// Frees the weights and the notes, once graphs have their own copies.
void weir_model_drop_weights(weir_model *model);

// Replaces the job with what weir_job_reshape makes of it.
WEIR_MUST_USE weir_error *weir_model_spread(weir_model *model, const weir_shaping *shaping);
// Compiles it unless it has a plan. If its device is not on this machine, the plan has no fusion.
WEIR_MUST_USE weir_error *weir_model_plan(weir_model *model, const weir_shaping *shaping);

// Compiles a job with its slots changed, as all callers do.
WEIR_MUST_USE weir_error *weir_plan_job(const weir_job *job, weir_device *device,
                                        int32_t rank_count, int32_t own_rank,
                                        const weir_graph_options *options,
                                        weir_slot_overrides slots, weir_plan **out);

// reshape.c
#define WEIR_TARGET_NAME "target"
#define WEIR_LOSS_NAME "loss"
// Adds that input and that output after the job's others.
WEIR_MUST_USE weir_error *weir_job_add_loss(weir_job *job, weir_loss loss);
// Spreads the job over ranks, trains on its last output and cuts it into micro-batches, as far as
// the shaping asks. The optimizer's state comes after the other variables. Sets `out` to NULL if
// there is nothing to do.
WEIR_MUST_USE weir_error *weir_job_reshape(const weir_job *job, const weir_shaping *shaping,
                                           int32_t rank_count, weir_job **out);
// The last of those alone.
WEIR_MUST_USE weir_error *weir_job_cut_as_asked(const weir_job *job,
                                                const weir_graph_options *options, weir_job **out);

// files.c
// Writes the job, its plan unless NULL, and beside them the weights unless there are none.
WEIR_MUST_USE weir_error *weir_save_job(const char *path, const weir_job *job,
                                        const weir_plan *plan, const weir_arrays *weights);
// A graph, ready to compile, that borrows the model and the shaping. Ranks may share them.
WEIR_MUST_USE weir_error *weir_graph_adopt(weir_context *context, const weir_model *model,
                                           const weir_shaping *shaping, weir_graph **out);

#endif
