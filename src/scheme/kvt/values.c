/* Cells to value ids, a column at a time. */
#include "scheme/kvt/values.h"

#include <math.h>

#include "stats/quantile.h"

/* Few enough that their ids stay in the first level of cache while each field is filled in. */
#define ROWS_AT_ONCE 512

/* One field of some rows, and where its ids go: `stride` apart, from `ids`. */
typedef struct {
    const evt_block *block;
    size_t first, count;
    int32_t *ids;
    size_t stride;
    evt_field_counts *counts;
} column;

static void encode_category(const evt_kvt_model *model, const evt_kvt_step *step, column out) {
    const uint32_t *codes = (const uint32_t *)out.block->columns[step->column] + out.first;
    const int32_t *ids_by_code = step->ids_by_code;
    int64_t missing = 0, unknown = 0;
    for (size_t i = 0; i < out.count; i++)
        missing += codes[i] == EVT_CODE_MISSING;
    for (size_t i = 0; i < out.count; i++) {
        int32_t id = ids_by_code[codes[i]];
        out.ids[i * out.stride] = id;
        unknown += id == EVT_KVT_UNK;
    }
    for (size_t i = 0; model->n_hashes > 0 && i < out.count; i++)
        unknown += evt_kvt_is_hash(model, out.ids[i * out.stride]);
    out.counts->missing += missing;
    out.counts->unknown += unknown - (ids_by_code[EVT_CODE_MISSING] == EVT_KVT_UNK ? missing : 0);
}

/* These cells have been counted as unknown, for lack of a code. */
static void encode_carried(const evt_kvt_model *model, const evt_kvt_step *step, column out) {
    const evt_str *texts = (const evt_str *)out.block->columns[step->slot->carried] + out.first;
    for (size_t i = 0; i < out.count; i++) {
        if (texts[i].size == 0) continue;
        out.ids[i * out.stride] = evt_kvt_cell_id(model, texts[i]);
        out.counts->unknown -= !evt_kvt_is_unknown(model, out.ids[i * out.stride]);
    }
}

static const double *numbers_of(const evt_kvt_step *step, column out) {
    return (const double *)out.block->columns[step->column] + out.first;
}

static void encode_number(const evt_kvt_model *model, const evt_kvt_step *step, column out) {
    const double *values = numbers_of(step, out), *cuts = step->cuts;
    double magnitudes[ROWS_AT_ONCE];
    uint32_t below[ROWS_AT_ONCE];
    if (out.count == 0) return;
    if (step->kind == EVT_KVT_MAGNITUDE) {
        for (size_t i = 0; i < out.count; i++)
            magnitudes[i] = fabs(values[i]);
        values = magnitudes;
    }
    evt_count_below(below, values, out.count, cuts, cuts ? model->num_buckets - 1 : 0);

    int32_t first_bucket = model->first_bucket;
    int64_t missing = 0, zeros = 0;
    for (size_t i = 0; i < out.count; i++) {
        int32_t id = cuts ? evt_kvt_id_by_rank(first_bucket, below[i]) : EVT_KVT_UNK;
        if (!evt_kvt_is_ranked(values[i])) {
            id = evt_kvt_unranked_id(first_bucket, values[i]);
            zeros += values[i] == 0;
            missing += values[i] != 0;
        }
        out.ids[i * out.stride] = id;
    }
    out.counts->missing += missing;
    if (!cuts) out.counts->unknown += (int64_t)out.count - missing - zeros;
}

static void encode_grouped(const evt_kvt_model *model, const evt_kvt_step *step, column out) {
    const uint32_t *groups =
        (const uint32_t *)out.block->columns[step->slot->by->column] + out.first;
    const double *values = numbers_of(step, out);
    /* Each group's cuts lie elsewhere. They arrive while the key's own cuts are searched. */
    evt_sorted cuts[ROWS_AT_ONCE];
    for (size_t i = 0; i < out.count; i++) {
        cuts[i] = step->cuts_by_code[groups[i]];
        if (cuts[i].values) __builtin_prefetch(cuts[i].values + cuts[i].count / 2, 0, 2);
    }
    encode_number(model, step, out);
    for (size_t i = 0; i < out.count; i++) {
        if (!cuts[i].values || !evt_kvt_is_ranked(values[i])) continue;
        double value = step->kind == EVT_KVT_MAGNITUDE ? fabs(values[i]) : values[i];
        out.ids[i * out.stride] = evt_kvt_id_in_group(
            model->first_bucket, model->num_buckets, evt_rank_below(cuts[i], value), cuts[i].count);
        out.counts->unknown -= !step->cuts;
    }
}

