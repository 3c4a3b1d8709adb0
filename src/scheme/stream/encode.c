/* One history to its sequence. */
#include <math.h>

#include "scheme/stream/encoder.h"
#include "scheme/stream/gap.h"
#include "scheme/stream/row.h"
#include "scheme/stream/static_times.h"

/* The most tokens that a fact adds to its phrase beside those of a gap: a milestone, an age, and a
 * number or a word's marker. */
#define MOST_EXTRA 3

#define NO_EPOCH INT64_MIN

typedef struct {
    evt_context *ctx;
    const evt_stream_encoder *encoder;
    const evt_stream_model *model;
    const evt_stream_options *options;
    const evt_zone *zone;
    evt_stream_worker *own;
    evt_buffer *ids, *values;
    evt_field_counts *field_counts;

    int64_t birth;              /* On the wall clock. */
    int64_t ages_since;         /* An age before the birth row would tell of that later event. */
    int64_t time, local;        /* Of the last fact that had one. */
    int age;                    /* The last that was stated, or -1. */
    bool has_ages, has_odd_age; /* Some fact has an age, and some one that is out of range. */
    evt_period period;          /* Of the current state's milestones. */
    int64_t epoch;              /* Of the last milestone. */
} writer;

/* There is room for it. */
static void put(const writer *self, int32_t id) {
    *(int32_t *)((char *)self->ids->data + self->ids->size) = id;
    self->ids->size += sizeof id;
}

static evtok_status reserve(const writer *self, size_t count) {
    return evt_buffer_reserve(self->ctx, self->ids, count * sizeof(int32_t));
}

/* Give each token so far a value: the last one `last`, and any others that lack one NaN. */
static evtok_status carry(const writer *self, double last) {
    size_t count = self->ids->size / sizeof(int32_t) - self->values->size / sizeof last;
    double *values = evt_buffer_extend(self->ctx, self->values, count * sizeof last);
    if (!values) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i + 1 < count; i++)
        values[i] = NAN;
    values[count - 1] = last;
    return EVTOK_OK;
}

static evtok_status carry_scaled(const writer *self, const evt_coding *coding, double number) {
    double scaled = evtok_scale(&coding->scaling, number, self->options->clip_values);
    return carry(self, isnan(scaled) ? NAN : scaled); /* Machines differ in a NaN's sign. */
}

static evtok_status put_factored(const writer *self, const evt_coding *coding, double number) {
    if (coding->kind == EVT_SCALING) {
        put(self, self->model->single_ids[EVT_TOKEN_NUM]);
        return carry_scaled(self, coding, number);
    }
    const int32_t *ids = coding->kind == EVT_BINS ? self->model->bin_ids : self->model->level_ids;
    put(self, ids[evt_coding_index(coding, self->options, number)]);
    return EVTOK_OK;
}

static evtok_status put_gap(const writer *self, int64_t gap) {
    const evt_stream_model *model = self->model;
    self->field_counts[EVT_STREAM_GAPS].cells++;
    self->field_counts[EVT_STREAM_GAPS].unknown += !model->gaps && !model->gap_lengths;
    double value;
    int32_t *end = (int32_t *)((char *)self->ids->data + self->ids->size);
    self->ids->size += evt_spell_gap(model, gap, end, &value) * sizeof *end;
    return isnan(value) ? EVTOK_OK : carry(self, value);
}

static void put_milestone(writer *self) {
    if (self->period == EVT_EVERY_NONE) return;
    evt_milestone now = evt_milestone_at(self->options, self->period, self->local);
    if (now.epoch != self->epoch) put(self, self->model->milestone_ids[self->period][now.index]);
    self->epoch = now.epoch;
}

/* Move to a later time, with the tokens that say so. */
static evtok_status advance(writer *self, int64_t time) {
    int64_t local = self->zone ? evt_zone_to_local(self->zone, time) : time, gap = 0;
    /* dbtoken reads the wall clock, which can go back. */
    if (self->time != EVT_NO_TIME)
        gap = self->options->compat ? local - self->local : time - self->time;
    self->time = time;
    self->local = local;
    if (gap > 0) {
        EVT_TRY(put_gap(self, gap));
        put_milestone(self);
    }
    if (self->birth == EVT_NO_TIME) return EVTOK_OK;
    int age = evt_age_at(self->options, self->birth, local);
    self->has_ages = true;
    self->has_odd_age |= age < 0;
    if (age < 0 || time < self->ages_since || age == self->age) return EVTOK_OK;
    put(self, self->model->age_ids[age]);
    self->age = age;
    return EVTOK_OK;
}

