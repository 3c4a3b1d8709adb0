#include "stats/reservoir.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "stats/draw_log.h"
#include "stats/sort.h"

#define READ_SIZE (192 * EVT_KIB)

/* Up to this many values, a group's draws go to the log that all small groups share. */
#define SMALL_GROUP 8192

typedef struct {
    uint64_t seen;
    evt_buffer draws;
    EVT_BUFFER_OF(evt_extent) extents; /* Of draws that were spilled. */
} pool;

/* What one worker has taken in since it last flushed. */
typedef struct {
    EVT_BUFFER_OF(evt_reservoir_buffer) buffers;
    EVT_BUFFER_OF(uint32_t) places;        /* For each group: its buffer's index plus 1, or 0. */
    EVT_BUFFER_OF(evt_grouped_draw) loose; /* Of the groups that have no buffer. */
} intake;

struct evt_reservoirs {
    evt_reservoir_setting setting;
    intake *intakes;      /* For each worker. */
    pthread_mutex_t lock; /* Guards the rest. */
    pool *pools;
    size_t n_pools;
    size_t held;
    evt_part_log small;
    bool lost_draws; /* Dealing that log out has failed. */
};

evtok_status evt_reservoirs_new(evt_context *ctx, evt_reservoirs **out,
                                const evt_reservoir_setting *setting) {
    *out = NULL;
    evt_reservoirs *reservoirs = evt_alloc(ctx, 1, sizeof *reservoirs);
    if (!reservoirs) return EVTOK_NO_MEMORY;
    *reservoirs = (evt_reservoirs){.setting = *setting,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .small = {setting->scratch, .memory = setting->memory / 2}};
    reservoirs->intakes = evt_alloc_zeroed(ctx, setting->n_workers, sizeof *reservoirs->intakes);
    if (!reservoirs->intakes) {
        evt_reservoirs_free(reservoirs);
        return EVTOK_NO_MEMORY;
    }
    *out = reservoirs;
    return EVTOK_OK;
}

static void free_intake(intake *own) {
    for (size_t i = 0; i < EVT_N_ITEMS(own->buffers); i++)
        evt_buffer_free(&own->buffers.data[i].draws);
    evt_buffer_free(&own->buffers.bytes);
    evt_buffer_free(&own->places.bytes);
    evt_buffer_free(&own->loose.bytes);
}

void evt_reservoirs_free(evt_reservoirs *reservoirs) {
    if (!reservoirs) return;
    for (size_t i = 0; reservoirs->intakes && i < reservoirs->setting.n_workers; i++)
        free_intake(&reservoirs->intakes[i]);
    for (size_t group = 0; group < reservoirs->n_pools; group++) {
        evt_buffer_free(&reservoirs->pools[group].draws);
        evt_buffer_free(&reservoirs->pools[group].extents.bytes);
    }
    evt_part_log_free(&reservoirs->small);
    pthread_mutex_destroy(&reservoirs->lock);
    evt_free(reservoirs->intakes);
    evt_free(reservoirs->pools);
    evt_free(reservoirs);
}

static evt_reservoir_buffer *find_buffer(const intake *own, size_t group) {
    uint32_t place = group < EVT_N_ITEMS(own->places) ? own->places.data[group] : 0;
    return place > 0 ? &own->buffers.data[place - 1] : NULL;
}

evt_reservoir_buffer *evt_reservoirs_buffer(evt_context *ctx, evt_reservoirs *reservoirs,
                                            size_t worker, size_t group) {
    intake *own = &reservoirs->intakes[worker];
    if (find_buffer(own, group)) return find_buffer(own, group);
    evt_reservoir_buffer fresh = {.group = group, .limit = UINT64_MAX};
    if (evt_buffer_pad(ctx, &own->places.bytes, (group + 1) * sizeof(uint32_t)) != EVTOK_OK ||
        EVT_APPEND(ctx, own->buffers, fresh) != EVTOK_OK)
        return NULL;
    own->places.data[group] = (uint32_t)EVT_N_ITEMS(own->buffers);
    return find_buffer(own, group);
}

