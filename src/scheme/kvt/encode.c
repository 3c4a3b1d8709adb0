/* Histories to rows of tokens. The value ids of all their rows are found first, source by source
 * and a column at a time, and are then put in the order of the events. */
#include "scheme/kvt/encode.h"

#include "scheme/kvt/values.h"
#include "text/packed_values.h"

/* Where tokens go: the columns of keys, values and positions, in that order. A column that is not
 * laid out gets none. */
typedef struct {
    evt_values *columns;
    size_t count; /* So far in this history. */
} token_list;

typedef struct {
    int32_t *keys, *values;
} token_room;

/* Room for more tokens, whose positions are all 0. */
static evtok_status add_tokens(evt_context *ctx, token_room *out, token_list *list, size_t count) {
    size_t size = count * sizeof(int32_t);
    evt_values *positions = &list->columns[2];
    out->keys = evt_buffer_extend(ctx, &list->columns[0].values, size);
    out->values = evt_buffer_extend(ctx, &list->columns[1].values, size);
    if (!out->keys || !out->values) return EVTOK_NO_MEMORY;
    list->count += count;
    if (positions->form != EVT_LAID_OUT) return EVTOK_OK;
    return evt_buffer_pad(ctx, &positions->values, list->columns[0].values.size);
}

static evtok_status add_token(evt_context *ctx, token_list *list, int32_t key, int32_t value) {
    token_room room;
    EVT_TRY(add_tokens(ctx, &room, list, 1));
    *room.keys = key;
    *room.values = value;
    return EVTOK_OK;
}

static evtok_status add_long_text(evt_context *ctx, const evt_kvt_worker *self,
                                  const evt_kvt_step *step, evt_str text, token_list *list) {
    const evt_kvt_model *model = self->encoder->model;
    evt_kvt_workspace *space = self->space;
    if (!space->bpe) EVT_TRY(evt_bpe_encoder_new(ctx, &space->bpe, model->bpe));
    space->pieces.bytes.size = 0;
    if (text.size > 0) EVT_TRY(evt_bpe_encode(ctx, space->bpe, text, &space->pieces.bytes));
    /* The offset that every piece gets below then makes it [UNK]. */
    int32_t unknown = EVT_KVT_UNK - model->bpe_offset;
    bool lost;
    EVT_TRY(evt_bpe_replace_unused(ctx, &lost, &space->pieces.bytes, 0, model->bpe, model->unseen,
                                   unknown));
    evt_kvt_counts_of(self, step)->unknown += lost;
    size_t count = EVT_N_ITEMS(space->pieces);
    if (count == 0) return add_token(ctx, list, step->key_id, EVT_KVT_UNK);

    const int32_t *pieces = space->pieces.data;
    token_room room;
    EVT_TRY(add_tokens(ctx, &room, list, count));
    const evt_buffer *all = &list->columns[2].values;
    int32_t *positions = (int32_t *)((char *)all->data + all->size) - count;
    for (size_t i = 0; i < count; i++) {
        room.keys[i] = step->key_id;
        room.values[i] = model->bpe_offset + pieces[i];
        positions[i] = (int32_t)i;
    }
    return EVTOK_OK;
}

/* A token for each value, with rising positions. A cell with none is missing, as any category. */
static evtok_status add_several(evt_context *ctx, const evt_kvt_worker *self,
                                const evt_kvt_step *step, evt_str cell, token_list *list) {
    const evt_kvt_model *model = self->encoder->model;
    if (cell.size == 0)
        return add_token(ctx, list, step->key_id, model->ids_by_code[EVT_CODE_MISSING]);
    evt_field_counts *counts = evt_kvt_counts_of(self, step);
    const evt_buffer *positions = &list->columns[2].values;
    evt_str value;
    for (int32_t position = 0; evt_next_packed_value(&cell, &value); position++) {
        int32_t id = evt_kvt_cell_id(model, value);
        EVT_TRY(add_token(ctx, list, step->key_id, id));
        ((int32_t *)((char *)positions->data + positions->size))[-1] = position;
        counts->cells += position > 0;
        counts->unknown += evt_kvt_is_unknown(model, id);
    }
    return EVTOK_OK;
}

/* ---- Value ids ---- */

/* The rows that the histories have in one source's block, and where their ids are. */
typedef struct {
    evt_row first;
    size_t count;
    size_t start;
} source_span;

static void note_row(source_span *spans, const evt_row *row) {
    source_span *span = &spans[evt_row_source(row)];
    if (span->count++ == 0) span->first = *row;
}

