#include "dataset/picker.h"

#include "dataset/history.h"
#include "dataset/ipc/borrow.h"
#include "store/backend.h"
#include "store/path.h"

/* Runs are in no order of ids, and a giant history takes less memory if it is read whole. */
static bool may_pick(const evt_context *ctx, const evtok_dataset *dataset,
                     const evt_shard_entry *entry, size_t group) {
    const evt_manifest *manifest = &dataset->manifest;
    return !manifest->foreign && !manifest->long_entity && !entry->run &&
           evt_shard_has_byte_checksums(entry) && !evt_path_is_uri(dataset->path) &&
           entry->groups[group].counts.tokens < EVT_GIANT_GROUP_TOKENS &&
           (manifest->format == EVTOK_ARROW || evt_backend_of(ctx).decompress);
}

static const evt_rows *ids_of(const evt_picker *self) {
    return self->borrowed.schema ? &self->borrowed : &self->ids;
}

static evtok_status read_ids(evt_context *ctx, evt_picker *self) {
    const evtok_dataset *dataset = self->shard.dataset;
    if (dataset->manifest.format == EVTOK_ARROW)
        return evt_ipc_borrow(ctx, &self->borrowed, &dataset->schema, self->shard.bytes,
                              self->group);
    size_t count = (size_t)self->shard.entry->groups[self->group].counts.entities;
    EVT_TRY(evt_rows_begin(ctx, &self->ids, &dataset->id_schema));
    self->ids.count = count;
    return evt_row_reader_read(ctx, &self->parquet, &self->ids, EVT_ENTITY_ID, 0, count);
}

evtok_status evt_picker_open(evt_context *ctx, evt_picker *out, bool *usable,
                             const evtok_dataset *dataset, size_t shard, size_t group) {
    const evt_shard_entry *entry = &dataset->manifest.shards[shard];
    *usable = may_pick(ctx, dataset, entry, group);
    if (!*usable) return EVTOK_OK;
    out->group = group;
    EVT_TRY(evt_shard_map(ctx, &out->shard, dataset, shard));
    evt_mapping file = out->shard.bytes;
    *usable = (int64_t)file.size == entry->size &&
              (dataset->manifest.format == EVTOK_ARROW ||
               evt_row_reader_open(&out->parquet, (evt_str){file.data, file.size}, group,
                                   dataset->schema.count));
    if (!*usable) return EVTOK_OK;
    int64_t start = group > 0 ? entry->groups[group - 1].end : 0;
    evt_mapping_expect(file, (size_t)start, (size_t)(entry->groups[group].end - start));
    EVT_TRY(evt_shard_check_bytes(ctx, &out->shard, group));
    return evt_shard_locate(ctx, read_ids(ctx, out), &out->shard, group);
}

bool evt_picker_find(const evt_picker *picker, size_t *row, evt_entity entity) {
    const evt_rows *ids = ids_of(picker);
    for (size_t low = 0, high = ids->count; low < high;) {
        *row = low + (high - low) / 2;
        int order = evt_entity_compare(evt_history_entity(ids, *row), entity);
        if (order == 0) return true;
        if (order < 0) {
            low = *row + 1;
        } else {
            high = *row;
        }
    }
    return false;
}

static evtok_status read_row(evt_context *ctx, evt_rows *rows, evt_picker *self, size_t row) {
    if (self->borrowed.schema) return evt_rows_copy_row(ctx, rows, &self->borrowed, row);
    size_t count = 0;
    const void *id = evt_rows_cell(&self->ids, EVT_ENTITY_ID, row, &count);
    evt_values *ids = &rows->columns[EVT_ENTITY_ID];
    EVT_TRY(rows->schema->fields[EVT_ENTITY_ID].type == EVT_UTF8
                ? evt_values_add_string(ctx, ids, (evt_str){id, count})
                : evt_buffer_append(ctx, &ids->values, id, sizeof(int64_t)));
    for (size_t column = EVT_ENTITY_ID + 1; column < rows->schema->count; column++)
        EVT_TRY(evt_row_reader_read(ctx, &self->parquet, rows, column, row, 1));
    rows->count = 1;
    return EVTOK_OK;
}

evtok_status evt_picker_read(evt_context *ctx, evt_rows *rows, evt_picker *picker, size_t row) {
    EVT_TRY(evt_rows_begin(ctx, rows, &picker->shard.dataset->schema));
    evtok_status status = read_row(ctx, rows, picker, row);
    if (status == EVTOK_OK) status = evt_histories_check(ctx, rows);
    return evt_shard_locate(ctx, status, &picker->shard, picker->group);
}

void evt_picker_close(const evt_context *ctx, evt_picker *picker) {
    evt_row_reader_free(&picker->parquet);
    evt_rows_free(&picker->ids);
    evt_shard_close(ctx, &picker->shard);
    *picker = (evt_picker){0};
}
