/* What a build may replace. Every refusal is EVTOK_USAGE. */
#ifndef EVT_DATASET_OVERWRITE_H
#define EVT_DATASET_OVERWRITE_H

#include "dataset/manifest.h"

/* Two evt_replace_checks. The first refuses anything, and says to pass --overwrite if it is a
 * dataset. The second passes a dataset that evtok wrote, if the folder holds nothing of the user's.
 */
evtok_status evt_dataset_keep(evt_context *ctx, const char *path);
evtok_status evt_dataset_may_replace(evt_context *ctx, const char *path);

/* A part of the second, for the dataset at `path`. A card that is missing or empty passes. */
evtok_status evt_refuse_edited_card(evt_context *ctx, evt_arena *arena, const char *path,
                                    const evt_manifest *manifest, bool updates);

/* evt_stage_begin() for a build of `spec`, which must have none of its inputs within `path`.
 * `updates` is set for an append, and for an erasure, which has NULL for the spec. */
evtok_status evt_dataset_stage(evt_context *ctx, evt_stage **out, const char *path,
                               const evtok_spec *spec, const evtok_options *options, bool updates);

#endif
