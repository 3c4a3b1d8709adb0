#include "scheme/stream/walk.h"

#include <math.h>

#include "base/utf8.h"

evtok_status evt_walk_begin(evt_walk *walk, evt_context *ctx, const evtok_tokenizer *tokenizer,
                            const evtok_sequence *sequence) {
    *walk = (evt_walk){.ctx = ctx, .class_index = EVT_ABSENT};
    EVT_TRY(evt_stream_model_of(ctx, &walk->model, tokenizer));
    return evt_check_sequence(ctx, sequence);
}

evtok_status evt_check_sequence(evt_context *ctx, const evtok_sequence *sequence) {
    if (sequence->count == 0 || (sequence->count > 0 && sequence->ids)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE, "a sequence needs ids, and a count that is not negative");
}

void evt_walk_free(evt_walk *walk) {
    evt_buffer_free(&walk->text);
    evt_buffer_free(&walk->word);
    evt_buffer_free(&walk->room);
}

static void next_fact(evt_walk *self, evt_stream_token token) {
    self->in_fact = evt_token_opens_fact(token.kind);
    self->class_name = self->in_fact ? token.name : (evt_str){0};
    self->class_index = EVT_ABSENT;
    self->delimiter = (evt_str){0};
    self->text.size = self->word.size = 0;
    self->has_text = self->in_word = self->text_is_free = false;
    if (!self->class_name.data) return;
    self->class_index = evt_table_find(&self->model->classes, token.name);
    self->delimiter =
        evt_stream_rule_for(self->model->options, token.name, (evt_str){0})->delimiter;
}

static evtok_status add_piece(evt_walk *self, evt_str piece) {
    if (self->has_text)
        EVT_TRY(
            evt_buffer_append(self->ctx, &self->text, self->delimiter.data, self->delimiter.size));
    self->has_text = self->in_word = true;
    return evt_buffer_append(self->ctx, &self->text, piece.data, piece.size);
}

static evtok_status add_bytes(evt_walk *self, evt_str bytes) {
    self->has_text |= !self->in_word;
    self->text_is_free |= !self->in_word;
    return evt_buffer_append(self->ctx, self->in_word ? &self->word : &self->text, bytes.data,
                             bytes.size);
}

/* A token of text can carry a number only as a scaled value. */
static evtok_status refer_to_group(evt_walk *self, evt_step *step, bool any_kind) {
    const evt_stream_group *group;
    EVT_TRY(evt_stream_find_group(self->ctx, &group, self->model, &self->room, self->class_index,
                                  evt_walk_text(self)));
    if (!group || (!any_kind && group->coding.kind != EVT_SCALING)) return EVTOK_OK;
    step->coding = &group->coding;
    step->record = group - self->model->groups;
    return EVTOK_OK;
}

/* A token that is only a number may belong to the fallback of its class. */
static evtok_status refer_to_number(evt_walk *self, evt_step *step) {
    const evt_stream_model *model = self->model;
    EVT_TRY(refer_to_group(self, step, true));
    const evt_stream_group *fallback = evt_stream_fallback_of(model, self->class_index);
    if (step->coding || !fallback) return EVTOK_OK;
    size_t first = model->group_keys.count + (model->gaps ? model->options->n_bands : 0);
    step->coding = &fallback->coding;
    step->record = (int64_t)first + (fallback - model->fallbacks);
    return EVTOK_OK;
}

static void refer_to_gap(const evt_walk *self, evt_step *step) {
    const evt_stream_model *model = self->model;
    step->of_gap = true;
    if (!model->gaps || self->band == model->options->n_bands) return;
    step->coding = &model->gaps[self->band];
    step->record = (int64_t)(model->group_keys.count + self->band);
}

static void open_gap(evt_walk *self, evt_step *step) {
    const evt_stream_options *options = self->model->options;
    self->band = 0;
    while (self->band < options->n_bands &&
           !evt_str_is(step->token.name, options->band_names[self->band]))
        self->band++;
    self->gap_is_open = !options->fused && options->n_intervals == 0;
    if (options->n_intervals > 0 && self->band < options->n_bands)
        step->fixed_band = self->band + 1;
    refer_to_gap(self, step);
}

