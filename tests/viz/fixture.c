#include "tests/viz/fixture.h"

#define META WEIR_META(WEIR_F32, 1, 8, 4, 4)

static WEIR_VEC(weir_job *) jobs;
static WEIR_VEC(weir_drawing *) drawings;

static weir_error *keep(weir_job *job, weir_drawing *drawing) {
    if (job)
        WEIR_PUSH(test_arena(), jobs, job);
    if (drawing)
        WEIR_PUSH(test_arena(), drawings, drawing);
    return NULL;
}

void free_pictures(void) {
    WEIR_EACH (weir_drawing *, drawing, drawings)
        weir_drawing_destroy(*drawing);
    WEIR_EACH (weir_job *, job, jobs)
        weir_job_destroy(*job);
    memset(&jobs, 0, sizeof jobs);
    memset(&drawings, 0, sizeof drawings);
}

weir_job *new_job(const char *name) {
    weir_job *job = NULL;
    OK(weir_job_create(name, "reference", &job));
    OK(keep(job, NULL));
    return job;
}

static weir_id add(weir_job *job, weir_node_request request) {
    weir_id node = WEIR_NONE;
    request.source = (weir_source){"model.c", 10 + job->nodes.count};
    OK(weir_job_add(job, &request, &node));
    return job->nodes.at[node].outputs.count ? job->nodes.at[node].outputs.at[0] : WEIR_NONE;
}

static weir_id add_source(weir_job *job, const char *type, const char *name, weir_meta meta) {
    return add(job,
               (weir_node_request){.type = type, .output_names = &name, .output_metas = &meta});
}

weir_id add_input(weir_job *job, const char *name) {
    return add_source(job, "input", name, META);
}

weir_id add_op(weir_job *job, const char *type, const char *scope, weir_id a, weir_id b) {
    return add(job, (weir_node_request){.type = type,
                                        .scope = scope,
                                        .inputs = (weir_id[]){a, b},
                                        .input_count = b == WEIR_NONE ? 1 : 2,
                                        .output_count = 1,
                                        .output_metas = &META});
}

static const char *joined(const char *left, const char *right) {
    return weir_arena_printf(test_arena(), "%s%s", left, right);
}

static weir_id add_conv(weir_job *job, const char *scope, weir_id x) {
    weir_id inputs[] = {x, WEIR_NONE, WEIR_NONE};
    inputs[1] =
        add_source(job, "variable", joined(scope, ".weight"), WEIR_META(WEIR_F32, 8, 8, 1, 1));
    inputs[2] = add_source(job, "variable", joined(scope, ".bias"), WEIR_META(WEIR_F32, 8));
    return add(job, (weir_node_request){
                        .type = "conv2d", .scope = scope, .inputs = inputs, .input_count = 3});
}

weir_job *residual_job(int32_t stages, int32_t blocks) {
    weir_job *job = new_job("residual");
    weir_id x = add_conv(job, "stem", add_input(job, "x"));
    for (int32_t i = 0; i < stages * blocks; i++) {
        const char *block =
            weir_arena_printf(test_arena(), "net/stage%d/block%d", i / blocks, i % blocks);
        weir_id y = add_conv(job, joined(block, "/conv1"), x);
        y = add_op(job, "relu", joined(block, "/act"), y, WEIR_NONE);
        y = add_op(job, "add", block, add_conv(job, joined(block, "/conv2"), y), x);
        x = add_op(job, "relu", joined(block, "/act"), y, WEIR_NONE);
    }
    add(job, (weir_node_request){.type = "output",
                                 .inputs = &x,
                                 .input_count = 1,
                                 .attrs = WEIR_ATTRS(WEIR_TEXT("name", "y"))});
    return job;
}

weir_job *random_job(weir_random *random, int32_t ops) {
    static const char *const scopes[] = {"",    "a",     "a/b",   "a/b/c", "a/d",
                                         "e/f", "e/f/g", "e/f/h", "/i//j/"};
    weir_job *job = new_job("random");
    add_input(job, "x");
    const char *scope = "";
    for (int32_t made = 1; made <= ops; made++) {
        if (weir_random_below(random, 4) == 0)
            scope = scopes[weir_random_below(random, WEIR_LENGTH(scopes))];
        weir_id near = made - 1 - weir_random_below(random, made < 2 ? made : 2);
        if (weir_random_below(random, 3) == 0)
            add_op(job, "add", scope, near, weir_random_below(random, made));
        else
            add_op(job, "relu", scope, near, WEIR_NONE);
    }
    return job;
}

static weir_picture *picture_in(weir_trace_graph graph, weir_view view) {
    weir_picture *picture = NULL;
    OK(weir_picture_create(test_arena(), &graph, view, &picture));
    return picture;
}

weir_picture *picture_of(const weir_job *job, const weir_plan *plan) {
    return picture_in((weir_trace_graph){job, plan}, plan ? WEIR_VIEW_PLAN : WEIR_VIEW_JOB);
}

weir_picture *job_picture_of(const weir_plan *plan) {
    return picture_in((weir_trace_graph){plan->job, plan}, WEIR_VIEW_JOB);
}

weir_drawing *draw(const weir_picture *picture, weir_arranger *arranger) {
    weir_arranger own = {.patience_ns = 600000000000};
    weir_drawing *drawing = NULL;
    OK(weir_drawing_create(&picture->fold, picture->open, arranger ? arranger : &own, &drawing));
    weir_arranger_free(&own);
    OK(keep(NULL, drawing));
    return drawing;
}

weir_id item_titled(const weir_fold *fold, const char *title) {
    WEIR_EACH (const weir_id, id, fold->order)
        if (strcmp(fold->items.at[*id].title, title) == 0)
            return *id;
    fail_at(__FILE__, __LINE__, "no item is titled %s", title);
}

const char *children_of(const weir_fold *fold, weir_id group) {
    weir_text text = {0};
    WEIR_EACH (const weir_id, child, fold->items.at[group].children)
        weir_text_printf(&text, "%s%s", text.length ? " " : "", fold->items.at[*child].title);
    return weir_text_finish(&text, test_arena());
}
