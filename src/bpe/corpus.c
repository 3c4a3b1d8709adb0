#include "bpe/corpus.h"

#include "bpe/split.h"

/* Longer texts seldom repeat, and are not worth a copy. */
#define SHORT_TEXT 128
#define MOST_TEXTS 16384

/* Rounds take hardly longer than training all at once, so more is not worth having. */
#define MOST_MEMORY (1024 * EVT_MIB)

#define BLOCK_SIZE (64 * EVT_KIB)

/* In a block, a piece is this, then its packed set up to a multiple of four bytes, then tokens. */
typedef struct {
    int64_t count;
    uint32_t set_size, n_tokens;
} head;

static size_t padded(size_t set_size) {
    return (set_size + sizeof(uint32_t) - 1) / sizeof(uint32_t) * sizeof(uint32_t);
}

evtok_status evt_corpus_new(evt_context *ctx, evt_corpus **out, const evt_corpus_setting *setting) {
    evt_corpus *self = *out = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    *self = (evt_corpus){.setting = *setting, .lock = PTHREAD_MUTEX_INITIALIZER};
    self->setting.memory = evt_min(setting->memory, MOST_MEMORY);
    self->workers = evt_alloc_zeroed(ctx, setting->n_workers, sizeof *self->workers);
    if (!self->workers) return EVTOK_NO_MEMORY;
    for (evt_corpus_worker *own = self->workers; own < self->workers + setting->n_workers; own++)
        own->texts.entities.floor = own->pieces.entities.floor = setting->min_entities;
    return evt_bpe_begin(ctx, &self->bpe, &setting->rules);
}

static void free_worker(evt_corpus_worker *own) {
    evt_entity_counter_free(&own->texts);
    evt_entity_counter_free(&own->pieces);
    evt_buffer_free(&own->block);
    evt_buffer_free(&own->entities);
}

void evt_corpus_free(evt_corpus *corpus) {
    if (!corpus) return;
    for (size_t i = 0; corpus->workers && i < corpus->setting.n_workers; i++)
        free_worker(&corpus->workers[i]);
    for (size_t i = 0; i < EVT_N_ITEMS(corpus->blocks); i++)
        evt_free(corpus->blocks.data[i].data);
    evt_buffer_free(&corpus->blocks.bytes);
    evt_free(corpus->workers);
    evtok_bpe_free(corpus->bpe);
    pthread_mutex_destroy(&corpus->lock);
    evt_free(corpus);
}

/* ---- Blocks ---- */

/* Append all but the piece's tokens, and return the room for those. */
static uint32_t *append_piece(evt_context *ctx, evt_buffer *block, const evt_piece *piece) {
    head own = {piece->count, (uint32_t)piece->entities.size, (uint32_t)piece->n_tokens};
    size_t before = sizeof own + padded(own.set_size);
    char *room = evt_buffer_extend(ctx, block, before + piece->n_tokens * sizeof(uint32_t));
    if (!room) return NULL;
    memcpy(room, &own, sizeof own);
    memset(room + before - sizeof(uint32_t), 0, sizeof(uint32_t)); /* The set is never empty. */
    memcpy(room + sizeof own, piece->entities.data, own.set_size);
    return (uint32_t *)(void *)(room + before);
}

static evtok_status write_block(evt_context *ctx, const evt_corpus *self, evt_corpus_block *block,
                                const evt_buffer *bytes) {
    block->size = bytes->size;
    if (!block->data)
        return evt_scratch_write(ctx, self->setting.scratch, block->offset, bytes->data,
                                 bytes->size);
    memcpy(block->data, bytes->data, bytes->size);
    return EVTOK_OK;
}

