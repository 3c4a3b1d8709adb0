/* Making and freeing a converter, and reading one column of its kept rows. */
#include "read/convert/converter.h"

#include <math.h>

#include "base/utf8.h"
#include "text/number.h"
#include "text/number_marks.h"

evtok_status evt_converter_new(evt_context *ctx, evt_converter **out,
                               const evt_convert_rules *rules) {
    *out = NULL;
    evt_converter *self = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    /* Not zeroed: the vectors are large, and are always written before they are read. */
    self->rules = *rules;
    self->row_counter = (evt_row_counter){0};
    self->leaves = self->path = self->unescaped = (evt_buffer){0};
    self->caches = evt_alloc_zeroed(ctx, rules->layouts->n_dictionaries, sizeof *self->caches);
    evtok_status status = self->caches
                              ? evt_row_counter_make(ctx, &self->row_counter, rules->layouts)
                              : EVTOK_NO_MEMORY;
    if (status == EVTOK_OK) {
        *out = self;
    } else {
        evt_converter_free(self);
    }
    return status;
}

evt_row_counter *evt_converter_row_counter(evt_converter *converter) {
    return &converter->row_counter;
}

void evt_converter_free(evt_converter *converter) {
    if (!converter) return;
    for (size_t i = 0; converter->caches && i < converter->rules.layouts->n_dictionaries; i++) {
        evt_buffer_free(&converter->caches[i].by_entry);
        evt_buffer_free(&converter->caches[i].entries);
        evt_free(converter->caches[i].by_value);
        evt_table_free(&converter->caches[i].names);
        evt_buffer_free(&converter->caches[i].steps);
    }
    evt_free(converter->caches);
    evt_row_counter_free(&converter->row_counter);
    evt_buffer_free(&converter->leaves);
    evt_buffer_free(&converter->path);
    evt_buffer_free(&converter->unescaped);
    evt_free(converter);
}

evtok_status evt_converter_refuse(evt_context *ctx, evt_converter *self, size_t use, uint16_t row,
                                  const char *fault) {
    evt_piece *piece = self->piece;
    evt_selection one = {.count = 1, .rows = {row}};
    EVT_TRY(evt_piece_fetch(ctx, piece, use, &one, &self->cells));
    EVT_TRY(evt_vector_spell(ctx, &self->cells, &self->piece->texts));
    evt_str value = self->cells.texts[0];
    return EVT_FAIL(ctx, EVTOK_INVALID, "%s, column '%s': '%.*s' %s",
                    evt_file_place(piece->file, piece->numbers[row]).text,
                    piece->file->layout->uses[use].column.name, evt_str_shown(value), value.data,
                    fault);
}

evtok_status evt_converter_spell(evt_context *ctx, evt_converter *self, size_t use,
                                 const uint16_t *rows) {
    evt_vector *cells = &self->cells;
    if (cells->type.kind != EVT_KIND_TEXT) return evt_vector_spell(ctx, cells, &self->piece->texts);
    if (evt_file_is_text(self->piece->file)) return EVTOK_OK; /* The scanner checked it. */
    /* Fixed-width binary is more often an interval or a hash than text. It may happen to be valid
     * UTF-8, so a NUL byte in it is refused too. */
    bool packed = cells->type.storage == EVT_FIXED_WIDTH && cells->type.width > 0;
    for (size_t i = 0; i < cells->count; i++) {
        evt_str text = cells->texts[i];
        if (text.size == 0) continue;
        bool binary = packed && memchr(text.data, '\0', text.size);
        if (!binary && evt_utf8_valid_size(text) == text.size) continue;
        return evt_converter_refuse(ctx, self, use, rows[i],
                                    "is not UTF-8 text; cast the column to a string first");
    }
    return EVTOK_OK;
}

evtok_status evt_converter_times(evt_context *ctx, evt_converter *self, size_t use,
                                 int64_t *times) {
    const evt_layout *layout = evt_converter_layout(self);
    evt_time_rules rules = {&self->piece->file->column_formats[use].time_format,
                            layout->source->zone, layout->uses[use].date_rule};
    EVT_TRY(evt_piece_fetch(ctx, self->piece, use, &self->kept, &self->cells));
    evt_to_times(times, &self->states, &self->cells, &rules);
    return EVTOK_OK;
}

