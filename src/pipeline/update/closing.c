#include "pipeline/update/closing.h"

#include <stdlib.h>

#include "dataset/entities.h"
#include "pipeline/metadata.h"
#include "pipeline/update/accounts.h"
#include "pipeline/update/recount.h"
#include "pipeline/update/summary.h"

typedef struct {
    evt_update *update;
    evt_encode_result *result;
    const evt_encode_result *new_runs; /* The result, if its shards come as they are. */
    evt_stage *stage;
    evt_arena *arena;
    evt_manifest manifest;
    bool *replaced; /* For each stored shard. */
    size_t n_kept;
    evt_buffer text;
} closing;

static void *copy_of(evt_context *ctx, const closing *self, const void *items, size_t count,
                     size_t size) {
    void *copy = evt_arena_alloc(ctx, self->arena, count, size);
    return copy && count > 0 ? memcpy(copy, items, count * size) : copy;
}

/* ---- Shards ---- */

/* For sorting, a written shard's `job` is the index of the stored one whose place it takes. */
static int compare_places(const void *a, const void *b) {
    const evt_written_shard *first = a, *second = b;
    if (first->entry.split != second->entry.split)
        return first->entry.split < second->entry.split ? -1 : 1;
    if (first->job != second->job) return first->job < second->job ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

static evtok_status list_shards(evt_context *ctx, closing *self) {
    evt_rewrite *rewrite = &self->update->rewrite;
    evt_manifest *manifest = &self->manifest;
    for (size_t i = 0; i < EVT_N_ITEMS(rewrite->written); i++)
        rewrite->written.data[i].job = rewrite->jobs.data[rewrite->written.data[i].job].shard;
    for (size_t i = 0; i < manifest->n_shards; i++) {
        if (self->replaced[i]) continue;
        evt_written_shard kept = {i, 0, manifest->shards[i]};
        EVT_TRY(evt_stage_keep(ctx, self->stage, kept.entry.path));
        EVT_TRY(evt_shard_entry_own(ctx, &kept.entry, self->arena));
        EVT_TRY(EVT_APPEND(ctx, rewrite->written, kept));
        self->n_kept++;
    }
    for (size_t i = 0; self->new_runs && i < EVT_N_ITEMS(self->new_runs->shards); i++) {
        evt_written_shard added = {.entry = self->new_runs->shards.data[i]};
        EVT_TRY(EVT_APPEND(ctx, rewrite->written, added));
    }
    size_t count = manifest->n_shards = EVT_N_ITEMS(rewrite->written);
    manifest->shards = evt_arena_alloc(ctx, self->arena, count, sizeof *manifest->shards);
    if (!manifest->shards) return EVTOK_NO_MEMORY;
    if (count > 0) qsort(rewrite->written.data, count, sizeof(evt_written_shard), compare_places);
    for (size_t i = 0; i < count; i++)
        manifest->shards[i] = rewrite->written.data[i].entry;
    if (manifest->views) evt_sort_shards(manifest->shards, count);
    evt_manifest_widen_ranges(manifest);
    return EVTOK_OK;
}

/* ---- The files below metadata/ ---- */

static evtok_status read_splits_file(evt_context *ctx, const evt_node **out, closing *self) {
    const evtok_dataset *stored = self->update->stored;
    const char *path;
    EVT_TRY(evt_dataset_file_path(ctx, &path, self->arena, stored, EVT_SPLITS_FILE));
    EVT_TRY(evt_file_read(ctx, &self->text, path));
    const evt_node *runs;
    evtok_status status =
        evt_json_parse(ctx, out, self->arena, (evt_str){self->text.data, self->text.size});
    if (status == EVTOK_OK) status = evt_node_need(ctx, &runs, *out, "runs", EVT_MAP);
    if (status != EVTOK_INVALID) return status;
    return EVT_FAIL(ctx, status, "cannot use '%s': %s", path, ctx->error.message);
}

static evtok_status erase_in_metadata(evt_context *ctx, closing *self,
                                      const evt_metadata *metadata) {
    const evt_update *update = self->update;
    evt_manifest *manifest = &self->manifest;
    const evt_lookup_line *line = update->lines.data, *end = line + EVT_N_ITEMS(update->lines);
    manifest->files =
        copy_of(ctx, self, manifest->files, manifest->n_files, sizeof(evt_file_entry));
    if (!manifest->files) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < manifest->n_files; i++) {
        evt_file_entry *file = &manifest->files[i];
        if (line < end && line->file == i) {
            EVT_TRY(evt_write_lookup_without(ctx, file, update->stored, metadata->folder, line,
                                             (size_t)(end - line)));
        } else {
            EVT_TRY(strcmp(file->path, EVT_SPLITS_FILE) == 0
                        ? evt_write_splits(ctx, file, metadata)
                        : evt_stage_keep(ctx, self->stage, file->path));
        }
        while (line < end && line->file == i)
            line++;
    }
    return EVTOK_OK;
}

static evtok_status keep_file(evt_context *ctx, const closing *self, evt_file_entry file) {
    EVT_TRY(evt_stage_keep(ctx, self->stage, file.path));
    return evt_result_add_file(ctx, self->result, file);
}

