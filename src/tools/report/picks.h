/* Choosing which row groups to read, where reading all would take too long. */
#ifndef EVT_TOOLS_REPORT_PICKS_H
#define EVT_TOOLS_REPORT_PICKS_H

#include "dataset/manifest.h"

#define EVT_ALL_SPLITS SIZE_MAX

typedef struct {
    size_t shard, group;
} evt_picked;

typedef struct {
    EVT_BUFFER_OF(evt_picked) groups; /* In the manifest's order. */
    int64_t n_offered;                /* The row groups that they were picked from. */
    evt_counts counts;
} evt_picks;

/* Pick about `tokens` tokens of a view, and at least a row group of each split. `out` starts
 * zeroed, and its groups are freed also after a failure. */
evtok_status evt_pick_groups(evt_context *ctx, evt_picks *out, const evt_manifest *manifest,
                             size_t view, size_t split, int64_t tokens);

#endif
