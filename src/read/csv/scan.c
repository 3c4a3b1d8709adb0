#include "read/csv/scan.h"

#include "base/vectors.h"
#include "base/word.h"
#include "read/csv/scan_rare.h"

/* The next delimiter or newline. There is one, since the text ends in a newline. */
static char *find_cell_end(char *at, char delimiter, char newline) {
    uint64_t delimiters = EVT_EACH_BYTE * (uint8_t)delimiter;
    uint64_t newlines = EVT_EACH_BYTE * (uint8_t)newline;
    for (;; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        uint64_t marks =
            evt_mark_zero_byte(word ^ delimiters) | evt_mark_zero_byte(word ^ newlines);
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

/* Whether `text` has \" in it, in a file that may turn out to escape quotes so. */
static bool may_be_escaped(const evt_csv_scanner *scanner, evt_str text) {
    return !scanner->dialect.quoting.unescaped && memmem(text.data, text.size, "\\\"", 2);
}

/* Why scan_quoted() failed for the quote at `open`. */
static evt_csv_result quote_fault(const evt_csv_scanner *scanner, const char *open) {
    const char *end = memchr(open, scanner->dialect.newline, (size_t)(scanner->end - open));
    return may_be_escaped(scanner, (evt_str){open, (size_t)(end - open)}) ? EVT_CSV_BACKSLASH
                                                                          : EVT_CSV_OPEN_QUOTE;
}

/* Returns where the cell ends, or NULL if its quote is not closed where it should be. */
static char *scan_quoted(evt_csv_scanner *scanner, char *open, evt_str *cell) {
    evt_str rest = {open, (size_t)(scanner->end - open)};
    bool doubled = false;
    size_t close = find_closing_quote(rest, 0, &doubled);
    if (close == rest.size) return NULL;

    *cell = (evt_str){open + 1, close - 1};
    int64_t lines = evt_count_lines(*cell, scanner->dialect.newline);
    char *end =
        find_cell_end(open + close + 1, scanner->dialect.delimiter, scanner->dialect.newline);
    if (evt_str_trim(evt_csv_cell_between(open + close + 1, end)).size > 0) {
        /* Text follows the closing quote, as in `"Heat" (1995)`, so the quotes are part of the
         * cell. But if they span lines, a stray quote has swallowed other rows: that is an
         * error. */
        *cell = evt_csv_cell_between(open, end);
        return lines > 0 || may_be_escaped(scanner, *cell) ? NULL : end;
    }
    if (doubled) *cell = undouble_quotes(open + 1, close - 1);
    scanner->line += lines;
    return end;
}

static void skip_empty_lines(evt_csv_scanner *scanner) {
    for (char *at = scanner->at; at < scanner->end; at++) {
        if (*at == scanner->dialect.newline) {
            scanner->at = at + 1;
            scanner->line++;
        } else if (*at == '\n' && at == scanner->at) {
            scanner->at++; /* Of a CRLF among CR lines. */
        } else if (at[0] == '"' && at[1] == '"' && at[2] != '"') {
            at++;
        } else if (*at != scanner->dialect.delimiter && *at != ' ' && *at != '\t' && *at != '\r') {
            return;
        }
    }
}

static evt_csv_result end_record(evt_csv_scanner *scanner, evt_csv_record *record, size_t count,
                                 char *next) {
    record->count = count;
    scanner->at = next;
    scanner->line++;
    return EVT_CSV_RECORD;
}

static char *skip_spaces(char *at) {
    while (*at == ' ')
        at++;
    return at;
}

static evt_csv_result scan_loose(evt_csv_scanner *scanner, evt_csv_record *record) {
    char delimiter = scanner->dialect.delimiter, newline = scanner->dialect.newline;
    char *at = scanner->at;
    size_t count = 0;
    for (bool more = true; more;) {
        at = skip_spaces(at);
        evt_str cell;
        bool quoted = *at == '"';
        char *end =
            quoted ? scan_quoted(scanner, at, &cell) : find_cell_end(at, delimiter, newline);
        if (!end) return quote_fault(scanner, at);
        if (!quoted) cell = evt_str_trim(evt_csv_cell_between(at, end));
        if (quoted || cell.size > 0 || scanner->dialect.style == EVT_CSV_PADDED)
            evt_csv_put_cell(record, count++, cell);
        more = *end == delimiter;
        at = end + 1;
    }
    return end_record(scanner, record, count, at);
}

static evt_str aligned_cell(char *start, const char *end) {
    evt_str cell = evt_str_trim((evt_str){start, (size_t)(end - start)});
    bool doubled = false;
    if (cell.size < 2 || cell.data[0] != '"') return cell;
    if (find_closing_quote(cell, 0, &doubled) != cell.size - 1) return cell;
    return undouble_quotes(start + (cell.data - start) + 1, cell.size - 2);
}

static evt_csv_result scan_aligned(evt_csv_scanner *scanner, evt_csv_record *record) {
    const evt_dialect *dialect = &scanner->dialect;
    char *at = scanner->at;
    char *newline = memchr(at, dialect->newline, (size_t)(scanner->end - at));
    const char *end = at + evt_csv_cell_between(at, newline).size;
    size_t count = 0;
    for (size_t place = 0; count < dialect->n_cuts; count++) {
        char *start = at;
        for (; at < end && place < dialect->cuts[count]; place++) {
            at++;
            while (at < end && (*at & 0xc0) == 0x80)
                at++;
        }
        if (at < end && *at != ' ') {
            at = start;
            break;
        }
        evt_csv_put_cell(record, count, aligned_cell(start, at));
    }
    evt_csv_put_cell(record, count, aligned_cell(at, end));
    return end_record(scanner, record, count + 1, newline + 1);
}

static evt_csv_result scan_exact(evt_csv_scanner *scanner, evt_csv_record *record) {
    char delimiter = scanner->dialect.delimiter, newline = scanner->dialect.newline;
    char *at = scanner->at;
    size_t count = 0;
    for (bool more = true; more; count++) {
        evt_str cell;
        char *end;
        if (*at == '"') {
            end = scan_quoted(scanner, at, &cell);
            if (!end) return quote_fault(scanner, at);
        } else {
            end = find_cell_end(at, delimiter, newline);
            cell = *end == delimiter ? (evt_str){at, (size_t)(end - at)}
                                     : evt_csv_cell_between(at, end);
        }
        evt_csv_put_cell(record, count, cell);
        more = *end == delimiter;
        at = end + 1;
    }
    return end_record(scanner, record, count, at);
}

#ifdef EVT_WITH_AVX2
#define BLOCK 64

/* A bit for each delimiter and newline in a block. */
EVT_WITH_AVX2 static inline uint64_t mark_ends(const char *block, char delimiter, char newline) {
    uint64_t marks = 0;
    for (int half = 0; half < BLOCK; half += BLOCK / 2) {
        __m256i bytes = _mm256_loadu_si256((const void *)(block + half));
        __m256i ends = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(delimiter)),
                                       _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(newline)));
        marks |= (uint64_t)(uint32_t)_mm256_movemask_epi8(ends) << half;
    }
    return marks;
}

