/* The draws of many small groups. A buffer for each would take more memory than its draws, and
 * spill in tiny writes. So they share one log, which is sorted by group at the end. */
#ifndef EVT_STATS_DRAW_LOG_H
#define EVT_STATS_DRAW_LOG_H

#include "stats/part_log.h"
#include "stats/reach.h"

typedef struct {
    evt_draw draw;
    size_t group;
} evt_grouped_draw;

evtok_status evt_draw_log_add(evt_context *ctx, evt_part_log *log, evt_grouped_draw added);

/* Hand each group its draws once, and empty the log. They are either at `draws`, or if that is
 * NULL, in scratch space at `place`. Both have `place.size` bytes. */
typedef evtok_status (*evt_group_taker)(evt_context *ctx, void *state, size_t group,
                                        const evt_draw *draws, evt_extent place);
evtok_status evt_draw_log_deal(evt_context *ctx, evt_part_log *log, size_t n_groups,
                               evt_group_taker take, void *state);

#endif