/* The caller holds the lock. */
static evtok_status add_block(evt_context *ctx, evt_corpus *self, const evt_buffer *bytes) {
    evt_corpus_block *block = EVT_EXTEND(ctx, self->blocks, 1);
    if (!block) return EVTOK_NO_MEMORY;
    *block = (evt_corpus_block){0};
    if (self->setting.scratch && self->held + bytes->size > self->setting.memory / 8) {
        block->offset = evt_scratch_claim(self->setting.scratch, bytes->size);
    } else {
        block->data = evt_alloc(ctx, bytes->size, 1);
        if (!block->data) return EVTOK_NO_MEMORY;
        self->held += bytes->size;
    }
    return write_block(ctx, self, block, bytes);
}

static evtok_status add_to_block(evt_context *ctx, const evt_corpus *self, evt_corpus_worker *own,
                                 uint32_t index) {
    evt_str text = evt_table_key(&own->pieces.cells.strings, index);
    if (text.size > EVT_MAX_TRAINED_TOKENS)
        return EVT_FAIL(ctx, EVTOK_INVALID, "a text has a word of more than 1 GiB");
    own->entities.size = 0;
    EVT_TRY(evt_entity_set_pack(ctx, &own->entities, &own->pieces.entities, index));
    evt_piece piece = {.n_tokens = text.size,
                       .count = evt_counter_count(&own->pieces.cells, index),
                       .entities = {own->entities.data, own->entities.size}};
    uint32_t *tokens = append_piece(ctx, &own->block, &piece);
    if (!tokens) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < text.size; i++)
        tokens[i] = self->bpe->byte_ids[(uint8_t)text.data[i]];
    return EVTOK_OK;
}

static evtok_status flush_pieces(evt_context *ctx, evt_corpus *self, evt_corpus_worker *own) {
    const evt_table *pieces = &own->pieces.cells.strings;
    for (uint32_t i = 0; i < pieces->count; i++) {
        EVT_TRY(add_to_block(ctx, self, own, i));
        if (own->block.size < BLOCK_SIZE && i + 1 < pieces->count) continue;
        EVT_TRY(evt_check_cancel(ctx));
        pthread_mutex_lock(&self->lock);
        evtok_status status = add_block(ctx, self, &own->block);
        pthread_mutex_unlock(&self->lock);
        EVT_TRY(status);
        own->block.size = 0;
    }
    pthread_mutex_lock(&self->lock);
    self->n_pieces += pieces->count;
    self->n_tokens += pieces->bytes.size;
    pthread_mutex_unlock(&self->lock);
    evt_entity_counter_clear(&own->pieces);
    return EVTOK_OK;
}

/* ---- Counting ---- */

typedef struct {
    evt_corpus *corpus;
    evt_corpus_worker *own;
    int64_t count;
    evt_str entities; /* A packed set. */
} counted_text;

/* A single byte has no pair to learn from, but it does show that its token is in use. */
static evtok_status count_piece(evt_context *ctx, void *state, evt_str piece) {
    const counted_text *text = state;
    evt_entity_counter *pieces = &text->own->pieces;
    uint32_t index;
    EVT_TRY(evt_counter_add_indexed(ctx, &pieces->cells, piece, text->count, &index));
    if (evt_entity_set_is_full(&pieces->entities, index)) return EVTOK_OK;
    EVT_TRY(evt_entity_set_unpack(ctx, &pieces->entities, index, text->entities));
    const evt_corpus_setting *setting = &text->corpus->setting;
    size_t share = evt_max(setting->memory / 3 / setting->n_workers, BLOCK_SIZE);
    return evt_entity_counter_size(pieces) <= share ? EVTOK_OK
                                                    : flush_pieces(ctx, text->corpus, text->own);
}

static evtok_status split_texts(evt_context *ctx, evt_corpus *self, evt_corpus_worker *own) {
    const evt_counter *texts = &own->texts.cells;
    evt_buffer entities = {0};
    evtok_status status = EVTOK_OK;
    for (uint32_t i = 0; status == EVTOK_OK && i < texts->strings.count; i++) {
        entities.size = 0;
        status = evt_entity_set_pack(ctx, &entities, &own->texts.entities, i);
        counted_text text = {
            self, own, evt_counter_count(texts, i), {entities.data, entities.size}};
        if (status == EVTOK_OK)
            status = evt_split(ctx, self->bpe->splitter, evt_table_key(&texts->strings, i),
                               count_piece, &text);
    }
    evt_buffer_free(&entities);
    evt_entity_counter_clear(&own->texts);
    return status;
}

