/* Finding the tokens that too few entities are encoded with, and encoding without them. */
#include "bpe/corpus.h"

static evtok_status note_tokens(evt_context *ctx, void *sets, evt_piece *pieces, size_t count) {
    for (const evt_piece *piece = pieces; piece < pieces + count; piece++) {
        for (size_t i = 0; i < piece->n_tokens; i++) {
            uint32_t id = piece->tokens[i] & ~EVT_BARRIER;
            if (!evt_entity_set_is_full(sets, id))
                EVT_TRY(evt_entity_set_unpack(ctx, sets, id, piece->entities));
        }
    }
    return EVTOK_OK;
}

/* Training leaves each piece just as encoding would. */
static evtok_status list_unused(evt_context *ctx, evt_buffer *out, evt_entity_sets *sets,
                                evt_corpus *corpus) {
    const evtok_bpe *bpe = corpus->bpe;
    EVT_TRY(evt_corpus_scan(ctx, corpus, false, note_tokens, sets));
    /* A merge that is done without is spelled in bytes, which its entities then use. */
    for (uint32_t id = 0; id < evt_bpe_n_ids(bpe); id++) {
        evt_str bytes = evt_bpe_token_at(bpe, id).bytes;
        if (bytes.size == 1 || evt_entity_set_is_full(sets, id)) continue;
        for (size_t i = 0; i < bytes.size; i++)
            EVT_TRY(
                evt_entity_set_merge(ctx, sets, bpe->byte_ids[(uint8_t)bytes.data[i]], sets, id));
    }
    for (uint32_t id = 0; id < evt_bpe_n_ids(bpe); id++) {
        if (!evt_entity_set_is_full(sets, id) && !evt_bpe_token_at(bpe, id).special)
            EVT_TRY(evt_buffer_append(ctx, out, &id, sizeof id));
    }
    return EVTOK_OK;
}

evtok_status evt_corpus_list_unused(evt_context *ctx, evt_buffer *ids, evt_corpus *corpus) {
    evt_entity_sets sets = {.floor = corpus->setting.min_entities};
    evtok_status status = list_unused(ctx, ids, &sets, corpus);
    evt_entity_sets_free(&sets);
    return status;
}

static int32_t id_at(const evt_buffer *ids, size_t at) {
    return ((const int32_t *)ids->data)[at / sizeof(int32_t)];
}

evtok_status evt_bpe_replace_unused(evt_context *ctx, bool *lost, evt_buffer *ids, size_t start,
                                    const evtok_bpe *bpe, const bool *unused, int32_t unknown) {
    *lost = false;
    if (!unused) return EVTOK_OK;
    size_t end = ids->size;
    while (start < end && !unused[id_at(ids, start)])
        start += sizeof(int32_t);
    if (start == end) return EVTOK_OK;

    /* The new ids can be more than the old, so they are put after those and then moved down. */
    bool in_run = false;
    for (size_t at = start; at < end; at += sizeof(int32_t)) {
        int32_t id = id_at(ids, at);
        if (!unused[id]) {
            in_run = false;
            EVT_TRY(evt_buffer_append(ctx, ids, &id, sizeof id));
            continue;
        }
        evt_str bytes = evt_bpe_token_at(bpe, (uint32_t)id).bytes;
        for (size_t i = 0; i < bytes.size; i++) {
            uint32_t own = bpe->byte_ids[(uint8_t)bytes.data[i]];
            bool usable = own != EVT_ABSENT && !unused[own];
            id = usable ? (int32_t)own : unknown;
            if (usable || !in_run) EVT_TRY(evt_buffer_append(ctx, ids, &id, sizeof id));
            in_run = !usable;
            *lost |= in_run;
        }
    }
    memmove((char *)ids->data + start, (char *)ids->data + end, ids->size - end);
    ids->size -= end - start;
    return EVTOK_OK;
}

evtok_status evt_bpe_note_lost(evt_context *ctx, evt_entity_sets *sets, const evt_buffer *ids,
                               const evtok_bpe *bpe, const bool *unused, evt_fingerprint entity) {
    for (size_t at = 0; at < ids->size; at += sizeof(int32_t)) {
        if (!unused[id_at(ids, at)]) continue;
        evt_str bytes = evt_bpe_token_at(bpe, (uint32_t)id_at(ids, at)).bytes;
        for (size_t i = 0; i < bytes.size; i++) {
            uint32_t own = bpe->byte_ids[(uint8_t)bytes.data[i]];
            if (own != EVT_ABSENT && unused[own])
                EVT_TRY(evt_entity_set_add(ctx, sets, own, entity));
        }
    }
    return EVTOK_OK;
}
