#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "api/handles.h"
#include "core/base/limits.h"
#include "kernels/devices.h"

#define DEFAULT_STALL_SECONDS 60
#define DEFAULT_SNAPSHOT_EVERY 50

const char *weir_version(void) {
    return WEIR_VERSION;
}

static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static weir_error *count_from(const char *name, int32_t *count) {
    const char *text = *count ? NULL : variable(name);
    if (!text)
        return NULL;
    char *end = NULL;
    long value = strtol(text, &end, 10);
    if (*end != '\0' || value < 1 || value > INT32_MAX)
        return weir_fail(WEIR_INVALID, "%s must be a positive whole number, not \"%s\"", name,
                         text);
    *count = (int32_t)value;
    return NULL;
}

static weir_error *seconds_from(const char *name, double *seconds) {
    const char *text = *seconds != 0 ? NULL : variable(name);
    if (!text)
        return NULL;
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    WEIR_NEED(plain);
    char *end = NULL;
    *seconds = strtod_l(text, &end, plain);
    freelocale(plain);
    if (*end != '\0')
        return weir_fail(WEIR_INVALID, "%s must be a number of seconds, not \"%s\"", name, text);
    return NULL;
}

static weir_error *resolve_record(weir_context_params *params) {
    weir_record_level level;
    params->record = params->record ? params->record : variable("WEIR_RECORD");
    params->record = params->record ? params->record : "meta";
    WEIR_TRY(weir_record_level_from(params->record, &level));
    WEIR_TRY(count_from("WEIR_SNAPSHOT_EVERY", &params->snapshot_every));
    params->snapshot_every =
        params->snapshot_every ? params->snapshot_every : DEFAULT_SNAPSHOT_EVERY;
    if (params->snapshot_every < 0)
        return weir_fail(WEIR_INVALID, "the calls between snapshots cannot be negative");
    if (level != WEIR_RECORD_METAS && !params->trace)
        return weir_fail(WEIR_INVALID, "recording %s needs a trace; set WEIR_TRACE too",
                         params->record);
    return NULL;
}

weir_error *weir_resolve_params(const weir_context_params *given, weir_context_params *out) {
    *out = given ? *given : (weir_context_params){0};
    out->trace = out->trace ? out->trace : variable("WEIR_TRACE");
    out->device = out->device ? out->device : variable("WEIR_DEVICE");
    out->device = out->device ? out->device : WEIR_DEFAULT_DEVICE;
    WEIR_TRY(count_from("WEIR_THREADS", &out->threads));
    WEIR_TRY(count_from("WEIR_RANKS", &out->ranks));
    WEIR_TRY(seconds_from("WEIR_STALL_AFTER", &out->stall_after));
    out->stall_after = out->stall_after != 0 ? out->stall_after : DEFAULT_STALL_SECONDS;
    if (out->threads < 0 || out->ranks < 0 || isnan(out->stall_after))
        return weir_fail(WEIR_INVALID, "threads and ranks cannot be negative, nor a time NaN");
    if (out->ranks > WEIR_MAX_RANKS)
        return weir_fail(WEIR_LIMIT, "%d ranks are past the limit of %d", out->ranks,
                         WEIR_MAX_RANKS);
    WEIR_TRY(resolve_record(out));
    if (out->trace_last && !out->trace)
        return weir_fail(WEIR_INVALID, "keeping the last steps needs a trace; set WEIR_TRACE too");
    WEIR_TRY(count_from("WEIR_TRACE_LAST", &out->trace_last));
    if (out->trace_last < 0)
        return weir_fail(WEIR_INVALID, "the number of steps that a trace keeps cannot be negative");
    return weir_device_check_name(out->device);
}
