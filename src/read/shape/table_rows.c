#include "read/shape/table_rows.h"

#include "read/cells/cursor.h"
#include "read/shape/evaluate.h"
#include "store/backend.h"

#define PIECE_SIZE EVT_MIB

typedef struct {
    evt_table_rows rows;
    evtok_table table;
    evt_cursor *cursor;
    evt_term key_terms[];
} reader;

static evtok_status find_keys(evt_context *ctx, reader *self) {
    evt_table_rows *rows = &self->rows;
    EVT_TRY(evt_piece_shape(ctx, &rows->piece, &rows->kept));
    EVT_TRY(evt_piece_keys(ctx, &rows->piece, self->key_terms, rows->lookup->n_keys, &rows->kept,
                           rows->keys));
    size_t count = 0;
    for (size_t i = 0; i < rows->kept.count; i++) {
        rows->keys[count] = rows->keys[i];
        rows->kept.rows[count] = rows->kept.rows[i];
        count += rows->keys[count].size > 0;
    }
    rows->kept.count = count;
    return EVTOK_OK;
}

static evtok_status read_file(evt_context *ctx, reader *self, const evt_file *file,
                              evt_table_visitor visit, void *state) {
    for (size_t i = 0; i < self->rows.lookup->n_keys; i++)
        self->key_terms[i] = file->layout->uses[i].term;
    if (evt_file_is_stored_table(file)) EVT_TRY(evt_file_open_table(ctx, &self->table, file));
    evt_part all = {file, .n_groups = file->n_groups, .first_row = 1};
    EVT_TRY(evt_cursor_open(ctx, &self->cursor, &all, &self->table, PIECE_SIZE));
    for (;;) {
        bool found;
        EVT_TRY(evt_piece_next(ctx, self->cursor, &self->rows.piece, &found));
        if (!found) return EVTOK_OK;
        EVT_TRY(find_keys(ctx, self));
        EVT_TRY(visit(ctx, state, &self->rows));
    }
}

evtok_status evt_visit_table(evt_context *ctx, const evt_lookup *lookup, const evt_file *file,
                             evt_table_visitor visit, void *state) {
    reader *self = evt_alloc_zeroed(ctx, 1, sizeof *self + lookup->n_keys * sizeof(evt_term));
    if (!self) return EVTOK_NO_MEMORY;
    self->rows.lookup = lookup;
    evtok_status status = read_file(ctx, self, file, visit, state);
    evt_piece_free(&self->rows.piece);
    evt_cursor_close(self->cursor);
    evt_backend_close_table(ctx, &self->table);
    evt_free(self);
    if (file->given) evt_pieces_rewind(&file->given->pieces);
    return status;
}

evtok_status evt_table_rows_take(evt_context *ctx, evt_table_rows *rows, size_t take) {
    EVT_TRY(
        evt_piece_fetch(ctx, &rows->piece, rows->lookup->n_keys + take, &rows->kept, &rows->cells));
    return evt_vector_spell(ctx, &rows->cells, &rows->piece.texts);
}

evtok_status evt_table_rows_refuse(evt_context *ctx, const evt_table_rows *rows, size_t i,
                                   size_t take, const char *fault) {
    evt_str text = rows->cells.texts[i];
    return EVT_FAIL(ctx, EVTOK_INVALID, "%s, column '%s': '%.*s' %s",
                    evt_file_place(rows->piece.file, rows->piece.numbers[rows->kept.rows[i]]).text,
                    rows->lookup->takes[take].there.name, evt_str_shown(text), text.data, fault);
}
