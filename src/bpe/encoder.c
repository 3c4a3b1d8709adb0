/* Encoding texts, through caches of short texts and of pieces. */
#include "bpe/merge.h"
#include "bpe/model.h"
#include "bpe/split.h"

/* With these limits a cache stays under half of EVT_BPE_ENCODER_SIZE. */
#define MAX_KEY 128
#define MAX_ENTRIES 32000
#define MAX_KEY_BYTES (500 * EVT_KIB)
#define MAX_ID_BYTES (500 * EVT_KIB)

/* Where texts seldom repeat, this many go past their cache before it is tried again. */
#define TEXTS_PER_PAUSE 200000

typedef struct {
    evt_table keys;
    evt_buffer ends; /* uint32: for each key, where its bytes end in `ids`. */
    evt_buffer ids;
    size_t hits;
} cache;

struct evt_bpe_encoder {
    const evtok_bpe *bpe;
    evt_merger merger;
    cache texts, pieces;
    size_t pause;
    evt_buffer *out; /* During a call. */
};

static bool cache_full(const cache *self) {
    return self->keys.count >= MAX_ENTRIES || self->keys.bytes.size >= MAX_KEY_BYTES ||
           self->ids.size >= MAX_ID_BYTES;
}

/* The bytes of the key's ids; NULL data if it is not there. */
static evt_str cache_find(cache *self, evt_str key) {
    uint32_t index = evt_table_find(&self->keys, key);
    if (index == EVT_ABSENT) return (evt_str){0};
    self->hits++;
    const uint32_t *ends = self->ends.data;
    uint32_t start = index > 0 ? ends[index - 1] : 0;
    return (evt_str){(const char *)self->ids.data + start, ends[index] - start};
}

/* Remember what `out` has gained since `start`. A full cache starts afresh. */
static evtok_status cache_add(evt_context *ctx, cache *self, evt_str key, const evt_buffer *out,
                              size_t start) {
    if (cache_full(self)) {
        evt_table_clear(&self->keys);
        self->ends.size = self->ids.size = self->hits = 0;
    }
    size_t size = out->size - start;
    uint32_t index, end = (uint32_t)(self->ids.size + size);
    /* Room comes first, so that a failure leaves no key without its ids. */
    EVT_TRY(evt_buffer_reserve(ctx, &self->ends, sizeof end));
    EVT_TRY(evt_buffer_reserve(ctx, &self->ids, size));
    EVT_TRY(evt_table_add(ctx, &self->keys, key, &index));
    EVT_TRY(evt_buffer_append(ctx, &self->ends, &end, sizeof end));
    return evt_buffer_append(ctx, &self->ids, (const char *)out->data + start, size);
}

static void cache_free(cache *self) {
    evt_table_free(&self->keys);
    evt_buffer_free(&self->ends);
    evt_buffer_free(&self->ids);
}

static evtok_status encode_piece(evt_context *ctx, void *state, evt_str piece) {
    evt_bpe_encoder *self = state;
    const uint32_t *first = &self->bpe->byte_ids[(uint8_t)piece.data[0]];
    if (piece.size == 1 && *first != EVT_ABSENT) {
        return evt_buffer_append(ctx, self->out, first, sizeof *first);
    }
    bool cached = piece.size <= MAX_KEY;
    evt_str known = cached ? cache_find(&self->pieces, piece) : (evt_str){0};
    if (known.data) return evt_buffer_append(ctx, self->out, known.data, known.size);
    size_t start = self->out->size;
    EVT_TRY(evt_merge_piece(ctx, &self->merger, self->bpe, piece, self->out));
    return cached ? cache_add(ctx, &self->pieces, piece, self->out, start) : EVTOK_OK;
}

evtok_status evt_bpe_encode(evt_context *ctx, evt_bpe_encoder *encoder, evt_str text,
                            evt_buffer *ids) {
    EVT_TRY(evt_buffer_reserve(ctx, ids, 0));
    if (text.size == 0) return EVTOK_OK;
    if (encoder->pause > 0) encoder->pause--;
    cache *texts = &encoder->texts;
    bool cached = text.size <= MAX_KEY && encoder->pause == 0;
    evt_str known = cached ? cache_find(texts, text) : (evt_str){0};
    if (known.data) return evt_buffer_append(ctx, ids, known.data, known.size);

    size_t start = ids->size;
    encoder->out = ids;
    EVT_TRY(evt_split(ctx, encoder->bpe->splitter, text, encode_piece, encoder));
    if (!cached) return EVTOK_OK;
    if (cache_full(texts) && texts->hits < texts->keys.count / 2) encoder->pause = TEXTS_PER_PAUSE;
    return cache_add(ctx, texts, text, ids, start);
}

evtok_status evt_bpe_encoder_new(evt_context *ctx, evt_bpe_encoder **out, const evtok_bpe *bpe) {
    *out = evt_alloc_zeroed(ctx, 1, sizeof **out);
    if (!*out) return EVTOK_NO_MEMORY;
    (*out)->bpe = bpe;
    return EVTOK_OK;
}

void evt_bpe_encoder_free(evt_bpe_encoder *encoder) {
    if (!encoder) return;
    evt_merger_free(&encoder->merger);
    cache_free(&encoder->texts);
    cache_free(&encoder->pieces);
    evt_free(encoder);
}
