// The sample programs that the welcome page offers. Each is run to record a trace.
#ifndef WEIR_GUI_SAMPLES_H
#define WEIR_GUI_SAMPLES_H

#include <gio/gio.h>

typedef struct {
    const char *program; // within the folder of samples
    const char *title, *about;
    const char *record; // as WEIR_RECORD takes it
    const char *flags;  // with spaces between them
} weir_sample;

// Ends with a zeroed entry.
extern const weir_sample weir_samples[];

// NULL if it is not in the build tree of this program. Free it with g_free.
char *weir_sample_program(const weir_sample *sample);
// Gives the path of the trace, which is in the user's cache. Cancelling ends the program.
void weir_sample_record(const weir_sample *sample, GCancellable *cancellable,
                        GAsyncReadyCallback done, gpointer data);
char *weir_sample_record_finish(GAsyncResult *result, GError **error);

#endif
