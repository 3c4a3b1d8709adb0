/* A converter's life, and what its steps share. */
#include "read/converter.h"

#include "base/utf8.h"

evtok_status evt_converter_new(evt_context *ctx, evt_converter **out,
                               const evt_convert_rules *rules) {
    *out = NULL;
    evt_converter *self = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    /* The vectors are large, and are always written before they are read. */
    self->rules = *rules;
    self->ledger = (evt_ledger){0};
    self->spellings = (evt_arena){0};
    self->texts = (evt_buffer){0};
    self->caches = evt_alloc_zeroed(ctx, rules->layouts->n_dictionaries, sizeof *self->caches);
    evtok_status status =
        self->caches ? evt_ledger_make(ctx, &self->ledger, rules->layouts) : EVTOK_NO_MEMORY;
    if (status == EVTOK_OK) {
        *out = self;
    } else {
        evt_converter_free(self);
    }
    return status;
}

evt_ledger *evt_converter_ledger(evt_converter *converter) {
    return &converter->ledger;
}

void evt_converter_free(evt_converter *converter) {
    if (!converter) return;
    for (size_t i = 0; converter->caches && i < converter->rules.layouts->n_dictionaries; i++) {
        evt_buffer_free(&converter->caches[i].by_entry);
        evt_free(converter->caches[i].by_bits);
    }
    evt_free(converter->caches);
    evt_ledger_free(&converter->ledger);
    evt_arena_free(&converter->spellings);
    evt_buffer_free(&converter->texts);
    evt_free(converter);
}

evtok_status evt_converter_refuse(evt_context *ctx, evt_converter *self, size_t use, uint16_t row,
                                  const char *fault) {
    const evt_batch *batch = self->batch;
    evt_selection one = {.count = 1, .rows = {row}};
    EVT_TRY(evt_batch_fetch(ctx, batch, use, &one, &self->cells));
    EVT_TRY(evt_vector_spell(ctx, &self->cells, &self->spellings));
    evt_str value = self->cells.texts[0];
    return EVT_FAIL(ctx, EVTOK_INVALID, "%s, column '%s': '%.*s' %s",
                    evt_file_place(batch->file, batch->numbers[row]).text,
                    batch->file->layout->uses[use].column.name, evt_str_shown(value), value.data,
                    fault);
}

static void drop_zero_fractions(evt_vector *cells) {
    for (evt_str *text = cells->texts; text < cells->texts + cells->count; text++) {
        if (text->size > 2 && memcmp(text->data + text->size - 2, ".0", 2) == 0) text->size -= 2;
    }
}

evtok_status evt_converter_spell(evt_context *ctx, evt_converter *self, size_t use,
                                 const uint16_t *rows) {
    evt_vector *cells = &self->cells;
    if (cells->type.kind != EVT_KIND_TEXT) {
        EVT_TRY(evt_vector_spell(ctx, cells, &self->spellings));
        if (self->batch->file->bindings[use].whole_as_int) drop_zero_fractions(cells);
        return EVTOK_OK;
    }
    if (evt_file_is_text(self->batch->file)) return EVTOK_OK; /* Checked as a whole. */
    for (size_t i = 0; i < cells->count; i++) {
        if (evt_utf8_valid_size(cells->texts[i]) == cells->texts[i].size) continue;
        return evt_converter_refuse(ctx, self, use, rows[i],
                                    "is not UTF-8 text; cast the column to a string first");
    }
    return EVTOK_OK;
}
