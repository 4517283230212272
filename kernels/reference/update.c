// The optimizers, by PyTorch's formulas. Each reads an element of every input before it writes one.
#include <math.h>
#include <string.h>

#include "kernels/reference/kernels.h"

static double setting(const weir_reference_call *call, const char *name) {
    return weir_attrs_real(call->attrs, name);
}

static double scheduled_rate(const weir_reference_call *call) {
    const char *schedule = weir_attrs_find(call->attrs, "schedule")->text;
    double base = setting(call, "base"), final = setting(call, "final"), step = (double)call->step;
    double warmup = (double)weir_attrs_int(call->attrs, "warmup_steps");
    if (step < warmup)
        return base * (step + 1) / warmup;
    if (strcmp(schedule, "constant") == 0)
        return base;
    if (strcmp(schedule, "step") == 0)
        return base * pow(setting(call, "gamma"),
                          floor(step / (double)weir_attrs_int(call->attrs, "step_size")));
    double done =
        fmin(1, (step - warmup) / ((double)weir_attrs_int(call->attrs, "total_steps") - warmup));
    double left = strcmp(schedule, "linear") == 0 ? 1 - done : (1 + cos(acos(-1) * done)) / 2;
    return final + (base - final) * left;
}

static void run_learning_rate(const weir_reference_call *call) {
    weir_call_put(call, 0, scheduled_rate(call));
}

static void run_sum_squares(const weir_reference_call *call) {
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[0].meta); i < count; i++)
        *call->sums += weir_call_get(call, 0, i) * weir_call_get(call, 0, i);
}

static void run_clip_factor(const weir_reference_call *call) {
    double factor = setting(call, "max_norm") / (sqrt(weir_call_get(call, 0, 0)) + 1e-6);
    weir_call_put(call, 0, factor > 1 ? 1 : factor);
}

static double rate_of(const weir_reference_call *call) {
    return weir_call_get(call, call->input_count - 2, 0);
}

static double gradient_at(const weir_reference_call *call, int64_t index) {
    return weir_call_get(call, call->input_count - 3, index) *
           weir_call_get(call, call->input_count - 1, 0);
}

static void run_sgd(const weir_reference_call *call) {
    double decay = setting(call, "weight_decay"), momentum = setting(call, "momentum");
    bool nesterov = weir_attrs_int(call->attrs, "nesterov");
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        double weight = weir_call_get(call, 0, i), change = gradient_at(call, i) + decay * weight;
        if (call->output_count > 1) {
            double velocity = momentum * weir_call_get(call, 1, i) + change;
            change = nesterov ? change + momentum * velocity : velocity;
            weir_call_put_in(call, 1, i, velocity);
        }
        weir_call_put(call, i, weight - rate_of(call) * change);
    }
}

static void run_adamw(const weir_reference_call *call) {
    double beta1 = setting(call, "beta1"), beta2 = setting(call, "beta2");
    double epsilon = setting(call, "epsilon"), rate = rate_of(call), time = (double)call->step + 1;
    double kept = 1 - rate * setting(call, "weight_decay");
    double stride = rate / (1 - pow(beta1, time)), correction = sqrt(1 - pow(beta2, time));
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        double gradient = gradient_at(call, i);
        double mean = beta1 * weir_call_get(call, 1, i) + (1 - beta1) * gradient;
        double square = beta2 * weir_call_get(call, 2, i) + (1 - beta2) * gradient * gradient;
        weir_call_put(call, i,
                      weir_call_get(call, 0, i) * kept -
                          stride * mean / (sqrt(square) / correction + epsilon));
        weir_call_put_in(call, 1, i, mean);
        weir_call_put_in(call, 2, i, square);
    }
}

static void run_assign(const weir_reference_call *call) {
    memmove(call->result, call->views[1].data, weir_meta_bytes(&call->output->meta));
}

const weir_reference_kernel weir_reference_update[] = {
    {"learning_rate", run_learning_rate},
    {"sum_squares", run_sum_squares, .summed = 1},
    {"clip_factor", run_clip_factor},
    {"sgd_update", run_sgd},
    {"momentum_update", run_sgd},
    {"adamw_update", run_adamw},
    {"assign", run_assign},
    {0},
};
