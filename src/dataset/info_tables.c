#include "dataset/info_tables.h"

#include <stdio.h>

#include "dataset/periods.h"
#include "text/grid.h"

static evt_grid begin_table(evt_text *text, const char *heading, size_t n_columns) {
    evt_text_printf(text, "\n%s\n", heading);
    return (evt_grid){.ctx = text->ctx, .n_columns = n_columns, .indent = 2};
}

static void grid_name(evt_grid *grid, const char *name) {
    evt_grid_text(grid, evt_str_of(name));
}

static void write_splits(evt_text *text, const evt_manifest *manifest) {
    static const char *const TITLES[] = {"split", "histories", "events", "tokens", "files", "size"};
    evt_grid grid = begin_table(text, "Splits", sizeof TITLES / sizeof *TITLES);
    evt_grid_titles(&grid, TITLES);
    for (size_t i = 0; i < manifest->n_splits; i++) {
        const evt_split_entry *split = &manifest->splits[i];
        int64_t files = 0;
        uint64_t size = 0;
        for (size_t shard = 0; shard < manifest->n_shards; shard++) {
            if (manifest->shards[shard].split != i) continue;
            if (evt_manifest_repeats_file(manifest, shard, true)) continue;
            files++;
            size += (uint64_t)manifest->shards[shard].size;
        }
        grid_name(&grid, split->name);
        evt_grid_count(&grid, split->counts.entities);
        evt_grid_count(&grid, split->counts.events);
        evt_grid_count(&grid, split->counts.tokens);
        evt_grid_count(&grid, files);
        evt_grid_number(&grid, evt_size(size).text);
    }
    evt_grid_write(&grid, text);
}

/* The skew is how many times the mean the largest shard has. */
static void grid_balance(evt_grid *grid, const evt_manifest *manifest, size_t split) {
    int64_t files = 0, least = INT64_MAX, most = 0, total = manifest->splits[split].counts.tokens;
    for (size_t i = 0; i < manifest->n_shards; i++) {
        if (manifest->shards[i].split != split) continue;
        int64_t tokens = evt_shard_counts(&manifest->shards[i]).tokens;
        least = tokens < least ? tokens : least;
        most = tokens > most ? tokens : most;
        files++;
    }
    if (total == 0) return;
    int64_t hundredths = (int64_t)(100 * evt_share(most, total) * (double)files + 0.5);
    char skew[2 * sizeof(evt_short_text)];
    (void)snprintf(skew, sizeof skew, "%s.%02d", evt_count(hundredths / 100).text,
                   (int)(hundredths % 100));
    grid_name(grid, manifest->splits[split].name);
    evt_grid_count(grid, least);
    evt_grid_count(grid, (int64_t)(evt_share(total, files) + 0.5));
    evt_grid_count(grid, most);
    evt_grid_number(grid, skew);
}

static void write_balance(evt_text *text, const evt_manifest *manifest) {
    static const char *const TITLES[] = {"split", "smallest", "mean", "largest", "skew"};
    bool several = false; /* The manifest lists a split's shards together. */
    for (size_t i = 1; i < manifest->n_shards; i++)
        several |= manifest->shards[i].split == manifest->shards[i - 1].split;
    if (!several || evt_manifest_counts(manifest).tokens == 0) return;
    evt_grid grid = begin_table(text, "Shards, in tokens", EVT_COUNT_OF(TITLES));
    evt_grid_titles(&grid, TITLES);
    for (size_t i = 0; i < manifest->n_splits; i++)
        grid_balance(&grid, manifest, i);
    evt_grid_write(&grid, text);
}

static void write_periods(evt_text *text, const evt_manifest *manifest) {
    static const char *const TITLES[] = {"split", "own events", "period"};
    evt_grid grid = begin_table(text, "Periods (the other tables count a split's context too)",
                                sizeof TITLES / sizeof *TITLES);
    evt_grid_titles(&grid, TITLES);
    for (size_t i = 0; i < manifest->n_splits; i++) {
        const evt_split_entry *split = &manifest->splits[i];
        grid_name(&grid, split->name);
        evt_grid_count(&grid, split->own_events);
        grid_name(&grid, evt_describe_period(&split->period).text);
    }
    evt_grid_write(&grid, text);
}

