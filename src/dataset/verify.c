/* Checking a whole dataset. What the manifest can show by itself was checked when it was read. */
#include "base/parallel.h"
#include "dataset/dataset.h"
#include "dataset/history.h"
#include "dataset/periods.h"

/* What a backend's reader takes, besides the batch that it hands over. */
#define READER_ALLOWANCE (40 * EVT_MIB)

/* How many times larger rows are in the long layout. */
#define LONG_FACTOR 10

/* The hashes of a shard's first and last entity. */
typedef struct {
    uint64_t first, last;
} span;

typedef struct {
    const evtok_dataset *dataset;
    span *spans;            /* For each shard. */
    evt_split_entry *found; /* For each worker, what it has seen of each split of each view. */
    evt_meter meter;
} verifier;

/* One shard's working space. */
typedef struct {
    evt_shard shard;
    evt_rows rows;
    uint64_t first_hash;
    evt_entity last; /* Of the row group before; its text is in `last_text`. */
    evt_buffer last_text;
} shard_walk;

static evtok_status check_seam(evt_context *ctx, shard_walk *walk, size_t group) {
    evt_entity first = evt_history_key(&walk->rows, 0);
    if (group == 0) {
        walk->first_hash = first.hash;
    } else {
        evtok_status status = evt_history_check_order(ctx, walk->last, first);
        EVT_TRY(evt_shard_locate(ctx, status, &walk->shard, group));
    }
    walk->last = evt_history_key(&walk->rows, walk->rows.count - 1);
    if (walk->last.text.size == 0) return EVTOK_OK;
    walk->last_text.size = 0;
    EVT_TRY(evt_buffer_append(ctx, &walk->last_text, walk->last.text.data, walk->last.text.size));
    walk->last.text.data = walk->last_text.data;
    return EVTOK_OK;
}

static evtok_status check_period(evt_context *ctx, const shard_walk *walk, size_t group,
                                 evt_split_entry *found) {
    const evtok_dataset *dataset = walk->shard.dataset;
    if (dataset->manifest.split_kind == EVT_BY_ENTITY) return EVTOK_OK;
    const evt_split_period *period = &dataset->manifest.splits[walk->shard.entry->split].period;
    evtok_status status =
        evt_check_period(ctx, &found->own_events, period, dataset->tokenizer, &walk->rows);
    return evt_shard_locate(ctx, status, &walk->shard, group);
}

static evtok_status check_peaks(evt_context *ctx, const shard_walk *walk, size_t group) {
    evt_peaks stated = walk->shard.entry->groups[group].peaks;
    if (!stated.known) return EVTOK_OK;
    evt_peaks found = evt_peaks_of(walk->shard.dataset->tokenizer, &walk->rows);
    if (found.known && found.event <= stated.event && found.profile <= stated.profile)
        return EVTOK_OK;
    evt_set_error(ctx,
                  "its histories are not within the manifest's 'event_peak' and 'profile_peak'");
    return evt_shard_locate(ctx, EVTOK_INVALID, &walk->shard, group);
}

static evtok_status walk_shard(evt_context *ctx, shard_walk *walk, evt_split_entry *found,
                               evt_meter *meter) {
    for (size_t group = 0; group < walk->shard.entry->n_groups; group++) {
        EVT_TRY(evt_shard_read(ctx, &walk->rows, &walk->shard, group));
        if (!walk->shard.dataset->manifest.foreign) EVT_TRY(check_seam(ctx, walk, group));
        EVT_TRY(check_period(ctx, walk, group, found));
        const evt_patterns *patterns = &walk->shard.dataset->manifest.patterns;
        EVT_TRY(evt_shard_locate(ctx, evt_patterns_check(ctx, patterns, &walk->rows), &walk->shard,
                                 group));
        EVT_TRY(check_peaks(ctx, walk, group));
        evt_split_entry_add(found, &walk->rows);
        meter->done += (int64_t)walk->rows.count;
        meter->rows += (int64_t)walk->rows.count;
    }
    return EVTOK_OK;
}

static size_t count_parts(const evt_manifest *manifest) {
    return evt_max(manifest->n_views, 1) * manifest->n_splits;
}

static evtok_status verify_shard(evt_context *ctx, void *state, size_t task, size_t worker) {
    verifier *verify = state;
    const evt_manifest *manifest = &verify->dataset->manifest;
    const evt_shard_entry *entry = &manifest->shards[task];
    size_t slot =
        worker * count_parts(manifest) + entry->view_index * manifest->n_splits + entry->split;

    shard_walk walk = {0};
    evtok_status status = evt_shard_open_checked(ctx, &walk.shard, verify->dataset, task);
    if (status == EVTOK_OK) status = walk_shard(ctx, &walk, &verify->found[slot], &verify->meter);
    verify->spans[task] = (span){walk.first_hash, walk.last.hash};
    evt_buffer_free(&walk.last_text);
    evt_rows_free(&walk.rows);
    evt_shard_close(ctx, &walk.shard);
    return status;
}

/* Roughly the bytes of a row group, on the high side. */
static double estimate_size(const evt_schema *schema, evt_counts counts) {
    double size = 0;
    for (size_t i = 0; i < schema->count; i++) {
        const evt_field *field = &schema->fields[i];
        int64_t entries = field->shape == EVT_IN_GROUP ? counts.tokens : counts.events;
        if (field->shape == EVT_PER_ROW) entries = 0;
        size += (double)entries * (double)evt_value_width(field->type);
        size += (double)counts.entities * (double)sizeof(int64_t);
    }
    return size;
}

