#include "tests/kernels/cuda/standin/fiber.hpp"

#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

constexpr size_t STACK_BYTES = size_t(256) << 10;

#ifdef __x86_64__
extern "C" void fiber_swap_stacks(void **save, void *load);
constexpr int SAVED_REGISTERS = 6;
asm(R"(
    .pushsection .text
    .hidden fiber_swap_stacks
    .globl fiber_swap_stacks
fiber_swap_stacks:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");
#endif

bool fiber_create(Fiber &fiber, void (*body)()) {
    void *stack =
        mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED)
        return false;
    fiber.stack = stack;
    fiber.stack_bytes = STACK_BYTES;
#ifdef __x86_64__
    // As if `body` were about to be returned to, with the alignment that a call would give it.
    void **top = static_cast<void **>(stack) + STACK_BYTES / sizeof(void *) - 2;
    *top = reinterpret_cast<void *>(body);
    fiber.stack_pointer = top - SAVED_REGISTERS;
#else
    getcontext(&fiber.context);
    fiber.context.uc_stack = {stack, 0, STACK_BYTES};
    makecontext(&fiber.context, body, 0);
#endif
    return true;
}

// The thread's own stack differs from one thread to the next, so ASan is asked for it each time.
static Fiber *left;

static void arrived([[maybe_unused]] void *fake_stack) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(fake_stack, &left->stack, &left->stack_bytes);
#endif
}

void fiber_started() {
    arrived(nullptr);
}

void fiber_switch(Fiber &from, Fiber &to) {
    void *fake_stack = nullptr;
    left = &from;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&fake_stack, to.stack, to.stack_bytes);
#endif
#ifdef __x86_64__
    fiber_swap_stacks(&from.stack_pointer, to.stack_pointer);
#else
    swapcontext(&from.context, &to.context);
#endif
    arrived(fake_stack);
}
