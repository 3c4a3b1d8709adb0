/* The cuts between buckets: for each number, and for each group of a number that has a `by`. */
#ifndef EVT_SCHEME_KVT_CUTS_H
#define EVT_SCHEME_KVT_CUTS_H

#include "scheme/kvt/fit.h"

/* Write the stored tokenizer's entry "num_bounds". This uses the samples up, as does the next. */
evtok_status evt_kvt_write_cuts(evt_context *ctx, evt_json *json, const evt_kvt_fit *fit,
                                evt_held_back *held);

/* Write the entry "num_bounds_by", if any number has a `by`. */
evtok_status evt_kvt_write_group_cuts(evt_context *ctx, evt_json *json, const evt_kvt_fit *fit,
                                      evt_held_back *held);

#endif
