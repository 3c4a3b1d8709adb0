/* Rows that point into an Arrow IPC file of evtok's own, with no copy. */
#ifndef EVT_DATASET_IPC_BORROW_H
#define EVT_DATASET_IPC_BORROW_H

#include "arrow/rows.h"
#include "store/mapping.h"

/* The rows are not freed, and not changed. All that keeps reading within the file is checked, but
 * not the file's types: the caller's checksum does that. Any fault is EVTOK_INVALID. */
evtok_status evt_ipc_borrow(evt_context *ctx, evt_rows *out, const evt_schema *schema,
                            evt_mapping file, size_t batch);

#endif
