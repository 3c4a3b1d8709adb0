#include "tools/init/scan.h"

#include <math.h>

#include "read/inspect/examine.h"
#include "read/shape/evaluate.h"
#include "store/backend.h"

#define PIECE_SIZE (256 * EVT_KIB)

typedef struct {
    evt_table_scan scan;
    evt_table_visitor *visit;
    void *state;
    evt_meter *meter;

    evt_source source;
    evt_layout layout;
    evt_arena arena, file_arena;
    evt_file file;
    evtok_table stored;
    evt_cursor *cursor;
} scanner;

/* The layout of a source that has every column as text. */
static evtok_status plan(evt_context *ctx, scanner *self) {
    const evt_draft_table *table = self->scan.table;
    size_t count = table->n_columns;
    evt_name *inputs = evt_arena_alloc(ctx, &self->arena, count, sizeof *inputs);
    evt_use *uses = evt_arena_alloc(ctx, &self->arena, count, sizeof *uses);
    const char **names = evt_arena_alloc(ctx, &self->arena, count, sizeof *names);
    if (!inputs || !uses || !names) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        names[i] = inputs[i].name = table->columns[i].name;
        uses[i] = (evt_use){inputs[i], EVT_AS_TEXT, .term = {.kind = EVT_TERM_INPUT, .index = i}};
    }
    self->source = (evt_source){.name = table->name, .skip_invalid = true};
    if (table->headerless)
        self->source.csv = (evt_csv_options){.columns = names, .n_columns = count};
    self->layout = (evt_layout){.source = &self->source,
                                .inputs = inputs,
                                .n_inputs = count,
                                .uses = uses,
                                .n_uses = count};
    return EVTOK_OK;
}

static evtok_status read_file(evt_context *ctx, scanner *self) {
    const evtok_spec spec = {.origin = "init"};
    evt_file *file = &self->file;
    EVT_TRY(evt_examine_file(ctx, file, &spec, &self->file_arena));
    if (evt_file_is_empty(file)) return EVTOK_OK;
    if (!evt_file_is_text(file)) EVT_TRY(evt_file_open_table(ctx, &self->stored, file));
    evt_part whole = {file, 0, file->n_groups, .first_row = 1};
    EVT_TRY(evt_cursor_open(ctx, &self->cursor, &whole, &self->stored, PIECE_SIZE));
    for (;;) {
        bool found;
        EVT_TRY(evt_piece_next(ctx, self->cursor, &self->scan.piece, &found));
        if (!found) return EVTOK_OK;
        EVT_TRY(evt_piece_shape(ctx, &self->scan.piece, &self->scan.rows));
        EVT_TRY(self->visit(ctx, &self->scan, self->state));
        self->meter->rows += (int64_t)self->scan.rows.count;
    }
}

static void close_file(evt_context *ctx, scanner *self) {
    evt_piece_free(&self->scan.piece);
    memset(&self->scan.piece, 0, sizeof self->scan.piece);
    evt_cursor_close(self->cursor);
    self->cursor = NULL;
    evt_backend_close_table(ctx, &self->stored);
    self->stored = (evtok_table){0};
    evt_arena_free(&self->file_arena);
}

evtok_status evt_scan_table(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                            evt_table_visitor *visit, void *state) {
    scanner *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->scan.table = table;
    self->visit = visit;
    self->state = state;
    self->meter = &draft->meter;

    size_t count;
    const evt_draft_file *files = evt_draft_files(table, &count);
    evtok_status status = plan(ctx, self);
    for (size_t i = 0; status == EVTOK_OK && i < count; i++) {
        self->file = (evt_file){.path = files[i].info.path,
                                .snapshot = files[i].info.snapshot,
                                .size = files[i].info.size,
                                .layout = &self->layout};
        status = read_file(ctx, self);
        close_file(ctx, self);
    }
    evt_arena_free(&self->arena);
    evt_free(self);
    return status;
}

evtok_status evt_scan_fetch(evt_context *ctx, evt_table_scan *scan, evt_draft_column *column) {
    evt_vector *cells = &scan->cells;
    size_t use = (size_t)(column - scan->table->columns);
    evt_arena_reset(&scan->piece.texts);
    EVT_TRY(evt_piece_fetch(ctx, &scan->piece, use, &scan->rows, cells));
    /* If files differ in the column's type, call it text, since text is what may need a format. */
    if (cells->type.kind != EVT_KIND_NULL && column->kind != EVT_KIND_TEXT)
        column->kind = cells->type.kind;
    /* Clear NaNs. As text they would look like a word to list under `missing`, which a build does
     * not need. */
    for (size_t i = 0; cells->type.kind == EVT_KIND_FLOAT && i < cells->count; i++) {
        if (cells->present[i] && isnan(cells->floats[i])) evt_vector_clear(cells, i);
    }
    EVT_TRY(evt_vector_spell(ctx, cells, &scan->piece.texts));
    for (size_t i = 0; i < cells->count; i++) {
        if (!cells->present[i]) cells->texts[i] = (evt_str){"", 0};
    }
    return EVTOK_OK;
}
