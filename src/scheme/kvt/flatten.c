/* Encoded histories to rows of the long layout. The rows that they were read from supply what
 * tokens do not keep.
 *
 * Of the 15 columns, only the value ids are laid out. What the tokens of an event or of a history
 * share is held as runs, and what follows from a token's field or cell is held as codes. */
#include "chunk/ranges.h"
#include "read/plan/origin.h"
#include "scheme/kvt/encode.h"
#include "scheme/kvt/long.h"
#include "scheme/kvt/time_features.h"
#include "scheme/kvt/triples.h"
#include "text/number.h"
#include "text/packed_values.h"

void evt_kvt_add_long_columns(evt_schema *schema) {
    static const evt_field fields[EVT_LONG_COLUMNS] = {
        [EVT_LONG_KEY] = {"key", EVT_UTF8, .doc = "The field's name."},
        [EVT_LONG_KEY_ID] = {"key_id", EVT_INT64, .doc = "Its id."},
        [EVT_LONG_VALUE] = {"value", EVT_UTF8, .doc = "The cell, as text."},
        [EVT_LONG_VAL_ID] = {"val_id", EVT_INT64, .token_ids = true,
                             .doc = "The token's value id."},
        [EVT_LONG_VAL_POS] = {"val_pos", EVT_INT64, .doc = "Its position within the field."},
        [EVT_LONG_VTYPE] = {"vtype", EVT_UTF8, .doc = "`cat`, `num` or `text`."},
        [EVT_LONG_TIME] = {"time", EVT_INT64, .doc = "Unix seconds; 0 for a profile's fields."},
        [EVT_LONG_LOGSEC] = {"logsec", EVT_FLOAT64, .doc = "How long ago it was, on a log scale."},
        [EVT_LONG_SOURCE] = {"source_idx", EVT_INT32,
                             .doc = "The event source; -1 for the profile."},
        [EVT_LONG_EVENT] = {"event_idx", EVT_INT64, .doc = "The event; -1 for the profile."},
        [EVT_LONG_HOUR] = {"hour", EVT_FLOAT32, .doc = "The event's hour, from 0."},
        [EVT_LONG_DOW] = {"dow", EVT_FLOAT32, .doc = "Its day of the week; Monday is 1."},
        [EVT_LONG_DOM] = {"dom", EVT_FLOAT32, .doc = "Its day of the month."},
        [EVT_LONG_SHARD] = {"shard_id", EVT_UINT64, .doc = "The shard."},
    };
    int64_t n_values = schema->fields[EVT_KVT_VAL_IDS].limit; /* Of the history layout. */
    for (; schema->count < EVT_LONG_COLUMNS; schema->count++)
        schema->fields[schema->count] = fields[schema->count];
    schema->fields[EVT_LONG_VAL_ID].limit = n_values;
}

/* The columns that follow from a token's field, and those that its event or its history sets. */
static const size_t of_fields[] = {EVT_LONG_KEY, EVT_LONG_KEY_ID, EVT_LONG_VTYPE};
static const size_t in_runs[] = {EVT_LONG_ENTITY, EVT_LONG_TIME,  EVT_LONG_LOGSEC,
                                 EVT_LONG_SOURCE, EVT_LONG_EVENT, EVT_LONG_HOUR,
                                 EVT_LONG_DOW,    EVT_LONG_DOM,   EVT_LONG_SHARD};

/* The tokens of a history's profile, or of its events, and how many are written. */
typedef struct {
    evt_kvt_tokens all;
    size_t done;
} tokens;

/* What the tokens of one event share. */
typedef struct {
    int64_t time;
    double logsec;
    int32_t source;
    int64_t event;
    evt_calendar calendar;
} moment;

enum { RECENT_BITS = 12 };

/* A category or a sign whose text the column of values already has, at `index`. */
typedef struct {
    uint32_t field; /* Plus 1, so that 0 means none. */
    uint32_t code, index;
} recent_value;

typedef struct {
    evt_context *ctx;
    const evt_kvt_encoder *encoder;
    evt_rows *out;
    uint32_t *fields; /* For each row, its step's number. NULL if the fields are a cycle. */
    uint32_t *values; /* For each row, the index of its text. */
    recent_value recent[1 << RECENT_BITS];
} flattener;

