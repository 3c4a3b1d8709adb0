/* Scratch space: one local file with no name, so that it vanishes however the process ends.
 * It is created by the first write. Any number of threads may use it at once. */
#ifndef EVT_STORE_SCRATCH_H
#define EVT_STORE_SCRATCH_H

#include "base/context.h"

typedef struct evt_scratch evt_scratch;

/* `folder` is copied, and must exist. NULL means $TMPDIR, or else /tmp. */
evtok_status evt_scratch_new(evt_context *ctx, evt_scratch **out, const char *folder);

const char *evt_scratch_folder(const evt_scratch *scratch);

/* Set `size` bytes aside, and return where they start. */
uint64_t evt_scratch_claim(evt_scratch *scratch, uint64_t size);

evtok_status evt_scratch_write(evt_context *ctx, evt_scratch *scratch, uint64_t offset,
                               const void *data, size_t size);
evtok_status evt_scratch_read(evt_context *ctx, evt_scratch *scratch, uint64_t offset, void *data,
                              size_t size);

typedef struct {
    uint64_t offset, size;
} evt_extent;

/* Claim room for some bytes, and write them there. */
evtok_status evt_scratch_add(evt_context *ctx, evt_scratch *scratch, evt_extent *place,
                             const void *data, size_t size);

void evt_scratch_free(evt_scratch *scratch);

#endif
