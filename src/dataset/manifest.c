/* Filling in a manifest's entries, and what follows from them. */
#include "dataset/manifest.h"

#include "dataset/history.h"

/* With this many entities on average, a step of hashes is all but never empty. */
#define ENTITIES_PER_STEP 32

static int64_t add_saturating(int64_t a, int64_t b) {
    return b > INT64_MAX - a ? INT64_MAX : a + b;
}

void evt_counts_add(evt_counts *sum, evt_counts part) {
    sum->entities = add_saturating(sum->entities, part.entities);
    sum->events = add_saturating(sum->events, part.events);
    sum->tokens = add_saturating(sum->tokens, part.tokens);
}

evt_counts evt_counts_less(evt_counts whole, evt_counts part) {
    return (evt_counts){whole.entities - part.entities, whole.events - part.events,
                        whole.tokens - part.tokens};
}

bool evt_counts_equal(evt_counts a, evt_counts b) {
    return a.entities == b.entities && a.events == b.events && a.tokens == b.tokens;
}

evt_counts evt_shard_counts(const evt_shard_entry *shard) {
    evt_counts sum = {0};
    for (size_t i = 0; i < shard->n_groups; i++)
        evt_counts_add(&sum, shard->groups[i].counts);
    return sum;
}

evt_counts evt_view_counts(const evt_view_entry *view) {
    evt_counts sum = {0};
    for (size_t i = 0; i < EVT_MAX_SPLITS; i++)
        evt_counts_add(&sum, view->splits[i].counts);
    return sum;
}

evt_counts evt_manifest_counts(const evt_manifest *manifest) {
    evt_counts sum = {0};
    for (size_t i = 0; i < manifest->n_splits; i++) {
        evt_counts_add(&sum, manifest->splits[i].counts);
    }
    return sum;
}

int evt_file_entry_order(const void *a, const void *b) {
    return strcmp(((const evt_file_entry *)a)->path, ((const evt_file_entry *)b)->path);
}

const char *evt_table_format_name(evtok_table_format format) {
    return format == EVTOK_ARROW ? "arrow" : "parquet";
}

bool evt_table_format_matches(evtok_table_format format, const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot + 1, evt_table_format_name(format)) == 0;
}

bool evt_manifest_repeats_file(const evt_manifest *manifest, size_t shard, bool in_split) {
    const evt_shard_entry *shards = manifest->shards;
    for (size_t i = shard; i > 0 && strcmp(shards[i - 1].path, shards[shard].path) == 0; i--) {
        if (!in_split || shards[i - 1].split == shards[shard].split) return true;
    }
    return false;
}

int64_t evt_manifest_count_files(const evt_manifest *manifest, uint64_t *size) {
    int64_t count = 0;
    *size = 0;
    for (size_t i = 0; i < manifest->n_shards; i++) {
        if (evt_manifest_repeats_file(manifest, i, false)) continue;
        *size += (uint64_t)manifest->shards[i].size;
        count++;
    }
    return count;
}

bool evt_manifest_starts_view(const evt_manifest *manifest, size_t shard) {
    for (size_t i = shard; i > 0; i--) {
        if (strcmp(manifest->shards[i - 1].view, manifest->shards[shard].view) == 0) return false;
    }
    return true;
}

