#include "group/run.h"

/* Fences trade the memory of the index against reading past the ends of a range. */
#define MEMORY_STRIDE (2 * EVT_KIB)
#define SCRATCH_STRIDE (16 * EVT_KIB)
#define PREFETCH_AHEAD 1024
#define RECORDS_AHEAD 12
#define WRITE_SIZE (240 * EVT_KIB)

/* A fence is a lane, above the offset at which that lane starts. */
typedef uint64_t fence;

static uint64_t offset_of(fence post) {
    return post << EVT_LANE_BITS >> EVT_LANE_BITS;
}

static evtok_status add_fence(evt_context *ctx, evt_run *run, uint32_t lane, uint64_t offset) {
    fence post = (uint64_t)lane << (64 - EVT_LANE_BITS) | offset;
    return evt_buffer_append(ctx, &run->fences, &post, sizeof post);
}

/* Most records are short. Two overlapping copies of a fixed size spare them a call. */
static void copy_record(char *to, const evt_record *record) {
    size_t size = record->size;
    if (size > 2 * sizeof *record) {
        memcpy(to, record, size);
        return;
    }
    size_t tail = size - sizeof *record;
    memcpy(to, record, sizeof *record);
    memcpy(to + tail, (const char *)record + tail, sizeof *record);
}

/* The lane at `start`, of `size` bytes, takes the run a stride past its last fence, at *fenced.
 * Fence its start, and if it is that long by itself, its end too: then nobody reads it by accident.
 */
static evtok_status fence_lane(evt_context *ctx, evt_run *run, uint32_t lane, uint64_t start,
                               uint64_t size, uint64_t stride, uint64_t *fenced) {
    /* Even at the last fence's offset: that one may stand at an empty lane far before this. */
    EVT_TRY(add_fence(ctx, run, lane, start));
    *fenced = start;
    if (size < stride || lane + 1 == EVT_LANES) return EVTOK_OK;
    *fenced = start + size;
    return add_fence(ctx, run, lane + 1, *fenced);
}

static evtok_status sort_into(evt_context *ctx, evt_run *run, evt_slice records, uint32_t *lanes) {
    uint64_t fenced = 0;
    for (uint32_t lane = 0, offset = 0; lane < EVT_LANES; lane++) {
        uint32_t size = lanes[lane];
        if (offset + size - fenced >= MEMORY_STRIDE) {
            EVT_TRY(fence_lane(ctx, run, lane, offset, size, MEMORY_STRIDE, &fenced));
        }
        lanes[lane] = offset;
        offset += size;
    }
    const evt_record *ahead = records.start;
    for (int i = 0; i < RECORDS_AHEAD && ahead < records.end; i++)
        ahead = evt_record_next(ahead);
    for (const evt_record *at = records.start; at < records.end; at = evt_record_next(at)) {
        if (ahead < records.end) {
            char *target = run->data + lanes[evt_lane_of(ahead->hash)];
            __builtin_prefetch(target, 1);
            __builtin_prefetch(target + ahead->size - 1, 1);
            __builtin_prefetch((const char *)ahead + PREFETCH_AHEAD);
            ahead = evt_record_next(ahead);
        }
        uint32_t *next = &lanes[evt_lane_of(at->hash)];
        copy_record(run->data + *next, at);
        *next += at->size;
    }
    return EVTOK_OK;
}

evtok_status evt_run_sort(evt_context *ctx, evt_run *out, evt_slice records, uint32_t *lane_sizes) {
    *out = (evt_run){.size = evt_slice_size(records), .first_origin = records.start->origin};
    out->data = evt_alloc(ctx, out->size, 1);
    evtok_status status = out->data ? sort_into(ctx, out, records, lane_sizes) : EVTOK_NO_MEMORY;
    if (status != EVTOK_OK) evt_run_free(out);
    return status;
}

typedef struct {
    evt_scratch *scratch;
    evt_run *run;
    char *pending;
    size_t n_pending;
    uint64_t written;
} spiller;

static evtok_status write_out(evt_context *ctx, spiller *self, const void *data, size_t size) {
    EVT_TRY(evt_check_cancel(ctx));
    EVT_TRY(evt_scratch_write(ctx, self->scratch, self->run->offset + self->written, data, size));
    self->written += size;
    return EVTOK_OK;
}

