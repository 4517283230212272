// Makes calls fail from outside the product: the linker diverts Weir's own (see meson.build), and
// SQLite is given an allocator and system calls. It also knows what has not been given back.
#ifndef WEIR_TESTS_SWEEPS_FAULTS_H
#define WEIR_TESTS_SWEEPS_FAULTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    FAULT_ALLOCATION,        // of memory, a mapping or a thread
    FAULT_SQLITE_ALLOCATION, // if it persists, Weir's own fail from then on too
    FAULT_WRITE,             // creating, growing, writing, syncing or renaming a file
    FAULT_SEND,              // an exchange of tensors
} fault_kind;

#define FAULT_SEND_MESSAGE "the link is down"

// It may lie in memory that processes share, and then counts the calls of them all.
typedef struct {
    fault_kind kind;
    bool persists;
    int64_t nth;           // the call that fails, from 1
    _Atomic int64_t calls; // of its kind, so far
} fault;

// SQLite must have no connection open.
void faults_install(void);
// Until faults_disarm, this process's calls count, and fail as `armed` says.
void faults_arm(fault *armed);
void faults_disarm(void);
// How many of the blocks, mappings and threads that Weir made while it was armed are still there.
int64_t faults_still_held(void);

#endif
