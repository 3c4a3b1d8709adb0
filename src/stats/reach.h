/* How far the numbers of several entities go. Beyond that, a number tells of fewer entities than
 * the privacy floor, and a tokenizer must not hold it. */
#ifndef EVT_STATS_REACH_H
#define EVT_STATS_REACH_H

#include <math.h>

#include "stats/entity_sets.h"

/* A number that is offered to a sample. The smallest hashes are kept. */
typedef struct {
    uint64_t hash;
    double value;
} evt_draw;

/* The lower half of a hash hardly ever decides whether a draw is kept, so it holds the entity. */
static inline evt_draw evt_draw_of(uint64_t hash, evt_fingerprint entity, double value) {
    return (evt_draw){hash >> 32 << 32 | entity, value};
}

static inline evt_fingerprint evt_draw_entity(evt_draw draw) {
    return (evt_fingerprint)draw.hash;
}

/* As many entities as the floor have a number of at most `low`, and as many have one of at least
 * `high`. With fewer entities than that, the two are infinite. */
typedef struct {
    double low, high;
} evt_reach;

/* Whether no number is within it. That also happens with just enough entities that lie apart. */
static inline bool evt_reach_is_empty(evt_reach reach) {
    return reach.low > reach.high;
}

static inline double evt_keep_within(evt_reach reach, double value) {
    return value < reach.low ? reach.low : value > reach.high ? reach.high : value;
}

/* Leaders are the `floor` entities with the highest values so far, each with its highest, in
 * falling order. The places that are still free hold minus infinity. */
void evt_leaders_clear(evt_draw *leaders, size_t count);
void evt_leaders_promote(evt_draw *leaders, size_t floor, evt_fingerprint entity, double value);

static inline void evt_leaders_offer(evt_draw *leaders, size_t floor, evt_fingerprint entity,
                                     double value) {
    if (value > leaders[floor - 1].value) evt_leaders_promote(leaders, floor, entity, value);
}

/* The draws are from evt_draw_of(). A sample of them reaches no further than all would. */
evtok_status evt_find_reach(evt_context *ctx, evt_reach *out, const evt_draw *draws, size_t count,
                            size_t floor);

#endif
