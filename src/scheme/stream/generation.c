/* Rows that a model extends: where each stands in the grammar, and whether it has met its goal. */
#include <inttypes.h>
#include <math.h>

#include "scheme/stream/elapsed.h"
#include "scheme/stream/grammar.h"
#include "text/duration.h"

typedef struct {
    EVT_BUFFER_OF(int64_t) ids; /* Those that were followed. */
    evt_grammar grammar;
    int64_t clock; /* Since the time of prediction. The prompt may end before that. */
    bool silent;   /* No fact can come until the clock is past 0. */
    evtok_ending ending;
} generated_row;

struct evtok_generation {
    evt_context ctx;
    evt_token_sets sets;
    EVT_BUFFER_OF(generated_row) rows;
    size_t n_rows; /* Any others only keep their memory. */

    int64_t prompt_length, horizon;
    evt_buffer is_outcome; /* A byte for each id, or empty. */
    EVT_BUFFER_OF(int64_t) waited;
};

evtok_status evtok_generation_new(evtok_generation **out, const evtok_tokenizer *tokenizer,
                                  evtok_error *error) {
    evt_context ctx = {0};
    const evt_stream_model *model;
    *out = NULL;
    evtok_status status = evt_stream_model_of(&ctx, &model, tokenizer);
    if (status != EVTOK_OK) return evt_context_end(&ctx, status, error);
    evtok_generation *self = evt_alloc_zeroed(&ctx, 1, sizeof *self);
    if (!self) return evt_context_end(&ctx, EVTOK_NO_MEMORY, error);
    self->sets = (evt_token_sets){.ctx = &self->ctx, .model = model};
    self->horizon = INT64_MAX;
    status = evt_context_end(&self->ctx, evt_token_sets_make(&self->sets, tokenizer->spec), error);
    if (status == EVTOK_OK) {
        *out = self;
    } else {
        evtok_generation_free(self);
    }
    return status;
}

void evtok_generation_free(evtok_generation *generation) {
    if (!generation) return;
    for (size_t i = 0; i < EVT_N_ITEMS(generation->rows); i++) {
        evt_buffer_free(&generation->rows.data[i].ids.bytes);
        evt_walk_free(&generation->rows.data[i].grammar.walk);
    }
    evt_buffer_free(&generation->rows.bytes);
    evt_buffer_free(&generation->is_outcome);
    evt_buffer_free(&generation->waited.bytes);
    evt_token_sets_free(&generation->sets);
    evt_free(generation);
}

/* ---- The goal ---- */

static evtok_status take_outcome(evtok_generation *self, const evtok_goal *goal) {
    int32_t n_ids = self->sets.model->n_ids;
    self->is_outcome.size = 0;
    EVT_TRY(evt_buffer_pad(&self->ctx, &self->is_outcome, (size_t)n_ids));
    for (int64_t i = 0; i < goal->n_outcome; i++) {
        if (goal->outcome[i] < 0 || goal->outcome[i] >= n_ids) {
            return EVT_FAIL(&self->ctx, EVTOK_USAGE,
                            "the outcome has the id %" PRId64 ", but ids are from 0 to %d",
                            goal->outcome[i], n_ids - 1);
        }
        ((uint8_t *)self->is_outcome.data)[goal->outcome[i]] = 1;
    }
    return EVTOK_OK;
}

