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
    evt_buffer_free(&converter->texts);
    evt_free(converter);
}

evtok_status evt_converter_refuse(evt_context *ctx, evt_converter *self, size_t use, uint16_t row,
                                  const char *fault) {
    evt_batch *batch = self->batch;
    evt_selection one = {.count = 1, .rows = {row}};
    EVT_TRY(evt_batch_fetch(ctx, batch, use, &one, &self->cells));
    EVT_TRY(evt_vector_spell(ctx, &self->cells, &self->batch->spellings));
    evt_str value = self->cells.texts[0];
    return EVT_FAIL(ctx, EVTOK_INVALID, "%s, column '%s': '%.*s' %s",
                    evt_file_place(batch->file, batch->numbers[row]).text,
                    batch->file->layout->uses[use].column.name, evt_str_shown(value), value.data,
                    fault);
}

evtok_status evt_converter_spell(evt_context *ctx, evt_converter *self, size_t use,
                                 const uint16_t *rows) {
    evt_vector *cells = &self->cells;
    if (cells->type.kind != EVT_KIND_TEXT)
        return evt_vector_spell(ctx, cells, &self->batch->spellings);
    if (evt_file_is_text(self->batch->file)) return EVTOK_OK; /* Checked as a whole. */
    /* Bytes of a fixed width are an interval or a hash more often than text, and may pass for it.
     */
    bool packed = cells->type.storage == EVT_FIXED_WIDTH && cells->type.width > 0;
    for (size_t i = 0; i < cells->count; i++) {
        evt_str text = cells->texts[i];
        bool binary = packed && text.size > 0 && memchr(text.data, '\0', text.size);
        if (!binary && evt_utf8_valid_size(text) == text.size) continue;
        return evt_converter_refuse(ctx, self, use, rows[i],
                                    "is not UTF-8 text; cast the column to a string first");
    }
    return EVTOK_OK;
}

evtok_status evt_converter_times(evt_context *ctx, evt_converter *self, size_t use,
                                 int64_t *times) {
    const evt_source *source = evt_converter_layout(self)->source;
    evt_time_rules rules = {&self->batch->file->spellings[use].time_format, source->zone,
                            source->dates_at_end};
    EVT_TRY(evt_batch_fetch(ctx, self->batch, use, &self->kept, &self->cells));
    evt_to_times(times, &self->verdicts, &self->cells, &rules);
    return EVTOK_OK;
}

evtok_status evt_converter_numbers(evt_context *ctx, evt_converter *self, size_t use,
                                   double *numbers) {
    EVT_TRY(evt_batch_fetch(ctx, self->batch, use, &self->kept, &self->cells));
    evt_to_numbers(numbers, &self->verdicts, &self->cells,
                   self->batch->file->spellings[use].decimal);
    return EVTOK_OK;
}

bool evt_converter_disagrees(const evt_converter *self, size_t use, size_t i) {
    const evt_spelling *spelling = &self->batch->file->spellings[use];
    double ignored;
    return self->verdicts.of[i] == EVT_BAD && spelling->number_probe &&
           evt_parse_styled(self->cells.texts[i], spelling->decimal == ',' ? '.' : ',', &ignored);
}
