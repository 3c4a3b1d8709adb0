#include "read/cells/piece.h"

#include "arrow/stream.h"
#include "read/cells/values.h"
#include "read/csv/check.h"
#include "text/json_fault.h"
#include "text/json_text.h"

_Static_assert(EVT_MAX_LIST_LEVELS == EVT_MAX_EACH_STEPS, "an access takes a row's elements");

void evt_piece_begin(evt_piece *piece, const evt_file *file) {
    evt_array_release(&piece->array);
    piece->file = file;
    piece->serial++;
    piece->start = 0;
    piece->count = 0;
    if (piece->unnester) evt_unnester_begin(piece->unnester, file);
}

/* ---- Delimited text ---- */

/* Scan the next record that is a row, and not the header again. */
static inline evtok_status scan_row(evt_context *ctx, evt_piece *piece, evt_csv_record *record,
                                    bool *found) {
    const evt_file *file = piece->file;
    for (bool is_header = true; is_header;) {
        evt_csv_result result = evt_csv_scan(&piece->scanner, record);
        *found = result == EVT_CSV_RECORD;
        if (result == EVT_CSV_END) return EVTOK_OK;
        if (!*found) return evt_csv_refuse_quote(ctx, file, result, record->line);
        if (piece->scanner.line > record->line + 1)
            EVT_TRY(evt_csv_check_stray_quote(ctx, file, record));
        if (!evt_csv_may_be_header(file, record)) break;
        EVT_TRY(evt_csv_is_header(ctx, &is_header, file, record));
    }
    return EVTOK_OK;
}

static evtok_status advance_text(evt_context *ctx, evt_piece *piece) {
    const evt_file *file = piece->file;
    size_t n_inputs = file->layout->n_inputs;
    /* Only a piece that has just begun has no current rows. */
    if (piece->count == 0) EVT_TRY(evt_csv_check_encoding(ctx, &piece->scanner, file->path));

    evt_csv_record record = {.capacity = file->n_columns};
    record.cells = evt_buffer_reuse(ctx, &piece->record, file->n_columns * sizeof(evt_str));
    evt_str *cells =
        evt_buffer_reuse(ctx, &piece->cells.bytes, n_inputs * EVT_VECTOR * sizeof(evt_str));
    if (!record.cells || !cells) return EVTOK_NO_MEMORY;

    for (piece->count = 0; piece->count < EVT_VECTOR; piece->count++) {
        bool found;
        EVT_TRY(scan_row(ctx, piece, &record, &found));
        if (!found) break;
        bool malformed = !evt_csv_has_its_cells(file, &record);
        if (malformed && !file->layout->source->skip_invalid)
            return evt_csv_refuse_width(ctx, file, &record);
        piece->numbers[piece->count] = record.line;
        piece->malformed[piece->count] = malformed;
        piece->n_malformed += malformed;
        for (size_t input = 0; !malformed && input < n_inputs; input++) {
            int32_t column = file->inputs[input].column;
            if (column != EVT_IN_PATH)
                cells[input * EVT_VECTOR + piece->count] = record.cells[column];
        }
    }
    return EVTOK_OK;
}

/* ---- JSON ---- */

/* Logs often hold a whole object as one string, which the scanner does not look into. Find there
 * the values that a record's `cells` lack. */
