/* One job of a rewrite: the stored shard's rows on their way in, and the new files' on their way
 * out.
 *
 * A job may first go through its rows on trial, without writing, to learn whether any changes. */
#ifndef EVT_PIPELINE_UPDATE_REWRITER_H
#define EVT_PIPELINE_UPDATE_REWRITER_H

#include "pipeline/shard_file.h"
#include "pipeline/update/rewrite.h"
#include "pipeline/update/row_cursor.h"

typedef struct {
    evt_rewrite *all;
    const evt_shard_job *job;
    evt_job_outcome *outcome;
    const char *folder;
    evt_row_cursor stored;

    bool on_trial;
    evt_row_group group;           /* The job appends histories to its rows. */
    int64_t group_size, file_size; /* So far. */
    evt_shard_file file;
    size_t n_files;
    evt_buffer room;
} evt_rewriter;

/* It is freed also after a failure of what follows. */
void evt_rewriter_init(evt_rewriter *rewriter, evt_rewrite *rewrite, size_t job,
                       const char *folder);
void evt_rewriter_free(const evt_context *ctx, evt_rewriter *rewriter);

/* Go to the first stored row, and forget the outcome so far. */
evtok_status evt_rewriter_start(evt_context *ctx, evt_rewriter *rewriter, bool on_trial);

/* Move past the stored row, whatever has become of it. */
evtok_status evt_rewriter_pass_row(evt_context *ctx, evt_rewriter *rewriter);

/* For a scheme that merges rows. The result lasts until the next call. */
evtok_status evt_rewriter_list_events(evt_context *ctx, evt_row_events *out, evt_rewriter *rewriter,
                                      const evt_row_at *at);

/* Append the stored row as it is. */
evtok_status evt_rewriter_copy_row(evt_context *ctx, evt_rewriter *rewriter);

/* After a history was appended: end the row group and the file, if they have the job's sizes. */
evtok_status evt_rewriter_cut(evt_context *ctx, evt_rewriter *rewriter);

/* Write the rows so far as a row group, if there are any. On trial they are dropped. */
evtok_status evt_rewriter_end_group(evt_context *ctx, evt_rewriter *rewriter);
evtok_status evt_rewriter_finish(evt_context *ctx, evt_rewriter *rewriter);

#endif