static void enter_state(writer *self, const evt_stream_rule *rule) {
    if (!rule->changes_state) return;
    self->period = rule->period;
    self->epoch = NO_EPOCH;
}

static evtok_status put_number(const writer *self, const evt_phrase *phrase, double number) {
    const evt_stream_group *group = phrase->group;
    bool fused = self->options->fused && phrase->concept_mode;
    /* dbtoken drops a number that has no concept to be fused with. */
    if (!group || (fused && !phrase->has_concept && self->options->compat)) {
        self->field_counts[EVT_STREAM_NUMBERS].unknown++;
        return EVTOK_OK;
    }
    fused &=
        phrase->has_concept && !phrase->unknown_text && !phrase->cut_short && !group->is_fallback;
    if (fused && group->coding.kind == EVT_SCALING)
        return carry_scaled(self, &group->coding, number);
    if (!fused || !group->fused_ids) return put_factored(self, &group->coding, number);
    self->ids->size -= sizeof(int32_t);
    put(self, group->fused_ids[evt_coding_index(&group->coding, self->options, number)]);
    return EVTOK_OK;
}

static evtok_status put_word(const writer *self, const evt_phrase *phrase, evt_str word) {
    self->field_counts[EVT_STREAM_WORDS].cells++;
    if (!self->model->bpe && !evt_stream_has_unknown_text(self->model)) {
        self->field_counts[EVT_STREAM_WORDS].unknown++;
        return EVTOK_OK;
    }
    if (!phrase->has_concept) put(self, self->model->single_ids[EVT_TOKEN_WORD]);
    bool unknown;
    EVT_TRY(evt_stream_add_bpe(self->ctx, self->model, self->own, word, self->ids, &unknown));
    self->field_counts[EVT_STREAM_WORDS].unknown += unknown;
    return EVTOK_OK;
}

static void count_fact(evt_field_counts *field_counts, const evt_fact *fact,
                       const evt_phrase *phrase) {
    field_counts[EVT_STREAM_CLASSES].cells++;
    field_counts[EVT_STREAM_CLASSES].missing += phrase->missing_class;
    field_counts[EVT_STREAM_CLASSES].unknown += phrase->unknown_class && !phrase->missing_class;
    field_counts[EVT_STREAM_TEXTS].cells += phrase->has_text;
    field_counts[EVT_STREAM_TEXTS].unknown += phrase->unknown_text;
    field_counts[EVT_STREAM_TEXTS].backed_off += phrase->backed_off;
    field_counts[EVT_STREAM_NUMBERS].cells += !isnan(fact->number);
}

static evtok_status put_fact(writer *self, const evt_row *row, const evt_fact *fact) {
    uint32_t index = evt_fact_cache_get(&self->own->cache, fact);
    if (index == EVT_ABSENT)
        EVT_TRY(evt_stream_find_phrase(self->ctx, &index, self->encoder, self->own, row, fact));
    const evt_phrase *phrase = self->own->phrases.data + index;
    EVT_TRY(reserve(self, phrase->count + self->options->most_gap_tokens + MOST_EXTRA));
    if (evt_row_time(row) != self->time) EVT_TRY(advance(self, evt_row_time(row)));
    enter_state(self, phrase->rule);
    const int32_t *ids = self->own->ids.data + phrase->start;
    for (uint32_t i = 0; i < phrase->count; i++)
        put(self, ids[i]);
    count_fact(self->field_counts, fact, phrase);
    if (fact->word.size > 0) return put_word(self, phrase, fact->word);
    return isnan(fact->number) ? EVTOK_OK : put_number(self, phrase, fact->number);
}

static evtok_status put_event(writer *self, const evt_row *row) {
    evt_fact facts[EVT_FACTS_AT_ONCE];
    for (size_t next = 0, count;
         (count = evt_read_facts(&self->encoder->reader, row, &next, facts));) {
        for (size_t i = 0; i < count; i++)
            EVT_TRY(put_fact(self, row, &facts[i]));
    }
    return EVTOK_OK;
}

