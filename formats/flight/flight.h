// Reads PyTorch Flight Recorder dumps, one file a rank, as a trace with collectives and no graph.
#ifndef WEIR_FORMATS_FLIGHT_FLIGHT_H
#define WEIR_FORMATS_FLIGHT_FLIGHT_H

#include "store/trace.h"

// Whether the first bytes of a file are those of a dump, or of any pickle, so that opening it says
// what is wrong.
bool weir_flight_recognize(weir_bytes start);
// The path is a folder of dumps, or one dump, which stands for all that have its prefix. What the
// dumps lack is among the trace's warnings.
WEIR_MUST_USE weir_error *weir_flight_open(const char *path, weir_trace **out);

#endif
