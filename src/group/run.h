/* A run: records in the order of their hashes' top bits, in memory or in scratch space. */
#ifndef EVT_GROUP_RUN_H
#define EVT_GROUP_RUN_H

#include "read/record.h"
#include "store/scratch.h"

/* A lane is all the hashes that share their top bits. Work is divided between lanes. */
#define EVT_LANE_BITS 16
#define EVT_LANES ((uint32_t)1 << EVT_LANE_BITS)

static inline uint32_t evt_lane_of(uint64_t hash) {
    return (uint32_t)(hash >> (64 - EVT_LANE_BITS));
}

/* The lanes from `first` up to `end`, and the bytes of all their records. */
typedef struct {
    uint32_t first, end;
    uint64_t size;
} evt_range;

/* The records from `start` up to `end`. */
typedef struct {
    const evt_record *start, *end;
} evt_slice;

static inline evt_slice evt_slice_of(const void *data, size_t size) {
    return (evt_slice){data, (const void *)((const char *)data + size)};
}

static inline size_t evt_slice_size(evt_slice slice) {
    return (size_t)((const char *)slice.end - (const char *)slice.start);
}

typedef struct {
    char *data; /* NULL if it is in scratch space, at `offset`. */
    uint64_t offset, size;
    uint64_t first_origin;
    evt_buffer fences; /* Where some of the lanes start. */
} evt_run;

/* Make a run in memory from a copy of `records`, which are under 4 GiB. Those of one lane keep
 * their order. `lane_sizes` has their bytes in each of the EVT_LANES lanes, and is used up. */
evtok_status evt_run_sort(evt_context *ctx, evt_run *out, evt_slice records, uint32_t *lane_sizes);

/* Merge runs that are in memory into one in scratch space. They are left as they are. */
evtok_status evt_run_spill(evt_context *ctx, evt_run *out, const evt_run *runs, size_t count,
                           evt_scratch *scratch);

/* The bytes of a run that hold all its records in the range, and some around them. */
void evt_run_bounds(const evt_run *run, evt_range range, uint64_t *start, uint64_t *end);

/* Cut off the records before and after the range. */
evt_slice evt_slice_trim(evt_slice slice, evt_range range);

void evt_run_free(evt_run *run);

#endif
