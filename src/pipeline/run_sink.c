/* Each worker has the files of one run open at a time. Workers that share a run pack their row
 * groups by themselves, and then take turns to append them to their lead's files. */
#include "dataset/entities.h"
#include "pipeline/shard_file.h"
#include "store/file.h"
#include "store/path.h"

#define GROUPS_PER_FILE 64

typedef struct {
    evt_row_group group; /* The one that this worker is filling. */

    evt_destination current; /* Of its open file. With NULL data for its run between runs. */
    evt_shard_file file;
    size_t n_files; /* Of that destination so far. */
    evt_output *lookup;
    const char *lookup_name;
    evt_arena names;
} run_writer;

typedef struct {
    evt_sink sink;
    evt_encode_result *result;
    const char *folder;
    run_writer writers[];
} run_sink;

static evtok_status end_run(evt_context *ctx, const run_sink *self, run_writer *own) {
    if (!own->current.run.data) return EVTOK_OK;
    EVT_TRY(evt_shard_file_close(ctx, &own->file, self->result));
    EVT_TRY(evt_output_finish(ctx, own->lookup));
    evt_file_entry entry = {own->lookup_name, evt_output_size(own->lookup),
                            evt_output_checksum(own->lookup)};
    EVT_TRY(evt_result_add_file(ctx, self->result, entry));
    evt_output_free(own->lookup);
    own->lookup = NULL;
    own->current.run = (evt_str){0};
    own->n_files = 0;
    evt_arena_reset(&own->names);
    return EVTOK_OK;
}

static evtok_status turn_to_run(evt_context *ctx, const run_sink *self, run_writer *own,
                                evt_str run) {
    if (own->current.run.data && evt_str_equal(own->current.run, run)) return EVTOK_OK;
    EVT_TRY(end_run(ctx, self, own));
    own->current.run = (evt_str){evt_arena_copy(ctx, &own->names, run), run.size};
    own->lookup_name = evt_lookup_path(ctx, &own->names, run);
    if (!own->current.run.data || !own->lookup_name) return EVTOK_NO_MEMORY;
    const char *path = evt_path_join(ctx, &own->names, self->folder, own->lookup_name);
    return path ? evt_output_open(ctx, &own->lookup, path) : EVTOK_NO_MEMORY;
}

static evtok_status append_group(evt_context *ctx, const run_sink *self, run_writer *lead,
                                 const evt_row_group *group, evt_destination to) {
    evt_encode_result *result = self->result;
    const evtok_spec *spec = result->inputs->spec;
    EVT_TRY(turn_to_run(ctx, self, lead, to.run));
    if (to.view != lead->current.view || to.split != lead->current.split) {
        EVT_TRY(evt_shard_file_close(ctx, &lead->file, result));
        lead->current.view = to.view;
        lead->current.split = to.split;
        lead->n_files = 0;
    }
    if (!lead->file.writer) {
        const char *name = evt_arena_printf(
            ctx, &lead->file.names, "%s/%s/part-%04zu-%04zu.%s", spec->views[to.view].name,
            result->inputs->splits.list[to.split].name, evt_result_run_number(result, to.run),
            lead->n_files++, evt_table_format_name(spec->output.format));
        EVT_TRY(evt_shard_file_open(ctx, &lead->file, result, self->folder, name, to));
    }
    EVT_TRY(evt_shard_file_append(ctx, &lead->file, group));
    bool full = lead->file.groups.size == GROUPS_PER_FILE * sizeof(evt_group_entry);
    return full ? evt_shard_file_close(ctx, &lead->file, result) : EVTOK_OK;
}

static evtok_status rows_for(evt_context *ctx, evt_writer *writer, evt_encoded **out,
                             evt_destination destination) {
    (void)destination;
    run_sink *self = (run_sink *)writer->sink;
    *out = &self->writers[writer->worker].group.encoded;
    return (*out)->rows.count == 0 ? evt_encoded_begin(ctx, *out, self->result) : EVTOK_OK;
}

static evtok_status end_group(evt_context *ctx, evt_writer *writer, evt_destination destination,
                              const evt_turn *turn) {
    run_sink *self = (run_sink *)writer->sink;
    evt_row_group *group = &self->writers[writer->worker].group;
    EVT_TRY(evt_row_group_pack(ctx, group, self->result, destination));
    if (turn) EVT_TRY(evt_wait_for_turn(ctx, turn->turns, turn->number));
    EVT_TRY(append_group(ctx, self, &self->writers[writer->lead], group, destination));
    if (turn) evt_pass_turn(turn->turns);
    group->encoded.rows.count = 0;
    if (writer->low_memory) evt_row_group_free(group);
    return EVTOK_OK;
}

static evtok_status add_lookup(evt_context *ctx, evt_writer *writer, evt_str run, evt_str text) {
    run_sink *self = (run_sink *)writer->sink;
    run_writer *lead = &self->writers[writer->lead];
    EVT_TRY(turn_to_run(ctx, self, lead, run));
    return evt_output_write(ctx, lead->lookup, text.data, text.size);
}

static evtok_status end_range(evt_context *ctx, evt_sink *sink, size_t worker,
                              const evt_shard_range *range) {
    (void)range;
    run_sink *self = (run_sink *)sink;
    return end_run(ctx, self, &self->writers[worker]);
}

static void release(evt_sink *sink, size_t worker) {
    run_sink *self = (run_sink *)sink;
    run_writer *own = &self->writers[worker];
    evt_row_group_free(&own->group);
    evt_shard_file_free(&own->file);
    evt_output_free(own->lookup);
    evt_arena_free(&own->names);
    *own = (run_writer){0};
}

static void destroy(evt_sink *sink) {
    for (size_t worker = 0; worker < ((run_sink *)sink)->result->n_workers; worker++)
        release(sink, worker);
    evt_free(sink);
}

evtok_status evt_run_sink_new(evt_context *ctx, evt_sink **out, evt_encode_result *result,
                              const char *folder) {
    const evtok_spec *spec = result->inputs->spec;
    run_sink *self =
        evt_alloc_zeroed(ctx, 1, sizeof *self + result->n_workers * sizeof(run_writer));
    *out = (evt_sink *)self;
    if (!self) return EVTOK_NO_MEMORY;
    size_t each_file = EVT_WRITER_SIZE + evt_output_allowance(folder);
    self->sink = (evt_sink){.writer = {rows_for, end_group, add_lookup, .n_views = spec->n_views},
                            .worker_size = 3 * EVT_RUN_GROUP_SIZE + 2 * each_file,
                            .end_range = end_range,
                            .release = release,
                            .destroy = destroy};
    self->result = result;
    self->folder = folder;
    return EVTOK_OK;
}
