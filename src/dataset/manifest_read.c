/* A manifest from JSON. */
#include "arrow/stored_ids.h"
#include "dataset/manifest_entry.h"
#include "dataset/manifest_updates.h"
#include "scheme/tokenizer_file.h"
#include "store/object_store.h"

typedef struct {
    evt_context *ctx;
    evt_arena *arena;
    evt_manifest *manifest;
} parser;

static int64_t new_year(int64_t year) {
    return evt_date_to_days((evt_date){(int32_t)year, 1, 1}) * EVT_DAY;
}

static evtok_status read_years(evt_context *ctx, evt_time_span *out, const evt_node *root) {
    int64_t first = 0, last = 0;
    EVT_TRY(evt_need_count(ctx, &first, root, "first_year"));
    EVT_TRY(evt_need_count(ctx, &last, root, "last_year"));
    if (first > last || last > 9999)
        return evt_entry_refuse(ctx, evt_node_get(root, "last_year"), "is not a possible year");
    *out = (evt_time_span){new_year(first), new_year(last + 1) - 1, true};
    return EVTOK_OK;
}

static evtok_status read_times(evt_context *ctx, evt_manifest *manifest, const evt_node *root) {
    EVT_TRY(evt_need_cut_off(ctx, &manifest->until, root, "until"));
    EVT_TRY(evt_need_cut_off(ctx, &manifest->fit_until, root, "fit_until"));
    if (evt_node_get(root, "first_year")) EVT_TRY(read_years(ctx, &manifest->span, root));
    if (evt_node_get(root, "views") || !evt_node_get(root, "split_by")) return EVTOK_OK;
    bool by_last = false;
    EVT_TRY(evt_need_choice(ctx, &by_last, root, "split_by", "time", "last"));
    manifest->split_kind = by_last ? EVT_BY_LAST : EVT_BY_TIME;
    return EVTOK_OK;
}

static evtok_status read_id_type(evt_context *ctx, evt_manifest *manifest, const evt_node *root) {
    if (!evt_node_get(root, "id_type")) return EVTOK_OK;
    const char *name;
    EVT_TRY(evt_need_name(ctx, &name, root, "id_type"));
    manifest->long_id_type = evt_stored_id_type_named(name);
    return manifest->long_id_type ? EVTOK_OK : EVT_FAIL(ctx, EVTOK_INVALID, "'id_type' is unknown");
}

static evtok_status read_head(evt_context *ctx, evt_manifest *manifest, const evt_node *root) {
    bool arrow = false;
    bool string = false;
    EVT_TRY(evt_need_name(ctx, &manifest->scheme, root, "scheme"));
    EVT_TRY(evt_need_choice(ctx, &arrow, root, "file_format", "parquet", "arrow"));
    EVT_TRY(evt_need_choice(ctx, &string, root, "entity_type", "int64", "string"));
    bool flat = false;
    EVT_TRY(evt_need_choice(ctx, &flat, root, "layout", "history", "long"));
    if (flat) EVT_TRY(evt_need_name(ctx, &manifest->long_entity, root, "entity_column"));
    if (flat) EVT_TRY(read_id_type(ctx, manifest, root));
    manifest->format = arrow ? EVTOK_ARROW : EVTOK_PARQUET;
    manifest->id_type = string ? EVT_ID_STRING : EVT_ID_INT64;

    EVT_TRY(evt_need_unsigned(ctx, &manifest->seed, root, "seed"));
    EVT_TRY(read_times(ctx, manifest, root));
    if (evt_node_get(root, "card_checksum"))
        EVT_TRY(evt_need_hex(ctx, &manifest->card_checksum, root, "card_checksum"));
    if (evt_node_get(root, EVT_COMMIT_KEY)) {
        uint64_t id = 0;
        EVT_TRY(evt_need_hex(ctx, &id, root, EVT_COMMIT_KEY));
        EVT_TRY(evt_need_name(ctx, &manifest->commit, root, EVT_COMMIT_KEY));
    }
    return evt_need_hex(ctx, &manifest->tokenizer_checksum, root, "tokenizer_checksum");
}

