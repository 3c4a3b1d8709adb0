#include "read/cells/cursor.h"

#include <stdlib.h>

#include "arrow/stream.h"
#include "read/csv/header.h"
#include "read/json/reader.h"
#include "store/backend.h"

/* Larger pieces of text are no faster: they fall out of the processor's cache before the scan. */
#define TEXT_PIECE_SIZE (512 * EVT_KIB)

/* Arrow copies a column's dictionary for each piece of a table, so these are larger. */
#define PIECE_ROWS (128 * EVT_KIB)

struct evt_cursor {
    const evt_file *file;
    size_t piece_size;
    evt_csv_reader text;
    evt_json_reader json;

    struct ArrowArrayStream stream;
    evt_pieces own_pieces;
    evt_pieces *pieces; /* Points to `own_pieces`, or to those of a table in memory. */
    int64_t piece_rows;
    int32_t *columns;
    struct ArrowSchema schema; /* The schema of `stream`, which the accesses point into. */
    evt_access *accesses;
    int64_t next_row;
};

static int compare_columns(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* The distinct columns that are read, in rising order. Returns how many there are. */
static size_t list_columns(const evt_file *file, int32_t *columns) {
    size_t n_inputs = file->layout->n_inputs, count = 0;
    for (size_t i = 0; i < n_inputs; i++)
        columns[i] = file->inputs[i].column;
    qsort(columns, n_inputs, sizeof *columns, compare_columns);
    for (size_t i = 0; i < n_inputs; i++) {
        bool known = count > 0 && columns[count - 1] == columns[i];
        if (!known && columns[i] != EVT_IN_PATH) columns[count++] = columns[i];
    }
    if (count == 0) columns[count++] = 0; /* Read any column, to get the number of rows. */
    return count;
}

/* Find each input in the stream's schema. The file's own schema will not do, since only the stream
 * says which columns arrive dictionary-encoded. The stream has just the `n_columns` that were asked
 * for, except that a table in memory has all of its columns. */
static evtok_status find_accesses(evt_context *ctx, evt_cursor *cursor,
                                  const struct ArrowSchema *schema, size_t n_columns) {
    const evt_file *file = cursor->file;
    bool same = schema->n_children == (int64_t)n_columns;
    for (size_t i = 0; same && i < file->layout->n_inputs; i++) {
        const evt_input_binding *input = &file->inputs[i];
        int32_t column = input->column;
        if (column == EVT_IN_PATH) continue;
        if (!file->given) {
            const int32_t *found =
                bsearch(&column, cursor->columns, n_columns, sizeof column, compare_columns);
            column = (int32_t)(found - cursor->columns);
        }
        same = evt_access_column(&cursor->accesses[i], schema, column, input->path) &&
               evt_type_same(cursor->accesses[i].type, input->type);
    }
    return same ? EVTOK_OK
                : EVT_FAIL(ctx, EVTOK_IO, "'%s' changed while it was being read", file->path);
}

static evtok_status open_stream(evt_context *ctx, evt_cursor *cursor, const evt_part *part,
                                const evtok_table *table) {
    const evt_file *file = cursor->file;
    cursor->columns = evt_alloc(ctx, file->layout->n_inputs, sizeof *cursor->columns);
    if (!cursor->columns) return EVTOK_NO_MEMORY;

    size_t n_columns = list_columns(file, cursor->columns);
    /* For a small row group, dictionary encoding costs more than it saves. */
    bool few = file->group_rows && file->group_rows[part->first_group] < EVT_VECTOR;
    evtok_table_request request = {.first_group = part->first_group,
                                   .n_groups = part->n_groups,
                                   .columns = cursor->columns,
                                   .n_columns = (int64_t)n_columns,
                                   .batch_rows = cursor->piece_rows,
                                   .dictionaries = !few};
    EVT_TRY(evt_backend_read_table(ctx, &cursor->stream, table, file->path, &request));

    cursor->own_pieces = (evt_pieces){.stream = &cursor->stream, .name = file->path};
    cursor->pieces = &cursor->own_pieces;

    EVT_TRY(evt_stream_schema(ctx, &cursor->stream, &cursor->schema, file->path));
    return find_accesses(ctx, cursor, &cursor->schema, n_columns);
}

static evtok_status open_text(evt_context *ctx, evt_cursor *cursor, const evt_part *part) {
    bool json = evt_file_is_json(part->file);
    EVT_TRY(json ? evt_json_reader_open(ctx, &cursor->json, part->file)
                 : evt_csv_open_rows(ctx, &cursor->text, part->file));
    evt_csv_reader *text = json ? &cursor->json.text : &cursor->text;
    return part->span ? evt_csv_seek(ctx, text, part->span) : EVTOK_OK;
}

static evtok_status open_part(evt_context *ctx, evt_cursor *cursor, const evt_part *part,
                              const evtok_table *table) {
    const evt_file *file = cursor->file;
    if (evt_file_is_text(file)) return open_text(ctx, cursor, part);
    cursor->piece_rows = (int64_t)evt_min(cursor->piece_size / file->row_size + 1, PIECE_ROWS);
    cursor->accesses = evt_alloc(ctx, file->layout->n_inputs, sizeof *cursor->accesses);
    if (!cursor->accesses) return EVTOK_NO_MEMORY;
    if (!file->given) return open_stream(ctx, cursor, part, table);

    cursor->pieces = &file->given->pieces;
    return find_accesses(ctx, cursor, &file->given->schema, file->n_columns);
}

evtok_status evt_cursor_open(evt_context *ctx, evt_cursor **out, const evt_part *part,
                             const evtok_table *table, size_t piece_size) {
    *out = NULL;
    evt_cursor *cursor = evt_alloc(ctx, 1, sizeof *cursor);
    if (!cursor) return EVTOK_NO_MEMORY;
    *cursor =
        (evt_cursor){.file = part->file, .piece_size = piece_size, .next_row = part->first_row};
    evtok_status status = open_part(ctx, cursor, part, table);
    if (status == EVTOK_OK) {
        *out = cursor;
    } else {
        evt_cursor_close(cursor);
    }
    return status;
}

evtok_status evt_cursor_next(evt_context *ctx, evt_cursor *cursor, evt_piece *piece, bool *found) {
    *found = false;
    evt_piece_begin(piece, cursor->file);
    if (evt_file_is_text(cursor->file)) {
        size_t size = evt_min(cursor->piece_size, TEXT_PIECE_SIZE);
        if (evt_file_is_json(cursor->file)) {
            EVT_TRY(evt_json_next_piece(ctx, &cursor->json, size, &piece->text, &piece->json));
        } else {
            EVT_TRY(evt_csv_next_piece(ctx, &cursor->text, size, &piece->text, &piece->scanner));
        }
        *found = piece->text.size > 0;
        return EVTOK_OK;
    }
    EVT_TRY(evt_pieces_next(ctx, cursor->pieces, cursor->piece_rows, &piece->array));
    *found = piece->array.release != NULL;
    piece->accesses = cursor->accesses;
    piece->first_row = cursor->next_row;
    if (*found) cursor->next_row += piece->array.length;
    return EVTOK_OK;
}

evtok_status evt_piece_next(evt_context *ctx, evt_cursor *cursor, evt_piece *piece, bool *found) {
    *found = true;
    if (piece->count > 0) EVT_TRY(evt_piece_advance(ctx, piece));
    while (piece->count == 0) {
        EVT_TRY(evt_cursor_next(ctx, cursor, piece, found));
        if (!*found) break;
        EVT_TRY(evt_piece_advance(ctx, piece));
    }
    return EVTOK_OK;
}

void evt_cursor_close(evt_cursor *cursor) {
    if (!cursor) return;
    evt_csv_close(&cursor->text);
    evt_json_reader_close(&cursor->json);
    evt_pieces_free(&cursor->own_pieces);
    evt_stream_release(&cursor->stream);
    evt_free(cursor->columns);
    evt_free(cursor->accesses);
    evt_schema_release(&cursor->schema);
    evt_free(cursor);
}
