/* A worker packs its range's row groups by itself, and then waits its turn to append them. */
#include "base/parallel.h"
#include "pipeline/shard_file.h"
#include "store/file.h"

/* It belongs to the worker whose range is next. */
typedef struct {
    evt_turns turns;       /* Of its ranges. */
    evt_shard_file *files; /* For each split, from its first range to its last. */
} shard;

typedef struct {
    evt_sink sink;
    evt_encode_result *result;
    const char *folder;
    evt_row_group **groups; /* For each worker that has begun, for each split. */
    shard *shards;
    size_t n_shards;
} shard_sink;

static evtok_status begin_range(evt_context *ctx, evt_sink *sink, size_t worker,
                                const evt_shard_range *range) {
    (void)range;
    shard_sink *self = (shard_sink *)sink;
    size_t n_splits = self->result->n_splits;
    if (!self->groups[worker])
        self->groups[worker] = evt_alloc_zeroed(ctx, n_splits, sizeof(evt_row_group));
    if (!self->groups[worker]) return EVTOK_NO_MEMORY;
    for (size_t split = 0; split < n_splits; split++)
        EVT_TRY(evt_encoded_begin(ctx, &self->groups[worker][split].encoded, self->result));
    return EVTOK_OK;
}

static evtok_status rows_for(evt_context *ctx, evt_writer *writer, evt_encoded **out,
                             evt_destination destination) {
    (void)ctx;
    *out = &((shard_sink *)writer->sink)->groups[writer->worker][destination.split].encoded;
    return EVTOK_OK;
}

/* The long layout has fastpragma's folders, below one for each split if there are several. */
static const char *name_file(evt_context *ctx, evt_arena *arena, const evt_inputs *inputs,
                             uint32_t number, size_t split) {
    const char *name = inputs->splits.list[split].name;
    const char *suffix = evt_table_format_name(inputs->spec->output.format);
    if (!inputs->spec->output.long_layout)
        return evt_shard_name(ctx, arena, name, number, inputs->spec->output.format);
    bool several = inputs->splits.count > 1;
    return evt_arena_printf(ctx, arena, "%s%sshard_id=%u/00000000.%s", several ? name : "",
                            several ? "/" : "", number, suffix);
}

static evtok_status append_groups(evt_context *ctx, const shard_sink *self,
                                  const evt_shard_range *range, const evt_row_group *groups) {
    evt_encode_result *result = self->result;
    shard *own = &self->shards[range->shard];
    if (!own->files) own->files = evt_alloc_zeroed(ctx, result->n_splits, sizeof *own->files);
    if (!own->files) return EVTOK_NO_MEMORY;
    for (size_t split = 0; split < result->n_splits; split++) {
        evt_shard_file *file = &own->files[split];
        bool any = groups[split].encoded.rows.count > 0;
        if (any && !file->writer) {
            const char *name = name_file(ctx, &file->names, result->inputs, range->shard, split);
            EVT_TRY(evt_shard_file_open(ctx, file, result, self->folder, name,
                                        (evt_destination){.split = split}));
        }
        if (any) EVT_TRY(evt_shard_file_append(ctx, file, &groups[split]));
        if (range->last) EVT_TRY(evt_shard_file_close(ctx, file, result));
    }
    if (!range->last) return EVTOK_OK;
    evt_free(own->files);
    own->files = NULL;
    return EVTOK_OK;
}

static evtok_status end_range(evt_context *ctx, evt_sink *sink, size_t worker,
                              const evt_shard_range *range) {
    shard_sink *self = (shard_sink *)sink;
    evt_row_group *groups = self->groups[worker];
    for (size_t split = 0; split < self->result->n_splits; split++) {
        if (groups[split].encoded.rows.count == 0) continue;
        EVT_TRY(evt_row_group_pack(ctx, &groups[split], self->result,
                                   (evt_destination){.split = split}));
    }
    evt_turns *turns = &self->shards[range->shard].turns;
    EVT_TRY(evt_wait_for_turn(ctx, turns, range->position));
    EVT_TRY(append_groups(ctx, self, range, groups));
    evt_pass_turn(turns);
    return EVTOK_OK;
}

static void release(evt_sink *sink, size_t worker) {
    shard_sink *self = (shard_sink *)sink;
    for (size_t split = 0; self->groups[worker] && split < self->result->n_splits; split++)
        evt_row_group_free(&self->groups[worker][split]);
    evt_free(self->groups[worker]);
    self->groups[worker] = NULL;
}

static void destroy(evt_sink *sink) {
    shard_sink *self = (shard_sink *)sink;
    for (size_t worker = 0; self->groups && worker < self->result->n_workers; worker++)
        release(sink, worker);
    for (size_t i = 0; self->shards && i < self->n_shards; i++) {
        for (size_t split = 0; self->shards[i].files && split < self->result->n_splits; split++)
            evt_shard_file_free(&self->shards[i].files[split]);
        evt_free(self->shards[i].files);
        evt_turns_end(&self->shards[i].turns);
    }
    evt_free((void *)self->groups);
    evt_free(self->shards);
    evt_free(self);
}

evtok_status evt_shard_sink_new(evt_context *ctx, evt_sink **out, evt_encode_result *result,
                                const evt_partitions *partitions, const char *folder) {
    shard_sink *self = evt_alloc(ctx, 1, sizeof *self);
    *out = (evt_sink *)self;
    if (!self) return EVTOK_NO_MEMORY;
    size_t each_file = EVT_WRITER_SIZE + evt_output_allowance(folder);
    *self = (shard_sink){.sink = {.writer = {.rows_for = rows_for},
                                  .worker_size = result->n_splits * each_file,
                                  .begin_range = begin_range,
                                  .end_range = end_range,
                                  .release = release,
                                  .destroy = destroy},
                         .result = result,
                         .folder = folder,
                         .n_shards = partitions->n_shards};
    self->groups = (evt_row_group **)evt_alloc_zeroed(ctx, result->n_workers, sizeof(void *));
    self->shards = evt_alloc_zeroed(ctx, self->n_shards, sizeof *self->shards);
    for (size_t i = 0; self->shards && i < self->n_shards; i++)
        evt_turns_begin(&self->shards[i].turns);
    return self->groups && self->shards ? EVTOK_OK : EVTOK_NO_MEMORY;
}
