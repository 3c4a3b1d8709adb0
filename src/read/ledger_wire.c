/* A ledger, on its way from one process to another. */
#include "read/ledger.h"

void evt_incidents_save(evt_wire_out *out, const evt_incident *incidents, size_t count) {
    evt_wire_put(out, incidents, count * sizeof *incidents);
}

evtok_status evt_incidents_add_saved(evt_context *ctx, evt_incident *incidents, size_t count,
                                     evt_wire_in *in) {
    for (size_t i = 0; i < count; i++) {
        evt_incident part;
        EVT_TRY(evt_wire_take(ctx, in, &part, sizeof part));
        part.example[sizeof part.example - 1] = '\0';
        evt_incident_add(&incidents[i], &part);
    }
    return EVTOK_OK;
}

void evt_ledger_save(evt_wire_out *out, const evt_ledger *ledger) {
    for (size_t i = 0; i < ledger->layouts->spec->n_sources; i++) {
        const evt_layout *layout = &ledger->layouts->sources[i];
        const evt_source_ledger *source = &ledger->sources[i];
        evt_wire_put_number(out, (uint64_t)source->read);
        evt_incidents_save(out, source->left_out, EVT_REASONS);
        evt_incidents_save(out, &source->future, 1);
        evt_incidents_save(out, source->misses, layout->source->n_lookups);
        for (size_t slot = 0; slot < layout->n_slots; slot++)
            evt_incidents_save(out, source->cells[slot], EVT_CELL_EVENTS);
    }
}

evtok_status evt_ledger_add_saved(evt_context *ctx, evt_ledger *ledger, evt_wire_in *in) {
    for (size_t i = 0; i < ledger->layouts->spec->n_sources; i++) {
        const evt_layout *layout = &ledger->layouts->sources[i];
        evt_source_ledger *source = &ledger->sources[i];
        uint64_t read;
        EVT_TRY(evt_wire_take_number(ctx, in, &read));
        source->read += (int64_t)read;
        EVT_TRY(evt_incidents_add_saved(ctx, source->left_out, EVT_REASONS, in));
        EVT_TRY(evt_incidents_add_saved(ctx, &source->future, 1, in));
        EVT_TRY(evt_incidents_add_saved(ctx, source->misses, layout->source->n_lookups, in));
        for (size_t slot = 0; slot < layout->n_slots; slot++)
            EVT_TRY(evt_incidents_add_saved(ctx, source->cells[slot], EVT_CELL_EVENTS, in));
    }
    return EVTOK_OK;
}
