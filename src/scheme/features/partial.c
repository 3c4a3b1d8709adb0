/* A fit's marks and categories, on their way from one process to another. Each process has codes of
 * its own, so they travel with their names. */
#include "scheme/features/features.h"
#include "scheme/features/fit.h"

static void save_marks(evt_serializer *out, const evt_buffer *marks, const evt_dictionary *names) {
    const uint8_t *by_code = marks->data;
    for (size_t code = 0; code < marks->size; code++) {
        if (by_code[code] == 0) continue;
        evt_serialize_number(out, by_code[code]);
        evt_serialize_str(out, evt_dictionary_value(names, code));
    }
    evt_serialize_number(out, 0);
}

evtok_status evt_features_fit_save(evt_context *ctx, void *state, evt_serializer *out) {
    (void)ctx;
    const evt_features_fit *fit = state;
    const evt_layouts *layouts = fit->setting.layouts;
    evt_serialize_number(out, fit->setting.n_workers);
    for (size_t worker = 0; worker < fit->setting.n_workers; worker++) {
        const evt_features_seen *own = &fit->workers[worker];
        evt_serialize(out, own->sources, layouts->spec->n_sources);
        save_marks(out, &own->types, layouts->shared[EVT_TYPE]);
        save_marks(out, &own->kinds, layouts->shared[EVT_REFERENCE]);
        save_marks(out, &own->attributes, layouts->shared[EVT_ATTRIBUTE]);
        evt_serialize_number(out, evt_seen_tables(own));
        for (size_t code = 0; code < evt_seen_tables(own); code++) {
            evt_serialize_str(out, evt_dictionary_value(layouts->shared[EVT_ATTRIBUTE], code));
            evt_serialize_table(out, own->categories.data + code);
        }
    }
    return out->status;
}

static evtok_status add_marks(evt_context *ctx, evt_buffer *marks, const evt_dictionary *names,
                              evt_deserializer *in) {
    for (;;) {
        uint64_t added;
        evt_str name;
        EVT_TRY(evt_deserialize_number(ctx, in, &added));
        if (added == 0) return EVTOK_OK;
        EVT_TRY(evt_deserialize_str(ctx, in, &name));
        EVT_TRY(evt_add_marks(ctx, marks, evt_dictionary_code(names, name), (unsigned)added));
    }
}

static evtok_status add_seen(evt_context *ctx, evt_features_seen *total, const evt_layouts *layouts,
                             evt_deserializer *in) {
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        uint8_t seen = 0;
        EVT_TRY(evt_deserialize(ctx, in, &seen, sizeof seen));
        total->sources[i] |= seen;
    }
    EVT_TRY(add_marks(ctx, &total->types, layouts->shared[EVT_TYPE], in));
    EVT_TRY(add_marks(ctx, &total->kinds, layouts->shared[EVT_REFERENCE], in));
    EVT_TRY(add_marks(ctx, &total->attributes, layouts->shared[EVT_ATTRIBUTE], in));
    uint64_t n_tables;
    EVT_TRY(evt_deserialize_number(ctx, in, &n_tables));
    for (evt_str name; n_tables > 0; n_tables--) {
        EVT_TRY(evt_deserialize_str(ctx, in, &name));
        evt_table *table =
            evt_seen_table(ctx, total, evt_dictionary_code(layouts->shared[EVT_ATTRIBUTE], name));
        if (!table) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_deserialize_table(ctx, in, table));
    }
    return EVTOK_OK;
}

evtok_status evt_features_fit_add(evt_context *ctx, void *state, evt_deserializer *in) {
    const evt_features_fit *fit = state;
    uint64_t n_workers;
    EVT_TRY(evt_deserialize_number(ctx, in, &n_workers));
    for (; n_workers > 0; n_workers--)
        EVT_TRY(add_seen(ctx, fit->workers, fit->setting.layouts, in));
    return EVTOK_OK;
}
