/* A file of many items, of which a task reads just the one that it needs. The items are followed by
 * an index: the offset of each, and that of the index itself. */
#ifndef EVT_PIPELINE_CLUSTER_CATALOG_H
#define EVT_PIPELINE_CLUSTER_CATALOG_H

#include "store/serialize.h"

/* Start with evt_serializer_create() on `out`, and the rest zeroed. */
typedef struct {
    evt_serializer out;
    EVT_BUFFER_OF(uint64_t) offsets;
} evt_catalog;

/* Begin an item, and return where to write it. */
evt_serializer *evt_catalog_add(evt_catalog *catalog);

/* Like evt_serializer_finish(). *index is set to the index's offset. */
evtok_status evt_catalog_finish(evt_catalog *catalog, uint64_t *index, evtok_status status);

/* Open `in` at one item. It is closed also after a failure. */
evtok_status evt_catalog_open(evt_context *ctx, evt_deserializer *in, const char *path,
                              uint64_t index, uint64_t item);

#endif
