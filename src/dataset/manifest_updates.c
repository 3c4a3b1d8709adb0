#include "dataset/manifest_updates.h"

#include "dataset/manifest_entry.h"

/* ---- Writing ---- */

static void put_provenance(evt_json *json, const evt_provenance *provenance) {
    evt_json_put_string(json, "timezone", provenance->zone_name);
    evt_json_put_int(json, "min_events", provenance->min_events);
    if (provenance->max_events != INT64_MAX)
        evt_json_put_int(json, "max_events", provenance->max_events);
    evt_json_key(json, "inputs");
    evt_json_open(json, '[');
    for (size_t i = 0; i < provenance->n_inputs; i++) {
        const evt_input_digest *input = &provenance->inputs[i];
        evt_json_open_inline(json, '{');
        evt_json_put_string(json, "source", input->source);
        evt_json_put_int(json, "bytes", input->size);
        evt_json_put_string(json, "digest", evt_hex(input->checksum).text);
        if (input->head != 0) evt_json_put_string(json, "head", evt_hex(input->head).text);
        if (input->superseded) {
            evt_json_key(json, "superseded");
            evt_json_bool(json, true);
        }
        evt_json_close(json, '}');
    }
    evt_json_close(json, ']');
}

static void put_patterns(evt_json *json, const evt_patterns *patterns) {
    evt_json_key(json, "patterns");
    evt_json_open(json, '{');
    for (const evt_pattern *at = patterns->list; at < patterns->list + patterns->count; at++) {
        evt_json_key(json, at->column);
        evt_json_open_inline(json, '{');
        if (at->form == EVT_STEPS) {
            evt_json_put_int(json, "step", *at->values);
        } else {
            evt_json_key(json, "cycle");
            evt_json_open(json, '[');
            for (size_t i = 0; i < at->count; i++)
                evt_json_int(json, at->values[i]);
            evt_json_close(json, ']');
        }
        evt_json_close(json, '}');
    }
    evt_json_close(json, '}');
}

static void put_erasures(evt_json *json, const evt_erasures *erased) {
    evt_json_key(json, "erased");
    evt_json_open_inline(json, '{');
    evt_put_counts(json, erased->counts);
    if (erased->unattributed > 0) evt_json_put_int(json, "unattributed_rows", erased->unattributed);
    if (erased->has_end) {
        evt_json_key(json, "before");
        evt_json_time(json, erased->end);
    }
    evt_json_close(json, '}');
}

void evt_manifest_write_updates(evt_json *json, const evt_manifest *manifest) {
    if (!evt_counts_equal(manifest->erased.counts, (evt_counts){0}))
        put_erasures(json, &manifest->erased);
    if (manifest->provenance.zone_name) put_provenance(json, &manifest->provenance);
    if (manifest->patterns.count > 0) put_patterns(json, &manifest->patterns);
}

/* ---- Reading ---- */

static evtok_status read_provenance(evt_context *ctx, evt_provenance *out, evt_arena *arena,
                                    const evt_node *root) {
    const evt_node *list = NULL;
    out->max_events = INT64_MAX;
    EVT_TRY(evt_need_name(ctx, &out->zone_name, root, "timezone"));
    EVT_TRY(evt_need_count(ctx, &out->min_events, root, "min_events"));
    if (evt_node_get(root, "max_events"))
        EVT_TRY(evt_node_need_count(ctx, &out->max_events, root, "max_events"));
    EVT_TRY(evt_need_maps(ctx, &list, root, "inputs", EVT_LIST));
    out->inputs = evt_arena_alloc(ctx, arena, list->count, sizeof *out->inputs);
    if (!out->inputs) return EVTOK_NO_MEMORY;
    for (; out->n_inputs < list->count; out->n_inputs++) {
        const evt_node *entry = &list->items[out->n_inputs];
        evt_input_digest *input = &out->inputs[out->n_inputs];
        EVT_TRY(evt_need_name(ctx, &input->source, entry, "source"));
        EVT_TRY(evt_need_count(ctx, &input->size, entry, "bytes"));
        EVT_TRY(evt_need_hex(ctx, &input->checksum, entry, "digest"));
        if (evt_node_get(entry, "head")) EVT_TRY(evt_need_hex(ctx, &input->head, entry, "head"));
        const evt_node *superseded = evt_node_get(entry, "superseded");
        if (superseded && !evt_node_bool(superseded, &input->superseded))
            return evt_entry_refuse(ctx, superseded, "is neither true nor false");
    }
    return EVTOK_OK;
}

static evtok_status read_pattern(evt_context *ctx, evt_pattern *out, evt_arena *arena,
                                 const evt_node *entry) {
    const evt_node *step = evt_node_get(entry, "step"), *cycle = NULL;
    if (!step) EVT_TRY(evt_node_need(ctx, &cycle, entry, "cycle", EVT_LIST));
    const evt_node *items = cycle ? cycle->items : step;
    size_t count = cycle ? cycle->count : 1;
    if (count == 0) return evt_entry_refuse(ctx, cycle, "is empty");
    int32_t *values = evt_arena_alloc(ctx, arena, count, sizeof *values);
    if (!values) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        int64_t value = 0;
        EVT_TRY(evt_entry_count(ctx, &value, &items[i]));
        if (value > INT32_MAX) return evt_entry_refuse(ctx, entry, "has too large a number");
        values[i] = (int32_t)value;
    }
    *out = (evt_pattern){entry->key.data, cycle ? EVT_CYCLE : EVT_STEPS, values, count};
    return EVTOK_OK;
}

static evtok_status read_patterns(evt_context *ctx, evt_patterns *out, evt_arena *arena,
                                  const evt_node *root) {
    const evt_node *map = NULL;
    EVT_TRY(evt_need_maps(ctx, &map, root, "patterns", EVT_MAP));
    if (map->count > EVT_MAX_FIELDS) return evt_entry_refuse(ctx, map, "has too many entries");
    for (; out->count < map->count; out->count++)
        EVT_TRY(read_pattern(ctx, &out->list[out->count], arena, &map->items[out->count]));
    return EVTOK_OK;
}

static evtok_status read_erasures(evt_context *ctx, evt_erasures *out, const evt_node *root) {
    const evt_node *map = NULL;
    EVT_TRY(evt_node_need(ctx, &map, root, "erased", EVT_MAP));
    if (evt_node_get(map, "unattributed_rows"))
        EVT_TRY(evt_need_count(ctx, &out->unattributed, map, "unattributed_rows"));
    if (evt_node_get(map, "before")) {
        EVT_TRY(evt_need_cut_off(ctx, &out->end, map, "before"));
        out->has_end = out->end != INT64_MAX;
    }
    return evt_need_counts(ctx, &out->counts, map);
}

evtok_status evt_manifest_read_updates(evt_context *ctx, evt_manifest *out, evt_arena *arena,
                                       const evt_node *root) {
    out->patterns.has_rows = true;
    if (evt_node_get(root, "patterns")) EVT_TRY(read_patterns(ctx, &out->patterns, arena, root));
    if (evt_node_get(root, "inputs")) EVT_TRY(read_provenance(ctx, &out->provenance, arena, root));
    return evt_node_get(root, "erased") ? read_erasures(ctx, &out->erased, root) : EVTOK_OK;
}
