#include "pipeline/scan.h"

#include "base/advised_cap.h"
#include "base/keyed.h"
#include "base/parallel.h"
#include "group/giant.h"
#include "group/grouper.h"
#include "group/periods.h"
#include "group/repeats.h"

/* A pass of fitting cannot know what encoding will take for each byte, and advises this much. */
#define USUAL_EXPANSION 8

#define LEAST_SHARED_SIZE (16 * EVT_MIB)
#define SHARING_WORKER_SIZE (32 * EVT_MIB)

typedef struct scanning scanning;

typedef struct {
    scanning *all;
    size_t index;
    evt_history_rules rules;
    evt_row_counter row_counter;
    evt_grouper grouper;
} scanner;

struct scanning {
    const evt_context *ctx; /* The caller's, only for its cap. */
    const evt_scan *scan;
    const evt_shard_range *ranges;
    size_t n_ranges;
    evt_keyed *order; /* Its values are the ranges' indices, in the order in which they start. */
    scanner *scanners;
    size_t n_workers;
    size_t budget;
    size_t largest; /* The index of that range. */
    size_t held;    /* Under the cap before any range, with all chunks spilled if that helps. */
    size_t swelling;
    bool low_memory;
    evt_meter meter;
    EVT_BUFFER_OF(evt_shard_range) grouped, large; /* Where some partitions are set apart. */
};

/* ---- Planning ---- */

/* A range's chunks, which may have to be read back, their grouping, and the step's own share. */
static size_t cost_of_size(const scanning *self, uint64_t size) {
    return size * self->swelling + evt_grouping_size(self->ctx, size) +
           size * self->scan->expansion;
}

static const evt_shard_range *range_of(const scanning *self, size_t task) {
    return &self->ranges[self->order[task].value];
}

static size_t cost_of_task(const void *state, size_t task) {
    const scanning *self = state;
    return cost_of_size(self, range_of(self, task)->size);
}

/* If one history is most of the range, name it, with a cap that does for all ranges. */
static bool blame_giant(evt_context *ctx, const scanning *self, const evt_shard_range *range) {
    const evt_scan *scan = self->scan;
    evt_giant giant;
    if (evt_memory_cap(ctx) == SIZE_MAX ||
        !evt_find_giant(ctx, &giant, scan->partitions->store, scan->inputs->layouts.shapes, range))
        return false;
    uint64_t size = self->ranges[self->largest].size;
    const evt_history_rules *rules = &scan->inputs->rules;
    if (evt_trims_on_loading(rules) && giant.rows / 2 > rules->max_events)
        size = range->size / (uint64_t)giant.rows * 2 * (uint64_t)rules->max_events;
    const char *advice = evt_splits_in_time(rules)
                             ? "splits in time need all of it, so leave it out with `where`"
                             : "keep only its latest events with `max_events`";
    size_t expansion = scan->expansion > 0 ? 0 : USUAL_EXPANSION;
    size_t needed = self->held + scan->worker_size + cost_of_size(self, size) + size * expansion;
    evt_set_error(ctx,
                  "the history of entity '%s' has %s rows, too many for the memory cap of %s; %s, "
                  "or pass --memory %s",
                  giant.id, evt_count(giant.rows).text, evt_size(evt_memory_cap(ctx)).text, advice,
                  evt_advised_cap(ctx, needed + needed / 4).text);
    return true;
}

static evtok_status count_workers(evt_context *ctx, scanning *self) {
    const evt_scan *scan = self->scan;
    for (size_t i = 0; i < self->n_ranges; i++) {
        if (self->ranges[i].size > self->ranges[self->largest].size) self->largest = i;
    }
    uint64_t largest = self->ranges[self->largest].size;
    size_t usual = cost_of_size(self, evt_min(largest, EVT_RANGE_SIZE)) + scan->worker_size;
    size_t wanted = evt_min(scan->most_workers, self->n_ranges);
    size_t most = cost_of_size(self, largest) + wanted * scan->worker_size;
    EVT_TRY(evt_chunk_store_make_room(ctx, scan->partitions->store,
                                      evt_max(wanted * usual, most) + scan->shared_size));

    size_t left = evt_memory_left(ctx);
    self->held = evt_memory_cap(ctx) - left;
    /* Its rows alone would take that much, unless `max_events` trims them. */
    if (largest > left && !evt_trims_on_loading(&scan->inputs->rules) &&
        blame_giant(ctx, self, &self->ranges[self->largest]))
        return EVTOK_NO_MEMORY;
    left -= evt_min(left, scan->shared_size);
    self->n_workers = evt_max(evt_min(wanted, left / usual), 1);
    self->budget = left - evt_min(left, self->n_workers * scan->worker_size);
    self->low_memory = cost_of_size(self, largest * 3 / 4) > self->budget / self->n_workers;
    return EVTOK_OK;
}

