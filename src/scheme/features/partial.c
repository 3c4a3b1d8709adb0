/* A fit's marks and categories, on their way from one process to another. */
#include "scheme/features/features.h"
#include "scheme/features/fit.h"

evtok_status evt_features_fit_save(evt_context *ctx, void *state, evt_wire_out *out) {
    (void)ctx;
    const evt_features_fit *fit = state;
    const evt_layouts *layouts = fit->setting.layouts;
    evt_wire_put_number(out, fit->setting.n_workers);
    for (size_t worker = 0; worker < fit->setting.n_workers; worker++) {
        const evt_features_seen *own = &fit->workers[worker];
        evt_wire_put(out, own->sources, layouts->spec->n_sources);
        evt_wire_put(out, own->types, evt_dictionary_codes(layouts->types));
        evt_wire_put(out, own->kinds, evt_dictionary_codes(layouts->kinds));
        evt_wire_put(out, own->attributes, evt_dictionary_codes(layouts->attributes));
        for (size_t code = 0; code < evt_dictionary_codes(layouts->attributes); code++)
            evt_wire_put_table(out, &own->categories[code]);
    }
    return out->status;
}

static evtok_status add_marks(evt_context *ctx, uint8_t *marks, size_t count, evt_wire_in *in) {
    for (size_t i = 0; i < count; i++) {
        uint8_t mark = 0;
        EVT_TRY(evt_wire_take(ctx, in, &mark, sizeof mark));
        marks[i] |= mark;
    }
    return EVTOK_OK;
}

evtok_status evt_features_fit_add(evt_context *ctx, void *state, evt_wire_in *in) {
    const evt_features_fit *fit = state;
    const evt_layouts *layouts = fit->setting.layouts;
    evt_features_seen *total = fit->workers;
    uint64_t n_workers;
    EVT_TRY(evt_wire_take_number(ctx, in, &n_workers));
    for (; n_workers > 0; n_workers--) {
        EVT_TRY(add_marks(ctx, total->sources, layouts->spec->n_sources, in));
        EVT_TRY(add_marks(ctx, total->types, evt_dictionary_codes(layouts->types), in));
        EVT_TRY(add_marks(ctx, total->kinds, evt_dictionary_codes(layouts->kinds), in));
        EVT_TRY(add_marks(ctx, total->attributes, evt_dictionary_codes(layouts->attributes), in));
        for (size_t code = 0; code < evt_dictionary_codes(layouts->attributes); code++)
            EVT_TRY(evt_wire_take_table(ctx, in, &total->categories[code], NULL));
    }
    return EVTOK_OK;
}
