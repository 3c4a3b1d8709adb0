#include "pipeline/cluster/shares.h"

#include "read/inspect/survey.h"

#define SMALLEST_STRETCH (64 * EVT_KIB)

/* ---- Cutting large text files ---- */

typedef struct {
    const evt_file_set *file_set;
    uint64_t stretch_size;
    EVT_BUFFER_OF(evt_survey) surveys;
} cutter;

/* 0 for a file that is not cut. */
static size_t count_stretches(const cutter *self, const evt_file *file) {
    size_t count = ((uint64_t)file->size + self->stretch_size / 2) / self->stretch_size;
    return count > 1 && !evt_file_is_empty(file) && evt_can_survey(file) ? count : 0;
}

static evtok_status assign_surveys(evt_context *ctx, void *state, evt_catalog *tasks) {
    (void)ctx;
    const cutter *self = state;
    for (size_t i = 0; i < self->file_set->n_files; i++) {
        const evt_file *file = &self->file_set->files[i];
        for (size_t index = 0, count = count_stretches(self, file); index < count; index++) {
            evt_serializer *out = evt_catalog_add(tasks);
            evt_inspected_save(out, file);
            evt_serialize_number(out, index);
            evt_serialize_number(out, count);
        }
    }
    return EVTOK_OK;
}

evtok_status evt_run_survey(evt_context *ctx, evt_serializer *notes, evt_inputs *inputs,
                            evt_deserializer *assignment) {
    uint64_t index, count;
    EVT_TRY(evt_file_set_take_files(ctx, &inputs->file_set, &inputs->layouts, 1, assignment));
    EVT_TRY(evt_deserialize_number(ctx, assignment, &index));
    EVT_TRY(evt_deserialize_number(ctx, assignment, &count));
    if (index >= count) return evt_deserializer_refuse(ctx, assignment);
    evt_survey survey;
    EVT_TRY(evt_survey_stretch(ctx, &survey, inputs->file_set.files, index, count));
    evt_serialize(notes, &survey, sizeof survey);
    return EVTOK_OK;
}

static evtok_status take_survey(evt_context *ctx, void *state, evt_deserializer *in) {
    evt_survey *survey = EVT_EXTEND(ctx, ((cutter *)state)->surveys, 1);
    return survey ? evt_deserialize(ctx, in, survey, sizeof *survey) : EVTOK_NO_MEMORY;
}

static evtok_status add_spans(evt_context *ctx, evt_shares *shares, const evt_file *file,
                              const evt_survey *surveys, size_t count) {
    evt_text_span *spans = evt_arena_alloc(ctx, &shares->arena, count, sizeof *spans);
    if (!spans) return EVTOK_NO_MEMORY;
    count = evt_survey_spans(spans, file, surveys, count);
    for (size_t i = 0; i < count; i++) {
        evt_sized_part part = {{file, .span = &spans[i]}, .size = spans[i].size};
        EVT_TRY(EVT_APPEND(ctx, shares->parts, part));
    }
    return count > 0 ? EVTOK_OK : evt_list_parts(ctx, &shares->parts, file);
}

static evtok_status list_parts(evt_context *ctx, evt_shares *shares, cutter *self,
                               evt_dispatch *dispatch) {
    const evt_file *files = self->file_set->files;
    size_t n_surveys = 0;
    for (size_t i = 0; i < self->file_set->n_files; i++)
        n_surveys += count_stretches(self, &files[i]);
    if (n_surveys > 0) {
        EVT_TRY(evt_dispatch_round(ctx, dispatch, EVT_ROUND_SURVEY, assign_surveys, self));
        EVT_TRY(evt_dispatch_collect(ctx, dispatch, take_survey, self));
    }
    for (size_t i = 0, first = 0; i < self->file_set->n_files; i++) {
        size_t count = count_stretches(self, &files[i]);
        EVT_TRY(count > 0 ? add_spans(ctx, shares, &files[i], self->surveys.data + first, count)
                          : evt_list_parts(ctx, &shares->parts, &files[i]));
        first += count;
    }
    return EVTOK_OK;
}

/* ---- Sharing ---- */

static uint64_t weight_of(const evt_sized_part *part) {
    return (uint64_t)part->size / EVT_KIB + 1;
}

