#include "read/cells/bands.h"

#include "arrow/flat.h"
#include "arrow/stream.h"
#include "read/plan/footprint.h"
#include "store/backend.h"

/* Arrow's own buffers end in as many spare bytes. */
#define PADDING 64

typedef struct {
    uint64_t offset;
    size_t size;
    int64_t rows;
} stored_batch;

struct evt_bands {
    evt_scratch *scratch;
    EVT_BUFFER_OF(struct ArrowSchema) schemas; /* One for each band. */
    EVT_BUFFER_OF(stored_batch) batches;       /* Band by band. */
    size_t n_batches, next;                    /* Of one band. */
    struct ArrowSchema joined;
};

static evtok_status store_batch(evt_context *ctx, evt_bands *self, const struct ArrowSchema *schema,
                                const struct ArrowArray *batch, evt_buffer *flat) {
    flat->size = 0;
    EVT_TRY(evt_array_flatten(ctx, flat, schema, batch));
    stored_batch stored = {evt_scratch_claim(self->scratch, flat->size), flat->size, batch->length};
    EVT_TRY(evt_scratch_write(ctx, self->scratch, stored.offset, flat->data, flat->size));
    return EVT_APPEND(ctx, self->batches, stored);
}

static evtok_status store_band(evt_context *ctx, evt_bands *self, struct ArrowArrayStream *stream,
                               const char *path, evt_buffer *flat) {
    struct ArrowSchema *schema = EVT_EXTEND(ctx, self->schemas, 1);
    if (!schema) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_stream_schema(ctx, stream, schema, path));
    for (;;) {
        struct ArrowArray batch;
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_stream_next(ctx, stream, &batch, path));
        if (!batch.release) return EVTOK_OK;
        evtok_status status =
            batch.length > 0 ? store_batch(ctx, self, schema, &batch, flat) : EVTOK_OK;
        evt_array_release(&batch);
        EVT_TRY(status);
    }
}

/* A reader's caller has set a band's size aside. A column that takes more is a band by itself. */
static evtok_status read_band(evt_context *ctx, evt_bands *self, const evt_file *file,
                              const evtok_table *table, const evtok_table_request *band,
                              size_t size) {
    size_t excess = size - evt_min(size, evt_band_size(ctx));
    if (evt_memory_reserve(ctx, excess) != EVTOK_OK) {
        return EVT_FAIL(ctx, EVTOK_NO_MEMORY,
                        "reading the column '%s' of '%s' takes about %s, more than the memory cap "
                        "leaves; raise --memory, or write the file with smaller row groups",
                        table->schema->children[band->columns[0]]->name, file->path,
                        evt_size(size).text);
    }
    struct ArrowArrayStream stream = {0};
    evt_buffer flat = {0};
    evtok_status status = evt_backend_read_table(ctx, &stream, table, file->path, band);
    if (status == EVTOK_OK) status = store_band(ctx, self, &stream, file->path, &flat);
    evt_stream_release(&stream);
    evt_buffer_free(&flat);
    evt_memory_release(ctx, excess);
    return status;
}

static evtok_status join_schemas(evt_context *ctx, evt_bands *self, const evt_file *file,
                                 size_t n_columns) {
    size_t n_bands = EVT_N_ITEMS(self->schemas), count = 0;
    self->n_batches = EVT_N_ITEMS(self->batches) / n_bands;
    bool alike = self->n_batches * n_bands == EVT_N_ITEMS(self->batches);
    for (size_t i = self->n_batches; alike && i < EVT_N_ITEMS(self->batches); i++)
        alike = self->batches.data[i].rows == self->batches.data[i - self->n_batches].rows;
    for (size_t band = 0; band < n_bands; band++)
        count += (size_t)self->schemas.data[band].n_children;
    if (!alike || count != n_columns) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "cannot read '%s': the columns of a row group differ in their rows",
                        file->path);
    }
    struct ArrowSchema **children = (struct ArrowSchema **)evt_alloc(ctx, count, sizeof(void *));
    if (!children) return EVTOK_NO_MEMORY;
    self->joined =
        (struct ArrowSchema){.format = "+s", .n_children = (int64_t)count, .children = children};
    for (size_t band = 0; band < n_bands; band++) {
        for (int64_t i = 0; i < self->schemas.data[band].n_children; i++)
            *children++ = self->schemas.data[band].children[i];
    }
    return EVTOK_OK;
}

