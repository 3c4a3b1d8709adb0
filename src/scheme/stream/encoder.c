#include "scheme/stream/encoder.h"

#include "scheme/hash_buckets.h"
#include "scheme/stream/back_off.h"
#include "scheme/stream/row.h"

static evtok_status number_sources(evt_context *ctx, evt_stream_encoder *self,
                                   const evtok_tokenizer *tokenizer) {
    const evtok_spec *spec = self->reader.layouts->spec;
    self->sources_column = evt_stream_sources_column(tokenizer);
    self->sources = evt_arena_alloc(ctx, &self->reader.arena, spec->n_sources, sizeof(int32_t));
    if (!self->sources) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < spec->n_sources; i++) {
        self->sources[i] = spec->sources[i].profile
                               ? EVT_STREAM_PROFILE
                               : evt_event_source_index(tokenizer->spec, spec->sources[i].name);
    }
    return EVTOK_OK;
}

evtok_status evt_stream_encoder_new(evt_context *ctx, void **out,
                                    const evt_encoder_setting *setting) {
    size_t n_workers = setting->n_workers;
    evt_stream_encoder *self = *out = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->model = setting->tokenizer->model;
    self->parents = setting->tokenizer->needs_parents ? setting->layouts->parents.hierarchy
                                                      : &self->model->parents;
    EVT_TRY(evt_fact_reader_make(ctx, &self->reader, setting->layouts, self->model->options));
    EVT_TRY(number_sources(ctx, self, setting->tokenizer));
    self->workers = evt_alloc_zeroed(ctx, n_workers, sizeof *self->workers);
    if (!self->workers) return EVTOK_NO_MEMORY;
    self->n_workers = n_workers;
    self->cache_size = EVT_PHRASE_SIZE * evt_facts_to_cache(setting->layouts->spec);
    for (size_t i = 0; i < n_workers; i++)
        EVT_TRY(evt_fact_cache_reset(ctx, &self->workers[i].cache, &self->reader));
    return EVTOK_OK;
}

void evt_stream_encoder_free(void *state) {
    evt_stream_encoder *self = state;
    for (size_t i = 0; i < self->n_workers; i++) {
        evt_stream_worker *own = &self->workers[i];
        evt_table_free(&own->keys);
        evt_buffer_free(&own->phrases.bytes);
        evt_buffer_free(&own->ids.bytes);
        evt_buffer_free(&own->key_room);
        evt_buffer_free(&own->room);
        evt_bpe_encoder_free(own->bpe);
        evt_free(own->cache.entries);
    }
    evt_free(self->workers);
    evt_fact_reader_free(&self->reader);
    evt_free(self);
}

evtok_status evt_stream_add_bpe(evt_context *ctx, const evt_stream_model *model,
                                evt_stream_worker *own, evt_str text, evt_buffer *ids,
                                bool *unknown) {
    int32_t stand_in = model->single_ids[EVT_TOKEN_UNKNOWN_TEXT];
    *unknown = true;
    if (!model->bpe) return evt_buffer_append(ctx, ids, &stand_in, sizeof stand_in);
    if (!own->bpe) EVT_TRY(evt_bpe_encoder_new(ctx, &own->bpe, model->bpe));
    size_t start = ids->size;
    EVT_TRY(evt_bpe_encode(ctx, own->bpe, text, ids));
    EVT_TRY(evt_bpe_replace_unused(ctx, unknown, ids, start, model->bpe, model->unseen,
                                   stand_in - model->bpe_offset));
    for (size_t at = start; model->bpe_offset > 0 && at < ids->size; at += sizeof(int32_t))
        ((int32_t *)ids->data)[at / sizeof(int32_t)] += model->bpe_offset;
    return EVTOK_OK;
}

typedef struct {
    evt_context *ctx;
    const evt_stream_model *model;
    const evt_hierarchy *parents;
    evt_stream_worker *own;
    evt_str class_name;
    evt_phrase *phrase;
} composer;

static evtok_status add_id(const composer *self, int32_t id) {
    return EVT_APPEND(self->ctx, self->own->ids, id);
}

static evtok_status find_id(const composer *self, int32_t *id, evt_stream_token token) {
    return evt_stream_find_id(self->ctx, id, self->model, &self->own->room, token);
}

static evtok_status add_class(const composer *self) {
    int32_t id;
    EVT_TRY(find_id(self, &id, (evt_stream_token){EVT_TOKEN_CLASS, .name = self->class_name}));
    self->phrase->unknown_class = id == EVT_NO_ID;
    return add_id(self, id == EVT_NO_ID ? self->model->single_ids[EVT_TOKEN_UNKNOWN_CLASS] : id);
}

static evt_piece_cursor pieces_of(const composer *self, evt_str text) {
    return (evt_piece_cursor){self->model->options, self->phrase->rule, self->class_name,
                              .rest = text};
}

/* Without a splitter, a concept is one piece however it came about. */
static evt_piece_cursor begin_pieces(const composer *self, evt_ancestor concept) {
    return pieces_of(self, self->phrase->rule->splits ? concept.whole : concept.text);
}

static bool next_piece(evt_piece_cursor *pieces, evt_ancestor concept, evt_stream_token *token) {
    bool ended = !evt_is_whole(concept) && pieces->used > 0 &&
                 pieces->used - pieces->rule->delimiter.size >= concept.text.size;
    return !ended && evt_next_piece(pieces, token);
}

