#include "scheme/stream/vocabulary.h"

#include "scheme/stream/clock.h"

static evtok_status add_indexed(evt_vocabulary *self, evt_stream_token token, uint32_t *index) {
    evt_str key;
    EVT_TRY(evt_token_key(self->ctx, &key, &self->room, token));
    return evt_table_add(self->ctx, &self->keys, key, index);
}

evtok_status evt_vocabulary_add(evt_vocabulary *self, evt_stream_token token) {
    return add_indexed(self, token, &(uint32_t){0});
}

evtok_status evt_vocabulary_add_concept(evt_vocabulary *self, evt_str class_name,
                                        evt_stream_token token) {
    uint32_t index;
    EVT_TRY(add_indexed(self, token, &index));
    return evt_field_ids_add(self->ctx, &self->of_classes, class_name, index, (int64_t)index + 1);
}

evtok_status evt_vocabulary_has(evt_vocabulary *self, bool *out, evt_stream_token token) {
    evt_str key;
    EVT_TRY(evt_token_key(self->ctx, &key, &self->room, token));
    *out = evt_table_find(&self->keys, key) != EVT_ABSENT;
    return EVTOK_OK;
}

static evtok_status add_one(evt_vocabulary *self, evt_token_kind kind) {
    return evt_vocabulary_add(self, (evt_stream_token){.kind = kind});
}

/* With each index from the token's own to `last`. */
static evtok_status add_range(evt_vocabulary *self, evt_stream_token token, int64_t last) {
    for (; token.index <= last; token.index++)
        EVT_TRY(evt_vocabulary_add(self, token));
    return EVTOK_OK;
}

static evtok_status add_milestones(evt_vocabulary *self) {
    for (evt_period period = EVT_EVERY_WEEK; period < EVT_PERIODS; period++) {
        evt_stream_token first = {EVT_TOKEN_MILESTONE, evt_milestones_of(period).first,
                                  .name = evt_str_of(evt_period_name(period))};
        EVT_TRY(add_range(self, first, evt_milestones_of(period).last));
    }
    return EVTOK_OK;
}

static evtok_status add_gaps(evt_vocabulary *self, evt_token_kind kind, int64_t last) {
    for (size_t band = 0; band < self->options->n_bands; band++) {
        evt_str name = evt_str_of(self->options->band_names[band]);
        EVT_TRY(add_range(self, (evt_stream_token){kind, .name = name}, last));
    }
    return EVTOK_OK;
}

/* Like dbtoken's, each range has one bin or level more than is ever used. */
evtok_status evt_vocabulary_add_controls(evt_vocabulary *self) {
    const evt_stream_options *options = self->options;
    EVT_TRY(add_one(self, EVT_TOKEN_SOS));
    EVT_TRY(add_one(self, EVT_TOKEN_EOS));
    EVT_TRY(add_one(self, EVT_TOKEN_PAD));
    EVT_TRY(add_gaps(self, EVT_TOKEN_GAP, 0));
    EVT_TRY(add_one(self, EVT_TOKEN_NUM));
    EVT_TRY(add_range(self, (evt_stream_token){.kind = EVT_TOKEN_BIN}, options->n_bins));
    EVT_TRY(add_range(self, (evt_stream_token){.kind = EVT_TOKEN_LEVEL}, options->level_threshold));
    EVT_TRY(add_milestones(self));
    EVT_TRY(add_range(self, (evt_stream_token){.kind = EVT_TOKEN_AGE}, evt_top_age(options)));
    return add_one(self, EVT_TOKEN_ROW);
}

evtok_status evt_vocabulary_add_fused_gaps(evt_vocabulary *self) {
    if (!evt_fuses_gap_bins(self->options)) return EVTOK_OK;
    return add_gaps(self, EVT_TOKEN_GAP_BIN, self->options->n_bins);
}

evtok_status evt_vocabulary_add_fallbacks(evt_vocabulary *self) {
    if (self->options->compat) return EVTOK_OK;
    EVT_TRY(add_one(self, EVT_TOKEN_UNKNOWN_CLASS));
    EVT_TRY(add_one(self, EVT_TOKEN_UNKNOWN_CONCEPT));
    EVT_TRY(add_one(self, EVT_TOKEN_WORD));
    return add_range(self, evt_hash_token(0), self->options->hash_buckets - 1);
}

evtok_status evt_vocabulary_add_fused(evt_vocabulary *self, evt_str class_name, evt_str text,
                                      const evt_coding *coding) {
    if (!self->options->fused || coding->kind == EVT_SCALING || !text.data) return EVTOK_OK;
    int64_t last =
        coding->kind == EVT_BINS ? self->options->n_bins : (int64_t)coding->points.count - 1;
    evt_stream_token token = evt_fused_token(self->options, class_name, text, coding->kind, 0);
    for (; token.index <= last; token.index++)
        EVT_TRY(evt_vocabulary_add_concept(self, class_name, token));
    return EVTOK_OK;
}

typedef struct {
    const evt_vocabulary *vocabulary;
    evt_table spellings;
    uint32_t *places; /* Of each token's spelling. */
    evt_text text;
} speller;

static evtok_status spell(speller *self, uint32_t id, evt_stream_token token) {
    evt_context *ctx = self->vocabulary->ctx;
    for (size_t escapes = 0;; escapes++) {
        self->text.buffer.size = 0;
        for (size_t i = 0; i < escapes; i++)
            evt_text_add(&self->text, evt_str_of("\\"));
        evt_token_spell(&self->text, token);
        EVT_TRY(self->text.status);
        uint32_t known = self->spellings.count;
        EVT_TRY(evt_table_add(ctx, &self->spellings, evt_text_str(&self->text), &self->places[id]));
        if (self->places[id] == known) return EVTOK_OK;
    }
}

/* Control tokens go first, so that they keep their spellings. */
static evtok_status spell_all(speller *self) {
    const evt_table *keys = &self->vocabulary->keys;
    for (int from_data = 0; from_data < 2; from_data++) {
        for (uint32_t id = 0; id < keys->count; id++) {
            evt_stream_token token = evt_token_of_key(evt_table_key(keys, id));
            if (token.kind == EVT_TOKEN_BPE) continue;
            if ((token.kind >= EVT_TOKEN_CLASS) == from_data) EVT_TRY(spell(self, id, token));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_vocabulary_write(const evt_vocabulary *self, evt_json *json) {
    speller names = {self, .places = evt_alloc(self->ctx, self->keys.count, sizeof(uint32_t)),
                     .text = {.ctx = self->ctx}};
    evtok_status status = names.places ? spell_all(&names) : EVTOK_NO_MEMORY;
    evt_json_key(json, "tokens");
    evt_json_open(json, '[');
    for (uint32_t id = 0; status == EVTOK_OK && id < self->keys.count; id++) {
        evt_stream_token token = evt_token_of_key(evt_table_key(&self->keys, id));
        if (token.kind == EVT_TOKEN_BPE) continue;
        evt_token_write(json, token, evt_table_key(&names.spellings, names.places[id]));
    }
    evt_json_close(json, ']');
    evt_table_free(&names.spellings);
    evt_free(names.places);
    evt_text_free(&names.text);
    return status;
}

void evt_vocabulary_free(evt_vocabulary *self) {
    evt_table_free(&self->keys);
    evt_buffer_free(&self->room);
    evt_field_ids_free(&self->of_classes);
}