evtok_status evt_bands_read(evt_context *ctx, evt_bands **out, const evt_file *file,
                            const evtok_table *table, const evtok_table_request *request,
                            const evt_scratch *beside) {
    evt_bands *self = *out = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_scratch_new(ctx, &self->scratch, evt_scratch_folder(beside)));
    evtok_table_request band = *request;
    band.dictionaries = 0; /* Each batch would bring its own copy of them. */
    for (int64_t first = 0; first < request->n_columns; first += band.n_columns) {
        size_t size = 0;
        band.columns = request->columns + first;
        for (band.n_columns = 0; first + band.n_columns < request->n_columns; band.n_columns++) {
            size_t added = evt_column_reader_size(file, table, band.columns[band.n_columns]);
            if (band.n_columns > 0 && size + added > evt_band_size(ctx)) break;
            size += added;
        }
        EVT_TRY(read_band(ctx, self, file, table, &band, size));
    }
    return join_schemas(ctx, self, file, (size_t)request->n_columns);
}

const struct ArrowSchema *evt_bands_schema(const evt_bands *bands) {
    return &bands->joined;
}

static void release_batch(struct ArrowArray *batch) {
    evt_free(batch->private_data);
    batch->release = NULL;
}

evtok_status evt_bands_next(evt_context *ctx, evt_bands *bands, struct ArrowArray *out) {
    *out = (struct ArrowArray){0};
    if (bands->next == bands->n_batches) return EVTOK_OK;
    const stored_batch *first = bands->batches.data + bands->next++;
    size_t n_bands = EVT_N_ITEMS(bands->schemas), n_columns = (size_t)bands->joined.n_children;
    size_t head = (1 + n_columns) * sizeof(uint64_t), size = head;
    for (size_t band = 0; band < n_bands; band++)
        size += first[band * bands->n_batches].size;
    /* The batch's one buffer, which is NULL, and its children come before the bands. */
    char *memory = evt_alloc(ctx, size + PADDING, 1);
    if (!memory) return EVTOK_NO_MEMORY;
    const void **buffers = (const void **)memory;
    struct ArrowArray **children = (struct ArrowArray **)(buffers + 1);
    buffers[0] = NULL;
    struct ArrowArray batch = {.length = first->rows,
                               .n_buffers = 1,
                               .n_children = (int64_t)n_columns,
                               .buffers = buffers,
                               .children = children,
                               .release = release_batch,
                               .private_data = memory};
    char *next = memory + head;
    for (size_t band = 0; band < n_bands; band++) {
        const stored_batch *stored = &first[band * bands->n_batches];
        evtok_status status =
            evt_scratch_read(ctx, bands->scratch, stored->offset, next, stored->size);
        if (status != EVTOK_OK) {
            evt_free(memory);
            return status;
        }
        const struct ArrowArray *part = evt_array_restore(&next);
        for (int64_t i = 0; i < part->n_children; i++)
            *children++ = part->children[i];
    }
    *out = batch;
    return EVTOK_OK;
}

void evt_bands_free(evt_bands *bands) {
    if (!bands) return;
    for (size_t i = 0; i < EVT_N_ITEMS(bands->schemas); i++)
        evt_schema_release(&bands->schemas.data[i]);
    evt_buffer_free(&bands->schemas.bytes);
    evt_buffer_free(&bands->batches.bytes);
    evt_free((void *)bands->joined.children);
    evt_scratch_free(bands->scratch);
    evt_free(bands);
}
