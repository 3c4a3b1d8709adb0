/* The inside of a converter, shared by the files that make it up. */
#ifndef EVT_READ_CONVERTER_H
#define EVT_READ_CONVERTER_H

#include "read/convert.h"
#include "read/values.h"

/* What a category's cells were found to be, so that most need no look-up by their text. */
typedef struct {
    uint64_t piece;      /* The piece that `by_entry` belongs to. */
    evt_buffer by_entry; /* uint32[]: for each entry of an Arrow dictionary, its code. */
    evt_type type;       /* With `whole_as_int`, the cells that `by_bits` belongs to. */
    bool whole_as_int;
    struct evt_coded_bits *by_bits;
} evt_code_cache;

struct evt_converter {
    evt_convert_rules rules;
    evt_ledger ledger;
    evt_code_cache *caches; /* One for each dictionary. */
    evt_arena spellings;    /* Of the current rows. */

    /* The rows that are still in, and what is known of them, in the same order. */
    const evt_batch *batch;
    evt_selection kept;
    evt_entity entities[EVT_VECTOR];
    int64_t times[EVT_VECTOR];
    char *records[EVT_VECTOR];
    evt_buffer texts; /* evt_str[text slots][EVT_VECTOR] */

    evt_vector cells;
    evt_verdicts verdicts;
};

static inline uint64_t evt_converter_origin(const evt_converter *self, size_t kept) {
    const evt_batch *batch = self->batch;
    return batch->file->index << EVT_ROW_BITS | (uint64_t)batch->numbers[self->kept.rows[kept]];
}

/* Fail with the place, column and value of a cell of the row `row`, followed by `fault`. */
evtok_status evt_converter_refuse(evt_context *ctx, evt_converter *self, size_t use, uint16_t row,
                                  const char *fault);

/* Turn `cells`, which are the rows `rows` of a use, into strings that are known to be UTF-8. */
evtok_status evt_converter_spell(evt_context *ctx, evt_converter *self, size_t use,
                                 const uint16_t *rows);

/* The codes of a category's cells in the kept rows. */
evtok_status evt_converter_codes(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                 uint32_t *codes);

#endif
