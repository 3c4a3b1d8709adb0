/* The vocabulary, for its users. BPE comes last, so that the listed tokens keep their spellings. */
#include "scheme/stream/model.h"
#include "scheme/token_list.h"

evtok_status evt_stream_list_tokens(evt_context *ctx, evt_token_list *list,
                                    const evtok_tokenizer *tokenizer, const char *name,
                                    bool *found) {
    const evt_stream_model *model = tokenizer->model;
    *found = !name || strcmp(name, "input_ids") == 0;
    if (!*found) return EVTOK_OK;
    for (int32_t id = model->first_listed; id < model->n_ids; id++)
        EVT_TRY(evt_list_token(ctx, list, id, model->spellings[id - model->first_listed]));
    for (int32_t id = 0; id < model->first_listed; id++)
        EVT_TRY(evt_list_token(ctx, list, id, evt_stream_token_of(model, id).piece));
    return EVTOK_OK;
}
