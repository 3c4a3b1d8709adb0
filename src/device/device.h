/* A GPU, as the engine uses it. Its library is loaded only when one is asked for. */
#ifndef EVT_DEVICE_DEVICE_H
#define EVT_DEVICE_DEVICE_H

#include "arrow/rows.h"
#include "device/api.h"
#include "group/histories.h"

/* Values of a column that are on the device, and not in the column's `values`. */
typedef struct {
    size_t column;
    size_t at; /* How many bytes of `values` come before them. */
    const void *data;
    size_t size;
} evt_kept_values;

typedef EVT_BUFFER_OF(evt_kept_values) evt_kept_list;

/* One thread's use of the device. It has a stream of its own, so its copies overlap the others'
 * kernels. */
typedef struct {
    evt_offload offload; /* First, so that it leads to the worker. */
    struct evt_device *device;
    void *handle;        /* NULL until it is first needed. */
    evt_kept_list *kept; /* Set by a sink that wants the rows on the device. */
    evt_buffer arguments, results;
} evt_device_worker;

typedef struct evt_device {
    const evt_device_api *api;
    void *handle;
    int index;
    evt_device_program program;
    evt_device_worker *workers;
    size_t n_workers;
} evt_device;

/* ---- device.c ---- */

/* The index in a device's name. "cpu" and NULL give EVT_NO_DEVICE. */
#define EVT_NO_DEVICE (-1)
evtok_status evt_device_parse(evt_context *ctx, int *index, const char *name);

/* `*out` is closed also after a failure. Closing takes NULL. */
evtok_status evt_device_open(evt_context *ctx, evt_device **out, int index);
void evt_device_close(evt_device *device);

/* Pass on the result of a call to the library, which was given the context's error. */
evtok_status evt_device_check(evt_context *ctx, const evt_device *device, evtok_status status);

/* ---- worker.c ---- */

/* A program with each source's columns, and no steps yet. */
evtok_status evt_device_program_begin(evt_context *ctx, evt_device_program *program,
                                      evt_arena *arena, const evt_layouts *layouts);

/* Make the device ready for that many workers. What `program` points to outlives it. */
evtok_status evt_device_load(evt_context *ctx, evt_device *device,
                             const evt_device_program *program, const evt_layouts *layouts,
                             size_t n_workers);

static inline evt_device_worker *evt_device_worker_at(const evt_device *device, size_t worker) {
    return &device->workers[worker];
}

/* Bytes of the host's memory that a worker holds beyond what it would on the CPU. */
size_t evt_device_worker_size(const evt_context *ctx);

/* Give the worker its `handle`, unless it has one. */
evtok_status evt_device_start(evt_context *ctx, evt_device_worker *worker);

/* Run the program on `count` rows of a block that the worker has just moved, from `first` on. The
 * counts, one for each step, last until the worker's next call. */
evtok_status evt_device_tokenize(evt_context *ctx, evt_device_worker *worker,
                                 const evt_device_counts **counts, evt_row first, size_t count,
                                 int32_t *ids);

/* The same, but the ids and the rows' times stay on the device, and are listed in the worker's
 * `kept` as the next values of two columns. */
evtok_status evt_device_keep(evt_context *ctx, evt_device_worker *worker,
                             const evt_device_counts **counts, evt_row first, size_t count,
                             const evt_rows *rows, size_t time_column, size_t id_column);

#endif