static evtok_status is_known(const composer *self, bool *out, evt_ancestor concept) {
    evt_piece_cursor pieces = begin_pieces(self, concept);
    int32_t id = 0;
    for (evt_stream_token token; id != EVT_NO_ID && next_piece(&pieces, concept, &token);)
        EVT_TRY(find_id(self, &id, token));
    *out = id != EVT_NO_ID;
    return EVTOK_OK;
}

/* Replace a concept that lacks a token by its nearest ancestor that has them all, if any does. */
static evtok_status back_off(const composer *self, evt_ancestor *concept) {
    bool known;
    EVT_TRY(is_known(self, &known, *concept));
    if (known) return EVTOK_OK;
    evt_ancestry ancestry;
    evt_trace_ancestry(&ancestry, pieces_of(self, concept->text), self->parents);
    for (size_t i = 1; !known && i < ancestry.count; i++) {
        EVT_TRY(is_known(self, &known, ancestry.items[i]));
        if (known) *concept = ancestry.items[i];
    }
    self->phrase->backed_off = known;
    self->phrase->cut_short = self->phrase->rule->splits && !evt_is_whole(*concept);
    return EVTOK_OK;
}

static int32_t stand_in_for(const evt_stream_model *model, evt_str piece) {
    size_t n_buckets = (size_t)model->options->hash_buckets;
    return n_buckets > 0 ? model->hash_ids[evt_hash_bucket_of(piece, n_buckets)]
                         : model->single_ids[EVT_TOKEN_UNKNOWN_CONCEPT];
}

/* An unknown piece leaves its neighbours as they are, and a class that was fused to it too. */
static evtok_status add_concept(const composer *self, evt_ancestor concept) {
    evt_piece_cursor pieces = begin_pieces(self, concept);
    for (evt_stream_token token; next_piece(&pieces, concept, &token);) {
        int32_t id;
        EVT_TRY(find_id(self, &id, token));
        if (id == EVT_NO_ID) {
            if (token.kind == EVT_TOKEN_CLASS_CONCEPT) EVT_TRY(add_class(self));
            self->phrase->unknown_text = true;
            id = stand_in_for(self->model, token.piece);
        }
        EVT_TRY(add_id(self, id));
    }
    return EVTOK_OK;
}

static evtok_status compose(const composer *self, evt_str text, bool declared) {
    const evt_stream_model *model = self->model;
    evt_phrase *phrase = self->phrase;
    const evt_stream_rule *rule = phrase->rule;
    uint32_t known = evt_table_find(&model->classes, self->class_name);
    evt_text_mode mode = known == EVT_ABSENT ? EVT_MODE_CONCEPT : model->modes[known];
    mode = evt_stream_text_mode(model->options, rule, mode, text, declared);
    phrase->has_text = text.data != NULL;
    phrase->concept_mode = mode == EVT_MODE_CONCEPT || !model->bpe;
    phrase->has_concept = phrase->concept_mode && text.data;
    phrase->missing_class = self->class_name.size == 0;
    evt_ancestor concept = {text, text};
    if (phrase->has_concept && model->options->parents) EVT_TRY(back_off(self, &concept));
    /* A number goes by the text that the tokens spell, since only that can be decoded. */
    EVT_TRY(evt_stream_find_group(self->ctx, &phrase->group, model, &self->own->room, known,
                                  concept.text));
    if (!phrase->group) phrase->group = evt_stream_fallback_of(model, known);

    if (!phrase->has_concept || !model->options->fuse_class) EVT_TRY(add_class(self));
    if (phrase->has_concept) return add_concept(self, concept);
    if (text.size == 0) return EVTOK_OK;
    return evt_stream_add_bpe(self->ctx, model, self->own, text, &self->own->ids.bytes,
                              &phrase->unknown_text);
}

static evtok_status learn(evt_context *ctx, uint32_t *index, const evt_stream_encoder *encoder,
                          evt_stream_worker *own, const evt_fact_names *names, bool declared,
                          evt_str key) {
    if (own->keys.bytes.size + own->phrases.bytes.size + own->ids.bytes.size >
        encoder->cache_size) {
        evt_table_clear(&own->keys);
        own->phrases.bytes.size = own->ids.bytes.size = 0;
        EVT_TRY(evt_fact_cache_reset(ctx, &own->cache, &encoder->reader));
    }
    evt_phrase phrase = {.start = (uint32_t)(EVT_N_ITEMS(own->ids)), .rule = names->rule};
    composer self = {ctx, encoder->model, encoder->parents, own, names->class_name, &phrase};
    EVT_TRY(compose(&self, names->text, declared));
    phrase.count = (uint32_t)(EVT_N_ITEMS(own->ids)) - phrase.start;
    EVT_TRY(EVT_APPEND(ctx, own->phrases, phrase));
    return evt_table_add(ctx, &own->keys, key, index);
}

evtok_status evt_stream_find_phrase(evt_context *ctx, uint32_t *index,
                                    const evt_stream_encoder *encoder, evt_stream_worker *own,
                                    const evt_row *row, const evt_fact *fact) {
    evt_fact_names names = evt_fact_names_of(&encoder->reader, row, fact);
    evt_str key = evt_fact_key(ctx, &own->key_room, fact->class_index, fact->declared, names.text);
    if (key.size == 0) return EVTOK_NO_MEMORY;
    *index = evt_table_find(&own->keys, key);
    if (*index == EVT_ABSENT) EVT_TRY(learn(ctx, index, encoder, own, &names, fact->declared, key));
    evt_fact_cache_put(&own->cache, fact, *index);
    return EVTOK_OK;
}