static evtok_status look_in_strings(evt_context *ctx, evt_piece *piece, evt_json_record record,
                                    evt_str *cells, bool *malformed) {
    const evt_file *file = piece->file;
    const evt_name *names = file->nested ? file->json.roots : file->layout->inputs;
    for (size_t i = 0; !*malformed && i < piece->json.paths->n_inputs; i++) {
        evt_str *cell = &cells[i * EVT_VECTOR], value = record.text;
        if (cell->size > 0) continue;
        evt_arena_reset(&piece->follower.arena);
        piece->follower.fault = (evt_str){0};
        EVT_TRY(evt_json_follow_name(ctx, &piece->follower, &value, evt_str_of(names[i].name)));
        *malformed = piece->follower.fault.data != NULL;
        if (*malformed && !file->layout->source->skip_invalid) {
            return evt_json_refuse_cell(ctx, evt_file_place(file, record.number).text,
                                        names[i].name, piece->follower.fault);
        }
        if (value.size == 0) continue;
        char *copy = evt_arena_alloc(ctx, &piece->unquoted, value.size + 1 + EVT_JSON_PADDING, 1);
        if (!copy) return EVTOK_NO_MEMORY;
        *cell = (evt_str){memcpy(copy, value.data, value.size), value.size};
    }
    return EVTOK_OK;
}

static evtok_status advance_json(evt_context *ctx, evt_piece *piece) {
    const evt_file *file = piece->file;
    evt_json_scanner *scanner = &piece->json;
    /* Only a piece that has just begun has no current rows. */
    if (piece->count == 0) EVT_TRY(evt_json_scanner_begin(ctx, scanner));
    size_t n_cells = file->layout->n_inputs * EVT_VECTOR;
    evt_str *cells = evt_buffer_reuse(ctx, &piece->cells.bytes, n_cells * sizeof *cells);
    if (!cells) return EVTOK_NO_MEMORY;

    scanner->walk.escapes = false;
    evt_arena_reset(&piece->unquoted);
    for (piece->count = 0; piece->count < EVT_VECTOR; piece->count++) {
        evt_json_record record;
        evt_json_result result = evt_json_scan(scanner, &record, cells + piece->count);
        if (result == EVT_JSON_END) break;
        bool malformed = result == EVT_JSON_MALFORMED;
        if (malformed && !file->layout->source->skip_invalid) {
            return evt_json_refuse(ctx, &scanner->walk, record.text,
                                   evt_file_place(file, record.number).text, EVT_JSON_SOURCE_LINE);
        }
        if (scanner->walk.met_quoted)
            EVT_TRY(look_in_strings(ctx, piece, record, cells + piece->count, &malformed));
        piece->numbers[piece->count] = record.number;
        piece->malformed[piece->count] = malformed;
        piece->n_malformed += malformed;
    }
    if (!scanner->walk.escapes || piece->unescaped.size >= piece->text.size) return EVTOK_OK;
    return evt_buffer_reuse(ctx, &piece->unescaped, piece->text.size) ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static bool lies_in_text(const evt_piece *piece, evt_str value) {
    return (uintptr_t)value.data - (uintptr_t)piece->text.data < piece->text.size;
}

static evt_str plain_string(const evt_piece *piece, evt_str value) {
    evt_str inside = evt_json_inside(value);
    if (!piece->json.walk.escapes || !memchr(inside.data, '\\', inside.size)) return inside;
    char *room = (char *)piece->unescaped.data + (inside.data - (const char *)piece->text.data);
    return (evt_str){room, evt_json_unescape(room, inside)};
}

/* The same for a string that need not lie in the piece's text, or that several rows share. */
static evtok_status inner_string(evt_context *ctx, evt_piece *piece, evt_str *value) {
    *value = evt_json_inside(*value);
    if (!memchr(value->data, '\\', value->size)) return EVTOK_OK;
    char *room = evt_arena_alloc(ctx, &piece->texts, value->size, 1);
    if (!room) return EVTOK_NO_MEMORY;
    *value = (evt_str){room, evt_json_unescape(room, *value)};
    return EVTOK_OK;
}

static bool has_plain_elements(evt_str list) {
    for (evt_json_entries entries = evt_json_entries_of(list); evt_json_next_entry(&entries);) {
        if (evt_json_is_container(entries.value)) return false;
    }
    return true;
}

static evtok_status refuse_container(evt_context *ctx, const evt_piece *piece, size_t input,
                                     uint16_t row, evt_str value) {
    const char *name = piece->file->layout->inputs[input].name;
    evt_place place = evt_file_place(piece->file, piece->numbers[row]);
    evt_json_entries entries = evt_json_entries_of(value);
    if (!entries.keyed && has_plain_elements(value) &&
        evt_may_list_values(piece->file->layout, name)) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "%s, column '%s': this is a list; " EVT_LIST_ADVICE,
                        place.text, name, name, name);
    }
    if (!entries.keyed) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "%s, column '%s': a list can play no role; add it to `explode`, or name an "
                        "element, as in '%s[0]'",
                        place.text, name, name);
    }
    evt_str key = evt_json_next_entry(&entries) ? entries.key : evt_str_of("key");
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "%s, column '%s': an object can play no role; name a part of it, as in "
                    "'%s.%.*s'",
                    place.text, name, name, evt_str_shown(key), key.data);
}

