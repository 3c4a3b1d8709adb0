/* Spelling out histories: one of a dataset, or a caller's batch of them. */
#include "arrow/export.h"
#include "arrow/import.h"
#include "dataset/dataset.h"
#include "dataset/history.h"

static evtok_status find_place(evt_context *ctx, evt_row_place *out, const evtok_dataset *dataset,
                               const char *entity) {
    if (entity && entity[0] == '\0') {
        return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "no entity has an empty id");
    }
    if (entity) return evt_dataset_find(ctx, out, dataset, evt_entity_of_text(evt_str_of(entity)));
    if (dataset->manifest.n_shards == 0) {
        return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "the dataset '%s' has no history", dataset->path);
    }
    *out = (evt_row_place){0};
    return EVTOK_OK;
}

/* `split` may be NULL. */
static evtok_status write_json(evt_json *json, const evtok_tokenizer *tokenizer,
                               const evt_rows *rows, size_t row, const char *split) {
    evt_json_open(json, '{');
    evt_json_key(json, "entity_id");
    if (rows->schema->fields[EVT_ENTITY_ID].type == EVT_INT64) {
        evt_json_int(json, evt_history_int(rows, EVT_ENTITY_ID, row));
    } else {
        evt_short_text room;
        evt_json_string(json, evt_entity_spell(evt_history_entity(rows, row), &room));
    }
    if (split) evt_json_put_string(json, "split", split);
    evt_json_put_int(json, "length", evt_history_int(rows, EVT_LENGTH, row));
    evt_json_put_int(json, "n_tokens", evt_history_int(rows, EVT_N_TOKENS, row));
    EVT_TRY(evt_tokenizer_show_json(tokenizer, rows, row, json));
    evt_json_close(json, '}');
    return EVTOK_OK;
}

static evtok_status write_text(evt_text *text, const evtok_tokenizer *tokenizer,
                               const evt_rows *rows, size_t row, const char *split) {
    int64_t length = evt_history_int(rows, EVT_LENGTH, row);
    int64_t tokens = evt_history_int(rows, EVT_N_TOKENS, row);
    evt_short_text room;
    evt_text_add(text, evt_str_of("Entity "));
    evt_text_add_shown(text, evt_entity_spell(evt_history_entity(rows, row), &room));
    if (split) {
        evt_text_add(text, evt_str_of(" ("));
        evt_text_add_shown(text, evt_str_of(split));
        evt_text_add(text, evt_str_of(")"));
    }
    evt_text_printf(text, ": %s %s, %s %s\n", evt_count(length).text,
                    length == 1 ? "event" : "events", evt_count(tokens).text,
                    tokens == 1 ? "token" : "tokens");
    return evt_tokenizer_show_text(tokenizer, rows, row, text);
}

static evtok_status show(evt_text *text, evt_rows *rows, const evtok_dataset *dataset,
                         const char *entity, evtok_style style) {
    const evt_manifest *manifest = &dataset->manifest;
    evt_row_place place = {0};
    EVT_TRY(find_place(text->ctx, &place, dataset, entity));
    EVT_TRY(evt_dataset_read_group(text->ctx, rows, dataset, place.shard, place.group));
    const char *split = manifest->splits[manifest->shards[place.shard].split].name;
    if (style != EVTOK_JSON) return write_text(text, dataset->tokenizer, rows, place.row, split);
    return write_json(&(evt_json){.text = text}, dataset->tokenizer, rows, place.row, split);
}

evtok_status evtok_dataset_show(char **text, const evtok_dataset *dataset, const char *entity,
                                evtok_style style, evtok_error *error) {
    evt_context ctx = {.backend = dataset->backend};
    evt_text page = {.ctx = &ctx};
    evt_rows rows = {0};
    *text = NULL;
    evtok_status status = show(&page, &rows, dataset, entity, style);
    evt_rows_free(&rows);
    return evt_context_end(&ctx, evt_text_finish(&page, status, text), error);
}

static evtok_status pick(evt_context *ctx, evt_rows *picked, evt_rows *group,
                         const evtok_dataset *dataset, const char *entity) {
    evt_row_place place = {0};
    EVT_TRY(find_place(ctx, &place, dataset, entity));
    EVT_TRY(evt_dataset_read_group(ctx, group, dataset, place.shard, place.group));
    EVT_TRY(evt_rows_begin(ctx, picked, &dataset->schema));
    return evt_rows_copy_row(ctx, picked, group, place.row);
}

evtok_status evtok_dataset_history(struct ArrowSchema *schema, struct ArrowArray *row,
                                   const evtok_dataset *dataset, const char *entity,
                                   evtok_error *error) {
    *schema = (struct ArrowSchema){0};
    *row = (struct ArrowArray){0};
    evt_context ctx = {.backend = dataset->backend};
    evt_rows picked = {0}, group = {0};
    evtok_status status = pick(&ctx, &picked, &group, dataset, entity);
    if (status == EVTOK_OK) status = evt_export_rows(&ctx, schema, row, &picked);
    evt_rows_free(&picked);
    evt_rows_free(&group);
    return evt_context_end(&ctx, status, error);
}

static evtok_status take_batch(evt_context *ctx, evt_rows *rows, evt_schema *columns,
                               const evtok_tokenizer *tokenizer, const struct ArrowSchema *schema,
                               const struct ArrowArray *batch) {
    bool integers = schema->n_children > 0 && strcmp(schema->children[0]->format, "l") == 0;
    evt_tokenizer_schema(tokenizer, integers ? EVT_ID_INT64 : EVT_ID_STRING, columns);
    EVT_TRY(evt_import_check(ctx, columns, schema));
    EVT_TRY(evt_rows_begin(ctx, rows, columns));
    EVT_TRY(evt_import_append(ctx, rows, schema, batch));
    return evt_histories_check_each(ctx, rows);
}

static evtok_status write_all(evt_text *text, const evtok_tokenizer *tokenizer,
                              const evt_rows *rows, evtok_style style) {
    evt_json json = {.text = text};
    if (style == EVTOK_JSON) evt_json_open(&json, '[');
    for (size_t row = 0; row < rows->count; row++) {
        EVT_TRY(style == EVTOK_JSON ? write_json(&json, tokenizer, rows, row, NULL)
                                    : write_text(text, tokenizer, rows, row, NULL));
    }
    if (style == EVTOK_JSON) evt_json_close(&json, ']');
    return EVTOK_OK;
}

evtok_status evtok_tokenizer_decode(char **text, const evtok_tokenizer *tokenizer,
                                    const struct ArrowSchema *schema, const struct ArrowArray *rows,
                                    evtok_style style, evtok_error *error) {
    evt_context ctx = {0};
    evt_text page = {.ctx = &ctx};
    evt_schema columns;
    evt_rows histories = {0};
    evtok_status status = take_batch(&ctx, &histories, &columns, tokenizer, schema, rows);
    if (status == EVTOK_OK) status = write_all(&page, tokenizer, &histories, style);
    evt_rows_free(&histories);
    return evt_context_end(&ctx, evt_text_finish(&page, status, text), error);
}
