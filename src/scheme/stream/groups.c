#include "scheme/stream/groups.h"

#include <math.h>

#include "stats/part_log.h"

/* About what a place costs for each worker, with its levels. */
#define PLACE_SIZE 512
#define MOST_PLACES 131072

#define MOST_LOG_MEMORY (8 * EVT_MIB)

/* Workers log whole numbers. The other kinds are the parts of a group from another process. */
typedef enum { NUMBER, LEVEL, DRAW, DROPPED } entry_kind;

/* In a log, the key follows it. */
typedef struct {
    uint32_t kind, key_size;
    uint64_t word; /* A number's entity, a level's entities, or how many draws were dropped. */
    evt_draw draw;
} entry;

typedef struct evt_groups_worker {
    EVT_BUFFER_OF(evt_levels) levels; /* For each group, up to the last that it has met. */
    evt_part_log log; /* All is in its first part, so that an entity's numbers stay together. */
} worker_state;

evtok_status evt_groups_make(evt_context *ctx, evt_groups *groups,
                             const evt_groups_setting *setting) {
    evt_reservoir_setting sampling = setting->sampling;
    sampling.memory /= 2;
    size_t n_places = evt_min(sampling.memory / PLACE_SIZE / sampling.n_workers, MOST_PLACES);
    *groups = (evt_groups){*setting, .n_places = n_places, .lock = PTHREAD_MUTEX_INITIALIZER};
    groups->workers = evt_alloc_zeroed(ctx, sampling.n_workers, sizeof *groups->workers);
    if (!groups->workers) return EVTOK_NO_MEMORY;
    size_t log_memory = evt_min(sampling.memory / 4 / sampling.n_workers, MOST_LOG_MEMORY);
    for (size_t i = 0; i < sampling.n_workers; i++)
        groups->workers[i].log = (evt_part_log){sampling.scratch, .memory = log_memory};
    return evt_reservoirs_new(ctx, &groups->samples, &sampling);
}

static void free_levels(worker_state *own) {
    for (size_t i = 0; i < EVT_N_ITEMS(own->levels); i++)
        evt_buffer_free(&own->levels.data[i].bytes);
    evt_buffer_free(&own->levels.bytes);
}

void evt_groups_free(evt_groups *groups) {
    for (size_t i = 0; groups->workers && i < groups->setting.sampling.n_workers; i++) {
        free_levels(&groups->workers[i]);
        evt_part_log_free(&groups->workers[i].log);
    }
    evt_free(groups->workers);
    evt_reservoirs_free(groups->samples);
    evt_table_free(&groups->keys);
    pthread_mutex_destroy(&groups->lock);
}

/* ---- Groups with a place ---- */

static uint32_t find_group(const evt_groups *groups, evt_str key) {
    uint32_t index = evt_table_find(&groups->keys, key);
    return index == EVT_ABSENT ? index : (uint32_t)groups->setting.n_unkeyed + index;
}

evtok_status evt_groups_keep(evt_context *ctx, uint32_t *group, evt_groups *groups, evt_str key) {
    EVT_TRY(evt_table_add(ctx, &groups->keys, key, group));
    *group += (uint32_t)groups->setting.n_unkeyed;
    return EVTOK_OK;
}

evtok_status evt_groups_place(evt_context *ctx, uint32_t *group, evt_groups *groups, evt_str key) {
    evtok_status status = EVTOK_OK;
    pthread_mutex_lock(&groups->lock);
    *group = find_group(groups, key);
    if (*group == EVT_ABSENT && groups->keys.count < groups->n_places)
        status = evt_groups_keep(ctx, group, groups, key);
    pthread_mutex_unlock(&groups->lock);
    return status;
}

evt_levels evt_groups_levels(const evt_groups *groups, uint32_t group) {
    const worker_state *total = groups->workers;
    return group < EVT_N_ITEMS(total->levels) ? total->levels.data[group] : (evt_levels){0};
}

static size_t rank_of_level(const evt_level *levels, size_t count, double value) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (levels[middle].value < value) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

