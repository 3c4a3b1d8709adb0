/* Reading a shard's row groups, and checking them against the manifest. */
#include "arrow/import.h"
#include "arrow/stream.h"
#include "dataset/dataset.h"
#include "dataset/history.h"
#include "dataset/ipc/borrow.h"
#include "dataset/parquet/group_reader.h"
#include "store/backend.h"
#include "store/path.h"

#define UNKNOWN_BATCH_ROWS 65536

static evtok_status find_file(evt_context *ctx, evt_shard *out, const evtok_dataset *dataset,
                              size_t shard) {
    *out = (evt_shard){.dataset = dataset, .entry = &dataset->manifest.shards[shard]};
    out->path = evt_path_join(ctx, &out->arena, dataset->path, out->entry->path);
    if (!out->path) return EVTOK_NO_MEMORY;
    return evt_check_file_size(ctx, "shard", out->path, out->entry->size);
}

/* A file that vanishes after it was found is damage too, and must not read as an absent entity. */
static evtok_status as_damage(evtok_status status) {
    return status == EVTOK_NOT_FOUND ? EVTOK_INVALID : status;
}

static evtok_status open_table(evt_context *ctx, evt_shard *shard) {
    const evtok_dataset *dataset = shard->dataset;
    evt_mapping bytes = shard->bytes;
    EVT_TRY(as_damage(bytes.data ? evt_backend_open_parquet_bytes(ctx, &shard->table, shard->path,
                                                                  bytes.data, bytes.size)
                                 : evt_backend_open_table(ctx, &shard->table, shard->path,
                                                          dataset->manifest.format)));
    if (evt_import_check(ctx, &dataset->stored_schema, shard->table.schema) != EVTOK_OK) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "the shard '%s' has the wrong columns: %s", shard->path,
                        ctx->error.message);
    }
    if (!shard->entry->groups || shard->table.n_groups == (int64_t)shard->entry->n_groups)
        return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "the shard '%s' has %s row groups, but the manifest has %zu", shard->path,
                    evt_count(shard->table.n_groups).text, shard->entry->n_groups);
}

evtok_status evt_shard_open(evt_context *ctx, evt_shard *out, const evtok_dataset *dataset,
                            size_t shard) {
    EVT_TRY(find_file(ctx, out, dataset, shard));
    if (evt_shard_has_byte_checksums(out->entry))
        EVT_TRY(as_damage(evt_shard_check_footer(ctx, out)));
    return open_table(ctx, out);
}

evtok_status evt_shard_open_checked(evt_context *ctx, evt_shard *out, const evtok_dataset *dataset,
                                    size_t shard) {
    EVT_TRY(find_file(ctx, out, dataset, shard));
    if (!dataset->manifest.foreign) EVT_TRY(as_damage(evt_shard_check_footer(ctx, out)));
    return open_table(ctx, out);
}

evtok_status evt_shard_map(evt_context *ctx, evt_shard *out, const evtok_dataset *dataset,
                           size_t shard) {
    EVT_TRY(find_file(ctx, out, dataset, shard));
    EVT_TRY(as_damage(evt_map_file(ctx, &out->bytes, out->path)));
    return evt_shard_check_footer(ctx, out);
}

void evt_shard_close(const evt_context *ctx, evt_shard *shard) {
    evt_backend_close_table(ctx, &shard->table);
    evt_unmap(&shard->bytes);
    evt_arena_free(&shard->arena);
    *shard = (evt_shard){0};
}

evtok_status evt_shard_locate(evt_context *ctx, evtok_status status, const evt_shard *shard,
                              size_t group) {
    if (status != EVTOK_INVALID) return status;
    return EVT_FAIL(ctx, status, "'%s', row group %zu: %s", shard->path, group, ctx->error.message);
}

/* Another tool's row group may also hold other runs, which the entry does not count. */
static bool has_row_counts(const evt_shard *shard) {
    return shard->entry->groups && !shard->dataset->manifest.foreign;
}

static int64_t stored_rows(const evt_shard *shard, size_t group) {
    if (!has_row_counts(shard)) return INT32_MAX;
    evt_counts counts = shard->entry->groups[group].counts;
    return shard->dataset->manifest.long_entity ? counts.tokens : counts.entities;
}