evtok_status evt_reservoirs_offer(evt_context *ctx, evt_reservoirs *reservoirs, size_t worker,
                                  size_t group, evt_draw draw) {
    intake *own = &reservoirs->intakes[worker];
    evt_reservoir_buffer *buffer = find_buffer(own, group);
    if (buffer) return evt_reservoir_buffer_add(ctx, buffer, &draw, 1);
    evt_grouped_draw loose = {draw, group};
    return EVT_APPEND(ctx, own->loose, loose);
}

/* How many draws to aim for. The chance of then having fewer than `size` is below e^-50. */
static double safe_count(const evt_reservoirs *reservoirs) {
    double size = (double)reservoirs->setting.size;
    return size + 10 * sqrt(size) + 100;
}

static uint64_t limit_of(const evt_reservoirs *reservoirs, const pool *group) {
    if ((double)group->seen <= safe_count(reservoirs)) return UINT64_MAX;
    return (uint64_t)(safe_count(reservoirs) / (double)group->seen * 0x1p63) * 2;
}

/* Append the draws that are within the limit to a buffer with room for all. They may lie in that
 * room. No branch depends on a hash, which nothing could predict. */
static void keep_within(evt_buffer *buffer, const evt_draw *draws, size_t count, uint64_t limit) {
    evt_draw *all = buffer->data;
    size_t kept = buffer->size / sizeof *all;
    for (size_t i = 0; i < count; i++) {
        evt_draw draw = draws[i];
        all[kept] = draw;
        kept += draw.hash <= limit;
    }
    buffer->size = kept * sizeof *all;
}

evtok_status evt_reservoir_buffer_add(evt_context *ctx, evt_reservoir_buffer *buffer,
                                      const evt_draw *draws, size_t count) {
    EVT_TRY(evt_buffer_reserve(ctx, &buffer->draws, count * sizeof *draws));
    keep_within(&buffer->draws, draws, count, buffer->limit);
    buffer->seen += count;
    return EVTOK_OK;
}

/* Drop the draws above the limit, from the one at byte `start` on. */
static void sift(evt_buffer *buffer, size_t start, uint64_t limit) {
    size_t count = (buffer->size - start) / sizeof(evt_draw);
    if (count == 0) return;
    buffer->size = start;
    keep_within(buffer, (const evt_draw *)((char *)buffer->data + start), count, limit);
}

static evtok_status spill(evt_context *ctx, evt_reservoirs *reservoirs) {
    evt_scratch *scratch = reservoirs->setting.scratch;
    for (size_t i = 0; i < reservoirs->n_pools; i++) {
        pool *group = &reservoirs->pools[i];
        sift(&group->draws, 0, limit_of(reservoirs, group));
        if (group->draws.size > 0) {
            evt_extent place;
            EVT_TRY(evt_scratch_add(ctx, scratch, &place, group->draws.data, group->draws.size));
            EVT_TRY(EVT_APPEND(ctx, group->extents, place));
        }
        evt_buffer_free(&group->draws);
    }
    reservoirs->held = 0;
    return EVTOK_OK;
}

static evtok_status pour(evt_context *ctx, evt_reservoirs *reservoirs, pool *group,
                         evt_reservoir_buffer *buffer, size_t n_buffers) {
    group->seen += buffer->seen;
    buffer->limit = limit_of(reservoirs, group);
    evt_buffer *draws = &group->draws;
    size_t capacity = draws->capacity, count = draws->size / sizeof(evt_draw);
    bool full = draws->size + buffer->draws.size > capacity;
    if (full && (double)count > 1.2 * safe_count(reservoirs)) sift(draws, 0, buffer->limit);
    EVT_TRY(evt_buffer_append(ctx, draws, buffer->draws.data, buffer->draws.size));
    reservoirs->held += draws->capacity - capacity;
    buffer->seen = 0;
    buffer->draws.size = 0;
    /* Among many groups, each may have had its burst. */
    if (buffer->draws.capacity >
        reservoirs->setting.memory / 4 / n_buffers / reservoirs->setting.n_workers)
        evt_buffer_free(&buffer->draws);
    /* Many groups grow in step, so the check cannot wait for the end of the flush. */
    size_t room =
        reservoirs->setting.memory - (reservoirs->small.parts ? reservoirs->small.memory : 0);
    return reservoirs->held > room ? spill(ctx, reservoirs) : EVTOK_OK;
}

