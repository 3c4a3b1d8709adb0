/* Spelling out histories: one of a dataset, or a caller's batch of them. */
#include "arrow/export.h"
#include "arrow/import.h"
#include "dataset/entities.h"
#include "dataset/history.h"
#include "scheme/scheme.h"

typedef struct {
    evt_context ctx;
    const evtok_dataset *dataset; /* May be NULL. It resolves codes. */
    const evt_shard_entry *shard; /* NULL for a caller's rows. */
    evt_schema schema;
    evt_rows rows;
    evt_run_entities entities;
    evt_shown history;
    evt_text text;
} shower;

static evtok_status turn_to(shower *self, size_t row) {
    self->history.rows = &self->rows;
    self->history.row = row;
    evt_str run = evt_history_run(&self->rows, row);
    if (!self->dataset || !run.data) return EVTOK_OK;
    EVT_TRY(evt_run_entities_load(&self->ctx, &self->entities, self->dataset, run));
    self->history.entities = self->entities.list.data;
    self->history.n_entities = EVT_N_ITEMS(self->entities.list);
    return EVTOK_OK;
}

static const char *split_of(const shower *self) {
    return self->dataset->manifest.splits[self->shard->split].name;
}

static void put_column(evt_json *json, const evt_rows *rows, size_t column, size_t row) {
    const evt_field *field = &rows->schema->fields[column];
    if (field->copy_of) return;
    evt_json_key(json, field->name);
    if (field->type == EVT_UTF8) {
        evt_json_string(json, evt_history_text(rows, column, row));
    } else {
        evt_json_int(json, evt_history_int(rows, column, row));
    }
}

static evtok_status write_json(shower *self, evt_json *json, size_t row) {
    const evt_rows *rows = &self->rows;
    const evt_schema *schema = rows->schema;
    EVT_TRY(turn_to(self, row));
    evt_json_open(json, '{');
    put_column(json, rows, EVT_ENTITY_ID, row);
    if (schema->code_column) put_column(json, rows, schema->code_column, row);
    if (schema->run_column) put_column(json, rows, schema->run_column, row);
    if (self->shard && self->shard->run) evt_json_put_string(json, "view", self->shard->view);
    if (self->shard) evt_json_put_string(json, "split", split_of(self));
    put_column(json, rows, EVT_LENGTH, row);
    put_column(json, rows, EVT_N_TOKENS, row);
    EVT_TRY(self->history.tokenizer->scheme->display->show_json(&self->history, json));
    evt_json_close(json, '}');
    return EVTOK_OK;
}

static void add_part(evt_text *text, const char *lead, evt_str name) {
    evt_text_add(text, evt_str_of(lead));
    evt_text_add_shown(text, name);
}

static evtok_status write_text(shower *self, size_t row) {
    const evt_rows *rows = &self->rows;
    evt_text *text = &self->text;
    EVT_TRY(turn_to(self, row));
    int64_t length = evt_history_int(rows, EVT_LENGTH, row);
    int64_t tokens = evt_history_int(rows, EVT_N_TOKENS, row);
    evt_short_text room;
    add_part(text, "Entity ", evt_entity_spell(evt_history_entity(rows, row), &room));
    if (self->shard && self->shard->run) add_part(text, " in view ", evt_str_of(self->shard->view));
    if (rows->schema->run_column) add_part(text, " of run ", evt_history_run(rows, row));
    if (self->shard) {
        add_part(text, " (", evt_str_of(split_of(self)));
        evt_text_add(text, evt_str_of(")"));
    }
    evt_text_printf(text, ": %s %s", evt_count(length).text, length == 1 ? "event" : "events");
    if (!rows->schema->fields[EVT_N_TOKENS].copy_of)
        evt_text_printf(text, ", %s %s", evt_count(tokens).text, tokens == 1 ? "token" : "tokens");
    evt_text_add(text, evt_str_of("\n"));
    return self->history.tokenizer->scheme->display->show_text(&self->history, text);
}

static void begin(shower *self, const evtok_tokenizer *tokenizer, const evtok_dataset *dataset) {
    *self = (shower){.ctx = {.backend = dataset ? dataset->backend : NULL},
                     .dataset = dataset,
                     .history = {.tokenizer = tokenizer},
                     .text = {.ctx = &self->ctx}};
}

static evtok_status end(shower *self, evtok_status status, char **text, evtok_error *error) {
    evt_rows_free(&self->rows);
    evt_run_entities_free(&self->entities);
    if (text) status = evt_text_finish(&self->text, status, text);
    return evt_context_end(&self->ctx, status, error);
}

/* ---- A dataset's history ---- */

