/* One thread's state for turning cells into typed columns, and the steps that use it. */
#ifndef EVT_READ_CONVERT_CONVERTER_H
#define EVT_READ_CONVERT_CONVERTER_H

#include "read/cells/piece.h"
#include "read/cells/values.h"
#include "read/convert/row_counter.h"
#include "read/shape/evaluate.h"

/* A worker's cache of one category's codes, so that most cells need no look-up by their text. */
typedef struct {
    uint64_t piece_serial; /* The piece that `by_entry` belongs to. */
    /* The code of each entry of an Arrow dictionary, or those of recent string views. */
    evt_buffer by_entry;
    evt_buffer entries; /* A copy of that dictionary, if it is one of strings. */
    /* The slot that it came from. Another source's slot cannot reuse the codes, as its `missing`
     * values may differ. */
    const evt_slot *slot;
    evt_table names;  /* For leaves: the names seen so far. Their codes are in `by_entry`. */
    evt_buffer steps; /* For leaves of JSON: recent keys, each with the name that it led to. */
    evt_type type;    /* The type that `by_value` belongs to. */
    struct evt_coded_value *by_value;
} evt_code_cache;

typedef struct {
    evt_layouts *layouts; /* Converting adds values to its dictionaries. */
    evt_id_type id_type;
} evt_convert_rules;

typedef struct evt_converter evt_converter;

struct evt_converter {
    evt_convert_rules rules;
    evt_row_counter row_counter;
    evt_code_cache *caches; /* One for each dictionary. */

    /* The rows that no filter has left out so far. The arrays below are in the order of `kept`. */
    evt_piece *piece;
    evt_selection kept;
    evt_entity entities[EVT_VECTOR];
    int64_t times[EVT_VECTOR];
    double seconds[EVT_VECTOR]; /* Only with `exact_times`. */
    evt_buffer leaves;          /* Of one slot. */
    evt_buffer path, unescaped;

    evt_vector cells;
    evt_cell_states states;
};

evtok_status evt_converter_new(evt_context *ctx, evt_converter **out,
                               const evt_convert_rules *rules);
evt_row_counter *evt_converter_row_counter(evt_converter *converter);
void evt_converter_free(evt_converter *converter);

/* ---- For the files of this folder ---- */

static inline const evt_layout *evt_converter_layout(const evt_converter *self) {
    return self->piece->file->layout;
}

static inline evt_source_counter *evt_converter_counts(const evt_converter *self) {
    return &self->row_counter.sources[evt_converter_layout(self)->index];
}

static inline uint64_t evt_converter_origin(const evt_converter *self, size_t kept) {
    return evt_piece_origin(self->piece, self->kept.rows[kept]);
}

/* Whether the cells that were just fetched tell an empty string from a null, by having NULL data
 * only for nulls. Only a string column of a Parquet or Arrow table does. */
static inline bool evt_converter_has_empty_strings(const evt_converter *self,
                                                   const evt_slot *slot) {
    const evt_file *file = self->piece->file;
    const evt_term *term = &file->layout->uses[slot->use].term;
    return term->kind == EVT_TERM_INPUT && evt_input_is_typed(file, &file->inputs[term->index]) &&
           self->cells.type.kind == EVT_KIND_TEXT;
}

/* Fail with a message that gives the place, column and value of one cell, followed by `fault`. */
evtok_status evt_converter_refuse(evt_context *ctx, evt_converter *self, size_t use, uint16_t row,
                                  const char *fault);

/* Convert `cells` to strings, and check that they are UTF-8. `use` and `rows` say where the cells
 * came from, for the error message. */
evtok_status evt_converter_spell(evt_context *ctx, evt_converter *self, size_t use,
                                 const uint16_t *rows);

/* Set `kept` to the current rows that pass every filter, and read their entities and times. */
evtok_status evt_converter_filter_rows(evt_context *ctx, evt_converter *self);

/* Read one column of the kept rows, and set `states`. */
evtok_status evt_converter_times(evt_context *ctx, evt_converter *self, size_t use, int64_t *times);
evtok_status evt_converter_numbers(evt_context *ctx, evt_converter *self, size_t use,
                                   double *numbers);

/* The same for a slot. Cells that are not numbers are counted for a warning. */
evtok_status evt_converter_checked_numbers(evt_context *ctx, evt_converter *self,
                                           const evt_slot *slot, double *numbers);

/* The `seq`s that break ties. A missing one is the greatest. */
evtok_status evt_converter_seqs(evt_context *ctx, evt_converter *self, int64_t *seqs);

/* Fill the block's columns for the kept rows' `seq` and `unique`, if their source has those. */
evtok_status evt_converter_fill_order(evt_context *ctx, evt_converter *self, evt_block *block);

/* A float counts only if it is whole, and small enough that it cannot have been rounded. A NaN is
 * -1. */
bool evt_read_whole_number(int64_t *out, const evt_vector *cells, size_t i);

/* Cells that are missing give -1. */
evtok_status evt_converter_indices(evt_context *ctx, evt_converter *self, size_t use,
                                   int64_t *indices);

/* Append the kept rows' leaves to `leaves`, and set `ends` to where each row's leaves end. With
 * `on_invalid: skip`, a faulty row is marked in `states` and is not an error. */
evtok_status evt_converter_pack(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                uint32_t *ends);

/* After reading numbers: whether cell `i` is bad only because it has a decimal comma in a column of
 * decimal points, or the reverse. */
bool evt_converter_disagrees(const evt_converter *self, size_t use, size_t i);

/* The codes of a category's cells in the kept rows. */
evtok_status evt_converter_codes(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                 uint32_t *codes);

/* After those codes were written to the end of the block: add the values that have none. */
evtok_status evt_converter_carry(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                 evt_block *block);

/* The code that the name of a leaf or of a run has in the slot's dictionary. */
evtok_status evt_converter_name_code(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                     uint32_t *out, evt_str name);

#endif