static evtok_status need_pool(evt_context *ctx, evt_reservoirs *reservoirs, size_t group) {
    if (group < reservoirs->n_pools) return EVTOK_OK;
    size_t count = group + group / 8 + 1;
    size_t used = reservoirs->n_pools * sizeof(pool), size = count * sizeof(pool);
    pool *pools = evt_enlarge(ctx, reservoirs->pools, used, size);
    if (!pools) return EVTOK_NO_MEMORY;
    memset(pools + reservoirs->n_pools, 0, size - used);
    reservoirs->pools = pools;
    reservoirs->n_pools = count;
    return EVTOK_OK;
}

static evtok_status flush(evt_context *ctx, evt_reservoirs *reservoirs, size_t worker) {
    intake *own = &reservoirs->intakes[worker];
    for (size_t i = 0; i < EVT_N_ITEMS(own->loose); i++) {
        evt_grouped_draw loose = own->loose.data[i];
        EVT_TRY(need_pool(ctx, reservoirs, loose.group));
        EVT_TRY(evt_draw_log_add(ctx, &reservoirs->small, loose));
        bool large = ++reservoirs->pools[loose.group].seen > SMALL_GROUP;
        if (large && !evt_reservoirs_buffer(ctx, reservoirs, worker, loose.group))
            return EVTOK_NO_MEMORY;
    }
    own->loose.bytes.size = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(own->buffers); i++) {
        evt_reservoir_buffer *buffer = &own->buffers.data[i];
        if (buffer->seen == 0) continue;
        EVT_TRY(need_pool(ctx, reservoirs, buffer->group));
        EVT_TRY(pour(ctx, reservoirs, &reservoirs->pools[buffer->group], buffer,
                     EVT_N_ITEMS(own->buffers)));
    }
    return EVTOK_OK;
}

evtok_status evt_reservoirs_flush(evt_context *ctx, evt_reservoirs *reservoirs, size_t worker) {
    pthread_mutex_lock(&reservoirs->lock);
    evtok_status status = flush(ctx, reservoirs, worker);
    pthread_mutex_unlock(&reservoirs->lock);
    return status;
}

evtok_status evt_reservoirs_pool(evt_context *ctx, evt_reservoirs *reservoirs, size_t group,
                                 const evt_draw *draws, size_t count, uint64_t dropped) {
    EVT_TRY(need_pool(ctx, reservoirs, group));
    pool *own = &reservoirs->pools[group];
    if (own->seen + count + dropped <= SMALL_GROUP) {
        own->seen += count + dropped;
        for (size_t i = 0; i < count; i++)
            EVT_TRY(evt_draw_log_add(ctx, &reservoirs->small, (evt_grouped_draw){draws[i], group}));
        return EVTOK_OK;
    }
    evt_reservoir_buffer *buffer = evt_reservoirs_buffer(ctx, reservoirs, 0, group);
    if (!buffer) return EVTOK_NO_MEMORY;
    buffer->seen += dropped;
    EVT_TRY(evt_reservoir_buffer_add(ctx, buffer, draws, count));
    return pour(ctx, reservoirs, own, buffer, EVT_N_ITEMS(reservoirs->intakes->buffers));
}

static evtok_status take_logged(evt_context *ctx, void *state, size_t group, const evt_draw *draws,
                                evt_extent place) {
    pool *own = &((evt_reservoirs *)state)->pools[group];
    return draws ? evt_buffer_append(ctx, &own->draws, draws, place.size)
                 : EVT_APPEND(ctx, own->extents, place);
}

/* Before any group is looked at. If it fails on one thread, the others give way to that error. */
static evtok_status deal_logged(evt_context *ctx, evt_reservoirs *reservoirs) {
    pthread_mutex_lock(&reservoirs->lock);
    evtok_status status = EVTOK_CANCELLED;
    if (!reservoirs->lost_draws) {
        status = evt_draw_log_deal(ctx, &reservoirs->small, reservoirs->n_pools, take_logged,
                                   reservoirs);
    }
    reservoirs->lost_draws = status != EVTOK_OK;
    pthread_mutex_unlock(&reservoirs->lock);
    return status;
}

