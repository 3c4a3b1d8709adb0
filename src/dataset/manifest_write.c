/* A manifest as JSON. */
#include "arrow/stored_ids.h"
#include "dataset/manifest_updates.h"
#include "store/object_store.h"

/* The years 0 to 9999, which are those that can be read back. */
#define FIRST_TIME (-719528 * EVT_DAY)
#define LAST_TIME (2932897 * EVT_DAY - 1)

static void put_hex(evt_json *json, const char *key, uint64_t value) {
    evt_json_put_string(json, key, evt_hex(value).text);
}

void evt_put_counts(evt_json *json, evt_counts counts) {
    evt_json_put_int(json, "entities", counts.entities);
    evt_json_put_int(json, "events", counts.events);
    evt_json_put_int(json, "tokens", counts.tokens);
}

/* A zone's offset can carry a cut-off such as 9999-12-31 into the next year. */
static void put_cut_off(evt_json *json, const char *key, int64_t time) {
    evt_json_key(json, key);
    if (time == INT64_MAX) {
        evt_json_null(json);
        return;
    }
    if (time < FIRST_TIME) time = FIRST_TIME;
    if (time > LAST_TIME) time = LAST_TIME;
    evt_json_time(json, time);
}

static void put_lengths(evt_json *json, const evt_lengths *lengths) {
    size_t n_bins = EVT_LENGTH_BINS;
    while (n_bins > 0 && lengths->bins[n_bins - 1] == 0)
        n_bins--;

    evt_json_key(json, "lengths");
    evt_json_open_inline(json, '{');
    evt_json_put_int(json, "min", lengths->min);
    evt_json_put_int(json, "max", lengths->max);
    evt_json_key(json, "bins");
    evt_json_open(json, '[');
    for (size_t i = 0; i < n_bins; i++)
        evt_json_int(json, lengths->bins[i]);
    evt_json_close(json, ']');
    evt_json_close(json, '}');
}

static void put_field_counts(evt_json *json, const char *field, const evt_field_counts *counts) {
    evt_json_key(json, field);
    evt_json_open_inline(json, '{');
    evt_json_put_int(json, "cells", counts->cells);
    evt_json_put_int(json, "missing", counts->missing);
    evt_json_put_int(json, "unknown", counts->unknown);
    if (counts->backed_off > 0) evt_json_put_int(json, "backed_off", counts->backed_off);
    evt_json_key(json, "unknown_rate");
    evt_json_double(json,
                    counts->cells > 0 ? (double)counts->unknown / (double)counts->cells : 0.0);
    evt_json_close(json, '}');
}

static void put_period(evt_json *json, evt_split_kind kind, const evt_split_entry *split) {
    evt_json_key(json, "period");
    evt_json_open_inline(json, '{');
    if (kind == EVT_BY_TIME) {
        int64_t after = split->period.after;
        put_cut_off(json, "after", after == EVT_NO_TIME ? INT64_MAX : after);
        put_cut_off(json, "until", split->period.until);
    } else {
        evt_json_put_int(json, "last", split->period.last);
        evt_json_put_int(json, "later", split->period.later);
    }
    evt_json_put_int(json, "events", split->own_events);
    evt_json_close(json, '}');
}

static void put_split(evt_json *json, const evt_manifest *manifest, const evt_split_entry *split) {
    evt_json_key(json, split->name);
    evt_json_open(json, '{');
    evt_put_counts(json, split->counts);
    if (manifest->split_kind != EVT_BY_ENTITY) put_period(json, manifest->split_kind, split);
    put_lengths(json, &split->lengths);
    evt_json_key(json, "fields");
    evt_json_open(json, '{');
    for (size_t i = 0; i < manifest->n_fields; i++) {
        put_field_counts(json, manifest->fields[i], &split->field_counts[i]);
    }
    evt_json_close(json, '}');
    evt_json_close(json, '}');
}

static void put_unseen(evt_json *json, const evt_manifest *manifest) {
    evt_json_key(json, "unseen_tokens");
    evt_json_open_inline(json, '{');
    for (size_t i = 1; i < manifest->n_splits; i++)
        evt_json_put_int(json, manifest->splits[i].name, manifest->splits[i].unseen_tokens);
    evt_json_close(json, '}');
}

