#include "read/csv/header.h"

#include "read/csv/check.h"
#include "read/csv/dialect.h"
#include "read/csv/other_text.h"

#define HEAD_SIZE (64 * EVT_KIB)

static evtok_status open_file(evt_context *ctx, evt_csv_reader *reader, const evt_file *file) {
    return evt_csv_open(ctx, reader, file->path, file->codec, file->layout->source->csv.encoding);
}

/* Read on until the head has whole lines: the header, and a row to judge a delimiter by. */
static evtok_status read_head(evt_context *ctx, evt_csv_reader *reader, evt_csv_head *head,
                              char *newline) {
    int64_t lines = 0;
    for (size_t size = HEAD_SIZE;; size *= 4) {
        EVT_TRY(evt_csv_explain_long_line(ctx, evt_csv_peek(ctx, reader, size), reader, lines + 1));
        head->text = (evt_str){reader->ahead.data, reader->ahead.size};
        *newline = evt_csv_detect_newline(head->text);
        if (reader->at_end || size >= EVT_MAX_LINE_SIZE) return EVTOK_OK;
        while (head->text.size > 0 && head->text.data[head->text.size - 1] != *newline)
            head->text.size--;
        lines = evt_count_lines(head->text, *newline);
        if (lines >= 2) return EVTOK_OK;
    }
}

static evtok_status copy_names(evt_context *ctx, const evt_csv_record *header, size_t count,
                               evt_arena *arena, const char ***names) {
    *names = evt_arena_alloc(ctx, arena, count, sizeof **names);
    if (!*names) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        (*names)[i] = evt_arena_copy(ctx, arena, header->cells[i]);
        if (!(*names)[i]) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

/* Check the header's encoding now. Otherwise a name with a stray byte would be reported as a
 * missing column. */
static evtok_status check_header_text(evt_context *ctx, const evt_csv_reader *reader,
                                      const evt_file *file) {
    char *text = reader->ahead.data;
    evt_csv_scanner passed = {file->csv.dialect, text, text + file->csv.data_start, 1,
                              reader->decoder.encoding};
    return evt_csv_check_encoding(ctx, &passed, file->path);
}

/* Read the header at `data_start`, and advance `data_start` to the first row. */
static evtok_status scan_names(evt_context *ctx, evt_csv_head *head, evt_file *file,
                               evt_arena *arena, const char ***names) {
    evt_csv_scanner scanner;
    evt_csv_record record;
    const evt_dialect *dialect = &file->csv.dialect;
    EVT_TRY(evt_csv_head_scan(ctx, head, dialect, file->csv.data_start, &scanner, &record));
    evt_csv_result result = evt_csv_scan(&scanner, &record);
    if (result == EVT_CSV_END) return EVTOK_OK;
    if (result != EVT_CSV_RECORD) return evt_csv_refuse_quote(ctx, file, result, record.line);
    if (record.count > record.capacity) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "'%s' has more than %s columns", file->path,
                        evt_count(EVT_MAX_COLUMNS).text);
    }
    file->csv.width = file->n_columns = record.count;
    while (file->n_columns > 1 && evt_str_trim(record.cells[file->n_columns - 1]).size == 0)
        file->n_columns--;
    evt_csv_remember_header(file, &record);

    size_t end = evt_csv_head_offset(head, &scanner);
    evt_str rest = {head->text.data + end, head->text.size - end};
    if (evt_is_rule(evt_take_line(&rest, dialect->newline))) end = head->text.size - rest.size;
    file->csv.data_start = end;
    return copy_names(ctx, &record, file->n_columns, arena, names);
}

/* Find whether the header, or most of the first rows, end in extra empty cells. */
static evtok_status detect_trailing(evt_context *ctx, evt_csv_head *head, evt_file *file) {
    evt_csv_trial trial;
    EVT_TRY(evt_csv_try(ctx, &trial, head, &file->csv.dialect, file->csv.data_start));
    size_t trailing = 0;
    for (const evt_csv_record_summary *row = trial.records; row < trial.records + trial.count;
         row++)
        trailing += row->count > file->n_columns && row->used <= file->n_columns;
    file->csv.trailing = file->csv.width > file->n_columns || 2 * trailing > trial.count;
    return EVTOK_OK;
}

static evtok_status examine(evt_context *ctx, evt_csv_reader *reader, evt_csv_head *head,
                            evt_file *file, evt_arena *arena, const char ***names) {
    const evt_csv_options *options = &file->layout->source->csv;
    evt_dialect *dialect = &file->csv.dialect;
    *dialect = (evt_dialect){.quoting = options->quoting};
    if (options->delimiter) evt_set_delimiter(dialect, options->delimiter);
    if (!dialect->delimiter && file->format == EVT_FORMAT_TSV) dialect->delimiter = '\t';
    EVT_TRY(open_file(ctx, reader, file));
    EVT_TRY(read_head(ctx, reader, head, &dialect->newline));
    if (!options->delimiter && options->n_columns == 0)
        EVT_TRY(evt_refuse_other_text(ctx, file->path, head->text));
    EVT_TRY(evt_csv_detect_dialect(ctx, dialect, &file->csv.data_start, head));

    if (options->n_columns > 0) {
        *names = options->columns;
        file->csv.width = file->n_columns = options->n_columns;
    } else {
        EVT_TRY(scan_names(ctx, head, file, arena, names));
        EVT_TRY(check_header_text(ctx, reader, file));
    }
    return detect_trailing(ctx, head, file);
}

evtok_status evt_csv_read_header(evt_context *ctx, evt_file *file, evt_arena *arena,
                                 const char ***names) {
    evt_csv_reader reader = {0};
    evt_csv_head head = {.layout = file->layout};
    evtok_status status = examine(ctx, &reader, &head, file, arena, names);
    evt_csv_head_free(&head);
    evt_csv_close(&reader);
    return status;
}

evtok_status evt_csv_open_rows(evt_context *ctx, evt_csv_reader *reader, const evt_file *file) {
    EVT_TRY(open_file(ctx, reader, file));
    reader->dialect = file->csv.dialect;
    EVT_TRY(evt_csv_peek(ctx, reader, file->csv.data_start));
    evt_csv_skip(reader, file->csv.data_start);
    return EVTOK_OK;
}
