/* Cutting delimited text into records and cells.
 *
 * A quote opens a cell only as its first character, and is doubled inside one. Anywhere else it is
 * an ordinary character. Dialects that differ from that are left to scan_rare.h. A record ends at
 * the dialect's newline; a CR before an LF is dropped. */
#ifndef EVT_READ_CSV_SCAN_H
#define EVT_READ_CSV_SCAN_H

#include "read/csv/record.h"

/* The scanner loads this many bytes at a time, so they must be readable past the text's end. */
#define EVT_CSV_PADDING 64

/* Scan the next record, skipping lines that have only blanks and empty cells. In an aligned table,
 * a record ends early where its text runs across the boundary of two columns. */
evt_csv_result evt_csv_scan(evt_csv_scanner *scanner, evt_csv_record *record);
evt_csv_result evt_csv_scan_portably(evt_csv_scanner *scanner, evt_csv_record *record);

/* The size of the whole records at the start of `text`. This agrees with the scanner on any input,
 * so that the text can be cut there and the pieces scanned in parallel. */
size_t evt_csv_whole_size(evt_dialect dialect, evt_str text);

#endif
