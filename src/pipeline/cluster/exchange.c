#include "pipeline/cluster/exchange.h"

/* A request for this many bytes costs little beside its bytes, even in an object store. */
#define WORTHWHILE_FETCH EVT_MIB

/* A task of the round in between is not worth its start for fewer bytes of the sources. */
#define SMALLEST_SHUFFLE (32 * EVT_MIB)

/* Readers cannot know where the grouping tasks' ranges will end. With this many segments for each,
 * an eighth more is fetched than is needed. */
#define SEGMENTS_PER_TASK 8

static size_t count_tasks(const evt_exchange *self) {
    return EVT_N_ITEMS(self->tasks) - 1;
}

static evt_range range_of_task(const evt_exchange *self, size_t task) {
    return evt_shards_range(&self->units, self->tasks.data[task], self->tasks.data[task + 1]);
}

static bool overlap(evt_range a, evt_range b) {
    return a.first < b.end && b.first < a.end;
}

/* ---- Segments ---- */

static evtok_status take_segments(evt_context *ctx, void *state, evt_deserializer *in) {
    evt_exchange *self = state;
    evt_str bytes;
    size_t next = EVT_N_ITEMS(self->segments);
    EVT_TRY(evt_deserialize_str(ctx, in, &bytes));
    if (bytes.size % sizeof(evt_segment) != 0) return evt_deserializer_refuse(ctx, in);
    EVT_TRY(evt_buffer_append(ctx, &self->segments.bytes, bytes.data, bytes.size));
    for (; next < EVT_N_ITEMS(self->segments); next++)
        self->segments.data[next].attempt_id =
            self->dispatch->attempt_ids.data[EVT_N_ITEMS(self->ends)];
    return EVT_APPEND(ctx, self->ends, next);
}

/* One task's segments that have rows of the range, as one. Its size is 0 if there are none. */
static evt_segment find_segments(const evt_exchange *self, size_t writer, evt_range range) {
    const evt_segment *all = self->segments.data;
    size_t low = writer > 0 ? self->ends.data[writer - 1] : 0, end = self->ends.data[writer];
    for (size_t high = end; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].partitions.end <= range.first) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == end || !overlap(all[low].partitions, range)) return (evt_segment){0};
    evt_segment found = all[low];
    for (low++; low < end && overlap(all[low].partitions, range); low++)
        found.size += all[low].size;
    return found;
}

/* List what to fetch for a range, from the writers from `first` up to `end`. An empty segment ends
 * the list. */
static void save_fetches(evt_serializer *out, const evt_exchange *self, size_t first, size_t end,
                         evt_range range) {
    for (size_t writer = first; writer < end; writer++) {
        evt_segment found = find_segments(self, writer, range);
        if (found.size > 0) evt_serialize(out, &found, sizeof found);
    }
    evt_serialize(out, &(evt_segment){0}, sizeof(evt_segment));
}

static evtok_status take_fetches(evt_context *ctx, evt_segments *segments, evt_deserializer *in) {
    for (evt_segment next;;) {
        EVT_TRY(evt_deserialize(ctx, in, &next, sizeof next));
        if (next.size == 0) return EVTOK_OK;
        EVT_TRY(EVT_APPEND(ctx, *segments, next));
    }
}

static evtok_status take_shards(evt_context *ctx, evt_shards *shards, evt_deserializer *in) {
    uint64_t first;
    EVT_TRY(evt_deserialize_number(ctx, in, &first));
    shards->first = first;
    EVT_TRY(evt_deserialize_buffer(ctx, in, &shards->starts.bytes));
    size_t count = EVT_N_ITEMS(shards->starts);
    bool sound = count > 1;
    for (size_t i = 0; i < count; i++)
        sound &= shards->starts.data[i] <= EVT_PARTITIONS;
    return sound ? EVTOK_OK : evt_deserializer_refuse(ctx, in);
}

static void save_shards(evt_serializer *out, size_t first, const uint32_t *starts, size_t count) {
    evt_serialize_number(out, first);
    evt_serialize_str(out, (evt_str){(const char *)starts, (count + 1) * sizeof *starts});
}

static evtok_status write_rows(evt_context *ctx, evt_serializer *notes, evt_build *build,
                               const evt_shards *cuts, size_t share, const char *chunks) {
    evt_segments segments = {0};
    evtok_status status = evt_shuffle_write(ctx, &segments, build, cuts, share, chunks);
    evt_serialize_buffer(notes, &segments.bytes);
    evt_buffer_free(&segments.bytes);
    return status;
}

/* ---- The read ---- */

typedef struct {
    evt_exchange *exchange;
    evt_shares shares;
} reading;