/* The tally of one of a group's numbers, or NULL once they are too many to be levels. */
static inline evtok_status find_level(evt_context *ctx, evt_tally **out, evt_groups *groups,
                                      size_t worker, uint32_t group, double value) {
    worker_state *own = &groups->workers[worker];
    *out = NULL;
    if (group >= EVT_N_ITEMS(own->levels))
        EVT_TRY(evt_buffer_pad(ctx, &own->levels.bytes, (group + (size_t)1) * sizeof(evt_levels)));
    evt_levels *levels = &own->levels.data[group];
    size_t count = EVT_N_ITEMS(*levels);
    if (count > groups->setting.level_threshold) return EVTOK_OK;
    size_t at = rank_of_level(levels->data, count, value);
    if (at == count || levels->data[at].value != value) {
        if (!EVT_EXTEND(ctx, *levels, 1)) return EVTOK_NO_MEMORY;
        memmove(levels->data + at + 1, levels->data + at, (count - at) * sizeof(evt_level));
        levels->data[at] = (evt_level){.value = value};
    }
    *out = &levels->data[at].tally;
    return EVTOK_OK;
}

static evtok_status add_level(evt_context *ctx, evt_groups *groups, uint32_t group, double value,
                              int64_t entities) {
    evt_tally *tally;
    EVT_TRY(find_level(ctx, &tally, groups, 0, group, value));
    if (tally) tally->entities += entities;
    return EVTOK_OK;
}

evtok_status evt_groups_add(evt_context *ctx, evt_groups *groups, size_t worker, uint32_t group,
                            uint64_t entity, evt_draw draw) {
    evt_tally *tally = NULL;
    if (group >= groups->setting.n_unkeyed)
        EVT_TRY(find_level(ctx, &tally, groups, worker, group, draw.value));
    if (tally) evt_tally_add(tally, entity);
    if (!isfinite(draw.value)) return EVTOK_OK;
    return evt_reservoirs_offer(ctx, groups->samples, worker, group, draw);
}

evtok_status evt_groups_add_up(evt_context *ctx, evt_groups *groups) {
    EVT_TRY(evt_reservoirs_flush(ctx, groups->samples, 0));
    for (size_t worker = 1; worker < groups->setting.sampling.n_workers; worker++) {
        worker_state *own = &groups->workers[worker];
        EVT_TRY(evt_reservoirs_flush(ctx, groups->samples, worker));
        for (uint32_t group = 0; group < EVT_N_ITEMS(own->levels); group++) {
            evt_levels levels = own->levels.data[group];
            for (size_t i = 0; i < EVT_N_ITEMS(levels); i++) {
                evt_level level = levels.data[i];
                EVT_TRY(add_level(ctx, groups, group, level.value, level.tally.entities));
            }
        }
        free_levels(own);
    }
    return EVTOK_OK;
}

/* ---- The log ---- */

static evtok_status log_entry(evt_context *ctx, evt_groups *groups, size_t worker, evt_str key,
                              entry item) {
    char *room;
    item.key_size = (uint32_t)key.size;
    EVT_TRY(evt_part_log_add(ctx, &groups->workers[worker].log, 0, sizeof item + key.size, &room));
    memcpy(room, &item, sizeof item);
    evt_str_copy(room + sizeof item, key);
    return EVTOK_OK;
}

evtok_status evt_groups_add_loose(evt_context *ctx, evt_groups *groups, size_t worker, evt_str key,
                                  uint64_t entity, evt_draw draw) {
    return log_entry(ctx, groups, worker, key, (entry){NUMBER, .word = entity, draw});
}

static evtok_status visit_logs(evt_context *ctx, const evt_groups *groups,
                               evt_records_visitor visit, void *state) {
    evt_buffer room = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < groups->setting.sampling.n_workers; i++)
        status = evt_part_log_visit(ctx, &groups->workers[i].log, 0, &room, visit, state);
    evt_buffer_free(&room);
    return status;
}

static evtok_status apply(evt_context *ctx, evt_groups *groups, uint32_t group, entry item) {
    if (item.kind == NUMBER) return evt_groups_add(ctx, groups, 0, group, item.word, item.draw);
    if (item.kind == LEVEL)
        return add_level(ctx, groups, group, item.draw.value, (int64_t)item.word);
    return evt_reservoirs_pool(ctx, groups->samples, group, &item.draw, item.kind == DRAW,
                               item.word);
}

static evtok_status collect_entries(evt_context *ctx, void *state, evt_str entries) {
    evt_groups *groups = state;
    entry item;
    for (size_t at = 0; at < entries.size; at += sizeof item + item.key_size) {
        memcpy(&item, entries.data + at, sizeof item);
        evt_str key = {entries.data + at + sizeof item, item.key_size};
        uint32_t group = find_group(groups, key);
        if (group != EVT_ABSENT) EVT_TRY(apply(ctx, groups, group, item));
    }
    return evt_reservoirs_flush(ctx, groups->samples, 0);
}

