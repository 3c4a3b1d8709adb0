/* Committing a dataset to an object store, which has no locks and cannot rename a folder.
 *
 * As in table formats, shards are written once, in their final place, under names that no other
 * build has. Replacing the manifest is the one switch, so a failure at any moment leaves the old
 * dataset or the new one. A file stays for as long as the manifest lists it, whichever build wrote
 * it.
 *
 * Files that readers know by name, such as tokenizer.json, cannot have names of their own. They are
 * staged, and moved into place after the switch. Until then the staged ones count: the manifest's
 * `commit` says where they are. */
#ifndef EVT_STORE_OBJECT_STORE_H
#define EVT_STORE_OBJECT_STORE_H

#include "store/stage_rules.h"

/* Below a dataset in an object store. */
#define EVT_STAGING_FOLDER ".evtok-stage"
#define EVT_COMMIT_KEY "commit"

/* ---- For writers ---- */

/* The id of the build whose stage has this folder. It is empty for a local folder. */
evt_nonce evt_commit_of(const char *folder);

/* Where to write the shard `*name` of a dataset that is staged in `folder`, which is the stage's or
 * lies directly in its work folder. In an object store that is the shard's final place, and `*name`
 * becomes the one to list in the manifest. NULL means EVTOK_NO_MEMORY. */
const char *evt_place_shard(evt_context *ctx, evt_arena *arena, const char *folder,
                            const char **name);

/* A shard's name without what evt_place_shard() has added to it. NULL means EVTOK_NO_MEMORY. */
const char *evt_unplaced_name(evt_context *ctx, evt_arena *arena, const char *name);

/* ---- For readers ---- */

/* Whether a path below a dataset is in the staging folder. */
bool evt_is_staging(const char *name);

/* Whether a file has a name that evt_place_shard() gave. */
bool evt_is_placed_shard(const char *path);

/* The same for a whole path, which must be a URI too. On a disk, only the user puts such a file. */
bool evt_may_be_leftover(const char *path);

/* Where to read the file `name` of the dataset in `folder`, whose manifest has this `commit` or
 * NULL. */
evtok_status evt_committed_path(evt_context *ctx, const char **out, evt_arena *arena,
                                const char *folder, const char *commit, const char *name);

/* The same for a caller that has not read the manifest. The folder need not be a dataset. */
evtok_status evt_current_path(evt_context *ctx, const char **out, evt_arena *arena,
                              const char *folder, const char *name);

/* ---- For src/store alone ---- */

/* Whether evt_place_shard() gave this name to a shard of the build `commit`. */
bool evt_is_shard_of(const char *path, const char *commit);

/* evt_stage for a URI. The caller frees *out, also after a failure. */
typedef struct evt_object_stage evt_object_stage;
evtok_status evt_object_stage_begin(evt_context *ctx, evt_object_stage **out, const char *uri,
                                    const evt_stage_rules *rules);
const char *evt_object_stage_folder(const evt_object_stage *stage);
evtok_status evt_object_stage_commit(evt_context *ctx, evt_object_stage *stage);
void evt_object_stage_free(evt_object_stage *stage);

/* Remove the shards that tasks placed from this work folder, unless the manifest lists them. */
evtok_status evt_object_store_clear_work(evt_context *ctx, const char *work,
                                         evt_manifest_reader read);

#endif
