/* The two vocabularies, for their users. Controls come first, so that data never takes their
 * spellings. */
#include "scheme/kvt/model.h"
#include "scheme/token_list.h"

static evtok_status list_controls(evt_context *ctx, evt_token_list *list, int32_t count) {
    for (int32_t id = 0; id < count; id++)
        EVT_TRY(evt_list_token(ctx, list, id, evt_str_of(evt_kvt_control((size_t)id))));
    return EVTOK_OK;
}

static evtok_status list_keys(evt_context *ctx, evt_token_list *list, const evt_kvt_model *model) {
    EVT_TRY(list_controls(ctx, list, EVT_KVT_FIRST_KEY));
    for (uint32_t key = 0; key < model->keys.count; key++) {
        EVT_TRY(evt_list_token(ctx, list, EVT_KVT_FIRST_KEY + (int32_t)key,
                               evt_table_key(&model->keys, key)));
    }
    return EVTOK_OK;
}

static evtok_status list_values(evt_context *ctx, evt_token_list *list,
                                const evt_kvt_model *model) {
    EVT_TRY(list_controls(ctx, list, EVT_KVT_FIRST_VALUE));
    for (size_t bucket = 0; bucket <= model->num_buckets; bucket++) {
        evt_short_text name = evt_kvt_bucket(bucket);
        EVT_TRY(evt_list_token(ctx, list, model->first_bucket + (int32_t)bucket,
                               evt_str_of(name.text)));
    }
    for (int32_t bucket = 0; bucket < model->n_hashes; bucket++) {
        evt_short_text name = evt_kvt_hash_bucket((size_t)bucket);
        EVT_TRY(evt_list_token(ctx, list, model->hash_offset + bucket, evt_str_of(name.text)));
    }
    for (int32_t id = 0; id < model->n_values; id++) {
        evt_str bytes;
        if (evt_kvt_value_text(model, id, &bytes)) EVT_TRY(evt_list_token(ctx, list, id, bytes));
    }
    return EVTOK_OK;
}

evtok_status evt_kvt_list_tokens(evt_context *ctx, evt_token_list *list,
                                 const evtok_tokenizer *tokenizer, const char *name, bool *found) {
    if (!name || strcmp(name, "val_ids") == 0 || strcmp(name, "profile_val_ids") == 0)
        return list_values(ctx, list, tokenizer->model);
    *found = strcmp(name, "key_ids") == 0 || strcmp(name, "profile_key_ids") == 0;
    return *found ? list_keys(ctx, list, tokenizer->model) : EVTOK_OK;
}
