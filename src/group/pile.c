#include "group/pile.h"

#include <pthread.h>
#include <stdlib.h>

#define LARGEST_RUN (4 * EVT_MIB)
#define WALK_SIZE EVT_MIB

typedef struct {
    evt_buffer held, spilled; /* evt_run[] */
    size_t held_size;

    /* Of the staged records that will be the next run: their bytes in all, and in each lane. */
    size_t counted;
    uint32_t *lane_sizes;
} heap;

struct evt_pile {
    evt_scratch *scratch;
    heap *heaps; /* One for each worker. Sealing moves everything to the first. */
    size_t n_heaps;
    atomic_size_t held_size;
    pthread_mutex_t lock; /* Guards `lane_sizes`. */
    uint64_t lane_sizes[EVT_LANES];
};

static size_t count_runs(const evt_buffer *runs) {
    return runs->size / sizeof(evt_run);
}

evtok_status evt_pile_new(evt_context *ctx, evt_pile **out, evt_scratch *scratch,
                          size_t n_workers) {
    *out = NULL;
    evt_pile *pile = evt_alloc_zeroed(ctx, 1, sizeof *pile);
    if (!pile) return EVTOK_NO_MEMORY;
    pile->scratch = scratch;
    pile->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pile->heaps = evt_alloc_zeroed(ctx, n_workers, sizeof *pile->heaps);
    if (!pile->heaps) {
        evt_pile_free(pile);
        return EVTOK_NO_MEMORY;
    }
    pile->n_heaps = n_workers;
    *out = pile;
    return EVTOK_OK;
}

static void drop_runs_from(evt_buffer *runs, size_t first) {
    for (size_t i = first; i < count_runs(runs); i++)
        evt_run_free((evt_run *)runs->data + i);
    runs->size = first * sizeof(evt_run);
}

void evt_pile_free(evt_pile *pile) {
    if (!pile) return;
    for (size_t i = 0; pile->heaps && i < pile->n_heaps; i++) {
        heap *own = &pile->heaps[i];
        drop_runs_from(&own->held, 0);
        drop_runs_from(&own->spilled, 0);
        evt_buffer_free(&own->held);
        evt_buffer_free(&own->spilled);
        evt_free(own->lane_sizes);
    }
    pthread_mutex_destroy(&pile->lock);
    evt_free(pile->heaps);
    evt_free(pile);
}

static size_t cap_of(const evt_context *ctx) {
    return ctx->memory ? ctx->memory->cap : 0;
}

size_t evt_pile_run_size(const evt_context *ctx) {
    size_t size = cap_of(ctx) > 0 ? evt_min(cap_of(ctx) / 64, LARGEST_RUN) : LARGEST_RUN;
    return size - EVT_ALLOC_OVERHEAD;
}

/* Merge the held runs from `first` on into one in scratch space. Few long runs keep reads long. */
static evtok_status spill(evt_context *ctx, evt_pile *pile, heap *own, size_t first) {
    const evt_run *runs = (const evt_run *)own->held.data + first;
    evt_run merged;
    EVT_TRY(evt_buffer_reserve(ctx, &own->spilled, sizeof merged));
    EVT_TRY(evt_run_spill(ctx, &merged, runs, count_runs(&own->held) - first, pile->scratch));
    drop_runs_from(&own->held, first);
    own->held_size -= merged.size;
    pile->held_size -= merged.size;
    return evt_buffer_append(ctx, &own->spilled, &merged, sizeof merged);
}

/* Workers share equally what the cap has to spare, so none waits for another to spill. The share
 * shrinks as dictionaries grow, and an eighth of the cap is kept free for them to grow into. */
static bool is_over_share(const evt_context *ctx, const evt_pile *pile, const heap *own) {
    if (cap_of(ctx) == 0) return false;
    size_t spare = evt_memory_left(ctx) + pile->held_size;
    spare -= evt_min(spare, cap_of(ctx) / 8);
    return own->held_size + evt_pile_run_size(ctx) > spare / pile->n_heaps;
}

