/* Keeping rows after a cut-off from deciding how the numbers before it are read. */
#ifndef EVT_READ_INSPECT_EARLY_NUMBERS_H
#define EVT_READ_INSPECT_EARLY_NUMBERS_H

#include "read/plan/file.h"

/* Once the formats of a source's files are settled: settle their decimal marks again from the rows
 * up to `until`, where any cell leaves room for doubt. If only later rows show that a cell such as
 * "1.234" is not what it would be without them, that is EVTOK_USAGE. */
evtok_status evt_settle_early_numbers(evt_context *ctx, evt_file *files, size_t count,
                                      int64_t until);

#endif
