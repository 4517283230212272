// Starting threads.
#ifndef WEIR_CORE_BASE_THREAD_H
#define WEIR_CORE_BASE_THREAD_H

#include <pthread.h>

#include "core/base/error.h"

// `name`, of at most 15 bytes, is what debuggers, `top` and the error show.
WEIR_MUST_USE weir_error *weir_thread_start(const char *name, void *(*body)(void *), void *data,
                                            pthread_t *out);
// The same with all signals blocked, which leaves them to the program's own threads.
WEIR_MUST_USE weir_error *weir_thread_start_deaf(const char *name, void *(*body)(void *),
                                                 void *data, pthread_t *out);

#endif
