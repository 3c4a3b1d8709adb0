/* Rows of the long layout back to histories, so that showing and verifying know one layout.
 * The rows may come from a damaged file: what is made of them is checked afterwards. */
#include "scheme/kvt/long.h"

#define MAX_SECONDS (INT64_MAX / EVT_SECOND)

static const int64_t *ints_of(const evt_rows *flat, size_t column) {
    return flat->columns[column].values.data;
}

static evt_str entity_at(const evt_rows *flat, size_t row) {
    size_t count;
    const char *bytes = evt_rows_cell(flat, EVT_LONG_ENTITY, row, &count);
    return (evt_str){bytes, count * evt_value_width(flat->schema->fields[EVT_LONG_ENTITY].type)};
}

static size_t find_history_end(const evt_rows *flat, size_t start) {
    size_t end = start + 1;
    if (flat->schema->fields[EVT_LONG_ENTITY].type == EVT_INT64) {
        const int64_t *ids = ints_of(flat, EVT_LONG_ENTITY);
        while (end < flat->count && ids[end] == ids[start])
            end++;
        return end;
    }
    while (end < flat->count && evt_str_equal(entity_at(flat, end), entity_at(flat, start)))
        end++;
    return end;
}

static evtok_status add(evt_context *ctx, evt_rows *out, size_t column, const void *value) {
    size_t width = evt_value_width(out->schema->fields[column].type);
    return evt_buffer_append(ctx, &out->columns[column].values, value, width);
}

static evtok_status add_time(evt_context *ctx, evt_rows *out, size_t column, int64_t seconds) {
    if (seconds > MAX_SECONDS || seconds < -MAX_SECONDS) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "column 'time': a value is out of range");
    }
    int64_t time = seconds * EVT_SECOND;
    return add(ctx, out, column, &time);
}

static evtok_status add_tokens(evt_context *ctx, evt_rows *out, size_t key_column,
                               const evt_rows *flat, size_t start, size_t end) {
    static const size_t sources[] = {EVT_LONG_KEY_ID, EVT_LONG_VAL_ID, EVT_LONG_VAL_POS};
    for (size_t i = 0; i < 3; i++) {
        const int64_t *wide = ints_of(flat, sources[i]) + start;
        int32_t *ids = evt_buffer_extend(ctx, &out->columns[key_column + i].values,
                                         (end - start) * sizeof *ids);
        if (!ids) return EVTOK_NO_MEMORY;
        for (size_t j = 0; j < end - start; j++)
            ids[j] = (uint64_t)wide[j] > INT32_MAX ? -1 : (int32_t)wide[j];
    }
    return EVTOK_OK;
}

static evtok_status add_events(evt_context *ctx, evt_rows *out, const evt_rows *flat, size_t start,
                               size_t end) {
    const int32_t *sources = flat->columns[EVT_LONG_SOURCE].values.data;
    const int64_t *events = ints_of(flat, EVT_LONG_EVENT);
    int64_t length = 0;
    for (size_t row = start; row < end; row++) {
        if (row > start && events[row] == events[row - 1]) continue;
        EVT_TRY(add(ctx, out, EVT_KVT_EVENT_OFFSETS, &(int32_t){(int32_t)(row - start)}));
        EVT_TRY(add(ctx, out, EVT_KVT_SOURCES, &sources[row]));
        EVT_TRY(add_time(ctx, out, EVT_KVT_TIMES, ints_of(flat, EVT_LONG_TIME)[row]));
        length++;
    }
    EVT_TRY(add(ctx, out, EVT_KVT_EVENT_OFFSETS, &(int32_t){(int32_t)(end - start)}));
    EVT_TRY(add(ctx, out, EVT_LENGTH, &length));
    return add_tokens(ctx, out, EVT_KVT_KEY_IDS, flat, start, end);
}

static evtok_status add_history(evt_context *ctx, evt_rows *out, const evt_rows *flat, size_t start,
                                size_t end) {
    const int32_t *sources = flat->columns[EVT_LONG_SOURCE].values.data;
    size_t middle = start;
    for (; middle < end && sources[middle] == EVT_LONG_PROFILE; middle++)
        EVT_TRY(add_time(ctx, out, EVT_KVT_PROFILE_TIMES, ints_of(flat, EVT_LONG_TIME)[middle]));
    EVT_TRY(add_tokens(ctx, out, EVT_KVT_PROFILE_KEY_IDS, flat, start, middle));
    EVT_TRY(add_events(ctx, out, flat, middle, end));

    evt_str id = entity_at(flat, start);
    EVT_TRY(evt_buffer_append(ctx, &out->columns[EVT_ENTITY_ID].values, id.data, id.size));
    EVT_TRY(add(ctx, out, EVT_N_TOKENS, &(int64_t){(int64_t)(end - start)}));
    return evt_rows_end_row(ctx, out);
}

evtok_status evt_kvt_gather(evt_context *ctx, const evt_rows *flat, evt_rows *histories) {
    for (size_t start = 0, end = 0; start < flat->count; start = end) {
        end = find_history_end(flat, start);
        EVT_TRY(add_history(ctx, histories, flat, start, end));
    }
    return EVTOK_OK;
}