/* It stops early once there are more rows than there should be. */
static evtok_status import_batches(evt_context *ctx, evt_rows *rows, const evt_shard *shard,
                                   size_t group, struct ArrowArrayStream *stream,
                                   const struct ArrowSchema *layout) {
    EVT_TRY(evt_shard_locate(ctx, evt_import_check(ctx, rows->schema, layout), shard, group));
    while ((int64_t)rows->count <= stored_rows(shard, group)) {
        struct ArrowArray batch = {0};
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_stream_next(ctx, stream, &batch, shard->path));
        if (!batch.release) break;
        evtok_status status = evt_import_append(ctx, rows, layout, &batch);
        evt_array_release(&batch);
        EVT_TRY(evt_shard_locate(ctx, status, shard, group));
    }
    return EVTOK_OK;
}

/* The file's columns that `schema` has, in rising order. Returns how many. */
static size_t list_columns(int32_t *columns, const evt_schema *schema,
                           const struct ArrowSchema *layout) {
    size_t count = 0;
    for (size_t i = 0; i < schema->count; i++) {
        if (evt_is_unread(schema, i) || schema->fields[i].copy_of) continue;
        int32_t place = (int32_t)evt_import_place(schema, i, layout);
        size_t at = count++;
        for (; at > 0 && columns[at - 1] > place; at--)
            columns[at] = columns[at - 1];
        columns[at] = place;
    }
    return count;
}

/* `schema` has some of the file's columns. */
static evtok_status import_columns(evt_context *ctx, evt_rows *rows, const evt_shard *shard,
                                   size_t group, const evt_schema *schema) {
    int32_t columns[EVT_MAX_FIELDS];
    size_t n_columns = list_columns(columns, schema, shard->table.schema);
    const evtok_table_request request = {
        .first_group = (int64_t)group,
        .n_groups = 1,
        .columns = columns,
        .n_columns = (int64_t)n_columns,
        .batch_rows = has_row_counts(shard) && stored_rows(shard, group) > 0
                          ? stored_rows(shard, group)
                          : UNKNOWN_BATCH_ROWS,
    };
    EVT_TRY(evt_rows_begin(ctx, rows, schema));

    struct ArrowArrayStream stream = {0};
    struct ArrowSchema layout = {0};
    evtok_status status =
        evt_backend_read_table(ctx, &stream, &shard->table, shard->path, &request);
    if (status == EVTOK_OK) status = evt_stream_schema(ctx, &stream, &layout, shard->path);
    if (status == EVTOK_OK) status = import_batches(ctx, rows, shard, group, &stream, &layout);
    evt_schema_release(&layout);
    evt_stream_release(&stream);
    return as_damage(status);
}

/* `part` is working space. */
static evtok_status import_each_column(evt_context *ctx, evt_rows *rows, evt_rows *part,
                                       const evt_shard *shard, size_t group,
                                       const evt_schema *schema) {
    EVT_TRY(evt_rows_begin(ctx, rows, schema));
    evt_schema single = *schema;
    for (size_t i = 0; i < schema->count; i++) {
        if (evt_is_unread(schema, i)) continue;
        size_t original = schema->fields[i].copy_of ? schema->fields[i].copy_of : i;
        single.unread = ~(UINT32_C(1) << i | UINT32_C(1) << original);
        EVT_TRY(import_columns(ctx, part, shard, group, &single));
        if (rows->count > 0 && rows->count != part->count) {
            evt_set_error(ctx, "its columns differ in length");
            return evt_shard_locate(ctx, EVTOK_INVALID, shard, group);
        }
        evt_values spare = rows->columns[i];
        rows->columns[i] = part->columns[i];
        part->columns[i] = spare;
        rows->count = part->count;
    }
    return EVTOK_OK;
}

/* A backend takes about twice the size of the columns that it decodes, beside our copy of them. So
 * a giant history is read one column at a time. */
static evtok_status import_all_rows(evt_context *ctx, evt_rows *rows, const evt_shard *shard,
                                    size_t group, const evt_schema *schema) {
    const evt_group_entry *entries = shard->entry->groups;
    if (!entries || entries[group].counts.tokens < EVT_GIANT_GROUP_TOKENS)
        return import_columns(ctx, rows, shard, group, schema);
    evt_rows part = {0};
    evtok_status status = import_each_column(ctx, rows, &part, shard, group, schema);
    evt_rows_free(&part);
    return status;
}

static evtok_status keep_run(evt_context *ctx, evt_rows *rows, const char *run) {
    evt_rows kept = {0};
    evtok_status status = evt_rows_begin(ctx, &kept, rows->schema);
    for (size_t row = 0; status == EVTOK_OK && row < rows->count; row++) {
        if (evt_str_is(evt_history_run(rows, row), run))
            status = evt_rows_copy_row(ctx, &kept, rows, row);
    }
    evt_rows_free(rows);
    *rows = kept;
    return status;
}

