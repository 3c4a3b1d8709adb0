/* Taking a stream's rows in pieces of bounded length, so that one large batch can be shared out.
 *
 * A piece is a slice of a batch, and keeps that batch alive until it is released, on any thread. */
#ifndef EVT_ARROW_PIECES_H
#define EVT_ARROW_PIECES_H

#include "base/buffer.h"

/* Set the first three fields and zero the rest. */
typedef struct {
    struct ArrowArrayStream *stream; /* Borrowed. */
    const char *name;
    bool keeping; /* Hold on to the batches, so that a stream can be looked at before it is read. */

    evt_buffer batches; /* Those taken from the stream and not yet let go of. */
    size_t current;
    int64_t start; /* Of the next piece, in the current batch. */
    bool ended;
} evt_pieces;

/* At the end, out->release is NULL. No piece is empty. */
evtok_status evt_pieces_next(evt_context *ctx, evt_pieces *pieces, int64_t max_rows,
                             struct ArrowArray *out);

/* Go back to the first row, which `keeping` has allowed so far. */
void evt_pieces_rewind(evt_pieces *pieces);

void evt_pieces_free(evt_pieces *pieces);

#endif
