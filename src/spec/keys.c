#include "spec/keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "spec/nearest.h"

const evt_node *evt_given(const evt_node *map, const char *key) {
    const evt_node *entry = evt_node_get(map, key);
    return entry && entry->kind != EVT_NULL ? entry : NULL;
}

static size_t position_of(evt_str name, const char *const *names, size_t count) {
    size_t position = 0;
    while (position < count && !evt_str_is(name, names[position])) {
        position++;
    }
    return position;
}

evtok_status evt_refuse_unknown(evt_reading *reading, const evt_node *node, const char *noun,
                                evt_str wrong, const char *what, const char *const *names,
                                size_t count) {
    evt_text text = {.ctx = reading->ctx};
    evt_text_printf(&text, "unknown %s '%.*s' in %s", noun, evt_str_shown(wrong), wrong.data, what);
    const char *nearest = evt_nearest_name(wrong, names, count);
    if (nearest) evt_text_printf(&text, "; did you mean '%s'?", nearest);
    for (size_t i = 0; !nearest && i < count; i++) {
        evt_text_printf(&text, "%s%s", i == 0 ? "; it takes " : ", ", names[i]);
    }
    char *message = NULL;
    EVT_TRY(evt_text_finish(&text, EVTOK_OK, &message));
    evtok_status status = EVT_REFUSE(reading, node, "%s", message);
    evt_free(message);
    return status;
}

static evtok_status refuse_as(evt_reading *reading, const evt_node *node, const char *what,
                              const char *wanted) {
    if (!evt_is_scalar(node)) {
        const char *kind = node->kind == EVT_MAP ? "a map" : "a list";
        return EVT_REFUSE(reading, node, "%s must be %s, not %s", what, wanted, kind);
    }
    if (node->text.size == 0) {
        return EVT_REFUSE(reading, node, "%s must be %s, but it is empty", what, wanted);
    }
    return EVT_REFUSE(reading, node, "%s must be %s, not %s'%.*s'", what, wanted,
                      node->kind == EVT_STRING ? "the text " : "", evt_str_shown(node->text),
                      node->text.data);
}

typedef struct {
    char text[112];
} phrase;

static phrase about_key(const char *before, const evt_node *node) {
    phrase out;
    snprintf(out.text, sizeof out.text, "%s'%.*s'", before, evt_str_shown(node->key),
             node->key.data);
    return out;
}

evtok_status evt_refuse_value(evt_reading *reading, const evt_node *node, const char *wanted) {
    return refuse_as(reading, node, about_key("", node).text, wanted);
}

evtok_status evt_at_node(evt_reading *reading, const evt_node *node, evtok_status status) {
    if (status != EVTOK_USAGE) return status;
    return EVT_REFUSE(reading, node, "%s", reading->ctx->error.message);
}

static evtok_status check_keys(evt_reading *reading, const evt_node *map, const char *what,
                               const evt_key *keys, size_t n_keys) {
    const char **names = evt_alloc(reading->ctx, n_keys, sizeof *names);
    if (!names) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_keys; i++) {
        names[i] = keys[i].name;
    }
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < map->count; i++) {
        const evt_node *entry = &map->items[i];
        if (position_of(entry->key, names, n_keys) < n_keys) continue;
        status = evt_refuse_unknown(reading, entry, "key", entry->key, what, names, n_keys);
    }
    evt_free(names);
    return status;
}

evtok_status evt_take_keys(evt_reading *reading, const evt_node *map, const char *what,
                           const evt_key *keys, size_t n_keys) {
    if (map->kind != EVT_MAP) return refuse_as(reading, map, what, "a map of keys and values");
    EVT_TRY(check_keys(reading, map, what, keys, n_keys));
    for (size_t i = 0; i < n_keys; i++) {
        const evt_node *entry = evt_given(map, keys[i].name);
        if (entry && keys[i].read) EVT_TRY(keys[i].read(reading, entry));
    }
    return EVTOK_OK;
}

static bool is_text(const evt_node *node) {
    return evt_is_scalar(node) && node->text.size > 0;
}

evtok_status evt_take_text(evt_reading *reading, const char **out, const evt_node *node) {
    if (!is_text(node)) return evt_refuse_value(reading, node, "a single value");
    *out = node->text.data;
    return EVTOK_OK;
}

