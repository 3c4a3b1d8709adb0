/* The rows that pass the filters are appended to a block, and each further column is read straight
 * into its place there. */
#include "read/convert/convert.h"

#include "read/convert/placeholders.h"
#include "read/shape/several.h"

/* Free text stays as it is written, except that a cell of only blanks is missing. */
static evtok_status normalize_texts(evt_context *ctx, evt_converter *self, const evt_slot *slot) {
    const evt_role_rule *rule = &self->rules.layouts->spec->scheme->roles[slot->declared->role];
    evt_vector *cells = &self->cells;
    if (rule->may_be_token || rule->purpose == EVT_AS_CATEGORY)
        return evt_piece_normalize(ctx, self->piece, cells);
    for (size_t i = 0; evt_converter_layout(self)->normalize && i < cells->count; i++) {
        if (cells->present[i] && evt_strip_blanks(cells->texts[i]).size == 0)
            evt_vector_clear(cells, i);
    }
    return EVTOK_OK;
}

static evtok_status read_texts(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                               evt_str *texts) {
    if (slot->purpose == EVT_AS_VALUES) {
        return evt_piece_fetch_several(ctx, self->piece, slot->use, slot->declared->split,
                                       &self->kept, &self->cells, texts);
    }
    EVT_TRY(evt_piece_fetch(ctx, self->piece, slot->use, &self->kept, &self->cells));
    bool has_blanks = evt_converter_has_empty_strings(self, slot);
    EVT_TRY(evt_converter_spell(ctx, self, slot->use, self->kept.rows));
    EVT_TRY(normalize_texts(ctx, self, slot));
    for (size_t i = 0; i < self->kept.count; i++) {
        texts[i] = self->cells.texts[i];
        if (texts[i].size == 0 && !has_blanks) texts[i].data = NULL;
    }
    return EVTOK_OK;
}

static evtok_status read_leaves(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                evt_str *texts) {
    uint32_t ends[EVT_VECTOR];
    self->leaves.size = 0;
    EVT_TRY(evt_converter_pack(ctx, self, slot, ends));
    for (size_t i = 0, start = 0; i < self->kept.count; start = ends[i++]) {
        size_t size = ends[i] - start;
        texts[i] = (evt_str){size > 0 ? (const char *)self->leaves.data + start : NULL, size};
    }
    return EVTOK_OK;
}

/* `sizes` adds up each row's bytes of text over all slots, to enforce EVT_MAX_ROW_SIZE. */
static evtok_status fill_texts(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                               evt_block *block, size_t *sizes) {
    evt_str *texts = evt_block_end(block, slot->column);
    EVT_TRY(slot->purpose == EVT_AS_LEAVES ? read_leaves(ctx, self, slot, texts)
                                           : read_texts(ctx, self, slot, texts));
    for (size_t i = 0; i < self->kept.count; i++) {
        sizes[i] += texts[i].size;
        if (sizes[i] < EVT_MAX_ROW_SIZE) continue;
        return EVT_FAIL(
            ctx, EVTOK_INVALID, "%s, column '%s': the cell makes its row larger than 256 MiB",
            evt_file_place(self->piece->file, self->piece->numbers[self->kept.rows[i]]).text,
            slot->declared->column.name);
    }
    return evt_block_own_texts(ctx, block, texts, self->kept.count);
}

/* A run's name is taken from its normalized id, so that "7" and "7.0" get one code. */
static evtok_status fill_runs(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                              uint32_t *codes) {
    uint32_t code = 0;
    for (size_t i = 0; i < self->kept.count; i++) {
        if (i == 0 || evt_entity_compare(self->entities[i - 1], self->entities[i]) != 0) {
            evt_short_text room;
            EVT_TRY(evt_converter_name_code(ctx, self, slot, &code,
                                            evt_entity_spell(self->entities[i], &room)));
        }
        codes[i] = code;
    }
    return EVTOK_OK;
}

