/* The fourth step for a scheme that goes by run: each run has files of its own. */
#include <stdlib.h>

#include "pipeline/closing.h"
#include "pipeline/metadata.h"
#include "pipeline/run_writer.h"
#include "pipeline/sweep.h"

typedef struct {
    evt_sweep sweep;
    evt_encoding rows;
    evt_arena arena;
    evt_str *runs; /* Those that are in a split, by name. A position is a run's ordinal. */
    size_t n_runs;
    evt_run_writer *writers;
    evt_split_entry splits[EVT_MAX_SPLITS];
    evt_buffer shards, files;
} encoding;

static int compare_names(const void *a, const void *b) {
    return evt_str_compare(*(const evt_str *)a, *(const evt_str *)b);
}

static evtok_status list_runs(evt_context *ctx, encoding *self, const evt_build *build) {
    const evt_table *names = &build->layouts.runs->values;
    self->runs = evt_arena_alloc(ctx, &self->arena, names->count, sizeof *self->runs);
    if (!self->runs) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < names->count; i++) {
        evt_str name = evt_table_key(names, i);
        if (build->rules.splits &&
            evt_split_of(build->rules.splits, evt_entity_of_text(name)) == EVT_NO_SPLIT)
            continue;
        self->runs[self->n_runs++] = name;
    }
    qsort(self->runs, self->n_runs, sizeof *self->runs, compare_names);
    return EVTOK_OK;
}

static evtok_status encode_runs(evt_context *ctx, void *state, size_t worker,
                                const evt_history *runs, size_t count) {
    encoding *self = state;
    evt_run_writer *own = &self->writers[worker];
    for (const evt_history *run = runs; run < runs + count; run++) {
        evt_short_text room;
        evt_str name = evt_entity_spell(run->entity, &room);
        const evt_str *listed =
            bsearch(&name, self->runs, self->n_runs, sizeof name, compare_names);
        own->sink.frugal = self->sweep.frugal;
        EVT_TRY(evt_run_writer_begin(ctx, own, name, (size_t)(listed - self->runs)));
        EVT_TRY(self->rows.tokenizer->scheme->encode_run(ctx, self->rows.encoder, worker, run,
                                                         &own->sink));
        EVT_TRY(evt_run_writer_end(ctx, own));
    }
    return EVTOK_OK;
}

static void shed(void *state, size_t worker) {
    evt_run_writer_shed(&((encoding *)state)->writers[worker]);
}

static int compare_shards(const void *a, const void *b) {
    const evt_shard_entry *first = a, *second = b;
    if (first->view_index != second->view_index)
        return first->view_index < second->view_index ? -1 : 1;
    if (first->split != second->split) return first->split < second->split ? -1 : 1;
    int order = strcmp(first->run, second->run);
    if (order != 0) return order;
    return (first->groups[0].first_hash > second->groups[0].first_hash) -
           (first->groups[0].first_hash < second->groups[0].first_hash);
}

/* The first writer's tallies and views take in the others'. */
static evtok_status add_writer(evt_context *ctx, encoding *self, evt_build *build,
                               const evt_run_writer *own) {
    evt_run_writer *first = self->writers;
    for (size_t split = 0; split < build->splits.count; split++) {
        self->splits[split].counts.events += own->sink.placed[split];
        for (size_t view = 0; own != first && view < build->spec->n_views; view++)
            evt_split_entry_merge(&first->views[view].splits[split],
                                  &own->views[view].splits[split]);
    }
    if (own != first)
        evt_tallies_add(first->sink.tallies, own->sink.tallies,
                        build->splits.count * build->tokenizer->n_fields);
    for (size_t i = 0; i < build->spec->n_sources; i++)
        build->ledger.sources[i].left_out[EVT_LEFT_NO_VIEW].count += own->sink.unplaced[i];
    EVT_TRY(evt_buffer_append(ctx, &self->shards, own->shards.data, own->shards.size));
    return evt_buffer_append(ctx, &self->files, own->files.data, own->files.size);
}

static evtok_status write_manifest(evt_context *ctx, encoding *self, evt_build *build,
                                   const char *folder) {
    for (size_t worker = 0; worker < self->sweep.n_workers; worker++) {
        shed(self, worker);
        EVT_TRY(add_writer(ctx, self, build, &self->writers[worker]));
    }
    evt_manifest manifest =
        evt_begin_manifest(build, &self->rows, self->splits, self->writers->sink.tallies);
    manifest.views = self->writers->views;
    manifest.n_views = build->spec->n_views;
    for (size_t i = 0; i < manifest.n_views; i++)
        manifest.views[i].view = build->spec->views[i];
    evt_manifest_sum_views(&manifest);
    manifest.shards = self->shards.data;
    manifest.n_shards = self->shards.size / sizeof *manifest.shards;
    qsort(manifest.shards, manifest.n_shards, sizeof *manifest.shards, compare_shards);
    EVT_TRY(evt_close_manifest(ctx, &manifest, build, &self->rows));
    evt_metadata metadata = {build,        folder,       &manifest,   self->runs,
                             self->n_runs, &self->files, &self->arena};
    EVT_TRY(evt_write_metadata(ctx, &metadata));
    return evt_dataset_write_files(ctx, folder, &manifest, build->tokenizer);
}

static evtok_status run(evt_context *ctx, encoding *self, evt_build *build, const char *folder) {
    EVT_TRY(evt_encoding_make(ctx, &self->rows, build->tokenizer, &build->survey, &build->ledger, 1,
                              (size_t)build->options->threads));
    EVT_TRY(list_runs(ctx, self, build));
    size_t n_open = build->spec->split_by_entity ? build->splits.count : 1;
    self->sweep.expansion = self->rows.expansion;
    self->sweep.worker_size =
        (n_open + 1) * (2 * EVT_RUN_GROUP_SIZE + EVT_WRITER_SIZE + evt_output_allowance(folder));
    EVT_TRY(evt_sweep_plan(ctx, &self->sweep));
    self->writers =
        evt_arena_alloc(ctx, &self->arena, self->sweep.n_workers, sizeof *self->writers);
    if (!self->writers) return EVTOK_NO_MEMORY;
    for (size_t worker = 0; worker < self->sweep.n_workers; worker++)
        EVT_TRY(
            evt_run_writer_make(ctx, &self->writers[worker], build, &self->rows.stored, folder));
    EVT_TRY(evt_sweep_run(ctx, &self->sweep, &build->ledger));
    return write_manifest(ctx, self, build, folder);
}

evtok_status evt_encode_runs(evt_context *ctx, evt_build *build, const char *folder) {
    encoding self = {
        .sweep = {
            .build = build, .step = "encode", .visit = encode_runs, .shed = shed, .state = &self}};
    evtok_status status = run(ctx, &self, build, folder);
    for (size_t worker = 0; self.writers && worker < self.sweep.n_workers; worker++)
        evt_run_writer_free(&self.writers[worker]);
    evt_buffer_free(&self.shards);
    evt_buffer_free(&self.files);
    evt_encoding_free(&self.rows);
    evt_sweep_free(&self.sweep);
    evt_arena_free(&self.arena);
    return status;
}
