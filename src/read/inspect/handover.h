/* A file set for a task of a cluster, made from what the driver has settled. */
#ifndef EVT_READ_INSPECT_HANDOVER_H
#define EVT_READ_INSPECT_HANDOVER_H

#include "read/inspect/file_serialize.h"
#include "read/inspect/file_set.h"

/* All that is not about one file of a source. */
void evt_file_set_save(evt_serializer *out, const evt_file_set *file_set);

typedef struct {
    evt_deserializer *in; /* At what evt_file_set_save() wrote. */
    /* Which tables the task needs. It treats the others as absent. */
    bool lookups, splits;
} evt_handover;

/* In place of evt_file_set_make(). The set has no files yet, and one arena. */
evtok_status evt_file_set_take(evt_context *ctx, evt_file_set *file_set, evt_layouts *layouts,
                               const evt_handover *handover);

/* Give it `count` files that evt_inspected_save() wrote, and check that they are here as they were
 * there. */
evtok_status evt_file_set_take_files(evt_context *ctx, evt_file_set *file_set,
                                     const evt_layouts *layouts, size_t count,
                                     evt_deserializer *in);

#endif