evtok_status evt_corpus_add(evt_context *ctx, evt_corpus *corpus, size_t worker, evt_str text,
                            evt_fingerprint entity) {
    evt_corpus_worker *own = &corpus->workers[worker];
    if (text.size > SHORT_TEXT) {
        counted_text one = {corpus, own, 1, {(const char *)&entity, sizeof entity}};
        return evt_split(ctx, corpus->bpe->splitter, text, count_piece, &one);
    }
    EVT_TRY(evt_entity_counter_add(ctx, &own->texts, text, entity));
    return own->texts.cells.strings.count < MOST_TEXTS ? EVTOK_OK : split_texts(ctx, corpus, own);
}

evtok_status evt_corpus_seal(evt_context *ctx, evt_corpus *corpus) {
    for (size_t i = 0; i < corpus->setting.n_workers; i++) {
        EVT_TRY(split_texts(ctx, corpus, &corpus->workers[i]));
        EVT_TRY(flush_pieces(ctx, corpus, &corpus->workers[i]));
        free_worker(&corpus->workers[i]);
    }
    return EVTOK_OK;
}

/* ---- Scanning ---- */

typedef struct {
    evt_buffer read, rewritten;
    EVT_BUFFER_OF(evt_piece) pieces;
} scanner;

static evtok_status read_block(evt_context *ctx, scanner *self, const evt_corpus *corpus,
                               const evt_corpus_block *block) {
    char *at = block->data ? block->data : evt_buffer_reuse(ctx, &self->read, block->size);
    if (!at) return EVTOK_NO_MEMORY;
    if (!block->data)
        EVT_TRY(evt_scratch_read(ctx, corpus->setting.scratch, block->offset, at, block->size));
    self->pieces.bytes.size = 0;
    for (const char *end = at + block->size; at < end;) {
        head own;
        memcpy(&own, at, sizeof own);
        evt_str entities = {at + sizeof own, own.set_size};
        at += sizeof own + padded(own.set_size);
        evt_piece piece = {(uint32_t *)(void *)at, own.n_tokens, own.count, entities};
        EVT_TRY(EVT_APPEND(ctx, self->pieces, piece));
        at += own.n_tokens * sizeof(uint32_t);
    }
    return EVTOK_OK;
}

/* It never grows, so it stays where it is. */
static evtok_status rewrite_block(evt_context *ctx, scanner *self, const evt_corpus *corpus,
                                  evt_corpus_block *block) {
    self->rewritten.size = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(self->pieces); i++) {
        const evt_piece *piece = &self->pieces.data[i];
        uint32_t *tokens = append_piece(ctx, &self->rewritten, piece);
        if (!tokens) return EVTOK_NO_MEMORY;
        memcpy(tokens, piece->tokens, piece->n_tokens * sizeof *tokens);
    }
    return write_block(ctx, corpus, block, &self->rewritten);
}

evtok_status evt_corpus_scan(evt_context *ctx, evt_corpus *corpus, bool rewrite,
                             evt_block_visitor visit, void *state) {
    scanner self = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < EVT_N_ITEMS(corpus->blocks); i++) {
        evt_corpus_block *block = &corpus->blocks.data[i];
        status = evt_check_cancel(ctx);
        if (status == EVTOK_OK) status = read_block(ctx, &self, corpus, block);
        if (status == EVTOK_OK)
            status = visit(ctx, state, self.pieces.data, EVT_N_ITEMS(self.pieces));
        if (status == EVTOK_OK && rewrite) status = rewrite_block(ctx, &self, corpus, block);
    }
    evt_buffer_free(&self.read);
    evt_buffer_free(&self.rewritten);
    evt_buffer_free(&self.pieces.bytes);
    return status;
}