/* Of `n_tasks` equal shares of the bytes, a part goes to the one in which its middle lies. Shares
 * that get none are left out. */
static evtok_status divide(evt_context *ctx, evt_shares *shares, size_t n_tasks) {
    size_t count = EVT_N_ITEMS(shares->parts);
    uint64_t total = 0, before = 0, last_share = 0;
    for (size_t i = 0; i < count; i++)
        total += weight_of(shares->parts.data + i);
    for (size_t i = 0; i < count; i++) {
        uint64_t weight = weight_of(shares->parts.data + i);
        uint64_t share = (before + weight / 2) * n_tasks / evt_max(total, 1);
        if (i > 0 && share != last_share) EVT_TRY(EVT_APPEND(ctx, shares->ends, i));
        before += weight;
        last_share = share;
    }
    return EVT_APPEND(ctx, shares->ends, count);
}

evtok_status evt_shares_make(evt_context *ctx, evt_shares *shares, evt_dispatch *dispatch) {
    size_t n_tasks = (size_t)dispatch->cluster.n_tasks;
    cutter self = {.file_set = &dispatch->build->inputs.file_set};
    for (size_t i = 0; i < self.file_set->n_files; i++)
        shares->size += (uint64_t)self.file_set->files[i].size;
    self.stretch_size = evt_max(shares->size / n_tasks, SMALLEST_STRETCH);
    evtok_status status = list_parts(ctx, shares, &self, dispatch);
    evt_buffer_free(&self.surveys.bytes);
    return status == EVTOK_OK ? divide(ctx, shares, n_tasks) : status;
}

void evt_shares_free(evt_shares *shares) {
    evt_buffer_free(&shares->parts.bytes);
    evt_buffer_free(&shares->ends.bytes);
    evt_arena_free(&shares->arena);
}

/* ---- One share ---- */

void evt_share_save(evt_serializer *out, const evt_shares *shares, size_t task) {
    const evt_sized_part *parts = shares->parts.data;
    size_t first = task > 0 ? shares->ends.data[task - 1] : 0, end = shares->ends.data[task];
    size_t n_files =
        first < end ? (size_t)(parts[end - 1].part.file - parts[first].part.file) + 1 : 0;
    evt_serialize_number(out, n_files);
    for (size_t i = 0; i < n_files; i++)
        evt_inspected_save(out, parts[first].part.file + i);
    evt_serialize_number(out, end - first);
    for (size_t i = first; i < end; i++) {
        evt_serialize_number(out, (uint64_t)(parts[i].part.file - parts[first].part.file));
        evt_serialize(out, &parts[i], sizeof parts[i]);
        if (parts[i].part.span) evt_serialize(out, parts[i].part.span, sizeof(evt_text_span));
    }
}

static evtok_status take_part(evt_context *ctx, evt_shares *share, const evt_file_set *file_set,
                              evt_deserializer *in) {
    uint64_t file;
    evt_sized_part *sized = EVT_EXTEND(ctx, share->parts, 1);
    if (!sized) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_deserialize_number(ctx, in, &file));
    EVT_TRY(evt_deserialize(ctx, in, sized, sizeof *sized));
    if (file >= file_set->n_files) return evt_deserializer_refuse(ctx, in);
    sized->part.file = &file_set->files[file];
    if (!sized->part.span) return EVTOK_OK;
    evt_text_span *span = evt_arena_alloc(ctx, &share->arena, 1, sizeof *span);
    sized->part.span = span;
    return span ? evt_deserialize(ctx, in, span, sizeof *span) : EVTOK_NO_MEMORY;
}

evtok_status evt_share_take(evt_context *ctx, evt_shares *share, evt_inputs *inputs,
                            evt_deserializer *in) {
    uint64_t count;
    EVT_TRY(evt_deserialize_number(ctx, in, &count));
    EVT_TRY(evt_file_set_take_files(ctx, &inputs->file_set, &inputs->layouts, count, in));
    EVT_TRY(evt_deserialize_number(ctx, in, &count));
    for (; count > 0; count--)
        EVT_TRY(take_part(ctx, share, &inputs->file_set, in));
    return EVTOK_OK;
}
