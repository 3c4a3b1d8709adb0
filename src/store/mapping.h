/* A local file in memory, read-only. Only the pages that are looked at are read. */
#ifndef EVT_STORE_MAPPING_H
#define EVT_STORE_MAPPING_H

#include "base/context.h"

/* Zeroed means none. */
typedef struct {
    const char *data;
    size_t size;
} evt_mapping;

evtok_status evt_map_file(evt_context *ctx, evt_mapping *out, const char *path);

/* Say that all of a stretch will be read soon. */
void evt_mapping_expect(evt_mapping mapping, size_t start, size_t size);

void evt_unmap(evt_mapping *mapping);

#endif
