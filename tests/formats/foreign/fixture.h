// Opening other programs' files as a user does, and looking at what is found in them.
#ifndef WEIR_TESTS_FORMATS_FOREIGN_FIXTURE_H
#define WEIR_TESTS_FORMATS_FOREIGN_FIXTURE_H

#include "analysis/diagnose.h"
#include "api/inspect.h"
#include "tests/support/test.h"

weir_trace *inspected(const char *path);
// The results last until the test ends.
weir_diagnosis diagnosed(const char *path);
weir_diagnosis diagnosed_with(const char *path, const weir_shaping *shaping);
// "stuck-rank 1 5; dead-rank 2", or "" if there are none.
const char *verdicts(const weir_findings *findings);
// The culprits of all of them: "1 2 5".
const char *culprits(const weir_findings *findings);

// Writes a file in the test's folder, and returns its path.
const char *written(const char *name, const void *bytes, size_t size);
weir_bytes contents_of(const char *path);
// A path in the folder of files that are too large for the project, or not its own: WEIR_TEST_DATA,
// or else ../shared/data. If it is not there, reports the test as skipped and returns NULL.
const char *outside_data(const char *relative);

#endif
