#include "pipeline/update/adding.h"

#include "dataset/history.h"

typedef struct {
    evt_rewriter *rewriter;
    evtok_dataset dataset; /* Of the new rows. */
    evt_row_cursor added;
    evt_row_merge merge;
} adding;

/* ---- The job's new rows ---- */

static evtok_status find_first_hash(evt_context *ctx, uint64_t *out, const evtok_dataset *dataset,
                                    size_t shard) {
    evt_shard file;
    evt_rows ids = {0};
    evtok_status status = evt_shard_open(ctx, &file, dataset, shard);
    if (status == EVTOK_OK) status = evt_shard_read_ids(ctx, &ids, &file, 0);
    if (status == EVTOK_OK) *out = evt_history_key(&ids, 0).hash;
    evt_rows_free(&ids);
    evt_shard_close(ctx, &file);
    return status;
}

static evtok_status open_added(evt_context *ctx, adding *self) {
    const evt_rewrite *all = self->rewriter->all;
    const evt_shard_job *job = self->rewriter->job;
    const evt_manifest *stored = &all->stored->manifest;
    evtok_dataset *dataset = &self->dataset;
    dataset->path = all->added_folder;
    dataset->manifest = (evt_manifest){
        .format = stored->format, .shards = all->added.data, .n_shards = EVT_N_ITEMS(all->added)};
    dataset->schema = all->schema;
    evt_add_profile_columns(&dataset->schema);
    dataset->stored_schema = dataset->schema;

    evt_row_cursor *added = &self->added;
    *added = (evt_row_cursor){dataset, .highest = UINT64_MAX};
    evt_shards_of_split(dataset->manifest.shards, dataset->manifest.n_shards, job->split,
                        &added->first_shard, &added->end_shard);
    if (job->shard == EVT_NO_SHARD) return EVTOK_OK;
    /* The manifest's bounds are too wide to say which of two shards takes a row. */
    if (job->shard > 0 && stored->shards[job->shard - 1].split == job->split)
        EVT_TRY(find_first_hash(ctx, &added->lowest, all->stored, job->shard));
    if (job->shard + 1 == stored->n_shards || stored->shards[job->shard + 1].split != job->split)
        return EVTOK_OK;
    EVT_TRY(find_first_hash(ctx, &added->highest, all->stored, job->shard + 1));
    added->highest--;
    return EVTOK_OK;
}

static evt_added_profile profile_of(const adding *self) {
    evt_row_at at = self->added.at;
    return (evt_added_profile)evt_history_int(at.rows, self->rewriter->all->schema.count, at.row);
}

/* ---- Entities that may have been erased ---- */

/* Births and static facts do not count, since they are as old in a new entity. INT64_MAX if the row
 * has no other event. */
static evtok_status find_first_time(evt_context *ctx, int64_t *out, adding *self,
                                    const evt_row_at *at) {
    evt_row_events events;
    EVT_TRY(evt_rewriter_list_events(ctx, &events, self->rewriter, at));
    while (events.first < events.end && events.pinned && events.pinned[events.first])
        events.first++;
    *out = events.first < events.end ? events.times[events.first] : INT64_MAX;
    return EVTOK_OK;
}

/* Nothing records who was erased. But whoever it was had all their events before the erasures' end,
 * and has none from then in the dataset. */
static evtok_status check_not_erased(evt_context *ctx, adding *self, bool is_stored) {
    const evt_rewrite *all = self->rewriter->all;
    const evt_erasures *erased = &all->stored->manifest.erased;
    if (erased->counts.entities == 0 || all->spec->allows[EVT_ALLOW_LATE_ENTITIES] ||
        !evt_split_accounts(&all->stored->manifest, self->rewriter->job->split))
        return EVTOK_OK;
    int64_t added, stored = INT64_MAX, end = erased->has_end ? erased->end : EVT_NO_TIME;
    EVT_TRY(find_first_time(ctx, &added, self, &self->added.at));
    if (added == INT64_MAX ? is_stored : added >= end) return EVTOK_OK;
    if (is_stored) EVT_TRY(find_first_time(ctx, &stored, self, &self->rewriter->stored.at));
    if (stored < end) return EVTOK_OK;
    evt_set_error(ctx,
                  "may be one that was erased: the dataset has none of its events up to the last "
                  "erasure, and the new rows bring %s%s; take erased entities out of the sources. "
                  "If they are out, set `allow: late_entities`",
                  added == INT64_MAX ? "only its profile or static facts" : "one at ",
                  added == INT64_MAX ? "" : evt_time_text(added).text);
    return evt_history_fail(ctx, EVTOK_INVALID, self->added.key, ctx->error.message);
}

/* ---- Merging ---- */

static evtok_status take_new_history(evt_context *ctx, adding *self) {
    evt_rewriter *rewriter = self->rewriter;
    evt_job_outcome *outcome = rewriter->outcome;
    outcome->changed = true;
    outcome->profiles_gained += profile_of(self) != EVT_NO_PROFILE;
    outcome->known_gained += profile_of(self) == EVT_KNOWN_PROFILE;
    outcome->without_profile += profile_of(self) == EVT_NO_PROFILE;
    return evt_rows_copy_row(ctx, &rewriter->group.encoded.rows, self->added.at.rows,
                             self->added.at.row);
}