static evtok_status assign_readers(evt_context *ctx, void *state, evt_catalog *tasks) {
    const reading *self = state;
    evt_shards *slices = &self->exchange->slices;
    size_t n_readers = EVT_N_ITEMS(self->shares.ends);
    size_t n_tasks = (size_t)self->exchange->dispatch->cluster.n_tasks;
    bool direct = n_readers <= EVT_MOST_FILES_READ ||
                  self->shares.size >= n_readers * n_tasks * WORTHWHILE_FETCH;
    size_t n_shufflers =
        evt_min(n_readers, evt_max(self->shares.size / SMALLEST_SHUFFLE, EVT_MOST_FILES_READ));
    EVT_TRY(evt_shards_by_hash(ctx, slices, direct ? 1 : evt_group_size(n_shufflers)));
    for (size_t task = 0; task < n_readers; task++) {
        evt_serializer *out = evt_catalog_add(tasks);
        evt_share_save(out, &self->shares, task);
        save_shards(out, 0, slices->starts.data, evt_shards_count(slices));
        evt_serialize_number(out, direct ? SEGMENTS_PER_TASK * n_tasks : 0);
    }
    return EVTOK_OK;
}

static evtok_status read_share(evt_context *ctx, evt_serializer *notes, evt_build *build,
                               evt_deserializer *assignment, const char *chunks,
                               evt_shares *share) {
    evt_partitions *partitions = &build->partitions;
    uint64_t n_segments;
    EVT_TRY(evt_share_take(ctx, share, &build->inputs, assignment));
    EVT_TRY(take_shards(ctx, &partitions->shards, assignment));
    EVT_TRY(evt_deserialize_number(ctx, assignment, &n_segments));
    EVT_TRY(evt_run_step(ctx, build, EVT_STEP_READ, &share->parts));
    EVT_TRY(write_rows(ctx, notes, build, &partitions->shards, n_segments, chunks));
    evt_dictionaries_save(notes, &build->inputs.layouts, true);
    evt_row_counter_save(notes, &build->inputs.row_counter);
    return evt_weights_save(ctx, notes, &partitions->weights);
}

evtok_status evt_run_reader(evt_context *ctx, evt_serializer *notes, evt_build *build,
                            evt_deserializer *assignment, const char *chunks) {
    evt_shares share = {0};
    evtok_status status = read_share(ctx, notes, build, assignment, chunks, &share);
    evt_shares_free(&share);
    return status;
}

static evtok_status take_reader_notes(evt_context *ctx, void *state, evt_deserializer *in) {
    evt_exchange *self = state;
    evt_build *build = self->dispatch->build;
    EVT_TRY(take_segments(ctx, self, in));
    EVT_TRY(evt_dictionaries_add_saved(ctx, &build->inputs.layouts, true, in));
    EVT_TRY(evt_row_counter_add_saved(ctx, &build->inputs.row_counter, in));
    return evt_weights_add_saved(ctx, &build->partitions.weights, in);
}

/* ---- The grouping tasks ---- */

static bool has_shards(const evt_exchange *self) {
    return !evt_units_have_files(&self->dispatch->build->inputs);
}

/* Tasks get equal numbers of units, which weigh about the same. None is made for no rows. */
static evtok_status plan_tasks(evt_context *ctx, evt_exchange *self) {
    evt_build *build = self->dispatch->build;
    evt_weights *weights = &build->partitions.weights;
    size_t n_tasks = (size_t)self->dispatch->cluster.n_tasks;
    EVT_TRY(has_shards(self) ? evt_plan_shards(ctx, &self->units, weights, &build->inputs)
                             : evt_balance(ctx, &self->units, weights, &build->inputs, n_tasks));
    size_t n_units = evt_shards_count(&self->units);
    for (size_t task = 0; task < n_tasks; task++) {
        size_t first = task * n_units / n_tasks, end = (task + 1) * n_units / n_tasks;
        if (evt_weights_sum(weights, evt_shards_range(&self->units, first, end)) > 0)
            EVT_TRY(EVT_APPEND(ctx, self->tasks, first));
    }
    if (self->tasks.bytes.size == 0)
        EVT_TRY(evt_buffer_pad(ctx, &self->tasks.bytes, sizeof(size_t)));
    return EVT_APPEND(ctx, self->tasks, n_units);
}

evtok_status evt_exchange_assign(evt_context *ctx, void *exchange, evt_catalog *tasks) {
    (void)ctx;
    const evt_exchange *self = exchange;
    for (size_t task = 0; task < count_tasks(self); task++) {
        evt_serializer *out = evt_catalog_add(tasks);
        size_t first = self->tasks.data[task];
        evt_range range = range_of_task(self, task);
        if (has_shards(self)) {
            save_shards(out, first, self->units.starts.data + first,
                        self->tasks.data[task + 1] - first);
        } else {
            save_shards(out, 0, (uint32_t[]){range.first, range.end}, 1);
        }
        save_fetches(out, self, 0, EVT_N_ITEMS(self->ends), range);
    }
    return EVTOK_OK;
}

