/* An Arrow array as one run of bytes with no pointer, so that it can wait in scratch space. */
#ifndef EVT_ARROW_FLAT_H
#define EVT_ARROW_FLAT_H

#include "base/buffer.h"

/* Append a copy of a valid array, with its children and its dictionary. */
evtok_status evt_array_flatten(evt_context *ctx, evt_buffer *out, const struct ArrowSchema *schema,
                               const struct ArrowArray *array);

/* Make the bytes at *next an array again, where they lie, and move *next past them. Releasing the
 * array frees nothing. */
struct ArrowArray *evt_array_restore(char **next);

#endif
