/* Encoding a run that one worker holds whole. It is one segment, so the numbers of its entities are
 * their codes, and rows are written straight from it. */
#include "scheme/features/row_writer.h"
#include "scheme/features/views.h"

#define CANCEL_EVERY 65536
#define LOOKUP_PIECE (64 * EVT_KIB)

/* ---- Coding ---- */

/* Codes and positions go by the order of reading, which the origins give back. */
static evtok_status code_events(evt_context *ctx, const evt_run_worker *self,
                                const evt_history *run) {
    evt_features_worker *own = self->own;
    evt_segment *segment = &own->segment;
    size_t count = run->n_events;
    evt_segment_clear(segment);
    evt_keyed *order = EVT_EXTEND(ctx, segment->order, count);
    evt_keyed *rows = evt_buffer_reuse(ctx, &own->rows.bytes, count * sizeof *rows);
    if (!order || !rows) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        rows[i] = (evt_keyed){evt_row_origin(&run->events[i]), i};
    EVT_TRY(evt_sort_keyed(ctx, rows, count, &segment->spare));
    for (size_t i = 0; i < count; i++) {
        if (i % CANCEL_EVERY == 0) EVT_TRY(evt_check_cancel(ctx));
        order[i].value = segment->records.size;
        evt_coded_event *event;
        EVT_TRY(evt_code_event(ctx, self, &run->events[rows[i].value], (uint32_t)i, &event));
        EVT_TRY(evt_segment_name_entities(ctx, segment, event,
                                          (evt_str){own->references.data, own->references.size}));
    }
    if (segment->records.size / 8 > UINT32_MAX)
        return EVT_FAIL(ctx, EVTOK_INVALID, "a run takes over 32 GiB; divide it with `run`");
    return evt_buffer_reserve(ctx, &segment->records, EVT_EVENTS_PADDING);
}

static bool has_seq(const evt_keyed *by_seq, size_t count, uint64_t seq) {
    uint64_t guess = seq - by_seq[0].key; /* Right wherever the numbering has no gap. */
    if (guess < count && by_seq[guess].key == seq) return true;
    size_t found = evt_search_keyed(by_seq, count, seq);
    return found < count && by_seq[found].key == seq;
}

static evtok_status check_seqs(evt_context *ctx, const evt_run_worker *self) {
    const evt_segment *segment = &self->own->segment;
    const evt_keyed *by_seq = segment->order.data, *rows = self->own->rows.data;
    size_t count = EVT_N_ITEMS(segment->order);
    for (size_t i = 0; i < count; i++) {
        const evt_coded_event *event = evt_segment_event(segment, i);
        if (i > 0 && by_seq[i - 1].key == by_seq[i].key) {
            return evt_refuse_repeated_seq(ctx, self->encoder, event->seq,
                                           rows[evt_segment_event(segment, i - 1)->index].key,
                                           rows[event->index].key);
        }
        if (event->cause >= 0 && !has_seq(by_seq, count, (uint64_t)event->cause))
            evt_counts_in(self, event->counted_split)[EVT_COUNTED_CAUSES].unknown++;
    }
    return EVTOK_OK;
}

/* ---- Views ---- */

static evtok_status end_row_group(evt_context *ctx, evt_row_writer *rows) {
    if (rows->count == 0) return EVTOK_OK; /* A group's last history waits for this flush. */
    evt_writer *writer = rows->writer;
    EVT_TRY(evt_row_writer_flush(ctx, rows));
    return writer->end_group ? writer->end_group(ctx, writer, rows->to, NULL) : EVTOK_OK;
}

static evtok_status write_chunks(evt_context *ctx, const evt_run_worker *self, evt_row_writer *rows,
                                 size_t chunk) {
    const evt_segment *segment = &self->own->segment;
    evt_row_group_cutter cutter = {0};
    rows->to.split = self->split;
    for (size_t start = 0, count = EVT_N_ITEMS(segment->order); start < count; start += chunk) {
        size_t length = evt_min(chunk, count - start), *size = &cutter.sizes[self->split];
        if (evt_starts_row_group(&cutter, self->split, length, true))
            EVT_TRY(end_row_group(ctx, rows));
        evt_coded_event **events;
        EVT_TRY(evt_write_chunk(ctx, rows, &events, length, start / chunk));
        *size += evt_row_overhead(self, evt_str_of(rows->chunk_id.text));
        for (size_t i = 0; i < length; i++) {
            events[i] = evt_segment_event(segment, start + i);
            *size += evt_event_row_size(events[i]);
        }
    }
    return end_row_group(ctx, rows);
}

typedef struct {
    uint32_t code, length;
    uint8_t split;
    bool starts_group;
} planned_history;

