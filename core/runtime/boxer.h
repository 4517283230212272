// Slices, transfers and collectives all come down to the same thing: send some regions of a tensor,
// receive others, and copy or add them into the result in a fixed order. That happens in host
// memory; a device's tensors are staged through it.
#ifndef WEIR_CORE_RUNTIME_BOXER_H
#define WEIR_CORE_RUNTIME_BOXER_H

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
};

// meet.c
WEIR_MUST_USE weir_error *weir_fire_boxer(weir_worker *worker, weir_actor *actor,
                                          const weir_firing_event *firing);

#endif
