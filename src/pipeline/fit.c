#include "pipeline/fit.h"

#include <stdio.h>

#include "arrow/vector.h"
#include "pipeline/scan.h"
#include "scheme/tokenizer_file.h"

/* The least that a worker needs, whether it reads or groups. */
#define WORKER_SIZE (6 * EVT_MIB)

/* Finishing a sample takes 16 bytes a value; this is room for one of the default size. */
#define MERGE_SIZE (20 * EVT_MIB)

evtok_status evt_check_can_fit(evt_context *ctx, const evt_inputs *inputs) {
    if (strcmp(inputs->splits.list[0].name, "train") == 0) return EVTOK_OK;
    const evt_node *splits = evt_node_get(inputs->spec->root, "splits");
    return evt_spec_fail(ctx, inputs->spec, splits ? splits->line : 0,
                         "no split is named 'train', so there is nothing to fit on; name one so, "
                         "or pass --tokenizer");
}

bool evt_can_fit_while_reading(const evt_inputs *inputs) {
    /* An entity that was read has at least one event, unless it has only a profile. */
    int64_t sure_events = evt_spec_has_profile(inputs->spec) ? 0 : 1;
    /* Repeats are found only once the rows are grouped. */
    return !evt_spec_has_unique(inputs->spec) &&
           evt_scheme_of(inputs->spec)->fitting->observe_rows &&
           inputs->splits.kind != EVT_BY_LAST && inputs->rules.min_events <= sure_events &&
           inputs->rules.max_events == INT64_MAX;
}

evtok_status evt_fitter_begin(evt_context *ctx, evt_fitter *fitter, const evt_inputs *inputs,
                              evt_scratch *scratch) {
    *fitter = (evt_fitter){.inputs = inputs,
                           .scheme = evt_scheme_of(inputs->spec)->fitting,
                           .floor = inputs->spec->floor,
                           .n_latest = evt_max((size_t)inputs->spec->floor.min_entities, 1),
                           .n_workers = evt_count_workers(ctx, inputs->options, WORKER_SIZE)};
    fitter->entities = evt_alloc_zeroed(ctx, fitter->n_workers, sizeof *fitter->entities);
    fitter->latest = evt_alloc(ctx, fitter->n_workers * fitter->n_latest, sizeof *fitter->latest);
    if (!fitter->entities || !fitter->latest) return EVTOK_NO_MEMORY;
    evt_leaders_clear(fitter->latest, fitter->n_workers * fitter->n_latest);
    for (size_t i = 0; i < fitter->n_workers; i++)
        fitter->entities[i].floor = 2;
    evt_fit_setting setting = {
        &inputs->layouts, scratch,         fitter->n_workers, evt_memory_cap(ctx) / 5,
        inputs->options,  &inputs->splits, &fitter->floor,    &fitter->vocabulary,
        inputs->parent};
    EVT_TRY(fitter->scheme->create(ctx, &fitter->fit, &setting));
    return evt_row_counter_make(ctx, &fitter->row_counter, &inputs->layouts);
}

void evt_fitter_free(evt_fitter *fitter) {
    if (fitter->fit) fitter->scheme->destroy(fitter->fit);
    for (size_t i = 0; fitter->entities && i < fitter->n_workers; i++)
        evt_entity_sets_free(&fitter->entities[i]);
    evt_free(fitter->entities);
    evt_free(fitter->latest);
    evt_row_counter_free(&fitter->row_counter);
    *fitter = (evt_fitter){0};
}

static evtok_status note_entity(evt_context *ctx, evt_fitter *self, size_t worker, uint64_t hash) {
    return evt_entity_set_add(ctx, &self->entities[worker], 0, evt_fingerprint_of(hash));
}

/* Into the first worker's set and leaders. */
static evtok_status add_up_entities(evt_context *ctx, evt_fitter *self) {
    for (size_t i = 1; i < self->n_workers; i++)
        EVT_TRY(evt_entity_set_merge(ctx, self->entities, 0, &self->entities[i], 0));
    for (size_t i = self->n_latest; i < self->n_workers * self->n_latest; i++) {
        evt_draw leader = self->latest[i];
        evt_leaders_offer(self->latest, self->n_latest, evt_draw_entity(leader), leader.value);
    }
    return EVTOK_OK;
}

static void note_time(evt_fitter *self, size_t worker, uint64_t hash, int64_t time) {
    if (!evt_time_in_range(time)) return;
    evt_leaders_offer(self->latest + worker * self->n_latest, self->n_latest,
                      evt_fingerprint_of(hash), (double)time);
}

/* A double rounds the last microseconds of the year 9999 up to the next, which is no time. */
static int64_t time_of(evt_draw leader) {
    if (isinf(leader.value)) return EVT_NO_TIME;
    int64_t time = (int64_t)leader.value;
    return evt_time_in_range(time) ? time : time - 1;
}

