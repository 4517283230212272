// A rank's incoming control messages. Any thread may put; one takes.
#ifndef WEIR_CORE_COMM_MAILBOX_H
#define WEIR_CORE_COMM_MAILBOX_H

#include <stdbool.h>
#include <stddef.h>

#include "core/base/clock.h"

// One allocation, freed with free().
typedef struct weir_letter {
    struct weir_letter *next;
    int32_t from, to;
    int32_t kind; // from 0 to 255
    size_t size;
    _Alignas(max_align_t) uint8_t bytes[];
} weir_letter;

// Copies the bytes unless they are NULL; a NUL follows them. NULL when memory runs out.
weir_letter *weir_letter_new(int32_t kind, const void *bytes, size_t size);

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t arrived;
    weir_letter *first, *last;
    bool shut;
} weir_mailbox;

void weir_mailbox_init(weir_mailbox *mailbox);
void weir_mailbox_destroy(weir_mailbox *mailbox);
// Takes the letter over.
void weir_mailbox_put(weir_mailbox *mailbox, weir_letter *letter);
// Sets `out` to the oldest letter, or to NULL at the deadline. Returns false once it is shut.
bool weir_mailbox_take(weir_mailbox *mailbox, int64_t deadline, weir_letter **out);
void weir_mailbox_shut(weir_mailbox *mailbox);

#endif
