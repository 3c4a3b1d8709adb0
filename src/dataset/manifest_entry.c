#include "dataset/manifest_entry.h"

/* No real count is larger, and those of all sources can be added up without overflow. */
#define MAX_COUNT INT64_C(1000000000000000)

evtok_status evt_entry_refuse(evt_context *ctx, const evt_node *node, const char *complaint) {
    if (!node->key.data) return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: %s", node->line, complaint);
    return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: '%.*s' %s", node->line, evt_str_shown(node->key),
                    node->key.data, complaint);
}

static bool is_name(evt_str text) {
    return strlen(text.data) == text.size;
}

evtok_status evt_entry_count(evt_context *ctx, int64_t *out, const evt_node *node) {
    if (evt_node_int(node, out) && *out >= 0 && *out <= MAX_COUNT) return EVTOK_OK;
    return evt_entry_refuse(ctx, node,
                            node->key.data ? "is not a count" : "an entry is not a count");
}

evtok_status evt_need_count(evt_context *ctx, int64_t *out, const evt_node *map, const char *key) {
    const evt_node *node = NULL;
    EVT_TRY(evt_node_need(ctx, &node, map, key, EVT_NUMBER));
    return evt_entry_count(ctx, out, node);
}

evtok_status evt_need_counts(evt_context *ctx, evt_counts *out, const evt_node *map) {
    EVT_TRY(evt_need_count(ctx, &out->entities, map, "entities"));
    EVT_TRY(evt_need_count(ctx, &out->events, map, "events"));
    return evt_need_count(ctx, &out->tokens, map, "tokens");
}

evtok_status evt_need_name(evt_context *ctx, const char **out, const evt_node *map,
                           const char *key) {
    const evt_node *node = NULL;
    EVT_TRY(evt_node_need(ctx, &node, map, key, EVT_STRING));
    *out = node->text.data;
    return is_name(node->text) ? EVTOK_OK : evt_entry_refuse(ctx, node, "holds a NUL");
}

evtok_status evt_need_choice(evt_context *ctx, bool *is_second, const evt_node *map,
                             const char *key, const char *first, const char *second) {
    const evt_node *node = NULL;
    EVT_TRY(evt_node_need(ctx, &node, map, key, EVT_STRING));
    *is_second = evt_str_is(node->text, second);
    if (*is_second || evt_str_is(node->text, first)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: '%s' is neither %s nor %s", node->line, key,
                    first, second);
}

static bool parse_unsigned(evt_str text, uint64_t base, uint64_t *out) {
    static const char DIGITS[] = "0123456789abcdef";
    *out = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *found = memchr(DIGITS, text.data[i], base);
        if (!found) return false;
        uint64_t digit = (uint64_t)(found - DIGITS);
        if (*out > (UINT64_MAX - digit) / base) return false;
        *out = *out * base + digit;
    }
    return true;
}

evtok_status evt_need_unsigned(evt_context *ctx, uint64_t *out, const evt_node *map,
                               const char *key) {
    const evt_node *node = NULL;
    EVT_TRY(evt_node_need(ctx, &node, map, key, EVT_NUMBER));
    if (parse_unsigned(node->text, 10, out)) return EVTOK_OK;
    return evt_entry_refuse(ctx, node, "is not an unsigned 64-bit integer");
}

evtok_status evt_need_hex(evt_context *ctx, uint64_t *out, const evt_node *map, const char *key) {
    const evt_node *node = NULL;
    EVT_TRY(evt_node_need(ctx, &node, map, key, EVT_STRING));
    if (node->text.size == 16 && parse_unsigned(node->text, 16, out)) return EVTOK_OK;
    return evt_entry_refuse(ctx, node, "is not 16 hexadecimal digits");
}

evtok_status evt_need_cut_off(evt_context *ctx, int64_t *out, const evt_node *map,
                              const char *key) {
    const evt_node *node = evt_node_get(map, key);
    *out = INT64_MAX;
    if (node && node->kind == EVT_NULL) return EVTOK_OK;

    EVT_TRY(evt_node_need(ctx, &node, map, key, EVT_STRING));
    const evt_time_format iso = {.style = EVT_TIME_ISO};
    evt_parsed_time parsed;
    if (!evt_time_parse(&iso, node->text, &parsed))
        return evt_entry_refuse(ctx, node, "is not a time");
    *out = parsed.time;
    return EVTOK_OK;
}

evtok_status evt_need_maps(evt_context *ctx, const evt_node **out, const evt_node *map,
                           const char *key, evt_node_kind kind) {
    EVT_TRY(evt_node_need(ctx, out, map, key, kind));
    for (size_t i = 0; i < (*out)->count; i++) {
        const evt_node *item = &(*out)->items[i];
        if (item->kind != EVT_MAP || (kind == EVT_MAP && !is_name(item->key))) {
            return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: an entry of '%s' is malformed",
                            item->line, key);
        }
    }
    return EVTOK_OK;
}
