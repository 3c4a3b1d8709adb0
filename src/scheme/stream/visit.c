/* Visiting a row's values. Each class is a field, and its texts and numbers are the values. */
#include <math.h>

#include "scheme/stream/row.h"
#include "scheme/stream/walk.h"

typedef struct {
    evt_walk walk;
    evt_token_visitor *visitor;
    evt_stream_row row;
    /* BPE tokens that are not visited yet. They are joined, since one character can span
     * several. */
    evt_text run;
    size_t run_tokens;
} row_walk;

static evtok_status say(row_walk *self, evt_token_info info) {
    info.names_field = true;
    return self->visitor->value(self->walk.ctx, self->visitor, &info);
}

static evtok_status end_run(row_walk *self) {
    evt_token_info info = {EVT_VISIT_DATA, self->walk.class_name,
                           .spelling = evt_text_str(&self->run), .n_tokens = self->run_tokens};
    if (self->walk.in_word && self->walk.has_text) info.within = evt_str_of("(words)");
    EVT_TRY(self->run.status);
    self->run.buffer.size = self->run_tokens = 0;
    return info.n_tokens > 0 ? say(self, info) : EVTOK_OK;
}

static void describe_band(evt_token_info *out, const evt_stream_options *options, size_t band) {
    bool is_interval = band < options->n_intervals;
    out->kind = is_interval ? EVT_VISIT_BIN : EVT_VISIT_NUMBER;
    out->bin = (int64_t)band;
    out->low = (double)options->band_starts[band] / EVT_SECOND;
    out->high = (double)options->band_starts[band + is_interval] / EVT_SECOND;
}

/* False if the token carries no number that can be known. */
static bool find_number(evt_token_info *out, const row_walk *self, const evt_step *step,
                        size_t at) {
    const evt_coding *coding = step->coding;
    size_t index = step->token.index;
    if (step->fixed_band > 0) describe_band(out, self->walk.model->options, step->fixed_band - 1);
    if (!coding) return step->fixed_band > 0;
    out->kind = coding->kind == EVT_BINS ? EVT_VISIT_BIN : EVT_VISIT_NUMBER;
    if (coding->kind == EVT_SCALING) {
        out->low = out->high =
            self->row.values ? evtok_unscale(&coding->scaling, self->row.values[at]) : NAN;
        return !isnan(out->low);
    }
    if (coding->kind == EVT_LEVELS) {
        out->low = out->high = evt_coding_number(coding, index);
        return evt_token_has_level(step->token.kind);
    }
    index = evt_min(index, coding->points.count);
    out->bin = (int64_t)index;
    out->low = index > 0 ? coding->points.values[index - 1] : -INFINITY;
    out->high = index < coding->points.count ? coding->points.values[index] : INFINITY;
    return evt_token_has_bin(step->token.kind);
}

static void name_number(evt_token_info *info, const evt_walk *walk, const evt_step *step) {
    if (step->of_gap) {
        info->field = evt_str_of("(seconds between events)");
        if (step->fixed_band == 0)
            info->within = evt_str_of(walk->model->options->band_labels[walk->band]);
    } else {
        info->field = walk->class_name;
        info->within = (evt_str){walk->text.data, walk->text.size};
    }
}

/* One token can be a class, a concept and a number. It is shown once, and counted as each. */
static evtok_status visit_listed(row_walk *self, const evt_step *step, size_t at) {
    const evt_stream_model *model = self->walk.model;
    evt_stream_token token = step->token;
    evt_token_info shown = {EVT_VISIT_MARK, .n_tokens = 1,
                            .spelling = model->spellings[self->row.ids[at] - model->first_listed]};
    bool unknown = token.kind == EVT_TOKEN_UNKNOWN_CONCEPT || token.kind == EVT_TOKEN_UNKNOWN_TEXT;
    bool timing = step->of_gap || token.kind == EVT_TOKEN_AGE || token.kind == EVT_TOKEN_MILESTONE;
    if (!timing) shown.field = self->walk.class_name;
    if (unknown) shown.kind = EVT_VISIT_CONTROL;
    if (self->row.values) shown.detail = &self->row.values[at];
    EVT_TRY(say(self, shown));

    if (evt_token_opens_fact(token.kind)) {
        bool known = token.kind != EVT_TOKEN_UNKNOWN_CLASS;
        EVT_TRY(say(self, (evt_token_info){known ? EVT_VISIT_DATA : EVT_VISIT_CONTROL,
                                           evt_str_of("(class)"),
                                           .spelling = known ? token.name : shown.spelling}));
    }
    if (!evt_token_has_piece(token.kind)) return EVTOK_OK;
    return say(self, (evt_token_info){EVT_VISIT_DATA, shown.field, .spelling = token.piece});
}

static evtok_status visit_token(row_walk *self, size_t at) {
    evt_step step;
    bool is_bpe = evt_stream_is_bpe(self->walk.model, self->row.ids[at]);
    if (!is_bpe) EVT_TRY(end_run(self));
    EVT_TRY(evt_walk_step(&self->walk, &step, self->row.ids[at]));
    if (is_bpe) {
        evt_text_add(&self->run, step.token.piece);
        self->run_tokens++;
    } else {
        EVT_TRY(visit_listed(self, &step, at));
    }
    evt_token_info number = {0};
    if (!find_number(&number, self, &step, at)) return EVTOK_OK;
    name_number(&number, &self->walk, &step);
    return say(self, number);
}

static evtok_status visit_events(row_walk *self) {
    const int32_t *offsets = self->row.offsets;
    for (size_t i = 0; i < evt_min(self->row.length, self->visitor->max_events); i++) {
        evt_visit_event(self->visitor, i, (evt_str){0});
        for (size_t at = (size_t)offsets[i]; at < (size_t)offsets[i + 1]; at++)
            EVT_TRY(visit_token(self, at));
        EVT_TRY(end_run(self));
        evt_visit_end(self->visitor, i);
    }
    return EVTOK_OK;
}

evtok_status evt_stream_visit(evt_context *ctx, const evt_shown *history,
                              evt_token_visitor *visitor) {
    const evt_stream_model *model = history->tokenizer->model;
    row_walk self = {{ctx, model, .class_index = EVT_ABSENT},
                     visitor,
                     evt_stream_row_of(model, history->rows, history->row),
                     .run = {.ctx = ctx}};
    evtok_status status = visit_events(&self);
    evt_text_free(&self.run);
    evt_walk_free(&self.walk);
    return status;
}
