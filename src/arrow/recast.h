/* Taking values of another type than a column's, for files that other tools wrote. */
#ifndef EVT_ARROW_RECAST_H
#define EVT_ARROW_RECAST_H

#include "arrow/rows.h"

/* Whether values of that layout may fit: integers of any width, floats for floats, and integers or
 * any kind of string for strings. */
bool evt_can_recast(const struct ArrowSchema *layout, evt_value_type type);

/* Append column `index` of `batch` to a column with one value for each row. */
evtok_status evt_recast_column(evt_context *ctx, evt_values *out, evt_value_type type,
                               const struct ArrowSchema *layout, const struct ArrowArray *batch,
                               size_t index);

/* Append `count` values, from `first` on, of a flat array with no nulls among them. */
evtok_status evt_recast_values(evt_context *ctx, evt_values *out, evt_value_type type,
                               const struct ArrowSchema *layout, const struct ArrowArray *array,
                               int64_t first, int64_t count);

#endif
