#include "core/comm/mailbox.h"

#include <stdlib.h>
#include <string.h>

weir_letter *weir_letter_new(int32_t kind, const void *bytes, size_t size) {
    weir_letter *letter = malloc(sizeof *letter + size + 1);
    if (!letter)
        return NULL;
    *letter = (weir_letter){.kind = kind, .size = size};
    if (bytes && size > 0)
        memcpy(letter->bytes, bytes, size);
    letter->bytes[size] = '\0';
    return letter;
}

void weir_mailbox_init(weir_mailbox *mailbox) {
    *mailbox = (weir_mailbox){0};
    pthread_mutex_init(&mailbox->lock, NULL);
    weir_cond_init(&mailbox->arrived);
}

void weir_mailbox_destroy(weir_mailbox *mailbox) {
    while (mailbox->first) {
        weir_letter *next = mailbox->first->next;
        free(mailbox->first);
        mailbox->first = next;
    }
    pthread_cond_destroy(&mailbox->arrived);
    pthread_mutex_destroy(&mailbox->lock);
}

void weir_mailbox_put(weir_mailbox *mailbox, weir_letter *letter) {
    letter->next = NULL;
    pthread_mutex_lock(&mailbox->lock);
    *(mailbox->first ? &mailbox->last->next : &mailbox->first) = letter;
    mailbox->last = letter;
    pthread_cond_signal(&mailbox->arrived);
    pthread_mutex_unlock(&mailbox->lock);
}

bool weir_mailbox_take(weir_mailbox *mailbox, int64_t deadline, weir_letter **out) {
    pthread_mutex_lock(&mailbox->lock);
    while (!mailbox->first && !mailbox->shut && weir_now() < deadline)
        weir_cond_wait(&mailbox->arrived, &mailbox->lock, deadline);
    bool open = !mailbox->shut;
    *out = open ? mailbox->first : NULL;
    if (*out)
        mailbox->first = (*out)->next;
    pthread_mutex_unlock(&mailbox->lock);
    return open;
}

void weir_mailbox_shut(weir_mailbox *mailbox) {
    pthread_mutex_lock(&mailbox->lock);
    mailbox->shut = true;
    pthread_cond_signal(&mailbox->arrived);
    pthread_mutex_unlock(&mailbox->lock);
}
