/* What a build settles about time before it reads: its cut-offs, and where dates stand. */
#ifndef EVT_PIPELINE_TIMES_H
#define EVT_PIPELINE_TIMES_H

#include "read/plan/layout.h"
#include "scheme/tokenizer.h"
#include "store/serialize.h"

/* In these, `tokenizer` is NULL if one is yet to be fitted. */

/* Bring the limits of a copy of a spec in line with its `eval_time` and its splits. */
void evt_settle_cut_offs(evtok_spec *spec, const evtok_tokenizer *tokenizer, bool serving);

/* Whether a history is stored as of its last event. That is so in the long layout with no cut-off,
 * since its files are the samples, and no batch could leave a later milestone out. */
bool evt_ends_at_last_event(const evtok_spec *spec, const evtok_tokenizer *tokenizer);

/* Give each column of times the rule that the spec or the tokenizer has for it. Returns whether
 * any is left EVT_MOVE_UNSETTLED. */
bool evt_choose_date_rules(evt_layouts *layouts, const evtok_tokenizer *tokenizer);

/* Give those that are left this rule. */
void evt_default_date_rules(evt_layouts *layouts, evt_date_rule rule);

/* For a cluster, whose driver settles each column's date rule and fitted format for its tasks. */
void evt_column_rules_save(evt_serializer *out, const evt_layouts *layouts);
evtok_status evt_column_rules_take(evt_context *ctx, evt_layouts *layouts, evt_deserializer *in);

#endif
