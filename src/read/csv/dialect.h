/* Working out how a delimited file is written, and which of its first records is the header. */
#ifndef EVT_READ_CSV_DIALECT_H
#define EVT_READ_CSV_DIALECT_H

#include "read/csv/head.h"

/* The character that ends the first line, not counting line ends within quotes. */
char evt_csv_detect_newline(evt_str text);

/* On entry `dialect` has its newline, the spec's quoting, and its delimiter or else 0. Sets `start`
 * to the header's offset in the head's text, or to the first row's if the spec names the columns.
 */
evtok_status evt_csv_detect_dialect(evt_context *ctx, evt_dialect *dialect, size_t *start,
                                    evt_csv_head *head);

#endif