/* The selected values of an input as plain cells. An object or a list is an error. */
static evtok_status json_input(evt_context *ctx, evt_piece *piece, size_t input,
                               const evt_selection *selection, evt_vector *out) {
    const evt_str *cells = piece->cells.data + input * EVT_VECTOR;
    out->type = (evt_type){.kind = EVT_KIND_TEXT};
    out->count = selection->count;
    for (size_t i = 0; i < selection->count; i++) {
        evt_str cell = cells[selection->rows[i]];
        /* NaN counts as null: pandas writes it for a missing value in a column of any type. */
        if (cell.size == 0 || cell.data[0] == 'n' || cell.data[0] == 'N') {
            cell = (evt_str){"", 0};
        } else if (cell.data[0] == '"' &&
                   (piece->file->inputs[input].inner.data || !lies_in_text(piece, cell))) {
            EVT_TRY(inner_string(ctx, piece, &cell));
        } else if (cell.data[0] == '"') {
            cell = plain_string(piece, cell);
        } else if (evt_json_is_container(cell)) {
            return refuse_container(ctx, piece, input, selection->rows[i], cell);
        }
        out->texts[i] = cell;
        out->present[i] = cell.size > 0;
    }
    return EVTOK_OK;
}

/* ---- Any format ---- */

static evtok_status advance_records(evt_context *ctx, evt_piece *piece) {
    piece->n_malformed = 0;
    if (evt_file_is_json(piece->file)) return advance_json(ctx, piece);
    if (evt_file_is_text(piece->file)) return advance_text(ctx, piece);
    piece->start += (int64_t)piece->count;
    piece->count = evt_min((size_t)(piece->array.length - piece->start), EVT_VECTOR);
    for (size_t i = 0; i < piece->count; i++)
        piece->numbers[i] = piece->first_row + piece->start + (int64_t)i;
    return EVTOK_OK;
}

static evt_row_view view_rows(evt_piece *piece) {
    return (evt_row_view){piece->count, piece->n_malformed, piece->numbers, piece->malformed,
                          &piece->cells.bytes};
}

static evtok_status advance_nested(evt_context *ctx, evt_piece *piece) {
    if (!piece->unnester) {
        piece->unnester = evt_alloc_zeroed(ctx, 1, sizeof *piece->unnester);
        if (!piece->unnester) return EVTOK_NO_MEMORY;
        evt_unnester_begin(piece->unnester, piece->file);
    }
    evt_row_view rows = view_rows(piece);
    EVT_TRY(evt_unnester_next(ctx, piece->unnester, &rows));
    if (rows.count == 0) {
        piece->count = piece->unnester->n_records;
        EVT_TRY(advance_records(ctx, piece));
        EVT_TRY(
            evt_unnester_take(ctx, piece->unnester, view_rows(piece),
                              (evt_arrow_records){&piece->array, piece->accesses, piece->start}));
        EVT_TRY(evt_unnester_next(ctx, piece->unnester, &rows));
    }
    piece->count = rows.count;
    piece->n_malformed = rows.n_malformed;
    return EVTOK_OK;
}

