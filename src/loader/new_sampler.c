/* Making a sampler: its split, its row groups and its checksums. */
#include "base/hash.h"
#include "dataset/periods.h"
#include "loader/as_of.h"
#include "loader/label_warnings.h"
#include "scheme/scheme.h"

#define DEFAULT_CACHE (256 * EVT_MIB)

/* What a shuffle block has by default. */
#define FEWEST_SHUFFLE_GROUPS 2
#define MOST_SHUFFLE_GROUPS 8
#define SHUFFLED_HISTORIES 4096
#define SHUFFLED_BATCHES 16
#define SHUFFLED_ROWS 256

static evtok_status find_split(evt_context *ctx, evtok_sampler *self, const char *name) {
    const evt_manifest *manifest = &self->dataset->manifest;
    size_t last = 0;
    for (self->split = 0; self->split < manifest->n_splits; self->split++) {
        if (strcmp(manifest->splits[self->split].name, name) == 0) return EVTOK_OK;
        if (evt_period_ends_later(evt_period_of(manifest, self->split),
                                  evt_period_of(manifest, last)))
            last = self->split;
    }
    /* Of splits in time, the last has all that the others have. */
    self->split = last;
    self->all_splits = strcmp(name, "all") == 0;
    if (self->all_splits) return EVTOK_OK;
    evt_set_error(ctx, "there is no split '%s'; the dataset has '%s'", name,
                  manifest->splits[0].name);
    for (size_t i = 1; i < manifest->n_splits; i++)
        evt_set_error(ctx, "%s, '%s'", ctx->error.message, manifest->splits[i].name);
    return EVT_FAIL(ctx, EVTOK_USAGE, "%s, or 'all' for every history", ctx->error.message);
}

static evtok_status list_groups(evt_context *ctx, evtok_sampler *self) {
    const evt_manifest *manifest = &self->dataset->manifest;
    for (size_t i = 0; i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        if (!evt_sampler_takes_split(self, shard->split) || shard->view_index != self->view)
            continue;
        for (size_t group = 0; group < shard->n_groups; group++) {
            if (shard->groups[group].counts.entities == 0) continue;
            EVT_TRY(evt_buffer_append(ctx, &self->groups.bytes,
                                      &(evt_group_place){i, .group = group},
                                      sizeof(evt_group_place)));
        }
    }
    return EVTOK_OK;
}

/* Windows are found by binary search on times, so check that those rise, even in a dataset that
 * another tool wrote. */
static void settle_schemas(evtok_sampler *self) {
    evt_schema own;
    evt_tokenizer_schema(self->dataset->tokenizer, self->dataset->manifest.id_type, &own);
    self->whole = self->dataset->schema;
    for (size_t i = 0; i < own.count; i++)
        self->whole.fields[i].rising = own.fields[i].rising;
    self->outlined = self->whole;
    self->outlined.unread = self->sampling->token_columns;
    for (size_t i = 0; i < own.count; i++) {
        if (own.fields[i].in_outline) self->outlined.unread &= ~(UINT32_C(1) << i);
    }
}

/* A rank decodes whole shuffle blocks, so they should be no larger than mixing needs. A row group
 * whose histories go by their hashes is a random sample already. But each block's last packed row
 * is part empty, and so is its last bucket of each shape. */
static size_t default_shuffle_groups(const evtok_sampler *self) {
    size_t count = evt_sampler_groups(self);
    if (count <= MOST_SHUFFLE_GROUPS || self->dataset->manifest.n_views > 0 || self->listed ||
        self->mode == EVT_BUCKETED)
        return MOST_SHUFFLE_GROUPS;
    evt_counts all = {0};
    for (size_t i = 0; i < count; i++)
        evt_counts_add(&all, evt_sampler_entry(self, self->groups.data + i)->counts);
    size_t histories = evt_max(SHUFFLED_HISTORIES, SHUFFLED_BATCHES * self->rows);
    size_t for_mixing = 1 + histories / evt_max((size_t)all.entities / count, 1);
    size_t for_packing = 1 + SHUFFLED_ROWS * self->budget / evt_max((size_t)all.tokens / count, 1);
    return evt_min(evt_max(evt_max(for_mixing, for_packing), FEWEST_SHUFFLE_GROUPS),
                   MOST_SHUFFLE_GROUPS);
}

/* Saved loader states hold this checksum, so its inputs must never change. That is why EVTOK_LATEST
 * is hashed as 0. */
