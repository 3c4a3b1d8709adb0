#include "loader/dropout.h"

#include "base/hash.h"
#include "scheme/scheme.h"

/* List the copy's events, and give the window among them. The static ones stay. So does the event
 * before a framed window, which shows that the window starts late. */
static evtok_status choose_events(evt_context *ctx, evt_window *out, evt_thinned *copy,
                                  const evt_sample *sample, const evt_outline *outline,
                                  double chance) {
    evt_window window = *out = sample->window;
    size_t most = outline->n_static + 1 + window.end - window.first;
    uint32_t *events = evt_buffer_reuse(ctx, &copy->events.bytes, most * sizeof *events), count = 0;
    if (!events) return EVTOK_NO_MEMORY;
    for (; count < outline->n_static; count++)
        events[count] = count;
    if (outline->framed && window.first > count) events[count++] = window.first - 1;
    out->first = out->first_target = count;
    uint64_t key = evt_mix(~sample->key), below = (uint64_t)(chance * 0x1p64);
    for (uint32_t event = window.first; event < window.end; event++) {
        if (event > window.first && event + 1 < window.end && evt_mix(key + event) < below)
            continue;
        events[count++] = event;
        if (event < window.first_target) out->first_target = count;
    }
    out->row = 0;
    out->end = count;
    copy->events.bytes.size = count * sizeof *events;
    return EVTOK_OK;
}

/* ---- Copying a row, by the shapes of its columns ---- */

typedef struct {
    const void *entries; /* NULL: each event has one entry. */
    bool wide;
} offsets;

static size_t offset_at(offsets list, size_t event) {
    if (!list.entries) return event;
    return (size_t)(list.wide ? ((const int64_t *)list.entries)[event]
                              : ((const int32_t *)list.entries)[event]);
}

static offsets offsets_of_group(const evt_sample *sample, int group) {
    const evt_schema *schema = sample->rows->schema;
    for (size_t i = 0, count; i < schema->count; i++) {
        if (schema->fields[i].shape == EVT_OFFSETS && schema->fields[i].group == group)
            return (offsets){evt_rows_cell(sample->rows, i, sample->window.row, &count),
                             schema->fields[i].type == EVT_INT64};
    }
    return (offsets){0};
}

static evtok_status copy_offsets(evt_context *ctx, evt_buffer *out, const evt_thinned *copy,
                                 offsets from) {
    size_t count = EVT_N_ITEMS(copy->events), width = from.wide ? 8 : 4;
    char *room = evt_buffer_extend(ctx, out, (count + 1) * width);
    if (!room) return EVTOK_NO_MEMORY;
    for (size_t i = 0, total = 0; i <= count; i++) {
        if (from.wide) ((int64_t *)room)[i] = (int64_t)total;
        if (!from.wide) ((int32_t *)room)[i] = (int32_t)total;
        if (i < count)
            total +=
                offset_at(from, copy->events.data[i] + 1) - offset_at(from, copy->events.data[i]);
    }
    return EVTOK_OK;
}

static evtok_status copy_column(evt_context *ctx, evt_thinned *copy, const evt_sample *sample,
                                size_t column) {
    const evt_field *field = &sample->rows->schema->fields[column];
    evt_buffer *out = &copy->rows.columns[column].values;
    size_t count, width = evt_value_width(field->type);
    const char *cell = evt_rows_cell(sample->rows, column, sample->window.row, &count);
    offsets from = field->group > 0 ? offsets_of_group(sample, field->group) : (offsets){0};
    if (field->shape == EVT_OFFSETS) return copy_offsets(ctx, out, copy, from);
    if (field->shape != EVT_PER_EVENT && !from.entries)
        return evt_buffer_append(ctx, out, cell, count * width);
    const uint32_t *events = copy->events.data;
    for (size_t first = 0, end = 1; first < EVT_N_ITEMS(copy->events); first = end++) {
        while (end < EVT_N_ITEMS(copy->events) && events[end] == events[end - 1] + 1)
            end++;
        size_t start = offset_at(from, events[first]), stop = offset_at(from, events[end - 1] + 1);
        EVT_TRY(evt_buffer_append(ctx, out, cell + start * width, (stop - start) * width));
    }
    return EVTOK_OK;
}

evtok_status evt_drop_events(evt_context *ctx, evt_sample *sample, evt_thinned *copy,
                             const evtok_tokenizer *tokenizer, double chance) {
    const evt_sampling *sampling = tokenizer->scheme->sampling;
    evt_outline outline = sampling->outline(tokenizer, sample->rows, sample->window.row);
    evt_window window;
    EVT_TRY(choose_events(ctx, &window, copy, sample, &outline, chance));
    if (window.end - window.first == sample->window.end - sample->window.first) return EVTOK_OK;

    EVT_TRY(evt_rows_begin(ctx, &copy->rows, sample->rows->schema));
    for (size_t column = 0; column < sample->rows->schema->count; column++)
        EVT_TRY(copy_column(ctx, copy, sample, column));
    bool fits = true;
    if (sampling->bridge)
        EVT_TRY(sampling->bridge(ctx, &fits, &copy->rows, tokenizer, sample, copy->events.data,
                                 window.end));
    if (!fits) return EVTOK_OK;
    EVT_TRY(evt_rows_end_row(ctx, &copy->rows));
    copy->index.size = 0;
    if (sampling->index) EVT_TRY(sampling->index(ctx, &copy->index, tokenizer, &copy->rows));
    sample->rows = &copy->rows;
    sample->index = &copy->index;
    sample->window = window;
    return EVTOK_OK;
}

void evt_thinned_free(evt_thinned *copy) {
    evt_rows_free(&copy->rows);
    evt_buffer_free(&copy->index);
    evt_buffer_free(&copy->events.bytes);
}
