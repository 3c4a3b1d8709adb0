/* Cutting histories where a split's period ends, or where fitting does. */
#ifndef EVT_GROUP_PERIODS_H
#define EVT_GROUP_PERIODS_H

#include "group/history.h"
#include "group/sort.h"

static inline bool evt_splits_in_time(const evt_history_rules *rules) {
    return rules->splits && rules->splits->kind != EVT_BY_ENTITY;
}

/* Whether `max_events` spares a long history from being loaded whole. It cannot under splits in
 * time, each of which has other latest events. */
static inline bool evt_trims_on_loading(const evt_history_rules *rules) {
    return rules->max_events != INT64_MAX && !evt_splits_in_time(rules);
}

/* What the rules leave of an entity's events. Under splits in time an event is in several
 * histories, but a row that is left out must be counted once. */
typedef struct {
    uint32_t count;   /* The history has this many, from the first on. */
    uint32_t counted; /* An earlier split accounts for this many of those. */
    enum {
        EVT_CUT_KEPT,
        EVT_CUT_ELSEWHERE, /* It has no history here, but may in another split. */
        EVT_CUT_TOO_SHORT  /* It is under `min_events`. */
    } verdict;
} evt_cut;

/* `events` are rows of the sorter, in order. */
evt_cut evt_cut_events(const evt_history_rules *rules, const evt_sorter *sorter,
                       const uint32_t *events, uint32_t count, bool has_profile);

/* Take out of a history's profile the times that are after the end of its split, or of the
 * history itself where the rules say so. */
void evt_cut_profile(const evt_history_rules *rules, const evt_history *history);

/* How many of a history's events are in its split's own period. */
size_t evt_count_own_events(const evt_split_period *period, const evt_history *history);

#endif
