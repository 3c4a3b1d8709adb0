/* The BPE model that all texts of high cardinality share. */
#include "scheme/kvt/fit.h"
#include "scheme/text_training.h"

evtok_status evt_kvt_train(evt_context *ctx, evtok_bpe **out, evt_buffer *unseen,
                           evt_held_back *held, const evt_kvt_fit *fit, const evt_kvt_seen *total) {
    *out = NULL;
    uint32_t first = 0;
    while (first < fit->keys.count && !evt_kvt_needs_bpe(fit, total, first))
        first++;
    const evtok_bpe *old = fit->parent ? fit->parent->bpe : NULL;
    if (first == fit->keys.count && !old) return EVTOK_OK;

    uint64_t *quotas = evt_alloc(ctx, fit->keys.count, sizeof *quotas);
    if (!quotas) return EVTOK_NO_MEMORY;
    bool sampled = false;
    for (uint32_t key = 0; key < fit->keys.count; key++) {
        if (!evt_kvt_needs_bpe(fit, total, key)) {
            quotas[key] = 0;
            continue;
        }
        quotas[key] = UINT64_MAX;
        sampled |= evt_text_reservoirs_seen(fit->texts, key) > (uint64_t)fit->options->sample_size;
    }
    evt_text_training training = {fit->texts,
                                  quotas,
                                  fit->keys.count,
                                  EVTOK_BPE_OPTIONS_INIT,
                                  &fit->setting,
                                  sampled || fit->options->compat ? NULL : unseen,
                                  held};
    training.rules.vocab_size = fit->options->bpe_vocab_size;
    evtok_status status = old ? evt_extend_unseen(ctx, unseen, old, fit->parent->unseen, &training)
                              : evt_train_on_texts(ctx, out, &training);
    evt_free(quotas);
    if (status != EVTOK_NO_MEMORY || old) return status;
    evt_str name = evt_table_key(&fit->keys, first);
    return EVT_FAIL(ctx, status, "training BPE on the text '%.*s': %s, or lower `sample_size`",
                    evt_str_shown(name), name.data, ctx->error.message);
}
