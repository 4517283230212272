#include "core/base/thread.h"

#include <signal.h>
#include <string.h>

weir_error *weir_thread_start(const char *name, void *(*body)(void *), void *data, pthread_t *out) {
    int problem = pthread_create(out, NULL, body, data);
    if (problem)
        return weir_fail(WEIR_NO_MEMORY, "cannot start the thread \"%s\": %s", name,
                         strerror(problem));
    pthread_setname_np(*out, name);
    return NULL;
}

weir_error *weir_thread_start_deaf(const char *name, void *(*body)(void *), void *data,
                                   pthread_t *out) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    weir_error *error = weir_thread_start(name, body, data, out);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}
