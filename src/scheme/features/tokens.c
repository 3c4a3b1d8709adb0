/* The vocabularies, for their users: types, the names of each group, and each field's categories.
 */
#include "scheme/features/model.h"
#include "scheme/token_list.h"

static evtok_status list_map(evt_context *ctx, evt_token_list *list, const evt_id_map *map) {
    bool names_zero = map->limit > 0 && map->by_id[0] > 0;
    if (!names_zero && map->unknown != 0)
        EVT_TRY(evt_list_token(ctx, list, 0, evt_str_of(EVT_PAD_NAME)));
    if (map->unknown != EVT_NO_FEATURE)
        EVT_TRY(evt_list_token(ctx, list, map->unknown, evt_str_of(EVT_UNKNOWN_NAME)));
    for (uint32_t i = 0; i < map->names.count; i++)
        EVT_TRY(evt_list_token(ctx, list, map->ids[i], evt_table_key(&map->names, i)));
    return EVTOK_OK;
}

evtok_status evt_features_list_tokens(evt_context *ctx, evt_token_list *list,
                                      const evtok_tokenizer *tokenizer, const char *name,
                                      bool *found) {
    const evt_features_model *model = tokenizer->model;
    evt_schema schema;
    evt_tokenizer_schema(tokenizer, EVT_ID_STRING, &schema);
    if (!name || strcmp(name, schema.fields[EVT_FEATURES_TYPES].name) == 0)
        return list_map(ctx, list, &model->types);
    for (evt_feature_group group = 0; group < EVT_FEATURE_GROUPS; group++) {
        if (strcmp(name, schema.fields[evt_fields_column(group)].name) == 0)
            return list_map(ctx, list, &model->fields[group]);
    }
    if (strcmp(name, schema.fields[evt_values_column(EVT_CATEGORIES)].name) == 0) {
        return EVT_FAIL(
            ctx, EVTOK_USAGE,
            "each categorical field has ids of its own; name one of the vocabulary '%s'",
            schema.fields[evt_fields_column(EVT_CATEGORIES)].name);
    }
    int32_t field = evt_id_of(&model->fields[EVT_CATEGORIES], evt_str_of(name));
    *found = field != EVT_NO_FEATURE;
    return *found ? list_map(ctx, list, &model->categories[field]) : EVTOK_OK;
}
