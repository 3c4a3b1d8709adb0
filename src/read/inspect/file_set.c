#include "read/inspect/file_set.h"

#include "arrow/stream.h"
#include "base/parallel.h"
#include "read/inspect/early_numbers.h"
#include "read/inspect/examine.h"
#include "read/inspect/json_presence.h"
#include "read/inspect/probe.h"
#include "read/plan/origin.h"
#include "read/plan/sources.h"
#include "read/plan/term_type.h"
#include "read/shape/join.h"
#include "spec/keys.h"

typedef struct {
    evt_file_set *file_set;
    evt_layouts *layouts;
    evt_finder finder;
    evt_meter meter;
} inspector;

static evtok_status watch_and_examine(evt_context *ctx, const inspector *self, evt_file *file,
                                      evt_arena *arena) {
    if (!file->given) EVT_TRY(evt_watch_add(ctx, self->file_set->watch, file->path, file->size));
    return evt_examine_file(ctx, file, self->layouts->spec, arena);
}

static evtok_status load_files(evt_context *ctx, const inspector *self, evt_join *join,
                               evt_buffer *found, evt_arena *arena) {
    bool absent = false;
    if (join->lookup->optional)
        EVT_TRY(evt_lacks_files(ctx, &absent, arena, self->finder.spec, join->table->source));
    if (absent) {
        join->lookup = NULL;
        return EVTOK_OK;
    }
    EVT_TRY(evt_find_files(ctx, found, arena, &self->finder, join->table));
    evt_file *files = found->data;
    size_t count = found->size / sizeof *files;
    for (size_t i = 0; i < count; i++)
        EVT_TRY(watch_and_examine(ctx, self, &files[i], arena));
    EVT_TRY(evt_json_check_paths(ctx, files, count, self->layouts->spec, NULL));
    EVT_TRY(evt_settle_formats(ctx, files, count));
    for (size_t i = 0; i < count; i++)
        EVT_TRY(evt_join_load(ctx, join, &files[i]));
    return EVTOK_OK;
}

static evtok_status load_join(evt_context *ctx, void *state, size_t task, size_t worker) {
    const inspector *self = state;
    evt_table_files *table = self->file_set->tables.data + task;
    return load_files(ctx, self, table->join, &table->files.bytes, &self->file_set->arenas[worker]);
}

static evtok_status note_join(evt_context *ctx, evt_file_set *file_set, evt_join *join) {
    evt_table_files table = {.join = join};
    return join->lookup ? EVT_APPEND(ctx, file_set->tables, table) : EVTOK_OK;
}

evtok_status evt_file_set_list_tables(evt_context *ctx, evt_file_set *file_set,
                                      evt_layouts *layouts) {
    EVT_TRY(note_join(ctx, file_set, &layouts->splits));
    EVT_TRY(note_join(ctx, file_set, &layouts->parents));
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        for (size_t j = 0; j < layout->source->n_lookups; j++)
            EVT_TRY(note_join(ctx, file_set, &layout->joins[j]));
    }
    return EVTOK_OK;
}

static evtok_status examine_file(evt_context *ctx, void *state, size_t task, size_t worker) {
    inspector *self = state;
    evt_file_set *file_set = self->file_set;
    EVT_TRY(watch_and_examine(ctx, self, &file_set->files[task], &file_set->arenas[worker]));
    self->meter.done++;
    return EVTOK_OK;
}

/* Serving starts no thread. */
static evtok_status run(evt_context *ctx, inspector *self, evt_job job) {
    job.state = self;
    job.meter = &self->meter;
    job.options = self->finder.options;
    job.on_caller = self->finder.given_only;
    return evt_job_run(ctx, &job);
}

static evtok_status list(evt_context *ctx, inspector *self) {
    evt_file_set *file_set = self->file_set;
    EVT_BUFFER_OF(evt_file) files = {0};
    evtok_status status = evt_file_set_list_tables(ctx, file_set, self->layouts);
    for (size_t i = 0; status == EVTOK_OK && i < self->layouts->spec->n_sources; i++) {
        const evt_layout *layout = &self->layouts->sources[i];
        status = evt_find_files(ctx, &files.bytes, file_set->arenas, &self->finder, layout);
    }
    file_set->files = files.data;
    file_set->n_files = EVT_N_ITEMS(files);
    evt_plan_origins(self->layouts, file_set->n_files);
    self->meter.total = (int64_t)file_set->n_files;
    return status;
}

/* Warn if `run: file` gives several files one name. That is easy to do by mistake, with a layout
 * such as `worlds/NAME/events.jsonl`. */
static evtok_status warn_of_shared_run(evt_context *ctx, const evt_file *files, size_t count,
                                       const evtok_options *options) {
    if (strcmp(files->layout->source->entity.name, EVT_FILE_RUN) != 0) return EVTOK_OK;
    evt_table runs = {0};
    evtok_status status = EVTOK_OK;
    for (uint32_t i = 0, first; i < count; i++) {
        evt_str run = evt_file_stem(files[i].path);
        status = evt_table_add(ctx, &runs, run, &first);
        if (status != EVTOK_OK) break;
        if (first == i) continue;
        evt_warn(options,
                 "`run: file` makes one run, '%.*s', of '%s' and '%s'; to tell them apart, rename "
                 "them, or name their folders as in world=NAME and set `run: world`",
                 evt_str_shown(run), run.data, files[first].path, files[i].path);
        break;
    }
    evt_table_free(&runs);
    return status;
}