/* ---- Fields ---- */

static evtok_status declare_field(evt_context *ctx, evt_values *columns, const evt_kvt_step *step) {
    bool number = step->kind == EVT_KVT_NUMBER || step->kind == EVT_KVT_MAGNITUDE;
    const char *type = step->slot->purpose == EVT_AS_TEXT ? "text" : number ? "num" : "cat";
    EVT_TRY(evt_values_add_string(ctx, &columns[EVT_LONG_KEY], step->name));
    EVT_TRY(evt_values_add_string(ctx, &columns[EVT_LONG_VTYPE], evt_str_of(type)));
    return evt_buffer_append(ctx, &columns[EVT_LONG_KEY_ID].values, &(int64_t){step->key_id},
                             sizeof(int64_t));
}

static evtok_status declare_columns(evt_context *ctx, const evt_kvt_encoder *encoder,
                                    evt_rows *out) {
    size_t n_sources = encoder->layouts->spec->n_sources;
    evt_values *columns = out->columns;
    for (const evt_kvt_program *each = encoder->programs; each < encoder->programs + n_sources;
         each++) {
        for (size_t i = 0; i < each->n_steps; i++)
            EVT_TRY(declare_field(ctx, columns, &each->steps[i]));
        for (size_t i = 0; i < each->n_milestones; i++)
            EVT_TRY(declare_field(ctx, columns, &each->milestones[i]));
    }
    for (size_t i = 0; i < sizeof of_fields / sizeof *of_fields; i++)
        columns[of_fields[i]].form =
            n_sources == 1 && encoder->sole_program ? EVT_CYCLE : EVT_CODED;
    for (size_t i = 0; i < sizeof in_runs / sizeof *in_runs; i++)
        columns[in_runs[i]].form = EVT_RUNS;
    columns[EVT_LONG_VALUE].form = EVT_CODED;
    if (encoder->has_positions) return EVTOK_OK;
    return evt_rows_declare(ctx, out, EVT_LONG_VAL_POS, EVT_CYCLE, &(int64_t){0}, 1);
}

static evt_str spell_magnitude(char *room, double value) {
    return (evt_str){room, isnan(value) ? 0 : evt_format_double(room, fabs(value))};
}

static evt_str cell_text(char *room, const flattener *self, const evt_kvt_step *step,
                         const evt_row *row) {
    switch (step->kind) {
    case EVT_KVT_CATEGORY:
        return evt_row_category(row, step->slot, self->encoder->layouts);
    case EVT_KVT_NUMBER:
        return evt_row_text(row, step->slot->as_text->column);
    case EVT_KVT_MAGNITUDE:
        return spell_magnitude(room, evt_row_number(row, step->column));
    case EVT_KVT_SIGN:
        return evt_str_of(evt_kvt_sign_label(evt_sign_of(evt_row_number(row, step->column))));
    case EVT_KVT_MILESTONE:
        return evt_str_of(step->slot->declared->column.name);
    default:
        return evt_row_text(row, step->column);
    }
}

static evtok_status add_text(flattener *self, uint32_t *index, const evt_kvt_step *step,
                             const evt_row *row) {
    char room[EVT_NUMBER_SIZE];
    evt_values *column = &self->out->columns[EVT_LONG_VALUE];
    evt_str text = cell_text(room, self, step, row);
    *index = (uint32_t)evt_values_count(column, EVT_UTF8);
    return evt_values_add_string(self->ctx, column, text.data ? text : evt_str_of(""));
}

/* A category that has dropped out of `recent` is added again, and the writer merges the two. */
static evtok_status index_text(flattener *self, uint32_t *index, const evt_kvt_step *step,
                               uint32_t field, const evt_row *row) {
    if (step->kind != EVT_KVT_CATEGORY && step->kind != EVT_KVT_SIGN)
        return add_text(self, index, step, row);
    uint32_t code = step->kind == EVT_KVT_SIGN ? evt_sign_of(evt_row_number(row, step->column))
                                               : evt_row_code(row, step->column);
    if (step->kind == EVT_KVT_CATEGORY && code == EVT_CODE_UNSEEN)
        return add_text(self, index, step, row);
    recent_value *recent =
        &self->recent[(code + field * 1000003) * 0x9e3779b9U >> (32 - RECENT_BITS)];
    if (recent->field != field + 1 || recent->code != code) {
        *recent = (recent_value){field + 1, code, 0};
        EVT_TRY(add_text(self, &recent->index, step, row));
    }
    *index = recent->index;
    return EVTOK_OK;
}

