#include "scheme/features/views.h"

#include <stdio.h>

#include "text/number.h"

/* A row group ends only between lots: histories of one split with about this many events. */
#define LOT_EVENTS 256

size_t evt_history_length(const evt_run_worker *run, evt_str id, size_t count, size_t *split) {
    const evt_features_encoder *encoder = run->encoder;
    const evtok_spec *spec = encoder->layouts->spec;
    *split = run->split;
    if (count == 0 || count < (size_t)spec->limits.min_events) return 0;
    if (encoder->entity_splits)
        *split = evt_split_of(encoder->entity_splits, evt_entity_of_text(id));
    return *split == EVT_NO_SPLIT ? 0 : evt_min(count, (size_t)spec->limits.max_events);
}

evt_str evt_chunk_id(size_t number, evt_short_text *room) {
    (void)snprintf(room->text, sizeof room->text, "chunk-%zu", number);
    return evt_str_of(room->text);
}

bool evt_starts_row_group(evt_row_group_cutter *cutter, size_t split, size_t length, bool alone) {
    bool new_lot = alone || cutter->lot_events >= LOT_EVENTS || split != cutter->lot_split;
    cutter->lot_events = new_lot ? length : cutter->lot_events + length;
    cutter->lot_split = split;
    if (new_lot && cutter->sizes[split] >= EVT_RUN_GROUP_SIZE) cutter->sizes[split] = 0;
    return cutter->sizes[split] == 0;
}

void evt_count_fates(const evt_run_worker *run) {
    const evt_segment *segment = &run->own->segment;
    evt_writer *writer = run->writer;
    bool has_entity_view = false;
    for (size_t i = 0; i < writer->n_views; i++)
        has_entity_view |= run->encoder->layouts->spec->views[i].kind != NULL;
    for (size_t i = 0; i < EVT_N_ITEMS(segment->order); i++) {
        const evt_coded_event *event = evt_segment_event(segment, i);
        size_t split = event->fate & EVT_UNPLACED;
        if (split == EVT_UNPLACED) {
            writer->row_counter->sources[event->source].left_out[EVT_LEFT_NO_VIEW].count++;
            split = run->split;
        } else {
            writer->distinct_events[split]++;
        }
        evt_field_counts *counts = &evt_counts_in(run, split)[EVT_COUNTED_VIEWS];
        counts->cells += has_entity_view;
        counts->unknown += has_entity_view && !(event->fate & EVT_IN_ENTITY_VIEW);
    }
}

void evt_write_entity(evt_text *text, const evt_features_encoder *encoder, size_t code,
                      uint32_t kind, evt_str id) {
    char digits[EVT_NUMBER_SIZE];
    evt_text_add(text, evt_str_of("{\"code\": "));
    evt_text_add(text, (evt_str){digits, evt_format_uint64(digits, code)});
    evt_text_add(text, evt_str_of(", \"kind\": "));
    evt_json_string(&(evt_json){.text = text},
                    evt_dictionary_value(encoder->layouts->shared[EVT_REFERENCE], kind));
    evt_text_add(text, evt_str_of(", \"value\": "));
    evt_json_string(&(evt_json){.text = text}, id);
    evt_text_add(text, evt_str_of("}\n"));
}