static uint64_t checksum_of(const evtok_sampler *self, evtok_window window, size_t shuffle_groups) {
    uint64_t kind = window == EVTOK_LATEST ? 0 : window;
    const evt_window_rules *rules = &self->windows;
    const uint64_t numbers[] = {self->split,
                                self->view,
                                self->mode,
                                self->rows,
                                self->budget,
                                self->bucketing,
                                self->min_length,
                                self->targets,
                                self->shuffled,
                                shuffle_groups,
                                self->seed,
                                self->labelled,
                                kind,
                                rules->stride,
                                rules->length,
                                rules->events,
                                rules->event_tokens,
                                rules->profile_tokens,
                                rules->milestones};
    uint64_t hash =
        evt_hash(numbers, sizeof numbers, evt_manifest_checksum(&self->dataset->manifest));
    hash = evt_hash(&self->masking, sizeof self->masking, hash);
    hash = evt_hash(&rules->since, sizeof rules->since, hash);
    hash = evt_hash(&rules->until, sizeof rules->until, hash);
    const evt_label *labels = self->labels.data;
    for (size_t i = 0; i < EVT_N_ITEMS(self->labels); i++) {
        const evt_group_place *place = self->groups.data + labels[i].group;
        const uint64_t parts[] = {(uint64_t)labels[i].time.microseconds, (uint64_t)labels[i].number,
                                  place->shard, place->group, labels[i].row};
        hash = evt_hash(parts, sizeof parts, hash);
    }
    return evt_hash_as_of(self, hash);
}

/* The first release ordered an epoch in another way, and had other defaults. It had none of the
 * later options, so no state of it matches a sampler that uses one. Those that change only how a
 * sample's arrays are laid out are in no checksum. */
static void settle_checksums(evtok_sampler *self, const evtok_batching *given) {
    const evt_window_rules *rules = &self->windows;
    uint64_t later[] = {rules->crops, rules->min_crop_events, 0};
    memcpy(&later[2], &self->event_dropout, sizeof self->event_dropout);
    self->checksum =
        evt_hash(later, sizeof later, checksum_of(self, rules->kind, self->shuffle_groups));
    self->first_checksum =
        checksum_of(self, given->window == EVTOK_WINDOW_AUTO ? EVTOK_LATEST : rules->kind,
                    given->shuffle_groups > 0 ? self->shuffle_groups : MOST_SHUFFLE_GROUPS);
    if (rules->crops > 0 || self->event_dropout > 0) self->first_checksum = self->checksum;
}

static evtok_status prepare_epochs(evt_context *ctx, evtok_sampler *self,
                                   const evtok_batching *given) {
    size_t count = evt_sampler_groups(self);
    self->shuffle_groups =
        given->shuffle_groups > 0 ? (size_t)given->shuffle_groups : default_shuffle_groups(self);
    self->census = evt_alloc_zeroed(ctx, count, sizeof *self->census);
    if (!self->census) return EVTOK_NO_MEMORY;
    size_t cache = given->cache > 0 ? (size_t)given->cache : 0;
    return evt_group_cache_new(ctx, &self->cache, count, given->cache == 0 ? DEFAULT_CACHE : cache);
}

static evtok_status make(evt_context *ctx, evtok_sampler *self, const evtok_batching *given,
                         const evtok_options *options) {
    evtok_batching batching;
    EVT_TRY(evt_take_struct(ctx, &batching, sizeof batching, given, "EVTOK_BATCHING_INIT"));
    EVT_TRY(find_split(ctx, self, batching.split ? batching.split : "train"));
    if (batching.view) EVT_TRY(evt_dataset_view(ctx, &self->view, self->dataset, batching.view));
    EVT_TRY(evt_settle_batching(ctx, self, &batching));
    settle_schemas(self);
    EVT_TRY(list_groups(ctx, self));
    if (self->listed) EVT_TRY(evt_bind_labels(ctx, self, evt_table_of(&batching), options));
    EVT_TRY(evt_warn_of_labels(ctx, self, options));
    EVT_TRY(prepare_epochs(ctx, self, &batching));
    settle_checksums(self, &batching);
    return EVTOK_OK;
}

evtok_status evt_sampler_new(evt_context *ctx, evtok_sampler **out, const evtok_dataset *dataset,
                             const evtok_batching *batching, const evtok_options *options) {
    *out = evt_alloc_zeroed(ctx, 1, sizeof **out);
    if (!*out) return EVTOK_NO_MEMORY;
    (*out)->dataset = dataset;
    evtok_status status = make(ctx, *out, batching, options);
    if (status == EVTOK_OK) return status;
    evtok_sampler_free(*out);
    *out = NULL;
    return status;
}

evtok_status evtok_sampler_new(evtok_sampler **out, const evtok_dataset *dataset,
                               const evtok_batching *batching, const evtok_options *options,
                               evtok_error *error) {
    *out = NULL;
    evt_context ctx;
    evtok_options chosen;
    evtok_status status = evt_batch_context(&ctx, &chosen, options, dataset);
    if (status == EVTOK_OK) status = evt_sampler_new(&ctx, out, dataset, batching, &chosen);
    return evt_context_end(&ctx, status, error);
}
