/* A table on the device. Each range's rows are kept apart, partly there and partly here, until all
 * sizes are known. Then workers put them in their places. A column that follows from the schema is
 * laid out on the device, and never crosses. */
#include "device/table.h"
#include "pipeline/sink.h"

typedef struct {
    evt_encoded encoded;
    evt_kept_list kept;
    size_t first_row;
    size_t first_entries[EVT_MAX_FIELDS];
} range_rows;

typedef struct {
    evt_sink sink;
    const evt_encode_result *result;
    evtok_device_table *table;
    char *values[EVT_MAX_FIELDS], *offsets[EVT_MAX_FIELDS]; /* On the device. */
    range_rows **current;                                   /* For each worker. */
    size_t n_ranges;
    range_rows ranges[];
} device_sink;

static evtok_status begin_range(evt_context *ctx, evt_sink *sink, size_t worker,
                                const evt_shard_range *range) {
    device_sink *self = (device_sink *)sink;
    range_rows *own = self->current[worker] = &self->ranges[range->index];
    /* The CPU makes the long layout from the ids, and so needs them. */
    if (!self->result->heads) evt_device_worker_at(self->result->device, worker)->kept = &own->kept;
    return evt_encoded_begin(ctx, &own->encoded, self->result);
}

static evtok_status rows_for(evt_context *ctx, evt_writer *writer, evt_encoded **out,
                             evt_destination destination) {
    (void)ctx;
    (void)destination;
    *out = &((device_sink *)writer->sink)->current[writer->worker]->encoded;
    return EVTOK_OK;
}

/* The only forms of the history layout are cycles and steps of int32s, which the device knows. */
static evtok_status end_range(evt_context *ctx, evt_sink *sink, size_t worker,
                              const evt_shard_range *range) {
    (void)range;
    const device_sink *self = (device_sink *)sink;
    if (!self->result->heads) return EVTOK_OK;
    return evt_rows_lay_out(ctx, &self->current[worker]->encoded.rows);
}

/* ---- Joining the ranges ---- */

static evtok_status fill(evt_context *ctx, const evt_device_worker *worker, evt_device_fill what) {
    const evt_device *device = worker->device;
    if (what.size == 0) return EVTOK_OK;
    return evt_device_check(ctx, device, device->api->fill(worker->handle, &what, &ctx->error));
}

static evtok_status copy(evt_context *ctx, const evt_device_worker *worker,
                         evt_device_fill_kind kind, char **to, const void *from, size_t size) {
    *to += size;
    return fill(ctx, worker, (evt_device_fill){kind, *to - size, size, .from = from});
}

static evtok_status copy_values(evt_context *ctx, const evt_device_worker *worker, char *to,
                                const range_rows *range, size_t column) {
    const evt_buffer *values = &range->encoded.rows.columns[column].values;
    const char *bytes = values->data;
    size_t done = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(range->kept); i++) {
        const evt_kept_values *kept = &range->kept.data[i];
        if (kept->column != column) continue;
        EVT_TRY(copy(ctx, worker, EVT_DEVICE_FROM_HOST, &to, bytes + done, kept->at - done));
        EVT_TRY(copy(ctx, worker, EVT_DEVICE_FROM_DEVICE, &to, kept->data, kept->size));
        done = kept->at;
    }
    return copy(ctx, worker, EVT_DEVICE_FROM_HOST, &to, bytes + done, values->size - done);
}

static evtok_status fill_values(evt_context *ctx, const device_sink *self,
                                const evt_device_worker *worker, const range_rows *range,
                                size_t column) {
    const evt_rows *rows = &range->encoded.rows;
    const evt_values *own = &rows->columns[column];
    size_t width = evt_value_width(rows->schema->fields[column].type);
    char *to = self->values[column] + range->first_entries[column] * width;
    size_t size = evt_rows_entries(rows, column) * width;
    if (own->form == EVT_LAID_OUT) return copy_values(ctx, worker, to, range, column);
    if (own->form == EVT_CYCLE) {
        return fill(ctx, worker,
                    (evt_device_fill){EVT_DEVICE_CYCLE, to, size, own->values.data,
                                      .count = own->values.size / width});
    }
    return fill(ctx, worker,
                (evt_device_fill){EVT_DEVICE_STEPS, to, size, own->offsets.data, rows->count,
                                  *(const int32_t *)own->values.data});
}