static evtok_status follow_text(evt_walk *self, evt_step *step, int64_t id) {
    evt_token_kind kind = step->token.kind;
    if (kind == EVT_TOKEN_UNKNOWN_CONCEPT)
        return add_piece(self, self->model->spellings[id - self->model->first_listed]);
    if (kind == EVT_TOKEN_UNKNOWN_TEXT)
        return add_bytes(self, self->model->spellings[id - self->model->first_listed]);
    if (kind == EVT_TOKEN_BPE) {
        EVT_TRY(add_bytes(self, step->token.piece));
        return self->in_word ? EVTOK_OK : refer_to_group(self, step, false);
    }
    self->in_word |= id == self->model->single_ids[EVT_TOKEN_WORD];
    if (!evt_token_has_piece(kind)) return EVTOK_OK;
    EVT_TRY(add_piece(self, step->token.piece));
    return refer_to_group(self, step, evt_token_has_bin(kind) || evt_token_has_level(kind));
}

/* These leave an open fact or gap as it is. */
static bool is_aside(evt_token_kind kind) {
    return kind == EVT_TOKEN_AGE || kind == EVT_TOKEN_MILESTONE || kind == EVT_TOKEN_NONE;
}

void evt_walk_time_step(evt_walk *walk, evt_step *step, int64_t id) {
    *step = (evt_step){evt_stream_token_of(walk->model, id), .record = -1};
    evt_token_kind kind = step->token.kind;
    if (is_aside(kind)) return;
    bool after_gap = walk->gap_is_open;
    walk->gap_is_open = false;
    if (kind == EVT_TOKEN_GAP || kind == EVT_TOKEN_GAP_BIN) {
        open_gap(walk, step);
    } else if (after_gap && (kind == EVT_TOKEN_BIN || kind == EVT_TOKEN_NUM)) {
        refer_to_gap(walk, step);
    }
}

evtok_status evt_walk_step(evt_walk *walk, evt_step *step, int64_t id) {
    evt_walk_time_step(walk, step, id);
    evt_token_kind kind = step->token.kind;
    if (step->of_gap || is_aside(kind)) return EVTOK_OK;
    if (evt_token_ends_fact(kind)) next_fact(walk, step->token);
    if (kind == EVT_TOKEN_BIN || kind == EVT_TOKEN_NUM || kind == EVT_TOKEN_LEVEL)
        return refer_to_number(walk, step);
    return follow_text(walk, step, id);
}

double evt_number_of_step(const evt_stream_model *model, const evt_step *step, double value) {
    const evt_coding *coding = step->coding;
    evt_token_kind kind = step->token.kind;
    if (!coding) return NAN;
    if (evt_token_has_bin(kind) || evt_token_has_level(kind)) {
        bool fits = coding->kind == (evt_token_has_bin(kind) ? EVT_BINS : EVT_LEVELS);
        return fits ? evt_coding_number(coding, step->token.index) : NAN;
    }
    /* A model may give a value for every token. Where numbers are factored, only <|NUM|> has one.
     */
    bool carries = kind == EVT_TOKEN_NUM || (model->options->fused && !evt_token_spells_text(kind));
    return carries && coding->kind == EVT_SCALING ? evtok_unscale(&coding->scaling, value) : NAN;
}

evtok_status evt_append_mended(evt_context *ctx, evt_buffer *out, evt_str text) {
    while (text.size > 0) {
        size_t size = evt_utf8_valid_size(text), used = size + (size < text.size);
        EVT_TRY(evt_buffer_append(ctx, out, text.data, size));
        if (used > size) EVT_TRY(evt_buffer_append(ctx, out, "\xef\xbf\xbd", 3));
        text = (evt_str){text.data + used, text.size - used};
    }
    return EVTOK_OK;
}

evtok_status evtok_stream_contexts(int64_t *records, const evtok_tokenizer *tokenizer,
                                   const evtok_sequence *sequence, evtok_error *error) {
    evt_context ctx = {0};
    evt_walk walk;
    evtok_status status = evt_walk_begin(&walk, &ctx, tokenizer, sequence);
    for (int64_t i = 0; status == EVTOK_OK && i < sequence->count; i++) {
        evt_step step;
        status = evt_walk_step(&walk, &step, sequence->ids[i]);
        records[i] = step.record;
    }
    evt_walk_free(&walk);
    return evt_context_end(&ctx, status, error);
}