static evtok_status take_times(evtok_generation *self, const evtok_goal *goal) {
    const evt_stream_model *model = self->sets.model;
    self->horizon = INT64_MAX;
    self->waited.bytes.size = 0;
    if (!goal->horizon && goal->n_waited == 0) return EVTOK_OK;
    if (!model->gap_lengths && (!model->gaps || model->options->continuous)) {
        return EVT_FAIL(&self->ctx, EVTOK_USAGE,
                        "this tokenizer's ids do not say how long a gap is, since %s; fit one with "
                        "`gap_edges`",
                        model->gaps ? "it is continuous" : "training saw too few");
    }
    if (goal->horizon && !evt_parse_duration(evt_str_of(goal->horizon), &self->horizon)) {
        return EVT_FAIL(&self->ctx, EVTOK_USAGE,
                        "the horizon '%.80s' is no length of time " EVT_DURATION_EXAMPLES,
                        goal->horizon);
    }
    for (int64_t i = 0; i < goal->n_waited; i++) {
        int64_t waited = goal->waited[i];
        if (waited < -1 || waited > EVT_LONGEST_DURATION) {
            return EVT_FAIL(&self->ctx, EVTOK_USAGE,
                            "the time that a prompt has waited must be from 0 to 10,000 years");
        }
        EVT_TRY(EVT_APPEND(&self->ctx, self->waited, waited));
    }
    return EVTOK_OK;
}

static evtok_status aim(evtok_generation *self, const evtok_goal *given) {
    evtok_goal goal;
    EVT_TRY(evt_take_struct(&self->ctx, &goal, sizeof goal, given, "EVTOK_GOAL_INIT"));
    if (goal.prompt_length < 0 || goal.n_outcome < 0 || goal.n_waited < 0 ||
        (goal.n_outcome > 0 && !goal.outcome) || (goal.n_waited > 0 && !goal.waited)) {
        return EVT_FAIL(&self->ctx, EVTOK_USAGE,
                        "a goal's lengths must not be negative, nor lack their arrays");
    }
    self->n_rows = 0;
    self->prompt_length = goal.prompt_length;
    EVT_TRY(take_outcome(self, &goal));
    return take_times(self, &goal);
}

evtok_status evtok_generation_aim(evtok_generation *generation, const evtok_goal *goal,
                                  evtok_error *error) {
    return evt_context_end(&generation->ctx, aim(generation, goal), error);
}

/* ---- Following ---- */

static void start_again(evtok_generation *self, generated_row *row, int64_t waited) {
    evt_walk_free(&row->grammar.walk);
    row->grammar = (evt_grammar){.walk = {&self->ctx, self->sets.model, .class_index = EVT_ABSENT}};
    row->ids.bytes.size = 0;
    row->silent = waited >= 0;
    row->clock = row->silent ? -waited : 0;
    row->ending = EVTOK_NOT_ENDED;
}

static void judge(const evtok_generation *self, generated_row *row, const evt_step *step,
                  int64_t id) {
    row->clock += evt_time_of_step(self->sets.model, step, NAN);
    if (row->clock > EVT_LONGEST_DURATION) row->clock = EVT_LONGEST_DURATION;
    /* Even the longest gap may decode as shorter than the silence. It then ends just after it. */
    evt_grammar_place place = row->grammar.place;
    if (row->silent && (row->clock > 0 || (place != EVT_AT_BAND && place != EVT_AT_UNIT))) {
        row->silent = false;
        if (row->clock <= 0) row->clock = 1;
    }
    if (row->clock > self->horizon) {
        row->ending = EVTOK_AT_HORIZON;
    } else if (self->is_outcome.size > 0 && ((const uint8_t *)self->is_outcome.data)[id]) {
        row->ending = EVTOK_AT_OUTCOME;
    } else if (place == EVT_AT_END) {
        row->ending = EVTOK_AT_EOS;
    }
}

static evtok_status follow_row(evtok_generation *self, generated_row *row,
                               const evtok_sequence *sequence) {
    int64_t known = (int64_t)EVT_N_ITEMS(row->ids);
    if (sequence->count == known) return EVTOK_OK;
    EVT_TRY(evt_buffer_append(&self->ctx, &row->ids.bytes, sequence->ids + known,
                              (size_t)(sequence->count - known) * sizeof *sequence->ids));
    for (int64_t at = known; at < sequence->count; at++) {
        evt_step step;
        bool began = row->grammar.place != EVT_AT_NOTHING;
        EVT_TRY(evt_grammar_step(&row->grammar, &step, sequence->ids[at]));
        if (at < self->prompt_length || row->ending != EVTOK_NOT_ENDED) continue;
        if (step.token.kind == EVT_TOKEN_SOS && began) {
            row->ending = EVTOK_AT_EOS; /* Decoding stops here too. */
        } else if (step.token.kind != EVT_TOKEN_NONE) {
            judge(self, row, &step, sequence->ids[at]);
        }
    }
    return EVTOK_OK;
}

