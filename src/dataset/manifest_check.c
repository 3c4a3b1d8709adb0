/* Whether the entries of a manifest fit together. */
#include "base/table.h"
#include "dataset/manifest.h"

/* Refusing an empty part also refuses an absolute path and a URI. */
static bool stays_inside(const char *path) {
    for (;;) {
        evt_str part = {path, strcspn(path, "/")};
        if (part.size == 0 || evt_str_is(part, ".") || evt_str_is(part, "..")) return false;
        if (path[part.size] == '\0') return true;
        path += part.size + 1;
    }
}

static evtok_status check_path(evt_context *ctx, evt_table *seen, const char *path,
                               evtok_table_format format) {
    if (!stays_inside(path)) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "the shard path '%s' is not a plain path inside the dataset", path);
    }
    if (!evt_table_format_matches(format, path)) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "the shard path '%s' does not end in .%s", path,
                        evt_table_format_name(format));
    }
    uint32_t before = seen->count;
    uint32_t index = 0;
    EVT_TRY(evt_table_add(ctx, seen, evt_str_of(path), &index));
    if (index == before) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "the shard '%s' is listed twice", path);
}

static evtok_status check_paths(evt_context *ctx, const evt_manifest *manifest) {
    evt_table seen = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < manifest->n_shards; i++) {
        status = check_path(ctx, &seen, manifest->shards[i].path, manifest->format);
    }
    evt_table_free(&seen);
    for (size_t i = 0; status == EVTOK_OK && i < manifest->n_files; i++) {
        const char *path = manifest->files[i].path;
        if (stays_inside(path) &&
            strncmp(path, EVT_METADATA_FOLDER "/", sizeof EVT_METADATA_FOLDER) == 0)
            continue;
        status = EVT_FAIL(ctx, EVTOK_INVALID,
                          "'%s' is not a plain path inside " EVT_METADATA_FOLDER "/", path);
    }
    return status;
}

/* Ranges of codes are exact. Those of hashes are widened, so neighbours may overlap. */
static bool may_follow(const evt_group_entry *group, const evt_group_entry *before, bool of_codes) {
    if (of_codes) return group->first_hash > before->last_hash;
    return group->first_hash >= before->first_hash && group->last_hash >= before->last_hash;
}

static evtok_status check_groups(evt_context *ctx, const evt_shard_entry *shard,
                                 const evt_shard_entry *previous) {
    bool empty = shard->n_groups == 0;
    bool ordered = true;
    const evt_group_entry *before = NULL;
    if (previous && (!shard->run || strcmp(previous->run, shard->run) == 0))
        before = &previous->groups[previous->n_groups - 1];
    for (size_t i = 0; i < shard->n_groups; i++) {
        const evt_group_entry *group = &shard->groups[i];
        if (group->counts.entities == 0) empty = true;
        if (group->first_hash > group->last_hash) ordered = false;
        if (before && !may_follow(group, before, shard->run != NULL)) ordered = false;
        before = group;
    }
    if (empty) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "'%s' has no row group, or an empty one", shard->path);
    }
    if (ordered) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "the hash ranges of '%s' are out of order", shard->path);
}

/* `split` is what the manifest says of that split in that view. */
static evtok_status check_part(evt_context *ctx, const evt_manifest *manifest,
                               const evt_split_entry *split, size_t view, size_t index) {
    const evt_shard_entry *previous = NULL;
    evt_counts sum = {0};
    for (size_t i = 0; i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        if (shard->split != index || shard->view_index != view) continue;
        EVT_TRY(check_groups(ctx, shard, previous));
        evt_counts_add(&sum, evt_shard_counts(shard));
        previous = shard;
    }
    if (!evt_counts_equal(sum, split->counts)) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "the shards of split '%s' do not add up to its counts",
                        manifest->splits[index].name);
    }

    int64_t binned = 0;
    for (size_t i = 0; i < EVT_LENGTH_BINS; i++)
        binned += split->lengths.bins[i];
    if (binned != sum.entities || split->lengths.min > split->lengths.max ||
        split->lengths.max > evt_lengths_rounded((evt_lengths){.max = sum.events}).max) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "the lengths of split '%s' do not add up to its counts",
                        manifest->splits[index].name);
    }
    return EVTOK_OK;
}

static evtok_status check_split(evt_context *ctx, const evt_manifest *manifest, size_t index) {
    const evt_split_entry *split = &manifest->splits[index];
    if (manifest->n_views == 0) return check_part(ctx, manifest, split, 0, index);
    evt_split_entry sum = {0};
    for (size_t view = 0; view < manifest->n_views; view++) {
        EVT_TRY(check_part(ctx, manifest, &manifest->views[view].splits[index], view, index));
        evt_split_entry_merge(&sum, &manifest->views[view].splits[index]);
    }
    bool same = sum.counts.entities == split->counts.entities &&
                sum.counts.tokens == split->counts.tokens &&
                sum.counts.events >= split->counts.events &&
                memcmp(&sum.lengths, &split->lengths, sizeof sum.lengths) == 0;
    return same ? EVTOK_OK
                : EVT_FAIL(ctx, EVTOK_INVALID,
                           "the views of split '%s' do not add up to its counts", split->name);
}

static evtok_status check_source(evt_context *ctx, const evt_row_counts *source) {
    int64_t accounted = source->kept;
    for (size_t i = 0; i < EVT_REASONS; i++)
        accounted += source->left_out[i];
    if (accounted != source->read) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "the rows of source '%s' do not add up: %s were read, but %s were kept or "
                        "left out",
                        source->name, evt_count(source->read).text, evt_count(accounted).text);
    }
    for (int64_t i = 0; i < source->n_cells; i++) {
        if (source->cells[i].count <= source->read) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID, "source '%s' counts more cells of '%s' than rows",
                        source->name, source->cells[i].column);
    }
    return EVTOK_OK;
}

evtok_status evt_manifest_check(evt_context *ctx, const evt_manifest *manifest) {
    EVT_TRY(check_paths(ctx, manifest));
    for (size_t i = 0; i < manifest->n_splits; i++)
        EVT_TRY(check_split(ctx, manifest, i));
    for (size_t i = 0; i < manifest->n_sources; i++) {
        EVT_TRY(check_source(ctx, &manifest->sources[i]));
    }
    return EVTOK_OK;
}
