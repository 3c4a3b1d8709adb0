/* Handing the parts of all files out to workers.
 *
 * A part is read by one cursor, which several workers may share, so that one large file keeps them
 * all busy. Files and cursors are opened by the first worker to need them and closed by the last.
 */
#ifndef EVT_PIPELINE_FEEDS_H
#define EVT_PIPELINE_FEEDS_H

#include "read/cursor.h"
#include "read/survey.h"

typedef struct evt_feeds evt_feeds;

/* One of `count` runs of parts, which have about the same bytes. */
typedef struct {
    size_t index, count;
} evt_portion;

evtok_status evt_feeds_new(evt_context *ctx, evt_feeds **out, const evt_survey *survey,
                           evt_portion share, size_t n_workers, size_t piece_size);
void evt_feeds_free(const evt_context *ctx, evt_feeds *feeds);

/* A task is one worker's turn at a part. Every part has a task before any has a second. */
size_t evt_feeds_tasks(const evt_feeds *feeds);

/* Put the next piece of the task's part into `batch`. `progress` is about the bytes of file that
 * it stands for. Once nothing is `found`, the task is over and must not ask again. */
evtok_status evt_feeds_next(evt_context *ctx, evt_feeds *feeds, size_t task, evt_batch *batch,
                            bool *found, int64_t *progress);

/* Before a task's first piece. */
void evt_feeds_join(evt_feeds *feeds, size_t task);

#endif
