// Printing, as text and as JSON. Names come from files, so they are made safe for both.
#ifndef WEIR_CLI_REPORT_H
#define WEIR_CLI_REPORT_H

#include <json.h>
#include <stdio.h>

#include "analysis/diagnose.h"

// Like fprintf, but control characters other than newlines cannot reach the terminal.
WEIR_PRINTF(2, 3) void weir_say(FILE *to, const char *format, ...);
// Whether the stream is a terminal that may be redrawn and coloured.
bool weir_is_terminal(FILE *stream);

// Invalid UTF-8 becomes U+FFFD.
json_object *weir_json_text(const char *text);
// Prints the object on standard output, and frees it.
WEIR_MUST_USE weir_error *weir_json_print(json_object *object);

// Adds "findings" and "warnings" to the object and prints it; or, with NULL, prints them as text.
WEIR_MUST_USE weir_error *weir_report_diagnosis(json_object *object,
                                                const weir_diagnosis *diagnosis);

#endif
