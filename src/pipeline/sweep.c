#include "pipeline/sweep.h"

#include <stdlib.h>

#include "group/giant.h"

#define RANGE_OVERHEAD (3 * EVT_MIB)

struct evt_sweeper {
    evt_sweep *sweep;
    size_t index;
    evt_ledger ledger;
    evt_grouper grouper;
};

/* The records themselves, half as much again to sort them, and the step's own share. */
static size_t cost_of_size(const evt_sweep *sweep, uint64_t size) {
    return size + size / 2 + size * sweep->expansion + RANGE_OVERHEAD;
}

static size_t cost_of_task(const void *state, size_t task) {
    const evt_sweep *sweep = state;
    return cost_of_size(sweep, sweep->ranges[task].range.size);
}

typedef struct {
    uint64_t key;
    evt_shard_range range;
} keyed_range;

static int compare_keys(const void *a, const void *b) {
    uint64_t first = ((const keyed_range *)a)->key, second = ((const keyed_range *)b)->key;
    return (first > second) - (first < second);
}

/* Workers take turns over as many shards as there are workers. The range before one's own has then
 * long ended, and appending to a shard in order seldom waits. */
static evtok_status order_ranges(evt_context *ctx, evt_sweep *sweep) {
    const evt_shard_range *ranges = sweep->build->ranges.data;
    sweep->ranges = evt_alloc(ctx, sweep->n_ranges, sizeof *sweep->ranges);
    keyed_range *keyed = evt_alloc(ctx, sweep->n_ranges, sizeof *keyed);
    if (!sweep->ranges || !keyed) {
        evt_free(keyed);
        return EVTOK_NO_MEMORY;
    }
    for (size_t i = 0; i < sweep->n_ranges; i++) {
        uint64_t round = ranges[i].shard / sweep->n_workers;
        uint64_t key = round << 40 | (uint64_t)ranges[i].position << 20 | ranges[i].shard;
        keyed[i] = (keyed_range){key, ranges[i]};
    }
    qsort(keyed, sweep->n_ranges, sizeof *keyed, compare_keys);
    for (size_t i = 0; i < sweep->n_ranges; i++)
        sweep->ranges[i] = keyed[i].range;
    evt_free(keyed);
    return EVTOK_OK;
}

evtok_status evt_sweep_plan(evt_context *ctx, evt_sweep *sweep) {
    const evt_shard_range *ranges = sweep->build->ranges.data;
    sweep->n_ranges = sweep->build->ranges.size / sizeof *ranges;
    uint64_t largest = 0;
    sweep->meter.step = sweep->step;
    for (size_t i = 0; i < sweep->n_ranges; i++) {
        largest = evt_max(largest, ranges[i].range.size);
        sweep->meter.total += (int64_t)ranges[i].range.size;
    }
    size_t usual = cost_of_size(sweep, evt_min(largest, EVT_RANGE_SIZE)) + sweep->worker_size;
    size_t wanted = evt_max(evt_min((size_t)sweep->build->options->threads, sweep->n_ranges), 1);
    size_t most = cost_of_size(sweep, largest) + wanted * sweep->worker_size;
    EVT_TRY(evt_pile_make_room(ctx, sweep->build->pile,
                               evt_max(wanted * usual, most) + sweep->shared_size));

    size_t left = evt_memory_left(ctx);
    left -= evt_min(left, sweep->shared_size);
    sweep->n_workers = evt_max(evt_min(wanted, left / usual), 1);
    sweep->budget = left - evt_min(left, sweep->n_workers * sweep->worker_size);
    sweep->frugal = cost_of_size(sweep, largest * 3 / 4) > sweep->budget / sweep->n_workers;
    return order_ranges(ctx, sweep);
}

static evtok_status pass_on(evt_context *ctx, void *state, const evt_history *histories,
                            size_t count) {
    const struct evt_sweeper *own = state;
    evt_sweep *sweep = own->sweep;
    EVT_TRY(sweep->visit(ctx, sweep->state, own->index, histories, count));
    sweep->meter.rows += (int64_t)(own->grouper.records.size / sizeof(void *));
    return EVTOK_OK;
}

static evtok_status sweep_range(evt_context *ctx, struct evt_sweeper *own,
                                const evt_shard_range *range) {
    evt_sweep *sweep = own->sweep;
    if (sweep->begin_range) EVT_TRY(sweep->begin_range(ctx, sweep->state, own->index));
    EVT_TRY(evt_group_range(ctx, &own->grouper, range->range, pass_on, own));
    if (sweep->frugal) evt_grouper_free(&own->grouper);
    if (sweep->end_range) EVT_TRY(sweep->end_range(ctx, sweep->state, own->index, range));
    sweep->meter.done += (int64_t)range->range.size;
    return EVTOK_OK;
}

static evtok_status run_task(evt_context *ctx, void *state, size_t task, size_t worker) {
    evt_sweep *sweep = state;
    struct evt_sweeper *own = &sweep->sweepers[worker];
    evtok_status status = sweep_range(ctx, own, &sweep->ranges[task]);
    if (sweep->frugal || status != EVTOK_OK) {
        evt_grouper_free(&own->grouper);
        if (sweep->shed) sweep->shed(sweep->state, worker);
    }
    if (status == EVTOK_NO_MEMORY) {
        evt_blame_giant(ctx, sweep->build->pile, sweep->ranges[task].range, &sweep->build->layouts);
    }
    return status;
}

static void free_sweepers(evt_sweep *sweep) {
    for (size_t i = 0; sweep->sweepers && i < sweep->n_workers; i++) {
        evt_ledger_free(&sweep->sweepers[i].ledger);
        evt_grouper_free(&sweep->sweepers[i].grouper);
    }
    evt_free(sweep->sweepers);
}

evtok_status evt_sweep_run(evt_context *ctx, evt_sweep *sweep, evt_ledger *ledger) {
    evt_build *build = sweep->build;
    free_sweepers(sweep);
    sweep->meter.done = sweep->meter.rows = 0;
    sweep->sweepers = evt_alloc_zeroed(ctx, sweep->n_workers, sizeof *sweep->sweepers);
    if (!sweep->sweepers) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < sweep->n_workers; i++) {
        struct evt_sweeper *own = &sweep->sweepers[i];
        *own =
            (struct evt_sweeper){sweep, i, .grouper = {build->pile, &build->rules, &own->ledger}};
        EVT_TRY(evt_ledger_make(ctx, &own->ledger, &build->layouts));
    }
    evt_job job = {.n_tasks = sweep->n_ranges,
                   .n_workers = sweep->n_workers,
                   .run = run_task,
                   .state = sweep,
                   .cost = sweep->frugal ? cost_of_task : NULL,
                   .budget = sweep->budget,
                   .meter = &sweep->meter,
                   .options = build->options};
    EVT_TRY(evt_job_run(ctx, &job));
    for (size_t i = 0; i < sweep->n_workers; i++) {
        evt_ledger_add(ledger, &sweep->sweepers[i].ledger);
        evt_grouper_free(&sweep->sweepers[i].grouper);
    }
    return EVTOK_OK;
}

void evt_sweep_free(evt_sweep *sweep) {
    free_sweepers(sweep);
    evt_free(sweep->ranges);
}
