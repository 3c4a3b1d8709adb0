/* Writing the part of a spec that is stored in a tokenizer. */
#include "spec/keys.h"

static void write_options(evt_json *json, const evtok_spec *spec) {
    evt_json_key(json, "tokenizer");
    evt_json_open(json, '{');
    for (size_t i = 0; i < spec->scheme->n_options; i++) {
        const evt_option *option = &spec->scheme->options[i];
        if (option->kind >= EVT_OPTION_MIN_FREQ && spec->floor.min_entities == 0) continue;
        if (evt_option_is_absent(spec, option)) continue;
        evt_json_key(json, option->name);
        evt_write_option(json, spec, option);
    }
    evt_json_close(json, '}');
}

static void write_declared(evt_json *json, const evt_declared *declared) {
    if (!declared->by.name && !declared->several) {
        evt_json_string(json, evt_str_of(declared->column.name));
        return;
    }
    evt_json_open(json, '{');
    evt_json_put_string(json, "column", declared->column.name);
    if (declared->by.name) {
        evt_json_put_string(json, "by", declared->by.name);
    } else if (declared->split) {
        evt_json_put_string(json, "split", declared->split);
    } else {
        evt_json_key(json, "list");
        evt_json_bool(json, true);
    }
    evt_json_close(json, '}');
}

/* Every scalar as its text, since 007 as a JSON number would be 7. */
static void write_as_text(evt_json *json, const evt_node *node) {
    if (node->kind != EVT_LIST && node->kind != EVT_MAP) {
        evt_json_string(json, node->text);
        return;
    }
    evt_json_open_inline(json, node->kind == EVT_MAP ? '{' : '[');
    for (size_t i = 0; i < node->count; i++) {
        if (node->kind == EVT_MAP) evt_json_key_str(json, node->items[i].key);
        write_as_text(json, &node->items[i]);
    }
    evt_json_close(json, node->kind == EVT_MAP ? '}' : ']');
}

static void copy_key(evt_json *json, const evt_node *map, const char *key) {
    if (!evt_given(map, key)) return;
    evt_json_key(json, key);
    write_as_text(json, evt_given(map, key));
}

/* Whether a column of the source, or else of its lookup's table, holds ids or parts of them. */
static bool holds_ids(const evt_source *source, const evt_lookup *lookup, const char *column) {
    if (!lookup) return evt_holds_ids(source, column);
    for (size_t i = 0; i < lookup->n_keys + lookup->n_takes; i++) {
        const evt_pair *pair =
            i < lookup->n_keys ? &lookup->keys[i] : &lookup->takes[i - lookup->n_keys];
        if (evt_str_equal_folded(evt_str_of(pair->there.name), evt_str_of(column)) &&
            evt_holds_ids(source, pair->here.name))
            return true;
    }
    return evt_is_entity_column(source, column);
}

/* Conditions on ids are left out: they would not apply to new data, and a tokenizer must hold no
 * entity's id. `lookup` is NULL for the source's own conditions. */
static void write_conditions(evt_json *json, const evt_source *owner, const evt_lookup *lookup) {
    const evt_source *source = lookup ? lookup->table : owner;
    if (source->n_conditions == 0) return;
    evt_json_key(json, "where");
    evt_json_open_inline(json, '{');
    for (size_t i = 0; i < source->n_conditions; i++) {
        const evt_condition *condition = &source->conditions[i];
        bool only_null = condition->n_values == 1 && condition->values[0].size == 0;
        if (!only_null && holds_ids(owner, lookup, condition->column.name)) continue;
        evt_json_key(json, condition->column.name);
        if (condition->negated) {
            evt_json_open(json, '{');
            evt_json_key(json, "not");
        }
        evt_json_open(json, '[');
        for (size_t j = 0; j < condition->n_values; j++)
            evt_json_string(json, condition->values[j]);
        evt_json_close(json, ']');
        if (condition->negated) evt_json_close(json, '}');
    }
    evt_json_close(json, '}');
}

static void write_lookups(evt_json *json, const evt_source *source) {
    if (source->n_lookups == 0) return;
    evt_json_key(json, "lookup");
    evt_json_open(json, '[');
    for (size_t i = 0; i < source->n_lookups; i++) {
        const evt_source *table = source->lookups[i].table;
        evt_json_open_inline(json, '{');
        evt_json_put_string(json, "name", table->name);
        copy_key(json, table->node, "explode");
        copy_key(json, table->node, "key");
        copy_key(json, table->node, "take");
        write_conditions(json, source, &source->lookups[i]);
        evt_json_close(json, '}');
    }
    evt_json_close(json, ']');
}