evtok_status evt_groups_collect(evt_context *ctx, evt_groups *groups) {
    EVT_TRY(visit_logs(ctx, groups, collect_entries, groups));
    for (size_t i = 0; i < groups->setting.sampling.n_workers; i++)
        evt_part_log_free(&groups->workers[i].log);
    return EVTOK_OK;
}

/* ---- Between processes ---- */

static evtok_status save_entries(evt_context *ctx, void *out, evt_str entries) {
    (void)ctx;
    evt_serialize_str(out, entries);
    return ((evt_serializer *)out)->status;
}

evtok_status evt_groups_save(evt_context *ctx, evt_serializer *out, evt_groups *groups) {
    for (size_t group = 0; group < groups->setting.n_unkeyed; group++)
        EVT_TRY(evt_reservoir_save(ctx, out, groups->samples, group));
    evt_serialize_number(out, groups->keys.count);
    for (uint32_t i = 0; i < groups->keys.count; i++) {
        uint32_t group = (uint32_t)groups->setting.n_unkeyed + i;
        evt_levels levels = evt_groups_levels(groups, group);
        evt_serialize_str(out, evt_table_key(&groups->keys, i));
        evt_serialize_number(out, EVT_N_ITEMS(levels));
        for (size_t j = 0; j < EVT_N_ITEMS(levels); j++) {
            evt_serialize(out, &levels.data[j].value, sizeof(double));
            evt_serialize_number(out, (uint64_t)levels.data[j].tally.entities);
        }
        EVT_TRY(evt_reservoir_save(ctx, out, groups->samples, group));
    }
    EVT_TRY(visit_logs(ctx, groups, save_entries, out));
    return save_entries(ctx, out, evt_str_of(""));
}

/* What evt_reservoir_save() wrote, for a key that has no place here. */
static evtok_status log_saved_sample(evt_context *ctx, evt_groups *groups, evt_str key,
                                     evt_deserializer *in) {
    uint64_t dropped, left;
    EVT_TRY(evt_deserialize_number(ctx, in, &dropped));
    EVT_TRY(evt_deserialize_number(ctx, in, &left));
    if (dropped > 0) EVT_TRY(log_entry(ctx, groups, 0, key, (entry){DROPPED, .word = dropped}));
    for (entry item = {.kind = DRAW}; left > 0; left--) {
        EVT_TRY(evt_deserialize(ctx, in, &item.draw, sizeof item.draw));
        EVT_TRY(log_entry(ctx, groups, 0, key, item));
    }
    return EVTOK_OK;
}

static evtok_status add_saved_group(evt_context *ctx, evt_groups *groups, evt_deserializer *in) {
    evt_str key;
    uint32_t group;
    uint64_t left;
    EVT_TRY(evt_deserialize_str(ctx, in, &key));
    EVT_TRY(evt_groups_place(ctx, &group, groups, key));
    EVT_TRY(evt_deserialize_number(ctx, in, &left));
    for (entry item = {.kind = LEVEL}; left > 0; left--) {
        EVT_TRY(evt_deserialize(ctx, in, &item.draw.value, sizeof(double)));
        EVT_TRY(evt_deserialize_number(ctx, in, &item.word));
        EVT_TRY(group == EVT_ABSENT ? log_entry(ctx, groups, 0, key, item)
                                    : apply(ctx, groups, group, item));
    }
    return group == EVT_ABSENT ? log_saved_sample(ctx, groups, key, in)
                               : evt_reservoir_add_saved(ctx, groups->samples, group, in);
}

evtok_status evt_groups_add_saved(evt_context *ctx, evt_groups *groups, evt_deserializer *in) {
    for (size_t group = 0; group < groups->setting.n_unkeyed; group++)
        EVT_TRY(evt_reservoir_add_saved(ctx, groups->samples, group, in));
    uint64_t left;
    EVT_TRY(evt_deserialize_number(ctx, in, &left));
    for (; left > 0; left--)
        EVT_TRY(add_saved_group(ctx, groups, in));
    for (evt_str entries;;) {
        EVT_TRY(evt_deserialize_str(ctx, in, &entries));
        if (entries.size == 0) return EVTOK_OK;
        char *room;
        EVT_TRY(evt_part_log_add(ctx, &groups->workers->log, 0, entries.size, &room));
        evt_str_copy(room, entries);
    }
}
