#include "loader/share.h"

#include "base/sizes.h"

#define MOST_READERS (1 << 20)
#define MOST_PREFETCHED 4096

/* Whether whole steps of the phase's ranks lead from `start` to its cursor. */
static bool may_follow(evtok_phase phase, int64_t start) {
    return phase.world_size > 0 && phase.world_size <= MOST_READERS && phase.cursor >= start &&
           (phase.cursor - start) % phase.world_size == 0;
}

static int64_t start_of_phase(const evtok_position *at, int64_t phase) {
    return phase > 0 ? at->earlier[phase - 1].cursor : 0;
}

static bool is_possible(const evtok_position *at) {
    if (at->epoch < 0 || at->epoch == INT64_MAX || at->n_earlier < 0 ||
        at->n_earlier > EVTOK_MOST_PHASES)
        return false;
    for (int64_t i = 0; i < at->n_earlier; i++) {
        if (!may_follow(at->earlier[i], start_of_phase(at, i))) return false;
    }
    return may_follow((evtok_phase){at->world_size, at->cursor}, start_of_phase(at, at->n_earlier));
}

static evtok_status settle_start(evt_context *ctx, evtok_position *at, int64_t world_size) {
    if (at->world_size == 0) at->world_size = world_size;
    if (!is_possible(at))
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the position to start at is none that these batches have");
    if (at->world_size != world_size && at->cursor > start_of_phase(at, at->n_earlier)) {
        if (at->n_earlier == EVTOK_MOST_PHASES)
            return EVT_FAIL(ctx, EVTOK_USAGE,
                            "the number of ranks has changed %d times in this epoch, which is the "
                            "most; go on with %d ranks, or start the next epoch",
                            EVTOK_MOST_PHASES, (int)at->world_size);
        at->earlier[at->n_earlier++] = (evtok_phase){at->world_size, at->cursor};
    }
    at->world_size = world_size;
    return EVTOK_OK;
}

evtok_status evt_settle_share(evt_context *ctx, evtok_share *share) {
    if (share->world_size == 0) share->world_size = 1;
    if (share->n_workers == 0) share->n_workers = 1;
    if (share->rank < 0 || share->rank >= share->world_size)
        return EVT_FAIL(ctx, EVTOK_USAGE, "`rank` must be from 0 to `world_size` - 1");
    if (share->worker < 0 || share->worker >= share->n_workers)
        return EVT_FAIL(ctx, EVTOK_USAGE, "`worker` must be from 0 to `n_workers` - 1");
    if (share->world_size > MOST_READERS / share->n_workers)
        return EVT_FAIL(ctx, EVTOK_USAGE, "there cannot be over a million ranks and workers");
    if (share->prefetch < 0 || share->prefetch > MOST_PREFETCHED)
        return EVT_FAIL(ctx, EVTOK_USAGE, "`prefetch` must be from 1 to %d", MOST_PREFETCHED);
    return settle_start(ctx, &share->start, share->world_size);
}

/* How one phase divides the batches that were left at its start. The first `n_longer` ranks have
 * one more than `length`. */
typedef struct {
    size_t length, n_longer;
    size_t steps; /* That have been taken. */
} division;

static division division_of(const evtok_position *at, int64_t index, size_t n_batches) {
    evtok_phase phase =
        index < at->n_earlier ? at->earlier[index] : (evtok_phase){at->world_size, at->cursor};
    size_t start = (size_t)start_of_phase(at, index), ranks = (size_t)phase.world_size;
    return (division){(n_batches - start) / ranks, (n_batches - start) % ranks,
                      ((size_t)phase.cursor - start) / ranks};
}

/* The place, among the phase's batches, of a rank's next but `skipped`. */
static size_t place_of(division parts, size_t rank, size_t skipped) {
    return rank * parts.length + evt_min(rank, parts.n_longer) + parts.steps + skipped;
}

/* The same for one of those that the phase left, by its place among them. */
static size_t place_of_left(division parts, size_t place) {
    size_t left = parts.length - parts.steps, in_longer = parts.n_longer * (left + 1);
    if (place < in_longer || left == 0)
        return place_of(parts, place / (left + 1), place % (left + 1));
    return place_of(parts, parts.n_longer + (place - in_longer) / left, (place - in_longer) % left);
}

static size_t step_of(const evtok_share *share, size_t turn) {
    return turn * (size_t)share->n_workers + (size_t)share->worker;
}

size_t evt_share_turns(const evtok_share *share, size_t n_batches) {
    size_t left = n_batches - evt_min(n_batches, (size_t)share->start.cursor);
    size_t steps = (left + (size_t)share->world_size - 1) / (size_t)share->world_size;
    return (steps + (size_t)(share->n_workers - 1 - share->worker)) / (size_t)share->n_workers;
}

size_t evt_share_batch(const evtok_share *share, size_t n_batches, size_t turn) {
    const evtok_position *at = &share->start;
    division parts = division_of(at, at->n_earlier, n_batches);
    size_t rank = (size_t)share->rank, step = step_of(share, turn);
    if (parts.steps + step >= parts.length + (rank < parts.n_longer)) return n_batches;
    size_t place = place_of(parts, rank, step);
    for (int64_t phase = at->n_earlier; phase-- > 0;)
        place = place_of_left(division_of(at, phase, n_batches), place);
    return place;
}

evtok_position evt_share_after(const evtok_share *share, size_t n_batches, size_t turn) {
    evtok_position after = share->start;
    after.cursor += (int64_t)(step_of(share, turn) + 1) * share->world_size;
    return (size_t)after.cursor < n_batches ? after : (evtok_position){.epoch = after.epoch + 1};
}
