// A block's threads run one after another, each until it ends or must wait for others. Only one
// that waits needs a fiber to itself.
#include "tests/kernels/cuda/standin/emulator.h"

#include <map>
#include <mutex>

#include "tests/kernels/cuda/standin/fiber.hpp"
#include "tests/kernels/cuda/standin/kernel.hpp"

emulator::Index threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr uint32_t MOST_THREADS = 1024, WARP = 32;

struct Kernel {
    emulator::Function function;
    emulator::Caller caller;
    size_t params_bytes;
};

std::mutex kernels_lock;

std::map<const void *, Kernel> &kernels() {
    static std::map<const void *, Kernel> all;
    return all;
}

// Threads meet here, again and again.
struct Meeting {
    uint32_t arrived, round;
};

struct Warp {
    Meeting meeting;
    uint64_t values[2][WARP]; // by round, since a lane may be one ahead of another
};

// A fiber, and what its thread waits for.
struct Seat {
    Fiber fiber;
    const Meeting *awaited; // NULL if it has no thread
    uint32_t round, thread;
};

struct {
    Kernel kernel;
    const void *params;
    bool backwards;
    const char *fault;

    uint32_t started, ended;
    Meeting barrier;
    Warp warps[MOST_THREADS / WARP];

    Fiber scheduler;
    Seat seats[MOST_THREADS];
    Seat *current;
} block;

void end_round(Meeting &meeting) {
    meeting.arrived = 0;
    meeting.round++;
}

// A thread that has ended counts as having reached every barrier.
void release_barrier() {
    if (block.barrier.arrived > 0 && block.barrier.arrived + block.ended == blockDim.x)
        end_round(block.barrier);
}

void run_threads() {
    fiber_started();
    for (;;) {
        while (block.started < blockDim.x) {
            threadIdx.x = block.backwards ? blockDim.x - 1 - block.started : block.started;
            block.started++;
            block.kernel.caller(block.kernel.function, block.params);
            block.ended++;
            release_barrier();
        }
        fiber_switch(block.current->fiber, block.scheduler);
    }
}

void wait_for(const Meeting &meeting, uint32_t round) {
    if (meeting.round != round)
        return;
    Seat &seat = *block.current;
    seat.awaited = &meeting;
    seat.round = round;
    seat.thread = threadIdx.x;
    fiber_switch(seat.fiber, block.scheduler);
}

void resume(Seat &seat) {
    seat.awaited = nullptr;
    threadIdx.x = seat.thread;
    block.current = &seat;
    fiber_switch(block.scheduler, seat.fiber);
}

const char *run_block() {
    block.started = block.ended = 0;
    uint32_t seats = 0;
    for (; block.started < blockDim.x; seats++) {
        Seat &seat = block.seats[seats];
        if (!seat.fiber.stack && !fiber_create(seat.fiber, run_threads))
            return "the emulator has no memory for a stack";
        resume(seat);
    }
    for (bool moved = true; moved && block.ended < blockDim.x;) {
        moved = false;
        for (Seat *seat = block.seats; seat < block.seats + seats; seat++)
            if (seat->awaited && seat->awaited->round != seat->round) {
                resume(*seat);
                moved = true;
            }
    }
    return block.ended < blockDim.x
               ? "threads wait at a barrier or a shuffle that others never reach"
               : block.fault;
}

} // namespace

const void *emulator::enroll(Function kernel, Caller caller, size_t params_bytes) {
    std::lock_guard<std::mutex> held(kernels_lock);
    const void *address = reinterpret_cast<const void *>(kernel);
    kernels()[address] = {kernel, caller, params_bytes};
    return address;
}

void emulator::barrier() {
    uint32_t round = block.barrier.round;
    block.barrier.arrived++;
    release_barrier();
    wait_for(block.barrier, round);
}

uint64_t emulator::exchange(uint32_t mask, uint64_t value, uint32_t source) {
    Warp &warp = block.warps[threadIdx.x / WARP];
    uint32_t round = warp.meeting.round;
    if (mask != ~0U)
        block.fault = "the emulator shuffles over whole warps only";
    warp.values[round % 2][threadIdx.x % WARP] = value;
    if (++warp.meeting.arrived == WARP)
        end_round(warp.meeting);
    wait_for(warp.meeting, round);
    return warp.values[round % 2][source];
}

static Kernel find(const void *kernel) {
    std::lock_guard<std::mutex> held(kernels_lock);
    auto found = kernels().find(kernel);
    return found == kernels().end() ? Kernel{} : found->second;
}

size_t emulator_params_bytes(const void *kernel) {
    return find(kernel).params_bytes;
}

const char *emulator_run(const void *kernel, const void *params, uint32_t blocks, uint32_t threads,
                         bool backwards) {
    block.kernel = find(kernel);
    block.params = params;
    block.backwards = backwards;
    gridDim.x = blocks;
    blockDim.x = threads;
    // Threads that were left waiting cannot be taken back, so a fault is for good.
    for (uint32_t i = 0; i < blocks && !block.fault; i++) {
        blockIdx.x = backwards ? blocks - 1 - i : i;
        block.fault = run_block();
    }
    return block.fault;
}