/* Workers take turns over as many shards as there are workers. The range before one's own has then
 * long ended, and appending to a shard in order seldom waits. If a range may not fit, its shard
 * goes first, so that a refusal comes early. */
static evtok_status order_ranges(evt_context *ctx, scanning *self) {
    self->order = evt_alloc(ctx, self->n_ranges, sizeof *self->order);
    if (!self->order) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < self->n_ranges; i++) {
        uint64_t round = 1 + self->ranges[i].shard / self->n_workers;
        if (self->low_memory && self->ranges[i].shard == self->ranges[self->largest].shard)
            round = 0;
        self->order[i] = (evt_keyed){round << 32 | self->ranges[i].position, i};
    }
    evt_buffer spare = {0};
    evtok_status status = evt_sort_keyed(ctx, self->order, self->n_ranges, &spare);
    evt_buffer_free(&spare);
    return status;
}

/* ---- Running ---- */

static evtok_status pass_on(evt_context *ctx, void *state, const evt_histories *histories) {
    scanner *own = state;
    const evt_scan *scan = own->all->scan;
    EVT_TRY(scan->visit(ctx, scan->state, own->index, histories, &own->row_counter,
                        own->all->low_memory));
    own->all->meter.rows += (int64_t)histories->n_rows;
    return EVTOK_OK;
}

static evtok_status scan_range(evt_context *ctx, scanner *own, const evt_shard_range *range) {
    const evt_scan *scan = own->all->scan;
    if (scan->begin_range) EVT_TRY(scan->begin_range(ctx, scan->state, own->index, range));
    EVT_TRY(evt_group_range(ctx, &own->grouper, range, pass_on, own));
    if (own->all->low_memory) evt_grouper_free(&own->grouper);
    if (scan->end_range) EVT_TRY(scan->end_range(ctx, scan->state, own->index, range));
    own->all->meter.done += (int64_t)range->size;
    return EVTOK_OK;
}

static evtok_status run_task(evt_context *ctx, void *state, size_t task, size_t worker) {
    scanning *self = state;
    const evt_scan *scan = self->scan;
    evtok_status status = scan_range(ctx, &self->scanners[worker], range_of(self, task));
    if (self->low_memory || status != EVTOK_OK) {
        evt_grouper_free(&self->scanners[worker].grouper);
        if (scan->release) scan->release(scan->state, worker);
    }
    if (status == EVTOK_NO_MEMORY) blame_giant(ctx, self, range_of(self, task));
    return status;
}

static evtok_status run(evt_context *ctx, scanning *self) {
    const evt_scan *scan = self->scan;
    const evt_inputs *inputs = scan->inputs;
    EVT_TRY(count_workers(ctx, self));
    EVT_TRY(order_ranges(ctx, self));
    self->scanners = evt_alloc_zeroed(ctx, self->n_workers, sizeof *self->scanners);
    if (!self->scanners) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < self->n_workers; i++) {
        scanner *own = &self->scanners[i];
        own->all = self;
        own->index = i;
        own->rules = inputs->rules;
        own->rules.fitting = scan->fitting;
        own->rules.worker = i;
        if (scan->device) own->rules.offload = &evt_device_worker_at(scan->device, i)->offload;
        own->grouper =
            (evt_grouper){scan->partitions->store, &own->rules, .row_counter = &own->row_counter};
        EVT_TRY(evt_row_counter_make(ctx, &own->row_counter, &inputs->layouts));
    }
    evt_job job = {.n_tasks = self->n_ranges,
                   .n_workers = self->n_workers,
                   .run = run_task,
                   .state = self,
                   .cost = self->low_memory ? cost_of_task : NULL,
                   .budget = self->budget,
                   .on_caller = evt_runs_on_caller(inputs),
                   .meter = &self->meter,
                   .options = inputs->options};
    EVT_TRY(evt_job_run(ctx, &job));
    for (size_t i = 0; i < self->n_workers; i++)
        evt_row_counter_add(scan->row_counter, &self->scanners[i].row_counter);
    return EVTOK_OK;
}

/* ---- Large partitions ---- */

/* Sharing a partition is more work in all than grouping it. It pays if the partition would crowd
 * the cap, or if the other workers would long be waiting for the one that has it. */
static bool is_large(const scanning *self, uint64_t size) {
    if (cost_of_size(self, size) > evt_memory_cap(self->ctx) / 2) return true;
    uint64_t fair_share = (uint64_t)self->meter.total / self->scan->most_workers;
    return size > LEAST_SHARED_SIZE && size > fair_share + fair_share / 2;
}

