#include "stats/reach.h"

void evt_leaders_clear(evt_draw *leaders, size_t count) {
    for (size_t i = 0; i < count; i++)
        leaders[i] = (evt_draw){UINT64_MAX, -INFINITY};
}

void evt_leaders_promote(evt_draw *leaders, size_t floor, evt_fingerprint entity, double value) {
    size_t at = 0;
    while (at + 1 < floor && leaders[at].hash != entity)
        at++;
    if (leaders[at].value >= value) return;
    for (; at > 0 && leaders[at - 1].value < value; at--)
        leaders[at] = leaders[at - 1];
    leaders[at] = (evt_draw){entity, value};
}

/* With a `sign` of -1, that finds the lowest. */
static double find_highest(evt_draw *leaders, size_t floor, const evt_draw *draws, size_t count,
                           double sign) {
    evt_leaders_clear(leaders, floor);
    for (size_t i = 0; i < count; i++)
        evt_leaders_offer(leaders, floor, evt_draw_entity(draws[i]), sign * draws[i].value);
    return sign * leaders[floor - 1].value;
}

evtok_status evt_find_reach(evt_context *ctx, evt_reach *out, const evt_draw *draws, size_t count,
                            size_t floor) {
    evt_draw *leaders = evt_alloc(ctx, floor, sizeof *leaders);
    if (!leaders) return EVTOK_NO_MEMORY;
    out->low = find_highest(leaders, floor, draws, count, -1);
    out->high = find_highest(leaders, floor, draws, count, 1);
    evt_free(leaders);
    return EVTOK_OK;
}
