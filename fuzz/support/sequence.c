#include "sequence.h"

#include <stdlib.h>

#include "scheme/stream/model.h"
#include "text/calendar.h"

enum { HISTORY, TIME, CLASS, TEXT, NUMBER, WORD };

static void check_texts(const struct ArrowArray *column) {
    const int32_t *offsets = column->buffers[1];
    const char *bytes = column->buffers[2];
    for (int64_t i = 0; i < column->length; i++) {
        size_t size = (size_t)(offsets[i + 1] - offsets[i]);
        REQUIRE(size == 0 || is_utf8((evt_str){bytes + offsets[i], size}));
    }
}

/* Within a history, time never goes back. */
static void check_events(const struct ArrowArray *events, int64_t start) {
    const int64_t *histories = events->children[HISTORY]->buffers[1];
    const int64_t *times = events->children[TIME]->buffers[1];
    for (int64_t i = 0; i < events->length; i++) {
        bool continues = i > 0 && histories[i] == histories[i - 1];
        REQUIRE(evt_time_in_range(times[i]) && times[i] >= (continues ? times[i - 1] : start));
    }
    check_texts(events->children[CLASS]);
    check_texts(events->children[TEXT]);
    check_texts(events->children[WORD]);
}

/* Those that no <|eos|> has shut out. */
static int64_t count_decoded(const evt_stream_model *model, const evtok_sequence *sequence) {
    int64_t facts = 0;
    bool ended = false;
    for (int64_t i = 0; i < sequence->count; i++) {
        evt_token_kind kind = evt_stream_token_of(model, sequence->ids[i]).kind;
        ended = (ended || kind == EVT_TOKEN_EOS) && kind != EVT_TOKEN_SOS;
        facts += evt_token_opens_fact(kind) && (!ended || model->options->compat);
    }
    return facts;
}

/* Two equal rows give the same events, whatever the first one leaves open. */
static void check_rows(const evtok_tokenizer *tokenizer, const evtok_sequence *row, int64_t start) {
    evtok_error error;
    struct ArrowSchema schema;
    struct ArrowArray events;
    evtok_sequence rows[] = {*row, *row};
    int64_t starts[] = {start, start};
    REQUIRE_OK(&error,
               evtok_stream_decode_rows(&schema, &events, tokenizer, rows, starts, 2, &error));
    check_events(&events, start);
    const int64_t *times = events.children[TIME]->buffers[1];
    REQUIRE(events.length % 2 == 0);
    for (int64_t i = 0; i < events.length / 2; i++)
        REQUIRE(times[i] == times[events.length / 2 + i]);
    schema.release(&schema);
    events.release(&events);
}

static int64_t count_facts(const evtok_tokenizer *tokenizer, const evtok_sequence *sequence) {
    const evt_stream_model *model = tokenizer->model;
    /* Each class may have a fallback. */
    int64_t n_records =
        (int64_t)(model->group_keys.count + model->options->n_bands + model->classes.count);
    int64_t records[MAX_IDS], facts = 0;
    evtok_error error;
    REQUIRE_OK(&error, evtok_stream_contexts(records, tokenizer, sequence, &error));
    for (int64_t i = 0; i < sequence->count; i++) {
        REQUIRE(records[i] >= -1 && records[i] < n_records);
        facts += evt_token_opens_fact(evt_stream_token_of(model, sequence->ids[i]).kind);
    }
    return facts;
}

/* Whatever came before, some token can come next, and time never runs back within a history. */
static void check_generation(const evtok_tokenizer *tokenizer, const evtok_sequence *sequence) {
    const evt_stream_model *model = tokenizer->model;
    evtok_error error;
    evtok_generation *generation;
    REQUIRE_OK(&error, evtok_generation_new(&generation, tokenizer, &error));
    evtok_goal goal = EVTOK_GOAL_INIT;
    goal.prompt_length = sequence->count / 2;
    goal.horizon = "1d";
    goal.waited = &(int64_t){sequence->count * EVT_DAY};
    goal.n_waited = 1;
    (void)evtok_generation_aim(generation, &goal, &error); /* Some tokenizers have no clock. */
    uint8_t *mask = malloc((size_t)model->n_ids);
    REQUIRE(mask);
    for (evtok_sequence row = {.ids = sequence->ids}; row.count <= sequence->count; row.count++) {
        REQUIRE_OK(&error, evtok_generation_follow(generation, &row, 1, &error));
        REQUIRE_OK(&error, evtok_generation_allowed(mask, model->n_ids, generation, &error));
        REQUIRE(memchr(mask, 1, (size_t)model->n_ids));
    }
    free(mask);
    evtok_generation_free(generation);

    int64_t elapsed[MAX_IDS];
    if (evtok_stream_elapsed(elapsed, tokenizer, sequence, &error) != EVTOK_OK) return;
    for (int64_t i = 1; i < sequence->count; i++)
        REQUIRE(elapsed[i] >= elapsed[i - 1] ||
                sequence->ids[i] == model->single_ids[EVT_TOKEN_SOS]);
}

static void check_meds(const evtok_tokenizer *tokenizer, const evtok_sequence *row, int64_t start) {
    evtok_error error;
    struct ArrowSchema schema;
    struct ArrowArray events;
    REQUIRE_OK(&error,
               evtok_stream_decode_meds(&schema, &events, tokenizer, row, &start, NULL, 1, &error));
    check_texts(events.children[2]); /* The codes. */
    schema.release(&schema);
    events.release(&events);
}

void check_sequence(const evtok_tokenizer *tokenizer, const evtok_sequence *sequence,
                    int64_t start) {
    static const double bits[MAX_IDS];
    REQUIRE(sequence->count <= MAX_IDS);
    int64_t facts = count_facts(tokenizer, sequence);
    evtok_error error;
    struct ArrowSchema schema;
    struct ArrowArray events;
    REQUIRE_OK(&error, evtok_stream_decode(&schema, &events, tokenizer, sequence, start, &error));
    REQUIRE(events.length == count_decoded(tokenizer->model, sequence));
    check_events(&events, start);
    schema.release(&schema);
    events.release(&events);
    check_rows(tokenizer, sequence, start);
    check_meds(tokenizer, sequence, start);
    check_generation(tokenizer, sequence);

    evtok_predictions said = {bits, sequence->values, sequence->values, sequence->count, facts % 2};
    evtok_bits totals = {0};
    REQUIRE_OK(&error, evtok_stream_score(&totals, tokenizer, sequence, &said, &error));
    REQUIRE(totals.rows == facts);
}
