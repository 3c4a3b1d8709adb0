/* Giving cells their value ids, on the CPU or with a device. */
#ifndef EVT_SCHEME_KVT_VALUES_H
#define EVT_SCHEME_KVT_VALUES_H

#include "scheme/kvt/encoder.h"

/* For each of `count` rows of a block, from `first` on, write an id for each step of its source's
 * program, and counts its cells. The place of a cell with several ids is left unset. */
evtok_status evt_kvt_encode_values(evt_context *ctx, int32_t *ids, const evt_kvt_worker *worker,
                                   evt_row first, size_t count);

/* Where the rows are wanted on the device, and it needs no help with a block's cells: append such
 * rows' ids and times to `rows`, without their ever leaving it. */
bool evt_kvt_can_keep_values(const evt_kvt_worker *worker, const evt_block *block);
evtok_status evt_kvt_keep_values(evt_context *ctx, evt_rows *rows, const evt_kvt_worker *worker,
                                 evt_row first, size_t count);

#endif
