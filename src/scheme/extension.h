/* What all schemes share in extending a tokenizer, which is called the parent. An extension is a
 * fit that starts from the parent's entries, under two rules: rows that the parent wrote keep their
 * meaning, and new ids follow all old ones. */
#ifndef EVT_SCHEME_EXTENSION_H
#define EVT_SCHEME_EXTENSION_H

#include "scheme/tokenizer.h"
#include "stats/commonest.h"

/* Check that `spec` can extend the parent, and make the spec to fit with: its data, under the
 * parent's options. The result borrows from both, and from `arena`. */
evtok_status evt_extending_spec(evt_context *ctx, evtok_spec *out, evt_arena *arena,
                                const evtok_spec *spec, const evtok_tokenizer *parent);

/* Turn that into the spec that the new tokenizer keeps, which also has the parent's sources. */
evtok_status evt_extended_spec(evt_context *ctx, evtok_spec *spec, evt_arena *arena,
                               const evtok_tokenizer *parent);

/* Write the lineage of a tokenizer that extends `parent`. */
void evt_store_lineage(evt_json *json, const evtok_tokenizer *parent);

/* Whether the parent gave a value with this id to the field. One that does not record its fields'
 * ids is taken to have. */
bool evt_parent_lists(const evtok_tokenizer *parent, evt_str field, int32_t id);

/* `max_values_per_key` bounds old and new values together, so lower a list's limit by the old. */
static inline void evt_leave_room(evt_commonest *list, size_t n_old) {
    list->most -= evt_min(list->most, n_old);
}

/* Once all values have been offered to such a list. */
void evt_warn_if_full(const evtok_options *options, evt_str field, const evt_commonest *list);

#endif