uint64_t evt_reservoirs_seen(const evt_reservoirs *reservoirs, size_t group) {
    return group < reservoirs->n_pools ? reservoirs->pools[group].seen : 0;
}

/* A little more than the draws under the final limit. */
static size_t expected_bytes(const evt_reservoirs *reservoirs, const pool *group) {
    double count = fmin((double)group->seen, 1.02 * safe_count(reservoirs));
    return (size_t)count * sizeof(evt_draw);
}

size_t evt_reservoirs_cost(const evt_reservoirs *reservoirs, size_t group) {
    if (group >= reservoirs->n_pools) return 0;
    return expected_bytes(reservoirs, &reservoirs->pools[group]) + 2 * READ_SIZE;
}

/* Append the spilled draws that are within the limit to `draws`, and add their number to *count.
 * Unless they are `kept`, the buffer is only working space. */
static evtok_status read_back(evt_context *ctx, const evt_reservoirs *reservoirs, const pool *group,
                              evt_buffer *draws, bool kept, size_t *count) {
    const evt_extent *extents = group->extents.data;
    for (size_t i = 0; i < EVT_N_ITEMS(group->extents); i++) {
        for (uint64_t done = 0; done < extents[i].size; done += READ_SIZE) {
            size_t start = draws->size, size = evt_min(READ_SIZE, extents[i].size - done);
            void *room = evt_buffer_extend(ctx, draws, size);
            if (!room) return EVTOK_NO_MEMORY;
            EVT_TRY(evt_check_cancel(ctx));
            uint64_t offset = extents[i].offset + done;
            EVT_TRY(evt_scratch_read(ctx, reservoirs->setting.scratch, offset, room, size));
            sift(draws, start, limit_of(reservoirs, group));
            *count += (draws->size - start) / sizeof(evt_draw);
            if (!kept) draws->size = start;
        }
    }
    return EVTOK_OK;
}

evtok_status evt_reservoirs_are_even(evt_context *ctx, bool *even, evt_reservoirs *reservoirs) {
    double expected = safe_count(reservoirs), margin = expected - (double)reservoirs->setting.size;
    evt_buffer room = {0};
    evtok_status status = deal_logged(ctx, reservoirs);
    *even = true;
    for (size_t i = 0; status == EVTOK_OK && *even && i < reservoirs->n_pools; i++) {
        pool *group = &reservoirs->pools[i];
        if ((double)group->seen <= expected) continue;
        sift(&group->draws, 0, limit_of(reservoirs, group));
        size_t count = group->draws.size / sizeof(evt_draw);
        status = read_back(ctx, reservoirs, group, &room, false, &count);
        *even = count >= reservoirs->setting.size && (double)count <= expected + margin;
    }
    evt_buffer_free(&room);
    return status;
}

evtok_status evt_reservoirs_gather(evt_context *ctx, evt_reservoirs *reservoirs, size_t index,
                                   evt_buffer *draws) {
    evt_buffer_free(draws);
    if (index >= reservoirs->n_pools) return EVTOK_OK;
    EVT_TRY(deal_logged(ctx, reservoirs));
    pool *group = &reservoirs->pools[index];
    sift(&group->draws, 0, limit_of(reservoirs, group));
    if (group->extents.bytes.size == 0) {
        *draws = group->draws;
        group->draws = (evt_buffer){0};
        return EVTOK_OK;
    }
    EVT_TRY(evt_buffer_reserve(ctx, draws, expected_bytes(reservoirs, group) + READ_SIZE));
    EVT_TRY(evt_buffer_append(ctx, draws, group->draws.data, group->draws.size));
    evt_buffer_free(&group->draws);
    return read_back(ctx, reservoirs, group, draws, true, &(size_t){0});
}

static bool is_smaller(evt_draw a, evt_draw b) {
    return a.hash != b.hash ? a.hash < b.hash : a.value < b.value;
}

