// The plan under construction, shared by the files of the compiler.
//
// Tasks are added in one order for all ranks, in which every task follows those it reads from and
// a meeting's members are side by side. Each stream keeps that order, which is why a compiled plan
// cannot deadlock.
#ifndef WEIR_CORE_PASSES_BUILDER_H
#define WEIR_CORE_PASSES_BUILDER_H

#include "core/passes/compile.h"
#include "core/plan/spec.h"

// Transfers between placements, and the reduction of gradients, have streams of their own, so that
// they overlap with compute. Where devices exchange data themselves, all meetings go on the stream
// of the reductions, since a device must take part in them in one order.
typedef enum {
    WEIR_ON_CALLER,
    WEIR_ON_RECEIVE,
    WEIR_ON_COMPUTE,
    WEIR_ON_REDUCE,
    WEIR_ON_SEND,
    WEIR_ON_PULL,
    WEIR_STREAM_ROLES,
} weir_stream_role;

// A value as it lies on one placement with one SBP.
typedef struct weir_holding {
    weir_use use;
    weir_id *registers; // one for each of weir_builder_ranks(use.placement)
    struct weir_holding *next;
} weir_holding;

typedef struct {
    weir_id converted[WEIR_LAYOUT_COUNT]; // this register in another layout, plus one; or 0
    weir_id may_replace;                  // a register whose memory it may take over, or WEIR_NONE
} weir_register_notes;

typedef struct {
    weir_id streams[WEIR_STREAM_ROLES];
    weir_id call;
} weir_rank_notes;

typedef struct {
    weir_arena scratch;
    const weir_job *job;
    const weir_compile_params *params;
    weir_plan *plan;
    weir_ids ranks; // all that run the job
    weir_rank_notes *rank_notes;
    weir_holding **holdings; // for each value; the first is as its producer makes it
    WEIR_VEC(weir_register_notes) register_notes;
    weir_map names; // those that the compiler made up
    struct weir_buckets *buckets;
} weir_builder;

weir_ids weir_builder_ranks(const weir_builder *builder, weir_id placement);
// The holding's register on a rank, or WEIR_NONE.
weir_id weir_holding_register(const weir_builder *builder, const weir_holding *holding,
                              int32_t rank);
// A new holding of the value, whose registers are yet to be set.
WEIR_MUST_USE weir_error *weir_builder_hold(weir_builder *builder, weir_use use,
                                            weir_holding **out);

// A name that no op, tensor or earlier such name has.
WEIR_MUST_USE WEIR_PRINTF(3, 4) weir_error *weir_builder_name(weir_builder *builder,
                                                              const char **out, const char *format,
                                                              ...);

WEIR_MUST_USE weir_error *weir_check_task_count(int64_t tasks);
// Appends the task to the plan and to its stream.
WEIR_MUST_USE weir_error *weir_builder_task(weir_builder *builder, weir_task task,
                                            weir_stream_role role, weir_id *out);
// Adds a register, with one slot unless it says otherwise. `producer` may be WEIR_NONE.
WEIR_MUST_USE weir_error *weir_builder_register(weir_builder *builder, weir_id producer,
                                                weir_register reg, weir_id *out);
// A plain data register for the rank's piece.
weir_register weir_builder_piece(const weir_builder *builder, const char *name, weir_use use,
                                 int32_t rank);
WEIR_MUST_USE weir_error *weir_builder_read(weir_builder *builder, weir_id task, weir_id reg);
// A list of the one node, in the plan's arena.
WEIR_MUST_USE weir_error *weir_builder_nodes(weir_builder *builder, weir_id node, weir_ids *out);

// Replaces `reg` with a register that holds the same in the layout, converting it if none does.
WEIR_MUST_USE weir_error *weir_builder_relayout(weir_builder *builder, weir_id node,
                                                weir_layout layout, weir_id *reg);

// The same for a reader on another stream than compute, which needs it plain. A variable that is
// updated is copied, since only that stream's order protects it.
WEIR_MUST_USE weir_error *weir_builder_export(weir_builder *builder, weir_id node, weir_id *reg);

// fuse.c: for each node, the chain of nodes that ends with it; empty if it is inside a chain.
WEIR_MUST_USE weir_error *weir_fuse(weir_builder *builder, weir_ids **chains);
// order.c: the nodes that end chains with kernels, in the order in which to lower them.
WEIR_MUST_USE weir_error *weir_order_chains(weir_builder *builder, const weir_ids *chains,
                                            weir_ids *out);
// kernels.c: the compute tasks of one chain.
WEIR_MUST_USE weir_error *weir_lower_chain(weir_builder *builder, weir_ids chain);
// boxing.c: the value as `node` needs it, boxed unless it already lies so.
WEIR_MUST_USE weir_error *weir_box(weir_builder *builder, weir_id node, weir_use wanted,
                                   const weir_holding **out);
// The name of the value as it lies after boxing within its placement.
WEIR_MUST_USE weir_error *weir_boxed_name(weir_builder *builder, weir_use use, const char **name);
// buckets.c: finds the partial sums that only the update needs whole.
WEIR_MUST_USE weir_error *weir_buckets_open(weir_builder *builder);
// Puts a value that has just been made into its bucket, if it is one of those.
WEIR_MUST_USE weir_error *weir_buckets_offer(weir_builder *builder, weir_id value);
// Reduces the bucket that the value waits in, if any.
WEIR_MUST_USE weir_error *weir_buckets_flush(weir_builder *builder, weir_id value);
// schedule.c: in a linked plan with micro-batches, repeats their tasks in the streams and gives
// registers the slots that this order needs.
WEIR_MUST_USE weir_error *weir_schedule_micro_batches(weir_builder *builder);
// Sets the grains and tokens of a linked plan that has all its tasks.
void weir_balance_rates(weir_plan *plan);
// slices.c: any change of placement and SBP, by sending each rank the parts that it needs.
WEIR_MUST_USE weir_error *weir_box_by_slices(weir_builder *builder, weir_ids node, const char *name,
                                             const weir_holding *from, weir_holding *to);

#endif