evtok_status evt_piece_advance(evt_context *ctx, evt_piece *piece) {
    EVT_TRY(evt_check_cancel(ctx));
    evt_arena_reset(&piece->texts);
    return piece->file->nested ? advance_nested(ctx, piece) : advance_records(ctx, piece);
}

static const struct ArrowArray *locate_nested(const evt_piece *piece, size_t input,
                                              const evt_selection *selection, int64_t *positions) {
    const evt_unnester *unnester = piece->unnester;
    uint32_t elements[EVT_VECTOR][EVT_MAX_LIST_LEVELS];
    for (size_t i = 0; i < selection->count; i++) {
        positions[i] = piece->start + unnester->records[selection->rows[i]];
        memcpy(elements[i], unnester->elements[selection->rows[i]], sizeof *elements);
    }
    return evt_access_follow_each(&piece->accesses[input], &piece->array, positions,
                                  selection->count, (const uint32_t *)elements);
}

evtok_status evt_piece_locate(evt_context *ctx, const evt_piece *piece, size_t input,
                              const evt_selection *selection, const struct ArrowArray **array,
                              int64_t *positions) {
    if (piece->file->nested) {
        *array = locate_nested(piece, input, selection, positions);
    } else {
        for (size_t i = 0; i < selection->count; i++)
            positions[i] = piece->start + selection->rows[i];
        *array =
            evt_access_follow(&piece->accesses[input], &piece->array, positions, selection->count);
    }
    return *array ? EVTOK_OK : evt_refuse_damaged_column(ctx, piece->file, input);
}

evtok_status evt_piece_input(evt_context *ctx, evt_piece *piece, size_t input,
                             const evt_selection *selection, evt_vector *out) {
    const evt_input_binding *bound = &piece->file->inputs[input];
    if (bound->column == EVT_IN_PATH) {
        evt_vector_fill(out, bound->value, selection->count);
        return EVTOK_OK;
    }
    if (evt_input_is_json(piece->file, bound)) return json_input(ctx, piece, input, selection, out);
    if (!evt_file_is_text(piece->file)) {
        bool all = selection->count == piece->count && !piece->file->nested;
        if (all && evt_access_copy(out, &piece->accesses[input], &piece->array, piece->start,
                                   piece->count)) {
            return EVTOK_OK;
        }
        const struct ArrowArray *array;
        int64_t positions[EVT_VECTOR];
        EVT_TRY(evt_piece_locate(ctx, piece, input, selection, &array, positions));
        evt_vector_gather(out, piece->accesses[input].type, array, positions, selection->count);
        return EVTOK_OK;
    }
    const evt_str *cells = piece->cells.data + input * EVT_VECTOR;
    out->type = (evt_type){.kind = EVT_KIND_TEXT};
    out->count = selection->count;
    for (size_t i = 0; i < selection->count; i++) {
        out->texts[i] = cells[selection->rows[i]];
        out->present[i] = out->texts[i].size > 0;
    }
    return EVTOK_OK;
}

evtok_status evt_piece_normalize(evt_context *ctx, evt_piece *piece, evt_vector *cells) {
    if (!piece->file->layout->normalize) return EVTOK_OK;
    return evt_normalize_cells(ctx, &piece->normalizer, cells, &piece->texts);
}

void evt_piece_free(evt_piece *piece) {
    evt_normalizer_free(&piece->normalizer);
    evt_array_release(&piece->array);
    evt_buffer_free(&piece->text);
    evt_buffer_free(&piece->record);
    evt_buffer_free(&piece->cells.bytes);
    evt_json_scanner_free(&piece->json);
    evt_buffer_free(&piece->unescaped);
    evt_arena_free(&piece->follower.arena);
    evt_arena_free(&piece->unquoted);
    evt_unnester_free(piece->unnester);
    evt_arena_free(&piece->texts);
    evt_buffer_free(&piece->matches.bytes);
    for (size_t i = 0; i <= EVT_MAX_TERM_DEPTH; i++)
        evt_free(piece->spares[i]);
}
