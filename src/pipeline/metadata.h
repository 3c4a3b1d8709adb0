/* The files below a dataset's metadata/, other than the runs' lookups. */
#ifndef EVT_PIPELINE_METADATA_H
#define EVT_PIPELINE_METADATA_H

#include "dataset/manifest.h"
#include "pipeline/build.h"

typedef struct {
    const evt_build *build;
    const char *folder;
    evt_manifest *manifest; /* With its shards. It gets its files. */
    const evt_str *runs;    /* By name. */
    size_t n_runs;
    evt_buffer *files; /* evt_file_entry[]: the lookups so far. */
    evt_arena *arena;
} evt_metadata;

/* Before any work: whether the folder that the spec wants copied is there, and is apart from
 * `staged`, the folder that the dataset is being written into. */
evtok_status evt_check_metadata(evt_context *ctx, const evtok_spec *spec, const char *staged);

evtok_status evt_write_metadata(evt_context *ctx, const evt_metadata *metadata);

#endif
