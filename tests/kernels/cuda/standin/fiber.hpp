// Stacks that take turns within one thread.
#ifndef WEIR_TESTS_KERNELS_CUDA_STANDIN_FIBER_HPP
#define WEIR_TESTS_KERNELS_CUDA_STANDIN_FIBER_HPP

#include <stddef.h>
#include <ucontext.h>

// Zeroed, it stands for the thread's own stack.
struct Fiber {
#ifdef __x86_64__
    void *stack_pointer; // swapcontext makes a system call, which would be most of a kernel's time
#else
    ucontext_t context;
#endif
    const void *stack;
    size_t stack_bytes;
};

// `body` never returns. The stack lasts as long as the process. False if there is no memory.
bool fiber_create(Fiber &fiber, void (*body)());
// The first thing that a body does.
void fiber_started();
void fiber_switch(Fiber &from, Fiber &to);

#endif
