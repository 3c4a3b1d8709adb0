/* What the rows of every scheme share. */
#include "scheme/scheme.h"

void evt_tokenizer_schema(const evtok_tokenizer *tokenizer, evt_id_type id_type, evt_schema *out) {
    evt_value_type id = id_type == EVT_ID_INT64 ? EVT_INT64 : EVT_UTF8;
    *out = (evt_schema){
        .fields = {{.name = "entity_id", .type = id, .doc = "Whose history this is."},
                   {.name = "length", .type = EVT_INT64, .doc = "The number of events."},
                   {.name = "n_tokens", .type = EVT_INT64, .doc = "The number of tokens."}},
        .count = EVT_COMMON_FIELDS};
    tokenizer->scheme->add_columns(tokenizer, out);
}

static int64_t count_tokens(const evt_rows *rows) {
    size_t tokens = 0;
    for (size_t i = EVT_COMMON_FIELDS; i < rows->schema->count; i++) {
        const evt_field *field = &rows->schema->fields[i];
        if (field->tokens) tokens += rows->columns[i].values.size / evt_value_width(field->type);
    }
    return (int64_t)tokens;
}

static evtok_status add_int(evt_context *ctx, evt_rows *rows, size_t column, int64_t value) {
    return evt_buffer_append(ctx, &rows->columns[column].values, &value, sizeof value);
}

static evtok_status add_entity(evt_context *ctx, evt_rows *rows, evt_entity entity) {
    if (rows->schema->fields[EVT_ENTITY_ID].type == EVT_INT64) {
        return add_int(ctx, rows, EVT_ENTITY_ID, (int64_t)evt_unmix(entity.hash));
    }
    evt_short_text room;
    evt_str id = evt_entity_spell(entity, &room);
    return evt_buffer_append(ctx, &rows->columns[EVT_ENTITY_ID].values, id.data, id.size);
}

evtok_status evt_encode_history(evt_context *ctx, const evt_scheme *scheme, void *encoder,
                                size_t worker, const evt_history *history, evt_rows *rows,
                                evt_tally *tallies) {
    int64_t tokens_before = count_tokens(rows);
    EVT_TRY(scheme->encode(ctx, encoder, worker, history, rows, tallies));
    EVT_TRY(add_entity(ctx, rows, history->entity));
    EVT_TRY(add_int(ctx, rows, EVT_LENGTH, (int64_t)history->n_events));
    EVT_TRY(add_int(ctx, rows, EVT_N_TOKENS, count_tokens(rows) - tokens_before));
    return evt_rows_end_row(ctx, rows);
}

evtok_status evt_tokenizer_show_text(const evtok_tokenizer *tokenizer, const evt_rows *rows,
                                     size_t row, evt_text *text) {
    tokenizer->scheme->show_text(tokenizer, rows, row, text);
    return text->status;
}

evtok_status evt_tokenizer_show_json(const evtok_tokenizer *tokenizer, const evt_rows *rows,
                                     size_t row, evt_json *json) {
    tokenizer->scheme->show_json(tokenizer, rows, row, json);
    return json->text->status;
}
