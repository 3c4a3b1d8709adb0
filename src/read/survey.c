#include "read/survey.h"

#include "arrow/access.h"
#include "arrow/stream.h"
#include "base/parallel.h"
#include "read/bind.h"
#include "read/csv/header.h"
#include "read/footprint.h"
#include "read/probe.h"
#include "read/sources.h"
#include "store/backend.h"

typedef struct {
    evt_survey *survey;
    const evtok_spec *spec;
    evt_meter meter;
} surveyor;

/* A time that is stored as text or as a number takes the spec's format, or else gets a probe. */
static evtok_status prepare_format(evt_context *ctx, evt_file *file, size_t use, evt_kind kind,
                                   evt_arena *arena) {
    file->bindings[use].kind = kind;
    if (file->layout->uses[use].purpose != EVT_AS_TIME) return EVTOK_OK;
    if (kind == EVT_KIND_DATE || kind == EVT_KIND_TIMESTAMP) return EVTOK_OK;
    evt_binding *binding = &file->bindings[use];
    if (file->layout->source->time_format) {
        binding->time_format = *file->layout->source->time_format;
        return EVTOK_OK;
    }
    binding->time_probe = evt_arena_alloc(ctx, arena, 1, sizeof *binding->time_probe);
    return binding->time_probe ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status survey_text(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                                evt_arena *kept, evt_arena *passing) {
    const char **names = NULL;
    EVT_TRY(evt_csv_read_header(ctx, file, passing, &names));
    if (file->n_columns == 0) return EVTOK_OK;
    EVT_TRY(evt_bind_columns(ctx, file, spec, names));
    for (size_t use = 0; use < file->layout->n_uses; use++)
        EVT_TRY(prepare_format(ctx, file, use, EVT_KIND_TEXT, kept));
    evt_estimate_footprint(file, NULL);
    return evt_probe_file(ctx, file, NULL);
}

static evtok_status bind_schema(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                                const struct ArrowSchema *schema, evt_arena *kept,
                                evt_arena *passing) {
    file->n_columns = (size_t)schema->n_children;
    const char **names = evt_arena_alloc(ctx, passing, file->n_columns, sizeof *names);
    if (!names) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < file->n_columns; i++)
        names[i] = schema->children[i]->name ? schema->children[i]->name : "";
    EVT_TRY(evt_bind_columns(ctx, file, spec, names));

    for (size_t use = 0; use < file->layout->n_uses; use++) {
        evt_access access;
        evt_access_column(&access, schema, file->bindings[use].column);
        EVT_TRY(evt_check_type(ctx, file, use, access.type));
        EVT_TRY(prepare_format(ctx, file, use, access.type.kind, kept));
    }
    return EVTOK_OK;
}

static evtok_status note_groups(evt_context *ctx, evt_file *file, const evtok_table *table,
                                evt_arena *arena) {
    file->n_groups = table->n_groups;
    if (!table->group_rows || table->n_groups == 0) return EVTOK_OK;
    file->group_rows = evt_arena_alloc(ctx, arena, (size_t)table->n_groups, sizeof(int64_t));
    if (!file->group_rows) return EVTOK_NO_MEMORY;
    int64_t room = (INT64_C(1) << EVT_ROW_BITS) - 1;
    for (int64_t i = 0; i < table->n_groups; i++) {
        file->group_rows[i] = table->group_rows[i];
        if (table->group_rows[i] < 0 || table->group_rows[i] > room) {
            return EVT_FAIL(ctx, EVTOK_INVALID, "'%s' is damaged: its row counts are impossible",
                            file->path);
        }
        room -= table->group_rows[i];
    }
    return EVTOK_OK;
}

static evtok_status survey_table(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                                 evt_arena *kept, evt_arena *passing) {
    evtok_table table;
    EVT_TRY(evt_backend_open_table(ctx, &table, file->path, evt_file_table_format(file)));
    evtok_status status = bind_schema(ctx, file, spec, table.schema, kept, passing);
    if (status == EVTOK_OK) status = note_groups(ctx, file, &table, kept);
    if (status == EVTOK_OK) evt_estimate_footprint(file, &table);
    if (status == EVTOK_OK && file->n_groups > 0) status = evt_probe_file(ctx, file, &table);
    evt_backend_close_table(ctx, &table);
    return status;
}

static evtok_status survey_given(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                                 evt_arena *kept, evt_arena *passing) {
    evt_given_table *given = file->given;
    EVT_TRY(evt_stream_schema(ctx, given->pieces.stream, &given->schema, file->path));
    if (strcmp(given->schema.format, "+s") != 0) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "the data of '%s' is one array, not a table", file->path);
    }
    EVT_TRY(bind_schema(ctx, file, spec, &given->schema, kept, passing));
    file->n_groups = 1;
    evt_estimate_footprint(file, NULL);
    EVT_TRY(evt_probe_file(ctx, file, NULL));
    evt_pieces_rewind(&given->pieces);
    return EVTOK_OK;
}