/* With one plain source of events, their ids go straight to the rows, and not to the workspace. */
static evtok_status find_values(evt_context *ctx, const evt_kvt_worker *self,
                                const evt_history *histories, size_t count) {
    const evt_kvt_encoder *encoder = self->encoder;
    size_t n_sources = encoder->layouts->spec->n_sources, total = 0;
    self->space->spans.size = 0;
    EVT_TRY(evt_buffer_pad(ctx, &self->space->spans, n_sources * sizeof(source_span)));
    source_span *spans = self->space->spans.data;
    for (const evt_history *history = histories; history < histories + count; history++) {
        if (history->profile) note_row(spans, history->profile);
        for (size_t i = 0; !encoder->sole_program && i < history->n_events; i++)
            note_row(spans, &history->events[i]);
    }
    for (size_t i = 0; i < n_sources; i++) {
        spans[i].start = total;
        total += spans[i].count * encoder->programs[i].n_steps;
    }
    if (total == 0) return EVTOK_OK;
    int32_t *ids = evt_buffer_reuse(ctx, &self->space->ids.bytes, total * sizeof *ids);
    if (!ids) return EVTOK_NO_MEMORY;
    for (const source_span *span = spans; span < spans + n_sources; span++) {
        if (span->count > 0)
            EVT_TRY(evt_kvt_encode_values(ctx, ids + span->start, self, span->first, span->count));
    }
    return EVTOK_OK;
}

static evtok_status add_fields(evt_context *ctx, const evt_kvt_worker *self, const evt_row *row,
                               token_list *list) {
    const evt_kvt_program *program = &self->encoder->programs[evt_row_source(row)];
    const source_span *span = (const source_span *)self->space->spans.data + evt_row_source(row);
    if (program->n_steps == 0) return EVTOK_OK;
    const int32_t *ids =
        self->space->ids.data + span->start + (row->index - span->first.index) * program->n_steps;
    if (!program->varies) {
        token_room room;
        EVT_TRY(add_tokens(ctx, &room, list, program->n_steps));
        for (size_t s = 0; s < program->n_steps; s++) {
            room.keys[s] = program->key_ids[s];
            room.values[s] = ids[s];
        }
        return EVTOK_OK;
    }
    for (size_t s = 0; s < program->n_steps; s++) {
        const evt_kvt_step *step = &program->steps[s];
        if (program->skip_missing && evt_kvt_is_missing(step, row)) continue;
        if (step->kind == EVT_KVT_SEVERAL) {
            EVT_TRY(add_several(ctx, self, step, evt_row_text(row, step->column), list));
            continue;
        }
        EVT_TRY(step->kind == EVT_KVT_LONG_TEXT
                    ? add_long_text(ctx, self, step, evt_row_text(row, step->column), list)
                    : add_token(ctx, list, step->key_id, ids[s]));
    }
    return EVTOK_OK;
}

/* ---- Profiles ---- */

/* Add a milestone among the `earlier` ones that end the profile's columns, by its time. */
static evtok_status add_milestone(evt_context *ctx, token_list *list, evt_buffer *all_times,
                                  const evt_kvt_step *step, int64_t time, size_t earlier) {
    token_room room;
    EVT_TRY(add_tokens(ctx, &room, list, 1));
    int64_t *times = evt_buffer_extend(ctx, all_times, sizeof time);
    if (!times) return EVTOK_NO_MEMORY;
    *room.keys = step->key_id;
    for (; earlier > 0 && times[-1] > time; earlier--, times--, room.values--) {
        times[0] = times[-1];
        room.values[0] = room.values[-1];
    }
    *times = time;
    *room.values = step->value;
    return EVTOK_OK;
}

static evtok_status add_profile(evt_context *ctx, const evt_kvt_worker *self,
                                const evt_row *profile, evt_rows *rows, int64_t *n_tokens) {
    token_list list = {&rows->columns[EVT_KVT_PROFILE_KEY_IDS], 0};
    evt_buffer *times = &rows->columns[EVT_KVT_PROFILE_TIMES].values;
    EVT_TRY(add_fields(ctx, self, profile, &list));
    EVT_TRY(evt_buffer_pad(ctx, times, times->size + list.count * sizeof(int64_t)));

    const evt_kvt_program *program = &self->encoder->programs[evt_row_source(profile)];
    for (size_t i = 0, added = 0; i < program->n_milestones; i++) {
        const evt_kvt_step *step = &program->milestones[i];
        int64_t time = evt_row_int(profile, step->column);
        evt_kvt_counts_of(self, step)->cells++;
        evt_kvt_counts_of(self, step)->missing += time == EVT_NO_TIME;
        if (time != EVT_NO_TIME) EVT_TRY(add_milestone(ctx, &list, times, step, time, added++));
    }
    *n_tokens = (int64_t)list.count;
    return EVTOK_OK;
}

/* ---- Events ---- */

