/* From a large run's rows to its segments. Each division into partitions goes by a sample of the
 * rows. The sample varies with the threads, which changes no row that is written. */
#include <stdlib.h>

#include "scheme/features/large.h"
#include "text/calendar.h"

#define SAMPLES_FOR_EACH_PARTITION 16

/* Neighbouring `seq`s share a partition, and so mostly do an event and its cause. */
#define SEQ_NEIGHBOURS 256

typedef struct {
    uint64_t origin, time;
    int64_t seq; /* -1 until it is known, where it is the event's index. */
} sample;

/* A row, as the position among the run's rows in one part of the partition. */
typedef struct {
    uint64_t origin;
    uint32_t part, row;
} row_place;

typedef struct {
    uint32_t row, index;
} row_index;

typedef struct {
    int64_t seq;
    uint64_t detail; /* Of an event's own: its origin. Of a cause: the split that counts it. */
} seq_use;

/* The first two events that have a `seq`. */
typedef struct {
    int64_t seq;
    uint64_t origins[2];
} seq_owners;

typedef struct divider divider;

typedef struct {
    divider *all;
    evt_large_worker *own;
    size_t part, row; /* Of the next row. */

    EVT_BUFFER_OF(sample) samples;
    size_t n_events, unsampled;
    evt_time_span span;
    uint32_t next_code;

    /* The errors that come first among those that this worker has met. */
    uint64_t bad_origin;
    evtok_error error;
    seq_owners repeated;
} reader;

struct divider {
    evt_large_run *run;
    reader *readers;
    evt_block_visitor visit;
    EVT_BUFFER_OF(sample) samples;
    evt_spool *places, *indices;
    evt_spool *seqs; /* The partitions of events' own are followed by as many for causes. */
};

static evtok_status read_part(evt_context *ctx, void *state, size_t task, size_t worker) {
    const divider *self = state;
    reader *own = &self->readers[worker];
    own->part = task;
    own->row = 0;
    return evt_visit_part(ctx, self->run->work->partition, task, self->visit, own);
}

static size_t count_parts(const divider *self) {
    return EVT_N_ITEMS(self->run->work->partition->parts);
}

static evtok_status run_step(evt_context *ctx, divider *self, size_t n_tasks,
                             evtok_status (*task)(evt_context *, void *, size_t, size_t)) {
    return evt_run_large_step(ctx, self->run, (evt_job){n_tasks, .run = task, .state = self});
}

static const evt_event_plan *plan_of(const reader *own, const evt_block *block) {
    return &own->all->run->encoder->plans[block->shape->source];
}

/* ---- The sample ---- */

static evtok_status sample_rows(evt_context *ctx, void *state, const evt_block *block) {
    reader *self = state;
    const evt_run_worker *run = &self->own->run;
    const evt_event_plan *plan = plan_of(self, block);
    size_t stride = evt_segment_size(ctx) / SAMPLES_FOR_EACH_PARTITION, count = 0;
    for (evt_row row = {block, 0}; row.index < block->count; row.index++) {
        uint32_t code = evt_row_code(&row, plan->run);
        if (code > self->all->run->code && code < self->next_code) self->next_code = code;
        if (code != self->all->run->code) continue;
        count++;
        int64_t time = evt_row_time(&row);
        evt_time_span_add(&self->span, (evt_time_span){time, time, evt_time_in_range(time)});
        self->unsampled += evt_row_size(&row);
        if (self->unsampled < stride) continue;
        self->unsampled = 0;
        sample taken = {evt_row_origin(&row),
                        evt_key_of_seconds(evt_row_number(&row, plan->seconds)),
                        plan->seq ? evt_row_int(&row, plan->seq) : -1};
        EVT_TRY(EVT_APPEND(ctx, self->samples, taken));
    }
    evt_source_counter *counter = &run->writer->row_counter->sources[block->shape->source];
    if (run->split == EVT_NO_SPLIT) counter->left_out[EVT_LEFT_NO_SPLIT].count += (int64_t)count;
    if (run->split != EVT_NO_SPLIT) self->n_events += count;
    return EVTOK_OK;
}

static inline int by_origin(const void *a, const void *b) {
    const sample *first = a, *second = b;
    return (first->origin > second->origin) - (first->origin < second->origin);
}

static inline int by_time(const void *a, const void *b) {
    const sample *first = a, *second = b;
    if (first->time != second->time) return first->time < second->time ? -1 : 1;
    return (first->seq > second->seq) - (first->seq < second->seq);
}

