#include "read/cells/cursor.h"

#include <stdlib.h>

#include "arrow/stream.h"
#include "read/cells/bands.h"
#include "read/csv/header.h"
#include "read/json/reader.h"
#include "read/plan/footprint.h"
#include "store/backend.h"

/* Larger pieces of text are no faster: they fall out of the processor's cache before the scan. */
#define TEXT_PIECE_SIZE (512 * EVT_KIB)

/* Arrow copies a column's dictionary for each piece of a table, so these are larger. */
#define PIECE_ROWS (128 * EVT_KIB)

struct evt_cursor {
    const evt_file *file;
    size_t piece_size;
    evt_wide_reading wide;
    bool *wanted; /* For each input, where not all are read. */
    evt_csv_reader text;
    evt_json_reader json;

    evt_bands *bands; /* If set, it stands in for the stream. */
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

static void mark_inputs(bool *wanted, const evt_term *term) {
    if (term->kind == EVT_TERM_INPUT) wanted[term->index] = true;
    for (size_t i = 0; i < term->n_parts; i++)
        mark_inputs(wanted, &term->parts[i]);
}

static void mark_probed(bool *wanted, const evt_file *file) {
    const evt_layout *layout = file->layout;
    for (size_t i = 0; i < layout->n_uses; i++) {
        evt_purpose purpose = layout->uses[i].purpose;
        if (purpose == EVT_AS_ID || purpose == EVT_AS_TIME || file->column_formats[i].number_probe)
            mark_inputs(wanted, &layout->uses[i].term);
    }
    for (size_t i = 0; i < layout->source->n_conditions; i++)
        mark_inputs(wanted, &layout->filters[i].term);
    for (size_t i = 0; i < layout->source->n_lookups; i++) {
        const evt_join *join = &layout->joins[i];
        for (size_t key = 0; join->lookup && key < join->lookup->n_keys; key++)
            mark_inputs(wanted, &join->keys[key]);
    }
}

static int32_t column_of(const evt_cursor *cursor, size_t input) {
    bool wanted = !cursor->wanted || cursor->wanted[input];
    return wanted ? cursor->file->inputs[input].column : EVT_IN_PATH;
}

/* The distinct columns that are read, in rising order. Returns how many there are. */
static size_t list_columns(const evt_cursor *cursor, int32_t *columns) {
    size_t n_inputs = cursor->file->layout->n_inputs, count = 0;
    for (size_t i = 0; i < n_inputs; i++)
        columns[i] = column_of(cursor, i);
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
        int32_t column = column_of(cursor, i);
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

    if (cursor->wide.probing && evt_needs_bands(ctx, file) && !file->nested) {
        cursor->wanted = evt_alloc_zeroed(ctx, file->layout->n_inputs, sizeof *cursor->wanted);
        if (!cursor->wanted) return EVTOK_NO_MEMORY;
        mark_probed(cursor->wanted, file);
    }
    size_t n_columns = list_columns(cursor, cursor->columns);
    /* For a small row group, dictionary encoding costs more than it saves. */
    bool few = file->group_rows && file->group_rows[part->first_group] < EVT_VECTOR;
    evtok_table_request request = {.first_group = part->first_group,
                                   .n_groups = part->n_groups,
                                   .columns = cursor->columns,
                                   .n_columns = (int64_t)n_columns,
                                   .batch_rows = cursor->piece_rows,
                                   .dictionaries = !few};
    if (cursor->wide.scratch && evt_needs_bands(ctx, file)) {
        EVT_TRY(evt_bands_read(ctx, &cursor->bands, file, table, &request, cursor->wide.scratch));
        return find_accesses(ctx, cursor, evt_bands_schema(cursor->bands), n_columns);
    }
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
    return evt_cursor_open_wide(ctx, out, part, table, piece_size, (evt_wide_reading){0});
}

evtok_status evt_cursor_open_wide(evt_context *ctx, evt_cursor **out, const evt_part *part,
                                  const evtok_table *table, size_t piece_size,
                                  evt_wide_reading wide) {
    *out = NULL;
    evt_cursor *cursor = evt_alloc(ctx, 1, sizeof *cursor);
    if (!cursor) return EVTOK_NO_MEMORY;
    *cursor = (evt_cursor){
        .file = part->file, .piece_size = piece_size, .wide = wide, .next_row = part->first_row};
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
    EVT_TRY(cursor->bands
                ? evt_bands_next(ctx, cursor->bands, &piece->array)
                : evt_pieces_next(ctx, cursor->pieces, cursor->piece_rows, &piece->array));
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
    evt_bands_free(cursor->bands);
    evt_pieces_free(&cursor->own_pieces);
    evt_stream_release(&cursor->stream);
    evt_free(cursor->wanted);
    evt_free(cursor->columns);
    evt_free(cursor->accesses);
    evt_schema_release(&cursor->schema);
    evt_free(cursor);
}