/* Each reason takes a line, and the first shares it with the source's counts. */
static void grid_row_counts(evt_grid *grid, const evt_row_counts *source) {
    grid_name(grid, source->name);
    evt_grid_count(grid, source->read);
    evt_grid_count(grid, source->kept);
    size_t blanks = 0;
    for (int reason = 0; reason < EVT_REASONS; reason++) {
        if (source->left_out[reason] == 0) continue;
        for (size_t i = 0; i < blanks; i++)
            grid_name(grid, "");
        evt_grid_count(grid, source->left_out[reason]);
        grid_name(grid, evt_reason_wording((evt_reason)reason)->phrase);
        blanks = grid->n_columns - 2;
    }
    if (blanks > 0) return;
    evt_grid_count(grid, 0);
    grid_name(grid, "");
}

static void write_row_counts(evt_text *text, const evt_manifest *manifest) {
    static const char *const TITLES[] = {"source", "read", "kept", "left out", ""};
    evt_grid grid = begin_table(text, "Rows", sizeof TITLES / sizeof *TITLES);
    evt_grid_titles(&grid, TITLES);
    for (size_t i = 0; i < manifest->n_sources; i++)
        grid_row_counts(&grid, &manifest->sources[i]);
    evt_grid_write(&grid, text);
}

static void write_cells(evt_text *text, const evt_manifest *manifest) {
    static const char *const TITLES[] = {"source", "column", "cells", ""};
    int64_t count = 0;
    for (size_t i = 0; i < manifest->n_sources; i++)
        count += manifest->sources[i].n_cells;
    if (count == 0) return;

    evt_grid grid = begin_table(text, "Cells", sizeof TITLES / sizeof *TITLES);
    evt_grid_titles(&grid, TITLES);
    for (size_t i = 0; i < manifest->n_sources; i++) {
        const evt_row_counts *source = &manifest->sources[i];
        for (int64_t j = 0; j < source->n_cells; j++) {
            grid_name(&grid, source->name);
            grid_name(&grid, source->cells[j].column);
            evt_grid_count(&grid, source->cells[j].count);
            grid_name(&grid, evt_cell_event_wording(source->cells[j].event)->phrase);
        }
    }
    evt_grid_write(&grid, text);
}

/* A table with a column for each split, after the first. */
static evt_grid begin_split_table(evt_text *text, const evt_manifest *manifest, const char *heading,
                                  const char *first_title) {
    evt_grid grid = begin_table(text, heading, 1 + manifest->n_splits);
    grid_name(&grid, first_title);
    for (size_t i = 0; i < manifest->n_splits; i++)
        grid_name(&grid, manifest->splits[i].name);
    return grid;
}

static void write_rates(evt_text *text, const evt_manifest *manifest, const char *heading,
                        double (*rate)(const evt_field_counts *)) {
    if (manifest->n_fields == 0) return;
    evt_grid grid = begin_split_table(text, manifest, heading, "field");
    for (size_t field = 0; field < manifest->n_fields; field++) {
        grid_name(&grid, manifest->fields[field]);
        for (size_t i = 0; i < manifest->n_splits; i++) {
            const evt_field_counts *counts = &manifest->splits[i].field_counts[field];
            evt_grid_number(&grid, counts->cells > 0 ? evt_percent(rate(counts)).text : "-");
        }
    }
    evt_grid_write(&grid, text);
}

/* In `stream` an empty cell is no value of any field, so a table of zeros would mislead. */
static bool any_missing(const evt_manifest *manifest) {
    for (size_t i = 0; i < manifest->n_splits; i++) {
        for (size_t field = 0; field < manifest->n_fields; field++) {
            if (manifest->splits[i].field_counts[field].missing > 0) return true;
        }
    }
    return false;
}

static bool any_backed_off(const evt_manifest *manifest) {
    for (size_t i = 0; i < manifest->n_splits; i++) {
        for (size_t field = 0; field < manifest->n_fields; field++) {
            if (manifest->splits[i].field_counts[field].backed_off > 0) return true;
        }
    }
    return false;
}

static void write_unseen(evt_text *text, const evt_manifest *manifest) {
    static const char *const TITLES[] = {"split", "tokens", "share"};
    evt_grid grid = begin_table(text, "Tokens that train lacks", sizeof TITLES / sizeof *TITLES);
    evt_grid_titles(&grid, TITLES);
    for (size_t i = 1; i < manifest->n_splits; i++) {
        const evt_split_entry *split = &manifest->splits[i];
        grid_name(&grid, split->name);
        evt_grid_count(&grid, split->unseen_tokens);
        evt_grid_number(&grid,
                        split->counts.tokens > 0 ? evt_percent(evt_unseen_share(split)).text : "-");
    }
    evt_grid_write(&grid, text);
}