/* ---- Rows ---- */

/* Put the indices of the rows that are fitted on in `rows`, and return how many they are. */
static size_t choose_rows(evt_fitter *self, uint32_t *rows, const evt_block *block, size_t first,
                          size_t count) {
    const evt_splits *splits = self->inputs->rules.splits;
    size_t training = 0, unplaced = 0;
    if (splits && (splits->table || splits->count > 1)) {
        evt_split_cursor cursor;
        evt_split_cursor_begin(&cursor);
        for (evt_row row = {block, first}; row.index < first + count; row.index++) {
            size_t split = evt_next_split(splits, &cursor, evt_row_entity(&row));
            rows[training] = (uint32_t)row.index;
            training += split == 0;
            unplaced += split == EVT_NO_SPLIT;
        }
    } else {
        for (; training < count; training++)
            rows[training] = (uint32_t)(first + training);
    }
    const int64_t *times = block->columns[EVT_TIME_COLUMN];
    int64_t until = self->inputs->spec->limits.fit_until;
    size_t fitted = until == INT64_MAX ? training : 0;
    for (size_t i = fitted; i < training; i++) {
        rows[fitted] = rows[i];
        fitted += times[rows[i]] <= until;
    }
    self->counts[EVT_ROWS_IN_NO_SPLIT] += (int64_t)unplaced;
    self->counts[EVT_ROWS_IN_SPLITS] += (int64_t)(count - unplaced);
    self->counts[EVT_TRAINING_ROWS] += (int64_t)training;
    if (!self->inputs->spec->sources[block->shape->source].profile) {
        self->counts[EVT_TRAINING_EVENTS] += (int64_t)training;
        self->counts[EVT_FITTED_EVENTS] += (int64_t)fitted;
    }
    return fitted;
}

/* The first pass knows no more of a row than the row itself. A later one has grouped blocks, and
 * takes a row's position among its entity's rows in the block in place of its time. */
evtok_status evt_fitter_observe_rows(evt_context *ctx, evt_fitter *fitter, size_t worker,
                                     const evt_block *block, size_t first) {
    const uint64_t *hashes = block->columns[EVT_HASH_COLUMN],
                   *times = block->columns[EVT_TIME_COLUMN];
    uint32_t rows[EVT_VECTOR];
    uint64_t seeds[EVT_VECTOR];
    for (size_t entity_start = 0; first < block->count; first += EVT_VECTOR) {
        size_t count =
            choose_rows(fitter, rows, block, first, evt_min(block->count - first, EVT_VECTOR));
        for (size_t i = 0; i < count && !evt_entity_set_is_full(&fitter->entities[worker], 0); i++)
            EVT_TRY(note_entity(ctx, fitter, worker, hashes[rows[i]]));
        /* Backwards, since in a file that runs oldest first every row would become the leader. */
        for (size_t i = count; i-- > 0;)
            note_time(fitter, worker, hashes[rows[i]], (int64_t)times[rows[i]]);
        for (size_t i = 0; fitter->passes == 0 && i < count; i++)
            seeds[i] = evt_mix(hashes[rows[i]] + times[rows[i]]);
        for (size_t i = 0; fitter->passes > 0 && i < count; i++) {
            if (hashes[rows[i]] != hashes[entity_start]) entity_start = rows[i];
            seeds[i] = evt_mix(hashes[rows[i]] + (rows[i] - entity_start));
        }
        EVT_TRY(fitter->scheme->observe_rows(ctx, fitter->fit, worker,
                                             &(evt_training_rows){block, rows, seeds, count}));
    }
    return EVTOK_OK;
}

/* ---- Histories ---- */

static evtok_status observe_histories(evt_context *ctx, evt_fitter *self, size_t worker,
                                      const evt_histories *histories) {
    size_t kept = 0, events = 0;
    for (; kept < histories->count && histories->list[kept].split == 0; kept++) {
        evt_history history = histories->list[kept];
        events += history.n_events;
        if (history.n_events > 0)
            note_time(self, worker, history.entity.hash,
                      evt_row_time(&history.events[history.n_events - 1]));
        EVT_TRY(note_entity(ctx, self, worker, history.entity.hash));
    }
    self->counts[EVT_ROWS_IN_SPLITS] += (int64_t)histories->count;
    self->counts[EVT_TRAINING_ROWS] += (int64_t)kept;
    self->counts[EVT_TRAINING_EVENTS] += (int64_t)events;
    self->counts[EVT_FITTED_EVENTS] += (int64_t)events;
    return self->scheme->observe_histories(ctx, self->fit, worker, histories->list, kept);
}