size_t evt_file_set_source_end(const evt_file_set *file_set, size_t start) {
    size_t end = start;
    while (end < file_set->n_files && file_set->files[end].layout == file_set->files[start].layout)
        end++;
    return end;
}

static evtok_status settle_sources(evt_context *ctx, const inspector *self) {
    evt_file_set *file_set = self->file_set;
    /* With a saved tokenizer an absent path is only a warning: fitting has shown that the name is
     * right, and new data may well lack a rare key. */
    const evtok_options *warnings = self->finder.options->tokenizer ? self->finder.options : NULL;
    for (size_t start = 0, end; start < file_set->n_files; start = end) {
        end = evt_file_set_source_end(file_set, start);
        EVT_TRY(evt_json_check_paths(ctx, &file_set->files[start], end - start, self->layouts->spec,
                                     warnings));
        EVT_TRY(evt_settle_formats(ctx, &file_set->files[start], end - start));
        EVT_TRY(evt_settle_early_numbers(ctx, &file_set->files[start], end - start,
                                         evt_fitting_cut_off(self->layouts->spec)));
        EVT_TRY(
            warn_of_shared_run(ctx, &file_set->files[start], end - start, self->finder.options));
    }
    return EVTOK_OK;
}

static evt_id_type decide_id_type(const evt_file_set *file_set, const evtok_spec *spec) {
    if (spec->id_type != EVT_ID_DETECT) return spec->id_type;
    for (const evt_file *file = file_set->files; file && file < file_set->files + file_set->n_files;
         file++) {
        if (file->n_columns == 0) continue;
        evt_kind kind = evt_term_origin(&file->layout->uses[file->layout->entity_use].term, file);
        if (!evt_kind_is_integer(kind) && kind != EVT_KIND_NULL) return EVT_ID_STRING;
    }
    return EVT_ID_INT64;
}

static evtok_status inspect_all(evt_context *ctx, inspector *self, size_t n_workers) {
    evt_file_set *file_set = self->file_set;
    const evtok_options *options = self->finder.options;
    file_set->arenas = evt_alloc_zeroed(ctx, n_workers, sizeof *file_set->arenas);
    file_set->given = evt_alloc_zeroed(ctx, (size_t)options->n_data, sizeof *file_set->given);
    if (!file_set->arenas || !file_set->given) return EVTOK_NO_MEMORY;
    file_set->n_arenas = n_workers;
    file_set->n_given = (size_t)options->n_data;
    self->finder.given = file_set->given;
    if (!self->finder.given_only) EVT_TRY(evt_watch_new(ctx, &file_set->watch, n_workers));
    EVT_TRY(evt_open_given(ctx, &self->finder));
    EVT_TRY(list(ctx, self));

    /* Lookups may share a table in memory, which only one thread can read at a time. */
    size_t n_loaders = file_set->n_given > 0 ? 1 : n_workers;
    EVT_TRY(run(ctx, self, (evt_job){EVT_N_ITEMS(file_set->tables), n_loaders, .run = load_join}));
    EVT_TRY(run(ctx, self, (evt_job){file_set->n_files, n_workers, .run = examine_file}));
    for (size_t i = 0; i < file_set->n_given; i++)
        file_set->given[i].pieces.keeping = false;
    file_set->id_type = decide_id_type(file_set, self->layouts->spec);
    return settle_sources(ctx, self);
}

evtok_status evt_file_set_make(evt_context *ctx, evt_file_set *file_set, evt_layouts *layouts,
                               const evt_layout_setting *setting, size_t n_workers) {
    inspector self = {.file_set = file_set,
                      .layouts = layouts,
                      .finder = {setting->spec, setting->options, setting->given_only, NULL},
                      .meter = {.step = "open"}};
    evtok_status status = inspect_all(ctx, &self, n_workers);
    return status == EVTOK_OK ? status : evt_watch_check(ctx, file_set->watch, status);
}

void evt_file_set_free(evt_file_set *file_set) {
    for (size_t i = 0; i < file_set->n_given; i++) {
        evt_pieces_free(&file_set->given[i].pieces);
        evt_schema_release(&file_set->given[i].schema);
    }
    for (size_t i = 0; i < file_set->n_arenas; i++)
        evt_arena_free(&file_set->arenas[i]);
    for (size_t i = 0; i < EVT_N_ITEMS(file_set->tables); i++)
        evt_buffer_free(&file_set->tables.data[i].files.bytes);
    evt_buffer_free(&file_set->tables.bytes);
    evt_watch_free(file_set->watch);
    evt_free(file_set->given);
    evt_free(file_set->arenas);
    evt_free(file_set->files);
    *file_set = (evt_file_set){0};
}

evt_place evt_file_set_place(const evt_file_set *file_set, uint64_t origin) {
    if (file_set->find_place) return file_set->find_place(file_set->state, origin);
    const evt_file *file = &file_set->files[evt_origin_file(file_set->files->layout, origin)];
    return evt_file_place(file, evt_origin_record(file->layout, origin));
}