static evtok_status put(evt_context *ctx, spiller *self, evt_slice records) {
    size_t size = evt_slice_size(records);
    if (self->n_pending + size > WRITE_SIZE) {
        EVT_TRY(write_out(ctx, self, self->pending, self->n_pending));
        self->n_pending = 0;
    }
    if (size > WRITE_SIZE) return write_out(ctx, self, records.start, size);
    memcpy(self->pending + self->n_pending, records.start, size);
    self->n_pending += size;
    return EVTOK_OK;
}

/* `lanes` has the lane of each run's next record, so that the search touches no record. */
static evtok_status merge(evt_context *ctx, spiller *self, evt_slice *rests, uint32_t *lanes,
                          size_t count) {
    uint64_t fenced = 0;
    for (uint32_t lane = 0; lane < EVT_LANES; lane++) {
        uint64_t start = self->written + self->n_pending;
        for (size_t i = 0; i < count; i++) {
            if (lanes[i] != lane) continue;
            evt_slice taken = evt_slice_trim(rests[i], (evt_range){lane, lane + 1, 0});
            __builtin_prefetch((const char *)taken.end + 256);
            EVT_TRY(put(ctx, self, taken));
            rests[i].start = taken.end;
            lanes[i] = taken.end < rests[i].end ? evt_lane_of(taken.end->hash) : EVT_LANES;
        }
        uint64_t size = self->written + self->n_pending - start;
        if (start + size - fenced < SCRATCH_STRIDE) continue;
        EVT_TRY(fence_lane(ctx, self->run, lane, start, size, SCRATCH_STRIDE, &fenced));
    }
    return write_out(ctx, self, self->pending, self->n_pending);
}

evtok_status evt_run_spill(evt_context *ctx, evt_run *out, const evt_run *runs, size_t count,
                           evt_scratch *scratch) {
    *out = (evt_run){.first_origin = runs[0].first_origin};
    spiller self = {scratch, out, evt_alloc(ctx, WRITE_SIZE, 1), 0, 0};
    evt_slice *rests = evt_alloc(ctx, count, sizeof *rests);
    uint32_t *lanes = evt_alloc(ctx, count, sizeof *lanes);
    evtok_status status = EVTOK_NO_MEMORY;
    if (self.pending && rests && lanes) {
        for (size_t i = 0; i < count; i++) {
            rests[i] = evt_slice_of(runs[i].data, runs[i].size);
            lanes[i] = evt_lane_of(rests[i].start->hash);
            out->size += runs[i].size;
        }
        out->offset = evt_scratch_claim(scratch, out->size);
        status = merge(ctx, &self, rests, lanes, count);
    }
    evt_free(self.pending);
    evt_free(rests);
    evt_free(lanes);
    if (status != EVTOK_OK) evt_run_free(out);
    return status;
}

/* How many fences stand at lanes below `lane`. */
static size_t fences_below(const fence *fences, size_t count, uint32_t lane) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (evt_lane_of(fences[middle]) < lane) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void evt_run_bounds(const evt_run *run, evt_range range, uint64_t *start, uint64_t *end) {
    const fence *fences = run->fences.data;
    size_t count = run->fences.size / sizeof *fences;
    size_t before = fences_below(fences, count, range.first + 1);
    size_t after = fences_below(fences, count, range.end);
    *start = before > 0 ? offset_of(fences[before - 1]) : 0;
    *end = after < count ? offset_of(fences[after]) : run->size;
}

evt_slice evt_slice_trim(evt_slice slice, evt_range range) {
    const evt_record *start = slice.start;
    while (start < slice.end && evt_lane_of(start->hash) < range.first)
        start = evt_record_next(start);
    const evt_record *end = start;
    while (end < slice.end && evt_lane_of(end->hash) < range.end)
        end = evt_record_next(end);
    return (evt_slice){start, end};
}

void evt_run_free(evt_run *run) {
    evt_free(run->data);
    evt_buffer_free(&run->fences);
    *run = (evt_run){0};
}
