/* What staging needs to know about datasets, both on a disk and in an object store. */
#ifndef EVT_STORE_STAGE_RULES_H
#define EVT_STORE_STAGE_RULES_H

#include "base/table.h"
#include "store/file.h"

/* The message of a build whose place a later one has taken. */
#define EVT_TAKEN_OVER \
    "another build has begun writing to '%s'; let it finish, or choose another folder"

/* Says whether the folder at `path`, which holds something, may be replaced; if not, why. */
typedef evtok_status (*evt_replace_check)(evt_context *ctx, const char *path);

/* What a manifest says of its files. Zeroed means that there is none. */
typedef struct {
    evt_table names;  /* The path within the dataset of each, itself included. */
    evt_nonce commit; /* The build that wrote it to an object store; else empty. */
} evt_listed;

/* Fill in `out` from the manifest in `folder`. If there is none, EVTOK_NOT_FOUND. */
typedef evtok_status (*evt_manifest_reader)(evt_context *ctx, evt_listed *out, const char *folder);

/* What a stage must be told about datasets. */
typedef struct {
    evt_replace_check check;
    evt_manifest_reader read;     /* For an object store. */
    const evtok_options *options; /* For warnings. May be NULL. */
    bool updates; /* The dataset is changed, so no message may advise another place. */
} evt_stage_rules;

#endif