static evtok_status fill_times(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                               int64_t *times) {
    evt_occurrences *occurrences =
        evt_converter_counts(self)->cells[slot->column - EVT_FIRST_FIELD];
    EVT_TRY(evt_converter_times(ctx, self, slot->use, times));
    for (size_t i = 0; i < self->kept.count; i++) {
        if (times[i] <= self->rules.layouts->spec->limits.until) continue;
        times[i] = EVT_NO_TIME;
        evt_occurrences_note(&occurrences[EVT_CELL_UNTIL], evt_converter_origin(self, i),
                             (evt_str){0});
    }
    return EVTOK_OK;
}

static evtok_status fill_slot(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                              evt_block *block, size_t *text_sizes) {
    void *cells = evt_block_end(block, slot->column);
    if (slot->declared->role == EVT_RUN) return fill_runs(ctx, self, slot, cells);
    switch (slot->purpose) {
    case EVT_AS_CATEGORY:
        EVT_TRY(evt_converter_codes(ctx, self, slot, cells));
        return evt_converter_carry(ctx, self, slot, block);
    case EVT_AS_NUMBER:
        return evt_converter_checked_numbers(ctx, self, slot, cells);
    case EVT_AS_INDEX:
        return evt_converter_indices(ctx, self, slot->use, cells);
    case EVT_AS_TIME:
        return fill_times(ctx, self, slot, cells);
    case EVT_AS_SECONDS:
        memcpy(cells, self->seconds, self->kept.count * sizeof *self->seconds);
        return EVTOK_OK;
    default:
        return fill_texts(ctx, self, slot, block, text_sizes);
    }
}

static void fill_origins(const evt_converter *self, uint64_t *restrict origins) {
    const evt_piece *piece = self->piece;
    if (piece->file->nested) {
        for (size_t i = 0; i < self->kept.count; i++)
            origins[i] = evt_converter_origin(self, i);
        return;
    }
    uint64_t first = evt_origin(piece->file, 0, 0);
    for (size_t i = 0; i < self->kept.count; i++)
        origins[i] = first ^ (uint64_t)piece->numbers[self->kept.rows[i]];
}

static evtok_status fill_keys(evt_context *ctx, const evt_converter *self, evt_block *block) {
    uint64_t *hashes = evt_block_end(block, EVT_HASH_COLUMN);
    uint64_t *origins = evt_block_end(block, EVT_ORIGIN_COLUMN);
    size_t count = self->kept.count, id_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = self->entities[i].hash;
        id_bytes |= self->entities[i].text.size;
    }
    fill_origins(self, origins);
    evt_note_times(&evt_converter_counts(self)->doubts, self->times, origins, count);
    memcpy(evt_block_end(block, EVT_TIME_COLUMN), self->times, count * sizeof *self->times);

    if (id_bytes > 0) EVT_TRY(evt_block_use_ids(ctx, block));
    if (!block->has_ids) return EVTOK_OK;
    evt_str *ids = evt_block_end(block, EVT_ID_COLUMN);
    for (size_t i = 0; i < count; i++)
        ids[i] = self->entities[i].text;
    return evt_block_own_texts(ctx, block, ids, count);
}

evtok_status evt_convert(evt_context *ctx, evt_converter *converter, evt_piece *piece,
                         evt_block *block) {
    converter->piece = piece;
    EVT_TRY(evt_converter_filter_rows(ctx, converter));
    size_t count = converter->kept.count, text_sizes[EVT_VECTOR];
    memset(text_sizes, 0, count * sizeof *text_sizes);
    EVT_TRY(evt_block_reserve(ctx, block, count));
    EVT_TRY(fill_keys(ctx, converter, block));
    const evt_layout *layout = evt_converter_layout(converter);
    for (size_t i = 0; i < layout->n_stored; i++)
        EVT_TRY(fill_slot(ctx, converter, &layout->slots[i], block, text_sizes));
    EVT_TRY(evt_converter_fill_order(ctx, converter, block));
    block->count += count;
    return EVTOK_OK;
}
