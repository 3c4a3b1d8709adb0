#include "read/csv/check.h"

#include "base/hash.h"
#include "text/normalize.h"

#define ESCAPE_ADVICE \
    "if a backslash escapes a quote, as in Spark's files, set `csv: {escape: '\\'}`"
#define NO_QUOTE_ADVICE "if quotes are ordinary characters in this file, set `csv: {quote: none}`"

evtok_status evt_csv_refuse_quote(evt_context *ctx, const evt_file *file, evt_csv_result result,
                                  int64_t line) {
    if (result == EVT_CSV_BACKSLASH) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "%s has \\\" in a quoted cell; %s, and otherwise `csv: {escape: none}`",
                        evt_file_place(file, line).text, ESCAPE_ADVICE);
    }
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "%s: a quote is not closed; close it, and double any quote inside the cell, or "
                    "%s",
                    evt_file_place(file, line).text, NO_QUOTE_ADVICE);
}

static size_t stored_cells(const evt_csv_record *record) {
    return evt_min(record->count, record->capacity);
}

/* Such a cell is what is left of "a\", b" where the backslash is not taken as an escape. */
static bool may_hide_escape(const evt_file *file, const evt_csv_record *record) {
    const evt_csv_quoting *quoting = &file->csv.dialect.quoting;
    for (size_t i = 0; !quoting->escape && !quoting->unescaped && i < stored_cells(record); i++) {
        evt_str cell = record->cells[i];
        if (cell.size > 0 && cell.data[cell.size - 1] == '\\') return true;
    }
    return false;
}

evtok_status evt_csv_refuse_width(evt_context *ctx, const evt_file *file,
                                  const evt_csv_record *record) {
    evt_place place = evt_file_place(file, record->line);
    if (file->csv.dialect.style == EVT_CSV_ALIGNED) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "%s does not line up with the columns above it; save the file with a "
                        "delimiter such as a comma, or set `on_invalid: skip`",
                        place.text);
    }
    if (record->count < file->csv.width) {
        return EVT_FAIL(
            ctx, EVTOK_INVALID,
            "%s has %zu of the %zu cells that a row needs; complete it, remove it if it "
            "is a note or a footer, or set `on_invalid: skip`",
            place.text, record->count, file->csv.width);
    }
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "%s has %zu cells where %zu columns are named; quote any cell that holds the "
                    "delimiter '%s', or set `on_invalid: skip`%s",
                    place.text, record->count, file->csv.width,
                    evt_delimiter_of(&file->csv.dialect).text,
                    may_hide_escape(file, record) ? "; " ESCAPE_ADVICE : "");
}

/* ---- Stray quotes ---- */

static size_t count_delimiters(evt_str line, evt_str delimiter) {
    size_t count = 0;
    const char *end = line.data + line.size;
    for (const char *at = line.data;
         (at = memmem(at, (size_t)(end - at), delimiter.data, delimiter.size)); count++)
        at += delimiter.size;
    return count;
}

/* Prose has commas too, but it puts a space after them, and a row has a time with digits. */
static bool may_be_rows(const evt_dialect *dialect, evt_str cell) {
    if (dialect->delimiter != ',' && dialect->delimiter != ';') return dialect->delimiter != ' ';
    bool digits = false;
    for (size_t i = 0; i < cell.size; i++) {
        bool spaced = i > 0 && cell.data[i - 1] == dialect->delimiter && cell.data[i] == ' ';
        if (spaced && dialect->style == EVT_CSV_EXACT) return false;
        digits |= evt_is_digit(cell.data[i]);
    }
    return digits;
}

/* Whether each line of a cell, with the cells before the first and after the last, is a row. */
static bool lines_are_rows(const evt_file *file, const evt_csv_record *record, size_t index) {
    const evt_dialect *dialect = &file->csv.dialect;
    evt_delimiter delimiter = evt_delimiter_of(dialect);
    evt_str rest = record->cells[index];
    if (!memchr(rest.data, dialect->newline, rest.size) || !may_be_rows(dialect, rest))
        return false;
    for (size_t cells = index + 1;; cells = 1) {
        const char *end = memchr(rest.data, dialect->newline, rest.size);
        evt_str line = {rest.data, end ? (size_t)(end - rest.data) : rest.size};
        cells += count_delimiters(line, evt_str_of(delimiter.text));
        if (!end) return cells + record->count - index - 1 == file->csv.width;
        bool empty = cells == 1 && evt_strip_blanks(line).size == 0;
        if (cells != file->csv.width && !empty) return false;
        rest = (evt_str){end + 1, rest.size - line.size - 1};
    }
}

evtok_status evt_csv_check_stray_quote(evt_context *ctx, const evt_file *file,
                                       const evt_csv_record *record) {
    const evt_csv_quoting *quoting = &file->csv.dialect.quoting;
    if (quoting->quote || quoting->unquoted || file->csv.width < 2) return EVTOK_OK;
    for (size_t i = 0; i < stored_cells(record); i++) {
        if (!lines_are_rows(file, record, i)) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "%s: a quote opens a cell that runs over lines which look like rows; %s, "
                        "and if it is one cell, `csv: {quote: '\"'}`",
                        evt_file_place(file, record->line).text, NO_QUOTE_ADVICE);
    }
    return EVTOK_OK;
}

/* ---- A header that comes again ---- */

/* After a byte order mark, the scanner does not take a quote as one. */
static evt_str bare_name(evt_str cell) {
    cell = evt_strip_blanks(cell);
    bool quoted = cell.size >= 2 && cell.data[0] == '"' && cell.data[cell.size - 1] == '"';
    return quoted ? evt_strip_blanks((evt_str){cell.data + 1, cell.size - 2}) : cell;
}

static void hash_names(uint64_t *ordered, uint64_t *unordered, const evt_str *cells, size_t count) {
    *ordered = *unordered = 0;
    for (size_t i = 0; i < count; i++) {
        evt_str name = bare_name(cells[i]);
        uint64_t hash = evt_hash(name.data, name.size, 0);
        *ordered = evt_mix(*ordered) + hash;
        *unordered += hash;
    }
}

void evt_csv_remember_header(evt_file *file, const evt_csv_record *header) {
    /* With one column, a row may well equal its name. */
    if (file->n_columns < 2) return;
    file->csv.header_start = evt_csv_start_of(header->cells[0]);
    hash_names(&file->csv.header_hash, &file->csv.unordered_hash, header->cells, file->n_columns);
}

evtok_status evt_csv_is_header(evt_context *ctx, bool *out, const evt_file *file,
                               const evt_csv_record *record) {
    *out = false;
    if (file->csv.header_hash == 0 || record->count < file->n_columns) return EVTOK_OK;
    uint64_t ordered, unordered;
    hash_names(&ordered, &unordered, record->cells, file->n_columns);
    *out = ordered == file->csv.header_hash;
    if (*out || unordered != file->csv.unordered_hash) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "%s is the header again, with the columns in another order; list the files "
                    "that were joined under `path`, each by itself",
                    evt_file_place(file, record->line).text);
}
