/* Sequences back to a table of events. */
#include <math.h>

#include "arrow/export.h"
#include "scheme/stream/elapsed.h"
#include "scheme/stream/meds_rows.h"

/* The last moment of the year 9999. A model's gaps may add up to anything. */
#define LAST_TIME (2932897 * EVT_DAY - 1)

enum { HISTORY, TIME, CLASS, TEXT, NUMBER, WORD, COLUMNS };

static const evt_schema SCHEMA = {
    .fields = {{"history", .type = EVT_INT64},
               {"time", .type = EVT_TIMESTAMP},
               {"class", EVT_UTF8, .nullable = true},
               {"text", EVT_UTF8, .nullable = true},
               {"number", EVT_FLOAT64, .nullable = true},
               {"word", EVT_UTF8, .nullable = true}},
    .count = COLUMNS,
};

typedef struct {
    evt_walk walk;
    evt_rows rows;
    int64_t history, clock;
    int64_t time; /* Of the open fact, like `number`. */
    double number;

    bool as_meds;
    const int64_t *subjects; /* For each history. NULL: its position. */
    size_t first_row;        /* Of the history. */
    bool is_timed;           /* It has had a gap or an age. */
} decoder;

static evtok_status add_text(decoder *self, size_t column, evt_str text, bool valid) {
    EVT_TRY(evt_append_mended(self->walk.ctx, &self->rows.columns[column].values, text));
    return evt_rows_set_valid(self->walk.ctx, &self->rows, column, valid);
}

static evtok_status add_value(decoder *self, size_t column, const void *value) {
    return evt_buffer_append(self->walk.ctx, &self->rows.columns[column].values, value, 8);
}

static evtok_status close_fact(decoder *self) {
    const evt_walk *walk = &self->walk;
    if (!walk->in_fact) return EVTOK_OK;
    if (self->as_meds) {
        int64_t subject = self->subjects ? self->subjects[self->history] : self->history;
        return evt_meds_add_fact(&self->rows, walk, subject, self->time, self->number);
    }
    EVT_TRY(add_value(self, HISTORY, &self->history));
    EVT_TRY(add_value(self, TIME, &self->time));
    EVT_TRY(add_text(self, CLASS, walk->class_name, walk->class_name.data != NULL));
    EVT_TRY(add_text(self, TEXT, evt_walk_text(walk), walk->has_text));
    EVT_TRY(add_value(self, NUMBER, &self->number));
    EVT_TRY(evt_rows_set_valid(walk->ctx, &self->rows, NUMBER, !isnan(self->number)));
    EVT_TRY(add_text(self, WORD, (evt_str){walk->word.data, walk->word.size}, walk->word.size > 0));
    return evt_rows_end_row(walk->ctx, &self->rows);
}

/* BPE has no token for an empty text. So a number after a bare class may be of that text's group.
 */
static evtok_status find_number(decoder *self, double *out, evt_step *step, double value) {
    evt_walk *walk = &self->walk;
    evt_token_kind kind = step->token.kind;
    *out = evt_number_of_step(walk->model, step, value);
    bool is_number = kind == EVT_TOKEN_BIN || kind == EVT_TOKEN_LEVEL || kind == EVT_TOKEN_NUM;
    if (!isnan(*out) || !is_number || walk->has_text) return EVTOK_OK;
    const evt_stream_group *group;
    EVT_TRY(evt_stream_find_group(walk->ctx, &group, walk->model, &walk->room, walk->class_index,
                                  evt_str_of("")));
    step->coding = group ? &group->coding : NULL;
    *out = evt_number_of_step(walk->model, step, value);
    return EVTOK_OK;
}

/* An age comes with no gap before it only at the first timed fact. So all before it is static. */
static evtok_status end_static_facts(decoder *self) {
    EVT_TRY(close_fact(self));
    self->walk.in_fact = false;
    evt_meds_make_static(&self->rows, self->first_row);
    return EVTOK_OK;
}

static evtok_status take(decoder *self, int64_t id, double value) {
    evt_token_kind kind = evt_stream_token_of(self->walk.model, id).kind;
    if (self->as_meds && kind == EVT_TOKEN_AGE && !self->is_timed) EVT_TRY(end_static_facts(self));
    if (evt_token_ends_fact(kind)) {
        EVT_TRY(close_fact(self));
        self->time = self->clock;
        self->number = NAN;
    }
    evt_step step;
    EVT_TRY(evt_walk_step(&self->walk, &step, id));
    self->is_timed |= step.of_gap || kind == EVT_TOKEN_AGE;
    if (step.of_gap) {
        self->clock += evt_time_of_step(self->walk.model, &step, value);
        if (self->clock > LAST_TIME) self->clock = LAST_TIME;
        return EVTOK_OK;
    }
    double number;
    EVT_TRY(find_number(self, &number, &step, value));
    /* A further piece makes another text, which the number so far does not belong to. */
    if (evt_token_has_piece(kind) || !isnan(number)) self->number = number;
    return EVTOK_OK;
}

static evt_token_kind kind_at(const decoder *self, const evtok_sequence *sequence, int64_t at) {
    return evt_stream_token_of(self->walk.model, sequence->ids[at]).kind;
}

