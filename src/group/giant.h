/* Finding the history that makes a range too large. */
#ifndef EVT_GROUP_GIANT_H
#define EVT_GROUP_GIANT_H

#include "group/pile.h"
#include "read/layout.h"

/* After a range ran out of memory: if one entity has most of it, put that in the message. */
void evt_blame_giant(evt_context *ctx, const evt_pile *pile, evt_range range,
                     const evt_layouts *layouts);

#endif
