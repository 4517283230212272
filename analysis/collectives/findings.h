// The diagnosis of collectives.
#ifndef WEIR_ANALYSIS_COLLECTIVES_FINDINGS_H
#define WEIR_ANALYSIS_COLLECTIVES_FINDINGS_H

#include "analysis/findings/findings.h"

// Adds a finding or a warning for each cause of the grid. Of a native run it reads only the last
// steps, and speaks only where nothing is found so far and the table leaves no doubt.
weir_finder weir_find_collective_faults;

#endif