/* Nearly all draws are wanted. Move those with hashes that are surely small enough to the front,
 * and return how many they are. */
static size_t pass_sure(evt_draw *draws, size_t count, uint64_t sure) {
    size_t passed = 0;
    for (size_t i = 0; i < count; i++) {
        if (draws[i].hash >= sure) continue;
        evt_draw moved = draws[passed];
        draws[passed++] = draws[i];
        draws[i] = moved;
    }
    return passed;
}

/* Move the `wanted` smallest draws to the front. Those before `low` are smaller than the rest.
 * Hashes are random, so any pivot will do. */
static void select_smallest(evt_draw *draws, int64_t low, int64_t count, int64_t wanted) {
    int64_t high = count - 1;
    while (low < high && wanted <= high) {
        evt_draw pivot = draws[low + (high - low) / 2];
        int64_t left = low, right = high;
        while (left <= right) {
            while (is_smaller(draws[left], pivot))
                left++;
            while (is_smaller(pivot, draws[right]))
                right--;
            if (left > right) break;
            evt_draw moved = draws[left];
            draws[left++] = draws[right];
            draws[right--] = moved;
        }
        if (right < wanted) low = left;
        if (wanted < left) high = right;
    }
}

/* Replace the buffer's contents by the draws of a group's sample. */
static evtok_status choose_sample(evt_context *ctx, evt_reservoirs *reservoirs, size_t group,
                                  uint64_t most, evt_buffer *values) {
    size_t wanted =
        evt_min(evt_reservoirs_seen(reservoirs, group), evt_min(reservoirs->setting.size, most));
    values->size = 0;
    if (wanted == 0) return EVTOK_OK;
    EVT_TRY(evt_reservoirs_gather(ctx, reservoirs, group, values));
    size_t count = values->size / sizeof(evt_draw);
    if (count < wanted) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "the ids' hashes are too uneven to sample by; raise `sample_size`");
    }
    if (count > wanted) {
        double share = 0.98 * (double)wanted / (double)reservoirs->pools[group].seen;
        size_t sure = pass_sure(values->data, count, (uint64_t)(share * 0x1p64));
        select_smallest(values->data, sure <= wanted ? (int64_t)sure : 0, (int64_t)count,
                        (int64_t)wanted);
    }
    values->size = wanted * sizeof(evt_draw);
    return EVTOK_OK;
}

/* The values take half of the room of the draws, and sorting them takes the other half. */
static evtok_status draws_to_sorted(evt_context *ctx, evt_buffer *values) {
    size_t wanted = values->size / sizeof(evt_draw);
    if (wanted == 0) return EVTOK_OK;
    char *bytes = values->data;
    for (size_t i = 0; i < wanted; i++)
        memcpy(bytes + i * sizeof(double), bytes + i * sizeof(evt_draw) + offsetof(evt_draw, value),
               sizeof(double));
    values->size = wanted * sizeof(double);
    return evt_sort_doubles(ctx, values->data, wanted, bytes + values->size);
}

evtok_status evt_reservoirs_finish(evt_context *ctx, evt_reservoirs *reservoirs, size_t group,
                                   evt_buffer *values) {
    return evt_reservoirs_finish_part(ctx, reservoirs, group, UINT64_MAX, values);
}

evtok_status evt_reservoirs_finish_part(evt_context *ctx, evt_reservoirs *reservoirs, size_t group,
                                        uint64_t most, evt_buffer *values) {
    EVT_TRY(choose_sample(ctx, reservoirs, group, most, values));
    return draws_to_sorted(ctx, values);
}

evtok_status evt_reservoirs_finish_with_reach(evt_context *ctx, evt_reservoirs *reservoirs,
                                              size_t group, size_t floor, evt_buffer *values,
                                              evt_reach *reach) {
    EVT_TRY(choose_sample(ctx, reservoirs, group, UINT64_MAX, values));
    EVT_TRY(evt_find_reach(ctx, reach, values->data, values->size / sizeof(evt_draw), floor));
    return draws_to_sorted(ctx, values);
}
