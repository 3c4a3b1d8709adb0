#include "stats/reach.h"

/* `leaders` has the `floor` entities with the highest values so far, each with its highest, in
 * falling order. The places that are still free hold minus infinity. */
static void promote(evt_draw *leaders, size_t floor, evt_fingerprint entity, double value) {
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
    for (size_t i = 0; i < floor; i++)
        leaders[i] = (evt_draw){UINT64_MAX, -INFINITY};
    for (size_t i = 0; i < count; i++) {
        if (sign * draws[i].value > leaders[floor - 1].value)
            promote(leaders, floor, evt_draw_entity(draws[i]), sign * draws[i].value);
    }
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
