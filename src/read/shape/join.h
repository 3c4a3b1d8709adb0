/* Loading the table of a lookup into memory. */
#ifndef EVT_READ_SHAPE_JOIN_H
#define EVT_READ_SHAPE_JOIN_H

#include "read/plan/file.h"

/* Add the rows of one of its files, which has been examined. A key may repeat only with the same
 * cells. Rows without a key can match nothing, and are passed over. */
evtok_status evt_join_load(evt_context *ctx, evt_join *join, const evt_file *file);

/* After the last file of all tables: refuse them if one did not fit the cap. */
evtok_status evt_check_joins(evt_context *ctx, const evt_layouts *layouts);

/* Call this after EVTOK_NO_MEMORY. If lookups' tables hold half the cap or more, it replaces the
 * message with one that names the largest. */
void evt_explain_large_joins(evt_context *ctx, const evt_layouts *layouts);

#endif
