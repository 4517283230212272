// A user's first program, built against an installation.
#include <stdio.h>
#include <weir/weir.h>

int main(void) {
    weir_context *context = NULL;
    weir_error *error = weir_context_create(NULL, &context);
    error = error ? error : weir_context_close(context);
    puts(error ? weir_error_message(error) : weir_version());
    return error != NULL;
}