/* Decode the tokens from `first` up to `end` as one history. */
static evtok_status add_history(decoder *self, const evtok_sequence *sequence, int64_t first,
                                int64_t end, int64_t start) {
    self->clock = start;
    self->first_row = self->rows.count;
    self->is_timed = self->walk.model->options->compat; /* There an age may come with no gap. */
    for (int64_t at = first; at < end; at++)
        EVT_TRY(take(self, sequence->ids[at], sequence->values ? sequence->values[at] : NAN));
    /* This closes the last fact, and leaves the walk with no open fact or gap. */
    return take(self, self->walk.model->single_ids[EVT_TOKEN_EOS], NAN);
}

/* The first place from `at` on with a token of that kind, or else `end`. */
static int64_t find_kind(const decoder *self, const evtok_sequence *sequence, int64_t at,
                         int64_t end, evt_token_kind kind) {
    while (at < end && kind_at(self, sequence, at) != kind)
        at++;
    return at;
}

static evtok_status check_start(evt_context *ctx, int64_t start) {
    if (evt_time_in_range(start)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE, "the start time is outside the years 0 to 9999");
}

static evtok_status decode_flat(evt_context *ctx, decoder *self, const evtok_tokenizer *tokenizer,
                                const evtok_sequence *sequence, int64_t start) {
    EVT_TRY(evt_walk_begin(&self->walk, ctx, tokenizer, sequence));
    EVT_TRY(check_start(ctx, start));
    EVT_TRY(evt_rows_begin(ctx, &self->rows, &SCHEMA));
    self->history = -1;
    for (int64_t first = 0; first <= sequence->count; self->history++) {
        int64_t next = find_kind(self, sequence, first, sequence->count, EVT_TOKEN_SOS);
        /* dbtoken reads on after a history's end. */
        int64_t end = self->walk.model->options->compat
                          ? next
                          : find_kind(self, sequence, first, next, EVT_TOKEN_EOS);
        EVT_TRY(add_history(self, sequence, first, end, start));
        first = next + 1;
    }
    return EVTOK_OK;
}

static evtok_status add_row(decoder *self, const evtok_sequence *row, int64_t start) {
    EVT_TRY(evt_check_sequence(self->walk.ctx, row));
    EVT_TRY(check_start(self->walk.ctx, start));
    int64_t first = 0;
    for (; first < row->count; first++) {
        evt_token_kind kind = kind_at(self, row, first);
        if (kind != EVT_TOKEN_PAD && kind != EVT_TOKEN_NONE && kind != EVT_TOKEN_SOS) break;
    }
    int64_t end = find_kind(self, row, first, row->count, EVT_TOKEN_EOS);
    return add_history(self, row, first, find_kind(self, row, first, end, EVT_TOKEN_SOS), start);
}

static evtok_status decode_rows(evt_context *ctx, decoder *self, const evtok_tokenizer *tokenizer,
                                const evtok_sequence *rows, const int64_t *starts, int64_t n_rows) {
    EVT_TRY(evt_walk_begin(&self->walk, ctx, tokenizer, &(evtok_sequence){0}));
    if (n_rows < 0 || (n_rows > 0 && (!rows || !starts)))
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "rows need their starts, and a count that is not negative");
    EVT_TRY(evt_rows_begin(ctx, &self->rows, self->as_meds ? &evt_meds_schema : &SCHEMA));
    for (; self->history < n_rows; self->history++)
        EVT_TRY(add_row(self, &rows[self->history], starts[self->history]));
    return EVTOK_OK;
}

static evtok_status finish(evt_context *ctx, decoder *self, evtok_status status,
                           struct ArrowSchema *schema, struct ArrowArray *events,
                           evtok_error *error) {
    *schema = (struct ArrowSchema){0};
    *events = (struct ArrowArray){0};
    if (status == EVTOK_OK)
        status =
            (self->as_meds ? evt_meds_export : evt_export_rows)(ctx, schema, events, &self->rows);
    evt_rows_free(&self->rows);
    evt_walk_free(&self->walk);
    return evt_context_end(ctx, status, error);
}

evtok_status evtok_stream_decode(struct ArrowSchema *schema, struct ArrowArray *events,
                                 const evtok_tokenizer *tokenizer, const evtok_sequence *sequence,
                                 int64_t start, evtok_error *error) {
    evt_context ctx = {0};
    decoder self = {0};
    evtok_status status = decode_flat(&ctx, &self, tokenizer, sequence, start);
    return finish(&ctx, &self, status, schema, events, error);
}

evtok_status evtok_stream_decode_rows(struct ArrowSchema *schema, struct ArrowArray *events,
                                      const evtok_tokenizer *tokenizer, const evtok_sequence *rows,
                                      const int64_t *starts, int64_t n_rows, evtok_error *error) {
    evt_context ctx = {0};
    decoder self = {0};
    evtok_status status = decode_rows(&ctx, &self, tokenizer, rows, starts, n_rows);
    return finish(&ctx, &self, status, schema, events, error);
}

evtok_status evtok_stream_decode_meds(struct ArrowSchema *schema, struct ArrowArray *events,
                                      const evtok_tokenizer *tokenizer, const evtok_sequence *rows,
                                      const int64_t *starts, const int64_t *subjects,
                                      int64_t n_rows, evtok_error *error) {
    evt_context ctx = {0};
    decoder self = {.as_meds = true, .subjects = subjects};
    evtok_status status = decode_rows(&ctx, &self, tokenizer, rows, starts, n_rows);
    return finish(&ctx, &self, status, schema, events, error);
}
