#include "scheme/fitted_times.h"

#define FITTED_UNTIL_KEY "fitted_until"

static const char *const RULE_NAMES[EVT_MOVE_UNSETTLED] = {
    [EVT_MOVE_NONE] = "none", [EVT_MOVE_DATES] = "dates", [EVT_MOVE_MIDNIGHTS] = "midnights"};

static void store_source(evt_json *json, const evt_layout *layout) {
    evt_json_key(json, layout->source->name);
    evt_json_open_inline(json, '{');
    for (const evt_use *use = layout->uses; use < layout->uses + layout->n_uses; use++) {
        if (use->purpose == EVT_AS_TIME)
            evt_json_put_string(json, use->column.name, RULE_NAMES[use->date_rule]);
    }
    evt_json_close(json, '}');
}

void evt_store_date_rules(evt_json *json, const evt_layouts *layouts) {
    evt_json_key(json, EVT_DATE_RULES_KEY);
    evt_json_open(json, '{');
    for (size_t i = 0; layouts && i < layouts->spec->n_sources; i++)
        store_source(json, &layouts->sources[i]);
    evt_json_close(json, '}');
}

void evt_store_fitted_until(evt_json *json, int64_t last_event, const evt_zone *zone) {
    if (!evt_time_in_range(last_event)) return;
    int64_t midnight = evt_midnight_from(last_event, zone);
    evt_json_key(json, FITTED_UNTIL_KEY);
    evt_json_time(json, evt_time_in_range(midnight) ? midnight : last_event);
}

static void store_old_source(evt_json *json, const evt_fitted_times *old, const char *name) {
    evt_json_key(json, name);
    evt_json_open_inline(json, '{');
    for (const evt_dated_column *at = old->columns; at < old->columns + old->n_columns; at++) {
        if (strcmp(at->source, name) == 0)
            evt_json_put_string(json, at->column, RULE_NAMES[at->rule]);
    }
    evt_json_close(json, '}');
}

void evt_store_extended_times(evt_json *json, const evt_fitted_times *old, const evtok_spec *spec,
                              const evt_layouts *layouts, int64_t last_event) {
    if (old->has_date_rules) {
        evt_json_key(json, EVT_DATE_RULES_KEY);
        evt_json_open(json, '{');
        for (size_t i = 0; i < spec->n_sources; i++) {
            const evt_source *read = evt_spec_source(layouts->spec, spec->sources[i].name);
            if (read) {
                store_source(json, &layouts->sources[read - layouts->spec->sources]);
            } else {
                store_old_source(json, old, spec->sources[i].name);
            }
        }
        evt_json_close(json, '}');
    }
    evt_store_fitted_until(json, last_event > old->fitted_until ? last_event : old->fitted_until,
                           spec->zone);
}

static evtok_status load_column(evt_context *ctx, evt_fitted_times *self, const evt_node *source,
                                const evt_node *column) {
    evt_dated_column *out = &self->columns[self->n_columns++];
    out->source = evt_arena_copy(ctx, &self->arena, source->key);
    out->column = evt_arena_copy(ctx, &self->arena, column->key);
    if (!out->source || !out->column) return EVTOK_NO_MEMORY;
    for (out->rule = 0; out->rule < EVT_MOVE_UNSETTLED; out->rule++) {
        if (evt_str_is(column->text, RULE_NAMES[out->rule])) return EVTOK_OK;
    }
    return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: what moves must be none, dates or midnights",
                    column->line);
}

static evtok_status load_date_rules(evt_context *ctx, evt_fitted_times *self,
                                    const evt_node *root) {
    const evt_node *sources;
    EVT_TRY(evt_node_need(ctx, &sources, root, EVT_DATE_RULES_KEY, EVT_MAP));
    size_t count = 0;
    for (size_t i = 0; i < sources->count; i++)
        count += sources->items[i].count;
    self->columns = evt_arena_alloc(ctx, &self->arena, count, sizeof *self->columns);
    if (!self->columns) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < sources->count; i++) {
        const evt_node *source = &sources->items[i];
        if (source->kind != EVT_MAP)
            return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: this must be a map", source->line);
        for (size_t j = 0; j < source->count; j++)
            EVT_TRY(load_column(ctx, self, source, &source->items[j]));
    }
    return EVTOK_OK;
}

evtok_status evt_load_fitted_times(evt_context *ctx, evt_fitted_times *out, const evt_node *root) {
    out->has_date_rules = evt_node_get(root, EVT_DATE_RULES_KEY) != NULL;
    if (out->has_date_rules) EVT_TRY(load_date_rules(ctx, out, root));
    const evt_node *until = evt_node_get(root, FITTED_UNTIL_KEY);
    evt_parsed_time parsed = {.time = EVT_NO_TIME};
    if (until && (until->kind != EVT_STRING ||
                  !evt_time_parse(&(evt_time_format){.style = EVT_TIME_ISO}, until->text, &parsed)))
        return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: this must be a time", until->line);
    out->fitted_until = parsed.time;
    return EVTOK_OK;
}

evt_date_rule evt_fitted_date_rule(const evt_fitted_times *times, const char *source,
                                   const char *milestone) {
    for (size_t i = 0; i < times->n_columns; i++) {
        const evt_dated_column *each = &times->columns[i];
        /* A source of events has one column of times, which new data may call otherwise. */
        if (strcmp(each->source, source) == 0 &&
            (!milestone || strcmp(each->column, milestone) == 0))
            return each->rule;
    }
    return EVT_MOVE_UNSETTLED;
}

evt_short_text evt_shown_time(const evt_fitted_times *times, const evtok_spec *spec, int64_t time) {
    bool may_be_date = times->has_date_rules && evt_time_in_range(time) &&
                       evt_floor_mod(time, EVT_SECOND) == EVT_SECOND - 1;
    for (size_t i = 0; may_be_date && i < spec->n_sources; i++) {
        int64_t local = evt_zone_to_local(spec->sources[i].zone, time);
        if (evt_floor_mod(local, EVT_DAY) == EVT_DAY - 1) return evt_date_text(local);
    }
    return evt_time_text(time);
}
