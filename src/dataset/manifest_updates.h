/* The entries of a manifest that appending and erasing use: its provenance, its patterns, and what
 * was erased. */
#ifndef EVT_DATASET_MANIFEST_UPDATES_H
#define EVT_DATASET_MANIFEST_UPDATES_H

#include "dataset/manifest.h"

/* Into the manifest's open map. */
void evt_manifest_write_updates(evt_json *json, const evt_manifest *manifest);

/* Each may be absent. */
evtok_status evt_manifest_read_updates(evt_context *ctx, evt_manifest *out, evt_arena *arena,
                                       const evt_node *root);

#endif
