/* Making a folder appear whole or not at all: lock, write a sibling, sync, exchange the two.
 * A URI has neither locks nor renames of folders; see bucket_stage.h for what it gets instead. */
#ifndef EVT_STORE_STAGE_H
#define EVT_STORE_STAGE_H

#include "base/context.h"

/* Below an output in a bucket. The journal is there while files are switched, and after that fails.
 */
#define EVT_STAGING_FOLDER ".evtok-stage"
#define EVT_JOURNAL_FILE EVT_STAGING_FOLDER "/journal"

typedef struct evt_stage evt_stage;

/* Says whether the folder at `path`, which holds something, may be replaced; if not, why. */
typedef evtok_status (*evt_replace_check)(evt_context *ctx, const char *path);

/* Lock `path` against other builds, and clear away what a killed one left. Unless `path` is absent
 * or an empty folder, `check` must pass, both now and at the commit. The folders above `path` are
 * created. A link stays, and the folder that it leads to is replaced. A file, the current folder
 * and a mount point are EVTOK_USAGE; a place that another build holds is EVTOK_IO. */
evtok_status evt_stage_begin(evt_context *ctx, evt_stage **out, const char *path,
                             evt_replace_check check);

/* The folder to write into. */
const char *evt_stage_folder(const evt_stage *stage);

/* A local folder for spilling, or NULL for a bucket. */
const char *evt_stage_scratch_folder(const evt_stage *stage);

/* Name a folder of this build alone, on the same disk or bucket, for other processes to work in. It
 * goes with the stage, and is no part of what is committed. */
evtok_status evt_stage_work_folder(evt_context *ctx, const char **out, evt_stage *stage);

/* For a process that has written there since the stage was freed. */
void evt_stage_clear_work(evt_context *ctx, const char *folder);

evtok_status evt_stage_commit(evt_context *ctx, evt_stage *stage);

/* Unlock, and remove what was not committed or was replaced. It counts no memory. */
void evt_stage_free(evt_stage *stage);

#endif