static evtok_status put_single(const writer *self, evt_token_kind kind) {
    EVT_TRY(reserve(self, 1));
    put(self, self->model->single_ids[kind]);
    return EVTOK_OK;
}

/* The lists with an entry for each event of the open row. */
typedef struct {
    int64_t *times;
    int32_t *offsets, *sources; /* The last may be NULL. */
    size_t count, start;
    bool ends;
} event_lists;

static evtok_status begin_row(const writer *self, event_lists *lists, evt_rows *rows,
                              const evtok_spec *spec, size_t sources_column, size_t count) {
    evt_values *columns = rows->columns;
    /* At a cut-off no history has ended, whether or not the tables hold later events: those that a
     * service has at that time hold none. */
    bool cut_off = spec->limits.until != INT64_MAX || spec->splits.kind != EVT_BY_ENTITY;
    *lists = (event_lists){
        evt_buffer_extend(self->ctx, &columns[EVT_STREAM_TIMES].values, count * sizeof(int64_t)),
        evt_buffer_extend(self->ctx, &columns[EVT_STREAM_EVENT_OFFSETS].values,
                          (count + 1) * sizeof(int32_t)),
        .count = count, .start = self->ids->size, .ends = !cut_off || !self->model->open_at_until};
    if (sources_column)
        lists->sources =
            evt_buffer_extend(self->ctx, &columns[sources_column].values, count * sizeof(int32_t));
    if (!lists->times || !lists->offsets || (sources_column && !lists->sources))
        return EVTOK_NO_MEMORY;
    lists->offsets[0] = 0;
    return put_single(self, EVT_TOKEN_SOS);
}

static inline evtok_status end_event(const writer *self, const event_lists *lists, size_t i,
                                     int64_t time, int32_t source) {
    if (lists->ends && i + 1 == lists->count) EVT_TRY(put_single(self, EVT_TOKEN_EOS));
    lists->times[i] = time;
    if (lists->sources) lists->sources[i] = source;
    /* Closing the row refuses one that is too long for this. */
    lists->offsets[i + 1] = (int32_t)((self->ids->size - lists->start) / sizeof(int32_t));
    return EVTOK_OK;
}

static evtok_status end_row(const writer *self, const event_lists *lists, evt_rows *rows,
                            int64_t birth) {
    if (self->options->keep_birth && birth != EVT_NO_TIME) {
        evt_buffer *births = &rows->columns[evt_stream_birth_column(self->model)].values;
        EVT_TRY(evt_buffer_append(self->ctx, births, &birth, sizeof birth));
    }
    self->field_counts[EVT_STREAM_AGES].cells += self->has_ages;
    self->field_counts[EVT_STREAM_AGES].unknown += self->has_odd_age;
    evt_date_static_events(self->model, lists->times, lists->count);
    /* With no end token, the last may have its value already. */
    bool lacks_values = self->values->size / sizeof(double) < self->ids->size / sizeof(int32_t);
    return self->options->continuous && lacks_values ? carry(self, NAN) : EVTOK_OK;
}

static writer writer_for(evt_context *ctx, evt_rows *rows, const evt_stream_model *model,
                         const evt_zone *zone, evt_birth birth, evt_field_counts *field_counts) {
    return (writer){.ctx = ctx,
                    .model = model,
                    .options = model->options,
                    .zone = zone,
                    .ids = &rows->columns[EVT_STREAM_INPUT_IDS].values,
                    .values = &rows->columns[EVT_STREAM_VALUES].values,
                    .field_counts = field_counts,
                    .birth = birth.time == EVT_NO_TIME ? birth.time
                                                       : evt_zone_to_local(zone, birth.time),
                    .ages_since = model->no_age_before_birth ? birth.known_since : EVT_NO_TIME,
                    .time = EVT_NO_TIME,
                    .age = -1,
                    .period = model->options->initial_period,
                    .epoch = NO_EPOCH};
}