/* Make a run of the records that are counted, and take them off the front of `staged`. */
static evtok_status add_run(evt_context *ctx, evt_pile *pile, heap *own, evt_buffer *staged) {
    pthread_mutex_lock(&pile->lock);
    for (uint32_t lane = 0; lane < EVT_LANES; lane++)
        pile->lane_sizes[lane] += own->lane_sizes[lane];
    pthread_mutex_unlock(&pile->lock);

    evt_run run;
    EVT_TRY(evt_buffer_reserve(ctx, &own->held, sizeof run));
    EVT_TRY(evt_run_sort(ctx, &run, evt_slice_of(staged->data, own->counted), own->lane_sizes));
    EVT_TRY(evt_buffer_append(ctx, &own->held, &run, sizeof run));
    own->held_size += run.size;
    pile->held_size += run.size;

    staged->size -= own->counted;
    memmove(staged->data, (char *)staged->data + own->counted, staged->size);
    memset(own->lane_sizes, 0, EVT_LANES * sizeof *own->lane_sizes);
    own->counted = 0;
    return is_over_share(ctx, pile, own) ? spill(ctx, pile, own, 0) : EVTOK_OK;
}

/* Records are counted as they come, while they are in cache. True once a run is full. */
static bool count_staged(heap *own, const evt_buffer *staged, size_t run_size) {
    size_t counted = own->counted;
    while (counted < staged->size) {
        const evt_record *record = (const evt_record *)((const char *)staged->data + counted);
        if (counted > 0 && counted + record->size > run_size) break;
        own->lane_sizes[evt_lane_of(record->hash)] += record->size;
        counted += record->size;
    }
    own->counted = counted;
    return counted < staged->size;
}

evtok_status evt_pile_add(evt_context *ctx, evt_pile *pile, size_t worker, evt_buffer *staged,
                          bool all) {
    if (staged->size == 0) return EVTOK_OK;
    heap *own = &pile->heaps[worker];
    if (!own->lane_sizes) own->lane_sizes = evt_alloc_zeroed(ctx, EVT_LANES, sizeof(uint32_t));
    if (!own->lane_sizes) return EVTOK_NO_MEMORY;
    while (count_staged(own, staged, evt_pile_run_size(ctx)))
        EVT_TRY(add_run(ctx, pile, own, staged));
    return all ? add_run(ctx, pile, own, staged) : EVTOK_OK;
}

static int compare_runs(const void *a, const void *b) {
    uint64_t first = ((const evt_run *)a)->first_origin;
    uint64_t second = ((const evt_run *)b)->first_origin;
    return (first > second) - (first < second);
}

static evtok_status move_runs(evt_context *ctx, evt_buffer *to, evt_buffer *from) {
    EVT_TRY(evt_buffer_append(ctx, to, from->data, from->size));
    from->size = 0;
    return EVTOK_OK;
}

/* In the order of the input, histories from time-ordered files come out all but sorted. */
static void order_runs(evt_buffer *runs) {
    if (runs->size > 0) qsort(runs->data, count_runs(runs), sizeof(evt_run), compare_runs);
}

evtok_status evt_pile_seal(evt_context *ctx, evt_pile *pile) {
    heap *all = &pile->heaps[0];
    for (size_t i = 0; i < pile->n_heaps; i++) {
        heap *own = &pile->heaps[i];
        evt_free(own->lane_sizes);
        own->lane_sizes = NULL;
        if (own == all) continue;
        EVT_TRY(move_runs(ctx, &all->held, &own->held));
        EVT_TRY(move_runs(ctx, &all->spilled, &own->spilled));
    }
    all->held_size = pile->held_size;
    order_runs(&all->held);
    order_runs(&all->spilled);
    return EVTOK_OK;
}

evtok_status evt_pile_make_room(evt_context *ctx, evt_pile *pile, size_t size) {
    heap *all = &pile->heaps[0];
    const evt_run *runs = all->held.data;
    size_t first = count_runs(&all->held);
    for (size_t left = evt_memory_left(ctx); left < size && first > 0;)
        left += runs[--first].size;
    return first < count_runs(&all->held) ? spill(ctx, pile, all, first) : EVTOK_OK;
}

const uint64_t *evt_pile_lane_sizes(const evt_pile *pile) {
    return pile->lane_sizes;
}

