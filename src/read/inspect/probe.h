/* Inferring the format of each column of times or numbers, before the read. A probe gathers the
 * evidence from one column of one file. */
#ifndef EVT_READ_INSPECT_PROBE_H
#define EVT_READ_INSPECT_PROBE_H

#include "read/plan/file.h"

/* Set each column's format if the spec or the column's type gives it. Otherwise make a probe for it
 * in `arena`. */
evtok_status evt_prepare_probes(evt_context *ctx, evt_file *file, evt_arena *arena);

/* Read as much of the file as its probes need. `table` is the open file unless it is text.
 * Rows after `until` are passed over, for which the file's time format must be settled. */
evtok_status evt_probe_file(evt_context *ctx, const evt_file *file, const evtok_table *table,
                            int64_t until);

/* Decide the column formats of one source's files. A file whose own cells leave a format open takes
 * it from the other files. */
evtok_status evt_settle_formats(evt_context *ctx, evt_file *files, size_t count);

/* The part of that which gives a decimal mark to each probed column that has none. */
evtok_status evt_settle_numbers(evt_context *ctx, evt_file *files, size_t count);

#endif
