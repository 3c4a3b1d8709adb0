/* Listing a vocabulary for its users. The scheme names the tokens, and this spells each as a text
 * of its own and keeps those that were asked for. */
#ifndef EVT_SCHEME_TOKEN_LIST_H
#define EVT_SCHEME_TOKEN_LIST_H

#include "scheme/token_visitor.h"

/* Where two tokens are spelled alike, the later gets backslashes in front. `bytes` need not be
 * UTF-8. */
evtok_status evt_list_token(evt_context *ctx, evt_token_list *list, int32_t id, evt_str bytes);

#endif