static evtok_status observe(evt_context *ctx, void *state, size_t worker,
                            const evt_histories *histories, evt_row_counter *row_counter,
                            bool low_memory) {
    (void)row_counter;
    (void)low_memory;
    evt_fitter *self = state;
    if (self->scheme->observe_histories) return observe_histories(ctx, self, worker, histories);
    for (size_t i = 0; i < histories->n_blocks; i++) {
        if (histories->blocks[i].count > 0)
            EVT_TRY(evt_fitter_observe_rows(ctx, self, worker, &histories->blocks[i], 0));
    }
    return EVTOK_OK;
}

/* One worker's way through a large partition. */
typedef struct {
    evt_fitter *fitter;
    const evt_large_partition *partition;
    size_t worker;
} part_reader;

static evtok_status observe_block(evt_context *ctx, void *state, const evt_block *block) {
    const part_reader *reader = state;
    return evt_fitter_observe_rows(ctx, reader->fitter, reader->worker, block, 0);
}

static evtok_status observe_part(evt_context *ctx, void *state, size_t task, size_t worker) {
    part_reader reader = *(const part_reader *)state;
    reader.worker = worker;
    return evt_visit_part(ctx, reader.partition, task, observe_block, &reader);
}

static evtok_status observe_large(evt_context *ctx, void *state, const evt_large_scan *large) {
    part_reader all = {state, .partition = large->partition};
    EVT_TRY(evt_divide_partition(ctx, large->partition));
    return evt_job_run(ctx, &(evt_job){EVT_N_ITEMS(large->partition->parts), large->n_workers,
                                       observe_part, &all, .meter = large->meter,
                                       .options = all.fitter->inputs->options});
}

/* Statistics may hold a fifth of the cap, and never need much more than the rows take. */
static size_t size_of_statistics(const evt_context *ctx, const evt_partitions *partitions) {
    const evt_shard_range *ranges = partitions->ranges.data;
    size_t size = 0;
    for (size_t i = 0; i < evt_count_ranges(partitions); i++)
        size += ranges[i].size;
    return evt_min(evt_memory_cap(ctx) / 5, 4 * size + EVT_MIB);
}

/* Of a count for each value of every category. */
static size_t size_of_counts(const evt_layouts *layouts) {
    size_t size = 0;
    for (size_t i = 0; i < layouts->n_dictionaries; i++)
        size += evt_dictionary_codes(&layouts->dictionaries[i]) * sizeof(int64_t);
    return size;
}

evtok_status evt_fitter_scan(evt_context *ctx, evt_fitter *fitter,
                             const evt_partitions *partitions) {
    return evt_scan_run(ctx, &(evt_scan){.inputs = fitter->inputs,
                                         .partitions = partitions,
                                         .step = "fit",
                                         .fitting = true,
                                         .row_counter = &fitter->row_counter,
                                         .most_workers = fitter->n_workers,
                                         .worker_size = size_of_counts(&fitter->inputs->layouts),
                                         .shared_size = size_of_statistics(ctx, partitions) / 2 * 3,
                                         .visit = observe,
                                         .visit_large = observe_large,
                                         .state = fitter});
}

/* ---- Between processes ---- */

evtok_status evt_fitter_save(evt_context *ctx, evt_fitter *fitter, evt_serializer *out) {
    if (!fitter->scheme->save || !fitter->scheme->add_saved) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the scheme '%s' cannot be fitted on a cluster; fit it on one machine, and "
                        "pass that tokenizer",
                        fitter->inputs->spec->scheme->name);
    }
    for (size_t i = 0; i < EVT_FIT_COUNTS; i++)
        evt_serialize_number(out, (uint64_t)fitter->counts[i]);
    EVT_TRY(add_up_entities(ctx, fitter));
    evt_entity_set_save(out, fitter->entities, 0);
    for (size_t i = 0; i < fitter->n_latest; i++) {
        evt_serialize_number(out, evt_draw_entity(fitter->latest[i]));
        evt_serialize_number(out, (uint64_t)time_of(fitter->latest[i]));
    }
    evt_row_counter_save(out, &fitter->row_counter);
    return fitter->scheme->save(ctx, fitter->fit, out);
}

evtok_status evt_fitter_add(evt_context *ctx, evt_fitter *fitter, evt_deserializer *in) {
    for (size_t i = 0; i < EVT_FIT_COUNTS; i++) {
        uint64_t count;
        EVT_TRY(evt_deserialize_number(ctx, in, &count));
        fitter->counts[i] += (int64_t)count;
    }
    EVT_TRY(evt_entity_set_add_saved(ctx, fitter->entities, 0, in));
    for (size_t i = 0; i < fitter->n_latest; i++) {
        uint64_t entity, time;
        EVT_TRY(evt_deserialize_number(ctx, in, &entity));
        EVT_TRY(evt_deserialize_number(ctx, in, &time));
        note_time(fitter, 0, entity, (int64_t)time);
    }
    EVT_TRY(evt_row_counter_add_saved(ctx, &fitter->row_counter, in));
    return fitter->scheme->add_saved(ctx, fitter->fit, in);
}