static evtok_status read_lengths(evt_context *ctx, evt_lengths *out, const evt_node *split) {
    const evt_node *lengths = NULL;
    const evt_node *bins = NULL;
    EVT_TRY(evt_node_need(ctx, &lengths, split, "lengths", EVT_MAP));
    EVT_TRY(evt_need_count(ctx, &out->min, lengths, "min"));
    EVT_TRY(evt_need_count(ctx, &out->max, lengths, "max"));
    EVT_TRY(evt_node_need(ctx, &bins, lengths, "bins", EVT_LIST));
    if (bins->count > EVT_LENGTH_BINS) return evt_entry_refuse(ctx, bins, "has too many entries");
    for (size_t i = 0; i < bins->count; i++) {
        EVT_TRY(evt_entry_count(ctx, &out->bins[i], &bins->items[i]));
    }
    return EVTOK_OK;
}

static evtok_status read_counts(evt_context *ctx, evt_field_counts *out, const evt_node *field) {
    EVT_TRY(evt_need_count(ctx, &out->cells, field, "cells"));
    EVT_TRY(evt_need_count(ctx, &out->missing, field, "missing"));
    EVT_TRY(evt_need_count(ctx, &out->unknown, field, "unknown"));
    out->backed_off = 0;
    if (evt_node_get(field, "backed_off"))
        EVT_TRY(evt_need_count(ctx, &out->backed_off, field, "backed_off"));
    if (out->missing > out->cells || out->unknown > out->cells - out->backed_off) {
        return evt_entry_refuse(ctx, field, "has more missing or unknown cells than cells");
    }
    const evt_node *node = NULL;
    double rate = 0;
    EVT_TRY(evt_node_need(ctx, &node, field, "unknown_rate", EVT_NUMBER));
    double expected = out->cells > 0 ? (double)out->unknown / (double)out->cells : 0.0;
    if (evt_node_double(node, &rate) && rate == expected) return EVTOK_OK;
    return evt_entry_refuse(ctx, node, "does not follow from the counts");
}

/* The first split names the fields, and the others must agree. */
static evtok_status take_field_names(const parser *p, const evt_node *fields) {
    const char **names =
        (const char **)evt_arena_alloc(p->ctx, p->arena, fields->count, sizeof *names);
    if (!names) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < fields->count; i++)
        names[i] = fields->items[i].key.data;
    p->manifest->fields = names;
    p->manifest->n_fields = fields->count;
    return EVTOK_OK;
}

static evtok_status read_period(const parser *p, evt_split_entry *out, const evt_node *split) {
    const evt_node *period = NULL;
    out->period = EVT_WHOLE_PERIOD;
    if (p->manifest->split_kind == EVT_BY_ENTITY) return EVTOK_OK;
    EVT_TRY(evt_node_need(p->ctx, &period, split, "period", EVT_MAP));
    EVT_TRY(evt_need_count(p->ctx, &out->own_events, period, "events"));
    if (p->manifest->split_kind == EVT_BY_LAST) {
        EVT_TRY(evt_need_count(p->ctx, &out->period.last, period, "last"));
        return evt_need_count(p->ctx, &out->period.later, period, "later");
    }
    EVT_TRY(evt_need_cut_off(p->ctx, &out->period.after, period, "after"));
    if (out->period.after == INT64_MAX) out->period.after = EVT_NO_TIME;
    return evt_need_cut_off(p->ctx, &out->period.until, period, "until");
}

