/* Windows of histories as a batch, with the next event's type and gap as each one's targets. */
#include "scheme/features/features.h"

/* The columns from the types to the causes have an entry for each event. */
#define FIRST_COLUMN EVT_FEATURES_TYPES
#define END_OF_EVENTS EVT_FEATURES_GROUPS

typedef struct {
    evt_filling *batch;
    evt_schema schema;
    evt_lines lines;
    int64_t *arrays[EVT_MAX_FIELDS]; /* By column. Doubles are moved as their bits. */
    size_t sizes[EVT_FEATURE_GROUPS];
    int64_t *targets, *timestamps;
    double *gaps;
} filler;

static evt_outline outline_of(const evtok_tokenizer *tokenizer, const evt_rows *rows, size_t row) {
    (void)tokenizer;
    evt_outline out = {0};
    out.seconds = evt_rows_cell(rows, EVT_FEATURES_TIMES, row, &out.n_events);
    return out;
}

static const void *cell_of(const evt_sample *sample, size_t column) {
    size_t count;
    return evt_rows_cell(sample->rows, column, sample->window.row, &count);
}

/* Entries `first` on of a sample's column, widened to eight bytes. */
static void copy_entries(int64_t *to, const evt_sample *sample, size_t column, size_t first,
                         size_t count) {
    const void *from = cell_of(sample, column);
    if (sample->rows->schema->fields[column].type != EVT_INT32) {
        if (count > 0) memcpy(to, (const int64_t *)from + first, count * sizeof *to);
        return;
    }
    for (size_t i = 0; i < count; i++)
        to[i] = ((const int32_t *)from)[first + i];
}

static void declare_column(filler *self, size_t column, evt_dimensions shape) {
    const evt_field *field = &self->schema.fields[column];
    evt_tensor_declare(self->batch->tensors, (void *)&self->arrays[column], field->name,
                       field->type == EVT_FLOAT64 ? EVTOK_FLOAT64 : EVTOK_INT64, shape);
}

static void declare_group(filler *self, evt_feature_group group) {
    size_t total = 0;
    for (size_t i = 0; i < self->batch->n_samples; i++) {
        const evt_sample *sample = &self->batch->samples[i];
        const int64_t *offsets = cell_of(sample, evt_offsets_column(group));
        total += (size_t)(offsets[sample->window.end] - offsets[sample->window.first]);
    }
    self->sizes[group] = evt_padded_size(self->batch, total);
    declare_column(self, evt_offsets_column(group), evt_vector_of(self->lines.size + 1));
    declare_column(self, evt_fields_column(group), evt_vector_of(self->sizes[group]));
    declare_column(self, evt_values_column(group), evt_vector_of(self->sizes[group]));
}

static evtok_status declare(evt_context *ctx, filler *self) {
    evt_filling *batch = self->batch;
    for (size_t i = 0; i < batch->n_samples; i++)
        batch->samples[i].size = batch->samples[i].window.end - batch->samples[i].window.first;
    EVT_TRY(evt_lines_declare(ctx, &self->lines, batch));
    for (size_t column = FIRST_COLUMN; column < END_OF_EVENTS; column++)
        declare_column(self, column, self->lines.shape);
    for (evt_feature_group group = 0; group < EVT_FEATURE_GROUPS; group++)
        declare_group(self, group);
    if (batch->event_timestamps)
        evt_tensor_declare(batch->tensors, (void *)&self->timestamps, "event_timestamps",
                           EVTOK_INT64, self->lines.shape);
    if (batch->targets == EVTOK_TARGETS_NEXT) {
        evt_tensor_declare(batch->tensors, (void *)&self->targets, "targets", EVTOK_INT64,
                           self->lines.shape);
        evt_tensor_declare(batch->tensors, (void *)&self->gaps, "target_gaps", EVTOK_FLOAT64,
                           self->lines.shape);
    }
    return evt_tensors_allocate(ctx, batch->tensors);
}

static void pad(const filler *self, int64_t *array, int64_t value) {
    for (size_t i = 0; i <= self->batch->n_samples; i++) {
        for (size_t at = evt_gap_start(self->batch, i),
                    end = evt_gap_end(&self->lines, self->batch, i);
             at < end; at++)
            array[at] = value;
    }
}

