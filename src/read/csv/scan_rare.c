#include "read/csv/scan_rare.h"

/* Where a cell lies, before its quotes and escapes are undone. */
typedef struct {
    const char *start;
    const char *close; /* Its closing quote, or NULL if it is not quoted. */
    const char *end;   /* The delimiter or newline after it. NULL if the text ends first. */
    bool escaped;      /* It has an escape or a doubled quote. */
} extent;

/* ---- Finding cells. Both public functions go by this, and so agree. ---- */

/* The size of the delimiter at `at`, or 0 if there is none. */
static size_t delimiter_size(const evt_dialect *dialect, const char *at, const char *end) {
    if (*at != dialect->delimiter) return 0;
    size_t size = 1;
    for (const char *rest = dialect->delimiter_rest; *rest; rest++, size++) {
        if (at + size == end || at[size] != *rest) return 0;
    }
    return size;
}

/* Whether the character at `at` takes away the meaning of the next, within quotes. */
static bool escapes_in_quotes(const evt_dialect *dialect, const char *at, const char *end) {
    char quote = evt_quote_of(dialect), escape = dialect->quoting.escape;
    if (at + 1 == end) return false;
    if (*at == quote) return at[1] == quote;
    return escape && *at == escape && (at[1] == quote || at[1] == escape);
}

static const char *find_closing_quote(const evt_dialect *dialect, extent *cell, const char *end) {
    char quote = evt_quote_of(dialect), escape = dialect->quoting.escape;
    for (const char *at = cell->start + 1; at < end; at++) {
        if (*at != quote && *at != escape) continue;
        if (escapes_in_quotes(dialect, at, end)) {
            cell->escaped = true;
            at++;
        } else if (*at == quote) {
            return at;
        }
    }
    return NULL;
}

static extent find_cell(const evt_dialect *dialect, const char *at, const char *end) {
    while (dialect->style != EVT_CSV_EXACT && at < end && *at == ' ')
        at++;
    extent cell = {.start = at};
    if (!dialect->quoting.unquoted && at < end && *at == evt_quote_of(dialect)) {
        cell.close = find_closing_quote(dialect, &cell, end);
        at = cell.close ? cell.close + 1 : end;
    }
    bool escapes = dialect->quoting.unquoted && dialect->quoting.escape;
    for (; at < end && !cell.end; at++) {
        if (*at == dialect->newline || delimiter_size(dialect, at, end) > 0) {
            cell.end = at;
        } else if (escapes && *at == dialect->quoting.escape && at + 1 < end) {
            cell.escaped = true;
            at++;
        }
    }
    return cell;
}

/* Where the next cell or record starts. */
static const char *after(const evt_dialect *dialect, extent cell, const char *end) {
    return cell.end + (*cell.end == dialect->newline ? 1 : delimiter_size(dialect, cell.end, end));
}

/* A CRLF among lines that end in CR leaves its LF before the next record. */
static const char *start_of_record(const evt_dialect *dialect, const char *at, const char *end) {
    while (dialect->newline == '\r' && at < end && *at == '\n')
        at++;
    return at;
}

/* NULL if the text ends within the record. */
static const char *skip_record(const evt_dialect *dialect, const char *at, const char *end) {
    for (at = start_of_record(dialect, at, end);;) {
        extent cell = find_cell(dialect, at, end);
        if (!cell.end) return NULL;
        at = after(dialect, cell, end);
        if (*cell.end == dialect->newline) return at;
    }
}

size_t evt_csv_whole_size_rare(const evt_dialect *dialect, evt_str text) {
    /* Only a record with this mark can hold a line break, so the others need not be looked into. */
    char mark = dialect->quoting.unquoted ? dialect->quoting.escape : evt_quote_of(dialect);
    const char *at = text.data, *end = text.data + text.size;
    while (at < end) {
        const char *marked = mark ? memchr(at, mark, (size_t)(end - at)) : NULL;
        const char *line = marked ? marked : end;
        while (line > at && line[-1] != dialect->newline)
            line--;
        at = marked ? skip_record(dialect, line, end) : NULL;
        if (!at) return (size_t)(line - text.data);
    }
    return text.size;
}

