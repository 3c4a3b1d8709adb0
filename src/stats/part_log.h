/* Records that are written to numbered parts in any order, and read back a part at a time. They
 * spill together, so that scratch space sees few large writes however many kinds there are. */
#ifndef EVT_STATS_PART_LOG_H
#define EVT_STATS_PART_LOG_H

#include "base/buffer.h"
#include "base/str.h"
#include "store/scratch.h"

#define EVT_LOG_PARTS 256

/* Set the first two fields, and zero the rest. It is for one thread at a time. */
typedef struct {
    evt_scratch *scratch;
    size_t memory; /* Bytes that it may hold. */

    struct evt_log_part *parts; /* NULL before the first record. */
    size_t held;
    bool has_spilled;
} evt_part_log;

/* Set *out to room for one or more whole records, which is valid until the next call. */
evtok_status evt_part_log_add(evt_context *ctx, evt_part_log *log, size_t part, size_t size,
                              char **out);

/* Visit a part's records, some at a time. Those that were spilled are read into `room`. Several
 * threads may do so at once. */
typedef evtok_status (*evt_records_visitor)(evt_context *ctx, void *state, evt_str records);
evtok_status evt_part_log_visit(evt_context *ctx, const evt_part_log *log, size_t part,
                                evt_buffer *room, evt_records_visitor visit, void *state);

/* Forget one part's records, or all. The log stays usable. */
void evt_part_log_drop(evt_part_log *log, size_t part);
void evt_part_log_free(evt_part_log *log);

#endif