static evtok_status add_slice(evt_context *ctx, evt_buffer *slices, evt_slice slice,
                              evt_range range) {
    slice.start = evt_slice_trim(slice, (evt_range){range.first, range.first, 0}).start;
    if (slice.start == slice.end || evt_lane_of(slice.start->hash) >= range.end) return EVTOK_OK;
    return evt_buffer_append(ctx, slices, &slice, sizeof slice);
}

static evt_slice held_slice(const evt_run *run, evt_range range) {
    uint64_t start, end;
    evt_run_bounds(run, range, &start, &end);
    return evt_slice_of(run->data + start, end - start);
}

static evtok_status load_spilled(evt_context *ctx, const evt_pile *pile, evt_range range,
                                 evt_buffer *slices, evt_buffer *room) {
    const evt_buffer *spilled = &pile->heaps[0].spilled;
    const evt_run *runs = spilled->data;
    uint64_t start, end, total = 0;
    for (size_t i = 0; i < count_runs(spilled); i++) {
        evt_run_bounds(&runs[i], range, &start, &end);
        total += end - start;
    }
    char *at = evt_buffer_reuse(ctx, room, total);
    if (!at) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count_runs(spilled); i++) {
        EVT_TRY(evt_check_cancel(ctx));
        evt_run_bounds(&runs[i], range, &start, &end);
        EVT_TRY(evt_scratch_read(ctx, pile->scratch, runs[i].offset + start, at, end - start));
        EVT_TRY(add_slice(ctx, slices, evt_slice_of(at, end - start), range));
        at += end - start;
    }
    return EVTOK_OK;
}

evtok_status evt_pile_load(evt_context *ctx, const evt_pile *pile, evt_range range,
                           evt_buffer *slices, evt_buffer *room) {
    slices->size = 0;
    EVT_TRY(load_spilled(ctx, pile, range, slices, room));
    const evt_buffer *held = &pile->heaps[0].held;
    for (size_t i = 0; i < count_runs(held); i++)
        EVT_TRY(add_slice(ctx, slices, held_slice((const evt_run *)held->data + i, range), range));
    return EVTOK_OK;
}

typedef struct {
    evt_range range;
    evt_visitor visit;
    void *state;
    evt_buffer room;
} walker;

/* The whole records among the first `size` bytes, which may be none. */
static evt_slice whole_records(const char *data, size_t size) {
    size_t whole = 0;
    while (size - whole >= sizeof(evt_record)) {
        size_t next = whole + ((const evt_record *)(data + whole))->size;
        if (next > size) break;
        whole = next;
    }
    return evt_slice_of(data, whole);
}

static evtok_status walk_spilled(evt_context *ctx, const evt_pile *pile, const evt_run *run,
                                 walker *self) {
    uint64_t start, end;
    evt_run_bounds(run, self->range, &start, &end);
    for (size_t wanted = WALK_SIZE; start < end;) {
        size_t size = evt_min(wanted, end - start);
        char *data = evt_buffer_reuse(ctx, &self->room, size);
        if (!data) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_scratch_read(ctx, pile->scratch, run->offset + start, data, size));
        evt_slice records = whole_records(data, size);
        EVT_TRY(self->visit(ctx, self->state, evt_slice_trim(records, self->range)));
        start += evt_slice_size(records);
        wanted = records.start == records.end ? records.start->size : WALK_SIZE;
    }
    return EVTOK_OK;
}

evtok_status evt_pile_walk(evt_context *ctx, const evt_pile *pile, evt_range range,
                           evt_visitor visit, void *state) {
    const heap *all = &pile->heaps[0];
    walker self = {range, visit, state, {0}};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < count_runs(&all->spilled); i++)
        status = walk_spilled(ctx, pile, (const evt_run *)all->spilled.data + i, &self);
    evt_buffer_free(&self.room);
    for (size_t i = 0; status == EVTOK_OK && i < count_runs(&all->held); i++) {
        evt_slice slice = held_slice((const evt_run *)all->held.data + i, range);
        status = visit(ctx, state, evt_slice_trim(slice, range));
    }
    return status;
}