static evtok_status add_mixed_events(evt_context *ctx, const evt_kvt_worker *self,
                                     const evt_history *history, evt_rows *rows,
                                     int64_t *n_tokens) {
    evt_values *columns = rows->columns;
    size_t length = history->n_events;
    int64_t *times = evt_buffer_extend(ctx, &columns[EVT_KVT_TIMES].values, length * sizeof *times);
    int32_t *sources =
        evt_buffer_extend(ctx, &columns[EVT_KVT_SOURCES].values, length * sizeof *sources);
    uint32_t *offsets = evt_buffer_extend(ctx, &columns[EVT_KVT_EVENT_OFFSETS].values,
                                          (length + 1) * sizeof *offsets);
    if (!times || !sources || !offsets) return EVTOK_NO_MEMORY;

    token_list list = {&columns[EVT_KVT_KEY_IDS], 0};
    offsets[0] = 0; /* Were these to pass 2^31, closing the row would fail. */
    for (size_t i = 0; i < length; i++) {
        const evt_row *event = &history->events[i];
        EVT_TRY(add_fields(ctx, self, event, &list));
        times[i] = evt_row_time(event);
        sources[i] = self->encoder->programs[evt_row_source(event)].source;
        offsets[i + 1] = (uint32_t)list.count;
    }
    *n_tokens = (int64_t)list.count;
    return EVTOK_OK;
}

/* Every event has the same source and keys, so only its time and its values are written. */
static evtok_status add_sole_events(evt_context *ctx, const evt_kvt_worker *self,
                                    const evt_history *histories, size_t count, evt_rows *rows) {
    const evt_kvt_program *program = self->encoder->sole_program;
    int32_t width = (int32_t)program->n_steps;
    EVT_TRY(evt_rows_declare(ctx, rows, EVT_KVT_SOURCES, EVT_CYCLE, &program->source, 1));
    EVT_TRY(evt_rows_declare(ctx, rows, EVT_KVT_EVENT_OFFSETS, EVT_STEPS, &width, 1));
    EVT_TRY(evt_rows_declare(ctx, rows, EVT_KVT_KEY_IDS, EVT_CYCLE, program->key_ids,
                             program->n_steps));

    const evt_row *first = NULL;
    size_t n_events = 0;
    for (const evt_history *history = histories; history < histories + count; history++) {
        if (!first && history->n_events > 0) first = history->events;
        n_events += history->n_events;
    }
    if (!first) return EVTOK_OK;
    if (evt_kvt_can_keep_values(self, first->block))
        return evt_kvt_keep_values(ctx, rows, self, *first, n_events);
    const int64_t *times = (const int64_t *)first->block->columns[EVT_TIME_COLUMN] + first->index;
    EVT_TRY(evt_buffer_append(ctx, &rows->columns[EVT_KVT_TIMES].values, times,
                              n_events * sizeof *times));
    int32_t *ids = evt_buffer_extend(ctx, &rows->columns[EVT_KVT_VAL_IDS].values,
                                     n_events * program->n_steps * sizeof *ids);
    if (!ids) return EVTOK_NO_MEMORY;
    return evt_kvt_encode_values(ctx, ids, self, *first, n_events);
}

evtok_status evt_kvt_add_histories(evt_context *ctx, const evt_kvt_worker *worker,
                                   const evt_history *histories, size_t count, evt_rows *rows) {
    const evt_kvt_program *sole = worker->encoder->sole_program;
    int64_t *events = evt_buffer_reuse(ctx, &worker->space->sizes, 4 * count * sizeof *events);
    if (!events) return EVTOK_NO_MEMORY;
    int64_t *tokens = events + count, *of_events = tokens + count, *of_profile = of_events + count;

    if (!worker->encoder->has_positions)
        EVT_TRY(evt_rows_declare(ctx, rows, EVT_KVT_VAL_POS, EVT_CYCLE, &(int32_t){0}, 1));
    EVT_TRY(find_values(ctx, worker, histories, count));
    if (sole) EVT_TRY(add_sole_events(ctx, worker, histories, count, rows));
    for (size_t i = 0; i < count; i++) {
        const evt_history *history = &histories[i];
        events[i] = (int64_t)history->n_events;
        of_events[i] = sole ? events[i] * (int64_t)sole->n_steps : 0;
        of_profile[i] = 0;
        if (!sole) EVT_TRY(add_mixed_events(ctx, worker, history, rows, &of_events[i]));
        if (history->profile)
            EVT_TRY(add_profile(ctx, worker, history->profile, rows, &of_profile[i]));
        tokens[i] = of_events[i] + of_profile[i];
    }
    return evt_add_histories(ctx, rows, histories, count,
                             &(evt_history_sizes){events, tokens, {of_events, of_profile}});
}
