/* Noticing times that stand for "unknown" or "never", such as 0 or 9999-12-31. */
#ifndef EVT_READ_CONVERT_PLACEHOLDERS_H
#define EVT_READ_CONVERT_PLACEHOLDERS_H

#include "read/convert/row_counter.h"

/* Note some rows' times, of which any may be EVT_NO_TIME. */
void evt_note_times(evt_doubts *doubts, const int64_t *times, const uint64_t *origins,
                    size_t count);

/* Warn of the usual placeholders that lie years away from all other times of their source. */
void evt_warn_of_placeholders(const evt_row_counter *row_counter, const evt_file_set *file_set,
                              const evtok_options *options);

#endif
