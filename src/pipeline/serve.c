/* Serving: the steps of a build for a few histories, on the caller's thread and in memory. */
#include "arrow/export.h"
#include "group/order.h"
#include "pipeline/build.h"
#include "read/convert.h"
#include "read/cursor.h"
#include "scheme/encoding.h"

#define PIECE_SIZE (16 * EVT_MIB)

typedef struct {
    const evtok_options *options;
    evtok_tokenizer *bound;
    evt_layouts layouts;
    evt_survey survey;
    evt_converter *converter;
    evt_cursor *cursor;
    evt_batch batch;
    evt_buffer records, pointers, histories, tallies;
    evt_sorter sorter;
    evt_encoding encoding;
    evt_rows rows;
} server;

static evtok_status read_table(evt_context *ctx, server *self, const evt_file *file) {
    evt_cursor_close(self->cursor);
    EVT_TRY(evt_cursor_open(ctx, &self->cursor, &(evt_part){file, 0, 1, 1}, NULL, PIECE_SIZE));
    for (;;) {
        bool found;
        EVT_TRY(evt_batch_next(ctx, self->cursor, &self->batch, &found));
        if (!found) return EVTOK_OK;
        EVT_TRY(evt_convert(ctx, self->converter, &self->batch, &self->records));
    }
}

static evtok_status group(evt_context *ctx, server *self, const evtok_tokenizer *tokenizer) {
    const evtok_spec *spec = self->layouts.spec;
    for (size_t at = 0; at < self->records.size;) {
        const evt_record *record = (const evt_record *)((const char *)self->records.data + at);
        EVT_TRY(evt_buffer_append(ctx, &self->pointers, (const void *)&record, sizeof(void *)));
        at += record->size;
    }
    EVT_TRY(evt_sort_records(ctx, &self->sorter, &self->pointers, 0, UINT64_MAX, &self->layouts));
    evt_history_rules rules =
        evt_rules_for_histories(spec, tokenizer, &self->layouts, &self->survey);
    return evt_cut_histories(ctx, &self->histories, &self->pointers, &rules,
                             evt_converter_ledger(self->converter));
}

static evtok_status encode(evt_context *ctx, server *self, const evtok_tokenizer *tokenizer) {
    size_t n_shards = evt_max((size_t)self->layouts.spec->shards, 1);
    EVT_TRY(evt_encoding_make(ctx, &self->encoding, tokenizer, &self->survey,
                              evt_converter_ledger(self->converter), n_shards, 1));
    EVT_TRY(evt_rows_begin(ctx, &self->rows, &self->encoding.stored));
    evt_tally *tallies =
        evt_buffer_reuse(ctx, &self->tallies, tokenizer->n_fields * sizeof *tallies);
    if (!tallies) return EVTOK_NO_MEMORY;
    memset(tallies, 0, self->tallies.size);

    const evt_history *histories = self->histories.data;
    for (size_t i = 0; i < self->histories.size / sizeof *histories; i++) {
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_encode_history(ctx, &self->encoding, 0, &histories[i], &self->rows, tallies));
    }
    evt_encoding_warn(&self->encoding, tallies, self->options);
    return EVTOK_OK;
}

static evtok_status serve(evt_context *ctx, server *self, const evtok_tokenizer *tokenizer,
                          const evtok_spec *spec) {
    if (spec) EVT_TRY(evt_tokenizer_adapt(ctx, &tokenizer, &self->bound, spec));
    if (!spec) spec = tokenizer->spec;
    if (self->options->threads > 1)
        return evt_collect(ctx, &self->rows, &self->encoding.stored, tokenizer, spec,
                           self->options);
    evt_layout_setting setting = {spec, tokenizer->categories, self->options, .given_only = true};
    EVT_TRY(evt_layouts_make(ctx, &self->layouts, &setting));
    EVT_TRY(evt_survey_make(ctx, &self->survey, &self->layouts, &setting, 1));
    evt_convert_rules rules = {&self->layouts, self->survey.id_type};
    EVT_TRY(evt_converter_new(ctx, &self->converter, &rules));
    for (size_t i = 0; i < self->survey.n_files; i++)
        EVT_TRY(read_table(ctx, self, &self->survey.files[i]));
    evt_ledger_warn(evt_converter_ledger(self->converter), &self->survey, self->options);
    EVT_TRY(group(ctx, self, tokenizer));
    return encode(ctx, self, tokenizer);
}

static void free_server(server *self) {
    evt_rows_free(&self->rows);
    evt_encoding_free(&self->encoding);
    evt_sorter_free(&self->sorter);
    evt_buffer_free(&self->records);
    evt_buffer_free(&self->pointers);
    evt_buffer_free(&self->histories);
    evt_buffer_free(&self->tallies);
    evt_batch_free(&self->batch);
    evt_cursor_close(self->cursor);
    evt_converter_free(self->converter);
    evt_survey_free(&self->survey);
    evt_layouts_free(&self->layouts);
    evtok_tokenizer_free(self->bound);
}

evtok_status evtok_tokenizer_encode(struct ArrowSchema *schema, struct ArrowArray *rows,
                                    const evtok_tokenizer *tokenizer, const evtok_spec *spec,
                                    const evtok_options *options, evtok_error *error) {
    *schema = (struct ArrowSchema){0};
    *rows = (struct ArrowArray){0};
    evt_context ctx;
    evtok_options chosen;
    server self = {.options = &chosen};
    evtok_status status = evt_context_begin_alone(&ctx, &chosen, options);
    if (status == EVTOK_OK) status = serve(&ctx, &self, tokenizer, spec);
    if (status == EVTOK_OK) status = evt_export_rows(&ctx, schema, rows, &self.rows);
    free_server(&self);
    return evt_context_end(&ctx, status, error);
}