static evtok_status set_large_apart(evt_context *ctx, scanning *self, evt_shard_range rest) {
    const uint64_t *sizes = evt_chunk_store_sizes(self->scan->partitions->store);
    evt_shard_range before = rest;
    before.size = 0;
    for (uint32_t partition = rest.partitions.first; partition < rest.partitions.end; partition++) {
        if (sizes[partition] == 0 || !is_large(self, sizes[partition])) {
            before.size += sizes[partition];
            continue;
        }
        evt_shard_range large = {{partition, partition + 1}, .size = sizes[partition]};
        EVT_TRY(EVT_APPEND(ctx, self->large, large));
        before.partitions.end = partition;
        if (before.size > 0) EVT_TRY(EVT_APPEND(ctx, self->grouped, before));
        before.partitions = (evt_range){partition + 1, rest.partitions.end};
        before.size = 0;
    }
    return before.size > 0 ? EVT_APPEND(ctx, self->grouped, before) : EVTOK_OK;
}

static evtok_status visit_large(evt_context *ctx, scanning *self, evt_large_scan *large) {
    const evt_scan *scan = self->scan;
    for (size_t i = 0; i < large->n_workers; i++)
        EVT_TRY(evt_row_counter_make(ctx, &large->row_counters[i], &scan->inputs->layouts));
    size_t cap = evt_memory_cap(ctx);
    size_t room = evt_min(cap / 4 * 3, cap / 4 + large->n_workers * SHARING_WORKER_SIZE);
    EVT_TRY(evt_chunk_store_make_room(ctx, scan->partitions->store, room));
    for (size_t i = 0; i < EVT_N_ITEMS(self->large); i++) {
        large->range = &self->large.data[i];
        large->partition->range = large->range->partitions;
        EVT_TRY(evt_list_repeats(ctx, &large->partition->left_out, scan->partitions->store,
                                 large->range->partitions, large->range->size,
                                 large->row_counters));
        EVT_TRY(scan->visit_large(ctx, scan->state, large));
        self->meter.done += (int64_t)large->range->size;
    }
    for (size_t i = 0; i < large->n_workers; i++)
        evt_row_counter_add(scan->row_counter, &large->row_counters[i]);
    return EVTOK_OK;
}

/* Afterwards the ranges have only the other partitions. */
static evtok_status run_large(evt_context *ctx, scanning *self) {
    const evt_scan *scan = self->scan;
    for (size_t i = 0; i < self->n_ranges; i++)
        EVT_TRY(set_large_apart(ctx, self, self->ranges[i]));
    self->ranges = self->grouped.data;
    self->n_ranges = EVT_N_ITEMS(self->grouped);
    if (EVT_N_ITEMS(self->large) == 0) return EVTOK_OK;

    evt_large_partition partition = {scan->partitions->store, scan->inputs->layouts.shapes,
                                     .scratch = scan->partitions->scratch};
    evt_large_scan large = {&partition, .n_workers = scan->most_workers, .meter = &self->meter};
    large.row_counters = evt_alloc_zeroed(ctx, large.n_workers, sizeof *large.row_counters);
    if (!large.row_counters) return EVTOK_NO_MEMORY;
    evtok_status status = visit_large(ctx, self, &large);
    for (size_t i = 0; i < large.n_workers; i++)
        evt_row_counter_free(&large.row_counters[i]);
    evt_free(large.row_counters);
    evt_buffer_free(&partition.parts.bytes);
    evt_buffer_free(&partition.left_out);
    return status;
}

evtok_status evt_scan_run(evt_context *ctx, const evt_scan *scan) {
    scanning self = {ctx, scan, scan->partitions->ranges.data, evt_count_ranges(scan->partitions),
                     .meter = {.step = scan->step}};
    for (size_t i = 0; i < self.n_ranges; i++)
        self.meter.total += (int64_t)self.ranges[i].size;
    self.swelling = self.n_ranges > 0 ? evt_chunk_store_swelling(scan->partitions->store) : 1;
    /* Serving has no cap, and no scratch space. */
    bool shares = scan->visit_large && scan->partitions->scratch &&
                  evt_scheme_of(scan->inputs->spec)->encoding->encode_large;
    evtok_status status = shares ? run_large(ctx, &self) : EVTOK_OK;
    if (status == EVTOK_OK && self.n_ranges > 0) status = run(ctx, &self);
    for (size_t i = 0; self.scanners && i < self.n_workers; i++) {
        evt_row_counter_free(&self.scanners[i].row_counter);
        evt_grouper_free(&self.scanners[i].grouper);
    }
    evt_free(self.scanners);
    evt_free(self.order);
    evt_buffer_free(&self.grouped.bytes);
    evt_buffer_free(&self.large.bytes);
    return status;
}
