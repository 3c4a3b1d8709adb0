/* The digest of a table in memory, which is taken from its cells as they are read. */
#ifndef EVT_READ_INSPECT_ROW_DIGEST_H
#define EVT_READ_INSPECT_ROW_DIGEST_H

#include "read/cells/piece.h"

/* Add the piece's current rows to it. Any thread may. `cells` is working space. */
evtok_status evt_digest_rows(evt_context *ctx, evt_piece *piece, evt_vector *cells);

#endif
