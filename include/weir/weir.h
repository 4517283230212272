// The whole public API. docs/api.md is the guide to it.
#ifndef WEIR_WEIR_H
#define WEIR_WEIR_H

#include "weir/context.h"
#include "weir/custom.h"
#include "weir/finding.h"
#include "weir/graph.h"
#include "weir/ops.h"
#include "weir/tensor.h"
#include "weir/train.h"

#endif
