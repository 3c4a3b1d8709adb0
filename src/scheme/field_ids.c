#include "scheme/field_ids.h"

static uint64_t key_of(uint32_t field, int64_t id) {
    return (uint64_t)field << 32 | (uint64_t)id;
}

evtok_status evt_field_ids_add(evt_context *ctx, evt_field_ids *ids, evt_str field, int64_t first,
                               int64_t end) {
    uint32_t index;
    EVT_TRY(evt_table_add(ctx, &ids->fields, field, &index));
    evt_keyed span = {key_of(index, first), (uint64_t)end - 1};
    return first < end ? EVT_APPEND(ctx, ids->spans, span) : EVTOK_OK;
}

evtok_status evt_field_ids_add_all(evt_context *ctx, evt_field_ids *ids,
                                   const evt_field_ids *other) {
    for (uint32_t i = 0; i < other->fields.count; i++)
        EVT_TRY(evt_field_ids_add(ctx, ids, evt_table_key(&other->fields, i), 0, 0));
    for (size_t i = 0; i < EVT_N_ITEMS(other->spans); i++) {
        evt_keyed span = other->spans.data[i];
        EVT_TRY(evt_field_ids_add(ctx, ids,
                                  evt_table_key(&other->fields, (uint32_t)(span.key >> 32)),
                                  (uint32_t)span.key, (int64_t)span.value + 1));
    }
    return EVTOK_OK;
}

void evt_field_ids_shift(evt_field_ids *ids, int64_t by) {
    for (size_t i = 0; i < EVT_N_ITEMS(ids->spans); i++) {
        ids->spans.data[i].key += (uint64_t)by;
        ids->spans.data[i].value += (uint64_t)by;
    }
}

evtok_status evt_field_ids_join(evt_context *ctx, evt_field_ids *ids) {
    evt_keyed *spans = ids->spans.data;
    size_t count = EVT_N_ITEMS(ids->spans), kept = 0;
    evt_buffer spare = {0};
    evtok_status status = evt_sort_keyed(ctx, spans, count, &spare);
    evt_buffer_free(&spare);
    EVT_TRY(status);
    for (size_t i = 0; i < count; i++) {
        evt_keyed *last = kept > 0 ? &spans[kept - 1] : NULL;
        if (last && spans[i].key <= key_of((uint32_t)(last->key >> 32), (int64_t)last->value) + 1) {
            last->value = evt_max(last->value, spans[i].value);
        } else {
            spans[kept++] = spans[i];
        }
    }
    ids->spans.bytes.size = kept * sizeof *spans;
    return EVTOK_OK;
}

evtok_status evt_store_field_ids(evt_context *ctx, evt_json *json, evt_field_ids *ids) {
    EVT_TRY(evt_field_ids_join(ctx, ids));
    evt_json_key(json, EVT_FIELD_IDS_ENTRY);
    evt_json_open(json, '{');
    for (size_t field = 0, at = 0; field < ids->fields.count; field++) {
        evt_json_key_str(json, evt_table_key(&ids->fields, (uint32_t)field));
        evt_json_open_inline(json, '[');
        for (; at < EVT_N_ITEMS(ids->spans) && ids->spans.data[at].key >> 32 == field; at++) {
            evt_json_int(json, (uint32_t)ids->spans.data[at].key);
            evt_json_int(json, (int64_t)ids->spans.data[at].value);
        }
        evt_json_close(json, ']');
    }
    evt_json_close(json, '}');
    return json->text->status;
}

typedef struct {
    evt_field_ids *ids;
    evt_str field;
    int64_t first;
} field_reader;

static evtok_status refuse(evt_context *ctx, const evt_node *node) {
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "line %u: \"" EVT_FIELD_IDS_ENTRY "\" must give each field pairs of ids",
                    node->line);
}

static evtok_status read_id(evt_context *ctx, void *state, const evt_node *entry, size_t index) {
    field_reader *self = state;
    int64_t id;
    if (!evt_node_int(entry, &id) || id < 0 || id >= INT32_MAX) return refuse(ctx, entry);
    if (index % 2 == 1) return evt_field_ids_add(ctx, self->ids, self->field, self->first, id + 1);
    self->first = id;
    return EVTOK_OK;
}

static evtok_status read_field(evt_context *ctx, void *ids, const evt_node *entry, size_t index) {
    (void)index;
    if (entry->kind != EVT_LIST || entry->count % 2 != 0) return refuse(ctx, entry);
    EVT_TRY(evt_field_ids_add(ctx, ids, entry->key, 0, 0));
    return evt_json_each(ctx, entry, 0, read_id, &(field_reader){ids, entry->key, 0});
}

evtok_status evt_load_field_ids(evt_context *ctx, evt_field_ids *ids, const evt_node *root) {
    if (!evt_node_get(root, EVT_FIELD_IDS_ENTRY)) return EVTOK_OK;
    const evt_node *fields;
    EVT_TRY(evt_node_need(ctx, &fields, root, EVT_FIELD_IDS_ENTRY, EVT_MAP));
    EVT_TRY(evt_json_each(ctx, fields, 0, read_field, ids));
    return evt_field_ids_join(ctx, ids);
}

bool evt_field_has_id(const evt_field_ids *ids, uint32_t field, int32_t id) {
    size_t after =
        evt_search_keyed(ids->spans.data, EVT_N_ITEMS(ids->spans), key_of(field, id) + 1);
    return after > 0 && ids->spans.data[after - 1].key >> 32 == field &&
           ids->spans.data[after - 1].value >= (uint64_t)id;
}

size_t evt_field_ids_count(const evt_field_ids *ids, evt_str field, evt_id_test test,
                           const void *state) {
    uint32_t index = evt_table_find(&ids->fields, field);
    size_t count = 0, n_spans = EVT_N_ITEMS(ids->spans);
    if (index == EVT_ABSENT) return 0;
    for (size_t at = evt_search_keyed(ids->spans.data, n_spans, key_of(index, 0));
         at < n_spans && ids->spans.data[at].key >> 32 == index; at++) {
        for (uint32_t id = (uint32_t)ids->spans.data[at].key; id <= ids->spans.data[at].value; id++)
            count += test(state, (int32_t)id);
    }
    return count;
}

void evt_field_mark_ids(const evt_field_ids *ids, uint32_t field, uint8_t *mask) {
    size_t count = EVT_N_ITEMS(ids->spans);
    for (size_t at = evt_search_keyed(ids->spans.data, count, key_of(field, 0));
         at < count && ids->spans.data[at].key >> 32 == field; at++) {
        uint32_t first = (uint32_t)ids->spans.data[at].key;
        size_t size = ids->spans.data[at].value + 1 - first;
        /* A group's fused bins are a span of about ten, for which a call costs more than two
         * stores. */
        if (size >= 8 && size <= 16) {
            memset(mask + first, 1, 8);
            memset(mask + first + size - 8, 1, 8);
        } else {
            memset(mask + first, 1, size);
        }
    }
}

void evt_field_ids_free(evt_field_ids *ids) {
    evt_table_free(&ids->fields);
    evt_buffer_free(&ids->spans.bytes);
}
