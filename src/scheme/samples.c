#include "scheme/samples.h"

#include <math.h>

size_t evt_events_size(const evt_outline *outline, size_t first, size_t end, uint32_t limit) {
    if (limit == EVT_NO_LIMIT)
        return evt_event_start(outline, end) - evt_event_start(outline, first);
    size_t size = 0;
    for (size_t event = first; event < end; event++)
        size +=
            evt_min(evt_event_start(outline, event + 1) - evt_event_start(outline, event), limit);
    return size;
}

int64_t evt_event_time(const evt_outline *outline, size_t event) {
    if (outline->times) return outline->times[event];
    /* Seconds may be any number, and the difference of two times must still fit. */
    return (int64_t)fmax(fmin(round(outline->seconds[event] * EVT_SECOND), 0x1p61), -0x1p61);
}

int64_t evt_last_event_time(const evt_outline *outline, size_t first, size_t end) {
    while (outline->framed && end > first &&
           evt_event_start(outline, end - 1) == evt_event_start(outline, end))
        end--;
    return end > first ? evt_event_time(outline, end - 1) : EVT_NO_TIME;
}

static size_t count_below(const uint32_t *ranks, size_t count, uint64_t bound) {
    size_t below = 0;
    for (size_t i = 0; i < count; i++)
        below += ranks[i] < bound;
    return below;
}

void evt_keep_lowest(uint32_t *ranks, size_t count, size_t limit) {
    uint64_t fitting = 0, too_many = 1;
    for (size_t i = 0; i < count; i++)
        too_many = ranks[i] >= too_many ? (uint64_t)ranks[i] + 1 : too_many;
    while (fitting + 1 < too_many) {
        uint64_t middle = (fitting + too_many) / 2;
        *(count_below(ranks, count, middle) <= limit ? &fitting : &too_many) = middle;
    }
    size_t spare = limit - count_below(ranks, count, fitting);
    for (size_t i = 0; i < count; i++) {
        bool tied = ranks[i] == fitting && spare > 0;
        spare -= tied;
        ranks[i] = ranks[i] < fitting || tied;
    }
}

static void move_to_line_ends(evt_filling *batch, size_t length) {
    for (size_t i = batch->n_samples, end = SIZE_MAX; i-- > 0;) {
        evt_sample *sample = &batch->samples[i];
        end = sample->start = evt_min(end, (sample->line + 1) * length) - sample->size;
    }
}

evtok_status evt_lines_declare(evt_context *ctx, evt_lines *out, evt_filling *batch) {
    size_t length = evt_max(batch->length, 1);
    for (size_t i = 0; batch->length == 0 && i < batch->n_samples; i++)
        length = evt_max(length, batch->samples[i].size);
    if (length > INT32_MAX / batch->n_lines) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "a batch would have over 2^31 tokens; set `max_length`");
    }
    for (size_t i = 0; i < batch->n_samples; i++) {
        evt_sample *sample = &batch->samples[i];
        sample->start = evt_max(evt_gap_start(batch, i), sample->line * length);
        if (sample->start + sample->size <= (sample->line + 1) * length) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID, "a shard has changed while it was being read");
    }
    if (batch->pads_left) move_to_line_ends(batch, length);
    *out = (evt_lines){evt_matrix_of(batch->n_lines, length), .size = batch->n_lines * length};
    /* A model that is given an `attention_mask` lets all tokens under it attend to each other. */
    evt_tensor_declare(batch->tensors, (void *)&out->mask,
                       batch->packed ? "token_mask" : "attention_mask", EVTOK_BOOL, out->shape);
    evt_tensor_declare(batch->tensors, (void *)&out->positions, "position_ids", EVTOK_INT64,
                       out->shape);
    evt_tensor_declare(batch->tensors, (void *)&out->segments, "segment_ids", EVTOK_INT32,
                       out->shape);
    return EVTOK_OK;
}

void evt_lines_fill(const evt_lines *lines, const evt_filling *batch) {
    for (size_t i = 0; i <= batch->n_samples; i++) {
        size_t start = evt_gap_start(batch, i), size = evt_gap_end(lines, batch, i) - start;
        memset(lines->mask + start, 0, size * sizeof *lines->mask);
        memset(lines->positions + start, 0, size * sizeof *lines->positions);
        memset(lines->segments + start, 0, size * sizeof *lines->segments);
    }
    for (size_t i = 0; i < batch->n_samples; i++) {
        size_t start = batch->samples[i].start, size = batch->samples[i].size;
        int64_t *positions = lines->positions + start;
        int32_t *segments = lines->segments + start;
        memset(lines->mask + start, true, size);
        for (size_t at = 0; at < size; at++) {
            positions[at] = (int64_t)at;
            segments[at] = (int32_t)i + 1;
        }
    }
}