/* A range writes where each of its rows ends. */
static evtok_status fill_offsets(evt_context *ctx, const device_sink *self,
                                 evt_device_worker *worker, const range_rows *range,
                                 size_t column) {
    const evt_rows *rows = &range->encoded.rows;
    const int32_t *offsets = rows->columns[column].offsets.data;
    int64_t *ends = evt_buffer_reuse(ctx, &worker->arguments, rows->count * sizeof *ends);
    if (!ends) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < rows->count; i++)
        ends[i] = (int64_t)range->first_entries[column] + offsets[i + 1];
    char *to = self->offsets[column] + (range->first_row + 1) * sizeof *ends;
    return copy(ctx, worker, EVT_DEVICE_FROM_HOST, &to, ends, rows->count * sizeof *ends);
}

static evtok_status wait_for(evt_context *ctx, const evt_device_worker *worker) {
    const evt_device *device = worker->device;
    return evt_device_check(ctx, device, device->api->wait(worker->handle, &ctx->error));
}

static evtok_status place_range(evt_context *ctx, void *state, size_t task, size_t number) {
    device_sink *self = state;
    evt_device_worker *worker = evt_device_worker_at(self->result->device, number);
    range_rows *range = &self->ranges[task];
    EVT_TRY(evt_device_start(ctx, worker));
    for (size_t column = 0; column < self->result->schema.count; column++) {
        if (self->values[column]) EVT_TRY(fill_values(ctx, self, worker, range, column));
        if (self->offsets[column]) EVT_TRY(fill_offsets(ctx, self, worker, range, column));
    }
    evt_encoded_free(&range->encoded);
    return wait_for(ctx, worker);
}

static evtok_status add_column(evt_context *ctx, device_sink *self, size_t column) {
    const evt_device *device = self->result->device;
    const evt_field *field = &self->result->schema.fields[column];
    size_t n_rows = 0, n_entries = 0;
    for (range_rows *range = self->ranges; range < self->ranges + self->n_ranges; range++) {
        range->first_row = n_rows;
        range->first_entries[column] = n_entries;
        n_rows += range->encoded.rows.count;
        n_entries += evt_rows_entries(&range->encoded.rows, column);
    }
    EVT_TRY(evt_device_table_add(ctx, self->table, &self->values[column], device, field, false,
                                 n_entries));
    if (!evt_field_has_offsets(field)) return EVTOK_OK;
    EVT_TRY(evt_device_table_add(ctx, self->table, &self->offsets[column], device, field, true,
                                 n_rows + 1));
    char *first = self->offsets[column];
    return copy(ctx, evt_device_worker_at(device, 0), EVT_DEVICE_FROM_HOST, &first, &(int64_t){0},
                sizeof(int64_t));
}

static evtok_status finish(evt_context *ctx, evt_sink *sink) {
    device_sink *self = (device_sink *)sink;
    const evt_encode_result *result = self->result;
    evt_device_worker *first = evt_device_worker_at(result->device, 0);
    EVT_TRY(evt_device_start(ctx, first));
    size_t stored[EVT_MAX_FIELDS], count = evt_stored_columns(stored, &result->schema);
    for (size_t i = 0; i < count; i++)
        EVT_TRY(add_column(ctx, self, stored[i]));
    EVT_TRY(wait_for(ctx, first));
    if (self->n_ranges == 0) return EVTOK_OK;
    return evt_job_run(ctx, &(evt_job){self->n_ranges, evt_min(result->n_workers, self->n_ranges),
                                       place_range, self,
                                       .on_caller = evt_runs_on_caller(result->inputs)});
}

static void destroy(evt_sink *sink) {
    device_sink *self = (device_sink *)sink;
    for (size_t i = 0; i < self->n_ranges; i++) {
        evt_encoded_free(&self->ranges[i].encoded);
        evt_buffer_free(&self->ranges[i].kept.bytes);
    }
    evt_free(self);
}

evtok_status evt_device_sink_new(evt_context *ctx, evt_sink **out, const evt_encode_result *result,
                                 const evt_partitions *partitions, evtok_device_table **table) {
    size_t n_ranges = evt_count_ranges(partitions);
    size_t size = n_ranges * sizeof(range_rows) + result->n_workers * sizeof(void *);
    device_sink *self = evt_alloc_zeroed(ctx, 1, sizeof *self + size);
    *out = (evt_sink *)self;
    if (!self) return EVTOK_NO_MEMORY;
    self->sink = (evt_sink){.writer = {.rows_for = rows_for, .n_views = 1},
                            .begin_range = begin_range,
                            .end_range = end_range,
                            .finish = finish,
                            .destroy = destroy};
    self->result = result;
    self->current = (range_rows **)(self->ranges + n_ranges);
    self->n_ranges = n_ranges;
    self->table = *table = evt_device_table_new(ctx);
    return self->table ? EVTOK_OK : EVTOK_NO_MEMORY;
}
