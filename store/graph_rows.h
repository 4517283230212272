// Stores a job and its plan: whole, as protobuf, and spread over tables for the views.
#ifndef WEIR_STORE_GRAPH_ROWS_H
#define WEIR_STORE_GRAPH_ROWS_H

#include "store/rows.h"

// `protobuf` encodes the job and the plan, which may be NULL. The caller holds a transaction.
WEIR_MUST_USE weir_error *weir_describe_graph(weir_db *db, weir_graph_key key, weir_bytes protobuf,
                                              const weir_job *job, const weir_plan *plan);
WEIR_MUST_USE weir_error *weir_describe_encoded_graph(weir_db *db, weir_graph_key key,
                                                      weir_bytes protobuf);

#endif
