#include "scheme/split_rule.h"

#include <stdlib.h>

#define RULE_KEY "split_rule"

static const char *const KIND_NAMES[EVT_RULE_KINDS] = {[EVT_RULE_NONE] = "none",
                                                       [EVT_RULE_SHARE] = "share",
                                                       [EVT_RULE_TABLE] = "table",
                                                       [EVT_RULE_TIME] = "time",
                                                       [EVT_RULE_LAST] = "last"};

evt_split_rule evt_split_rule_of(const evt_splits *splits, const evtok_spec *spec) {
    evt_split_rule rule = {EVT_RULE_NONE, .until = spec->limits.fit_until};
    if (!evt_time_in_range(rule.until)) rule.until = INT64_MAX;
    if (splits->table) {
        rule.by = EVT_RULE_TABLE;
        rule.table = splits->table->all;
    } else if (splits->count > 1 && splits->kind == EVT_BY_TIME) {
        rule.by = EVT_RULE_TIME;
    } else if (splits->kind == EVT_BY_LAST) {
        rule.by = EVT_RULE_LAST;
        rule.last = splits->list[0].period.later;
    } else if (splits->count > 1 && splits->list[0].share < 1) {
        rule.by = EVT_RULE_SHARE;
        rule.seed = (int64_t)splits->seed;
        rule.share = splits->list[0].share;
    }
    return rule;
}

void evt_store_split_rule(evt_json *json, const evt_split_rule *rule) {
    evt_json_key(json, RULE_KEY);
    evt_json_open_inline(json, '{');
    evt_json_put_string(json, "by", KIND_NAMES[rule->by]);
    if (rule->by == EVT_RULE_SHARE) {
        evt_json_put_int(json, "seed", rule->seed);
        evt_json_key(json, "train");
        evt_json_double(json, rule->share);
    } else if (rule->by == EVT_RULE_TABLE) {
        evt_json_put_int(json, "rows", rule->table.rows);
        evt_json_put_string(json, "ids", evt_hex(rule->table.ids).text);
        evt_json_put_string(json, "train_ids", evt_hex(rule->table.training).text);
    } else if (rule->by == EVT_RULE_LAST) {
        evt_json_put_int(json, "events", rule->last);
    }
    if (rule->until != INT64_MAX) {
        evt_json_key(json, "until");
        evt_json_time(json, rule->until);
    }
    evt_json_close(json, '}');
}

static bool take_hex(const evt_node *node, uint64_t *out) {
    if (!node || node->kind != EVT_STRING) return false;
    *out = strtoull(node->text.data, NULL, 16);
    return evt_str_is(node->text, evt_hex(*out).text);
}

static bool take_until(const evt_node *node, int64_t *out) {
    evt_parsed_time parsed;
    if (node->kind != EVT_STRING ||
        !evt_time_parse(&(evt_time_format){.style = EVT_TIME_ISO}, node->text, &parsed))
        return false;
    *out = parsed.time;
    return true;
}

static bool take_rule(const evt_node *map, evt_split_rule *out) {
    const evt_node *by = evt_node_get(map, "by"), *until = evt_node_get(map, "until");
    if (!by || (until && !take_until(until, &out->until))) return false;
    for (evt_split_rule_kind kind = EVT_RULE_NONE; kind < EVT_RULE_KINDS; kind++) {
        if (evt_str_is(by->text, KIND_NAMES[kind])) out->by = kind;
    }
    if (out->by == EVT_RULE_SHARE) {
        return evt_node_int(evt_node_get(map, "seed"), &out->seed) &&
               evt_node_double(evt_node_get(map, "train"), &out->share);
    }
    if (out->by == EVT_RULE_TABLE) {
        return evt_node_int(evt_node_get(map, "rows"), &out->table.rows) &&
               take_hex(evt_node_get(map, "ids"), &out->table.ids) &&
               take_hex(evt_node_get(map, "train_ids"), &out->table.training);
    }
    if (out->by == EVT_RULE_LAST) return evt_node_int(evt_node_get(map, "events"), &out->last);
    return out->by != EVT_RULE_UNKNOWN;
}

evtok_status evt_load_split_rule(evt_context *ctx, evt_split_rule *out, const evt_node *root) {
    const evt_node *map = evt_node_get(root, RULE_KEY);
    *out = (evt_split_rule){.until = INT64_MAX};
    if (!map || take_rule(map, out)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: \"" RULE_KEY "\" is malformed", map->line);
}