/* Each partition ends with the last of its samples, which are sorted by `compare`. */
EVT_SPECIALIZED size_t find_partition(const divider *self, sample key,
                                      int (*compare)(const void *, const void *)) {
    size_t low = 0, high = self->run->n_segments - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare(&self->samples.data[(middle + 1) * SAMPLES_FOR_EACH_PARTITION - 1], &key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static evtok_status take_sample(evt_context *ctx, divider *self, uint32_t *next_code) {
    evt_large_run *run = self->run;
    EVT_TRY(evt_divide_partition(ctx, run->work->partition));
    self->visit = sample_rows;
    EVT_TRY(run_step(ctx, self, count_parts(self), read_part));
    *next_code = UINT32_MAX;
    for (const reader *own = self->readers; own < self->readers + run->n_workers; own++) {
        EVT_TRY(evt_buffer_append(ctx, &self->samples.bytes, own->samples.data,
                                  own->samples.bytes.size));
        run->n_events += own->n_events;
        if (own->n_events > 0) evt_time_span_add(run->work->span, own->span);
        *next_code = (uint32_t)evt_min(*next_code, own->next_code);
    }
    run->n_segments = EVT_N_ITEMS(self->samples) / SAMPLES_FOR_EACH_PARTITION + 1;
    if (run->n_events < UINT32_MAX) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "a run has over 2^32 events; divide it with `run`");
}

/* ---- Each event's index ---- */

static evtok_status spool_places(evt_context *ctx, void *state, const evt_block *block) {
    reader *self = state;
    const divider *all = self->all;
    for (evt_row row = {block, 0}; row.index < block->count; row.index++) {
        if (evt_row_code(&row, plan_of(self, block)->run) != all->run->code) continue;
        row_place place = {evt_row_origin(&row), (uint32_t)self->part, (uint32_t)self->row++};
        size_t partition = find_partition(all, (sample){.origin = place.origin}, by_origin);
        EVT_TRY(
            evt_spool_append(ctx, all->places, self->own->index, partition, &place, sizeof place));
    }
    return EVTOK_OK;
}

static evtok_status rank_places(evt_context *ctx, void *state, size_t task, size_t worker) {
    const divider *self = state;
    evt_buffer *buffers = self->run->workers[worker].buffers;
    EVT_TRY(evt_spool_load(ctx, self->places, task, &buffers[0]));
    _Static_assert(sizeof(row_place) == sizeof(evt_keyed), "a place sorts as a pair");
    evt_keyed *places = buffers[0].data;
    size_t count = buffers[0].size / sizeof *places, first = evt_spool_rank(self->places, task);
    EVT_TRY(evt_sort_keyed(ctx, places, count, &buffers[1]));
    for (size_t i = 0; i < count; i++) {
        row_place place;
        memcpy(&place, &places[i], sizeof place);
        row_index found = {place.row, (uint32_t)(first + i)};
        EVT_TRY(evt_spool_append(ctx, self->indices, worker, place.part, &found, sizeof found));
    }
    size_t end = evt_min((task + 1) * SAMPLES_FOR_EACH_PARTITION, EVT_N_ITEMS(self->samples));
    for (size_t i = task * SAMPLES_FOR_EACH_PARTITION; i < end; i++) {
        sample *taken = &self->samples.data[i];
        if (taken->seq < 0)
            taken->seq = (int64_t)(first + evt_search_keyed(places, count, taken->origin));
    }
    return EVTOK_OK;
}

static evtok_status index_events(evt_context *ctx, divider *self) {
    evt_large_run *run = self->run;
    qsort(self->samples.data, EVT_N_ITEMS(self->samples), sizeof(sample), by_origin);
    EVT_TRY(evt_new_spool(ctx, &self->places, run, run->n_segments));
    self->visit = spool_places;
    EVT_TRY(run_step(ctx, self, count_parts(self), read_part));
    EVT_TRY(evt_spool_seal(ctx, self->places));
    EVT_TRY(evt_new_spool(ctx, &self->indices, run, count_parts(self)));
    EVT_TRY(run_step(ctx, self, run->n_segments, rank_places));
    evt_spool_free(&self->places);
    return evt_spool_seal(ctx, self->indices);
}

/* ---- Coding ---- */

static evtok_status spool_seq(evt_context *ctx, const reader *self, seq_use use, bool of_cause) {
    size_t count = self->all->run->n_segments;
    size_t partition = evt_mix((uint64_t)use.seq / SEQ_NEIGHBOURS) % count + (of_cause ? count : 0);
    return evt_spool_append(ctx, self->all->seqs, self->own->index, partition, &use, sizeof use);
}

static evtok_status spool_event(evt_context *ctx, const reader *self, const evt_coded_event *event,
                                uint64_t origin) {
    const evt_buffer *references = &self->own->run.own->references;
    sample key = {.time = evt_key_of_seconds(event->seconds), .seq = event->seq};
    size_t size = evt_event_size(event);
    evt_spooled_event head = {sizeof head + size + references->size};
    void *room;
    EVT_TRY(evt_spool_add(ctx, self->all->run->events, self->own->index,
                          find_partition(self->all, key, by_time), head.size, &room));
    memcpy(room, &head, sizeof head);
    memcpy((char *)room + sizeof head, event, size);
    evt_str_copy((char *)room + sizeof head + size, (evt_str){references->data, references->size});
    if (self->all->seqs) {
        EVT_TRY(spool_seq(ctx, self, (seq_use){event->seq, origin}, false));
        if (event->cause >= 0)
            EVT_TRY(spool_seq(ctx, self, (seq_use){event->cause, event->counted_split}, true));
    } else if (event->cause >= (int64_t)self->all->run->n_events) {
        evt_counts_in(&self->own->run, event->counted_split)[EVT_COUNTED_CAUSES].unknown++;
    }
    return EVTOK_OK;
}

/* A bad row does not stop the step, so that the error can name the first of all. */
static evtok_status code_rows(evt_context *ctx, void *state, const evt_block *block) {
    reader *self = state;
    const evt_run_worker *run = &self->own->run;
    const uint32_t *indices = self->own->buffers[1].data;
    for (evt_row row = {block, 0}; row.index < block->count; row.index++) {
        if (evt_row_code(&row, plan_of(self, block)->run) != self->all->run->code) continue;
        uint32_t index = indices[self->row++];
        uint64_t origin = evt_row_origin(&row);
        if (origin > self->bad_origin) continue;
        evt_coded_event *event;
        run->own->segment.records.size = 0;
        evtok_status status = evt_code_event(ctx, run, &row, index, &event);
        if (status == EVTOK_INVALID) {
            self->bad_origin = origin;
            self->error = ctx->error;
        } else {
            EVT_TRY(status == EVTOK_OK ? spool_event(ctx, self, event, origin) : status);
        }
    }
    return EVTOK_OK;
}

static evtok_status code_part(evt_context *ctx, void *state, size_t task, size_t worker) {
    const divider *self = state;
    evt_buffer *buffers = self->run->workers[worker].buffers;
    EVT_TRY(evt_spool_load(ctx, self->indices, task, &buffers[0]));
    const row_index *found = buffers[0].data;
    size_t count = buffers[0].size / sizeof *found;
    uint32_t *indices = evt_buffer_reuse(ctx, &buffers[1], count * sizeof *indices);
    if (!indices) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        indices[found[i].row] = found[i].index;
    return count > 0 ? read_part(ctx, state, task, worker) : EVTOK_OK;
}

static evtok_status code_events(evt_context *ctx, divider *self) {
    evt_large_run *run = self->run;
    qsort(self->samples.data, EVT_N_ITEMS(self->samples), sizeof(sample), by_time);
    EVT_TRY(evt_new_spool(ctx, &run->events, run, run->n_segments));
    /* Where every `seq` is an index, there is none to look up. */
    for (size_t i = 0; !self->seqs && i < run->encoder->layouts->spec->n_sources; i++) {
        if (run->encoder->plans[i].seq)
            EVT_TRY(evt_new_spool(ctx, &self->seqs, run, 2 * run->n_segments));
    }
    self->visit = code_rows;
    EVT_TRY(run_step(ctx, self, count_parts(self), code_part));
    const reader *first = self->readers;
    for (const reader *own = first; own < self->readers + run->n_workers; own++) {
        if (own->bad_origin < first->bad_origin) first = own;
    }
    if (first->bad_origin < UINT64_MAX)
        return EVT_FAIL(ctx, EVTOK_INVALID, "%s", first->error.message);
    evt_spool_free(&self->indices);
    if (self->seqs) EVT_TRY(evt_spool_seal(ctx, self->seqs));
    return evt_spool_seal(ctx, run->events);
}

/* ---- `seq` and causes ---- */

static void note_owner(seq_owners *owners, uint64_t origin) {
    if (origin < owners->origins[1]) owners->origins[1] = origin;
    if (origin > owners->origins[0]) return;
    owners->origins[1] = owners->origins[0];
    owners->origins[0] = origin;
}

static void keep_lowest(seq_owners *lowest, const seq_owners *other) {
    bool none = lowest->origins[1] == UINT64_MAX;
    if (other->origins[1] < UINT64_MAX && (none || other->seq <= lowest->seq)) *lowest = *other;
}

static evt_str key_of(const seq_use *use) {
    return (evt_str){(const char *)&use->seq, sizeof use->seq};
}

static evtok_status add_seq(evt_context *ctx, reader *self, evt_table *seqs, const seq_use *use) {
    evt_buffer *all = &self->own->buffers[1];
    uint32_t known = seqs->count, number;
    EVT_TRY(evt_table_add(ctx, seqs, key_of(use), &number));
    seq_owners added = {use->seq, {use->detail, UINT64_MAX}};
    if (number == known) return evt_buffer_append(ctx, all, &added, sizeof added);
    note_owner((seq_owners *)all->data + number, use->detail);
    keep_lowest(&self->repeated, (seq_owners *)all->data + number);
    return EVTOK_OK;
}

/* Any number of events may have one cause, or one `seq`, so neither partition is loaded whole. */
static evtok_status read_seqs(evt_context *ctx, reader *self, evt_table *seqs, size_t partition) {
    evt_buffer *page = &self->own->buffers[0];
    evt_spool_cursor cursor = {self->all->seqs, .partition = partition};
    do {
        EVT_TRY(evt_spool_read(ctx, &cursor, page));
        const seq_use *uses = page->data;
        size_t n_uses = page->size / sizeof *uses;
        for (const seq_use *use = uses; use < uses + n_uses; use++) {
            if (partition < self->all->run->n_segments) {
                EVT_TRY(add_seq(ctx, self, seqs, use));
            } else if (evt_table_find(seqs, key_of(use)) == EVT_ABSENT) {
                evt_counts_in(&self->own->run, use->detail)[EVT_COUNTED_CAUSES].unknown++;
            }
        }
    } while (page->size > 0);
    return EVTOK_OK;
}

static evtok_status check_partition(evt_context *ctx, void *state, size_t task, size_t worker) {
    const divider *self = state;
    reader *own = &self->readers[worker];
    evt_table seqs = {0};
    own->own->buffers[1].size = 0;
    evtok_status status = read_seqs(ctx, own, &seqs, task);
    if (status == EVTOK_OK) status = read_seqs(ctx, own, &seqs, self->run->n_segments + task);
    evt_table_free(&seqs);
    return status;
}

static evtok_status check_seqs(evt_context *ctx, divider *self) {
    EVT_TRY(run_step(ctx, self, self->run->n_segments, check_partition));
    seq_owners *lowest = &self->readers[0].repeated;
    for (size_t i = 1; i < self->run->n_workers; i++)
        keep_lowest(lowest, &self->readers[i].repeated);
    if (lowest->origins[1] == UINT64_MAX) return EVTOK_OK;
    return evt_refuse_repeated_seq(ctx, self->run->encoder, lowest->seq, lowest->origins[0],
                                   lowest->origins[1]);
}

static evtok_status divide(evt_context *ctx, divider *self, uint32_t *next_code) {
    EVT_TRY(take_sample(ctx, self, next_code));
    if (self->run->n_events == 0) return EVTOK_OK;
    EVT_TRY(index_events(ctx, self));
    EVT_TRY(code_events(ctx, self));
    return self->seqs ? check_seqs(ctx, self) : EVTOK_OK;
}

evtok_status evt_divide_events(evt_context *ctx, evt_large_run *run, uint32_t *next_code) {
    divider self = {run, .readers = evt_alloc(ctx, run->n_workers, sizeof(reader))};
    if (!self.readers) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < run->n_workers; i++) {
        self.readers[i] = (reader){&self, &run->workers[i], .next_code = UINT32_MAX,
                                   .bad_origin = UINT64_MAX, .repeated.origins[1] = UINT64_MAX};
    }
    evtok_status status = divide(ctx, &self, next_code);
    for (size_t i = 0; i < run->n_workers; i++)
        evt_buffer_free(&self.readers[i].samples.bytes);
    evt_free(self.readers);
    evt_buffer_free(&self.samples.bytes);
    evt_spool_free(&self.places);
    evt_spool_free(&self.indices);
    evt_spool_free(&self.seqs);
    return status;
}