static evtok_status merge_rows(evt_context *ctx, adding *self, evt_row_at added) {
    evt_rewriter *rewriter = self->rewriter;
    evt_job_outcome *outcome = rewriter->outcome;
    evt_rows *rows = &rewriter->group.encoded.rows;
    evt_row_merge *merge = &self->merge;
    merge->stored = rewriter->stored.at;
    merge->added = added;
    merge->profile = added.rows ? profile_of(self) : EVT_NO_PROFILE;
    merge->birth =
        added.rows ? evt_history_int(added.rows, rows->schema->count + 1, added.row) : EVT_NO_TIME;
    evtok_status status = merge->tokenizer->scheme->merging->merge(ctx, rows, merge);
    if (status == EVTOK_INVALID)
        return evt_history_fail(ctx, status, rewriter->stored.key, ctx->error.message);
    EVT_TRY(status);
    outcome->profiles_gained += merge->profile != EVT_NO_PROFILE && !merge->had_profile;
    outcome->known_gained += merge->profile == EVT_KNOWN_PROFILE && !merge->had_profile;
    if (!outcome->changed)
        outcome->changed = !evt_rows_are_equal((evt_row_at){rows, rows->count - 1}, merge->stored);
    return EVTOK_OK;
}

/* Take the row of the next entity, from either side or from both. */
static evtok_status take_next(evt_context *ctx, adding *self, bool gains_column) {
    evt_rewriter *rewriter = self->rewriter;
    const evt_row_cursor *stored = &rewriter->stored, *added = &self->added;
    int order = -1;
    if (added->at.rows) order = stored->at.rows ? evt_entity_compare(stored->key, added->key) : 1;
    if (order >= 0) EVT_TRY(check_not_erased(ctx, self, order == 0));
    if (order > 0) {
        EVT_TRY(take_new_history(ctx, self));
    } else if (order == 0 || gains_column) {
        EVT_TRY(merge_rows(ctx, self, order == 0 ? added->at : (evt_row_at){0}));
    } else {
        EVT_TRY(evt_rewriter_copy_row(ctx, rewriter));
    }
    EVT_TRY(evt_rewriter_cut(ctx, rewriter));
    if (order <= 0) EVT_TRY(evt_rewriter_pass_row(ctx, rewriter));
    return order >= 0 ? evt_row_cursor_next(ctx, &self->added) : EVTOK_OK;
}

static evtok_status go_through(evt_context *ctx, adding *self, bool on_trial, bool gains_column) {
    evt_rewriter *rewriter = self->rewriter;
    evt_row_merge *merge = &self->merge;
    memset(merge->field_counts, 0, merge->tokenizer->n_fields * sizeof *merge->field_counts);
    memset(merge->trimmed, 0, EVT_MAX_SOURCES * sizeof *merge->trimmed);
    EVT_TRY(evt_rewriter_start(ctx, rewriter, on_trial));
    EVT_TRY(evt_row_cursor_rewind(ctx, &self->added));
    while (on_trial ? self->added.at.rows && !rewriter->outcome->changed
                    : self->added.at.rows || rewriter->stored.at.rows)
        EVT_TRY(take_next(ctx, self, gains_column));
    return evt_rewriter_finish(ctx, rewriter);
}

static evtok_status run(evt_context *ctx, adding *self) {
    evt_rewrite *all = self->rewriter->all;
    bool gains_column = all->stored->stored_schema.count != all->schema.count;
    EVT_TRY(open_added(ctx, self));
    EVT_TRY(evt_row_cursor_rewind(ctx, &self->added));
    evt_row_at first = self->added.at;
    if (!first.rows && !gains_column) return EVTOK_OK;
    /* A new version of a profile has mostly the rows that the last one had. */
    bool sure = gains_column || profile_of(self) == EVT_NO_PROFILE ||
                evt_history_int(first.rows, EVT_LENGTH, first.row) > 1;
    if (!sure) EVT_TRY(go_through(ctx, self, true, false));
    if (sure || self->rewriter->outcome->changed)
        EVT_TRY(go_through(ctx, self, false, gains_column));

    size_t n_fields = all->tokenizer->n_fields;
    pthread_mutex_lock(&all->lock);
    evt_field_counts_add(all->field_counts + self->rewriter->job->split * n_fields,
                         self->merge.field_counts, n_fields);
    for (size_t i = 0; i < EVT_MAX_SOURCES; i++)
        all->dropped[i] += self->merge.trimmed[i];
    pthread_mutex_unlock(&all->lock);
    return EVTOK_OK;
}

evtok_status evt_add_to_shard(evt_context *ctx, evt_rewriter *rewriter) {
    const evt_rewrite *all = rewriter->all;
    adding self = {rewriter, .merge = {all->tokenizer, .spec = all->spec,
                                       .overlap = &rewriter->outcome->overlap}};
    evt_row_merge *merge = &self.merge;
    merge->field_counts = evt_alloc(ctx, all->tokenizer->n_fields, sizeof *merge->field_counts);
    merge->trimmed = evt_alloc(ctx, EVT_MAX_SOURCES, sizeof *merge->trimmed);
    evtok_status status = merge->field_counts && merge->trimmed ? run(ctx, &self) : EVTOK_NO_MEMORY;
    evt_row_cursor_close(ctx, &self.added);
    evt_free(merge->field_counts);
    evt_free(merge->trimmed);
    evt_row_merge_free(merge);
    return status;
}