/* All the counts of one column go under its first. */
static void put_column_cells(evt_json *json, const evt_row_counts *source, int64_t first) {
    const char *column = source->cells[first].column;
    for (int64_t i = 0; i < first; i++) {
        if (strcmp(source->cells[i].column, column) == 0) return;
    }
    evt_json_key(json, column);
    evt_json_open(json, '{');
    for (int64_t i = first; i < source->n_cells; i++) {
        const evt_cell_count *cell = &source->cells[i];
        if (strcmp(cell->column, column) != 0) continue;
        evt_json_put_int(json, evt_cell_event_wording(cell->event)->key, cell->count);
    }
    evt_json_close(json, '}');
}

static void write_source(evt_json *json, const evt_row_counts *source) {
    evt_json_open(json, '{');
    evt_json_put_string(json, "name", source->name);
    evt_json_put_int(json, "rows_read", source->read);
    evt_json_put_int(json, "rows_kept", source->kept);

    evt_json_key(json, "left_out");
    evt_json_open_inline(json, '{');
    for (int reason = 0; reason < EVT_REASONS; reason++) {
        if (source->left_out[reason] == 0) continue;
        const char *key = evt_reason_wording((evt_reason)reason)->key;
        evt_json_put_int(json, key, source->left_out[reason]);
    }
    evt_json_close(json, '}');

    evt_json_key(json, "cells");
    evt_json_open_inline(json, '{');
    for (int64_t i = 0; i < source->n_cells; i++)
        put_column_cells(json, source, i);
    evt_json_close(json, '}');
    evt_json_close(json, '}');
}

static void write_group(evt_json *json, const evt_group_entry *group,
                        const evt_shard_entry *shard) {
    evt_json_open_inline(json, '{');
    evt_put_counts(json, group->counts);
    if (group->peaks.known) {
        evt_json_put_int(json, "event_peak", group->peaks.event);
        evt_json_put_int(json, "profile_peak", group->peaks.profile);
    }
    if (shard->run) {
        evt_json_put_int(json, "first_code", (int64_t)group->first_hash);
        evt_json_put_int(json, "last_code", (int64_t)group->last_hash);
    } else {
        put_hex(json, "first_hash", group->first_hash);
        put_hex(json, "last_hash", group->last_hash);
    }
    if (group->end > 0) evt_json_put_int(json, "end", group->end);
    put_hex(json, "checksum", group->checksum);
    evt_json_close(json, '}');
}

static void write_shard(evt_json *json, const evt_manifest *manifest,
                        const evt_shard_entry *shard) {
    evt_json_open(json, '{');
    evt_json_put_string(json, "path", shard->path);
    evt_json_put_string(json, "view", shard->view);
    evt_json_put_string(json, "split", manifest->splits[shard->split].name);
    if (shard->run) evt_json_put_string(json, "run", shard->run);
    evt_json_put_int(json, "bytes", shard->size);
    put_hex(json, evt_shard_has_byte_checksums(shard) ? "footer_checksum" : "checksum",
            shard->checksum);
    evt_put_counts(json, evt_shard_counts(shard));
    evt_json_key(json, "row_groups");
    evt_json_open(json, '[');
    for (size_t i = 0; i < shard->n_groups; i++)
        write_group(json, &shard->groups[i], shard);
    evt_json_close(json, ']');
    evt_json_close(json, '}');
}

static void put_view(evt_json *json, const evt_manifest *manifest, const evt_view_entry *entry) {
    evt_json_key(json, entry->view.name);
    evt_json_open(json, '{');
    if (entry->view.kind) evt_json_put_string(json, "kind", entry->view.kind);
    if (entry->view.chunk > 0) evt_json_put_int(json, "chunk", entry->view.chunk);
    evt_json_key(json, "splits");
    evt_json_open(json, '{');
    for (size_t i = 0; i < manifest->n_splits; i++) {
        evt_json_key(json, manifest->splits[i].name);
        evt_json_open_inline(json, '{');
        evt_put_counts(json, entry->splits[i].counts);
        put_lengths(json, &entry->splits[i].lengths);
        evt_json_close(json, '}');
    }
    evt_json_close(json, '}');
    evt_json_close(json, '}');
}

