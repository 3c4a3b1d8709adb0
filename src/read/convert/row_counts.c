#include "read/convert/row_counts.h"

const evt_wording *evt_reason_wording(evt_reason reason) {
    static const evt_wording wordings[EVT_REASONS] = {
        [EVT_LEFT_INVALID] = {"invalid", "found invalid"},
        [EVT_LEFT_EMPTY_LIST] = {"empty_list", "with nothing to `explode`"},
        [EVT_LEFT_WHERE] = {"where", "not chosen by `where`"},
        [EVT_LEFT_NO_SPLIT] = {"no_split", "of entities in no split"},
        [EVT_LEFT_NO_ENTITY] = {"no_entity", "with no entity"},
        [EVT_LEFT_NO_TIME] = {"no_time", "with no time"},
        [EVT_LEFT_UNTIL] = {"after_until", "after `until`"},
        [EVT_LEFT_REPEAT] = {"repeat", "found to be repeats by `unique`"},
        [EVT_LEFT_MIN_EVENTS] = {"min_events", "of entities under `min_events`"},
        [EVT_LEFT_MAX_EVENTS] = {"max_events", "beyond `max_events`"},
        [EVT_LEFT_NO_VIEW] = {"no_view", "in no history of any view"},
        [EVT_LEFT_REPLACED] = {"replaced", "replaced by a later profile"},
        [EVT_LEFT_ERASED] = {"erased", "of entities that were erased"},
    };
    return &wordings[reason];
}

const evt_wording *evt_cell_event_wording(evt_cell_event event) {
    static const evt_wording wordings[EVT_CELL_EVENTS] = {
        [EVT_CELL_BAD_NUMBER] = {"bad_number", "not a number, read as missing"},
        [EVT_CELL_BOUND] = {"bound", "written with < or >, read as that number"},
        [EVT_CELL_UNTIL] = {"after_until", "after `until`, left out"},
        [EVT_CELL_NO_MATCH] = {"no_match", "not found in this lookup"},
        [EVT_CELL_FUTURE] = {"after_eval_time", "after `eval_time`, and kept"},
    };
    return &wordings[event];
}