static void fill_column(const filler *self, size_t column) {
    pad(self, self->arrays[column], column >= EVT_FEATURES_SEQ ? -1 : 0);
    for (size_t i = 0; i < self->batch->n_samples; i++) {
        const evt_sample *sample = &self->batch->samples[i];
        copy_entries(self->arrays[column] + sample->start, sample, column, sample->window.first,
                     sample->size);
    }
}

/* The offsets run over all places of the batch. Padding has no entries. */
static void fill_group(const filler *self, evt_feature_group group) {
    int64_t *offsets = self->arrays[evt_offsets_column(group)], total = 0;
    int64_t *fields = self->arrays[evt_fields_column(group)],
            *values = self->arrays[evt_values_column(group)];
    size_t at = 0;
    for (size_t i = 0; i < self->batch->n_samples; i++) {
        const evt_sample *sample = &self->batch->samples[i];
        const int64_t *own =
            (const int64_t *)cell_of(sample, evt_offsets_column(group)) + sample->window.first;
        for (; at < sample->start; at++)
            offsets[at] = total;
        for (size_t event = 0; event < sample->size; event++)
            offsets[at++] = total + own[event] - own[0];
        size_t count = (size_t)(own[sample->size] - own[0]);
        copy_entries(fields + total, sample, evt_fields_column(group), (size_t)own[0], count);
        copy_entries(values + total, sample, evt_values_column(group), (size_t)own[0], count);
        total += (int64_t)count;
    }
    for (; at <= self->lines.size; at++)
        offsets[at] = total;
    memset(fields + total, 0, (self->sizes[group] - (size_t)total) * sizeof *fields);
    memset(values + total, 0, (self->sizes[group] - (size_t)total) * sizeof *values);
}

static void fill_targets(const filler *self) {
    pad(self, self->targets, EVT_NO_TARGET);
    memset(self->gaps, 0, self->lines.size * sizeof *self->gaps);
    for (size_t i = 0; i < self->batch->n_samples; i++) {
        const evt_sample *sample = &self->batch->samples[i];
        if (sample->size == 0) continue;
        const double *times =
            (const double *)cell_of(sample, EVT_FEATURES_TIMES) + sample->window.first;
        copy_entries(self->targets + sample->start, sample, EVT_FEATURES_TYPES,
                     sample->window.first + 1, sample->size - 1);
        self->targets[sample->start + sample->size - 1] = EVT_NO_TARGET;
        for (size_t event = 0; event + 1 < sample->size; event++)
            self->gaps[sample->start + event] = times[event + 1] - times[event];
        self->batch->n_targets += (int64_t)sample->size - 1;
    }
}

static void fill_times(const filler *self) {
    if (self->timestamps) pad(self, self->timestamps, EVTOK_NO_TIME);
    for (size_t i = 0; i < self->batch->n_samples; i++) {
        evt_sample *sample = &self->batch->samples[i];
        evt_outline outline = outline_of(NULL, sample->rows, sample->window.row);
        sample->last_event_time =
            evt_last_event_time(&outline, sample->window.first, sample->window.end);
        for (size_t at = 0; self->timestamps && at < sample->size; at++)
            self->timestamps[sample->start + at] =
                evt_event_time(&outline, sample->window.first + at);
    }
}

static evtok_status fill(evt_context *ctx, const evtok_tokenizer *tokenizer, evt_filling *batch) {
    filler self = {.batch = batch};
    evt_tokenizer_schema(tokenizer, EVT_ID_STRING, &self.schema);
    EVT_TRY(declare(ctx, &self));
    evt_lines_fill(&self.lines, batch);
    for (size_t column = FIRST_COLUMN; column < END_OF_EVENTS; column++)
        fill_column(&self, column);
    for (evt_feature_group group = 0; group < EVT_FEATURE_GROUPS; group++)
        fill_group(&self, group);
    fill_times(&self);
    if (self.targets) fill_targets(&self);
    return EVTOK_OK;
}

const evt_sampling evt_features_sampling = {
    .targets = EVTOK_TARGETS_NEXT,
    .has_lines = true,
    .token_columns = ~((1U << EVT_FEATURES_TYPES) - 1) & ~(1U << EVT_FEATURES_TIMES),
    .outline = outline_of,
    .fill = fill,
};
