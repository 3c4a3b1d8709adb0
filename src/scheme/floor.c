#include "scheme/floor.h"

#define ENTRY "held_back"

const char *const evt_held_names[EVT_HELD_KINDS] = {"values", "groups", "cuts", "merges"};

evtok_status evt_hold_back(evt_context *ctx, evt_held_back *held, evt_str field, evt_held_kind kind,
                           int64_t count) {
    if (count == 0) return EVTOK_OK;
    uint32_t index;
    EVT_TRY(evt_table_add(ctx, &held->fields, field, &index));
    EVT_TRY(evt_buffer_pad(ctx, &held->counts.bytes, (index + 1) * sizeof(evt_held_counts)));
    held->counts.data[index].of[kind] += count;
    return EVTOK_OK;
}

void evt_store_held_back(evt_json *json, const evt_held_back *held) {
    if (held->fields.count == 0) return;
    evt_json_key(json, ENTRY);
    evt_json_open(json, '{');
    for (uint32_t i = 0; i < held->fields.count; i++) {
        evt_json_key_str(json, evt_table_key(&held->fields, i));
        evt_json_open_inline(json, '{');
        for (evt_held_kind kind = 0; kind < EVT_HELD_KINDS; kind++) {
            int64_t count = held->counts.data[i].of[kind];
            if (count > 0) evt_json_put_int(json, evt_held_names[kind], count);
        }
        evt_json_close(json, '}');
    }
    evt_json_close(json, '}');
}

evtok_status evt_load_held_back(evt_context *ctx, evt_held_back *held, const evt_node *root) {
    if (!evt_node_get(root, ENTRY)) return EVTOK_OK;
    const evt_node *fields;
    EVT_TRY(evt_node_need(ctx, &fields, root, ENTRY, EVT_MAP));
    for (size_t i = 0; i < fields->count; i++) {
        const evt_node *field = &fields->items[i];
        if (evt_table_find(&held->fields, field->key) != EVT_ABSENT)
            return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: this field is listed twice", field->line);
        for (evt_held_kind kind = 0; kind < EVT_HELD_KINDS; kind++) {
            if (!evt_node_get(field, evt_held_names[kind])) continue;
            int64_t count;
            EVT_TRY(evt_node_need_count(ctx, &count, field, evt_held_names[kind]));
            EVT_TRY(evt_hold_back(ctx, held, field->key, kind, count));
        }
    }
    return EVTOK_OK;
}

void evt_describe_floor(evt_text *text, int64_t min_entities, const evt_held_back *held) {
    static const char *const singular[EVT_HELD_KINDS] = {"value", "group", "cut", "merge"};
    evt_text_printf(text, "min_entities %s held back", evt_count(min_entities).text);
    const char *lead = " ";
    for (evt_held_kind kind = 0; kind < EVT_HELD_KINDS; kind++) {
        uint64_t total = 0; /* A damaged file may hold any counts. */
        for (uint32_t i = 0; i < held->fields.count; i++)
            total += (uint64_t)held->counts.data[i].of[kind];
        if (total == 0) continue;
        evt_text_put(text, lead);
        evt_text_add_counted(text, (int64_t)total, singular[kind], evt_held_names[kind]);
        lead = ", ";
    }
    if (held->fields.count == 0) evt_text_put(text, " nothing");
}

void evt_held_back_free(evt_held_back *held) {
    evt_table_free(&held->fields);
    evt_buffer_free(&held->counts.bytes);
}
