/* Knowing an input again by its content, whatever its name, so that an append takes none twice.
 *
 * Reading all of every input once more would slow each build, and on a cluster it would fall to the
 * driver. So a large input of events is known by a sample. A profile is hashed whole, since two
 * versions of one may differ in a single cell. docs/reference/formats.md has the rules. */
#ifndef EVT_READ_INSPECT_DIGEST_H
#define EVT_READ_INSPECT_DIGEST_H

#include "read/cells/piece.h"
#include "read/inspect/file_set.h"

typedef struct {
    const char *source;
    int64_t size; /* 0 for a table in memory. */
    uint64_t checksum;
    uint64_t head; /* Of the first bytes of a text file, to tell one that has changed. Else 0. */
} evt_input_digest;

/* It has no rows to know it by. */
static inline bool evt_digest_is_empty(const evt_input_digest *digest) {
    return digest->checksum == 0;
}

/* One for each file of the set. That of a table in memory stays empty. */
evtok_status evt_digest_files(evt_context *ctx, evt_input_digest *out,
                              const evt_file_set *file_set);

/* Add the piece's current rows to the digest of their table in memory. Any thread may. `cells` is
 * working space. */
evtok_status evt_digest_rows(evt_context *ctx, evt_piece *piece, evt_vector *cells);

/* Whether a text file of events, whose digest differs from `earlier`, starts as that one did. */
evtok_status evt_file_starts_like(evt_context *ctx, bool *out, const evt_file *file,
                                  const evt_input_digest *own, const evt_input_digest *earlier);

#endif