static void encode_sign(const evt_kvt_encoder *self, const evt_kvt_step *step, column out) {
    const double *values = numbers_of(step, out);
    int64_t missing = 0;
    for (size_t i = 0; i < out.count; i++) {
        evt_sign sign = evt_sign_of(values[i]);
        out.ids[i * out.stride] = self->signs[sign];
        missing += sign == EVT_NO_SIGN;
    }
    out.counts->missing += missing;
}

static void encode_text(const evt_kvt_model *model, const evt_kvt_step *step, column out) {
    const evt_str *texts = (const evt_str *)out.block->columns[step->column] + out.first;
    for (size_t i = 0; i < out.count; i++) {
        out.counts->missing += texts[i].size == 0;
        if (step->kind != EVT_KVT_SHORT_TEXT) continue;
        evt_str text = texts[i].data ? texts[i] : evt_str_of("");
        int32_t id = step->listed ? evt_kvt_cell_id(model, text) : EVT_KVT_UNK;
        out.ids[i * out.stride] = id;
        out.counts->unknown += text.size > 0 && evt_kvt_is_unknown(model, id);
    }
}

static void encode_without_text(const evt_kvt_encoder *self, const evt_kvt_step *step, column out) {
    if (step->kind == EVT_KVT_CATEGORY) {
        encode_category(self->model, step, out);
    } else if (step->kind == EVT_KVT_SIGN) {
        encode_sign(self, step, out);
    } else if (step->cuts_by_code) {
        encode_grouped(self->model, step, out);
    } else {
        encode_number(self->model, step, out);
    }
}

static bool is_carried(const evt_kvt_step *step, const evt_block *block) {
    return step->kind == EVT_KVT_CATEGORY && step->slot->carried > 0 &&
           evt_block_has_column(block, step->slot->carried);
}

/* A device has done all but the texts already. */
static void encode_column(const evt_kvt_worker *worker, const evt_kvt_step *step, column out) {
    out.counts->cells += (int64_t)out.count;
    if (evt_purpose_is_text(step->slot->purpose)) {
        encode_text(worker->encoder->model, step, out);
        return;
    }
    if (!worker->device) encode_without_text(worker->encoder, step, out);
    if (is_carried(step, out.block)) encode_carried(worker->encoder->model, step, out);
}

static void add_device_counts(const evt_kvt_worker *worker, const evt_kvt_program *program,
                              const evt_device_counts *counts, size_t cells) {
    for (size_t s = 0; s < program->n_steps; s++) {
        evt_field_counts *total = evt_kvt_counts_of(worker, &program->steps[s]);
        total->cells += (int64_t)cells;
        total->missing += counts[s].missing;
        total->unknown += counts[s].unknown;
    }
}

bool evt_kvt_can_keep_values(const evt_kvt_worker *worker, const evt_block *block) {
    if (!worker->device || !worker->device->kept) return false;
    const evt_kvt_program *program = &worker->encoder->programs[block->shape->source];
    for (const evt_kvt_step *step = program->steps; step < program->steps + program->n_steps;
         step++) {
        if (evt_purpose_is_text(step->slot->purpose) || is_carried(step, block)) return false;
    }
    return true;
}

evtok_status evt_kvt_keep_values(evt_context *ctx, evt_rows *rows, const evt_kvt_worker *worker,
                                 evt_row first, size_t count) {
    const evt_device_counts *counts;
    EVT_TRY(evt_device_keep(ctx, worker->device, &counts, first, count, rows, EVT_KVT_TIMES,
                            EVT_KVT_VAL_IDS));
    add_device_counts(worker, &worker->encoder->programs[evt_row_source(&first)], counts, count);
    return EVTOK_OK;
}

evtok_status evt_kvt_encode_values(evt_context *ctx, int32_t *ids, const evt_kvt_worker *worker,
                                   evt_row first, size_t count) {
    const evt_kvt_program *program = &worker->encoder->programs[evt_row_source(&first)];
    if (worker->device && program->n_steps > 0) {
        const evt_device_counts *counts;
        EVT_TRY(evt_device_tokenize(ctx, worker->device, &counts, first, count, ids));
        add_device_counts(worker, program, counts, 0); /* The cells are counted below. */
    }
    size_t width = program->n_steps;
    for (size_t done = 0; done < count; done += ROWS_AT_ONCE) {
        for (size_t s = 0; s < width; s++) {
            const evt_kvt_step *step = &program->steps[s];
            column out = {first.block,
                          first.index + done,
                          evt_min(ROWS_AT_ONCE, count - done),
                          ids + done * width + s,
                          width,
                          evt_kvt_counts_of(worker, step)};
            encode_column(worker, step, out);
        }
    }
    return EVTOK_OK;
}