static evtok_status read_split(const parser *p, evt_split_entry *out, const evt_node *split) {
    const evt_manifest *manifest = p->manifest;
    const evt_node *fields = NULL;
    out->name = split->key.data;
    EVT_TRY(evt_need_counts(p->ctx, &out->counts, split));
    EVT_TRY(read_period(p, out, split));
    EVT_TRY(read_lengths(p->ctx, &out->lengths, split));
    EVT_TRY(evt_need_maps(p->ctx, &fields, split, "fields", EVT_MAP));
    if (out == manifest->splits) EVT_TRY(take_field_names(p, fields));

    out->field_counts = evt_arena_alloc(p->ctx, p->arena, fields->count, sizeof *out->field_counts);
    if (!out->field_counts) return EVTOK_NO_MEMORY;
    bool same = fields->count == manifest->n_fields;
    for (size_t i = 0; same && i < fields->count; i++) {
        same = evt_str_is(fields->items[i].key, manifest->fields[i]);
        EVT_TRY(read_counts(p->ctx, &out->field_counts[i], &fields->items[i]));
    }
    return same ? EVTOK_OK
                : evt_entry_refuse(p->ctx, fields, "differs from that of the first split");
}

static evtok_status read_splits(const parser *p, const evt_node *root) {
    evt_manifest *manifest = p->manifest;
    const evt_node *splits = NULL;
    EVT_TRY(evt_need_maps(p->ctx, &splits, root, "splits", EVT_MAP));
    if (splits->count == 0 || splits->count > EVT_MAX_SPLITS) {
        return evt_entry_refuse(p->ctx, splits, "has no entry, or too many");
    }
    manifest->splits = evt_arena_alloc(p->ctx, p->arena, splits->count, sizeof *manifest->splits);
    if (!manifest->splits) return EVTOK_NO_MEMORY;
    manifest->n_splits = splits->count;
    for (size_t i = 0; i < splits->count; i++) {
        EVT_TRY(read_split(p, &manifest->splits[i], &splits->items[i]));
    }
    return EVTOK_OK;
}

static evtok_status read_unseen(evt_context *ctx, evt_manifest *manifest, const evt_node *root) {
    const evt_node *counts = NULL;
    EVT_TRY(evt_node_need(ctx, &counts, root, "unseen_tokens", EVT_MAP));
    manifest->counts_unseen = true;
    for (size_t i = 1; i < manifest->n_splits; i++) {
        evt_split_entry *split = &manifest->splits[i];
        EVT_TRY(evt_need_count(ctx, &split->unseen_tokens, counts, split->name));
        if (split->unseen_tokens > split->counts.tokens)
            return evt_entry_refuse(ctx, counts, "has more tokens than a split holds");
    }
    return EVTOK_OK;
}

static evtok_status read_reason(evt_context *ctx, evt_row_counts *out, const evt_node *entry) {
    for (int reason = 0; reason < EVT_REASONS; reason++) {
        if (evt_str_is(entry->key, evt_reason_wording((evt_reason)reason)->key)) {
            return evt_entry_count(ctx, &out->left_out[reason], entry);
        }
    }
    return evt_entry_refuse(ctx, entry, "is not a known reason to leave out a row");
}

static evtok_status read_cell_count(evt_context *ctx, evt_cell_count *out, const evt_node *entry) {
    for (int event = 0; event < EVT_CELL_EVENTS; event++) {
        out->event = (evt_cell_event)event;
        if (evt_str_is(entry->key, evt_cell_event_wording(out->event)->key)) {
            return evt_entry_count(ctx, &out->count, entry);
        }
    }
    return evt_entry_refuse(ctx, entry, "is not a known count of cells");
}

static evtok_status read_cells(const parser *p, evt_row_counts *out, const evt_node *source) {
    const evt_node *columns = NULL;
    EVT_TRY(evt_need_maps(p->ctx, &columns, source, "cells", EVT_MAP));
    size_t count = 0;
    for (size_t i = 0; i < columns->count; i++)
        count += columns->items[i].count;
    out->cells = evt_arena_alloc(p->ctx, p->arena, count, sizeof *out->cells);
    if (!out->cells) return EVTOK_NO_MEMORY;

    for (size_t i = 0; i < columns->count; i++) {
        const evt_node *column = &columns->items[i];
        for (size_t j = 0; j < column->count; j++) {
            evt_cell_count *cell = &out->cells[out->n_cells++];
            cell->column = column->key.data;
            EVT_TRY(read_cell_count(p->ctx, cell, &column->items[j]));
        }
    }
    return EVTOK_OK;
}

