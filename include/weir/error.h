// Errors are values. A function that can fail returns NULL on success, or an error that the caller
// owns. Nothing in Weir aborts on bad input.
#ifndef WEIR_ERROR_H
#define WEIR_ERROR_H

#include "weir/export.h"

typedef struct weir_error weir_error;
typedef struct weir_finding weir_finding;

// Later releases may add codes; the numbers never change.
typedef enum {
    WEIR_OK = 0,
    WEIR_INVALID = 1,     // a wrong argument, or a call at the wrong time
    WEIR_BAD_FILE = 2,    // a file's content is malformed
    WEIR_IO = 3,          // the system refused to read or write
    WEIR_UNSUPPORTED = 4, // valid, but this build or device cannot do it
    WEIR_LIMIT = 5,       // past a documented limit
    WEIR_NO_MEMORY = 6,
    WEIR_DEVICE = 7,  // a backend or a transport failed
    WEIR_FINDING = 8, // a diagnosed fault: see weir_error_finding
    WEIR_CANCELLED = 9,
} weir_code;

// A place in the caller's program. A NULL file means unknown.
typedef struct {
    const char *file;
    int line;
} weir_source;

#define WEIR_HERE ((weir_source){__FILE__, __LINE__})

// Returns from the calling function with the error, if the expression gives one.
#define WEIR_TRY(expression)                                                                       \
    do {                                                                                           \
        weir_error *weir_try_error = (expression);                                                 \
        if (weir_try_error)                                                                        \
            return weir_try_error;                                                                 \
    } while (0)

// All of these accept NULL, which is success. What they return lives as long as the error.
WEIR_API weir_code weir_error_code(const weir_error *error);
WEIR_API const char *weir_error_message(const weir_error *error);
// The line of the caller's program that is at fault, where one is known.
WEIR_API weir_source weir_error_source(const weir_error *error);
// NULL unless the code is WEIR_FINDING.
WEIR_API const weir_finding *weir_error_finding(const weir_error *error);
WEIR_API void weir_error_free(weir_error *error);

#endif
