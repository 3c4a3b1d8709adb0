#include "dataset/shard_list.h"

#include <stdlib.h>

#include "store/path.h"

#define PREFIX "part-"

const char *evt_shard_name(evt_context *ctx, evt_arena *arena, const char *split, size_t number,
                           evtok_table_format format) {
    return evt_arena_printf(ctx, arena, EVT_DEFAULT_VIEW "/%s/" PREFIX "%05zu.%s", split, number,
                            evt_table_format_name(format));
}

size_t evt_next_shard_number(const evt_shard_entry *shards, size_t count) {
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = evt_path_name(shards[i].path);
        if (strncmp(name, PREFIX, strlen(PREFIX)) == 0)
            next = evt_max(next, strtoul(name + strlen(PREFIX), NULL, 10) + 1);
    }
    return next;
}

static int compare_shards(const void *a, const void *b) {
    const evt_shard_entry *first = a, *second = b;
    if (first->view_index != second->view_index)
        return first->view_index < second->view_index ? -1 : 1;
    if (first->split != second->split) return first->split < second->split ? -1 : 1;
    int order = first->run ? strcmp(first->run, second->run) : 0;
    if (order != 0) return order;
    return (first->groups[0].first_hash > second->groups[0].first_hash) -
           (first->groups[0].first_hash < second->groups[0].first_hash);
}

void evt_sort_shards(evt_shard_entry *shards, size_t count) {
    if (count > 0) qsort(shards, count, sizeof *shards, compare_shards);
}

void evt_shards_of_split(const evt_shard_entry *shards, size_t count, size_t split, size_t *first,
                         size_t *end) {
    for (*first = 0; *first < count && shards[*first].split != split;)
        ++*first;
    for (*end = *first; *end < count && shards[*end].split == split;)
        ++*end;
}

evtok_status evt_shard_entry_own(evt_context *ctx, evt_shard_entry *entry, evt_arena *arena) {
    evt_group_entry *groups = evt_arena_alloc(ctx, arena, entry->n_groups, sizeof *groups);
    entry->path = evt_arena_copy(ctx, arena, evt_str_of(entry->path));
    if (!groups || !entry->path) return EVTOK_NO_MEMORY;
    entry->groups = memcpy(groups, entry->groups, entry->n_groups * sizeof *groups);
    return EVTOK_OK;
}

void evt_shard_entry_save(evt_serializer *out, const evt_shard_entry *entry) {
    uint64_t numbers[] = {entry->view_index, entry->split, (uint64_t)entry->size, entry->checksum,
                          entry->n_groups};
    evt_serialize(out, numbers, sizeof numbers);
    evt_serialize_str(out, evt_str_of(entry->path));
    evt_serialize(out, entry->groups, entry->n_groups * sizeof *entry->groups);
}

evtok_status evt_shard_entry_take(evt_context *ctx, evt_shard_entry *out, evt_arena *arena,
                                  evt_deserializer *in) {
    uint64_t numbers[5];
    EVT_TRY(evt_deserialize(ctx, in, numbers, sizeof numbers));
    *out = (evt_shard_entry){.view = EVT_DEFAULT_VIEW,
                             .view_index = numbers[0],
                             .split = numbers[1],
                             .size = (int64_t)numbers[2],
                             .checksum = numbers[3],
                             .n_groups = numbers[4]};
    if (out->n_groups == 0) return evt_deserializer_refuse(ctx, in);
    EVT_TRY(evt_deserialize_name(ctx, in, arena, &out->path));
    out->groups = evt_arena_alloc(ctx, arena, out->n_groups, sizeof *out->groups);
    if (!out->groups) return EVTOK_NO_MEMORY;
    return evt_deserialize(ctx, in, out->groups, out->n_groups * sizeof *out->groups);
}
