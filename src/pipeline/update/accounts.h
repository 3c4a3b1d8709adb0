/* Bringing the manifest's accounts up to date: its rows, its fields and its inputs. */
#ifndef EVT_PIPELINE_UPDATE_ACCOUNTS_H
#define EVT_PIPELINE_UPDATE_ACCOUNTS_H

#include "pipeline/update/update.h"

/* `manifest` is a copy of the stored one, with splits of its own. What it gets lives as long as the
 * rewrite and the result. This refuses an append whose new entities may have lost their profiles.
 */
evtok_status evt_add_accounts(evt_context *ctx, evt_manifest *manifest, evt_update *update,
                              const evt_encode_result *result);

/* For such a copy whose splits have been recounted: move the erased rows from kept to left out. */
evtok_status evt_account_for_erasure(evt_context *ctx, evt_manifest *manifest,
                                     evt_rewrite *rewrite);

#endif
