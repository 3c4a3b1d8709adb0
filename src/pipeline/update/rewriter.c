#include "pipeline/update/rewriter.h"

#include "dataset/history.h"
#include "dataset/periods.h"
#include "scheme/scheme.h"
#include "store/object_store.h"

static const evt_manifest *manifest_of(const evt_rewriter *self) {
    return &self->all->stored->manifest;
}

void evt_rewriter_init(evt_rewriter *rewriter, evt_rewrite *rewrite, size_t job,
                       const char *folder) {
    *rewriter = (evt_rewriter){rewrite, &rewrite->jobs.data[job], &rewrite->outcomes[job],
                               .folder = folder};
    size_t shard = rewriter->job->shard;
    rewriter->stored = (evt_row_cursor){
        rewrite->stored, shard, shard == EVT_NO_SHARD ? shard : shard + 1, .highest = UINT64_MAX};
}

void evt_rewriter_free(const evt_context *ctx, evt_rewriter *rewriter) {
    evt_row_cursor_close(ctx, &rewriter->stored);
    evt_row_group_free(&rewriter->group);
    evt_shard_file_free(&rewriter->file);
    evt_buffer_free(&rewriter->room);
}

static evtok_status begin_group(evt_context *ctx, evt_rewriter *self) {
    evt_encoded *encoded = &self->group.encoded;
    self->group_size = 0;
    if (manifest_of(self)->long_entity)
        EVT_TRY(evt_rows_begin(ctx, &encoded->heads, &self->all->stored->schema));
    return evt_rows_begin(ctx, &encoded->rows, &self->all->schema);
}

evtok_status evt_rewriter_start(evt_context *ctx, evt_rewriter *rewriter, bool on_trial) {
    rewriter->on_trial = on_trial;
    *rewriter->outcome = (evt_job_outcome){.changed = !on_trial, .last_time = EVT_NO_TIME};
    EVT_TRY(begin_group(ctx, rewriter));
    return evt_row_cursor_rewind(ctx, &rewriter->stored);
}

static evtok_status count_rows(evt_context *ctx, evt_split_entry *counts, const evt_rewriter *self,
                               const evt_rows *histories) {
    const evt_manifest *manifest = manifest_of(self);
    evt_split_entry_add(counts, histories);
    if (manifest->split_kind == EVT_BY_ENTITY) return EVTOK_OK;
    return evt_check_period(ctx, &counts->own_events, &manifest->splits[self->job->split].period,
                            self->all->tokenizer, histories);
}

evtok_status evt_rewriter_pass_row(evt_context *ctx, evt_rewriter *rewriter) {
    evt_row_at at = rewriter->stored.at;
    if (at.row == 0) EVT_TRY(count_rows(ctx, &rewriter->outcome->before, rewriter, at.rows));
    return evt_row_cursor_next(ctx, &rewriter->stored);
}

evtok_status evt_rewriter_list_events(evt_context *ctx, evt_row_events *out, evt_rewriter *rewriter,
                                      const evt_row_at *at) {
    const evtok_tokenizer *tokenizer = rewriter->all->tokenizer;
    return tokenizer->scheme->merging->list_events(ctx, out, &rewriter->room, tokenizer, at);
}

evtok_status evt_rewriter_copy_row(evt_context *ctx, evt_rewriter *rewriter) {
    const evt_row_cursor *from = &rewriter->stored;
    evt_encoded *to = &rewriter->group.encoded;
    if (rewriter->on_trial) return EVTOK_OK;
    if (!manifest_of(rewriter)->long_entity)
        return evt_rows_copy_row(ctx, &to->rows, &from->rows, from->at.row);
    size_t count = (size_t)evt_history_int(&from->rows, EVT_N_TOKENS, from->at.row);
    for (size_t row = from->flat_row; row < from->flat_row + count; row++)
        EVT_TRY(evt_rows_copy_row(ctx, &to->rows, &from->flat, row));
    return evt_rows_copy_row(ctx, &to->heads, &from->rows, from->at.row);
}

/* The first file takes the place of the stored one. */
static const char *name_file(evt_context *ctx, evt_rewriter *self) {
    const evt_manifest *manifest = manifest_of(self);
    const evt_shard_job *job = self->job;
    bool replaces = job->shard != EVT_NO_SHARD;
    if (replaces && self->n_files == 0)
        return evt_unplaced_name(ctx, &self->file.names, manifest->shards[job->shard].path);
    return evt_shard_name(ctx, &self->file.names, manifest->splits[job->split].name,
                          job->first_number + self->n_files - replaces, manifest->format);
}

static evtok_status write_group(evt_context *ctx, evt_rewriter *self) {
    const evt_manifest *manifest = manifest_of(self);
    evt_row_group *group = &self->group;
    evt_rows *rows = &group->encoded.rows;
    const evt_rows *histories = manifest->long_entity ? &group->encoded.heads : rows;
    EVT_TRY(count_rows(ctx, &self->outcome->after, self, histories));
    evt_group_entry_of(&group->entry, histories);
    if (!manifest->long_entity)
        group->entry.peaks = evt_peaks_rounded(evt_peaks_of(self->all->tokenizer, rows));
    EVT_TRY(evt_patterns_declare(ctx, &self->all->patterns, rows));
    if (!group->packed) EVT_TRY(evt_packed_new(ctx, &group->packed, manifest->format));
    EVT_TRY(evt_packed_fill(ctx, group->packed, rows));
    if (!self->file.writer) {
        EVT_TRY(evt_shard_file_create(ctx, &self->file, self->folder, name_file(ctx, self),
                                      manifest->format, &self->all->schema));
    }
    self->file_size += self->group_size;
    return evt_shard_file_append(ctx, &self->file, group);
}

evtok_status evt_rewriter_end_group(evt_context *ctx, evt_rewriter *rewriter) {
    if (rewriter->group.encoded.rows.count == 0) return EVTOK_OK;
    if (!rewriter->on_trial) EVT_TRY(write_group(ctx, rewriter));
    return begin_group(ctx, rewriter);
}

evtok_status evt_rewriter_finish(evt_context *ctx, evt_rewriter *rewriter) {
    EVT_TRY(evt_rewriter_end_group(ctx, rewriter));
    if (!rewriter->file.writer) return EVTOK_OK;
    EVT_TRY(evt_shard_file_finish(ctx, &rewriter->file));
    evt_written_shard written = {(size_t)(rewriter->job - rewriter->all->jobs.data),
                                 rewriter->n_files++, rewriter->file.entry};
    EVT_TRY(evt_rewrite_add_shard(ctx, rewriter->all, written));
    evt_shard_file_free(&rewriter->file);
    rewriter->file_size = 0;
    return EVTOK_OK;
}

evtok_status evt_rewriter_cut(evt_context *ctx, evt_rewriter *rewriter) {
    const evt_shard_job *job = rewriter->job;
    const evt_rows *rows = &rewriter->group.encoded.rows;
    if (rewriter->on_trial) return evt_rewriter_end_group(ctx, rewriter);
    rewriter->group_size += evt_weight_of(evt_counts_of_row(rows, rows->count - 1));
    bool file_is_full = rewriter->file_size + rewriter->group_size >= job->file_size &&
                        rewriter->n_files + 1 < job->n_files;
    if (file_is_full) return evt_rewriter_finish(ctx, rewriter);
    return rewriter->group_size >= job->group_size ? evt_rewriter_end_group(ctx, rewriter)
                                                   : EVTOK_OK;
}