static bool goes_on(const generated_row *row, const evtok_sequence *sequence) {
    return (int64_t)EVT_N_ITEMS(row->ids) <= sequence->count && row->ids.bytes.size > 0 &&
           memcmp(row->ids.data, sequence->ids, row->ids.bytes.size) == 0;
}

static evtok_status follow(evtok_generation *self, const evtok_sequence *rows, int64_t n_rows) {
    evt_context *ctx = &self->ctx;
    size_t count = (size_t)n_rows, n_prompts = EVT_N_ITEMS(self->waited);
    /* With another number of rows, a row may belong to another prompt. */
    bool same_rows = count == self->n_rows;
    self->n_rows = 0;
    if (n_rows < 0 || (n_rows > 0 && !rows))
        return EVT_FAIL(ctx, EVTOK_USAGE, "the rows need a count that is not negative");
    if (n_prompts > 0 && count % n_prompts != 0) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "%zu rows cannot be equally many for each of the %zu times waited", count,
                        n_prompts);
    }
    EVT_TRY(evt_buffer_pad(ctx, &self->rows.bytes, count * sizeof(generated_row)));
    for (size_t i = 0; i < count; i++) {
        generated_row *row = &self->rows.data[i];
        EVT_TRY(evt_check_sequence(ctx, &rows[i]));
        if (!same_rows || !goes_on(row, &rows[i]))
            start_again(self, row, n_prompts > 0 ? self->waited.data[i / (count / n_prompts)] : -1);
        EVT_TRY(follow_row(self, row, &rows[i]));
    }
    self->n_rows = count;
    return EVTOK_OK;
}

evtok_status evtok_generation_follow(evtok_generation *generation, const evtok_sequence *rows,
                                     int64_t n_rows, evtok_error *error) {
    return evt_context_end(&generation->ctx, follow(generation, rows, n_rows), error);
}

/* ---- Answers ---- */

static evtok_status allow(evtok_generation *self, uint8_t *mask, int64_t width) {
    int32_t n_ids = self->sets.model->n_ids;
    if (width < n_ids) {
        return EVT_FAIL(&self->ctx, EVTOK_USAGE,
                        "the model has %" PRId64 " tokens, but the tokenizer has %d", width, n_ids);
    }
    for (size_t i = 0; i < self->n_rows; i++, mask += width) {
        const generated_row *row = &self->rows.data[i];
        bool silent = row->silent && (int64_t)EVT_N_ITEMS(row->ids) >= self->prompt_length;
        EVT_TRY(evt_grammar_allow(&row->grammar, &self->sets, silent ? -row->clock : EVT_NO_SILENCE,
                                  mask));
        memset(mask + n_ids, 0, (size_t)(width - n_ids));
    }
    return EVTOK_OK;
}

evtok_status evtok_generation_allowed(uint8_t *mask, int64_t width, evtok_generation *generation,
                                      evtok_error *error) {
    return evt_context_end(&generation->ctx, allow(generation, mask, width), error);
}

evtok_ending evtok_generation_ending(const evtok_generation *generation, int64_t row) {
    if (row < 0 || (uint64_t)row >= generation->n_rows) return EVTOK_NOT_ENDED;
    const generated_row *found = &generation->rows.data[row];
    bool at_eos = found->ending == EVTOK_NOT_ENDED && found->grammar.place == EVT_AT_END;
    return at_eos ? EVTOK_AT_EOS : found->ending;
}
