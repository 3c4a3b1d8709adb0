/* Splits in time: `splits: {by: time, ...}` and `splits: {by: last, ...}`. */
#include "spec/keys.h"

static evtok_status add_period(evt_reading *reading, const evt_node *node, evt_str name,
                               evt_split_period period) {
    evt_split_spec *splits = &reading->spec->splits;
    EVT_TRY(evt_at_node(reading, node,
                        evt_add_split(reading->ctx, splits->list, &splits->count, name, 1)));
    for (size_t i = 0; i < splits->count; i++) {
        if (splits->list[i].name == name.data) splits->list[i].period = period;
    }
    return EVTOK_OK;
}

/* ---- by: time ---- */

/* Each period starts where the one before it ends. */
static evtok_status join_periods(evt_reading *reading, const evt_node *node) {
    evt_split_spec *splits = &reading->spec->splits;
    const evt_split *end = splits->list + splits->count;
    for (evt_split *split = splits->list; split < end; split++) {
        for (const evt_split *other = splits->list; other < end; other++) {
            int64_t until = other->period.until;
            if (other == split || until > split->period.until) continue;
            if (until == split->period.until || strcmp(split->name, "train") == 0) {
                return EVT_REFUSE(reading, evt_node_get(node, other->name),
                                  "the split '%s' must end %s '%s'", other->name,
                                  until == split->period.until ? "at another time than" : "after",
                                  split->name);
            }
            if (until > split->period.after) split->period.after = until;
        }
    }
    return EVTOK_OK;
}

static evtok_status take_times(evt_reading *reading, const evt_node *node) {
    for (const evt_node *entry = node->items; entry < node->items + node->count; entry++) {
        evt_split_period period = EVT_WHOLE_PERIOD;
        double share = 0;
        if (evt_str_is(entry->key, "by")) continue;
        if (evt_node_double(entry, &share) && share >= 0 && share <= 1)
            return evt_refuse_value(reading, entry,
                                    "the time at which it ends, such as 2025-01-31");
        if (entry->kind != EVT_NULL) EVT_TRY(evt_take_cut_off(reading, &period.until, entry));
        if (entry->kind != EVT_NULL && !evt_time_in_range(period.until))
            return evt_refuse_value(reading, entry, "a time before the year 10000, or null");
        EVT_TRY(add_period(reading, entry, entry->key, period));
    }
    return join_periods(reading, node);
}

/* ---- by: last ---- */

static evtok_status hold_out(evt_reading *reading, const evt_node *entry, evt_split_period *rest) {
    if (evt_str_is(entry->key, "train")) {
        return EVT_REFUSE(reading, entry,
                          "'train' has the events that no other split takes; leave it out");
    }
    evt_split_period period = *rest;
    EVT_TRY(evt_take_int(reading, &period.last, entry, 1, 1000000));
    rest->later += period.last;
    return add_period(reading, entry, entry->key, period);
}

/* From the end of a history backwards. A program that writes specs may sort their keys, so "test"
 * is last wherever it stands. */
static evtok_status take_counts(evt_reading *reading, const evt_node *node) {
    evt_split_period rest = EVT_WHOLE_PERIOD;
    const evt_node *test = evt_node_get(node, "test");
    if (test) EVT_TRY(hold_out(reading, test, &rest));
    for (size_t i = node->count; i-- > 0;) {
        const evt_node *entry = &node->items[i];
        if (entry != test && !evt_str_is(entry->key, "by"))
            EVT_TRY(hold_out(reading, entry, &rest));
    }
    return add_period(reading, node, evt_str_of("train"), rest);
}

evtok_status evt_take_periods(evt_reading *reading, const evt_node *node) {
    static const char *const names[] = {"time", "last"};
    const evt_node *by = evt_node_get(node, "by");
    size_t choice = 0;
    EVT_TRY(evt_take_choice(reading, &choice, by, names, EVT_COUNT_OF(names)));
    EVT_TRY(evt_check_refused(reading, choice == 0 ? "by: time" : "by: last", by->line));
    if (node->count == 1) {
        return EVT_REFUSE(reading, node, "name the splits, as in %s",
                          choice == 0 ? "{by: time, train: 2024-01-01, test: 2025-01-01}"
                                      : "{by: last, validation: 1, test: 1}");
    }
    reading->spec->splits = (evt_split_spec){.kind = choice == 0 ? EVT_BY_TIME : EVT_BY_LAST};
    return choice == 0 ? take_times(reading, node) : take_counts(reading, node);
}
