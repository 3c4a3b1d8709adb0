/* A manifest's shards: their names, their order, and their entries on the way to another owner. */
#ifndef EVT_DATASET_SHARD_LIST_H
#define EVT_DATASET_SHARD_LIST_H

#include "dataset/manifest.h"

/* The path of a shard in a dataset of histories with no views. NULL means EVTOK_NO_MEMORY. */
const char *evt_shard_name(evt_context *ctx, evt_arena *arena, const char *split, size_t number,
                           evtok_table_format format);

/* One more than the highest number that follows "part-" in a name, or else 0. */
size_t evt_next_shard_number(const evt_shard_entry *shards, size_t count);

/* Into the manifest's order. Their ranges of hashes have not been widened yet. */
void evt_sort_shards(evt_shard_entry *shards, size_t count);

/* Where a split's are, among shards of one view that are in that order. */
void evt_shards_of_split(const evt_shard_entry *shards, size_t count, size_t split, size_t *first,
                         size_t *end);

/* Point the entry to copies of its path and its row groups. */
evtok_status evt_shard_entry_own(evt_context *ctx, evt_shard_entry *entry, evt_arena *arena);

/* All but the names of its view and its run. */
void evt_shard_entry_save(evt_serializer *out, const evt_shard_entry *entry);
evtok_status evt_shard_entry_take(evt_context *ctx, evt_shard_entry *out, evt_arena *arena,
                                  evt_deserializer *in);

#endif