/* Leaves the histories of a kind's entities in the segment's `spare`. */
static evtok_status plan_entities(evt_context *ctx, const evt_run_worker *self, uint32_t kind) {
    evt_segment *segment = &self->own->segment;
    evt_row_group_cutter cutter = {0};
    segment->spare.size = 0;
    for (uint32_t code = 0; code < EVT_N_ITEMS(segment->entities.list); code++) {
        const evt_named_entity *entity = &segment->entities.list.data[code];
        if (entity->kind != kind) continue;
        evt_str id = evt_entity_id(&segment->entities, code);
        size_t split, length = evt_history_length(self, id, entity->end - entity->start, &split);
        if (length == 0) continue;
        planned_history planned = {code, (uint32_t)length, (uint8_t)split,
                                   evt_starts_row_group(&cutter, split, length, false)};
        cutter.sizes[split] += evt_row_overhead(self, id);
        for (size_t at = entity->end - length; at < entity->end; at++)
            cutter.sizes[split] += segment->members.data[at].row_size;
        EVT_TRY(evt_buffer_append(ctx, &segment->spare, &planned, sizeof planned));
    }
    return EVTOK_OK;
}

static evtok_status write_split(evt_context *ctx, const evt_segment *segment,
                                evt_row_writer *rows) {
    const planned_history *plan = segment->spare.data;
    for (size_t i = 0; i < segment->spare.size / sizeof *plan; i++) {
        if (plan[i].split != rows->to.split) continue;
        if (plan[i].starts_group) EVT_TRY(end_row_group(ctx, rows));
        evt_coded_event **events;
        EVT_TRY(evt_write_history(ctx, rows, &events, plan[i].length,
                                  evt_entity_id(&segment->entities, plan[i].code), plan[i].code));
        const evt_member *members =
            segment->members.data + segment->entities.list.data[plan[i].code].end - plan[i].length;
        for (size_t at = 0; at < plan[i].length; at++) {
            events[at] = evt_member_event(segment, members[at]);
            __builtin_prefetch(events[at]);
            __builtin_prefetch(events[at]->values);
        }
    }
    return end_row_group(ctx, rows);
}

static evtok_status write_entities(evt_context *ctx, const evt_run_worker *self,
                                   evt_row_writer *rows) {
    const evt_splits *splits = self->encoder->entity_splits;
    EVT_TRY(plan_entities(ctx, self, self->encoder->view_kinds[rows->to.view]));
    size_t end = splits ? splits->count : self->split + 1;
    for (rows->to.split = splits ? 0 : self->split; rows->to.split < end; rows->to.split++)
        EVT_TRY(write_split(ctx, &self->own->segment, rows));
    return EVTOK_OK;
}

static evtok_status write_lookup(evt_context *ctx, const evt_run_worker *self, evt_text *text) {
    const evt_entity_table *entities = &self->own->segment.entities;
    for (size_t code = 0; code < EVT_N_ITEMS(entities->list); code++) {
        evt_write_entity(text, self->encoder, code, entities->list.data[code].kind,
                         evt_entity_id(entities, code));
        EVT_TRY(text->status);
        if (text->buffer.size < LOOKUP_PIECE) continue;
        EVT_TRY(self->writer->add_lookup(ctx, self->writer, self->name, evt_text_str(text)));
        text->buffer.size = 0;
    }
    return self->writer->add_lookup(ctx, self->writer, self->name, evt_text_str(text));
}

static evtok_status write_run(evt_context *ctx, const evt_run_worker *self, const evt_history *run,
                              evt_row_writer *rows, evt_text *lookup) {
    evt_segment *segment = &self->own->segment;
    EVT_TRY(code_events(ctx, self, run));
    EVT_TRY(evt_segment_sort_by_seq(ctx, segment));
    EVT_TRY(check_seqs(ctx, self));
    EVT_TRY(evt_segment_group(ctx, segment, self->encoder->kind_views));
    for (rows->to.view = 0; rows->to.view < self->writer->n_views; rows->to.view++) {
        const evt_view *view = &self->encoder->layouts->spec->views[rows->to.view];
        EVT_TRY(view->kind ? write_entities(ctx, self, rows)
                           : write_chunks(ctx, self, rows, (size_t)view->chunk));
    }
    evt_count_fates(self);
    return self->writer->add_lookup ? write_lookup(ctx, self, lookup) : EVTOK_OK;
}

/* This scheme's entity column is the run, so each history that it is given is a whole run. */
evtok_status evt_features_encode(evt_context *ctx, void *state, const evt_history *runs,
                                 size_t count, evt_writer *writer) {
    const evt_features_encoder *encoder = state;
    evt_features_worker *own = &encoder->workers[writer->worker];
    evt_row_writer rows = {.writer = writer};
    evt_text lookup = {.ctx = ctx};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < count; i++) {
        evt_short_text room;
        rows.to.run = evt_entity_spell(runs[i].entity, &room);
        lookup.buffer.size = 0;
        evt_run_worker self = {encoder, writer, own, rows.to.run, runs[i].split};
        status = write_run(ctx, &self, &runs[i], &rows, &lookup);
    }
    evt_text_free(&lookup);
    evt_buffer_free(&rows.members.bytes);
    if (writer->low_memory || status != EVTOK_OK) evt_features_worker_release(own);
    return status;
}