static void put_views_and_files(evt_json *json, const evt_manifest *manifest) {
    evt_json_put_string(json, "split_by", manifest->split_by_entity ? "entity" : "run");
    evt_json_key(json, "views");
    evt_json_open(json, '{');
    for (size_t i = 0; i < manifest->n_views; i++)
        put_view(json, manifest, &manifest->views[i]);
    evt_json_close(json, '}');

    evt_json_key(json, "metadata");
    evt_json_open(json, '[');
    for (size_t i = 0; i < manifest->n_files; i++) {
        const evt_file_entry *file = &manifest->files[i];
        evt_json_open_inline(json, '{');
        evt_json_put_string(json, "path", file->path);
        evt_json_put_int(json, "bytes", file->size);
        put_hex(json, "checksum", file->checksum);
        evt_json_close(json, '}');
    }
    evt_json_close(json, ']');
}

static void put_head(evt_json *json, const evt_manifest *manifest) {
    evt_json_put_string(json, "format", EVT_DATASET_FORMAT);
    evt_json_put_int(json, "format_version", EVT_FORMAT_VERSION);
    evt_json_put_string(json, "scheme", manifest->scheme);
    evt_json_put_string(json, "file_format", evt_table_format_name(manifest->format));
    evt_json_put_string(json, "layout", manifest->long_entity ? "long" : "history");
    if (manifest->long_entity) evt_json_put_string(json, "entity_column", manifest->long_entity);
    if (manifest->long_id_type) evt_json_put_string(json, "id_type", manifest->long_id_type->name);
    evt_json_put_string(json, "entity_type",
                        manifest->id_type == EVT_ID_INT64 ? "int64" : "string");
    evt_json_put_unsigned(json, "seed", manifest->seed);
    put_cut_off(json, "until", manifest->until);
    put_cut_off(json, "fit_until", manifest->fit_until);
    if (manifest->span.known) {
        /* A day could be someone's date of birth. */
        evt_json_put_int(json, "first_year", evt_year_of(manifest->span.first));
        evt_json_put_int(json, "last_year", evt_year_of(manifest->span.last));
    }
    if (manifest->split_kind != EVT_BY_ENTITY)
        evt_json_put_string(json, "split_by",
                            manifest->split_kind == EVT_BY_TIME ? "time" : "last");
    put_hex(json, "checksum", evt_manifest_checksum(manifest));
    put_hex(json, "tokenizer_checksum", manifest->tokenizer_checksum);
    if (manifest->card_checksum != 0) put_hex(json, "card_checksum", manifest->card_checksum);
    if (manifest->commit) evt_json_put_string(json, EVT_COMMIT_KEY, manifest->commit);
    evt_put_counts(json, evt_manifest_counts(manifest));
}

void evt_manifest_write(evt_text *text, const evt_manifest *manifest) {
    evt_json json = {.text = text};
    evt_json_open(&json, '{');
    put_head(&json, manifest);

    evt_json_key(&json, "splits");
    evt_json_open(&json, '{');
    for (size_t i = 0; i < manifest->n_splits; i++) {
        put_split(&json, manifest, &manifest->splits[i]);
    }
    evt_json_close(&json, '}');

    if (manifest->counts_unseen) put_unseen(&json, manifest);
    if (manifest->n_views > 0) put_views_and_files(&json, manifest);

    evt_json_key(&json, "sources");
    evt_json_open(&json, '[');
    for (size_t i = 0; i < manifest->n_sources; i++)
        write_source(&json, &manifest->sources[i]);
    evt_json_close(&json, ']');

    evt_manifest_write_updates(&json, manifest);

    evt_json_key(&json, "shards");
    evt_json_open(&json, '[');
    for (size_t i = 0; i < manifest->n_shards; i++) {
        write_shard(&json, manifest, &manifest->shards[i]);
    }
    evt_json_close(&json, ']');
    evt_json_close(&json, '}');
}
