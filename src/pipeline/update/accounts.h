/* Adding an append's counts to those of the manifest: its rows, its fields and its inputs. */
#ifndef EVT_PIPELINE_UPDATE_ACCOUNTS_H
#define EVT_PIPELINE_UPDATE_ACCOUNTS_H

#include "pipeline/update/update.h"

/* `manifest` is a copy of the stored one, with splits of its own. What it gets lives as long as the
 * rewrite and the result. This refuses an append whose new entities may have lost their profiles.
 */
evtok_status evt_add_accounts(evt_context *ctx, evt_manifest *manifest, evt_update *update,
                              const evt_encode_result *result);

#endif
