// Jobs to draw, and their pictures. All of it lasts until the test ends.
#ifndef WEIR_TESTS_VIZ_FIXTURE_H
#define WEIR_TESTS_VIZ_FIXTURE_H

#include "core/base/hash.h"
#include "tests/support/test.h"
#include "viz/picture.h"

weir_job *new_job(const char *name);
// Each returns the value that it makes, which is f32 [1,8,4,4]. `b` may be WEIR_NONE.
weir_id add_input(weir_job *job, const char *name);
weir_id add_op(weir_job *job, const char *type, const char *scope, weir_id a, weir_id b);

// x -> stem -> net/stageS/blockB... -> y. A block is conv1, act, conv2, an add of its input, and
// the same act again. The weights of stem are "stem.weight" and "stem.bias".
weir_job *residual_job(int32_t stages, int32_t blocks);
// Ops with random inputs, near and far, in random scopes that need not be contiguous.
weir_job *random_job(weir_random *random, int32_t ops);

// Of the plan if there is one, and otherwise of the job.
weir_picture *picture_of(const weir_job *job, const weir_plan *plan);
// Of its job, ready to show its runs.
weir_picture *job_picture_of(const weir_plan *plan);
// `arranger` may be NULL.
weir_drawing *draw(const weir_picture *picture, weir_arranger *arranger);
// The first item in the tree with this title.
weir_id item_titled(const weir_fold *fold, const char *title);
// The titles of a group's children, with spaces between them.
const char *children_of(const weir_fold *fold, weir_id group);

// Frees what the functions above have made; add it as a checked fixture.
void free_pictures(void);

#endif
