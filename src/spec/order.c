/* The keys that order a source's rows, and tell its repeats: `seq`, `row_order` and `unique`. */
#include "spec/keys.h"

evtok_status evt_take_seq(evt_reading *reading, const evt_node *node) {
    /* A scheme with that role reads the column itself, and stores it too. */
    if (evt_takes_role(reading->spec->scheme, EVT_SEQ)) return EVTOK_OK;
    if (reading->source->profile)
        return EVT_REFUSE(reading, node, "a profile has one row for each entity, and so no 'seq'");
    return evt_take_name(reading, &reading->source->seq, node);
}

evtok_status evt_take_row_order(evt_reading *reading, const evt_node *node) {
    static const char *const names[] = {"forward", "reversed"};
    size_t choice = 0;
    EVT_TRY(evt_take_choice(reading, &choice, node, names, EVT_COUNT_OF(names)));
    reading->source->row_order = choice == 0 ? EVT_ROWS_FORWARD : EVT_ROWS_REVERSED;
    return EVTOK_OK;
}

evtok_status evt_take_unique(evt_reading *reading, const evt_node *node) {
    evt_source *source = reading->source;
    const evt_node *items;
    size_t count;
    if (node->kind == EVT_BOOL)
        return evt_refuse_value(reading, node, "the columns that tell one row from another");
    EVT_TRY(evt_take_list(reading, &items, &count, node));
    if (count == 0) return EVT_REFUSE(reading, node, "the list 'unique' is empty");
    source->unique = evt_spec_alloc(reading, count, sizeof *source->unique);
    if (!source->unique) return EVTOK_NO_MEMORY;
    for (; source->n_unique < count; source->n_unique++)
        EVT_TRY(
            evt_take_name(reading, &source->unique[source->n_unique], &items[source->n_unique]));
    return EVTOK_OK;
}

bool evt_spec_has_unique(const evtok_spec *spec) {
    for (size_t i = 0; i < spec->n_sources; i++) {
        if (spec->sources[i].n_unique > 0) return true;
    }
    return false;
}
