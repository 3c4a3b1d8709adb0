/* `static`: which rows of a long source are kept although their time is empty. */
#include "spec/keys.h"

evtok_status evt_take_static(evt_reading *reading) {
    evt_source *source = reading->source;
    const evt_node *node = evt_given(source->node, "static");
    if (!node) return EVTOK_OK;
    if (!source->is_long) {
        return EVT_REFUSE(reading, node,
                          "only a long source has 'static'; put other facts that have no time in "
                          "the profile");
    }
    if (!source->time.name) {
        return EVT_REFUSE(reading, node,
                          "this source has no 'time', so all its rows are static; name its 'time', "
                          "or leave 'static' out");
    }
    evt_static_rule *rule = &source->statics;
    rule->stated = true;
    if (node->kind == EVT_LIST) return evt_take_list(reading, &rule->names, &rule->n_names, node);
    if (node->kind == EVT_BOOL) return evt_take_bool(reading, &rule->all, node);
    return evt_refuse_value(reading, node, "true, false or a list of classes, such as [sex]");
}

static evt_static_rule stated_rule(const evt_source *source, const evtok_spec *kept) {
    bool inherits = kept && source->is_long && source->time.name && !source->statics.stated;
    const evt_source *fitted = inherits ? evt_spec_source(kept, source->name) : NULL;
    return (fitted ? fitted : source)->statics;
}

evt_static_rule evt_static_rule_for(const evt_source *source, const evtok_spec *spec,
                                    const evtok_spec *kept) {
    evt_static_rule rule = stated_rule(source, kept);
    if (source->is_long && !rule.stated)
        rule.all = source->meds || (kept ? kept : spec)->static_by_default;
    return rule;
}

evtok_status evt_inherit_static(evt_context *ctx, evtok_spec *spec, evt_arena *arena,
                                const evtok_spec *kept) {
    evt_source *sources = evt_arena_alloc(ctx, arena, spec->n_sources, sizeof *sources);
    if (!sources) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < spec->n_sources; i++) {
        sources[i] = spec->sources[i];
        sources[i].statics = stated_rule(&sources[i], kept);
    }
    spec->sources = sources;
    spec->static_by_default = kept->static_by_default;
    return EVTOK_OK;
}
