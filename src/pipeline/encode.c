#include "pipeline/encode.h"

#include "group/doubts.h"
#include "pipeline/scan.h"

/* Between two workers' field counts, so that they share no line of cache. */
#define COUNTS_PADDING 4

typedef struct {
    evt_encode_result *result;
    evt_sink *sink;
    evt_writer *writers; /* For each worker. */
} encoding;

/* Fill the columns that evt_add_profile_columns() has added. */
static evtok_status note_profiles(evt_context *ctx, const evt_inputs *inputs,
                                  const evt_history *histories, size_t count, evt_writer *writer) {
    evt_encoded *out;
    EVT_TRY(writer->rows_for(ctx, writer, &out, (evt_destination){.split = histories->split}));
    evt_values *columns = out->rows.columns + out->rows.schema->count - 2;
    for (const evt_history *history = histories; history < histories + count; history++) {
        int64_t profile = EVT_NO_PROFILE, birth = EVT_NO_TIME;
        if (history->profile) {
            bool known = evt_row_origin(history->profile) < inputs->rules.stored->first_new_profile;
            profile = known ? EVT_KNOWN_PROFILE : EVT_NEW_PROFILE;
            birth = evt_birth_in_profile(&inputs->layouts, history->profile);
        }
        EVT_TRY(evt_buffer_append(ctx, &columns[0].values, &profile, sizeof profile));
        EVT_TRY(evt_buffer_append(ctx, &columns[1].values, &birth, sizeof birth));
    }
    return EVTOK_OK;
}

static evtok_status encode_histories(evt_context *ctx, void *state, size_t worker,
                                     const evt_histories *histories, evt_row_counter *row_counter,
                                     bool low_memory) {
    const encoding *self = state;
    const evt_scheme_encoding *scheme = self->result->tokenizer->scheme->encoding;
    const evt_history *list = histories->list;
    evt_writer *writer = &self->writers[worker];
    writer->row_counter = row_counter;
    writer->low_memory = low_memory;
    /* Where threads and the cap decide which histories are grouped, they would decide the warnings.
     */
    if (!scheme->encode_large)
        EVT_TRY(evt_note_doubts(ctx, histories, &self->result->inputs->rules, row_counter));
    for (size_t start = 0, end = 1; start < histories->count; start = end++) {
        while (end < histories->count && list[end].split == list[start].split)
            end++;
        EVT_TRY(scheme->encode(ctx, self->result->encoder, list + start, end - start, writer));
        if (evt_rows_await_merging(self->result->inputs))
            EVT_TRY(note_profiles(ctx, self->result->inputs, list + start, end - start, writer));
        if (self->result->splits) evt_result_add_times(self->result, list + start, end - start);
    }
    return EVTOK_OK;
}

static evtok_status begin_range(evt_context *ctx, void *state, size_t worker,
                                const evt_shard_range *range) {
    evt_sink *sink = ((encoding *)state)->sink;
    return sink->begin_range ? sink->begin_range(ctx, sink, worker, range) : EVTOK_OK;
}

static evtok_status end_range(evt_context *ctx, void *state, size_t worker,
                              const evt_shard_range *range) {
    evt_sink *sink = ((encoding *)state)->sink;
    return sink->end_range(ctx, sink, worker, range);
}

static void release(void *state, size_t worker) {
    evt_sink *sink = ((encoding *)state)->sink;
    if (sink->release) sink->release(sink, worker);
}

/* All workers append to the files of the first. */
static evtok_status encode_large(evt_context *ctx, void *state, const evt_large_scan *large) {
    const encoding *self = state;
    evt_encode_result *result = self->result;
    for (size_t worker = 0; worker < large->n_workers; worker++) {
        self->writers[worker].lead = 0;
        self->writers[worker].row_counter = &large->row_counters[worker];
    }
    evt_shared_work work = {
        large->partition, result->inputs->rules.splits, self->writers, large->n_workers,
        large->meter,     result->inputs->options,      &result->span};
    EVT_TRY(result->tokenizer->scheme->encoding->encode_large(ctx, result->encoder, &work));
    EVT_TRY(end_range(ctx, state, 0, large->range));
    for (size_t worker = 0; worker < large->n_workers; worker++) {
        self->writers[worker].lead = worker;
        release(state, worker);
    }
    return EVTOK_OK;
}

static void add_counts(evt_encode_result *result, const evt_writer *writer) {
    evt_field_counts_add(result->field_counts, writer->field_counts, result->n_counted_fields);
    for (size_t split = 0; result->splits && split < result->n_splits; split++)
        result->splits[split].counts.events += writer->distinct_events[split];
}

static evtok_status program_device(evt_context *ctx, evt_encode_result *result) {
    evt_device_program program;
    EVT_TRY(evt_device_program_begin(ctx, &program, &result->arena, &result->inputs->layouts));
    EVT_TRY(result->tokenizer->scheme->encoding->program_device(ctx, &program, &result->arena,
                                                                result->encoder));
    /* Noting the rows that repeat across a source's files takes all of their cells. */
    const evt_file_set *set = &result->inputs->file_set;
    for (size_t i = 1; i < set->n_files; i++) {
        const evt_layout *layout = set->files[i].layout;
        if (layout == set->files[i - 1].layout)
            program.sources[layout->index].returns_fields = true;
    }
    return evt_device_load(ctx, result->device, &program, &result->inputs->layouts,
                           result->n_workers);
}

evtok_status evt_encode(evt_context *ctx, evt_encode_result *result, evt_partitions *partitions,
                        evt_sink *sink) {
    const evtok_tokenizer *tokenizer = result->tokenizer;
    size_t n_workers = result->n_workers, stride = result->n_counted_fields + COUNTS_PADDING;
    encoding self = {result, sink,
                     evt_arena_alloc(ctx, &result->arena, n_workers, sizeof(evt_writer))};
    evt_field_counts *field_counts =
        evt_arena_alloc(ctx, &result->arena, n_workers * stride, sizeof *field_counts);
    if (!self.writers || !field_counts) return EVTOK_NO_MEMORY;
    if (result->device) EVT_TRY(program_device(ctx, result));
    for (size_t worker = 0; worker < n_workers; worker++) {
        evt_writer *writer = &self.writers[worker];
        *writer = sink->writer;
        writer->sink = sink;
        writer->worker = writer->lead = worker;
        writer->field_counts = field_counts + worker * stride;
        if (result->device) writer->device = evt_device_worker_at(result->device, worker);
    }
    size_t expansion = tokenizer->scheme->encoding->expansion(tokenizer, &result->inputs->layouts);
    evt_scan scan = {.inputs = result->inputs,
                     .partitions = partitions,
                     .step = "encode",
                     .row_counter = &result->inputs->row_counter,
                     .device = result->device,
                     .most_workers = n_workers,
                     /* Half as much again, for the buffers' spare room and the packed rows. */
                     .expansion = (3 * expansion + 1) / 2,
                     .worker_size = sink->worker_size + tokenizer->worker_size +
                                    (result->device ? evt_device_worker_size(ctx) : 0),
                     .visit = encode_histories,
                     .visit_large = encode_large,
                     .begin_range = begin_range,
                     .end_range = end_range,
                     .release = release,
                     .state = &self};
    EVT_TRY(evt_scan_run(ctx, &scan));
    for (size_t worker = 0; worker < n_workers; worker++)
        add_counts(result, &self.writers[worker]);
    evt_partitions_clear(partitions);
    return sink->finish ? sink->finish(ctx, sink) : EVTOK_OK;
}
