#include "read/csv/scan.h"

#define EACH_BYTE UINT64_C(0x0101010101010101)

int64_t evt_count_lines(evt_str text, char newline) {
    int64_t lines = 0;
    /* Counting in a byte, 128 at a time, is a loop that compilers vectorize well. */
    for (size_t start = 0; start < text.size; start += 128) {
        size_t size = text.size - start < 128 ? text.size - start : 128;
        uint8_t found = 0;
        for (size_t i = 0; i < size; i++)
            found = (uint8_t)(found + (text.data[start + i] == newline));
        lines += found;
    }
    return lines;
}

/* Sets the top bit of the lowest byte that is zero, and no bit below it. */
static uint64_t mark_zero_byte(uint64_t word) {
    return (word - EACH_BYTE) & ~word & (EACH_BYTE * 0x80);
}

/* The next delimiter or newline. There is one, since the text ends in a newline. */
static char *find_cell_end(char *at, evt_dialect dialect) {
    uint64_t delimiters = EACH_BYTE * (uint8_t)dialect.delimiter;
    uint64_t newlines = EACH_BYTE * (uint8_t)dialect.newline;
    for (;; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        uint64_t marks = mark_zero_byte(word ^ delimiters) | mark_zero_byte(word ^ newlines);
        if (marks) return at + __builtin_ctzll(marks) / 8;
    }
}

/* The offset of the quote that closes the one at offset `open`; text.size if none does. */
static size_t find_closing_quote(evt_str text, size_t open, bool *doubled) {
    for (size_t at = open + 1; at < text.size; at += 2) {
        const char *quote = memchr(text.data + at, '"', text.size - at);
        if (!quote) break;
        at = (size_t)(quote - text.data);
        if (at + 1 == text.size || quote[1] != '"') return at;
        *doubled = true;
    }
    return text.size;
}

static evt_str undouble_quotes(char *start, size_t size) {
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        start[kept++] = start[i];
        if (start[i] == '"') i++;
    }
    return (evt_str){start, kept};
}

/* The text from `start` up to `end`, where a cell ends, without the CR of a CRLF. */
static evt_str cell_between(const char *start, const char *end) {
    bool crlf = *end == '\n' && end > start && end[-1] == '\r';
    return (evt_str){start, (size_t)(end - start) - crlf};
}

/* Returns where the cell ends, or NULL if its quote is not closed. */
static char *scan_quoted(evt_csv_scanner *scanner, char *open, evt_str *cell) {
    evt_str rest = {open, (size_t)(scanner->end - open)};
    bool doubled = false;
    size_t close = find_closing_quote(rest, 0, &doubled);
    if (close == rest.size) return NULL;

    *cell = (evt_str){open + 1, close - 1};
    int64_t lines = evt_count_lines(*cell, scanner->dialect.newline);
    char *end = find_cell_end(open + close + 1, scanner->dialect);
    if (evt_str_trim(cell_between(open + close + 1, end)).size > 0) {
        /* As in `"Heat" (1995)`, the quotes are text. Across lines, they swallowed other rows. */
        *cell = cell_between(open, end);
        return lines > 0 ? NULL : end;
    }
    if (doubled) *cell = undouble_quotes(open + 1, close - 1);
    scanner->line += lines;
    return end;
}

static void skip_empty_lines(evt_csv_scanner *scanner) {
    while (scanner->at < scanner->end) {
        char *newline = scanner->at + (scanner->at[0] == '\r' && scanner->dialect.newline == '\n');
        if (*newline != scanner->dialect.newline) return;
        scanner->at = newline + 1;
        scanner->line++;
    }
}

evt_csv_result evt_csv_scan(evt_csv_scanner *scanner, evt_csv_record *record) {
    skip_empty_lines(scanner);
    if (scanner->at == scanner->end) return EVT_CSV_END;
    record->line = scanner->line;

    evt_dialect dialect = scanner->dialect;
    char *at = scanner->at;
    size_t count = 0;
    for (bool more = true; more; count++) {
        evt_str cell;
        char *end;
        if (*at == '"') {
            end = scan_quoted(scanner, at, &cell);
            if (!end) return EVT_CSV_OPEN_QUOTE;
        } else {
            end = find_cell_end(at, dialect);
            cell = cell_between(at, end);
        }
        if (count < record->capacity) record->cells[count] = cell;
        more = *end == dialect.delimiter;
        at = end + 1;
    }
    record->count = count;
    scanner->at = at;
    scanner->line++;
    return EVT_CSV_RECORD;
}

/* The offset after the last newline from `start` up to `end`; `otherwise` if there is none. */
static size_t after_last_newline(const char *text, size_t start, size_t end, char newline,
                                 size_t otherwise) {
    for (; end > start; end--) {
        if (text[end - 1] == newline) return end;
    }
    return otherwise;
}

size_t evt_csv_whole_size(evt_dialect dialect, evt_str text) {
    size_t whole = 0;
    for (size_t at = 0; at < text.size; at++) {
        const char *quote = memchr(text.data + at, '"', text.size - at);
        size_t next = quote ? (size_t)(quote - text.data) : text.size;
        whole = after_last_newline(text.data, at, next, dialect.newline, whole);
        if (!quote) break;

        bool opens = next == 0 || quote[-1] == dialect.delimiter || quote[-1] == dialect.newline;
        bool doubled = false;
        at = opens ? find_closing_quote(text, next, &doubled) : next;
    }
    return whole;
}