/* Another tool's file has an entry for each of its runs, and each entry gives only that run. */
static evtok_status import_group(evt_context *ctx, evt_rows *rows, const evt_shard *shard,
                                 size_t group, const evt_schema *schema) {
    const evt_shard_entry *entry = shard->entry;
    if (!shard->dataset->manifest.foreign || !entry->run)
        return import_all_rows(ctx, rows, shard, group, schema);
    int64_t own_rows = entry->groups[group].counts.entities;
    if (own_rows == 0) return evt_rows_begin(ctx, rows, schema);
    EVT_TRY(import_all_rows(ctx, rows, shard, group, schema));
    return (int64_t)rows->count == own_rows ? EVTOK_OK : keep_run(ctx, rows, entry->run);
}

static evtok_status check_run(evt_context *ctx, const evt_rows *rows, const char *run) {
    for (size_t row = 0; row < rows->count; row++) {
        evt_str other = evt_history_run(rows, row);
        if (evt_str_is(other, run)) continue;
        return EVT_FAIL(
            ctx, EVTOK_INVALID,
            "row %zu is of the run '%.*s', but a file holds one run, and this one is of '%s'", row,
            evt_str_shown(other), other.data, run);
    }
    return EVTOK_OK;
}

/* The ids have passed their own check. */
static evtok_status check_extent(evt_context *ctx, const evt_rows *rows, const evt_shard *shard,
                                 size_t group) {
    if (shard->entry->run) EVT_TRY(check_run(ctx, rows, shard->entry->run));
    if (!shard->entry->groups) return EVTOK_OK;
    const evt_group_entry *entry = &shard->entry->groups[group];
    if ((int64_t)rows->count != entry->counts.entities) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "it does not hold the manifest's %s histories",
                        evt_count(entry->counts.entities).text);
    }
    if (shard->dataset->manifest.foreign) return EVTOK_OK;
    if (evt_history_key(rows, 0).hash < entry->first_hash ||
        evt_history_key(rows, rows->count - 1).hash > entry->last_hash) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "its entities are not within the manifest's hash range");
    }
    return EVTOK_OK;
}

static evtok_status check_group(evt_context *ctx, const evt_rows *rows, const evt_rows *stored,
                                const evt_shard *shard, size_t group) {
    const evt_group_entry *entry = &shard->entry->groups[group];
    bool foreign = shard->dataset->manifest.foreign;
    EVT_TRY(foreign ? evt_histories_check_each(ctx, rows) : evt_histories_check(ctx, rows));
    EVT_TRY(check_extent(ctx, rows, shard, group));
    if (rows->count == 0 || rows->schema->unread) return EVTOK_OK;
    evt_group_entry found;
    evt_group_entry_of(&found, rows);
    if (!evt_counts_equal(found.counts, entry->counts)) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "it holds %s events and %s tokens, but the manifest has %s and %s",
                        evt_count(found.counts.events).text, evt_count(found.counts.tokens).text,
                        evt_count(entry->counts.events).text, evt_count(entry->counts.tokens).text);
    }
    if (foreign || evt_shard_has_byte_checksums(shard->entry)) return EVTOK_OK;
    found.checksum = evt_rows_checksum(stored);
    if (found.checksum == entry->checksum) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "its values were altered: their checksum is %s, but the manifest has %s",
                    evt_hex(found.checksum).text, evt_hex(entry->checksum).text);
}

static evtok_status read_long(evt_context *ctx, evt_rows *rows, evt_rows *flat,
                              const evt_shard *shard, size_t group) {
    const evtok_dataset *dataset = shard->dataset;
    EVT_TRY(import_group(ctx, flat, shard, group, &dataset->stored_schema));
    EVT_TRY(evt_rows_begin(ctx, rows, &dataset->schema));
    evtok_status status = evt_tokenizer_gather(ctx, dataset->tokenizer, flat, rows);
    if (status == EVTOK_OK) status = check_group(ctx, rows, flat, shard, group);
    return evt_shard_locate(ctx, status, shard, group);
}

evtok_status evt_shard_read(evt_context *ctx, evt_rows *rows, const evt_shard *shard,
                            size_t group) {
    EVT_TRY(as_damage(evt_shard_check_bytes(ctx, shard, group)));
    if (shard->dataset->manifest.long_entity) {
        evt_rows flat = {0};
        evtok_status status = read_long(ctx, rows, &flat, shard, group);
        evt_rows_free(&flat);
        return status;
    }
    EVT_TRY(import_group(ctx, rows, shard, group, &shard->dataset->schema));
    evtok_status status = check_group(ctx, rows, rows, shard, group);
    return evt_shard_locate(ctx, status, shard, group);
}