static evtok_status read_source(const parser *p, evt_row_counts *out, const evt_node *source) {
    const evt_node *left_out = NULL;
    EVT_TRY(evt_need_name(p->ctx, &out->name, source, "name"));
    EVT_TRY(evt_need_count(p->ctx, &out->read, source, "rows_read"));
    EVT_TRY(evt_need_count(p->ctx, &out->kept, source, "rows_kept"));
    EVT_TRY(evt_node_need(p->ctx, &left_out, source, "left_out", EVT_MAP));
    for (size_t i = 0; i < left_out->count; i++) {
        EVT_TRY(read_reason(p->ctx, out, &left_out->items[i]));
    }
    return read_cells(p, out, source);
}

static evtok_status read_sources(const parser *p, const evt_node *root) {
    evt_manifest *manifest = p->manifest;
    const evt_node *list = NULL;
    EVT_TRY(evt_need_maps(p->ctx, &list, root, "sources", EVT_LIST));
    if (list->count > EVT_MAX_SOURCES)
        return evt_entry_refuse(p->ctx, list, "has too many entries");
    manifest->sources = evt_arena_alloc(p->ctx, p->arena, list->count, sizeof *manifest->sources);
    if (!manifest->sources) return EVTOK_NO_MEMORY;
    manifest->n_sources = list->count;
    for (size_t i = 0; i < list->count; i++) {
        EVT_TRY(read_source(p, &manifest->sources[i], &list->items[i]));
    }
    return EVTOK_OK;
}

/* ---- Runs ---- */

static evtok_status read_view(const parser *p, evt_view_entry *out, const evt_node *view) {
    const evt_node *splits = NULL;
    out->view.name = view->key.data;
    EVT_TRY(evt_node_get(view, "kind") ? evt_need_name(p->ctx, &out->view.kind, view, "kind")
                                       : evt_need_count(p->ctx, &out->view.chunk, view, "chunk"));
    EVT_TRY(evt_node_need(p->ctx, &splits, view, "splits", EVT_MAP));
    for (size_t i = 0; i < p->manifest->n_splits; i++) {
        const evt_node *split = NULL;
        EVT_TRY(evt_node_need(p->ctx, &split, splits, p->manifest->splits[i].name, EVT_MAP));
        EVT_TRY(evt_need_counts(p->ctx, &out->splits[i].counts, split));
        EVT_TRY(read_lengths(p->ctx, &out->splits[i].lengths, split));
    }
    return EVTOK_OK;
}

static evtok_status read_files(const parser *p, const evt_node *root) {
    evt_manifest *manifest = p->manifest;
    const evt_node *list = NULL;
    EVT_TRY(evt_need_maps(p->ctx, &list, root, "metadata", EVT_LIST));
    manifest->files = evt_arena_alloc(p->ctx, p->arena, list->count, sizeof *manifest->files);
    if (!manifest->files) return EVTOK_NO_MEMORY;
    manifest->n_files = list->count;
    for (size_t i = 0; i < list->count; i++) {
        EVT_TRY(evt_need_name(p->ctx, &manifest->files[i].path, &list->items[i], "path"));
        EVT_TRY(evt_need_count(p->ctx, &manifest->files[i].size, &list->items[i], "bytes"));
        EVT_TRY(evt_need_hex(p->ctx, &manifest->files[i].checksum, &list->items[i], "checksum"));
    }
    return EVTOK_OK;
}

