/* Handing the parts of all files out to workers.
 *
 * A part is read by one cursor, which several workers may share, so that one large file keeps them
 * all busy. Files and cursors are opened by the first worker to need them and closed by the last.
 */
#ifndef EVT_PIPELINE_PART_QUEUE_H
#define EVT_PIPELINE_PART_QUEUE_H

#include "read/cells/cursor.h"
#include "read/inspect/file_set.h"

typedef struct evt_part_queue evt_part_queue;

typedef struct {
    evt_part part;
    int64_t size; /* Its share of its file's bytes. */
    int64_t rows; /* 0 where that is not known. */
} evt_sized_part;

typedef EVT_BUFFER_OF(evt_sized_part) evt_parts;

/* Append the parts of a file: its row groups, or else all of it. */
evtok_status evt_list_parts(evt_context *ctx, evt_parts *parts, const evt_file *file);

/* `parts` are some of those of the set's files, or NULL for all. */
evtok_status evt_part_queue_new(evt_context *ctx, evt_part_queue **out,
                                const evt_file_set *file_set, const evt_parts *parts,
                                size_t n_workers, size_t piece_size, const evt_scratch *scratch);
void evt_part_queue_free(const evt_context *ctx, evt_part_queue *queue);

/* A task is one worker helping to read one part. Every part gets one before any gets a second. */
size_t evt_part_queue_tasks(const evt_part_queue *queue);

/* Fill `piece` with the next piece of the task's part, and set `progress` to about the bytes of the
 * file that it covers. Once nothing is `found`, the task is over and must not ask again. */
evtok_status evt_part_queue_next(evt_context *ctx, evt_part_queue *queue, size_t task,
                                 evt_piece *piece, bool *found, int64_t *progress);

/* Call this before a task's first piece. */
void evt_part_queue_join(evt_part_queue *queue, size_t task);

#endif