/* ---- The end ---- */

static const char *why_untrained(char *room, size_t size, const evt_layouts *layouts) {
    const evt_scheme_unit *unit = layouts->spec->scheme->unit;
    if (layouts->splits.lookup) {
        (void)snprintf(room, size, "the table of splits puts none of the %s in 'train'",
                       unit->plural);
    } else {
        (void)snprintf(room, size, "no %s falls in the split 'train'; %s", unit->noun,
                       unit->split_advice);
    }
    return room;
}

static const char *why_all_late(const evt_inputs *inputs) {
    if (inputs->splits.kind == EVT_BY_LAST) return "no history has an event that is not held out";
    if (inputs->splits.kind == EVT_BY_TIME) return "no history is left at the end of 'train'";
    return inputs->rules.min_events > 1 ? "no training entity has `min_events` by `fit_until`"
                                        : "every training event is after `fit_until`";
}

static evtok_status check_fitted(evt_context *ctx, evt_fitter *self) {
    const char *cause = NULL;
    char room[256];
    int64_t late = self->counts[EVT_TRAINING_EVENTS] - self->counts[EVT_FITTED_EVENTS];
    for (size_t i = 0; i < self->inputs->spec->n_sources; i++) {
        /* A grouping counts them so, but they are encoded all the same. */
        late += self->row_counter.sources[i].left_out[EVT_LEFT_UNTIL].count;
        self->row_counter.sources[i].left_out[EVT_LEFT_UNTIL].count = 0;
    }
    if (late > 0 && self->counts[EVT_FITTED_EVENTS] == 0) {
        cause = why_all_late(self->inputs);
    } else if (self->counts[EVT_ROWS_IN_SPLITS] == 0) {
        cause = "no row is left";
    } else if (self->counts[EVT_TRAINING_ROWS] == 0) {
        cause = why_untrained(room, sizeof room, &self->inputs->layouts);
    }
    if (!cause) return EVTOK_OK;
    /* The message gives sums over all sources, so any source can take these. */
    self->row_counter.sources->left_out[EVT_LEFT_NO_SPLIT].count +=
        self->counts[EVT_ROWS_IN_NO_SPLIT];
    evt_row_counter_add(&self->row_counter, &self->inputs->row_counter);
    return evt_fail_empty(ctx, &self->row_counter, "fit on", cause);
}

evtok_status evt_fitter_end_pass(evt_context *ctx, evt_fitter *fitter, bool *again) {
    EVT_TRY(check_fitted(ctx, fitter));
    fitter->passes++;
    *again = false;
    return fitter->scheme->end_pass ? fitter->scheme->end_pass(ctx, fitter->fit, again) : EVTOK_OK;
}

evtok_status evt_fitter_finish(evt_context *ctx, evtok_tokenizer **out, evt_fitter *fitter,
                               const evt_partitions *partitions) {
    const evt_layouts *layouts = &fitter->inputs->layouts;
    size_t statistics = size_of_statistics(ctx, partitions);
    /* A vocabulary takes many times its counts while it is sorted, written and read back. */
    size_t merging = evt_min(MERGE_SIZE, statistics) + 32 * size_of_counts(layouts);
    /* What training on text takes is not known beforehand, so it gets all that it could need. */
    if (evt_layouts_have_texts(layouts)) merging += 3 * statistics;
    /* Beyond a dictionary that has filled up, any number of values may enter the vocabulary. */
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        if (evt_table_footprint(&layouts->dictionaries[i].values) > evt_memory_cap(ctx) / 64)
            merging = SIZE_MAX;
    }
    if (partitions->store) EVT_TRY(evt_chunk_store_make_room(ctx, partitions->store, merging));
    EVT_TRY(add_up_entities(ctx, fitter));
    if (!evt_entity_set_is_full(fitter->entities, 0)) evt_lower_default_floor(&fitter->floor);
    evtok_spec fitted = *layouts->spec;
    fitted.floor = fitter->floor;
    /* The very last event would tell the day of one entity's visit. */
    int64_t last_event = time_of(fitter->latest[evt_max((size_t)fitted.floor.min_entities, 1) - 1]);
    const evtok_tokenizer *parent = fitter->inputs->parent;
    evt_split_rule rule = evt_split_rule_of(&fitter->inputs->splits, &fitted);
    /* An earlier cut-off does not undo what the parent has learned up to its own. */
    if (parent && parent->split_rule.until != INT64_MAX && parent->split_rule.until > rule.until)
        rule.until = parent->split_rule.until;
    return evt_tokenizer_from_fit(
        ctx, out, &fitted, &(evt_finished_fit){fitter->fit, layouts, last_event, parent, rule});
}
