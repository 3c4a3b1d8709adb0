#include "bpe/merge.h"

#include "bpe/heap.h"
#include "bpe/model.h"
#include "bpe/split.h"

/* Up to this size, searching a piece for its best pair is faster than keeping a heap. */
#define SHORT_PIECE 48

/* The working space for a longer piece is not kept. */
#define KEPT_PIECE 4096

/* A token, at the index of its first byte. */
typedef struct {
    uint32_t previous, next; /* After the last, `next` is the piece's size. */
    uint32_t id;
    evt_merge merge; /* With the next token. */
} part;

typedef struct {
    const evtok_bpe *bpe;
    const char *bytes;
    uint32_t size;
    part *parts;
} chain;

static void look_up(const chain *self, uint32_t at) {
    part *left = &self->parts[at];
    left->merge.rank = EVT_ABSENT;
    if (left->next == self->size) return;
    const part *right = &self->parts[left->next];
    evt_str joined = {self->bytes + at, right->next - at};
    left->merge = evt_bpe_find_merge(self->bpe, (evt_pair){left->id, right->id}, joined);
}

static evtok_status link_bytes(evt_context *ctx, const chain *self) {
    for (uint32_t at = 0; at < self->size; at++) {
        uint8_t byte = (uint8_t)self->bytes[at];
        uint32_t id = self->bpe->byte_ids[byte];
        if (id == EVT_ABSENT) id = self->bpe->unknown_id;
        if (id == EVT_ABSENT) {
            return EVT_FAIL(ctx, EVTOK_INVALID,
                            "the BPE model has no token for the byte 0x%02x, and no unk_token",
                            byte);
        }
        self->parts[at] = (part){.previous = at - 1, .next = at + 1, .id = id};
    }
    for (uint32_t at = 0; at < self->size; at++) {
        EVT_TRY(evt_check_cancel_at(ctx, at));
        look_up(self, at);
    }
    return EVTOK_OK;
}

static void join(const chain *self, uint32_t at) {
    part *left = &self->parts[at], *right = &self->parts[left->next];
    left->id = left->merge.id;
    left->next = right->next;
    right->merge.rank = EVT_ABSENT;
    if (left->next < self->size) self->parts[left->next].previous = at;
    look_up(self, at);
    if (at > 0) look_up(self, left->previous);
}

static void merge_by_search(const chain *self) {
    const part *parts = self->parts;
    for (;;) {
        uint32_t best = 0;
        for (uint32_t at = 1; at < self->size; at++) {
            if (parts[at].merge.rank < parts[best].merge.rank) best = at;
        }
        if (parts[best].merge.rank == EVT_ABSENT) return;
        join(self, best);
    }
}

static evtok_status enqueue(evt_context *ctx, const chain *self, evt_buffer *heap, uint32_t at) {
    uint32_t rank = self->parts[at].merge.rank;
    if (rank == EVT_ABSENT) return EVTOK_OK;
    return evt_heap_push(ctx, heap, (evt_heap_entry){rank, at, at});
}

static evtok_status merge_by_heap(evt_context *ctx, const chain *self, evt_buffer *heap) {
    heap->size = 0;
    for (uint32_t at = 0; at < self->size; at++)
        EVT_TRY(enqueue(ctx, self, heap, at));
    for (size_t step = 0; heap->size > 0; step++) {
        EVT_TRY(evt_check_cancel_at(ctx, step));
        evt_heap_entry best = evt_heap_pop(heap);
        uint32_t at = best.item;
        if (self->parts[at].merge.rank != best.major) continue;
        join(self, at);
        EVT_TRY(enqueue(ctx, self, heap, at));
        if (at > 0) EVT_TRY(enqueue(ctx, self, heap, self->parts[at].previous));
    }
    return EVTOK_OK;
}

static evtok_status append_ids(evt_context *ctx, const chain *self, evt_buffer *ids) {
    uint32_t last = EVT_ABSENT;
    for (uint32_t at = 0; at < self->size; at = self->parts[at].next) {
        uint32_t id = self->parts[at].id;
        if (self->bpe->fuses_unknown && id == last && id == self->bpe->unknown_id) continue;
        EVT_TRY(evt_buffer_append(ctx, ids, &id, sizeof id));
        last = id;
    }
    return EVTOK_OK;
}

evtok_status evt_merge_piece(evt_context *ctx, evt_merger *merger, const evtok_bpe *bpe,
                             evt_str piece, evt_buffer *ids) {
    uint32_t whole = bpe->whole_pieces ? evt_bpe_find(bpe, piece) : EVT_ABSENT;
    if (whole != EVT_ABSENT) return evt_buffer_append(ctx, ids, &whole, sizeof whole);
    if (piece.size > INT32_MAX) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "a text has a word of more than 2 GiB");
    }
    part *parts = evt_buffer_reuse(ctx, &merger->parts, piece.size * sizeof *parts);
    if (!parts) return EVTOK_NO_MEMORY;
    chain self = {bpe, piece.data, (uint32_t)piece.size, parts};
    EVT_TRY(link_bytes(ctx, &self));
    if (piece.size <= SHORT_PIECE) {
        merge_by_search(&self);
    } else {
        EVT_TRY(merge_by_heap(ctx, &self, &merger->heap));
    }
    EVT_TRY(append_ids(ctx, &self, ids));
    if (piece.size > KEPT_PIECE) evt_merger_free(merger);
    return EVTOK_OK;
}

void evt_merger_free(evt_merger *merger) {
    evt_buffer_free(&merger->parts);
    evt_buffer_free(&merger->heap);
}