evtok_status evt_take_name(evt_reading *reading, evt_name *out, const evt_node *node) {
    if (!is_text(node)) return evt_refuse_value(reading, node, "the name of a column");
    *out = (evt_name){node->text.data, node->line};
    return EVTOK_OK;
}

evtok_status evt_take_list(evt_reading *reading, const evt_node **items, size_t *count,
                           const evt_node *node) {
    *items = node;
    *count = 1;
    if (is_text(node)) return EVTOK_OK;
    if (node->kind != EVT_LIST) return evt_refuse_value(reading, node, "a name or a list of names");
    for (size_t i = 0; i < node->count; i++) {
        if (is_text(&node->items[i])) continue;
        return refuse_as(reading, &node->items[i], about_key("each item of ", node).text, "a name");
    }
    *items = node->items;
    *count = node->count;
    return EVTOK_OK;
}

evtok_status evt_take_bool(evt_reading *reading, bool *out, const evt_node *node) {
    return evt_node_bool(node, out) ? EVTOK_OK : evt_refuse_value(reading, node, "true or false");
}

evtok_status evt_take_int(evt_reading *reading, int64_t *out, const evt_node *node, int64_t min,
                          int64_t max) {
    int64_t value = 0;
    if (evt_node_int(node, &value) && value >= min && value <= max) {
        *out = value;
        return EVTOK_OK;
    }
    phrase wanted;
    snprintf(wanted.text, sizeof wanted.text, "a whole number from %" PRId64 " to %s", min,
             max == INT64_MAX ? "2^63 - 1" : evt_count(max).text);
    return evt_refuse_value(reading, node, wanted.text);
}

evtok_status evt_take_cut_off(evt_reading *reading, int64_t *out, const evt_node *node) {
    if (evt_parse_cutoff(reading->ctx, out, node->text, reading->spec)) return EVTOK_OK;
    return evt_refuse_value(reading, node, EVT_CUTOFF_FORM);
}

evtok_status evt_take_choice(evt_reading *reading, size_t *out, const evt_node *node,
                             const char *const *names, size_t count) {
    const char *text = NULL;
    EVT_TRY(evt_take_text(reading, &text, node));
    size_t position = position_of(node->text, names, count);
    if (position == count) {
        return evt_refuse_unknown(reading, node, "value", node->text, about_key("", node).text,
                                  names, count);
    }
    *out = position;
    return EVTOK_OK;
}

/* ---- Keys that only some schemes take ---- */

evtok_status evt_check_refused(evt_reading *reading, const char *key, uint32_t line) {
    const evt_scheme_rules *scheme = reading->spec->scheme;
    const char *advice = evt_key_refusal(scheme, key);
    if (!advice) return EVTOK_OK;
    return evt_spec_fail(reading->ctx, reading->spec, line, "the scheme '%s' has no '%s'; %s",
                         scheme->name, key, advice);
}

static bool has_key(const evt_scheme_rules *scheme, const char *key) {
    for (evt_role role = 0; role < EVT_ROLES; role++) {
        if (evt_takes_role(scheme, role) && strcmp(evt_source_key(role), key) == 0) return true;
    }
    for (const char *const *extra = scheme->extra_keys; extra && *extra; extra++) {
        if (strcmp(*extra, key) == 0) return true;
    }
    return false;
}

evtok_status evt_need_key(evt_reading *reading, const char *key, uint32_t line) {
    const evtok_spec *spec = reading->spec;
    if (has_key(spec->scheme, key)) return EVTOK_OK;
    for (size_t i = 0; i < reading->setting->n_schemes; i++) {
        const evt_scheme_rules *other = reading->setting->schemes[i];
        if (!has_key(other, key)) continue;
        return evt_spec_fail(reading->ctx, spec, line,
                             "the scheme '%s' has no '%s'; set `scheme: %s`", spec->scheme->name,
                             key, other->name);
    }
    return evt_spec_fail(reading->ctx, spec, line, "the scheme '%s' has no '%s'",
                         spec->scheme->name, key);
}

evtok_status evt_leave_to_scheme(evt_reading *reading, const evt_node *node) {
    return evt_need_key(reading, node->key.data, node->line);
}
