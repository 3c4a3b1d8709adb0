#include "spec/spec.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "text/time_probe.h"

evtok_status evt_spec_fail(evt_context *ctx, const evtok_spec *spec, uint32_t line,
                           const char *format, ...) {
    char message[sizeof ctx->error.message];
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(message, sizeof message, format, arguments) < 0) message[0] = '\0';
    va_end(arguments);
    if (spec->of_request) return EVT_FAIL(ctx, EVTOK_USAGE, "in the request, %s", message);
    if (line == 0) return EVT_FAIL(ctx, EVTOK_USAGE, "%s: %s", spec->origin, message);
    return EVT_FAIL(ctx, EVTOK_USAGE, "%s, line %" PRIu32 ": %s", spec->origin, line, message);
}

/* A number is Unix seconds just where a column of such numbers would be. */
static bool parse_probed(evt_context *ctx, evt_parsed_time *out, evt_str text,
                         const evtok_spec *spec) {
    evt_time_probe probe = {0};
    evt_time_format format = {0};
    if (evt_takes_role(spec->scheme, EVT_SECONDS)) evt_time_probe_only_seconds(&probe);
    if (text.size > 0) evt_time_probe_add(&probe, text);
    return probe.cells > 0 && evt_time_probe_settle(ctx, &format, &probe) == EVTOK_OK &&
           (format.style == EVT_TIME_ISO || format.style == EVT_TIME_SECONDS) &&
           evt_time_parse(&format, text, out);
}

bool evt_parse_cutoff(evt_context *ctx, int64_t *out, evt_str text, const evtok_spec *spec) {
    evt_parsed_time parsed;
    /* A request reads its time anew, and a probe of every format would take a tenth of it. */
    bool is_iso = text.size > 4 && text.data[4] == '-' &&
                  evt_time_parse(&(evt_time_format){.style = EVT_TIME_ISO}, text, &parsed);
    if (!is_iso && !parse_probed(ctx, &parsed, text, spec)) return false;
    *out = parsed.absolute ? parsed.time : evt_zone_to_utc(spec->zone, parsed.time);
    return true;
}

void evtok_spec_free(evtok_spec *spec) {
    if (!spec) return;
    evt_arena_free(&spec->arena);
    evt_free(spec);
}
