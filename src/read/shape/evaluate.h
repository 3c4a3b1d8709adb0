/* Evaluating terms, lookups and `where` on a piece's current rows. */
#ifndef EVT_READ_SHAPE_EVALUATE_H
#define EVT_READ_SHAPE_EVALUATE_H

#include "read/cells/piece.h"

/* Fetch the selected cells of a use. Strings stay valid until the piece advances. The cells of a
 * category or a text keep their stored type, which need not be a string. */
evtok_status evt_piece_fetch(evt_context *ctx, evt_piece *piece, size_t use,
                             const evt_selection *selection, evt_vector *out);

/* The key (see read/plan/key.h) of the terms in each selected row; empty if any of them is missing.
 */
evtok_status evt_piece_keys(evt_context *ctx, evt_piece *piece, const evt_term *terms,
                            size_t n_terms, const evt_selection *selection, evt_str *keys);

/* The same for one term, whose cells are values and not ids: `missing` applies to them. */
evtok_status evt_piece_values(evt_context *ctx, evt_piece *piece, const evt_term *term,
                              const evt_selection *selection, evt_str *keys);

/* Match the well-formed current rows with the lookups' tables, and select those that `where` keeps.
 * This comes before anything else is fetched. */
evtok_status evt_piece_shape(evt_context *ctx, evt_piece *piece, evt_selection *kept);

/* For each current row that is well formed: its row in the lookup's table, or EVT_ABSENT. */
static inline uint32_t *evt_piece_matches(const evt_piece *piece, size_t lookup) {
    return piece->matches.data + lookup * EVT_VECTOR;
}

#endif
