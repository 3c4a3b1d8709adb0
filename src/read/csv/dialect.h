/* Working out how a delimited file is written, and which of its first records is the header. */
#ifndef EVT_READ_CSV_DIALECT_H
#define EVT_READ_CSV_DIALECT_H

#include "read/csv/head.h"

/* The end of the first line that is not within quotes. */
char evt_csv_detect_newline(evt_str text);

/* `dialect` comes with its newline, and with a delimiter or 0. `start` is where in the head's text
 * the header starts, or the first row if the spec names the columns. */
evtok_status evt_csv_detect_dialect(evt_context *ctx, evt_dialect *dialect, size_t *start,
                                    evt_csv_head *head);

#endif
