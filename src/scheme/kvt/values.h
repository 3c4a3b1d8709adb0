/* The rules that give a cell its value id. */
#ifndef EVT_SCHEME_KVT_VALUES_H
#define EVT_SCHEME_KVT_VALUES_H

#include "scheme/kvt/encoder.h"

/* For each of `count` rows of a block, from `first` on, write an id for each step of its source's
 * program, and counts its cells. The place of a cell with several ids is left unset. */
void evt_kvt_encode_values(int32_t *ids, const evt_kvt_worker *worker, evt_row first, size_t count);

#endif