/* The row of each of several values has that value's text. */
static evtok_status add_several(flattener *self, size_t field, evt_str cell, tokens *from) {
    evt_values *column = &self->out->columns[EVT_LONG_VALUE];
    for (evt_str value; evt_next_packed_value(&cell, &value); from->done++) {
        if (self->fields) self->fields[self->out->count] = (uint32_t)field;
        self->values[self->out->count++] = (uint32_t)evt_values_count(column, EVT_UTF8);
        EVT_TRY(evt_values_add_string(self->ctx, column, value));
    }
    return EVTOK_OK;
}

/* Add a row for each of a field's tokens. */
static inline evtok_status add_field(flattener *self, const evt_kvt_step *step, size_t field,
                                     const evt_row *row, tokens *from) {
    if (step->kind == EVT_KVT_SEVERAL && !evt_kvt_is_missing(step, row))
        return add_several(self, field, evt_row_text(row, step->column), from);
    uint32_t index = 0;
    EVT_TRY(index_text(self, &index, step, (uint32_t)field, row));
    do {
        if (self->fields) self->fields[self->out->count] = (uint32_t)field;
        self->values[self->out->count++] = index;
        from->done++;
    } while (from->done < from->all.count && from->all.positions[from->done] > 0);
    return EVTOK_OK;
}

/* ---- Events ---- */

static inline evtok_status add_run(const flattener *self, size_t column, const void *value,
                                   size_t width) {
    return evt_values_add_run(self->ctx, &self->out->columns[column], value, width,
                              self->out->count);
}

/* Complete the rows that were added since the last call. */
static evtok_status add_moment(const flattener *self, const moment *at) {
    EVT_TRY(add_run(self, EVT_LONG_TIME, &at->time, sizeof at->time));
    EVT_TRY(add_run(self, EVT_LONG_LOGSEC, &at->logsec, sizeof at->logsec));
    EVT_TRY(add_run(self, EVT_LONG_SOURCE, &at->source, sizeof at->source));
    EVT_TRY(add_run(self, EVT_LONG_EVENT, &at->event, sizeof at->event));
    EVT_TRY(add_run(self, EVT_LONG_HOUR, &at->calendar.hour, sizeof(float)));
    EVT_TRY(add_run(self, EVT_LONG_DOW, &at->calendar.weekday, sizeof(float)));
    return add_run(self, EVT_LONG_DOM, &at->calendar.day, sizeof(float));
}

static evtok_status add_row(flattener *self, const evt_row *row, tokens *from, const moment *at) {
    const evt_kvt_program *program = &self->encoder->programs[evt_row_source(row)];
    size_t first = from->done;
    for (size_t i = 0; i < program->n_steps; i++) {
        if (program->skip_missing && evt_kvt_is_missing(&program->steps[i], row)) continue;
        EVT_TRY(add_field(self, &program->steps[i], program->first_field + i, row, from));
    }
    return from->done > first ? add_moment(self, at) : EVTOK_OK;
}

/* The milestone that comes after `last` (NULL at first): by time, then in declared order. */
static const evt_kvt_step *next_milestone(const evt_kvt_program *program, const evt_row *profile,
                                          const evt_kvt_step *last) {
    const evt_kvt_step *next = NULL;
    int64_t last_time = last ? evt_row_int(profile, last->column) : EVT_NO_TIME;
    for (size_t i = 0; i < program->n_milestones; i++) {
        const evt_kvt_step *step = &program->milestones[i];
        int64_t time = evt_row_int(profile, step->column);
        bool later = time > last_time || (last && time == last_time && step > last);
        if (later && (!next || time < evt_row_int(profile, next->column))) next = step;
    }
    return next;
}