evtok_status evt_exchange_load(evt_context *ctx, evt_build *build, const evt_round *round,
                               evt_deserializer *assignment) {
    evt_segments segments = {0};
    evtok_status status = take_shards(ctx, &build->partitions.shards, assignment);
    if (status == EVTOK_OK) status = take_fetches(ctx, &segments, assignment);
    if (status == EVTOK_OK) status = evt_shuffle_load(ctx, build, round, &segments);
    evt_buffer_free(&segments.bytes);
    return status;
}

/* ---- The round in between ---- */

/* Replace `cuts` by the ends of a slice, and between them the starts of grouping tasks. */
static evtok_status cut_slice(evt_context *ctx, evt_shards *cuts, const evt_exchange *self,
                              evt_range slice) {
    cuts->starts.bytes.size = 0;
    EVT_TRY(EVT_APPEND(ctx, cuts->starts, slice.first));
    for (size_t task = 0; task < count_tasks(self); task++) {
        uint32_t start = range_of_task(self, task).first;
        if (start > slice.first && start < slice.end) EVT_TRY(EVT_APPEND(ctx, cuts->starts, start));
    }
    return EVT_APPEND(ctx, cuts->starts, slice.end);
}

/* Groups come in the order of reading, in which histories are most often in order already. */
static evtok_status assign_shufflers(evt_context *ctx, void *state, evt_catalog *tasks) {
    const evt_exchange *self = state;
    size_t n_readers = EVT_N_ITEMS(self->ends), n_slices = evt_shards_count(&self->slices);
    size_t n_groups = evt_min(n_slices, n_readers / n_slices);
    evt_shards cuts = {0};
    evtok_status status = EVTOK_OK;
    for (size_t task = 0; status == EVTOK_OK && task < n_groups * n_slices; task++) {
        size_t group = task / n_slices;
        evt_range slice = evt_shards_range(&self->slices, task % n_slices, task % n_slices + 1);
        status = cut_slice(ctx, &cuts, self, slice);
        if (status != EVTOK_OK) break;
        evt_serializer *out = evt_catalog_add(tasks);
        save_shards(out, 0, cuts.starts.data, evt_shards_count(&cuts));
        save_fetches(out, self, group * n_readers / n_groups, (group + 1) * n_readers / n_groups,
                     slice);
    }
    evt_buffer_free(&cuts.starts.bytes);
    return status;
}

evtok_status evt_run_shuffler(evt_context *ctx, evt_serializer *notes, evt_build *build,
                              const evt_round *round, evt_deserializer *assignment,
                              const char *chunks) {
    EVT_TRY(evt_exchange_load(ctx, build, round, assignment));
    return write_rows(ctx, notes, build, &build->partitions.shards, 0, chunks);
}

/* ---- The whole ---- */

evtok_status evt_exchange_read(evt_context *ctx, evt_exchange *exchange, evt_buffer *readers) {
    evt_dispatch *dispatch = exchange->dispatch;
    reading self = {.exchange = exchange};
    evtok_status status = evt_shares_make(ctx, &self.shares, dispatch);
    if (status == EVTOK_OK)
        status = evt_dispatch_round(ctx, dispatch, EVT_ROUND_READ, assign_readers, &self);
    evt_shares_free(&self.shares);
    EVT_TRY(status);
    EVT_TRY(evt_buffer_append(ctx, readers, dispatch->attempt_ids.data,
                              dispatch->attempt_ids.bytes.size));
    EVT_TRY(evt_dispatch_collect(ctx, dispatch, take_reader_notes, exchange));
    EVT_TRY(plan_tasks(ctx, exchange));
    if (evt_shards_count(&exchange->slices) == 1) return EVTOK_OK;

    EVT_TRY(evt_dispatch_round(ctx, dispatch, EVT_ROUND_SHUFFLE, assign_shufflers, exchange));
    exchange->segments.bytes.size = exchange->ends.bytes.size = 0;
    return evt_dispatch_collect(ctx, dispatch, take_segments, exchange);
}

void evt_exchange_free(evt_exchange *exchange) {
    evt_buffer_free(&exchange->slices.starts.bytes);
    evt_buffer_free(&exchange->segments.bytes);
    evt_buffer_free(&exchange->ends.bytes);
    evt_buffer_free(&exchange->units.starts.bytes);
    evt_buffer_free(&exchange->tasks.bytes);
}
