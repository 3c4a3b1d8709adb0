/* Judging the records of a delimited file: which are rows, and what is wrong with the others. */
#ifndef EVT_READ_CSV_CHECK_H
#define EVT_READ_CSV_CHECK_H

#include "base/sizes.h"
#include "read/csv/record.h"
#include "read/plan/file.h"

/* The error for a result that is neither a record nor the end. */
evtok_status evt_csv_refuse_quote(evt_context *ctx, const evt_file *file, evt_csv_result result,
                                  int64_t line);

/* An extra empty cell may mean that a value holds an unquoted delimiter. So extra cells are
 * accepted only in a file whose header or first rows have them too. */
static inline bool evt_csv_has_its_cells(const evt_file *file, const evt_csv_record *record) {
    if (record->count == file->csv.width) return true;
    return file->csv.trailing && record->count >= file->n_columns && !record->overflows;
}

/* The error for a record that has not. */
evtok_status evt_csv_refuse_width(evt_context *ctx, const evt_file *file,
                                  const evt_csv_record *record);

/* For a record of several lines. Fail if each of them would be a row but for the quotes, unless the
 * spec has said what quotes mean. `on_invalid: skip` does not help, as it would lose those rows. */
evtok_status evt_csv_check_stray_quote(evt_context *ctx, const evt_file *file,
                                       const evt_csv_record *record);

/* ---- Files that were joined with `cat`, and so have a header for each part ---- */

void evt_csv_remember_header(evt_file *file, const evt_csv_record *header);

static inline uint64_t evt_csv_start_of(evt_str cell) {
    return cell.size >= 8 ? evt_load_word(cell.data) : evt_str_word(cell);
}

/* A quick test that rules out nearly every row. A byte order mark starts with 0xef. */
static inline bool evt_csv_may_be_header(const evt_file *file, const evt_csv_record *record) {
    uint64_t start = evt_csv_start_of(record->cells[0]);
    return start == file->csv.header_start || (uint8_t)start == 0xef;
}

/* Whether the record is the header again. One with its names in another order is an error. */
evtok_status evt_csv_is_header(evt_context *ctx, bool *out, const evt_file *file,
                               const evt_csv_record *record);

#endif
