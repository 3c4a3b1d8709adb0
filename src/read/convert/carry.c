/* The values that a full dictionary has no code for go into the block as text. */
#include "read/convert/converter.h"

static evtok_status spell_uncoded(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                  const uint32_t *codes, size_t *count) {
    evt_selection uncoded;
    uncoded.count = 0;
    for (size_t i = 0; i < self->kept.count; i++) {
        uncoded.rows[uncoded.count] = self->kept.rows[i];
        uncoded.count += codes[i] == EVT_CODE_UNSEEN;
    }
    *count = uncoded.count;
    if (uncoded.count == 0) return EVTOK_OK;
    EVT_TRY(evt_piece_fetch(ctx, self->piece, slot->use, &uncoded, &self->cells));
    EVT_TRY(evt_converter_spell(ctx, self, slot->use, uncoded.rows));
    return evt_piece_normalize(ctx, self->piece, &self->cells);
}

evtok_status evt_converter_carry(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                 evt_block *block) {
    if (slot->carried == 0 || !self->rules.layouts->dictionaries[slot->dictionary].is_full)
        return EVTOK_OK;
    const uint32_t *codes = evt_block_end(block, slot->column);
    size_t count;
    EVT_TRY(spell_uncoded(ctx, self, slot, codes, &count));
    if (count > 0) EVT_TRY(evt_block_use_carried(ctx, block, slot->carried));
    if (!evt_block_has_column(block, slot->carried)) return EVTOK_OK;

    evt_str *texts = evt_block_end(block, slot->carried);
    for (size_t i = 0, next = 0; i < self->kept.count; i++)
        texts[i] = codes[i] == EVT_CODE_UNSEEN ? self->cells.texts[next++] : (evt_str){0};
    return evt_block_own_texts(ctx, block, texts, self->kept.count);
}