/* ---- Reading them ---- */

static evt_str unescape_quoted(const evt_dialect *dialect, char *start, size_t size) {
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        i += escapes_in_quotes(dialect, start + i, start + size);
        start[kept++] = start[i];
    }
    return (evt_str){start, kept};
}

/* What an escape and the character `c` stand for; 0 if they stand for themselves. */
static char unescaped(const evt_dialect *dialect, char c) {
    if (c == 't' || c == 'n' || c == 'r') return (char)(c == 't' ? '\t' : c == 'n' ? '\n' : '\r');
    bool special =
        c == dialect->quoting.escape || c == dialect->delimiter || c == '\n' || c == '\r';
    return special ? c : (char)'\0';
}

static evt_str unescape_unquoted(const evt_dialect *dialect, char *start, size_t size) {
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        bool escapes =
            start[i] == dialect->quoting.escape && i + 1 < size && unescaped(dialect, start[i + 1]);
        start[kept++] = escapes ? unescaped(dialect, start[++i]) : start[i];
    }
    return (evt_str){start, kept};
}

/* False if a stray quote has swallowed other rows. */
static bool read_cell(evt_csv_scanner *scanner, extent cell, evt_str *out) {
    const evt_dialect *dialect = &scanner->dialect;
    char *start = scanner->at + (cell.start - scanner->at); /* Writable, unlike `cell.start`. */
    *out = evt_csv_cell_between(start, cell.end);
    int64_t lines = cell.close || cell.escaped ? evt_count_lines(*out, dialect->newline) : 0;
    scanner->line += lines;
    if (!cell.close) {
        if (cell.escaped) *out = unescape_unquoted(dialect, start, out->size);
        if (dialect->style != EVT_CSV_EXACT) *out = evt_str_trim(*out);
        return true;
    }
    /* As in scan.c, quotes that text follows are part of the cell. */
    if (evt_str_trim(evt_csv_cell_between(cell.close + 1, cell.end)).size > 0) return lines == 0;
    *out = (evt_str){start + 1, (size_t)(cell.close - start - 1)};
    if (cell.escaped) *out = unescape_quoted(dialect, start + 1, out->size);
    return true;
}

static evt_csv_result scan_record(evt_csv_scanner *scanner, evt_csv_record *record, bool *blank) {
    const evt_dialect *dialect = &scanner->dialect;
    record->line = scanner->line;
    record->count = 0;
    record->overflows = false;
    for (bool more = true; more;) {
        extent cell = find_cell(dialect, scanner->at, scanner->end);
        /* Without quotes, only an escape at the very end of the file leaves a cell open. */
        if (!cell.end && dialect->quoting.unquoted) cell.end = scanner->end - 1;
        evt_str text;
        if (!cell.end || !read_cell(scanner, cell, &text)) return EVT_CSV_OPEN_QUOTE;
        if (cell.close || text.size > 0 || dialect->style != EVT_CSV_SPACED)
            evt_csv_put_cell(record, record->count++, text);
        *blank = *blank && evt_str_trim(text).size == 0;
        more = *cell.end != dialect->newline;
        scanner->at += after(dialect, cell, scanner->end) - scanner->at;
    }
    scanner->line++;
    return EVT_CSV_RECORD;
}

evt_csv_result evt_csv_scan_rare(evt_csv_scanner *scanner, evt_csv_record *record) {
    for (;;) {
        scanner->at += start_of_record(&scanner->dialect, scanner->at, scanner->end) - scanner->at;
        if (scanner->at == scanner->end) return EVT_CSV_END;
        bool blank = true;
        evt_csv_result result = scan_record(scanner, record, &blank);
        if (result != EVT_CSV_RECORD || !blank) return result;
    }
}