static evtok_status encode_history(evt_context *ctx, const evt_stream_encoder *encoder,
                                   size_t worker, const evt_history *history, evt_rows *rows,
                                   evt_field_counts *field_counts) {
    const evtok_spec *spec = encoder->reader.layouts->spec;
    evt_birth birth = evt_read_birth(&encoder->reader, history);
    writer self = writer_for(ctx, rows, encoder->model, spec->zone, birth, field_counts);
    self.encoder = encoder;
    self.own = &encoder->workers[worker];
    size_t first = history->profile != NULL, count = first + history->n_events;
    event_lists lists;
    EVT_TRY(begin_row(&self, &lists, rows, spec, encoder->sources_column, count));
    for (size_t i = 0; i < count; i++) {
        const evt_row *row = i < first ? history->profile : &history->events[i - first];
        EVT_TRY(put_event(&self, row));
        EVT_TRY(
            end_event(&self, &lists, i, evt_row_time(row), encoder->sources[evt_row_source(row)]));
    }
    return end_row(&self, &lists, rows, birth.time);
}

evtok_status evt_stream_encode(evt_context *ctx, void *state, const evt_history *histories,
                               size_t count, evt_writer *out) {
    const evt_stream_encoder *encoder = state;
    evt_encoded *encoded;
    EVT_TRY(out->rows_for(ctx, out, &encoded, (evt_destination){.split = histories->split}));
    evt_rows *rows = &encoded->rows;
    evt_field_counts *field_counts =
        out->field_counts + histories->split * EVT_STREAM_COUNTED_FIELDS;
    const evt_buffer *ids = &rows->columns[EVT_STREAM_INPUT_IDS].values;
    const evt_buffer *births = &rows->columns[evt_stream_birth_column(encoder->model)].values;
    for (const evt_history *history = histories; history < histories + count; history++) {
        size_t before = ids->size, births_before = births->size;
        EVT_TRY(encode_history(ctx, encoder, out->worker, history, rows, field_counts));
        int64_t events = (int64_t)history->n_events + (history->profile != NULL);
        int64_t tokens = (int64_t)((ids->size - before) / sizeof(int32_t));
        int64_t n_births = births->size > births_before;
        evt_history_sizes sizes = {&events, &tokens, {&tokens, &n_births}};
        EVT_TRY(evt_add_histories(ctx, rows, history, 1, &sizes));
    }
    return EVTOK_OK;
}

/* ---- Events that have been encoded before ---- */

static void follow_states(writer *self, const evt_stream_event *event) {
    for (uint32_t i = 0; i < event->count; i++) {
        evt_stream_token token = evt_stream_token_of(self->model, event->ids[i]);
        if (!evt_token_opens_fact(token.kind) || !token.name.data) continue;
        enter_state(self, evt_stream_rule_for(self->options, token.name, (evt_str){0}));
    }
}

static evtok_status put_encoded(writer *self, const evt_stream_event *event) {
    EVT_TRY(reserve(self, event->count + self->options->most_gap_tokens + MOST_EXTRA));
    if (event->time != self->time) EVT_TRY(advance(self, event->time));
    if (self->options->transitions) follow_states(self, event);
    EVT_TRY(evt_buffer_append(self->ctx, self->ids, event->ids, event->count * sizeof(int32_t)));
    if (!event->values) return EVTOK_OK;
    EVT_TRY(carry(self, NAN));
    size_t size = event->count * sizeof *event->values;
    memcpy((char *)self->values->data + self->values->size - size, event->values, size);
    return EVTOK_OK;
}

evtok_status evt_stream_put_events(evt_context *ctx, evt_rows *rows, const evt_row_merge *merge,
                                   evt_birth birth, const evt_stream_event *events, size_t count) {
    const evtok_tokenizer *tokenizer = merge->tokenizer;
    writer self =
        writer_for(ctx, rows, tokenizer->model, merge->spec->zone, birth, merge->field_counts);
    event_lists lists;
    EVT_TRY(
        begin_row(&self, &lists, rows, merge->spec, evt_stream_sources_column(tokenizer), count));
    for (size_t i = 0; i < count; i++) {
        if (events[i].count > 0) EVT_TRY(put_encoded(&self, &events[i]));
        EVT_TRY(end_event(&self, &lists, i, events[i].time, events[i].source));
    }
    return end_row(&self, &lists, rows, birth.time);
}
