#include "read/inspect/examine.h"

#include "arrow/stream.h"
#include "read/csv/header.h"
#include "read/inspect/detect.h"
#include "read/inspect/json_presence.h"
#include "read/inspect/probe.h"
#include "read/plan/bind.h"
#include "read/plan/footprint.h"
#include "store/backend.h"

typedef struct {
    evt_file *file;
    const evtok_spec *spec;
    evt_arena *kept;
    evt_arena scratch;
    evtok_table table;
} examiner;

static evtok_status bind_schema(evt_context *ctx, examiner *self,
                                const struct ArrowSchema *schema) {
    evt_file *file = self->file;
    file->n_columns = (size_t)schema->n_children;
    const char **names = evt_arena_alloc(ctx, &self->scratch, file->n_columns, sizeof *names);
    if (!names) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < file->n_columns; i++)
        names[i] = schema->children[i]->name ? schema->children[i]->name : "";
    return evt_bind_columns(ctx, file, self->spec, names, schema, self->kept);
}

static evtok_status bind_text(evt_context *ctx, examiner *self) {
    if (evt_file_is_json(self->file)) return evt_json_bind(ctx, self->file, self->spec, self->kept);
    const char **names = NULL;
    EVT_TRY(evt_csv_read_header(ctx, self->file, &self->scratch, &names));
    if (self->file->n_columns == 0) return EVTOK_OK;
    return evt_bind_columns(ctx, self->file, self->spec, names, NULL, self->kept);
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

static evtok_status bind_table(evt_context *ctx, examiner *self) {
    evt_file *file = self->file;
    EVT_TRY(evt_file_open_table(ctx, &self->table, file));
    EVT_TRY(bind_schema(ctx, self, self->table.schema));
    return note_groups(ctx, file, &self->table, self->kept);
}

static evtok_status bind_given(evt_context *ctx, examiner *self) {
    evt_file *file = self->file;
    struct ArrowSchema *schema = &file->given->schema;
    if (!schema->release)
        EVT_TRY(evt_stream_schema(ctx, file->given->pieces.stream, schema, file->path));
    if (strcmp(schema->format, "+s") != 0) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "the data of '%s' is one array, not a table", file->path);
    }
    file->n_groups = 1;
    return bind_schema(ctx, self, schema);
}

static evtok_status examine(evt_context *ctx, examiner *self) {
    evt_file *file = self->file;
    file->inputs = evt_arena_alloc(ctx, self->kept, file->layout->n_inputs, sizeof *file->inputs);
    file->column_formats =
        evt_arena_alloc(ctx, self->kept, file->layout->n_uses, sizeof *file->column_formats);
    if (!file->inputs || !file->column_formats) return EVTOK_NO_MEMORY;
    if (file->given) {
        EVT_TRY(bind_given(ctx, self));
    } else {
        EVT_TRY(evt_file_detect(ctx, file));
        EVT_TRY(evt_file_is_text(file) ? bind_text(ctx, self) : bind_table(ctx, self));
    }
    if (evt_file_is_empty(file)) return EVTOK_OK;

    const evtok_table *table = evt_file_is_stored_table(file) ? &self->table : NULL;
    evt_estimate_footprint(file, table);
    if (file->given) EVT_TRY(evt_search_given(ctx, file));
    EVT_TRY(evt_prepare_probes(ctx, file, self->kept));
    EVT_TRY(evt_probe_file(ctx, file, table, INT64_MAX));
    if (file->given) evt_pieces_rewind(&file->given->pieces);
    return EVTOK_OK;
}

evtok_status evt_examine_file(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                              evt_arena *arena) {
    examiner self = {.file = file, .spec = spec, .kept = arena};
    evtok_status status = examine(ctx, &self);
    evt_backend_close_table(ctx, &self.table);
    evt_arena_free(&self.scratch);
    return status;
}