static evtok_status read_views(const parser *p, const evt_node *root) {
    evt_manifest *manifest = p->manifest;
    const evt_node *views = NULL;
    EVT_TRY(evt_need_choice(p->ctx, &manifest->split_by_entity, root, "split_by", "run", "entity"));
    EVT_TRY(evt_need_maps(p->ctx, &views, root, "views", EVT_MAP));
    if (views->count == 0 || views->count > EVT_MAX_VIEWS)
        return evt_entry_refuse(p->ctx, views, "has no entry, or too many");
    manifest->views = evt_arena_alloc(p->ctx, p->arena, views->count, sizeof *manifest->views);
    if (!manifest->views) return EVTOK_NO_MEMORY;
    manifest->n_views = views->count;
    for (size_t i = 0; i < views->count; i++)
        EVT_TRY(read_view(p, &manifest->views[i], &views->items[i]));
    return read_files(p, root);
}

static evtok_status read_run_and_view(const parser *p, evt_shard_entry *out,
                                      const evt_node *shard) {
    EVT_TRY(evt_need_name(p->ctx, &out->run, shard, "run"));
    for (out->view_index = 0; out->view_index < p->manifest->n_views; out->view_index++) {
        if (strcmp(p->manifest->views[out->view_index].view.name, out->view) == 0) return EVTOK_OK;
    }
    return evt_entry_refuse(p->ctx, evt_node_get(shard, "view"),
                            "is not one of the dataset's views");
}

/* ---- Shards ---- */

static evtok_status read_extent(evt_context *ctx, evt_group_entry *out, const evt_node *group,
                                const evt_shard_entry *shard) {
    if (!shard->run) {
        EVT_TRY(evt_need_hex(ctx, &out->first_hash, group, "first_hash"));
        return evt_need_hex(ctx, &out->last_hash, group, "last_hash");
    }
    int64_t first = 0, last = 0;
    EVT_TRY(evt_need_count(ctx, &first, group, "first_code"));
    EVT_TRY(evt_need_count(ctx, &last, group, "last_code"));
    out->first_hash = (uint64_t)first;
    out->last_hash = (uint64_t)last;
    return EVTOK_OK;
}

static evtok_status read_peaks(evt_context *ctx, evt_peaks *out, const evt_node *group) {
    *out = (evt_peaks){.known = evt_node_get(group, "event_peak") != NULL};
    if (!out->known) return EVTOK_OK;
    EVT_TRY(evt_need_count(ctx, &out->event, group, "event_peak"));
    return evt_need_count(ctx, &out->profile, group, "profile_peak");
}

static evtok_status read_groups(const parser *p, evt_shard_entry *out, const evt_node *shard) {
    const evt_node *list = NULL;
    EVT_TRY(evt_need_maps(p->ctx, &list, shard, "row_groups", EVT_LIST));
    out->groups = evt_arena_alloc(p->ctx, p->arena, list->count, sizeof *out->groups);
    if (!out->groups) return EVTOK_NO_MEMORY;
    out->n_groups = list->count;
    bool of_bytes = evt_node_get(shard, "footer_checksum") != NULL;
    EVT_TRY(evt_need_hex(p->ctx, &out->checksum, shard, of_bytes ? "footer_checksum" : "checksum"));
    for (size_t i = 0; i < list->count; i++) {
        evt_group_entry *group = &out->groups[i];
        EVT_TRY(evt_need_counts(p->ctx, &group->counts, &list->items[i]));
        EVT_TRY(read_peaks(p->ctx, &group->peaks, &list->items[i]));
        EVT_TRY(read_extent(p->ctx, group, &list->items[i], out));
        EVT_TRY(evt_need_hex(p->ctx, &group->checksum, &list->items[i], "checksum"));
        if (!of_bytes) continue;
        EVT_TRY(evt_need_count(p->ctx, &group->end, &list->items[i], "end"));
        if (group->end <= (i > 0 ? group[-1].end : 0) || group->end >= out->size)
            return EVT_FAIL(p->ctx, EVTOK_INVALID,
                            "the row groups of '%s' do not end in order within its size",
                            out->path);
    }
    return EVTOK_OK;
}

