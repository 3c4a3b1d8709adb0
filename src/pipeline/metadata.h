/* The files below a dataset's metadata/, other than the runs' lookups. */
#ifndef EVT_PIPELINE_METADATA_H
#define EVT_PIPELINE_METADATA_H

#include "pipeline/result.h"

typedef enum {
    EVT_TOKENIZER_GIVEN,
    EVT_TOKENIZER_FROZEN, /* From the spec's vocabulary files. */
    EVT_TOKENIZER_FITTED
} evt_tokenizer_origin;

typedef struct {
    evt_encode_result *result; /* Its files, which are the lookups so far, get the others. */
    evt_tokenizer_origin origin;
    const char *folder;
    evt_manifest *manifest;  /* With its shards. It gets its files. */
    const evt_node *earlier; /* In an append or an erasure: the stored record of the splits. */
} evt_metadata;

/* Before any work: whether the folder that the spec wants copied is there, and is apart from
 * `staged`, the folder that the dataset is being written into. */
evtok_status evt_check_metadata(evt_context *ctx, const evtok_spec *spec, const char *staged);

evtok_status evt_write_metadata(evt_context *ctx, const evt_metadata *metadata);

/* Just the record of the splits. An erasure has no result. */
evtok_status evt_write_splits(evt_context *ctx, evt_file_entry *out, const evt_metadata *metadata);

#endif