static evtok_status examine(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                            evt_arena *kept, evt_arena *passing) {
    if (file->given) return survey_given(ctx, file, spec, kept, passing);
    EVT_TRY(evt_file_detect(ctx, file));
    if (evt_file_is_text(file)) return survey_text(ctx, file, spec, kept, passing);
    return survey_table(ctx, file, spec, kept, passing);
}

static evtok_status survey_file(evt_context *ctx, void *state, size_t task, size_t worker) {
    surveyor *self = state;
    evt_file *file = &self->survey->files[task];
    evt_arena *kept = &self->survey->arenas[worker];
    file->bindings = evt_arena_alloc(ctx, kept, file->layout->n_uses, sizeof *file->bindings);
    if (!file->bindings) return EVTOK_NO_MEMORY;

    evt_arena passing = {0};
    evtok_status status = examine(ctx, file, self->spec, kept, &passing);
    evt_arena_free(&passing);
    self->meter.done++;
    return status;
}

static evtok_status settle_sources(evt_context *ctx, evt_survey *survey) {
    for (size_t start = 0, end = 0; start < survey->n_files; start = end) {
        while (end < survey->n_files && survey->files[end].layout == survey->files[start].layout)
            end++;
        EVT_TRY(evt_settle_formats(ctx, &survey->files[start], end - start));
    }
    return EVTOK_OK;
}

static evt_id_type decide_id_type(const evt_survey *survey, const evtok_spec *spec) {
    if (spec->id_type != EVT_ID_DETECT) return spec->id_type;
    for (size_t i = 0; i < survey->n_files; i++) {
        const evt_file *file = &survey->files[i];
        if (file->n_columns == 0) continue;
        evt_kind kind = file->bindings[file->layout->entity_use].kind;
        if (!evt_kind_is_integer(kind) && kind != EVT_KIND_NULL) return EVT_ID_STRING;
    }
    return EVT_ID_INT64;
}

static evtok_status begin(evt_context *ctx, evt_survey *survey, const evt_layouts *layouts,
                          size_t n_workers, const evtok_options *options, bool given_only) {
    survey->arenas = evt_alloc_zeroed(ctx, n_workers, sizeof *survey->arenas);
    if (!survey->arenas) return EVTOK_NO_MEMORY;
    survey->n_arenas = n_workers;

    evt_buffer files = {0};
    evtok_status status =
        evt_list_sources(ctx, &files, survey->arenas, layouts, options, given_only);
    survey->files = files.data;
    survey->n_files = files.size / sizeof(evt_file);
    return status;
}

evtok_status evt_survey_given(evt_context *ctx, evt_survey *survey, const evt_layouts *layouts,
                              const evtok_options *options) {
    EVT_TRY(begin(ctx, survey, layouts, 1, options, true));
    surveyor self = {.survey = survey, .spec = layouts->spec};
    for (size_t i = 0; i < survey->n_files; i++)
        EVT_TRY(survey_file(ctx, &self, i, 0));
    survey->id_type = decide_id_type(survey, layouts->spec);
    return settle_sources(ctx, survey);
}

evtok_status evt_survey_make(evt_context *ctx, evt_survey *survey, const evt_layouts *layouts,
                             size_t n_workers, const evtok_options *options) {
    EVT_TRY(begin(ctx, survey, layouts, n_workers, options, false));
    surveyor self = {survey, layouts->spec, {.step = "open", .total = (int64_t)survey->n_files}};
    evt_job job = {.n_tasks = survey->n_files,
                   .n_workers = n_workers,
                   .run = survey_file,
                   .state = &self,
                   .meter = &self.meter,
                   .options = options};
    EVT_TRY(evt_job_run(ctx, &job));
    survey->id_type = decide_id_type(survey, layouts->spec);
    return settle_sources(ctx, survey);
}

void evt_survey_free(evt_survey *survey) {
    for (size_t i = 0; i < survey->n_files; i++) {
        if (!survey->files[i].given) continue;
        evt_pieces_free(&survey->files[i].given->pieces);
        evt_schema_release(&survey->files[i].given->schema);
    }
    for (size_t i = 0; i < survey->n_arenas; i++)
        evt_arena_free(&survey->arenas[i]);
    evt_free(survey->arenas);
    evt_free(survey->files);
    *survey = (evt_survey){0};
}

evt_place evt_survey_place(const evt_survey *survey, uint64_t origin) {
    return evt_file_place(&survey->files[origin >> EVT_ROW_BITS], evt_origin_row(origin));
}
