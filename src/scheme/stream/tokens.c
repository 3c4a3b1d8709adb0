/* The vocabulary, for its users. Of two tokens that are spelled alike, the later gets a backslash.
 * So BPE follows the first fit's tokens, and precedes an extension's, which change no spelling. */
#include "scheme/stream/model.h"
#include "scheme/token_list.h"

static evtok_status list_range(evt_context *ctx, evt_token_list *list,
                               const evt_stream_model *model, int32_t first, int32_t end) {
    for (int32_t id = first; id < end; id++) {
        EVT_TRY(evt_list_token(ctx, list, id,
                               id < model->first_listed
                                   ? evt_stream_token_of(model, id).piece
                                   : model->spellings[id - model->first_listed]));
    }
    return EVTOK_OK;
}

evtok_status evt_stream_list_tokens(evt_context *ctx, evt_token_list *list,
                                    const evtok_tokenizer *tokenizer, const char *name,
                                    bool *found) {
    const evt_stream_model *model = tokenizer->model;
    *found = !name || strcmp(name, "input_ids") == 0;
    if (!*found) return EVTOK_OK;
    const evt_named_sizes *ancestors = &tokenizer->lineage.ancestors;
    int32_t first_end =
        ancestors->names.count > 0 ? (int32_t)ancestors->sizes.data[0] : model->n_ids;
    if (first_end < model->first_listed || first_end > model->n_ids) first_end = model->n_ids;
    EVT_TRY(list_range(ctx, list, model, model->first_listed, first_end));
    EVT_TRY(list_range(ctx, list, model, 0, model->first_listed));
    return list_range(ctx, list, model, first_end, model->n_ids);
}
