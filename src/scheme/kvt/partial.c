/* A fit's statistics, on their way from one process to another. Each process has codes of its own,
 * so counts and groups travel with their values. */
#include "scheme/kvt/fit.h"

static evtok_status save_dictionary(evt_context *ctx, evt_serializer *out, const evt_kvt_fit *fit,
                                    size_t index) {
    const evt_dictionary *dictionary = &fit->setting.layouts->dictionaries[index];
    const evt_kvt_code_counts *counts = &fit->seen->counts[index];
    evt_reservoirs *samples = fit->samples[index];
    for (size_t code = 0; code < evt_dictionary_codes(dictionary); code++) {
        uint64_t count =
            samples ? evt_reservoirs_seen(samples, code) : (uint64_t)counts->cells.data[code];
        if (count == 0) continue;
        evt_serialize_number(out, count);
        evt_serialize_str(out, evt_dictionary_value(dictionary, code));
        evt_entity_set_save(out, &counts->entities, code);
        if (samples) EVT_TRY(evt_reservoir_save(ctx, out, samples, code));
    }
    evt_serialize_number(out, 0);
    return out->status;
}

evtok_status evt_kvt_fit_save(evt_context *ctx, void *state, evt_serializer *out) {
    evt_kvt_fit *fit = state;
    EVT_TRY(evt_kvt_add_up(ctx, fit));
    for (size_t i = 0; i < fit->setting.layouts->n_dictionaries; i++)
        EVT_TRY(save_dictionary(ctx, out, fit, i));
    for (size_t key = 0; key < fit->keys.count; key++) {
        evt_entity_counter_save(out, &fit->seen->texts[key]);
        EVT_TRY(evt_reservoir_save(ctx, out, fit->samples[fit->n_samples - 1], key));
    }
    EVT_TRY(evt_spilling_counts_save(ctx, out, fit->carried));
    return evt_text_reservoirs_save(ctx, out, fit->texts, fit->keys.count);
}

/* For a value that the other process had a code for, and this one has no room for. */
static evtok_status add_carried(evt_context *ctx, const evt_kvt_fit *fit, size_t index,
                                evt_str value, int64_t cells, evt_deserializer *in) {
    evt_entity_sets entities = {.floor = evt_kvt_floor(fit)};
    evt_buffer packed = {0}; /* Taking it as a text would end the life of `value`. */
    evtok_status status = evt_deserialize_buffer(ctx, in, &packed);
    if (status == EVTOK_OK)
        status = evt_entity_set_unpack(ctx, &entities, 0, (evt_str){packed.data, packed.size});
    if (status == EVTOK_OK)
        status = evt_spilling_counts_add_counted(ctx, fit->carried, (uint32_t)index, value, cells,
                                                 &entities, 0);
    evt_entity_sets_free(&entities);
    evt_buffer_free(&packed);
    return status;
}

static evtok_status add_dictionary(evt_context *ctx, const evt_kvt_fit *fit, size_t index,
                                   evt_deserializer *in) {
    for (;;) {
        uint64_t count;
        evt_str value;
        EVT_TRY(evt_deserialize_number(ctx, in, &count));
        if (count == 0) return EVTOK_OK;
        EVT_TRY(evt_deserialize_str(ctx, in, &value));
        const evt_dictionary *dictionary = &fit->setting.layouts->dictionaries[index];
        uint32_t code = evt_dictionary_code(dictionary, value);
        if (code == EVT_CODE_UNSEEN) {
            if (!dictionary->is_full) return evt_deserializer_refuse(ctx, in);
            EVT_TRY(add_carried(ctx, fit, index, value, (int64_t)count, in));
            continue;
        }
        fit->seen->counts[index].cells.data[code] += (int64_t)count;
        EVT_TRY(evt_entity_set_add_saved(ctx, &fit->seen->counts[index].entities, code, in));
        if (fit->samples[index])
            EVT_TRY(evt_reservoir_add_saved(ctx, fit->samples[index], code, in));
    }
}

evtok_status evt_kvt_fit_add(evt_context *ctx, void *state, evt_deserializer *in) {
    evt_kvt_fit *fit = state;
    EVT_TRY(evt_kvt_add_up(ctx, fit));
    for (size_t i = 0; i < fit->setting.layouts->n_dictionaries; i++)
        EVT_TRY(add_dictionary(ctx, fit, i, in));
    for (size_t key = 0; key < fit->keys.count; key++) {
        EVT_TRY(evt_entity_counter_add_saved(ctx, &fit->seen->texts[key], in));
        EVT_TRY(evt_reservoir_add_saved(ctx, fit->samples[fit->n_samples - 1], key, in));
    }
    EVT_TRY(evt_spilling_counts_add_saved(ctx, fit->carried, in));
    return evt_text_reservoirs_add_saved(ctx, fit->texts, fit->keys.count, in);
}
