/* Making a dataset appear whole or not at all. On a disk: lock, write a folder nearby, sync, and
 * exchange the two. See object_store.h for what a URI gets instead. */
#ifndef EVT_STORE_STAGE_H
#define EVT_STORE_STAGE_H

#include "store/stage_rules.h"

typedef struct evt_stage evt_stage;

/* Claim `path`, and clear away what a killed build left. Unless `path` is absent or an empty
 * folder, the rules' `check` must pass, both now and at the commit. The folders above `path` are
 * created. A link stays, and the folder that it leads to is replaced. A file, the current folder
 * and a mount point are EVTOK_USAGE; a place that another build has locked is EVTOK_IO. Where
 * nothing can be locked, the later of two builds goes on, and the earlier fails at its commit. */
evtok_status evt_stage_begin(evt_context *ctx, evt_stage **out, const char *path,
                             const evt_stage_rules *rules);

/* The folder to write into. Shards go where evt_place_shard() says. */
const char *evt_stage_folder(const evt_stage *stage);

/* A local folder for spilling, or NULL for an object store. */
const char *evt_stage_scratch_folder(const evt_stage *stage);

/* Name a folder of this build alone, on the same disk or object store, for other processes to
 * work in. It goes with the stage, and is no part of what is committed. */
evtok_status evt_stage_work_folder(evt_context *ctx, const char **out, evt_stage *stage);

/* Name a folder within that, for shards that are not to be committed. */
evtok_status evt_stage_aside_folder(evt_context *ctx, const char **out, evt_stage *stage);

/* For a process that has written there since the stage was freed. */
void evt_stage_clear_work(evt_context *ctx, const char *folder, evt_manifest_reader read);

/* Have a file of the dataset that is there now stay, as it is, in the one that is committed. */
evtok_status evt_stage_keep(evt_context *ctx, evt_stage *stage, const char *name);

evtok_status evt_stage_commit(evt_context *ctx, evt_stage *stage);

/* Unlock, and remove what was not committed or was replaced. It counts no memory. */
void evt_stage_free(evt_stage *stage);

#endif
