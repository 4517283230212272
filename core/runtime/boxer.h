// Slices, transfers and collectives all come down to the same thing: send some regions of a tensor,
// receive others, and copy or add them into the result in a fixed order. That happens on the
// device if its backend can box and the ranks' devices can be connected; otherwise in host memory.
#ifndef WEIR_CORE_RUNTIME_BOXER_H
#define WEIR_CORE_RUNTIME_BOXER_H

#include "core/plan/device_boxing.h"
#include "core/runtime/actors.h"

// A region that goes to a peer or comes from one, or that this rank already has.
typedef struct {
    int32_t peer;    // WEIR_NONE: it is in the operand `operand`
    int32_t operand; // that a send, or a term of this rank's own, reads; or that is received into
    int32_t result;  // the operand that a term goes into
    weir_region part;
    bool add;
    // Its place within the operand if it is one stretch there and can go straight; otherwise -1.
    int64_t offset;
    char *staging;
} weir_leg;

typedef WEIR_VEC(weir_leg) weir_legs;

typedef struct {
    weir_legs sends;
    weir_legs terms; // that make up the result, in order
} weir_phase;

// What two members of a meeting tell each other on entering it, before any data moves.
typedef struct {
    int64_t attempt; // the call that the step belongs to
    weir_step_numbers numbers;
    uint64_t type; // a hash of the meeting's, and of the other tensors in a bucket
    weir_id value;
    int32_t micro_batch;
    weir_meta part; // that the sender is about to send; no dtype if none
} weir_greeting;

typedef struct {
    int32_t rank;
    weir_greeting said, heard;
    weir_meta expected; // as heard.part
} weir_peer;

struct weir_boxer {
    weir_region *regions; // of the logical tensor that each operand holds
    bool zero_first;
    weir_phase phases[2];
    int32_t phase_count;
    WEIR_VEC(weir_peer) peers;
    int32_t channel;
    weir_message *ends; // room for any one exchange
    weir_ids members;   // of its meeting: ranks, ascending
    bool all_reduces;
    weir_circle *circle; // for a meeting on the device
};

// boxer.c: the bytes that its legs are staged in, and giving them that memory.
size_t weir_boxer_staging_bytes(const weir_boxer *boxer);
void weir_boxer_stage_at(weir_boxer *boxer, char *memory);

// circles.c, in this order while a runner loads, on all the ranks together.
// Decides for each boxer whether it works on the device or the host, and connects devices.
WEIR_MUST_USE weir_error *weir_circles_connect(weir_runner *runner);
// Once there are queues and memory: does each boxer's work on the device once, with whatever the
// registers hold, so that no connection is made and no kernel loaded during a step.
WEIR_MUST_USE weir_error *weir_circles_rehearse(weir_runner *runner);
void weir_circles_disconnect(weir_runner *runner, bool abandon);

// meet.c
// Exchanges the peers' greetings as they stand, and says whether all fit.
WEIR_MUST_USE weir_error *weir_boxer_swap_greetings(weir_comm *comm, weir_boxer *boxer, bool *fit);
// All that a firing does after the greeting.
WEIR_MUST_USE weir_error *weir_boxer_move_data(weir_worker *worker, const weir_actor *actor);
WEIR_MUST_USE weir_error *weir_fire_boxer(weir_worker *worker, weir_actor *actor,
                                          const weir_firing_event *firing);

#endif
