// The names that the manual's fragments of C take for granted.
#include <weir/weir.h>

extern weir_context *context;
extern weir_graph *graph;
extern weir_tensor *batch, *labels, *logits, *loss, *x;
extern const float *values;
