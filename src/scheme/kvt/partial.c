/* A fit's statistics, on their way from one process to another. */
#include "scheme/kvt/fit.h"

#define COUNTS_AT_ONCE 1024

static void save_seen(evt_wire_out *out, const evt_kvt_fit *fit, const evt_kvt_seen *seen) {
    const evt_layouts *layouts = fit->setting.layouts;
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        size_t n_codes = evt_dictionary_codes(&layouts->dictionaries[i]);
        evt_wire_put(out, seen->counts[i], n_codes * sizeof(int64_t));
    }
    for (size_t key = 0; key < fit->keys.count; key++)
        evt_counter_save(out, &seen->texts[key]);
}

evtok_status evt_kvt_fit_save(evt_context *ctx, void *state, evt_wire_out *out) {
    evt_kvt_fit *fit = state;
    evt_kvt_seen *total;
    EVT_TRY(evt_kvt_add_up(ctx, fit, &total));
    save_seen(out, fit, total);
    for (size_t group = 0; group < fit->n_groups; group++)
        EVT_TRY(evt_sample_save(ctx, out, fit->samples, group));
    return evt_text_samples_save(ctx, out, fit->texts, fit->keys.count);
}

static evtok_status add_counts(evt_context *ctx, int64_t *total, size_t n_codes, evt_wire_in *in) {
    for (size_t start = 0; start < n_codes; start += COUNTS_AT_ONCE) {
        int64_t counts[COUNTS_AT_ONCE];
        size_t count = evt_min(n_codes - start, COUNTS_AT_ONCE);
        EVT_TRY(evt_wire_take(ctx, in, counts, count * sizeof *counts));
        for (size_t i = 0; i < count; i++)
            total[start + i] += counts[i];
    }
    return EVTOK_OK;
}

evtok_status evt_kvt_fit_add(evt_context *ctx, void *state, evt_wire_in *in) {
    evt_kvt_fit *fit = state;
    const evt_layouts *layouts = fit->setting.layouts;
    evt_kvt_seen *total;
    EVT_TRY(evt_kvt_add_up(ctx, fit, &total));
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        size_t n_codes = evt_dictionary_codes(&layouts->dictionaries[i]);
        EVT_TRY(add_counts(ctx, total->counts[i], n_codes, in));
    }
    for (size_t key = 0; key < fit->keys.count; key++)
        EVT_TRY(evt_counter_add_saved(ctx, &total->texts[key], in));
    for (size_t group = 0; group < fit->n_groups; group++)
        EVT_TRY(evt_sample_add_saved(ctx, fit->samples, group, in));
    return evt_text_samples_add_saved(ctx, fit->texts, fit->keys.count, in);
}
