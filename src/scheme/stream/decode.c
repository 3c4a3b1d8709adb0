/* Sequences back to a table of events. */
#include <math.h>

#include "arrow/export.h"
#include "base/utf8.h"
#include "scheme/stream/walk.h"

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
} decoder;

/* Bytes that spell no character, as BPE tokens in a row can, become U+FFFD. */
static evtok_status add_text(decoder *self, size_t column, evt_str text, bool valid) {
    evt_context *ctx = self->walk.ctx;
    evt_buffer *bytes = &self->rows.columns[column].values;
    while (text.size > 0) {
        size_t size = evt_utf8_valid_size(text), used = size + (size < text.size);
        EVT_TRY(evt_buffer_append(ctx, bytes, text.data, size));
        if (used > size) EVT_TRY(evt_buffer_append(ctx, bytes, "\xef\xbf\xbd", 3));
        text = (evt_str){text.data + used, text.size - used};
    }
    return evt_rows_set_valid(ctx, &self->rows, column, valid);
}

static evtok_status add_value(decoder *self, size_t column, const void *value) {
    return evt_buffer_append(self->walk.ctx, &self->rows.columns[column].values, value, 8);
}

static evtok_status close_fact(decoder *self) {
    const evt_walk *walk = &self->walk;
    if (!walk->in_fact) return EVTOK_OK;
    EVT_TRY(add_value(self, HISTORY, &self->history));
    EVT_TRY(add_value(self, TIME, &self->time));
    EVT_TRY(add_text(self, CLASS, walk->class_name, walk->class_name.data != NULL));
    EVT_TRY(add_text(self, TEXT, (evt_str){walk->text.data, walk->text.size}, walk->has_text));
    EVT_TRY(add_value(self, NUMBER, &self->number));
    EVT_TRY(evt_rows_set_valid(walk->ctx, &self->rows, NUMBER, !isnan(self->number)));
    EVT_TRY(add_text(self, WORD, (evt_str){walk->word.data, walk->word.size}, walk->word.size > 0));
    return evt_rows_end_row(walk->ctx, &self->rows);
}

/* NaN if the token has none, or is of the wrong kind for its group. */
static double number_of(const evt_step *step, double value) {
    const evt_coding *coding = step->coding;
    evt_token_kind kind = step->token.kind;
    if (!coding) return NAN;
    if (evt_token_has_bin(kind) || evt_token_has_level(kind)) {
        bool fits = coding->kind == (evt_token_has_bin(kind) ? EVT_BINS : EVT_LEVELS);
        return fits ? evt_coding_number(coding, step->token.index) : NAN;
    }
    return coding->kind == EVT_SCALING ? evtok_unscale(&coding->scaling, value) : NAN;
}

static void pass_time(decoder *self, double seconds) {
    double gap = nearbyint(seconds * EVT_SECOND);
    if (!(gap > 0)) return;
    bool fits = gap < (double)(LAST_TIME - self->clock) && (int64_t)gap < LAST_TIME - self->clock;
    self->clock = fits ? self->clock + (int64_t)gap : LAST_TIME;
}

static evtok_status take(decoder *self, int64_t id, double value) {
    const evt_stream_options *options = self->walk.model->options;
    evt_token_kind kind = evt_stream_token_of(self->walk.model, id).kind;
    if (evt_token_ends_fact(kind)) {
        EVT_TRY(close_fact(self));
        self->time = self->clock;
        self->number = NAN;
    }
    evt_step step;
    EVT_TRY(evt_walk_step(&self->walk, &step, id));
    /* A model may give a value for every token. Where numbers are factored, only <|NUM|> has one.
     */
    bool carries = kind == EVT_TOKEN_NUM || (options->fused && !evt_token_spells_text(kind));
    double number = number_of(&step, carries ? value : NAN);
    if (step.fixed_band > 0) number = self->walk.model->gap_lengths[step.fixed_band - 1];
    if (step.of_gap) pass_time(self, number);
    /* A further piece makes another text, which the number so far does not belong to. */
    if (evt_token_has_piece(kind) || (!step.of_gap && !isnan(number))) self->number = number;
    return EVTOK_OK;
}

static evt_token_kind kind_at(const decoder *self, const evtok_sequence *sequence, int64_t at) {
    return evt_stream_token_of(self->walk.model, sequence->ids[at]).kind;
}

/* Decode the tokens from `first` up to `end` as one history. */
static evtok_status add_history(decoder *self, const evtok_sequence *sequence, int64_t first,
                                int64_t end, int64_t start) {
    self->clock = start;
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
    EVT_TRY(evt_rows_begin(ctx, &self->rows, &SCHEMA));
    for (; self->history < n_rows; self->history++)
        EVT_TRY(add_row(self, &rows[self->history], starts[self->history]));
    return EVTOK_OK;
}

static evtok_status finish(evt_context *ctx, decoder *self, evtok_status status,
                           struct ArrowSchema *schema, struct ArrowArray *events,
                           evtok_error *error) {
    *schema = (struct ArrowSchema){0};
    *events = (struct ArrowArray){0};
    if (status == EVTOK_OK) status = evt_export_rows(ctx, schema, events, &self->rows);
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
