/* Paths end up in messages, so one that holds credentials is refused before it is used. */
#ifndef EVT_STORE_CREDENTIALS_H
#define EVT_STORE_CREDENTIALS_H

#include "base/context.h"

/* EVTOK_USAGE if a URI anywhere in `path` has a user, a password or a query. */
evtok_status evt_refuse_credentials(evt_context *ctx, const char *path);

#endif
