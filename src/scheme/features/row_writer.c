#include "scheme/features/row_writer.h"

#include "scheme/features/views.h"

/* Afterwards there is room for EVT_COPIED_ENTRIES more. */
static void *extend(evt_context *ctx, evt_rows *rows, size_t column, size_t count) {
    size_t width = evt_value_width(rows->schema->fields[column].type);
    evt_buffer *values = &rows->columns[column].values;
    if (evt_buffer_reserve(ctx, values, (count + EVT_COPIED_ENTRIES) * width) != EVTOK_OK)
        return NULL;
    return evt_buffer_extend(ctx, values, count * width);
}

static evtok_status add_events(evt_context *ctx, const evt_row_writer *self, evt_rows *rows) {
    size_t count = EVT_N_ITEMS(self->members);
    int32_t *types = extend(ctx, rows, EVT_FEATURES_TYPES, count);
    double *times = extend(ctx, rows, EVT_FEATURES_TIMES, count);
    int64_t *seqs = extend(ctx, rows, EVT_FEATURES_SEQ, count);
    int64_t *indices = extend(ctx, rows, EVT_FEATURES_INDEX, count);
    int64_t *causes = extend(ctx, rows, EVT_FEATURES_CAUSE, count);
    if (!types || !times || !seqs || !indices || !causes) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        evt_coded_event *event = self->members.data[i];
        __builtin_prefetch(evt_event_fields(event));
        types[i] = event->type;
        times[i] = event->seconds;
        seqs[i] = event->seq;
        indices[i] = event->index;
        causes[i] = event->cause;
        evt_place_event(event, self->to.split, self->codes[0] >= 0);
    }
    return EVTOK_OK;
}

EVT_SPECIALIZED void copy_entries(int32_t *fields, void *values, const evt_row_writer *self,
                                  evt_feature_group group, bool narrow) {
    /* No branch could predict how many entries an event has. The next overwrites any surplus. */
    for (size_t i = 0, at = 0, count = EVT_N_ITEMS(self->members); i < count; i++) {
        const evt_coded_event *event = self->members.data[i];
        const int32_t *own_fields = evt_event_fields(event);
        size_t from = event->bounds[group], to = at;
        at += event->bounds[group + 1] - from;
        do {
            memcpy(fields + to, own_fields + from, EVT_COPIED_ENTRIES * sizeof *fields);
            uint64_t copied[EVT_COPIED_ENTRIES];
            memcpy(copied, event->values + from, sizeof copied);
            for (size_t j = 0; narrow && j < EVT_COPIED_ENTRIES; j++)
                ((int32_t *)values)[to + j] = (int32_t)copied[j];
            if (!narrow) memcpy((uint64_t *)values + to, copied, sizeof copied);
            from += EVT_COPIED_ENTRIES;
        } while ((to += EVT_COPIED_ENTRIES) < at);
    }
}

static evtok_status add_group(evt_context *ctx, evt_row_writer *self, evt_rows *rows,
                              evt_feature_group group) {
    evt_coded_event *const *member = self->members.data;
    int64_t *offset =
        extend(ctx, rows, evt_offsets_column(group), EVT_N_ITEMS(self->members) + self->count);
    if (!offset) return EVTOK_NO_MEMORY;
    size_t total = 0;
    for (size_t i = 0; i < self->count; i++) {
        int64_t size = *offset++ = 0;
        for (evt_coded_event *const *end = member + self->lengths[i]; member < end; member++)
            *offset++ = size += (*member)->bounds[group + 1] - (*member)->bounds[group];
        total += (size_t)(self->sizes[group][i] = size);
    }
    int32_t *fields = extend(ctx, rows, evt_fields_column(group), total);
    void *values = extend(ctx, rows, evt_values_column(group), total);
    if (!fields || !values) return EVTOK_NO_MEMORY;
    if (group == EVT_CATEGORIES) {
        copy_entries(fields, values, self, group, true);
    } else {
        copy_entries(fields, values, self, group, false);
    }
    return EVTOK_OK;
}

evtok_status evt_row_writer_flush(evt_context *ctx, evt_row_writer *self) {
    if (self->count == 0) return EVTOK_OK;
    evt_encoded *encoded;
    EVT_TRY(evt_check_cancel(ctx));
    EVT_TRY(self->writer->rows_for(ctx, self->writer, &encoded, self->to));
    evt_rows *rows = &encoded->rows;
    for (size_t i = 0; i < self->count; i++)
        EVT_TRY(evt_values_add_string(ctx, &rows->columns[EVT_FEATURES_RUN], self->to.run));
    EVT_TRY(evt_buffer_append(ctx, &rows->columns[EVT_FEATURES_CODE].values, self->codes,
                              self->count * sizeof *self->codes));
    EVT_TRY(add_events(ctx, self, rows));
    evt_history_sizes sizes = {self->lengths, self->lengths, {NULL}};
    for (evt_feature_group group = 0; group < EVT_FEATURE_GROUPS; group++) {
        EVT_TRY(add_group(ctx, self, rows, group));
        sizes.groups[group] = self->sizes[group];
    }
    EVT_TRY(evt_add_histories(ctx, rows, self->histories, self->count, &sizes));
    self->count = self->members.bytes.size = 0;
    return EVTOK_OK;
}

evtok_status evt_write_history(evt_context *ctx, evt_row_writer *self, evt_coded_event ***events,
                               size_t length, evt_str id, int64_t code) {
    if (EVT_N_ITEMS(self->members) >= EVT_WRITTEN_AT_ONCE) EVT_TRY(evt_row_writer_flush(ctx, self));
    self->histories[self->count].entity.text = id;
    self->codes[self->count] = code;
    self->lengths[self->count++] = (int64_t)length;
    *events = EVT_EXTEND(ctx, self->members, length);
    return *events ? EVTOK_OK : EVTOK_NO_MEMORY;
}

evtok_status evt_write_chunk(evt_context *ctx, evt_row_writer *self, evt_coded_event ***events,
                             size_t length, size_t number) {
    EVT_TRY(evt_row_writer_flush(ctx, self)); /* The chunk before still has the room for an id. */
    return evt_write_history(ctx, self, events, length, evt_chunk_id(number, &self->chunk_id), -1);
}
