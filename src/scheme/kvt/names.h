/* The names that the scheme gives to things, and how data is kept from spelling them. */
#ifndef EVT_SCHEME_KVT_NAMES_H
#define EVT_SCHEME_KVT_NAMES_H

#include "base/table.h"
#include "scheme/kvt/value_rules.h"
#include "spec/spec.h"

#define EVT_KVT_MILESTONE_KEY "lifelong"
#define EVT_KVT_SIGN_SUFFIX "_sign"

const char *evt_kvt_control(size_t id);
evt_short_text evt_kvt_bucket(size_t bucket);
evt_short_text evt_kvt_hash_bucket(size_t bucket);
const char *evt_kvt_sign_label(evt_sign sign);

/* Whether the text is a control token's, after any number of backslashes. Data that is gets one
 * more backslash wherever it is spelled. */
bool evt_kvt_reads_as_control(evt_str text);

/* The data that a spelling stands for. */
evt_str evt_kvt_unescape(evt_str spelling);

/* Write data in its spelling, by evt_json_string() or evt_json_key_str(). */
void evt_kvt_write_spelling(evt_json *json, void (*write)(evt_json *, evt_str), evt_str data);

/* Add the keys that a spec declares to a table, in order. */
evtok_status evt_kvt_list_keys(evt_context *ctx, evt_table *keys, const evtok_spec *spec);

/* Sort an array of evt_str by their bytes. */
void evt_kvt_sort(evt_buffer *strings);

#endif
