/* All that passes between libevtok and libevtok_cuda.so, whose code is in cuda/. It is private to
 * one release, and valid as C and as C++.
 *
 * The device gets a *piece* at a time: the slices of some partitions. It sorts the piece's rows, is
 * told where each belongs, moves their cells there, and gives runs of those rows their value ids.
 * Unless a comment says otherwise, pointers are to the host's memory and last only for the call. */
#ifndef EVT_DEVICE_API_H
#define EVT_DEVICE_API_H

#include <stdbool.h>

#include "chunk/cell.h"
#include "evtok.h"
#include "stats/quantile.h"

/* Raise the number with any change to this file, to chunk/cell.h or to the rules for values. */
#define EVT_DEVICE_RELEASE EVTOK_VERSION "-1"

/* Each worker has two buffers of this size in pinned memory, through which all copies go. */
#define EVT_DEVICE_COPY_SIZE ((size_t)1 << 20)

/* Every source's columns start with the keys: the hash, the time and the origin. */
#define EVT_DEVICE_KEYS 3

/* ---- The program: how cells become ids ---- */

typedef enum {
    EVT_DEVICE_SKIP, /* A text. The CPU fills in its id. */
    EVT_DEVICE_LOOK_UP,
    EVT_DEVICE_NUMBER,
    EVT_DEVICE_MAGNITUDE,
    EVT_DEVICE_SIGN
} evt_device_step_kind;

/* One token of each row. */
typedef struct {
    evt_device_step_kind kind;
    uint32_t column;
    const int32_t *ids; /* For each code. */
    size_t n_ids;
    evt_sorted cuts; /* These and a group's have NULL for their values if there are none. */
    uint32_t group_column;
    const evt_sorted *group_cuts; /* NULL, or for each code of that column. */
    size_t n_groups;
} evt_device_step;

typedef struct {
    const uint8_t *cell_sizes; /* For each column: 4 or 8, or 0 for texts, which never cross. */
    size_t n_columns;
    const evt_device_step *steps;
    size_t n_steps;
    bool returns_fields; /* The CPU reads more of its blocks than the keys and the texts. */
} evt_device_source;

typedef struct {
    size_t num_buckets;
    int32_t first_bucket, hash_offset, n_hashes;
    int32_t signs[4];
    uint32_t missing_code;
} evt_device_vocabulary;

typedef struct {
    evt_device_source *sources;
    size_t n_sources;
    evt_device_vocabulary vocabulary;
} evt_device_program;

/* ---- A piece ---- */

typedef struct {
    const char *chunk;
    const evt_chunk_column *columns;
    uint32_t source, first, count;
} evt_device_slice;

/* Each array has room for all rows. They are those of an evt_sorter, but `ends` is by hash. */
typedef struct {
    uint64_t *hashes, *origins;
    int64_t *times;
    uint32_t *order, *ends;
    size_t n_ends;
} evt_device_order;

typedef struct {
    size_t count; /* The places from 0 up to this are all taken. A row with another is left out. */
    void *const *columns;
} evt_device_block;

/* Of one step. */
typedef struct {
    uint32_t missing, unknown;
} evt_device_counts;

/* Consecutive rows of one source's block, and what they give. */
typedef struct {
    uint32_t source;
    size_t first, count;
    evt_device_counts *counts;
    /* For each row, an id for each step. With NULL here, the ids and the rows' times stay on the
     * device until the worker is freed, and the last two fields are set to them. */
    int32_t *ids;
    const void *kept_ids, *kept_times;
} evt_device_rows;

/* ---- Arrays that stay on the device ---- */

typedef enum {
    EVT_DEVICE_FROM_HOST,
    EVT_DEVICE_FROM_DEVICE,
    EVT_DEVICE_CYCLE, /* `from` has `count` int32s, which repeat. */
    EVT_DEVICE_STEPS  /* `from` has the int32 offsets of `count` lists, which count up from 0. */
} evt_device_fill_kind;

typedef struct {
    evt_device_fill_kind kind;
    void *to; /* On the device. */
    size_t size;
    const void *from;
    size_t count;
    int32_t step;
} evt_device_fill;

/* ---- The calls ---- */

/* A failure is EVTOK_DEVICE, or EVTOK_NO_MEMORY for the host's memory, and a worker that has failed
 * can only be freed. Any thread may call, but only one at a time for each worker. */
typedef struct {
    const char *release; /* EVT_DEVICE_RELEASE. This field stays first. */
    int32_t device_type; /* As in DLPack. */

    /* It takes at most `cap` bytes of the device's memory, or with 0 what is free. */
    evtok_status (*open)(void **device, int index, size_t cap, evtok_error *error);
    void (*close)(void *device); /* After its workers. */
    /* Once. `most_rows` is set to how large a piece each of the workers has room for. */
    evtok_status (*load)(void *device, size_t *most_rows, const evt_device_program *program,
                         size_t n_workers, evtok_error *error);

    evtok_status (*new_worker)(void **worker, void *device, evtok_error *error);
    void (*free_worker)(void *worker);

    /* Replace the worker's piece. No slice is empty, and there is at least one. */
    evtok_status (*sort)(void *worker, evt_device_order *out, const evt_device_slice *slices,
                         size_t n_slices, evtok_error *error);
    /* There is a block for each source, and a place for each row. */
    evtok_status (*move)(void *worker, const evt_device_block *blocks, const uint32_t *places,
                         evtok_error *error);
    evtok_status (*tokenize)(void *worker, evt_device_rows *rows, evtok_error *error);

    /* `*memory` owns `*data`, and may outlive the device. */
    evtok_status (*allocate)(void **memory, void **data, void *device, size_t size,
                             evtok_error *error);
    void (*free_memory)(void *memory);
    /* It may go on after the call, until `wait` returns. */
    evtok_status (*fill)(void *worker, const evt_device_fill *fill, evtok_error *error);
    evtok_status (*wait)(void *worker, evtok_error *error);
} evt_device_api;

/* The library exports its table under this name. */
#define EVT_DEVICE_SYMBOL "evtok_cuda_api"

#endif