static evtok_status need_split(const parser *p, size_t *out, const evt_node *shard) {
    const evt_node *node = NULL;
    EVT_TRY(evt_node_need(p->ctx, &node, shard, "split", EVT_STRING));
    for (*out = 0; *out < p->manifest->n_splits; (*out)++) {
        if (evt_str_is(node->text, p->manifest->splits[*out].name)) return EVTOK_OK;
    }
    return evt_entry_refuse(p->ctx, node, "is not one of the dataset's splits");
}

static evtok_status read_shard(const parser *p, evt_shard_entry *out, const evt_node *shard) {
    evt_counts stated = {0};
    EVT_TRY(evt_need_name(p->ctx, &out->path, shard, "path"));
    EVT_TRY(evt_need_name(p->ctx, &out->view, shard, "view"));
    if (p->manifest->n_views > 0) EVT_TRY(read_run_and_view(p, out, shard));
    EVT_TRY(need_split(p, &out->split, shard));
    EVT_TRY(evt_need_count(p->ctx, &out->size, shard, "bytes"));
    EVT_TRY(evt_need_counts(p->ctx, &stated, shard));
    EVT_TRY(read_groups(p, out, shard));
    if (evt_counts_equal(stated, evt_shard_counts(out))) return EVTOK_OK;
    return EVT_FAIL(p->ctx, EVTOK_INVALID, "the row groups of '%s' do not add up to its counts",
                    out->path);
}

static evtok_status read_shards(const parser *p, const evt_node *root) {
    evt_manifest *manifest = p->manifest;
    const evt_node *list = NULL;
    EVT_TRY(evt_need_maps(p->ctx, &list, root, "shards", EVT_LIST));
    manifest->shards = evt_arena_alloc(p->ctx, p->arena, list->count, sizeof *manifest->shards);
    if (!manifest->shards) return EVTOK_NO_MEMORY;
    manifest->n_shards = list->count;
    for (size_t i = 0; i < list->count; i++) {
        EVT_TRY(read_shard(p, &manifest->shards[i], &list->items[i]));
    }
    return EVTOK_OK;
}

/* These entries follow from the rest, so the manifest's struct does not keep them. */
static evtok_status check_totals(evt_context *ctx, const evt_manifest *manifest,
                                 const evt_node *root) {
    evt_counts counts = {0};
    uint64_t checksum = 0;
    EVT_TRY(evt_need_counts(ctx, &counts, root));
    EVT_TRY(evt_need_hex(ctx, &checksum, root, "checksum"));
    if (!evt_counts_equal(counts, evt_manifest_counts(manifest))) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "the splits do not add up to the dataset's counts");
    }
    if (checksum != evt_manifest_checksum(manifest)) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "'checksum' does not match the tokenizer and the shards that are listed");
    }
    return EVTOK_OK;
}

evtok_status evt_manifest_parse(evt_context *ctx, evt_manifest *out, evt_arena *arena,
                                evt_str text) {
    const parser p = {ctx, arena, out};
    const evt_node *root = NULL;
    *out = (evt_manifest){0};
    EVT_TRY(evt_json_parse(ctx, &root, arena, text));
    EVT_TRY(evt_check_stored_format(ctx, root, EVT_DATASET_FORMAT));
    EVT_TRY(read_head(ctx, out, root));
    EVT_TRY(read_splits(&p, root));
    if (evt_node_get(root, "unseen_tokens")) EVT_TRY(read_unseen(ctx, out, root));
    if (evt_node_get(root, "views")) EVT_TRY(read_views(&p, root));
    EVT_TRY(read_sources(&p, root));
    EVT_TRY(evt_manifest_read_updates(ctx, out, arena, root));
    EVT_TRY(read_shards(&p, root));
    EVT_TRY(evt_manifest_check(ctx, out));
    return check_totals(ctx, out, root);
}