static evtok_status add_profile(flattener *self, const evt_row *profile, tokens *from,
                                int64_t now) {
    moment at = {.source = EVT_LONG_PROFILE, .event = EVT_LONG_PROFILE};
    EVT_TRY(add_row(self, profile, from, &at));
    const evt_kvt_program *program = &self->encoder->programs[evt_row_source(profile)];
    for (const evt_kvt_step *step = NULL; (step = next_milestone(program, profile, step));) {
        at.time = evt_seconds_of(evt_row_int(profile, step->column));
        at.logsec = now == EVT_NO_TIME ? 0 : evt_logsec(evt_seconds_of(now) - at.time);
        size_t field =
            program->first_field + program->n_steps + (size_t)(step - program->milestones);
        EVT_TRY(add_field(self, step, field, profile, from));
        EVT_TRY(add_moment(self, &at));
    }
    return EVTOK_OK;
}

/* The texts of a history's cells lie all over memory. Asking for them together, in a tight loop,
 * lets the processor wait for many at once. */
static void prefetch_texts(const flattener *self, const evt_history *history) {
    const evt_kvt_program *program = self->encoder->sole_program;
    for (size_t i = 0; program && i < program->n_steps; i++) {
        const evt_kvt_step *step = &program->steps[i];
        const evt_row *event = history->events, *end = event + history->n_events;
        for (; step->kind == EVT_KVT_NUMBER && event < end; event++)
            __builtin_prefetch(evt_row_text(event, step->slot->as_text->column).data);
        if (step->kind != EVT_KVT_CATEGORY) continue;
        const evt_dictionary *texts = &self->encoder->layouts->dictionaries[step->slot->dictionary];
        for (; evt_dictionary_codes(texts) > 1 << RECENT_BITS && event < end; event++)
            __builtin_prefetch(evt_dictionary_value(texts, evt_row_code(event, step->column)).data);
    }
}

static evtok_status add_events(flattener *self, const evt_history *history, tokens *from,
                               int64_t latest) {
    const int64_t *first_rows = self->encoder->first_rows;
    evt_month month = {0};
    prefetch_texts(self, history);
    for (size_t i = 0; i < history->n_events; i++) {
        const evt_row *event = &history->events[i];
        int64_t local = evt_zone_to_local(self->encoder->layouts->spec->zone, evt_row_time(event));
        moment at = {.time = evt_seconds_of(evt_row_time(event)),
                     .source = self->encoder->programs[evt_row_source(event)].source,
                     .event = (int64_t)i,
                     .calendar = evt_calendar_of(&month, local)};
        at.logsec = evt_logsec(evt_seconds_of(latest) - at.time);
        if (first_rows) {
            const evt_layout *layout = &self->encoder->layouts->sources[evt_row_source(event)];
            at.event =
                first_rows[layout->index] + evt_origin_record(layout, evt_row_origin(event)) - 1;
        }
        EVT_TRY(add_row(self, event, from, &at));
    }
    return EVTOK_OK;
}

/* ---- Histories ---- */

static evtok_status add_widened(evt_context *ctx, evt_values *column, const int32_t *ids,
                                size_t count) {
    int64_t *wide = evt_buffer_extend(ctx, &column->values, count * sizeof *wide);
    if (!wide) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        wide[i] = ids[i];
    return EVTOK_OK;
}

/* Add the ids of some tokens, and make room for their codes. */
static evtok_status begin_tokens(flattener *self, evt_kvt_tokens added) {
    evt_values *columns = self->out->columns;
    if (self->out->count + added.count > INT32_MAX)
        return EVT_FAIL(self->ctx, EVTOK_INVALID,
                        "a row group exceeds 2^31 tokens; set max_events");
    EVT_TRY(add_widened(self->ctx, &columns[EVT_LONG_VAL_ID], added.values, added.count));
    if (self->encoder->has_positions)
        EVT_TRY(add_widened(self->ctx, &columns[EVT_LONG_VAL_POS], added.positions, added.count));
    evt_buffer *values = &columns[EVT_LONG_VALUE].map, *fields = &columns[EVT_LONG_KEY].map;
    size_t size = added.count * sizeof(uint32_t);
    bool coded = columns[EVT_LONG_KEY].form == EVT_CODED;
    if (!evt_buffer_extend(self->ctx, values, size) ||
        (coded && !evt_buffer_extend(self->ctx, fields, size)))
        return EVTOK_NO_MEMORY;
    self->values = values->data;
    self->fields = coded ? fields->data : NULL;
    return EVTOK_OK;
}