static void write_shaping(evt_json *json, const evt_source *source) {
    static const char *const keys[] = {"time_format", "timezone",  "date_at",
                                       "on_invalid",  "missing",   "columns",
                                       "explode",     "row_order", "unique"};
    for (size_t i = 0; i < EVT_COUNT_OF(keys); i++)
        copy_key(json, source->node, keys[i]);
    write_conditions(json, source, NULL);
    write_lookups(json, source);
    if (!source->skip_missing) return;
    evt_json_key(json, "skip_missing");
    evt_json_bool(json, true);
}

static void write_long(evt_json *json, const evt_source *source) {
    evt_json_key(json, "long");
    evt_json_open_inline(json, '{');
    for (size_t i = 0; i < source->n_declared; i++) {
        const evt_declared *declared = &source->declared[i];
        evt_json_put_string(json, evt_role_key(declared->role), declared->column.name);
    }
    evt_json_close(json, '}');
}

static void write_static(evt_json *json, const evt_static_rule *rule) {
    if (!rule->stated) return;
    evt_json_key(json, "static");
    if (rule->n_names == 0) {
        evt_json_bool(json, rule->all);
        return;
    }
    evt_json_open_inline(json, '[');
    for (size_t i = 0; i < rule->n_names; i++)
        evt_json_string(json, rule->names[i].text);
    evt_json_close(json, ']');
}

static void write_roles(evt_json *json, const evt_source *source) {
    for (size_t i = 0; i < source->n_declared && evt_role_is_field(source->declared[i].role);) {
        evt_role role = source->declared[i].role;
        evt_json_key(json, evt_role_key(role));
        evt_json_open_inline(json, '[');
        for (; i < source->n_declared && source->declared[i].role == role; i++) {
            write_declared(json, &source->declared[i]);
        }
        evt_json_close(json, ']');
    }
}

static void write_views(evt_json *json, const evtok_spec *spec) {
    evt_json_key(json, "views");
    evt_json_open_inline(json, '{');
    for (const evt_view *view = spec->views; view < spec->views + spec->n_views; view++) {
        evt_json_key(json, view->name);
        if (view->kind) {
            evt_json_string(json, evt_str_of(view->kind));
            continue;
        }
        evt_json_open(json, '{');
        evt_json_put_int(json, "chunk", view->chunk);
        evt_json_close(json, '}');
    }
    evt_json_close(json, '}');
}

static void write_source(evt_json *json, const evtok_spec *spec, const evt_source *source) {
    evt_json_open(json, '{');
    evt_json_put_string(json, "name", source->name);
    if (!evt_key_refusal(spec->scheme, "entity"))
        evt_json_put_string(json, "entity", source->entity.name);
    if (source->profile) {
        evt_json_key(json, "profile");
        evt_json_bool(json, true);
    } else {
        evt_json_put_string(json, "time", source->time.name);
    }
    write_shaping(json, source);
    for (evt_role role = EVT_RUN; role < EVT_ROLES; role++) {
        if (role != EVT_SECONDS) copy_key(json, source->node, evt_role_key(role));
    }
    if (source->meds) evt_json_put_string(json, "format", "meds");
    if (source->is_long) {
        write_long(json, source);
        write_static(json, &source->statics);
    } else {
        write_roles(json, source);
    }
    evt_json_close(json, '}');
}

void evt_tokenizer_spec_write(evt_json *json, const evtok_spec *spec) {
    evt_json_open(json, '{');
    evt_json_put_string(json, "scheme", spec->scheme->name);
    write_options(json, spec);
    if (spec->normalize) {
        evt_json_key(json, "normalize");
        evt_json_bool(json, true);
    }
    evt_json_put_string(json, "timezone", spec->zone_name);
    evt_json_put_int(json, "min_events", spec->limits.min_events);
    evt_json_key(json, "max_events");
    if (spec->limits.max_events == INT64_MAX) {
        evt_json_null(json);
    } else {
        evt_json_int(json, spec->limits.max_events);
    }
    if (spec->n_views > 0) write_views(json, spec);
    evt_json_key(json, "sources");
    evt_json_open(json, '[');
    for (size_t i = 0; i < spec->n_sources; i++) {
        write_source(json, spec, &spec->sources[i]);
    }
    evt_json_close(json, ']');
    evt_json_close(json, '}');
}
