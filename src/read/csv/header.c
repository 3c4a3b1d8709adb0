#include "read/csv/header.h"

#define HEAD_SIZE (64 * EVT_KIB)
#define TRIAL_RECORDS 20

static const char delimiters[] = {',', ';', '\t', '|'};
static const char utf8_mark[] = {'\xef', '\xbb', '\xbf'};

/* The start of a file, and room to scan a copy of it, since scanning unquotes in place. */
typedef struct {
    evt_str text;
    evt_buffer copy, cells;
} head;

static char detect_newline(evt_str text) {
    return memchr(text.data, '\n', text.size) || !memchr(text.data, '\r', text.size) ? '\n' : '\r';
}

static evtok_status start_scan(evt_context *ctx, head *start, evt_dialect dialect,
                               evt_csv_scanner *scanner) {
    size_t size = start->text.size;
    char *copy = evt_buffer_reuse(ctx, &start->copy, size + 1 + EVT_CSV_PADDING);
    if (!copy) return EVTOK_NO_MEMORY;
    memcpy(copy, start->text.data, size);
    memset(copy + size, dialect.newline, 1 + EVT_CSV_PADDING);
    *scanner = (evt_csv_scanner){dialect, copy, copy + size + 1, 1};
    return EVTOK_OK;
}

/* How well a delimiter fits: first by how many records are as wide as they should be, and then by
 * that width. One that cuts nothing scores 0. */
static size_t score_delimiter(evt_csv_scanner *scanner, size_t width) {
    evt_csv_record record = {0};
    size_t agreeing = 0;
    for (size_t i = 0; i < TRIAL_RECORDS; i++) {
        if (evt_csv_scan(scanner, &record) != EVT_CSV_RECORD) break;
        if (width == 0) width = record.count;
        agreeing += record.count == width;
    }
    return width < 2 || agreeing == 0 ? 0 : agreeing * (EVT_MAX_COLUMNS + 1) + width;
}

static evtok_status detect_delimiter(evt_context *ctx, head *start, evt_file *file) {
    const evt_csv_options *options = &file->layout->source->csv;
    evt_dialect *dialect = &file->csv.dialect;
    dialect->delimiter = options->delimiter;
    if (!dialect->delimiter && file->format == EVT_FORMAT_TSV) dialect->delimiter = '\t';
    if (dialect->delimiter) return EVTOK_OK;

    dialect->delimiter = ',';
    size_t best = 0;
    for (size_t i = 0; i < sizeof delimiters; i++) {
        evt_csv_scanner scanner;
        EVT_TRY(start_scan(ctx, start, (evt_dialect){delimiters[i], dialect->newline}, &scanner));
        size_t score = score_delimiter(&scanner, options->n_columns);
        if (score <= best) continue;
        best = score;
        dialect->delimiter = delimiters[i];
    }
    return EVTOK_OK;
}

static evtok_status scan_names(evt_context *ctx, head *start, evt_file *file, evt_arena *arena,
                               const char ***names) {
    size_t capacity = evt_min(start->text.size + 1, EVT_MAX_COLUMNS);
    evt_csv_record record = {evt_buffer_reuse(ctx, &start->cells, capacity * sizeof(evt_str)),
                             capacity, 0, 0};
    if (!record.cells) return EVTOK_NO_MEMORY;
    evt_csv_scanner scanner;
    EVT_TRY(start_scan(ctx, start, file->csv.dialect, &scanner));
    evt_csv_result result = evt_csv_scan(&scanner, &record);
    if (result == EVT_CSV_OPEN_QUOTE) return evt_csv_fail_quote(ctx, file->path, record.line);
    if (result == EVT_CSV_END) return EVTOK_OK;
    if (record.count > capacity) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "'%s' has more than %d columns", file->path,
                        EVT_MAX_COLUMNS);
    }

    *names = evt_arena_alloc(ctx, arena, record.count, sizeof **names);
    if (!*names) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < record.count; i++) {
        (*names)[i] = evt_arena_copy(ctx, arena, record.cells[i]);
        if (!(*names)[i]) return EVTOK_NO_MEMORY;
    }
    file->n_columns = record.count;
    file->csv.data_start +=
        evt_min((size_t)(scanner.at - (char *)start->copy.data), start->text.size);
    return EVTOK_OK;
}

/* Read on until the head has whole lines: the header, and a row to judge a delimiter by. */
static evtok_status read_head(evt_context *ctx, evt_csv_reader *reader, evt_file *file,
                              head *start) {
    for (size_t size = HEAD_SIZE;; size *= 4) {
        EVT_TRY(evt_csv_peek(ctx, reader, size));
        evt_str text = {reader->ahead.data, reader->ahead.size};
        bool marked =
            text.size >= sizeof utf8_mark && !memcmp(text.data, utf8_mark, sizeof utf8_mark);
        file->csv.data_start = marked ? sizeof utf8_mark : 0;
        start->text = (evt_str){text.data + file->csv.data_start, text.size - file->csv.data_start};
        file->csv.dialect.newline = detect_newline(start->text);
        if (reader->at_end || size >= EVT_MAX_LINE_SIZE) return EVTOK_OK;
        if (evt_count_lines(start->text, file->csv.dialect.newline) >= 2) return EVTOK_OK;
    }
}

static evtok_status examine(evt_context *ctx, evt_csv_reader *reader, head *start, evt_file *file,
                            evt_arena *arena, const char ***names) {
    EVT_TRY(evt_csv_open(ctx, reader, file->path, file->codec));
    EVT_TRY(read_head(ctx, reader, file, start));
    EVT_TRY(detect_delimiter(ctx, start, file));

    const evt_csv_options *options = &file->layout->source->csv;
    if (options->n_columns == 0) return scan_names(ctx, start, file, arena, names);
    *names = options->columns;
    file->n_columns = options->n_columns;
    return EVTOK_OK;
}

evtok_status evt_csv_read_header(evt_context *ctx, evt_file *file, evt_arena *arena,
                                 const char ***names) {
    evt_csv_reader reader = {0};
    head start = {0};
    evtok_status status = examine(ctx, &reader, &start, file, arena, names);
    evt_buffer_free(&start.copy);
    evt_buffer_free(&start.cells);
    evt_csv_close(&reader);
    return status;
}

evtok_status evt_csv_open_rows(evt_context *ctx, evt_csv_reader *reader, const evt_file *file) {
    EVT_TRY(evt_csv_open(ctx, reader, file->path, file->codec));
    reader->dialect = file->csv.dialect;
    EVT_TRY(evt_csv_peek(ctx, reader, file->csv.data_start));
    evt_csv_skip(reader, file->csv.data_start);
    return EVTOK_OK;
}