evtok_status evt_converter_numbers(evt_context *ctx, evt_converter *self, size_t use,
                                   double *numbers) {
    EVT_TRY(evt_piece_fetch(ctx, self->piece, use, &self->kept, &self->cells));
    char decimal = self->piece->file->column_formats[use].decimal;
    evt_to_numbers(numbers, &self->states, &self->cells, decimal);
    if (evt_converter_layout(self)->uses[use].takes_marks)
        evt_to_marked_numbers(numbers, &self->states, &self->cells, decimal);
    return EVTOK_OK;
}

evtok_status evt_converter_checked_numbers(evt_context *ctx, evt_converter *self,
                                           const evt_slot *slot, double *numbers) {
    evt_occurrences *occurrences =
        evt_converter_counts(self)->cells[slot - evt_converter_layout(self)->slots];
    EVT_TRY(evt_converter_numbers(ctx, self, slot->use, numbers));
    for (size_t i = 0; !self->states.all_good && i < self->kept.count; i++) {
        if (self->states.of[i] == EVT_BOUND) {
            evt_occurrences_note(&occurrences[EVT_CELL_BOUND], evt_converter_origin(self, i),
                                 (evt_str){0});
        }
        if (self->states.of[i] != EVT_BAD) continue;
        if (evt_converter_disagrees(self, slot->use, i)) {
            return evt_converter_refuse(
                ctx, self, slot->use, self->kept.rows[i],
                "leaves the column's decimal mark in doubt; "
                "set `csv: {decimal: \".\"}` or \",\" to say which is meant");
        }
        if (slot->declared->role == EVT_PART_VALUE) continue; /* It will be a word token. */
        evt_occurrences_note(&occurrences[EVT_CELL_BAD_NUMBER], evt_converter_origin(self, i),
                             self->cells.texts[i]);
    }
    return EVTOK_OK;
}

bool evt_read_whole_number(int64_t *out, const evt_vector *cells, size_t i) {
    evt_kind kind = cells->type.kind;
    *out = cells->ints[i];
    if (evt_kind_is_integer(kind)) return kind == EVT_KIND_INT || *out >= 0;
    if (kind == EVT_KIND_FLOAT) {
        double value = isnan(cells->floats[i]) ? -1 : cells->floats[i];
        bool exact =
            fabs(value) < (cells->type.width == 8 ? 0x1p53 : 0x1p24) && value == floor(value);
        *out = exact ? (int64_t)value : -1;
        return exact;
    }
    char room[EVT_DECIMAL_SIZE];
    evt_str text = kind == EVT_KIND_TEXT ? evt_str_trim(cells->texts[i])
                                         : evt_vector_spell_cell(room, cells, i);
    return evt_parse_int64(text, out) || evt_parse_whole(text, out);
}

evtok_status evt_converter_indices(evt_context *ctx, evt_converter *self, size_t use,
                                   int64_t *indices) {
    EVT_TRY(evt_piece_fetch(ctx, self->piece, use, &self->kept, &self->cells));
    self->states.all_good = true;
    for (size_t i = 0; i < self->kept.count; i++) {
        indices[i] = -1;
        bool good = !self->cells.present[i] ||
                    (evt_read_whole_number(&indices[i], &self->cells, i) && indices[i] >= -1);
        self->states.of[i] = good ? EVT_GOOD : EVT_BAD;
        self->states.all_good &= good;
    }
    return EVTOK_OK;
}

bool evt_converter_disagrees(const evt_converter *self, size_t use, size_t i) {
    const evt_column_format *column_format = &self->piece->file->column_formats[use];
    if (self->states.of[i] != EVT_BAD || !column_format->number_probe) return false;
    char other = column_format->decimal == ',' ? '.' : ',';
    double ignored;
    bool bound;
    return evt_converter_layout(self)->uses[use].takes_marks
               ? evt_parse_marked(self->cells.texts[i], other, &ignored, &bound)
               : evt_parse_styled(self->cells.texts[i], other, &ignored);
}