static void checksum_number(evt_checksum *checksum, uint64_t number) {
    uint8_t bytes[8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(number >> (8 * i));
    evt_checksum_add(checksum, bytes, sizeof bytes);
}

static void checksum_name(evt_checksum *checksum, const char *name) {
    evt_checksum_add(checksum, name, strlen(name) + 1);
}

uint64_t evt_manifest_checksum(const evt_manifest *manifest) {
    evt_checksum checksum;
    evt_checksum_begin(&checksum);
    checksum_number(&checksum, manifest->tokenizer_checksum);
    for (size_t i = 0; i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        checksum_name(&checksum, shard->view);
        checksum_name(&checksum, manifest->splits[shard->split].name);
        for (size_t group = 0; group < shard->n_groups; group++) {
            checksum_number(&checksum, shard->groups[group].checksum);
        }
    }
    for (size_t i = 0; i < manifest->n_files; i++) {
        checksum_name(&checksum, manifest->files[i].path);
        checksum_number(&checksum, manifest->files[i].checksum);
    }
    for (size_t i = 0; manifest->split_kind != EVT_BY_ENTITY && i < manifest->n_splits; i++) {
        checksum_number(&checksum, (uint64_t)manifest->splits[i].period.after);
        checksum_number(&checksum, (uint64_t)manifest->splits[i].period.last);
    }
    return evt_checksum_value(&checksum);
}

/* The place value of a length's second digit. */
static int64_t rounding_unit(int64_t length) {
    int64_t unit = 1;
    for (; length >= 100; length /= 10)
        unit *= 10;
    return unit;
}

static int64_t rounded_up(int64_t length) {
    int64_t unit = rounding_unit(length);
    return add_saturating(length, (unit - length % unit) % unit);
}

evt_lengths evt_lengths_rounded(evt_lengths lengths) {
    lengths.min -= lengths.min % rounding_unit(lengths.min);
    lengths.max = rounded_up(lengths.max);
    return lengths;
}

evt_peaks evt_peaks_rounded(evt_peaks peaks) {
    return (evt_peaks){peaks.known, rounded_up(peaks.event), rounded_up(peaks.profile)};
}

/* Call this before the counts take in the new histories. */
static void widen_lengths(evt_split_entry *split, int64_t min, int64_t max) {
    if (split->counts.entities == 0 || min < split->lengths.min) split->lengths.min = min;
    if (max > split->lengths.max) split->lengths.max = max;
}

void evt_split_entry_merge(evt_split_entry *split, const evt_split_entry *part) {
    if (part->counts.entities == 0) return;
    widen_lengths(split, part->lengths.min, part->lengths.max);
    for (size_t i = 0; i < EVT_LENGTH_BINS; i++)
        split->lengths.bins[i] += part->lengths.bins[i];
    evt_counts_add(&split->counts, part->counts);
    split->own_events = add_saturating(split->own_events, part->own_events);
}

void evt_manifest_sum_views(evt_manifest *manifest) {
    for (size_t i = 0; i < manifest->n_splits; i++) {
        evt_split_entry sum = {manifest->splits[i].name,
                               .field_counts = manifest->splits[i].field_counts};
        for (size_t view = 0; view < manifest->n_views; view++)
            evt_split_entry_merge(&sum, &manifest->views[view].splits[i]);
        sum.counts.events = manifest->splits[i].counts.events;
        manifest->splits[i] = sum;
    }
}

evt_counts evt_counts_of_row(const evt_rows *rows, size_t row) {
    return (evt_counts){1, evt_history_int(rows, EVT_LENGTH, row),
                        evt_history_int(rows, EVT_N_TOKENS, row)};
}

static size_t length_bin(int64_t length) {
    size_t bin = 0;
    for (; length > 0 && bin < EVT_LENGTH_BINS - 1; length /= 2)
        bin++;
    return bin;
}

void evt_split_entry_add(evt_split_entry *split, const evt_rows *rows) {
    for (size_t row = 0; row < rows->count; row++) {
        evt_counts counts = evt_counts_of_row(rows, row);
        widen_lengths(split, counts.events, counts.events);
        split->lengths.bins[length_bin(counts.events)]++;
        evt_counts_add(&split->counts, counts);
    }
    split->lengths = evt_lengths_rounded(split->lengths);
}

void evt_group_entry_of(evt_group_entry *out, const evt_rows *rows) {
    *out = (evt_group_entry){
        .first_hash = evt_history_key(rows, 0).hash,
        .last_hash = evt_history_key(rows, rows->count - 1).hash,
    };
    for (size_t row = 0; row < rows->count; row++) {
        evt_counts_add(&out->counts, evt_counts_of_row(rows, row));
    }
}

/* Shards that an append or an erasure has kept may have wider steps than their neighbours. */
static void keep_ranges_in_order(evt_manifest *manifest) {
    uint64_t last[EVT_MAX_SPLITS] = {0}, first[EVT_MAX_SPLITS];
    memset(first, 0xff, sizeof first);
    for (size_t i = 0; i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        for (evt_group_entry *at = shard->groups; at < shard->groups + shard->n_groups; at++)
            last[shard->split] = at->last_hash = evt_max(at->last_hash, last[shard->split]);
    }
    for (size_t i = manifest->n_shards; i-- > 0;) {
        const evt_shard_entry *shard = &manifest->shards[i];
        for (evt_group_entry *at = shard->groups + shard->n_groups; at-- > shard->groups;)
            first[shard->split] = at->first_hash = evt_min(at->first_hash, first[shard->split]);
    }
}

/* The hash of an integer can be inverted, and even a few of its bits pick one out of a short list
 * of ids. So the hashes are divided into equal steps, each with dozens of the split's entities, and
 * a range takes in whole steps. That a step is occupied is then news to nobody. */
void evt_manifest_widen_ranges(evt_manifest *manifest) {
    for (size_t i = 0; i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        if (shard->run) continue; /* Codes are positions, and say nothing of ids. */
        uint64_t within_step = UINT64_MAX;
        int64_t entities = manifest->splits[shard->split].counts.entities;
        for (; entities / 2 >= ENTITIES_PER_STEP; entities /= 2)
            within_step >>= 1;
        for (size_t group = 0; group < shard->n_groups; group++) {
            shard->groups[group].first_hash &= ~within_step;
            shard->groups[group].last_hash |= within_step;
        }
    }
    if (!manifest->views) keep_ranges_in_order(manifest);
}
