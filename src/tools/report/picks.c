#include "tools/report/picks.h"

#include <math.h>

/* Opening a row group costs about as much as counting this many tokens. */
#define GROUP_COST 10000

static bool is_wanted(const evt_shard_entry *shard, size_t group, size_t view, size_t split) {
    return shard->view_index == view && (split == EVT_ALL_SPLITS || shard->split == split) &&
           shard->groups[group].counts.entities > 0;
}

/* Every n-th row group of each split is a fair sample, since entities are in hash order, except in
 * a dataset of runs. */
evtok_status evt_pick_groups(evt_context *ctx, evt_picks *out, const evt_manifest *manifest,
                             size_t view, size_t split, int64_t tokens) {
    double cost = 0;
    for (const evt_shard_entry *shard = manifest->shards;
         shard < manifest->shards + manifest->n_shards; shard++) {
        for (size_t group = 0; group < shard->n_groups; group++) {
            if (!is_wanted(shard, group, view, split)) continue;
            cost += fmax((double)shard->groups[group].counts.tokens, GROUP_COST);
            out->n_offered++;
        }
    }
    double step = fmax(cost / (double)tokens, 1), due[EVT_MAX_SPLITS] = {0};
    for (size_t i = 0; i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        for (size_t group = 0; group < shard->n_groups; group++) {
            if (!is_wanted(shard, group, view, split)) continue;
            if (due[shard->split] < 1) {
                evt_picked place = {i, group};
                EVT_TRY(EVT_APPEND(ctx, out->groups, place));
                evt_counts_add(&out->counts, shard->groups[group].counts);
                due[shard->split] += step;
            }
            due[shard->split]--;
        }
    }
    return EVTOK_OK;
}