size_t evt_shard_cost(const evtok_dataset *dataset, size_t index, size_t copies) {
    const evt_shard_entry *shard = &dataset->manifest.shards[index];
    const double ceiling = (double)(SIZE_MAX / 4 / copies);
    double largest = 0;
    for (size_t i = 0; i < shard->n_groups; i++) {
        double size = estimate_size(&dataset->schema, shard->groups[i].counts);
        if (dataset->manifest.long_entity) size *= LONG_FACTOR;
        if (size > largest) largest = size;
    }
    return READER_ALLOWANCE + copies * (size_t)(largest < ceiling ? largest : ceiling);
}

/* A row group is held twice: as the backend's batch, and as rows. */
static size_t shard_cost(const void *state, size_t task) {
    return evt_shard_cost(((const verifier *)state)->dataset, task, 2);
}

static evtok_status check_lengths(evt_context *ctx, const verifier *verify, size_t n_workers) {
    const evt_manifest *manifest = &verify->dataset->manifest;
    for (size_t part = 0; part < count_parts(manifest); part++) {
        size_t view = part / manifest->n_splits, split = part % manifest->n_splits;
        evt_split_entry sum = {0};
        for (size_t worker = 0; worker < n_workers; worker++) {
            evt_split_entry_merge(&sum, &verify->found[worker * count_parts(manifest) + part]);
        }
        const evt_split_entry *stated =
            manifest->views ? &manifest->views[view].splits[split] : &manifest->splits[split];
        if (sum.own_events != stated->own_events) {
            return EVT_FAIL(ctx, EVTOK_INVALID,
                            "%s in '%s' gives the period of split '%s' %s events, but it has %s",
                            EVT_MANIFEST_FILE, verify->dataset->path, manifest->splits[split].name,
                            evt_count(stated->own_events).text, evt_count(sum.own_events).text);
        }
        evt_lengths rounded = evt_lengths_rounded(stated->lengths); /* Format 1's are exact. */
        if (memcmp(&sum.lengths, &rounded, sizeof rounded) == 0) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "the lengths that %s in '%s' gives for split '%s' are not those of its "
                        "histories",
                        EVT_MANIFEST_FILE, verify->dataset->path, manifest->splits[split].name);
    }
    return EVTOK_OK;
}

/* The manifest's hash ranges overlap, so only the rows can show that shards do not. */
static evtok_status check_shard_order(evt_context *ctx, const verifier *verify) {
    const evt_manifest *manifest = &verify->dataset->manifest;
    size_t latest[EVT_MAX_SPLITS] = {0}; /* For each split: its last shard so far, plus 1. */
    if (manifest->foreign || manifest->views) return EVTOK_OK;
    for (size_t i = 0; i < manifest->n_shards; i++) {
        size_t before = latest[manifest->shards[i].split];
        latest[manifest->shards[i].split] = i + 1;
        if (before == 0 || verify->spans[before - 1].last < verify->spans[i].first) continue;
        return EVT_FAIL(
            ctx, EVTOK_INVALID, "in '%s', the entities of '%s' do not follow those of '%s'",
            verify->dataset->path, manifest->shards[i].path, manifest->shards[before - 1].path);
    }
    return EVTOK_OK;
}

static evtok_status verify_shards(evt_context *ctx, const evtok_dataset *dataset,
                                  const evtok_options *options) {
    const evt_manifest *manifest = &dataset->manifest;
    if (manifest->n_shards == 0) return EVTOK_OK;
    size_t threads = (size_t)options->threads;
    verifier verify = {
        .dataset = dataset,
        .meter = {.step = "verify", .total = evt_manifest_counts(manifest).entities},
    };
    const evt_job job = {
        .n_tasks = manifest->n_shards,
        .n_workers = threads < manifest->n_shards ? threads : manifest->n_shards,
        .run = verify_shard,
        .state = &verify,
        .cost = shard_cost,
        .budget = (size_t)options->memory,
        .meter = &verify.meter,
        .options = options,
    };
    verify.found =
        evt_alloc_zeroed(ctx, job.n_workers * count_parts(manifest), sizeof *verify.found);
    verify.spans = evt_alloc(ctx, manifest->n_shards, sizeof *verify.spans);
    evtok_status status = verify.found && verify.spans ? evt_job_run(ctx, &job) : EVTOK_NO_MEMORY;
    if (status == EVTOK_OK) status = check_shard_order(ctx, &verify);
    if (status == EVTOK_OK) status = check_lengths(ctx, &verify, job.n_workers);
    evt_free(verify.found);
    evt_free(verify.spans);
    return status;
}

evtok_status evt_dataset_verify(evt_context *ctx, const evtok_dataset *dataset,
                                const evtok_options *options) {
    EVT_TRY(verify_shards(ctx, dataset, options));
    for (size_t i = 0; i < dataset->manifest.n_files; i++)
        EVT_TRY(evt_dataset_check_file(ctx, dataset, &dataset->manifest.files[i]));
    if (!dataset->manifest.foreign)
        EVT_TRY(evt_dataset_check_foreign(ctx, dataset->path, &dataset->manifest, options));
    return evt_dataset_check_overlap(ctx, dataset);
}

evtok_status evtok_dataset_verify(const evtok_dataset *dataset, const evtok_options *options,
                                  evtok_error *error) {
    evt_context ctx;
    evtok_options settled;
    evtok_status status = evt_context_begin(&ctx, &settled, options);
    if (status != EVTOK_OK) return evt_context_end(&ctx, status, error);

    evt_memory memory = {.cap = (size_t)settled.memory};
    ctx.memory = &memory;
    if (!ctx.backend) ctx.backend = dataset->backend;
    return evt_context_end(&ctx, evt_dataset_verify(&ctx, dataset, &settled), error);
}
