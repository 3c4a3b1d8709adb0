#include "pipeline/times.h"

#include "spec/keys.h"

static bool is_compat(const evtok_spec *spec, const evtok_tokenizer *tokenizer) {
    return evt_option_is_set(tokenizer ? tokenizer->spec : spec, "compat");
}

static void lower(int64_t *cut_off, int64_t time) {
    if (time < *cut_off) *cut_off = time;
}

void evt_settle_cut_offs(evtok_spec *spec, const evtok_tokenizer *tokenizer, bool serving) {
    evt_limits *limits = &spec->limits;
    if (!is_compat(spec, tokenizer)) lower(&limits->until, spec->output.eval_time);
    if (serving) {
        spec->splits.kind = EVT_BY_ENTITY;
        /* Before an entity's first event, its profile is all that is known, as for a label. A
         * tokenizer of format 1 gives the rows that it always gave. */
        if (limits->until != INT64_MAX && limits->min_events == 1 &&
            tokenizer->times.has_date_rules)
            limits->min_events = 0;
    }
    if (spec->splits.kind != EVT_BY_TIME) return;
    int64_t end = INT64_MIN;
    for (size_t i = 0; i < spec->splits.count; i++) {
        evt_split_period *period = &spec->splits.list[i].period;
        lower(&period->until, limits->until);
        if (period->until > end) end = period->until;
    }
    limits->until = end;
    lower(&limits->fit_until, spec->splits.list[0].period.until);
}

bool evt_ends_at_last_event(const evtok_spec *spec, const evtok_tokenizer *tokenizer) {
    return spec->output.long_layout && spec->limits.until == INT64_MAX &&
           !is_compat(spec, tokenizer) && (!tokenizer || tokenizer->times.has_date_rules);
}

static bool is_birth(const evt_layout *layout, size_t use) {
    for (size_t i = 0; i < layout->n_slots; i++) {
        if (layout->slots[i].use == use) return layout->slots[i].declared->role == EVT_BIRTH;
    }
    return false;
}

static evt_date_rule rule_for(const evt_layout *layout, size_t use, const evtok_spec *spec,
                              const evtok_tokenizer *tokenizer) {
    const evt_source *source = layout->source;
    if (source->date_at == EVT_DATE_AT_START) return EVT_MOVE_NONE;
    if (tokenizer && !tokenizer->times.has_date_rules)
        return source->date_at == EVT_DATE_AT_END ? EVT_MOVE_DATES : EVT_MOVE_NONE;
    /* Ages count from it, and it is no event. */
    if (is_birth(layout, use)) return EVT_MOVE_NONE;
    if (source->date_at == EVT_DATE_AT_END) return EVT_MOVE_MIDNIGHTS;

    const char *milestone = source->profile ? layout->uses[use].column.name : NULL;
    evt_date_rule fitted = tokenizer
                               ? evt_fitted_date_rule(&tokenizer->times, source->name, milestone)
                               : EVT_MOVE_UNSETTLED;
    bool as_written = layout->exact_times || is_compat(spec, tokenizer);
    return fitted == EVT_MOVE_UNSETTLED && as_written ? EVT_MOVE_NONE : fitted;
}

bool evt_choose_date_rules(evt_layouts *layouts, const evtok_tokenizer *tokenizer) {
    bool unsettled = false;
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        for (size_t use = 0; use < layout->n_uses; use++) {
            if (layout->uses[use].purpose != EVT_AS_TIME) continue;
            layout->uses[use].date_rule = rule_for(layout, use, layouts->spec, tokenizer);
            unsettled |= layout->uses[use].date_rule == EVT_MOVE_UNSETTLED;
        }
    }
    return unsettled;
}

void evt_default_date_rules(evt_layouts *layouts, evt_date_rule rule) {
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        evt_use *uses = layouts->sources[i].uses;
        for (size_t use = 0; use < layouts->sources[i].n_uses; use++) {
            if (uses[use].date_rule == EVT_MOVE_UNSETTLED) uses[use].date_rule = rule;
        }
    }
}

void evt_column_rules_save(evt_serializer *out, const evt_layouts *layouts) {
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        for (size_t use = 0; use < layouts->sources[i].n_uses; use++) {
            const evt_use *used = &layouts->sources[i].uses[use];
            evt_serialize(out, &(uint8_t){(uint8_t)used->date_rule}, 1);
            evt_serialize(out, &used->fitted, sizeof used->fitted);
        }
    }
}

evtok_status evt_column_rules_take(evt_context *ctx, evt_layouts *layouts, evt_deserializer *in) {
    for (size_t i = 0; i < layouts->spec->n_sources; i++) {
        for (size_t use = 0; use < layouts->sources[i].n_uses; use++) {
            uint8_t rule = 0;
            EVT_TRY(evt_deserialize(ctx, in, &rule, sizeof rule));
            if (rule >= EVT_MOVE_UNSETTLED) return evt_deserializer_refuse(ctx, in);
            evt_use *used = &layouts->sources[i].uses[use];
            used->date_rule = (evt_date_rule)rule;
            EVT_TRY(evt_deserialize(ctx, in, &used->fitted, sizeof used->fitted));
        }
    }
    return EVTOK_OK;
}