/* The stored lookups stay. Other files do unless the append writes them again. */
static evtok_status append_to_metadata(evt_context *ctx, closing *self,
                                       const evt_metadata *metadata) {
    const evt_manifest *stored = &self->update->stored->manifest;
    const evt_file_entry *first = stored->files, *end = first + stored->n_files;
    evt_encode_result *result = self->result;
    for (const evt_file_entry *file = first; file < end; file++) {
        if (evt_lookup_run(file->path).data) EVT_TRY(keep_file(ctx, self, *file));
    }
    EVT_TRY(evt_write_metadata(ctx, metadata));
    size_t count = EVT_N_ITEMS(result->files);
    for (const evt_file_entry *file = first; file < end; file++) {
        if (!bsearch(file, result->files.data, count, sizeof *file, evt_file_entry_order))
            EVT_TRY(keep_file(ctx, self, *file));
    }
    self->manifest.files = result->files.data;
    self->manifest.n_files = EVT_N_ITEMS(result->files);
    qsort(self->manifest.files, self->manifest.n_files, sizeof *first, evt_file_entry_order);
    return EVTOK_OK;
}

static evtok_status update_metadata(evt_context *ctx, closing *self) {
    bool frozen = self->result && self->result->inputs->spec->frozen;
    evt_metadata metadata = {self->result, frozen ? EVT_TOKENIZER_FROZEN : EVT_TOKENIZER_GIVEN,
                             evt_stage_folder(self->stage), &self->manifest, NULL};
    EVT_TRY(read_splits_file(ctx, &metadata.earlier, self));
    return self->result ? append_to_metadata(ctx, self, &metadata)
                        : erase_in_metadata(ctx, self, &metadata);
}

/* ---- The manifest ---- */

static evtok_status take_append(evt_context *ctx, closing *self) {
    evt_manifest *manifest = &self->manifest;
    const evt_inputs *inputs = self->result->inputs;
    const evtok_tokenizer *tokenizer = self->result->tokenizer;
    manifest->tokenizer_checksum = tokenizer->checksum;
    if (manifest->fit_until < tokenizer->split_rule.until)
        manifest->fit_until = tokenizer->split_rule.until;
    manifest->until = inputs->spec->limits.until;
    for (size_t i = 0; manifest->split_kind == EVT_BY_TIME && i < manifest->n_splits; i++)
        manifest->splits[i].period = inputs->splits.list[i].period;
    evt_time_span_add(&manifest->span, evt_result_shared_span(self->result));
    return evt_add_accounts(ctx, manifest, self->update, self->result);
}

static evtok_status write_dataset(evt_context *ctx, closing *self) {
    evt_rewrite *rewrite = &self->update->rewrite;
    const evt_manifest *stored = &rewrite->stored->manifest;
    evt_manifest *manifest = &self->manifest;
    manifest->splits = copy_of(ctx, self, stored->splits, stored->n_splits, sizeof *stored->splits);
    if (stored->views)
        manifest->views = copy_of(ctx, self, stored->views, stored->n_views, sizeof *stored->views);
    if (!manifest->splits || !manifest->views != !stored->views) return EVTOK_NO_MEMORY;
    manifest->patterns = rewrite->patterns;
    manifest->counts_unseen = false; /* That would take reading all of `train`. */
    if (self->result) EVT_TRY(take_append(ctx, self));
    EVT_TRY(evt_recount(ctx, manifest, rewrite, self->replaced, self->new_runs));
    if (!self->result) EVT_TRY(evt_account_for_erasure(ctx, manifest, rewrite));
    EVT_TRY(list_shards(ctx, self));
    if (manifest->views) EVT_TRY(update_metadata(ctx, self));
    /* It was worked out from the stored one, and a fault here would make the dataset unreadable. */
    EVT_TRY(evt_manifest_check(ctx, manifest));
    return evt_dataset_write_files(ctx, evt_stage_folder(self->stage), manifest,
                                   rewrite->tokenizer);
}

static evtok_status close_update(evt_context *ctx, closing *self) {
    evt_update *update = self->update;
    const evt_rewrite *rewrite = &update->rewrite;
    self->replaced = evt_arena_alloc(ctx, self->arena, self->manifest.n_shards, sizeof(bool));
    if (!self->replaced) return EVTOK_NO_MEMORY;
    update->changed = update->n_new > 0 || EVT_N_ITEMS(update->lines) > 0 ||
                      rewrite->tokenizer->checksum != self->manifest.tokenizer_checksum;
    for (size_t i = 0; i < EVT_N_ITEMS(rewrite->jobs); i++) {
        if (!rewrite->outcomes[i].changed) continue;
        update->changed = true;
        if (rewrite->jobs.data[i].shard != EVT_NO_SHARD)
            self->replaced[rewrite->jobs.data[i].shard] = true;
    }
    if (update->erasure) evt_warn_of_erased_ids(rewrite, &update->options);
    if (update->changed) EVT_TRY(write_dataset(ctx, self));
    return evt_summarize_update(ctx, update, &self->manifest,
                                update->changed ? self->n_kept : self->manifest.n_shards);
}

evtok_status evt_close_update(evt_context *ctx, evt_update *update, evt_encode_result *result,
                              evt_stage *stage) {
    const evt_manifest *stored = &update->stored->manifest;
    closing self = {update,
                    result,
                    stored->views ? result : NULL,
                    stage,
                    &update->rewrite.arena,
                    .manifest = *stored};
    evtok_status status = close_update(ctx, &self);
    evt_buffer_free(&self.text);
    return status;
}
