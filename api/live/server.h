// The child's end of api/live.h: a thread that works a gate as its parent says.
#ifndef WEIR_API_LIVE_SERVER_H
#define WEIR_API_LIVE_SERVER_H

#include "api/handles.h"

typedef struct weir_live_server weir_live_server;

WEIR_MUST_USE weir_error *weir_live_server_open(int descriptor, weir_live_server **out);
// Each rank calls it before it compiles its graph.
void weir_live_server_attach(weir_live_server *server, weir_context *context);
// After the ranks have closed. Returns whether the trace is a temporary one whose owner has died.
// Accepts NULL.
bool weir_live_server_close(weir_live_server *server);

#endif