evtok_status evt_shard_read_to_copy(evt_context *ctx, evt_rows *rows, evt_rows *flat,
                                    const evt_shard *shard, size_t group) {
    const evtok_dataset *dataset = shard->dataset;
    const evt_patterns *patterns = &dataset->manifest.patterns;
    EVT_TRY(as_damage(evt_shard_check_bytes(ctx, shard, group)));
    if (dataset->manifest.long_entity) return read_long(ctx, rows, flat, shard, group);
    evt_schema decoded = dataset->schema;
    decoded.unread = evt_patterns_columns(patterns, &decoded);
    evtok_status status = import_group(ctx, rows, shard, group, &decoded);
    if (status == EVTOK_OK)
        status = evt_shard_locate(ctx, check_group(ctx, rows, rows, shard, group), shard, group);
    rows->schema = &dataset->schema;
    EVT_TRY(status);
    return evt_shard_locate(ctx, evt_patterns_lay_out(ctx, patterns, rows), shard, group);
}

evtok_status evt_shard_read_ids(evt_context *ctx, evt_rows *rows, const evt_shard *shard,
                                size_t group) {
    return evt_shard_read_heads(ctx, rows, shard, group, &shard->dataset->id_schema);
}

evtok_status evt_shard_read_heads(evt_context *ctx, evt_rows *rows, const evt_shard *shard,
                                  size_t group, const evt_schema *schema) {
    if (shard->dataset->manifest.long_entity) return evt_shard_read(ctx, rows, shard, group);
    EVT_TRY(import_group(ctx, rows, shard, group, schema));
    evtok_status status = evt_histories_check_ids(ctx, rows, !shard->dataset->manifest.foreign);
    if (status == EVTOK_OK) status = check_extent(ctx, rows, shard, group);
    return evt_shard_locate(ctx, status, shard, group);
}

/* Fetch a row group and the footer once, both to check them and to decode them. If the
 * backend lacks a callback for that, nothing is done. */
static evtok_status fetch_group(evt_context *ctx, evt_shard *shard, size_t group, bool in_place) {
    const evt_shard_entry *entry = shard->entry;
    evtok_backend backend = evt_backend_of(ctx);
    bool can_decode = in_place || (shard->dataset->manifest.format == EVTOK_PARQUET &&
                                   backend.open_parquet_bytes);
    if (!can_decode || !backend.seek_input) return EVTOK_OK;
    const int64_t ranges[] = {group > 0 ? entry->groups[group - 1].end : 0,
                              entry->groups[group].end, entry->groups[entry->n_groups - 1].end,
                              entry->size};
    return as_damage(evt_map_ranges(ctx, &shard->bytes, shard->path, entry->size, ranges));
}

/* Whether the library can decode a row group by itself, once it has the bytes. That is several
 * times as quick, but a giant history takes less memory through the backend. */
static bool may_decode(const evt_context *ctx, const evt_shard *shard, size_t group) {
    const evt_manifest *manifest = &shard->dataset->manifest;
    const evt_group_entry *entry = &shard->entry->groups[group];
    return manifest->format == EVTOK_PARQUET && !manifest->long_entity &&
           evt_shard_has_byte_checksums(shard->entry) && evt_backend_of(ctx).decompress &&
           entry->counts.tokens < EVT_GIANT_GROUP_TOKENS &&
           entry->counts.events < EVT_GIANT_GROUP_TOKENS;
}

/* Decode a row group, by the library if it can, and else by the backend. */
static evtok_status decode_group(evt_context *ctx, evt_rows *rows, evt_shard *shard, size_t group,
                                 const evt_schema *schema) {
    evt_row_reader file = {0};
    size_t stored[EVT_MAX_FIELDS], n_columns = evt_stored_columns(stored, schema);
    if (shard->bytes.data && may_decode(ctx, shard, group) &&
        evt_row_reader_open(&file, (evt_str){shard->bytes.data, shard->bytes.size}, group,
                            n_columns)) {
        EVT_TRY(evt_rows_begin(ctx, rows, schema));
        size_t count = (size_t)shard->entry->groups[group].counts.entities;
        return evt_shard_locate(ctx, evt_read_whole_group(ctx, rows, &file, count), shard, group);
    }
    if (!shard->table.handle) EVT_TRY(open_table(ctx, shard));
    return import_group(ctx, rows, shard, group, schema);
}