/* One vector comparison finds every cell's end in 64 bytes, which beats a search for each cell. */
EVT_WITH_AVX2 static evt_csv_result scan_by_blocks(evt_csv_scanner *scanner,
                                                   evt_csv_record *record) {
    char delimiter = scanner->dialect.delimiter, newline = scanner->dialect.newline;
    char *at = scanner->at, *block = at;
    uint64_t marks = mark_ends(block, delimiter, newline);
    size_t count = 0;
    for (bool more = true; more; count++) {
        evt_str cell;
        char *end;
        if (*at == '"') {
            evt_str quoted;
            end = scan_quoted(scanner, at, &quoted);
            if (!end) return quote_fault(scanner, at);
            cell = quoted;
            block = end + 1;
            marks = mark_ends(block, delimiter, newline);
        } else {
            while (marks == 0) {
                block += BLOCK;
                marks = mark_ends(block, delimiter, newline);
            }
            end = block + __builtin_ctzll(marks);
            marks &= marks - 1;
            cell = *end == delimiter ? (evt_str){at, (size_t)(end - at)}
                                     : evt_csv_cell_between(at, end);
        }
        evt_csv_put_cell(record, count, cell);
        more = *end == delimiter;
        at = end + 1;
    }
    return end_record(scanner, record, count, at);
}
#endif

