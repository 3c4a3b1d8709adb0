/* Sharing an epoch's batches among ranks. Each takes one consecutive part of them, and so reads few
 * row groups. Where the number of ranks changes, the batches that are left are put end to end, and
 * shared out anew. */
#ifndef EVT_LOADER_SHARE_H
#define EVT_LOADER_SHARE_H

#include "base/context.h"

/* Check a share, fill in its defaults, and make its `start` a position of its number of ranks. */
evtok_status evt_settle_share(evt_context *ctx, evtok_share *share);

/* In each training step, every rank takes one batch. A loader serves every `n_workers`-th step of
 * one rank, and numbers those from 0 as its turns. Each of these takes the epoch's `n_batches`. */
size_t evt_share_turns(const evtok_share *share, size_t n_batches);

/* The index of a turn's batch in the epoch. They rise. A filler gets `n_batches`. */
size_t evt_share_batch(const evtok_share *share, size_t n_batches, size_t turn);

/* Where all ranks are after that turn's step. */
evtok_position evt_share_after(const evtok_share *share, size_t n_batches, size_t turn);

#endif
