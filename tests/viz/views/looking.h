// Opening files, and looking at what a painter draws. All of it lasts until the test ends.
#ifndef WEIR_TESTS_VIZ_VIEWS_LOOKING_H
#define WEIR_TESTS_VIZ_VIEWS_LOOKING_H

#include "analysis/diagnose.h"
#include "tests/support/test.h"
#include "viz/ink.h"

weir_trace *opened(const char *path);
weir_findings findings_of(weir_trace *trace);
// On a fresh image of the light theme's ground, in place of the one before.
const weir_ink *fresh_ink(int width, int height);
// How many of that image's pixels in the rectangle have the colour.
int32_t pixels_in(weir_rect rect, weir_colour colour);
// A checked fixture.
void stop_looking(void);

#endif