/* False at the end of the text. */
static inline bool begin_record(evt_csv_scanner *scanner, evt_csv_record *record) {
    /* In ASCII, blanks and line ends are all below the quote, so one comparison finds them. */
    if ((uint8_t)*scanner->at <= '"' || *scanner->at == scanner->dialect.delimiter)
        skip_empty_lines(scanner);
    if (scanner->at == scanner->end) return false;
    record->line = scanner->line;
    record->overflows = false;
    return true;
}

static inline bool is_rare(const evt_dialect *dialect) {
    return !evt_is_common_dialect(dialect) && dialect->style != EVT_CSV_ALIGNED;
}

evt_csv_result evt_csv_scan_portably(evt_csv_scanner *scanner, evt_csv_record *record) {
    if (is_rare(&scanner->dialect)) return evt_csv_scan_rare(scanner, record);
    if (!begin_record(scanner, record)) return EVT_CSV_END;
    if (scanner->dialect.style == EVT_CSV_ALIGNED) return scan_aligned(scanner, record);
    if (scanner->dialect.style != EVT_CSV_EXACT) return scan_loose(scanner, record);
    return scan_exact(scanner, record);
}

evt_csv_result evt_csv_scan(evt_csv_scanner *scanner, evt_csv_record *record) {
#ifdef EVT_WITH_AVX2
    if (scanner->dialect.style == EVT_CSV_EXACT && !is_rare(&scanner->dialect) && evt_has_avx2())
        return begin_record(scanner, record) ? scan_by_blocks(scanner, record) : EVT_CSV_END;
#endif
    return evt_csv_scan_portably(scanner, record);
}

/* The offset after the last newline from `start` up to `end`; `otherwise` if there is none. */
static size_t after_last_newline(const char *text, size_t start, size_t end, char newline,
                                 size_t otherwise) {
    for (; end > start; end--) {
        if (text[end - 1] == newline) return end;
    }
    return otherwise;
}

static bool starts_cell(const evt_dialect *dialect, const char *text, size_t at) {
    while (dialect->style == EVT_CSV_PADDED && at > 0 && text[at - 1] == ' ')
        at--;
    if (at > 0 && text[at - 1] == dialect->delimiter) return true;
    while (dialect->newline == '\r' && at > 0 && text[at - 1] == '\n')
        at--;
    return at == 0 || text[at - 1] == dialect->newline;
}

size_t evt_csv_whole_size(evt_dialect dialect, evt_str text) {
    if (dialect.style == EVT_CSV_ALIGNED)
        return after_last_newline(text.data, 0, text.size, dialect.newline, 0);
    if (is_rare(&dialect)) return evt_csv_whole_size_rare(&dialect, text);
    size_t whole = 0;
    for (size_t at = 0; at < text.size; at++) {
        const char *quote = memchr(text.data + at, '"', text.size - at);
        size_t next = quote ? (size_t)(quote - text.data) : text.size;
        whole = after_last_newline(text.data, at, next, dialect.newline, whole);
        if (!quote) break;

        bool opens = starts_cell(&dialect, text.data, next);
        bool doubled = false;
        at = opens ? find_closing_quote(text, next, &doubled) : next;
    }
    return whole;
}
