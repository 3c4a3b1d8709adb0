#include "pipeline/update/erasing.h"

#include <stdlib.h>

#include "dataset/history.h"
#include "scheme/scheme.h"

/* How many of the keys are below `key`. */
static size_t count_below(const uint64_t *keys, size_t count, uint64_t key) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (keys[middle] < key) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

static bool has_key_within(const evt_rewriter *self, uint64_t lowest, uint64_t highest) {
    const uint64_t *keys = self->all->keys.data + self->job->first_key;
    size_t at = count_below(keys, self->job->n_keys, lowest);
    return at < self->job->n_keys && keys[at] <= highest;
}

evtok_status evt_plan_erasing(evt_context *ctx, evt_rewrite *rewrite) {
    const evt_manifest *manifest = &rewrite->stored->manifest;
    size_t count = rewrite->ids.count;
    uint64_t *keys = EVT_EXTEND(ctx, rewrite->keys, count);
    if (!keys) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++)
        keys[i] = evt_entity_of_text(evt_table_key(&rewrite->ids, i)).hash;
    qsort(keys, count, sizeof *keys, evt_origin_order);
    for (size_t i = 0; i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        uint64_t last = shard->groups[shard->n_groups - 1].last_hash;
        evt_shard_job job = {i, shard->split,
                             .first_key = count_below(keys, count, shard->groups[0].first_hash)};
        job.n_keys =
            (last == UINT64_MAX ? count : count_below(keys, count, last + 1)) - job.first_key;
        if (job.n_keys > 0) EVT_TRY(EVT_APPEND(ctx, rewrite->jobs, job));
    }
    return EVTOK_OK;
}

/* ---- Rows that are entities' own ---- */

/* The entity's number among the ids, or EVT_ABSENT. */
static uint32_t find_id(const evt_rewriter *self, evt_entity entity) {
    evt_short_text room;
    if (!has_key_within(self, entity.hash, entity.hash)) return EVT_ABSENT;
    return evt_table_find(&self->all->ids, evt_entity_spell(entity, &room));
}

/* This reads just the ids, and only of row groups that may hold one. */
static evtok_status look_for_ids(evt_context *ctx, bool *any, evt_rewriter *self) {
    evt_row_cursor *stored = &self->stored;
    EVT_TRY(evt_shard_open(ctx, &stored->file, stored->dataset, self->job->shard));
    const evt_shard_entry *shard = stored->file.entry;
    for (size_t group = 0; !*any && group < shard->n_groups; group++) {
        if (!has_key_within(self, shard->groups[group].first_hash, shard->groups[group].last_hash))
            continue;
        EVT_TRY(evt_shard_read_ids(ctx, &stored->rows, &stored->file, group));
        for (size_t row = 0; !*any && row < stored->rows.count; row++)
            *any = find_id(self, evt_history_entity(&stored->rows, row)) != EVT_ABSENT;
    }
    return EVTOK_OK;
}

/* Under the rewrite's lock. */
static void count_erased(evt_rewriter *self, const evt_row_events *events) {
    evt_rewrite *all = self->all;
    if (!evt_split_accounts(&all->stored->manifest, self->job->split)) return;
    if (!events->sources && all->tokenizer->spec->n_sources > 1) return;
    self->outcome->profiles_erased += events->has_profile;
    for (size_t i = events->first; i < events->end; i++) {
        size_t source = events->sources ? (size_t)events->sources[i] : 0;
        if (source < EVT_MAX_SOURCES) all->dropped[source]++;
    }
}

static evtok_status erase_entity(evt_context *ctx, evt_rewriter *self) {
    evt_row_events events = {0};
    if (self->all->tokenizer->scheme->merging)
        EVT_TRY(evt_rewriter_list_events(ctx, &events, self, &self->stored.at));
    if (events.first < events.end && events.times[events.end - 1] > self->outcome->last_time)
        self->outcome->last_time = events.times[events.end - 1];
    uint32_t id = find_id(self, self->stored.key);
    if (id == EVT_ABSENT) return evt_rewriter_copy_row(ctx, self);
    pthread_mutex_lock(&self->all->lock);
    self->all->found[id] = true;
    count_erased(self, &events);
    pthread_mutex_unlock(&self->all->lock);
    return EVTOK_OK;
}

/* ---- Rows of events that name entities by their codes ---- */

static size_t offsets_of(const evt_schema *schema, size_t column) {
    size_t at = 0;
    while (schema->fields[at].shape != EVT_OFFSETS ||
           schema->fields[at].group != schema->fields[column].group)
        at++;
    return at;
}

static evtok_status note_event(evt_context *ctx, const evt_rewriter *self, int64_t seq) {
    evt_erased_event event = {self->job->first_key, (uint64_t)seq, self->job->split};
    pthread_mutex_lock(&self->all->lock);
    evtok_status status = EVT_APPEND(ctx, self->all->erased_events, event);
    pthread_mutex_unlock(&self->all->lock);
    return status;
}

/* A row that is left with no event goes, as the entity's own does. */
static evtok_status erase_events(evt_context *ctx, evt_rewriter *self) {
    evt_row_at at = self->stored.at;
    evt_rows *rows = &self->group.encoded.rows;
    const evt_schema *schema = at.rows->schema;
    size_t n_codes, length, offsets = offsets_of(schema, schema->references_column);
    const uint64_t *codes = evt_rows_cell(at.rows, schema->references_column, at.row, &n_codes);
    const int64_t *seqs = evt_rows_cell(at.rows, schema->seq_column, at.row, &length);
    size_t first = 0, n_erased = 0;
    for (size_t event = 0, next = 0; event < length; event++) {
        bool named = false;
        for (size_t end = evt_offset_at(at, offsets, event + 1); next < end; next++)
            named |= has_key_within(self, codes[next], codes[next]);
        if (!named) continue;
        self->outcome->changed = true;
        if (self->on_trial) return EVTOK_OK;
        EVT_TRY(note_event(ctx, self, seqs[event]));
        if (first < event) EVT_TRY(evt_splice_events(ctx, rows, at, first, event));
        first = event + 1;
        n_erased++;
    }
    if (n_erased == 0) return evt_rewriter_copy_row(ctx, self);
    if (n_erased == length) return EVTOK_OK;
    EVT_TRY(evt_splice_events(ctx, rows, at, first, length));
    return evt_splice_end(ctx, rows, at);
}

/* ---- Either ---- */

/* Row groups end where the stored ones did. */
static evtok_status go_through(evt_context *ctx, evt_rewriter *self, bool on_trial) {
    EVT_TRY(evt_rewriter_start(ctx, self, on_trial));
    while (self->stored.at.rows && !(on_trial && self->outcome->changed)) {
        evt_row_at at = self->stored.at;
        EVT_TRY(at.rows->schema->code_column ? erase_events(ctx, self) : erase_entity(ctx, self));
        if (at.row + 1 == at.rows->count) EVT_TRY(evt_rewriter_end_group(ctx, self));
        EVT_TRY(evt_rewriter_pass_row(ctx, self));
    }
    return evt_rewriter_finish(ctx, self);
}

evtok_status evt_erase_from_shard(evt_context *ctx, evt_rewriter *rewriter) {
    bool *changes = &rewriter->outcome->changed;
    EVT_TRY(rewriter->all->schema.code_column ? go_through(ctx, rewriter, true)
                                              : look_for_ids(ctx, changes, rewriter));
    return *changes ? go_through(ctx, rewriter, false) : EVTOK_OK;
}