static void grid_bin(evt_grid *grid, const evt_manifest *manifest, size_t bin) {
    bool used = false;
    for (size_t i = 0; i < manifest->n_splits; i++) {
        if (manifest->splits[i].lengths.bins[bin] > 0) used = true;
    }
    if (!used) return;

    char range[2 * sizeof(evt_short_text) + sizeof " to "];
    int64_t end = INT64_C(1) << bin;
    (void)snprintf(range, sizeof range, "%s to %s", evt_count(end / 2).text,
                   evt_count(end - 1).text);
    grid_name(grid, bin < 2 ? evt_count(end / 2).text : range);
    for (size_t i = 0; i < manifest->n_splits; i++) {
        evt_grid_count(grid, manifest->splits[i].lengths.bins[bin]);
    }
}

static void write_lengths(evt_text *text, const evt_manifest *manifest) {
    if (evt_manifest_counts(manifest).entities == 0) return;
    evt_grid grid = begin_split_table(text, manifest, "Histories by length", "events");
    for (size_t bin = 0; bin < EVT_LENGTH_BINS; bin++)
        grid_bin(&grid, manifest, bin);
    evt_grid_write(&grid, text);

    static const char *const TITLES[] = {"split", "shortest", "mean", "longest"};
    grid = begin_table(text, "Lengths, in events", sizeof TITLES / sizeof *TITLES);
    evt_grid_titles(&grid, TITLES);
    for (size_t i = 0; i < manifest->n_splits; i++) {
        const evt_split_entry *split = &manifest->splits[i];
        if (split->counts.entities == 0) continue;
        int64_t tenths =
            (int64_t)(10 * evt_share(split->counts.events, split->counts.entities) + 0.5);
        char mean[2 * sizeof(evt_short_text)];
        (void)snprintf(mean, sizeof mean, "%s.%d", evt_count(tenths / 10).text, (int)(tenths % 10));
        grid_name(&grid, split->name);
        evt_grid_count(&grid, split->lengths.min);
        evt_grid_number(&grid, mean);
        evt_grid_count(&grid, split->lengths.max);
    }
    evt_grid_write(&grid, text);
}

static void write_view(evt_text *text, const evt_manifest *manifest, const evt_view_entry *entry) {
    evt_split_entry splits[EVT_MAX_SPLITS];
    for (size_t i = 0; i < manifest->n_splits; i++) {
        splits[i] = entry->splits[i];
        splits[i].name = manifest->splits[i].name;
    }
    evt_counts counts = evt_view_counts(entry);
    evt_text_put(text, "\nView ");
    evt_text_add_shown(text, evt_str_of(entry->view.name));
    if (entry->view.kind) {
        evt_text_put(text, ", by ");
        evt_text_add_shown(text, evt_str_of(entry->view.kind));
    }
    evt_text_put(text, ": ");
    evt_text_add_counted(text, counts.entities, "history with ", "histories with ");
    evt_text_add_counted(text, counts.events, "event\n", "events\n");
    write_lengths(text, &(evt_manifest){.splits = splits, .n_splits = manifest->n_splits});
}

void evt_info_write_tables(evt_text *text, const evt_manifest *manifest) {
    write_splits(text, manifest);
    if (manifest->split_kind != EVT_BY_ENTITY) write_periods(text, manifest);
    if (manifest->n_views == 0) write_balance(text, manifest);
    if (!manifest->foreign) write_row_counts(text, manifest);
    write_cells(text, manifest);
    if (any_missing(manifest)) write_rates(text, manifest, "Missing values", evt_missing_rate);
    write_rates(text, manifest, "Unknown values", evt_unknown_rate);
    if (any_backed_off(manifest))
        write_rates(text, manifest, "Values that took an ancestor", evt_back_off_rate);
    if (manifest->counts_unseen) write_unseen(text, manifest);
    if (manifest->n_views == 0) write_lengths(text, manifest);
    for (size_t i = 0; i < manifest->n_views; i++)
        write_view(text, manifest, &manifest->views[i]);
}

void evt_info_write_held_back(evt_text *text, const evtok_tokenizer *tokenizer) {
    const evt_held_back *held = &tokenizer->held_back;
    if (held->fields.count == 0) return;
    evt_grid grid = begin_table(text, "Held back by min_entities", 1 + EVT_HELD_KINDS);
    grid_name(&grid, "field");
    for (evt_held_kind kind = 0; kind < EVT_HELD_KINDS; kind++)
        grid_name(&grid, evt_held_names[kind]);
    for (uint32_t i = 0; i < held->fields.count; i++) {
        evt_grid_text(&grid, evt_table_key(&held->fields, i));
        for (evt_held_kind kind = 0; kind < EVT_HELD_KINDS; kind++)
            evt_grid_count(&grid, held->counts.data[i].of[kind]);
    }
    evt_grid_write(&grid, text);
}
