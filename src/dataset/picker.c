#include "dataset/picker.h"

#include <math.h>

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
    if (dataset->manifest.format != EVTOK_ARROW) return EVTOK_OK;
    return evt_shard_locate(ctx, evt_ipc_borrow(ctx, &out->borrowed, &dataset->schema, file, group),
                            &out->shard, group);
}

/* If the entity is absent, *row is where it would be. */
static bool search(const evt_rows *ids, size_t *row, evt_entity entity) {
    size_t low = 0;
    for (size_t high = ids->count; low < high;) {
        *row = low + (high - low) / 2;
        int order = evt_entity_compare(evt_history_entity(ids, *row), entity);
        if (order == 0) return true;
        if (order < 0) {
            low = *row + 1;
        } else {
            high = *row;
        }
    }
    *row = low;
    return false;
}

static evtok_status read_ids(evt_context *ctx, evt_picker *self, size_t first, size_t end) {
    EVT_TRY(evt_rows_begin(ctx, &self->ids, &self->shard.dataset->id_schema));
    self->first_id = first;
    self->ids.count = end - first;
    return evt_shard_locate(
        ctx,
        evt_row_reader_read(ctx, &self->parquet, &self->ids, EVT_ENTITY_ID, first, end - first),
        &self->shard, self->group);
}

/* Hashes are spread evenly, so an entity's tells its row to within a few times the root of their
 * number. Only where the ids around there leave it in doubt are all of them read. */
evtok_status evt_picker_find(evt_context *ctx, evt_picker *picker, bool *found, size_t *row,
                             evt_entity entity) {
    if (picker->borrowed.schema) {
        *found = search(&picker->borrowed, row, entity);
        return EVTOK_OK;
    }
    const evt_group_entry *entry = &picker->shard.entry->groups[picker->group];
    size_t count = (size_t)entry->counts.entities, margin = 64 + 2 * (size_t)sqrt((double)count);
    double share = (double)(entity.hash - entry->first_hash) /
                   ((double)(entry->last_hash - entry->first_hash) + 1);
    size_t guess = (size_t)(fmin(share, 1) * (double)count);
    size_t first = guess - evt_min(guess, margin), end = evt_min(guess + margin, count);
    EVT_TRY(read_ids(ctx, picker, first, end));
    *found = search(&picker->ids, row, entity);
    if (!*found && ((*row == 0 && first > 0) || (first + *row == end && end < count))) {
        EVT_TRY(read_ids(ctx, picker, 0, count));
        *found = search(&picker->ids, row, entity);
    }
    *row += picker->first_id;
    return EVTOK_OK;
}

static evtok_status read_row(evt_context *ctx, evt_rows *rows, evt_picker *self, size_t row) {
    if (self->borrowed.schema) return evt_rows_copy_row(ctx, rows, &self->borrowed, row);
    size_t count = 0;
    const void *id = evt_rows_cell(&self->ids, EVT_ENTITY_ID, row - self->first_id, &count);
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
