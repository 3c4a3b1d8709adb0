#include "pipeline/update/rewrite.h"

#include "dataset/periods.h"
#include "pipeline/result.h"

evtok_status evt_rewrite_begin(evt_context *ctx, evt_rewrite *rewrite, const evtok_dataset *stored,
                               const evtok_tokenizer *tokenizer, const evtok_spec *spec) {
    *rewrite = (evt_rewrite){stored, tokenizer, spec, .lock = PTHREAD_MUTEX_INITIALIZER};
    rewrite->patterns = stored->manifest.patterns;
    return evt_manifest_schema(ctx, &rewrite->schema, &stored->manifest, tokenizer);
}

evtok_status evt_rewrite_ready(evt_context *ctx, evt_rewrite *rewrite) {
    evt_arena *arena = &rewrite->arena;
    size_t n_counts = rewrite->stored->manifest.n_splits * rewrite->tokenizer->n_fields;
    rewrite->outcomes =
        evt_arena_alloc(ctx, arena, EVT_N_ITEMS(rewrite->jobs), sizeof *rewrite->outcomes);
    rewrite->field_counts = evt_arena_alloc(ctx, arena, n_counts, sizeof *rewrite->field_counts);
    rewrite->dropped = evt_arena_alloc(ctx, arena, EVT_MAX_SOURCES, sizeof *rewrite->dropped);
    rewrite->found = evt_arena_alloc(ctx, arena, rewrite->ids.count, sizeof *rewrite->found);
    bool made = rewrite->outcomes && rewrite->field_counts && rewrite->dropped && rewrite->found;
    return made ? EVTOK_OK : EVTOK_NO_MEMORY;
}

evtok_status evt_rewrite_add_shard(evt_context *ctx, evt_rewrite *rewrite,
                                   evt_written_shard written) {
    const evt_shard_job *job = &rewrite->jobs.data[written.job];
    evt_shard_entry *entry = &written.entry;
    entry->view = EVT_DEFAULT_VIEW;
    entry->split = job->split;
    if (job->shard != EVT_NO_SHARD) {
        const evt_shard_entry *replaced = &rewrite->stored->manifest.shards[job->shard];
        entry->view = replaced->view;
        entry->view_index = replaced->view_index;
        entry->run = replaced->run;
    }
    pthread_mutex_lock(&rewrite->lock);
    evtok_status status = evt_shard_entry_own(ctx, entry, &rewrite->arena);
    if (status == EVTOK_OK) status = EVT_APPEND(ctx, rewrite->written, written);
    pthread_mutex_unlock(&rewrite->lock);
    return status;
}

void evt_rewrite_free(evt_rewrite *rewrite) {
    if (!rewrite->stored) return;
    pthread_mutex_destroy(&rewrite->lock);
    evt_buffer_free(&rewrite->jobs.bytes);
    evt_buffer_free(&rewrite->added.bytes);
    evt_table_free(&rewrite->ids);
    evt_buffer_free(&rewrite->keys.bytes);
    evt_buffer_free(&rewrite->written.bytes);
    evt_buffer_free(&rewrite->erased_events.bytes);
    evt_arena_free(&rewrite->arena);
    rewrite->stored = NULL;
}

bool evt_split_accounts(const evt_manifest *manifest, size_t split) {
    for (size_t i = 0; i < manifest->n_splits; i++) {
        if (evt_period_ends_later(evt_period_of(manifest, i), evt_period_of(manifest, split)))
            return false;
    }
    return true;
}
