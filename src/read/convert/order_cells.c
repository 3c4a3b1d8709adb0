/* The columns of a block that no scheme sees: a row's `seq`, and the hash of its `unique` key. */
#include <math.h>

#include "read/convert/converter.h"

evtok_status evt_converter_seqs(evt_context *ctx, evt_converter *self, int64_t *seqs) {
    const evt_vector *cells = &self->cells;
    EVT_TRY(evt_piece_fetch(ctx, self->piece, evt_converter_layout(self)->seq_use, &self->kept,
                            &self->cells));
    self->states.all_good = true;
    for (size_t i = 0; i < self->kept.count; i++) {
        evt_kind kind = cells->type.kind;
        bool missing = !cells->present[i] || (kind == EVT_KIND_FLOAT && isnan(cells->floats[i])) ||
                       (kind == EVT_KIND_TEXT && evt_str_trim(cells->texts[i]).size == 0);
        seqs[i] = INT64_MAX;
        bool good = missing || evt_read_whole_number(&seqs[i], cells, i);
        self->states.of[i] = good ? EVT_GOOD : EVT_BAD;
        self->states.all_good &= good;
    }
    return EVTOK_OK;
}

/* How many levels of exploded lists a term reaches into. */
static size_t levels_of(const evt_layout *layout, const evt_term *term) {
    const evt_exploded *list =
        term->kind == EVT_TERM_INPUT ? evt_list_around(layout, term->index) : NULL;
    size_t levels = list ? (size_t)list->level + 1 : 0;
    for (size_t i = 0; i < term->n_parts; i++)
        levels = evt_max(levels, levels_of(layout, &term->parts[i]));
    return levels;
}

/* An order's id is the same for all of its exploded lines, which are no repeats of each other. So
 * where a key says nothing of a list's elements, their positions are part of it. */
static void hash_positions(const evt_converter *self, uint64_t *first, uint64_t *second) {
    const evt_layout *layout = evt_converter_layout(self);
    size_t level = levels_of(layout, &layout->uses[layout->entity_use].term);
    for (size_t part = 0; part < layout->source->n_unique; part++)
        level = evt_max(level, levels_of(layout, &layout->unique[part]));
    for (; level < layout->source->n_levels; level++) {
        for (size_t i = 0; i < self->kept.count; i++) {
            if (first[i] == 0) continue;
            uint32_t position = self->piece->unnester->elements[self->kept.rows[i]][level];
            first[i] = evt_mix(first[i] ^ evt_mix(position)) | 1;
            second[i] = evt_mix(second[i] + position);
        }
    }
}

/* A key is kept as a hash of 128 bits, so that two different keys never meet by chance. A row with
 * no cell of the key has a first half of 0, which no other has. */
static evtok_status hash_keys(evt_context *ctx, evt_converter *self, uint64_t *first,
                              uint64_t *second) {
    const evt_layout *layout = evt_converter_layout(self);
    memset(first, 0, self->kept.count * sizeof *first);
    memset(second, 0, self->kept.count * sizeof *second);
    for (size_t part = 0; part < layout->source->n_unique; part++) {
        evt_str keys[EVT_VECTOR];
        uint64_t seed = evt_mix((uint64_t)layout->index << 32 | part);
        EVT_TRY(evt_piece_values(ctx, self->piece, &layout->unique[part], &self->kept, keys));
        for (size_t i = 0; i < self->kept.count; i++) {
            if (keys[i].size == 0) continue;
            first[i] = evt_hash(keys[i].data, keys[i].size, first[i] ^ seed) | 1;
            second[i] = evt_hash(keys[i].data, keys[i].size, second[i] ^ ~seed);
        }
    }
    hash_positions(self, first, second);
    return EVTOK_OK;
}

evtok_status evt_converter_fill_order(evt_context *ctx, evt_converter *self, evt_block *block) {
    const evt_layout *layout = evt_converter_layout(self);
    if (layout->seq_column)
        EVT_TRY(evt_converter_seqs(ctx, self, evt_block_end(block, layout->seq_column)));
    if (!layout->key_column) return EVTOK_OK;
    return hash_keys(ctx, self, evt_block_end(block, layout->key_column),
                     evt_block_end(block, layout->key_column + 1));
}
