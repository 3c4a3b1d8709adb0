/* The scanner for the dialects that scan.c is not tuned for: a delimiter of several bytes, another
 * quote or none, or an escape character.
 *
 * Where cells are quoted, the escape counts only within quotes, and only before a quote or itself,
 * as Spark writes it. Where they are not, it counts everywhere: before the delimiter, a line break
 * or itself, and in \t, \n and \r, as MySQL and PostgreSQL write it. Any other is an ordinary
 * character, so `\N` and most Windows paths stay as they are. */
#ifndef EVT_READ_CSV_SCAN_RARE_H
#define EVT_READ_CSV_SCAN_RARE_H

#include "read/csv/record.h"

/* As evt_csv_scan() and evt_csv_whole_size(). */
evt_csv_result evt_csv_scan_rare(evt_csv_scanner *scanner, evt_csv_record *record);
size_t evt_csv_whole_size_rare(const evt_dialect *dialect, evt_str text);

#endif
