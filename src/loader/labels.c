/* Reading a table of labels, and finding the history of each. */
#include <inttypes.h>
#include <stdlib.h>

#include "arrow/access.h"
#include "arrow/stream.h"
#include "base/parallel.h"
#include "dataset/history.h"
#include "loader/label_warnings.h"
#include "read/cells/values.h"
#include "read/plan/key.h"
#include "text/number.h"
#include "text/time_probe.h"

#define TABLE_NAME "the table of labels"
#define NOWHERE SIZE_MAX
#define ELSEWHERE (SIZE_MAX - 1)

enum { ENTITIES, TIMES, RUNS };

/* Where a key's history is. `group` is an index in the sampler's groups, or NOWHERE if the dataset
 * lacks it, or ELSEWHERE if it is in another split. */
typedef struct {
    _Atomic size_t group;
    _Atomic uint32_t row;
} history_location;

typedef struct {
    evtok_sampler *sampler;
    bool names_runs; /* The table has a column of runs. */
    evt_table keys;  /* Until the labels are bound, a label's `group` is its key's index here. */
    history_location *locations;
    /* For each shard of the split: the index of its first row group in the sampler's. */
    size_t *first_groups;

    struct ArrowSchema layout;
    struct ArrowArray batch;
    evt_arena arena;
    evt_normalizer normalizer;
    evt_vector cells;
    evt_cell_states verdicts;
    evt_time_probe numbers; /* Probes the times that are numbers. */
    evt_str row_keys[EVT_VECTOR];
} binder;

/* ---- The table ---- */

static evtok_status fetch(evt_context *ctx, binder *self, int32_t column, int64_t start,
                          size_t count) {
    evt_access access;
    int64_t positions[EVT_VECTOR];
    for (size_t i = 0; i < count; i++)
        positions[i] = start + (int64_t)i;
    const struct ArrowArray *flat = NULL;
    if (evt_access_column(&access, &self->layout, column, "") && access.type.kind != EVT_KIND_OTHER)
        flat = evt_access_follow(&access, &self->batch, positions, count);
    if (!flat)
        return EVT_FAIL(ctx, EVTOK_USAGE, "column '%s' of " TABLE_NAME " must hold single values",
                        self->layout.children[column]->name);
    evt_vector_gather(&self->cells, access.type, flat, positions, count);
    return EVTOK_OK;
}

static evtok_status check_cells(evt_context *ctx, const binder *self, int32_t column,
                                size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (self->verdicts.of[i] == EVT_GOOD) continue;
        const char *wanted =
            column == TIMES ? "a date, a timestamp, ISO 8601 text or Unix seconds" : "an exact id";
        return EVT_FAIL(
            ctx, EVTOK_INVALID,
            TABLE_NAME ", row %" PRId64
                       " (from 0), column '%s': the cell is %s %s; correct it, or drop the row",
            self->sampler->n_labels + (int64_t)i, self->layout.children[column]->name,
            self->verdicts.of[i] == EVT_MISSING ? "missing, and must be" : "not", wanted);
    }
    return EVTOK_OK;
}

static evtok_status extend_keys(evt_context *ctx, binder *self, int32_t column, int64_t start,
                                size_t count) {
    evt_entity entities[EVT_VECTOR];
    EVT_TRY(fetch(ctx, self, column, start, count));
    bool normalize = self->sampler->dataset->tokenizer->spec->normalize;
    if (normalize) EVT_TRY(evt_normalize_cells(ctx, &self->normalizer, &self->cells, &self->arena));
    EVT_TRY(evt_to_entities(ctx, entities, &self->verdicts, &self->cells, &self->arena));
    if (normalize) evt_check_text_ids(entities, &self->verdicts, count);
    EVT_TRY(check_cells(ctx, self, column, count));
    for (size_t i = 0; i < count; i++)
        EVT_TRY(evt_key_extend(ctx, &self->row_keys[i], entities[i], &self->arena));
    return EVTOK_OK;
}

