/* The ids that an erasure is asked for, and where a dataset with views has them. */
#ifndef EVT_PIPELINE_UPDATE_ERASED_IDS_H
#define EVT_PIPELINE_UPDATE_ERASED_IDS_H

#include "pipeline/update/rewrite.h"

/* A line of a run's lookup that has one of the ids. */
typedef struct {
    size_t file; /* In the stored manifest. */
    int64_t line;
    uint32_t id;
} evt_lookup_line;

typedef EVT_BUFFER_OF(evt_lookup_line) evt_lookup_lines;

/* Give the rewrite the request's ids, spelled as rows spell them. */
evtok_status evt_read_erased_ids(evt_context *ctx, evt_rewrite *rewrite,
                                 const evtok_erasure *request);

/* Then, with views: list their lines, by file and in order, and give the rewrite their codes and a
 * job for each shard of their runs. */
evtok_status evt_plan_erasing_codes(evt_context *ctx, evt_lookup_lines *lines, evt_rewrite *rewrite,
                                    const evtok_erasure *request);

/* Write the lookup of lines[0] into `folder`, without those of the `count` that are its own. */
evtok_status evt_write_lookup_without(evt_context *ctx, evt_file_entry *out,
                                      const evtok_dataset *dataset, const char *folder,
                                      const evt_lookup_line *lines, size_t count);

/* Warn of ids that were not found, and of found ones that the tokenizer has as values. */
void evt_warn_of_erased_ids(const evt_rewrite *rewrite, const evtok_options *options);

#endif
