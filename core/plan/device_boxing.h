// Slices, transfers and collectives that stay in a device's memory. Like all of a backend's work,
// they are only put on a queue. Without these, boxing goes through the host.
#ifndef WEIR_CORE_PLAN_DEVICE_BOXING_H
#define WEIR_CORE_PLAN_DEVICE_BOXING_H

#include <stdatomic.h>

#include "core/comm/comm.h"
#include "core/plan/backend.h"

// The devices of some ranks, connected. A backend casts it to and from its own type.
typedef struct weir_circle weir_circle;

// What would-be members tell each other.
typedef struct {
    uint8_t device[16];      // equal for ranks that share a device, and those cannot be connected
    uint8_t invitation[128]; // the first member's counts
} weir_introduction;

// A plain tensor that holds a region of a logical one.
typedef struct {
    void *data;
    const weir_region *region;
} weir_held_region;

struct weir_device_boxing {
    // As weir_region_move. With no data to move from, the part is all of `to`, and gets zeros.
    weir_error *(*move)(weir_queue *queue, weir_held_region to, weir_held_region from,
                        const weir_region *part, bool add);

    weir_error *(*introduce)(weir_device *device, bool invites, weir_introduction *out);
    // All the members call it, with their ranks ascending. `stop` is the same each time
    // and outlives the device. Once it is set, all work that waits for other members is ended.
    weir_error *(*connect)(weir_device *device, const weir_introduction *first, weir_ids members,
                           int32_t rank, const atomic_bool *stop, weir_circle **out);
    // Waits for nobody. With `abandon`, it is as if `stop` were set.
    void (*disconnect)(weir_circle *circle, bool abandon);

    // Every member makes its matching call, and all of a rank's are on one queue. A circle's
    // failure is reported by that queue's `wait`. The ends' channels are not used.
    weir_error *(*exchange)(weir_queue *queue, weir_circle *circle, const weir_message *ends,
                            int32_t count);
    weir_error *(*all_reduce)(weir_queue *queue, weir_circle *circle, const weir_view *inputs,
                              const weir_view *outputs, int32_t count);
};

#endif