static void probe_numbers(binder *self) {
    evt_kind kind = self->cells.type.kind;
    if (kind < EVT_KIND_INT || kind > EVT_KIND_DECIMAL) return;
    for (size_t i = 0; i < self->cells.count && !evt_time_probe_done(&self->numbers); i++) {
        char room[EVT_DECIMAL_SIZE];
        evt_time_probe_add(&self->numbers, evt_vector_spell_cell(room, &self->cells, i));
    }
}

/* Refuse numbers that may not be Unix seconds. Read as seconds, a date such as 20240601 is in 1970,
 * and its sample would silently have no events. */
static evtok_status check_numbers(evt_context *ctx, const binder *self) {
    evt_time_format format;
    if (self->numbers.cells == 0) return EVTOK_OK;
    if (evt_time_probe_settle(ctx, &format, &self->numbers) == EVTOK_OK &&
        format.style == EVT_TIME_SECONDS)
        return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    TABLE_NAME ", column '%s': numbers such as %s may not be Unix seconds; give "
                               "timestamps or ISO 8601 text",
                    self->layout.children[TIMES]->name, self->numbers.example);
}

static evtok_status add_labels(evt_context *ctx, binder *self, int64_t start, size_t count) {
    evtok_sampler *sampler = self->sampler;
    evt_arena_reset(&self->arena);
    memset(self->row_keys, 0, sizeof self->row_keys);
    EVT_TRY(extend_keys(ctx, self, ENTITIES, start, count));
    if (self->names_runs) EVT_TRY(extend_keys(ctx, self, RUNS, start, count));

    int64_t times[EVT_VECTOR];
    EVT_TRY(fetch(ctx, self, TIMES, start, count));
    evt_kind kind = self->cells.type.kind;
    evt_time_format format = {.style = kind == EVT_KIND_TEXT ? EVT_TIME_ISO : EVT_TIME_SECONDS};
    evt_to_times(times, &self->verdicts, &self->cells,
                 &(evt_time_rules){&format, .zone = sampler->dataset->tokenizer->spec->zone});
    EVT_TRY(check_cells(ctx, self, TIMES, count));
    probe_numbers(self);
    for (size_t i = 0; i < count; i++) {
        uint32_t key;
        EVT_TRY(evt_table_add(ctx, &self->keys, self->row_keys[i], &key));
        double seconds =
            kind == EVT_KIND_FLOAT ? self->cells.floats[i] : (double)times[i] / EVT_SECOND;
        evt_label label = {{times[i], seconds}, sampler->n_labels++, .group = key};
        EVT_TRY(EVT_APPEND(ctx, sampler->labels, label));
    }
    return EVTOK_OK;
}

static bool has_several_runs(const evt_manifest *manifest) {
    for (size_t i = 1; manifest->n_views > 0 && i < manifest->n_shards; i++) {
        if (strcmp(manifest->shards[i].run, manifest->shards[0].run) != 0) return true;
    }
    return false;
}

static evtok_status read_table(evt_context *ctx, binder *self, struct ArrowArrayStream *table) {
    const evt_manifest *manifest = &self->sampler->dataset->manifest;
    EVT_TRY(evt_stream_schema(ctx, table, &self->layout, TABLE_NAME));
    if (strcmp(self->layout.format, "+s") != 0 || self->layout.n_children <= TIMES)
        return EVT_FAIL(ctx, EVTOK_USAGE, TABLE_NAME " needs columns of entities and of times");
    self->names_runs = manifest->n_views > 0 && self->layout.n_children > RUNS;
    if (!self->names_runs && has_several_runs(manifest))
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the dataset has several runs, so " TABLE_NAME " needs a column 'run_id'");
    if (manifest->n_views > 0) evt_time_probe_only_seconds(&self->numbers);
    for (;;) {
        evt_array_release(&self->batch);
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_stream_next(ctx, table, &self->batch, TABLE_NAME));
        if (!self->batch.release) return check_numbers(ctx, self);
        for (int64_t start = 0; start < self->batch.length; start += EVT_VECTOR)
            EVT_TRY(add_labels(ctx, self, start,
                               evt_min((size_t)(self->batch.length - start), EVT_VECTOR)));
    }
}

