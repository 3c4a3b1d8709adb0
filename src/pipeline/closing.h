/* The end of encoding: the manifest, and the other files beside the shards. */
#ifndef EVT_PIPELINE_CLOSING_H
#define EVT_PIPELINE_CLOSING_H

#include "dataset/manifest.h"
#include "pipeline/build.h"
#include "scheme/encoding.h"

/* An open file's buffer, and what a backend's compressor holds. */
#define EVT_WRITER_SIZE EVT_MIB

/* What follows from the spec. `splits` get their names, and `tallies`, which are those of all
 * workers added up. */
evt_manifest evt_begin_manifest(const evt_build *build, const evt_encoding *encoding,
                                evt_split_entry *splits, evt_tally *tallies);

/* Once the shards are listed: add the row accounting, warn of losses, and refuse an empty dataset.
 */
evtok_status evt_close_manifest(evt_context *ctx, evt_manifest *manifest, evt_build *build,
                                const evt_encoding *encoding);

#endif
