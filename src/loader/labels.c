/* Finding the histories that a table of labels, of `at` or of `entities` asks for. */
#include <stdlib.h>

#include "base/keyed.h"
#include "base/parallel.h"
#include "dataset/history.h"
#include "loader/label_table.h"
#include "loader/label_warnings.h"
#include "read/plan/key.h"

#define NOWHERE SIZE_MAX
#define ELSEWHERE (SIZE_MAX - 1)

/* Where a key's history is. `group` is an index in the sampler's groups, or NOWHERE if the dataset
 * lacks it, or ELSEWHERE if it is in another split. */
typedef struct {
    _Atomic size_t group;
    _Atomic uint32_t row;
} history_location;

typedef struct {
    /* If it is of the split: the index of its first row group in the sampler's. */
    size_t first_group;
    EVT_BUFFER_OF(evt_label) found; /* For `entities`, which may each be in several runs. */
} shard_search;

typedef struct {
    evtok_sampler *sampler;
    evt_label_keys asked;
    evt_keyed *hashes; /* Of the entities that are asked for, rising. */
    history_location *locations;
    const evt_rows *rows; /* If it is not NULL, it is searched as the only shard. */
    shard_search *shards;
    size_t n_shards, threads;
} binder;

typedef struct {
    shard_search *result;
    evt_shard shard;
    evt_rows ids;
    evt_arena arena;
} search;

static evtok_status claim(evt_context *ctx, const binder *self, search *own, evt_label history,
                          evt_entity entity) {
    history_location *location = &self->locations[history.number];
    size_t unclaimed = NOWHERE;
    bool first = atomic_compare_exchange_strong(&location->group, &unclaimed, history.group);
    if (self->sampler->labelled) {
        location->row = history.row;
        return first ? EVTOK_OK
                     : evt_history_fail(ctx, EVTOK_INVALID, entity,
                                        "has two histories, so its labels have none of their own");
    }
    if (history.group == ELSEWHERE) return EVTOK_OK;
    location->group = history.group;
    return EVT_APPEND(ctx, own->result->found, history);
}

static evtok_status search_rows(evt_context *ctx, const binder *self, search *own,
                                const evt_rows *ids, size_t place) {
    for (uint32_t row = 0; row < ids->count; row++) {
        evt_str key = {0};
        evt_entity entity = evt_history_entity(ids, row);
        evt_arena_reset(&own->arena);
        EVT_TRY(evt_key_extend(ctx, &key, entity, &own->arena));
        if (self->asked.names_runs)
            EVT_TRY(evt_key_extend(ctx, &key, evt_entity_of_text(evt_history_run(ids, row)),
                                   &own->arena));
        uint32_t found = evt_table_find(&self->asked.keys, key);
        if (found == EVT_ABSENT) continue;
        EVT_TRY(claim(ctx, self, own, (evt_label){.number = found, place, row}, entity));
    }
    return EVTOK_OK;
}

static evtok_status search_group(evt_context *ctx, const binder *self, search *own, size_t shard,
                                 size_t group, size_t place) {
    const evtok_dataset *dataset = self->sampler->dataset;
    const evt_shard_entry *entry = &dataset->manifest.shards[shard];
    size_t count = self->asked.keys.count;
    size_t next = evt_search_keyed(self->hashes, count, entry->groups[group].first_hash);
    /* Runs are in no order of ids. */
    if (!entry->run && (next == count || self->hashes[next].key > entry->groups[group].last_hash))
        return EVTOK_OK;
    if (!own->shard.entry) EVT_TRY(evt_shard_open(ctx, &own->shard, dataset, shard));
    EVT_TRY(evt_shard_read_ids(ctx, &own->ids, &own->shard, group));
    return search_rows(ctx, self, own, &own->ids, place);
}

static evtok_status search_shard(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    const binder *self = state;
    const evt_shard_entry *entry = &self->sampler->dataset->manifest.shards[task];
    if (entry->view_index != self->sampler->view) return EVTOK_OK;
    /* Splits in time share their entities, and there a label goes by its time. */
    if (self->sampler->dataset->manifest.split_kind != EVT_BY_ENTITY &&
        entry->split != self->sampler->split)
        return EVTOK_OK;
    search own = {.result = &self->shards[task]};
    bool taken = evt_sampler_takes_split(self->sampler, entry->split);
    evtok_status status = EVTOK_OK;
    for (size_t group = 0, place = own.result->first_group;
         status == EVTOK_OK && group < entry->n_groups; group++) {
        if (entry->groups[group].counts.entities == 0) continue;
        status = search_group(ctx, self, &own, task, group, taken ? place++ : ELSEWHERE);
    }
    evt_arena_free(&own.arena);
    evt_rows_free(&own.ids);
    evt_shard_close(ctx, &own.shard);
    return status;
}