static evtok_status fetch(shower *self, size_t *row, const evtok_key *given) {
    evtok_key key;
    evt_row_place place = {0};
    EVT_TRY(evt_take_struct(&self->ctx, &key, sizeof key, given, "EVTOK_KEY_INIT"));
    EVT_TRY(evt_dataset_fetch(&self->ctx, &self->rows, &place, self->dataset, &key));
    self->shard = &self->dataset->manifest.shards[place.shard];
    *row = place.row;
    return EVTOK_OK;
}

static evtok_status show(shower *self, const evtok_key *key, evtok_style style) {
    size_t row = 0;
    EVT_TRY(fetch(self, &row, key));
    return style == EVTOK_JSON ? write_json(self, &(evt_json){.text = &self->text}, row)
                               : write_text(self, row);
}

evtok_status evtok_dataset_show(char **text, const evtok_dataset *dataset, const evtok_key *key,
                                evtok_style style, evtok_error *error) {
    shower self;
    begin(&self, dataset->tokenizer, dataset);
    return end(&self, show(&self, key, style), text, error);
}

evtok_status evtok_dataset_show_to(evtok_write_callback write, void *user_data,
                                   const evtok_dataset *dataset, const evtok_key *key,
                                   evtok_style style, evtok_error *error) {
    shower self;
    begin(&self, dataset->tokenizer, dataset);
    self.text.write = write;
    self.text.user_data = user_data;
    evtok_status status = show(&self, key, style);
    if (status == EVTOK_OK) {
        evt_text_flush(&self.text);
        status = self.text.status;
    }
    evt_text_free(&self.text);
    return end(&self, status, NULL, error);
}

evtok_status evtok_dataset_history(struct ArrowSchema *schema, struct ArrowArray *row,
                                   const evtok_dataset *dataset, const evtok_key *key,
                                   evtok_error *error) {
    *schema = (struct ArrowSchema){0};
    *row = (struct ArrowArray){0};
    shower self;
    size_t index = 0;
    evt_rows picked = {0};
    begin(&self, dataset->tokenizer, dataset);
    evtok_status status = fetch(&self, &index, key);
    if (status == EVTOK_OK) status = evt_rows_begin(&self.ctx, &picked, &dataset->schema);
    if (status == EVTOK_OK) status = evt_rows_copy_row(&self.ctx, &picked, &self.rows, index);
    if (status == EVTOK_OK) status = evt_export_rows(&self.ctx, schema, row, &picked);
    evt_rows_free(&picked);
    return end(&self, status, NULL, error);
}

/* ---- A caller's rows ---- */

static evtok_status take_batch(shower *self, const struct ArrowSchema *schema,
                               const struct ArrowArray *batch) {
    bool integers = schema->n_children > 0 && strcmp(schema->children[0]->format, "l") == 0;
    evt_tokenizer_schema(self->history.tokenizer, integers ? EVT_ID_INT64 : EVT_ID_STRING,
                         &self->schema);
    if (self->dataset && self->dataset->manifest.foreign) self->schema = self->dataset->schema;
    size_t last = self->schema.count - 1;
    if ((size_t)schema->n_children == last && self->schema.fields[last].optional)
        self->schema.count = last;
    EVT_TRY(evt_import_check(&self->ctx, &self->schema, schema));
    EVT_TRY(evt_rows_begin(&self->ctx, &self->rows, &self->schema));
    EVT_TRY(evt_import_append(&self->ctx, &self->rows, schema, batch));
    return evt_histories_check_each(&self->ctx, &self->rows);
}

static evtok_status decode(shower *self, const struct ArrowSchema *schema,
                           const struct ArrowArray *batch, evtok_style style) {
    EVT_TRY(take_batch(self, schema, batch));
    evt_json json = {.text = &self->text};
    if (style == EVTOK_JSON) evt_json_open(&json, '[');
    for (size_t row = 0; row < self->rows.count; row++)
        EVT_TRY(style == EVTOK_JSON ? write_json(self, &json, row) : write_text(self, row));
    if (style == EVTOK_JSON) evt_json_close(&json, ']');
    return EVTOK_OK;
}

evtok_status evtok_tokenizer_decode(char **text, const evtok_tokenizer *tokenizer,
                                    const struct ArrowSchema *schema, const struct ArrowArray *rows,
                                    evtok_style style, evtok_error *error) {
    shower self;
    begin(&self, tokenizer, NULL);
    return end(&self, decode(&self, schema, rows, style), text, error);
}

evtok_status evtok_dataset_decode(char **text, const evtok_dataset *dataset,
                                  const struct ArrowSchema *schema, const struct ArrowArray *rows,
                                  evtok_style style, evtok_error *error) {
    shower self;
    begin(&self, dataset->tokenizer, dataset);
    return end(&self, decode(&self, schema, rows, style), text, error);
}
