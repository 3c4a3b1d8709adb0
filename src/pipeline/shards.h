/* The shard files of a dataset that is being written, and the manifest's entries for them. */
#ifndef EVT_PIPELINE_SHARDS_H
#define EVT_PIPELINE_SHARDS_H

#include "dataset/shard_writer.h"
#include "pipeline/outcome.h"

/* One split's share of a range, ready to be appended. */
typedef struct {
    evt_rows rows;
    evt_packed *packed;
    evt_group_entry entry;
} evt_row_group;

typedef struct evt_shards evt_shards;

evtok_status evt_shards_new(evt_context *ctx, evt_shards **out, const char *folder,
                            const evtok_spec *spec, const evt_splits *splits,
                            const evt_schema *schema, size_t n_shards);
void evt_shards_free(evt_shards *shards);

/* Wait for the earlier ranges of the shard, then append this one: a group for each split, of which
 * the empty ones are passed over. */
evtok_status evt_shards_append(evt_context *ctx, evt_shards *shards, const evt_shard_range *range,
                               const evt_row_group *groups);

/* Add the finished files to the outcome. */
evtok_status evt_shards_list(evt_context *ctx, const evt_shards *shards, evt_outcome *outcome);

#endif
