/* Knowing an input again by its content, whatever its name, so that an append takes none twice.
 *
 * Two inputs that differ anywhere must get different digests, or the second would be dropped as a
 * retry. docs/reference/formats.md has the rules. */
#ifndef EVT_READ_INSPECT_DIGEST_H
#define EVT_READ_INSPECT_DIGEST_H

#include "read/inspect/file_set.h"

typedef struct {
    const char *source;
    int64_t size; /* 0 for a table in memory. */
    uint64_t checksum;
    uint64_t head;   /* Of the first bytes of a text file, to tell one that has changed. Else 0. */
    bool superseded; /* Of profiles: later ones were added by a spec that no longer listed it. */
} evt_input_digest;

/* It has no rows to know it by. */
static inline bool evt_digest_is_empty(const evt_input_digest *digest) {
    return digest->checksum == 0;
}

/* A large file is hashed in spans, so that threads or a cluster's tasks can share the work. */
typedef struct {
    size_t file;
    const char *path;
    int64_t bounds[2];
    uint64_t hash;
} evt_hashed_span;

typedef EVT_BUFFER_OF(evt_hashed_span) evt_hashed_spans;

/* Begin a digest for each file of the set, and list the spans that remain to be hashed. The digest
 * of a table in memory stays empty: see row_digest.h. */
evtok_status evt_digests_begin(evt_context *ctx, evt_input_digest *out, evt_hashed_spans *spans,
                               const evt_file_set *file_set);
evtok_status evt_hash_spans(evt_context *ctx, const evt_hashed_spans *spans,
                            const evtok_options *options);
void evt_digests_finish(evt_input_digest *digests, const evt_hashed_spans *spans);

/* Whether a text file of events, whose digest differs from `earlier`, starts as that one did. */
evtok_status evt_file_starts_like(evt_context *ctx, bool *out, const evt_file *file,
                                  const evt_input_digest *own, const evt_input_digest *earlier);

#endif
