/* Cells that hold several values: lists, JSON lists, and texts with a delimiter. */
#ifndef EVT_READ_SHAPE_SEVERAL_H
#define EVT_READ_SHAPE_SEVERAL_H

#include "read/cells/piece.h"

/* Fetch the selected cells of a use as in text/packed_values.h. Each value is read as a category
 * is, and those that are missing are left out. `split` may be NULL. The texts stay valid until the
 * piece advances. `room` is working space. */
evtok_status evt_piece_fetch_several(evt_context *ctx, evt_piece *piece, size_t use,
                                     const char *split, const evt_selection *selection,
                                     evt_vector *room, evt_str *out);

#endif