/* ---- The histories ---- */

typedef struct {
    evt_shard shard;
    evt_rows ids;
    evt_arena arena;
} search;

static evtok_status search_group(evt_context *ctx, const binder *self, search *own, size_t group,
                                 size_t place) {
    EVT_TRY(evt_shard_read_ids(ctx, &own->ids, &own->shard, group));
    for (size_t row = 0; row < own->ids.count; row++) {
        evt_str key = {0};
        evt_arena_reset(&own->arena);
        EVT_TRY(evt_key_extend(ctx, &key, evt_history_entity(&own->ids, row), &own->arena));
        if (self->names_runs)
            EVT_TRY(evt_key_extend(ctx, &key, evt_entity_of_text(evt_str_of(own->shard.entry->run)),
                                   &own->arena));
        uint32_t found = evt_table_find(&self->keys, key);
        if (found == EVT_ABSENT) continue;
        size_t unclaimed = NOWHERE;
        if (!atomic_compare_exchange_strong(&self->locations[found].group, &unclaimed, place))
            return evt_history_fail(ctx, EVTOK_INVALID, evt_history_entity(&own->ids, row),
                                    "has two histories, so its labels have none of their own");
        self->locations[found].row = (uint32_t)row;
    }
    return EVTOK_OK;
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
    search own = {0};
    evtok_status status = evt_shard_open(ctx, &own.shard, self->sampler->dataset, task);
    for (size_t group = 0, place = self->first_groups[task];
         status == EVTOK_OK && group < entry->n_groups; group++) {
        if (entry->groups[group].counts.entities == 0) continue;
        status = search_group(ctx, self, &own, group,
                              entry->split == self->sampler->split ? place++ : ELSEWHERE);
    }
    evt_arena_free(&own.arena);
    evt_rows_free(&own.ids);
    evt_shard_close(ctx, &own.shard);
    return status;
}

static evtok_status locate_histories(evt_context *ctx, binder *self, const evtok_options *options) {
    size_t n_shards = self->sampler->dataset->manifest.n_shards;
    self->locations = evt_alloc(ctx, self->keys.count, sizeof *self->locations);
    self->first_groups = evt_alloc_zeroed(ctx, n_shards, sizeof *self->first_groups);
    if (!self->locations || !self->first_groups) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < self->keys.count; i++)
        self->locations[i].group = NOWHERE;
    for (size_t i = evt_sampler_groups(self->sampler); i-- > 0;)
        self->first_groups[self->sampler->groups.data[i].shard] = i;
    return evt_job_run(ctx, &(evt_job){self->keys.count > 0 ? n_shards : 0,
                                       (size_t)options->threads, search_shard, .state = self});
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

evtok_status evt_bind_labels(evt_context *ctx, evtok_sampler *sampler,
                             struct ArrowArrayStream *table, const evtok_options *options) {
    binder *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->sampler = sampler;
    sampler->labelled = true;
    evtok_status status = read_table(ctx, self, table);
    if (status == EVTOK_OK) status = locate_histories(ctx, self, options);
    if (status == EVTOK_OK) {
        int64_t far = evt_count_far_labels(sampler);
        keep_labels_in_split(self);
        keep_labelled_groups(sampler);
        status = evt_warn_of_labels(ctx, sampler, far, options);
    }
    evt_array_release(&self->batch);
    evt_schema_release(&self->layout);
    evt_arena_free(&self->arena);
    evt_normalizer_free(&self->normalizer);
    evt_table_free(&self->keys);
    evt_free(self->locations);
    evt_free(self->first_groups);
    evt_free(self);
    return status;
}