static evtok_status end_history(const flattener *self, evt_entity entity) {
    uint64_t shard = evt_shard_of(entity.hash, self->encoder->n_shards);
    EVT_TRY(add_run(self, EVT_LONG_SHARD, &shard, sizeof shard));
    if (self->out->schema->fields[EVT_LONG_ENTITY].type == EVT_INT64)
        return add_run(self, EVT_LONG_ENTITY, &(uint64_t){evt_unmix(entity.hash)}, sizeof(int64_t));
    evt_short_text room;
    evt_values *ids = &self->out->columns[EVT_LONG_ENTITY];
    EVT_TRY(evt_values_add_string(self->ctx, ids, evt_entity_spell(entity, &room)));
    return evt_buffer_append(self->ctx, &ids->map, &(uint32_t){(uint32_t)self->out->count},
                             sizeof(uint32_t));
}

static evtok_status flatten(flattener *self, const evt_history *history, const evt_rows *encoded,
                            size_t index) {
    tokens of_profile = {evt_kvt_tokens_of(encoded, index, EVT_KVT_PROFILE_KEY_IDS), 0};
    tokens of_events = {evt_kvt_tokens_of(encoded, index, EVT_KVT_KEY_IDS), 0};
    if (of_profile.all.count + of_events.all.count == 0) return EVTOK_OK;

    const evtok_spec *spec = self->encoder->layouts->spec;
    int64_t latest =
        history->n_events > 0 ? evt_row_time(&history->events[history->n_events - 1]) : EVT_NO_TIME;
    int64_t now = spec->output.eval_time != INT64_MAX ? spec->output.eval_time : spec->limits.until;
    if (now == INT64_MAX) now = latest;
    EVT_TRY(begin_tokens(self, of_profile.all));
    if (history->profile) EVT_TRY(add_profile(self, history->profile, &of_profile, now));
    EVT_TRY(begin_tokens(self, of_events.all));
    EVT_TRY(add_events(self, history, &of_events, latest));
    return end_history(self, history->entity);
}

/* An event or an entity with no token has no row in this layout, and so is not counted. */
static evtok_status add_head(evt_context *ctx, evt_rows *heads, const evt_history *history,
                             const evt_rows *encoded, size_t index) {
    size_t count;
    const int32_t *offsets = evt_rows_cell(encoded, EVT_KVT_EVENT_OFFSETS, index, &count);
    const int64_t *n_tokens = (const int64_t *)encoded->columns[EVT_N_TOKENS].values.data + index;
    int64_t n_events = 0;
    for (size_t i = 1; i < count; i++)
        n_events += offsets[i] > offsets[i - 1];
    if (*n_tokens == 0) return EVTOK_OK;
    return evt_add_histories(ctx, heads, history, 1,
                             &(evt_history_sizes){.events = &n_events, .tokens = n_tokens});
}

evtok_status evt_kvt_add_tokens(evt_context *ctx, const evt_kvt_worker *worker,
                                const evt_history *histories, size_t count, evt_encoded *out) {
    evt_rows *encoded = &worker->space->histories;
    EVT_TRY(evt_rows_begin(ctx, encoded, worker->encoder->history_schema));
    EVT_TRY(evt_kvt_add_histories(ctx, worker, histories, count, encoded));
    EVT_TRY(evt_rows_lay_out(ctx, encoded));

    evt_values *columns = out->rows.columns;
    if (columns[EVT_LONG_VALUE].form == EVT_LAID_OUT)
        EVT_TRY(declare_columns(ctx, worker->encoder, &out->rows));
    flattener self = {.ctx = ctx, .encoder = worker->encoder, .out = &out->rows};
    size_t before = columns[EVT_LONG_KEY].map.size;
    for (size_t i = 0; i < count; i++) {
        EVT_TRY(flatten(&self, &histories[i], encoded, i));
        EVT_TRY(add_head(ctx, &out->heads, &histories[i], encoded, i));
    }
    for (size_t i = 1; self.fields && i < sizeof of_fields / sizeof *of_fields; i++) {
        EVT_TRY(evt_buffer_append(ctx, &columns[of_fields[i]].map, (char *)self.fields + before,
                                  columns[EVT_LONG_KEY].map.size - before));
    }
    return EVTOK_OK;
}
