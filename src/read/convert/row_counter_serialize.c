/* Writing a row counter to a file, and adding it to another process's counter. */
#include "read/convert/row_counter.h"

void evt_occurrences_save(evt_serializer *out, const evt_occurrences *occurrences, size_t count) {
    evt_serialize(out, occurrences, count * sizeof *occurrences);
}

evtok_status evt_occurrences_add_saved(evt_context *ctx, evt_occurrences *occurrences, size_t count,
                                       evt_deserializer *in) {
    for (size_t i = 0; i < count; i++) {
        evt_occurrences part;
        EVT_TRY(evt_deserialize(ctx, in, &part, sizeof part));
        part.example[sizeof part.example - 1] = '\0';
        evt_occurrences_add(&occurrences[i], &part);
    }
    return EVTOK_OK;
}

static evtok_status add_saved_doubts(evt_context *ctx, evt_doubts *doubts, evt_deserializer *in) {
    evt_doubts part;
    EVT_TRY(evt_deserialize(ctx, in, &part, sizeof part));
    part.unmatched.example[sizeof part.unmatched.example - 1] = '\0';
    evt_doubts_add(doubts, &part);
    return EVTOK_OK;
}

void evt_row_counter_save(evt_serializer *out, const evt_row_counter *row_counter) {
    for (size_t i = 0; i < row_counter->layouts->spec->n_sources; i++) {
        const evt_layout *layout = &row_counter->layouts->sources[i];
        const evt_source_counter *source = &row_counter->sources[i];
        evt_serialize_number(out, (uint64_t)source->read);
        evt_serialize(out, &source->doubts, sizeof source->doubts);
        evt_occurrences_save(out, source->left_out, EVT_REASONS);
        evt_occurrences_save(out, &source->future, 1);
        evt_occurrences_save(out, source->misses, layout->source->n_lookups);
        for (size_t slot = 0; slot < layout->n_slots; slot++)
            evt_occurrences_save(out, source->cells[slot], EVT_CELL_EVENTS);
    }
}

evtok_status evt_row_counter_add_saved(evt_context *ctx, evt_row_counter *row_counter,
                                       evt_deserializer *in) {
    for (size_t i = 0; i < row_counter->layouts->spec->n_sources; i++) {
        const evt_layout *layout = &row_counter->layouts->sources[i];
        evt_source_counter *source = &row_counter->sources[i];
        uint64_t read;
        EVT_TRY(evt_deserialize_number(ctx, in, &read));
        source->read += (int64_t)read;
        EVT_TRY(add_saved_doubts(ctx, &source->doubts, in));
        EVT_TRY(evt_occurrences_add_saved(ctx, source->left_out, EVT_REASONS, in));
        EVT_TRY(evt_occurrences_add_saved(ctx, &source->future, 1, in));
        EVT_TRY(evt_occurrences_add_saved(ctx, source->misses, layout->source->n_lookups, in));
        for (size_t slot = 0; slot < layout->n_slots; slot++)
            EVT_TRY(evt_occurrences_add_saved(ctx, source->cells[slot], EVT_CELL_EVENTS, in));
    }
    return EVTOK_OK;
}
