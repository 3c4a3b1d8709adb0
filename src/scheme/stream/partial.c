/* A fit's statistics, on their way from one process to another. */
#include "scheme/stream/fit.h"

static size_t count_text_groups(const evt_stream_fit *fit) {
    return EVT_FIRST_OPEN_TEXTS + (size_t)fit->reader.n_named;
}

evtok_status evt_stream_fit_save(evt_context *ctx, void *state, evt_serializer *out) {
    evt_stream_fit *fit = state;
    EVT_TRY(evt_stream_add_up(ctx, fit));
    for (uint32_t i = 0; i < fit->reader.n_named; i++)
        evt_serialize_number(out, fit->seen->classes[i].has_texts);
    evt_serialize_number(out, fit->seen->has_ancestors);
    evt_serialize_number(out, fit->seen->open_texts.count);
    for (uint32_t i = 0; i < fit->seen->open_texts.count; i++)
        evt_serialize_str(out, evt_table_key(&fit->seen->open_texts, i));
    EVT_TRY(evt_spilling_counts_save(ctx, out, fit->class_counts));
    EVT_TRY(evt_spilling_counts_save(ctx, out, fit->counts));
    EVT_TRY(evt_groups_save(ctx, out, &fit->groups));
    return evt_text_reservoirs_save(ctx, out, fit->texts, count_text_groups(fit));
}

evtok_status evt_stream_fit_add(evt_context *ctx, void *state, evt_deserializer *in) {
    evt_stream_fit *fit = state;
    uint64_t has_texts, has_ancestors, left;
    for (uint32_t i = 0; i < fit->reader.n_named; i++) {
        EVT_TRY(evt_deserialize_number(ctx, in, &has_texts));
        fit->seen->classes[i].has_texts |= has_texts != 0;
    }
    EVT_TRY(evt_deserialize_number(ctx, in, &has_ancestors));
    fit->seen->has_ancestors |= has_ancestors != 0;
    EVT_TRY(evt_deserialize_number(ctx, in, &left));
    for (evt_str key; left > 0; left--) {
        EVT_TRY(evt_deserialize_str(ctx, in, &key));
        EVT_TRY(evt_stream_note_open_text(ctx, fit, fit->seen, key));
    }
    EVT_TRY(evt_spilling_counts_add_saved(ctx, fit->class_counts, in));
    EVT_TRY(evt_spilling_counts_add_saved(ctx, fit->counts, in));
    EVT_TRY(evt_groups_add_saved(ctx, &fit->groups, in));
    return evt_text_reservoirs_add_saved(ctx, fit->texts, count_text_groups(fit), in);
}
