#include "pipeline/update/recount.h"

#include <stdlib.h>

/* One split of one view. */
typedef struct {
    const evtok_dataset *stored;
    const bool *replaced;
    size_t view, split;
    evt_lengths old;      /* Rounded. */
    evt_split_entry kept; /* What is known of the shards that stay. */
    evt_shard file;
    evt_rows heads;
} part;

/* Read the lengths of the shards that stay, until they have shown both of the old extremes. */
static evtok_status find_extremes(evt_context *ctx, part *self) {
    const evt_manifest *manifest = &self->stored->manifest;
    evt_schema schema = self->stored->id_schema;
    schema.count = evt_max(schema.count, EVT_COMMON_FIELDS);
    evt_lengths *lengths = &self->kept.lengths;
    for (size_t i = 0; i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        if (self->replaced[i] || shard->split != self->split || shard->view_index != self->view)
            continue;
        for (size_t group = 0; group < shard->n_groups; group++) {
            if (lengths->min == self->old.min && lengths->max == self->old.max) return EVTOK_OK;
            if (group == 0) {
                evt_shard_close(ctx, &self->file);
                EVT_TRY(evt_shard_open(ctx, &self->file, self->stored, i));
            }
            evt_split_entry found = {0};
            EVT_TRY(evt_shard_read_heads(ctx, &self->heads, &self->file, group, &schema));
            evt_split_entry_add(&found, &self->heads);
            if (found.lengths.min < lengths->min) lengths->min = found.lengths.min;
            if (found.lengths.max > lengths->max) lengths->max = found.lengths.max;
        }
    }
    return EVTOK_OK;
}

static evtok_status recount_part(evt_context *ctx, evt_split_entry *entry, part *self,
                                 const evt_split_entry *before, const evt_split_entry *after) {
    evt_split_entry *kept = &self->kept;
    self->old = evt_lengths_rounded(entry->lengths);
    *kept = *entry;
    kept->lengths = self->old;
    kept->counts = evt_counts_less(kept->counts, before->counts);
    kept->own_events -= before->own_events;
    for (size_t i = 0; i < EVT_LENGTH_BINS; i++)
        kept->lengths.bins[i] -= before->lengths.bins[i];

    /* An extreme is in doubt if a shard that goes had it, and no new one reaches it. */
    bool any_before = before->counts.entities > 0, any_after = after->counts.entities > 0;
    if (any_before && before->lengths.min == self->old.min &&
        (!any_after || after->lengths.min > self->old.min))
        kept->lengths.min = INT64_MAX;
    if (any_before && before->lengths.max == self->old.max && after->lengths.max < self->old.max)
        kept->lengths.max = 0;
    if (kept->counts.entities > 0) EVT_TRY(find_extremes(ctx, self));
    if (kept->counts.entities == 0) kept->lengths.min = kept->lengths.max = 0;
    evt_split_entry_merge(kept, after);
    *entry = *kept;
    return EVTOK_OK;
}

static int compare_events(const void *a, const void *b) {
    const evt_erased_event *first = a, *second = b;
    if (first->first_key != second->first_key) return first->first_key < second->first_key ? -1 : 1;
    if (first->seq != second->seq) return first->seq < second->seq ? -1 : 1;
    return (first->split > second->split) - (first->split < second->split);
}

/* With views, a split counts each event once, and only if no earlier split has it. */
static void recount_events(evt_manifest *manifest, evt_rewrite *rewrite,
                           const evt_encode_result *new_runs) {
    evt_erased_event *events = rewrite->erased_events.data;
    size_t count = EVT_N_ITEMS(rewrite->erased_events);
    if (count > 0) qsort(events, count, sizeof *events, compare_events);
    for (size_t i = 0; i < count; i++) {
        bool again = i > 0 && events[i].first_key == events[i - 1].first_key &&
                     events[i].seq == events[i - 1].seq;
        manifest->splits[events[i].split].counts.events -= !again;
    }
    for (size_t split = 0; new_runs && split < manifest->n_splits; split++)
        manifest->splits[split].counts.events += new_runs->splits[split].counts.events;
    evt_manifest_sum_views(manifest);
}

evtok_status evt_recount(evt_context *ctx, evt_manifest *manifest, evt_rewrite *rewrite,
                         const bool *replaced, const evt_encode_result *new_runs) {
    const evt_shard_entry *shards = rewrite->stored->manifest.shards;
    for (size_t i = 0; i < evt_max(manifest->n_views, 1) * manifest->n_splits; i++) {
        part self = {rewrite->stored, replaced, .view = i / manifest->n_splits,
                     .split = i % manifest->n_splits};
        evt_split_entry before = {0}, after = {0};
        if (new_runs) after = new_runs->counted[self.view][self.split];
        for (size_t at = 0; at < EVT_N_ITEMS(rewrite->jobs); at++) {
            const evt_shard_job *job = &rewrite->jobs.data[at];
            size_t view = job->shard == EVT_NO_SHARD ? 0 : shards[job->shard].view_index;
            if (!rewrite->outcomes[at].changed || job->split != self.split || view != self.view)
                continue;
            evt_split_entry_merge(&before, &rewrite->outcomes[at].before);
            evt_split_entry_merge(&after, &rewrite->outcomes[at].after);
        }
        evt_split_entry *splits =
            manifest->views ? manifest->views[self.view].splits : manifest->splits;
        evtok_status status = recount_part(ctx, &splits[self.split], &self, &before, &after);
        evt_shard_close(ctx, &self.file);
        evt_rows_free(&self.heads);
        EVT_TRY(status);
    }
    if (manifest->views) recount_events(manifest, rewrite, new_runs);
    return EVTOK_OK;
}