static evtok_status locate_histories(evt_context *ctx, binder *self) {
    size_t n_shards = self->n_shards;
    uint32_t count = self->asked.keys.count;
    self->locations = evt_alloc(ctx, count, sizeof *self->locations);
    self->hashes = evt_alloc(ctx, count, sizeof *self->hashes);
    self->shards = evt_alloc_zeroed(ctx, n_shards, sizeof *self->shards);
    if (!self->locations || !self->hashes || !self->shards) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++) {
        self->locations[i].group = NOWHERE;
        self->hashes[i] =
            (evt_keyed){evt_key_first_cell(evt_table_key(&self->asked.keys, i)).hash, i};
    }
    if (self->rows) {
        search own = {.result = self->shards};
        evtok_status status = search_rows(ctx, self, &own, self->rows, 0);
        evt_arena_free(&own.arena);
        return status;
    }
    evt_buffer spare = {0};
    evtok_status status = evt_sort_keyed(ctx, self->hashes, count, &spare);
    evt_buffer_free(&spare);
    EVT_TRY(status);
    for (size_t i = evt_sampler_groups(self->sampler); i-- > 0;)
        self->shards[self->sampler->groups.data[i].shard].first_group = i;
    return evt_job_run(
        ctx, &(evt_job){count > 0 ? n_shards : 0, self->threads, search_shard, .state = self});
}

static int compare_labels(const void *first, const void *second) {
    const evt_label *a = first, *b = second;
    if (a->group != b->group) return a->group < b->group ? -1 : 1;
    if (a->row != b->row) return a->row < b->row ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static void keep_labels_in_split(const binder *self) {
    evtok_sampler *sampler = self->sampler;
    evt_label *labels = sampler->labels.data;
    const evt_split_period *period = &sampler->windows.period;
    size_t kept = 0;
    for (size_t i = 0; i < (size_t)sampler->n_labels; i++) {
        const history_location *found = &self->locations[labels[i].group];
        int64_t time = labels[i].time.microseconds;
        size_t group = time > period->after && time <= period->until ? found->group : ELSEWHERE;
        sampler->no_entity += group == NOWHERE;
        sampler->other_splits += group == ELSEWHERE;
        if (group < ELSEWHERE)
            labels[kept++] =
                (evt_label){labels[i].time, labels[i].number, found->group, found->row};
    }
    sampler->labels.bytes.size = kept * sizeof *labels;
    if (kept > 0) qsort(labels, kept, sizeof *labels, compare_labels);
}

static void keep_labelled_groups(evtok_sampler *sampler) {
    evt_label *labels = sampler->labels.data;
    evt_group_place *groups = sampler->groups.data;
    size_t count = EVT_N_ITEMS(sampler->labels), kept = 0;
    for (size_t start = 0, end = 0; start < count; start = end, kept++) {
        size_t group = labels[start].group;
        for (; end < count && labels[end].group == group; end++)
            labels[end].group = kept;
        groups[kept] = (evt_group_place){groups[group].shard, groups[group].group, start, end};
    }
    sampler->groups.bytes.size = kept * sizeof *groups;
}

/* They are in order already, since shards and their rows were searched in order. */
static evtok_status keep_entities_in_split(evt_context *ctx, const binder *self) {
    evtok_sampler *sampler = self->sampler;
    sampler->n_labels = self->asked.keys.count;
    for (size_t i = 0; i < self->asked.keys.count; i++) {
        sampler->no_entity += self->locations[i].group == NOWHERE;
        sampler->other_splits += self->locations[i].group == ELSEWHERE;
    }
    for (size_t i = 0; i < self->n_shards; i++) {
        const evt_buffer *found = &self->shards[i].found.bytes;
        EVT_TRY(evt_buffer_append(ctx, &sampler->labels.bytes, found->data, found->size));
    }
    /* Their order in the table must not change the checksum. */
    for (size_t i = 0; i < EVT_N_ITEMS(sampler->labels); i++)
        sampler->labels.data[i].number = 0;
    return EVTOK_OK;
}

static evtok_status bind_all(evt_context *ctx, binder *self, struct ArrowArrayStream *table) {
    evtok_sampler *sampler = self->sampler;
    EVT_TRY(evt_read_label_table(ctx, &self->asked, sampler, table));
    EVT_TRY(locate_histories(ctx, self));
    if (sampler->labelled) {
        sampler->far = evt_count_far_labels(sampler);
        keep_labels_in_split(self);
    } else {
        EVT_TRY(keep_entities_in_split(ctx, self));
    }
    keep_labelled_groups(sampler);
    return EVTOK_OK;
}

static evtok_status finish(binder *self, evtok_status status) {
    for (size_t i = 0; self->shards && i < self->n_shards; i++)
        evt_buffer_free(&self->shards[i].found.bytes);
    evt_table_free(&self->asked.keys);
    evt_free(self->hashes);
    evt_free(self->locations);
    evt_free(self->shards);
    return status;
}

evtok_status evt_bind_labels(evt_context *ctx, evtok_sampler *sampler,
                             struct ArrowArrayStream *table, const evtok_options *options) {
    binder self = {sampler, .n_shards = sampler->dataset->manifest.n_shards,
                   .threads = (size_t)options->threads};
    return finish(&self, bind_all(ctx, &self, table));
}

evtok_status evt_bind_labels_to_rows(evt_context *ctx, evtok_sampler *sampler,
                                     struct ArrowArrayStream *table, const evt_rows *rows) {
    binder self = {sampler, .rows = rows, .n_shards = 1};
    return finish(&self, bind_all(ctx, &self, table));
}