static evtok_status hold_group(evt_context *ctx, evt_held_group *out, evt_shard *shard,
                               const evt_schema *schema, size_t group) {
    const evt_manifest *manifest = &shard->dataset->manifest;
    bool in_place = manifest->format == EVTOK_ARROW && !manifest->long_entity;
    bool whole = !schema->unread || manifest->long_entity, local = !evt_path_is_uri(shard->path);
    if (local && in_place) EVT_TRY(as_damage(evt_map_file(ctx, &shard->bytes, shard->path)));
    if (evt_shard_has_byte_checksums(shard->entry) && (local || whole)) {
        if (!local || may_decode(ctx, shard, group))
            EVT_TRY(fetch_group(ctx, shard, group, in_place));
        EVT_TRY(as_damage(evt_shard_check_footer(ctx, shard)));
    }

    if (in_place && shard->bytes.data) {
        evt_rows rows;
        EVT_TRY(evt_shard_locate(ctx, evt_ipc_borrow(ctx, &rows, schema, shard->bytes, group),
                                 shard, group));
        if (whole) EVT_TRY(evt_shard_check_bytes(ctx, shard, group));
        evt_rows_free(&out->rows);
        out->rows = rows;
        out->mapping = shard->bytes;
        shard->bytes = (evt_mapping){0};
    } else {
        if (manifest->long_entity) {
            EVT_TRY(open_table(ctx, shard));
            return evt_shard_read(ctx, &out->rows, shard, group);
        }
        if (whole) EVT_TRY(as_damage(evt_shard_check_bytes(ctx, shard, group)));
        EVT_TRY(decode_group(ctx, &out->rows, shard, group, schema));
    }
    return evt_shard_locate(ctx, check_group(ctx, &out->rows, &out->rows, shard, group), shard,
                            group);
}

evtok_status evt_dataset_hold_group(evt_context *ctx, evt_held_group *out,
                                    const evtok_dataset *dataset, const evt_schema *schema,
                                    size_t shard, size_t group) {
    evt_held_group_release(out, true);
    evt_shard file;
    evtok_status status = find_file(ctx, &file, dataset, shard);
    if (status == EVTOK_OK) status = hold_group(ctx, out, &file, schema, group);
    evt_shard_close(ctx, &file);
    return status;
}

static evtok_status check_sizes(evt_context *ctx, const evt_rows *rows, evt_counts stated) {
    evt_counts found = {0};
    for (size_t row = 0; row < rows->count; row++) {
        evt_counts own = {1, evt_history_int(rows, EVT_LENGTH, row),
                          evt_history_int(rows, EVT_N_TOKENS, row)};
        if ((uint64_t)(own.events | own.tokens) <= INT32_MAX) evt_counts_add(&found, own);
    }
    if ((int64_t)rows->count == stated.entities && evt_counts_equal(found, stated)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "the sizes of its histories are not the manifest's");
}

evtok_status evt_dataset_hold_sizes(evt_context *ctx, evt_held_group *out, evt_shard *file,
                                    const evtok_dataset *dataset, size_t shard, size_t group) {
    const evt_schema *schema = &dataset->size_schema;
    bool is_arrow = dataset->manifest.format == EVTOK_ARROW;
    evt_held_group_release(out, true);
    if (file->entry != &dataset->manifest.shards[shard]) {
        evt_shard_close(ctx, file);
        EVT_TRY(find_file(ctx, file, dataset, shard));
        bool maps =
            !evt_path_is_uri(file->path) &&
            (is_arrow || (may_decode(ctx, file, group) && evt_backend_of(ctx).open_parquet_bytes));
        if (maps) EVT_TRY(as_damage(evt_map_file(ctx, &file->bytes, file->path)));
        if (evt_shard_has_byte_checksums(file->entry))
            EVT_TRY(as_damage(evt_shard_check_footer(ctx, file)));
    }
    if (is_arrow && file->bytes.data) {
        evt_rows mapped;
        EVT_TRY(evt_shard_locate(ctx, evt_ipc_borrow(ctx, &mapped, schema, file->bytes, group),
                                 file, group));
        EVT_TRY(evt_rows_begin(ctx, &out->rows, schema));
        for (size_t i = EVT_LENGTH; i <= EVT_N_TOKENS; i++) {
            evt_buffer sizes = mapped.columns[i].values;
            EVT_TRY(evt_buffer_append(ctx, &out->rows.columns[i].values, sizes.data, sizes.size));
        }
        out->rows.count = mapped.count;
    } else {
        EVT_TRY(decode_group(ctx, &out->rows, file, group, schema));
    }
    return evt_shard_locate(ctx, check_sizes(ctx, &out->rows, file->entry->groups[group].counts),
                            file, group);
}

void evt_held_group_release(evt_held_group *held, bool keep_memory) {
    if (held->mapping.data) held->rows = (evt_rows){0};
    evt_unmap(&held->mapping);
    if (!keep_memory) evt_rows_free(&held->rows);
    evt_buffer_free(&held->index);
}
