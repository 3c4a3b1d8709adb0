#include "loader/label_table.h"

#include <inttypes.h>

#include "arrow/access.h"
#include "arrow/stream.h"
#include "read/cells/values.h"
#include "read/plan/key.h"
#include "text/number.h"
#include "text/time_probe.h"

/* The first columns. A table of `entities` has no times. */
enum { ENTITIES, TIMES };

typedef struct {
    evtok_sampler *sampler;
    evt_label_keys *out;
    const char *name; /* Of the table, for messages. */

    struct ArrowSchema layout;
    struct ArrowArray batch;
    evt_arena arena;
    evt_normalizer normalizer;
    evt_vector cells;
    evt_cell_states verdicts;
    evt_time_probe numbers; /* Probes the times that are numbers. */
    evt_str row_keys[EVT_VECTOR];
    evt_moment times[EVT_VECTOR];
} reader;

static int32_t runs_column(const reader *self) {
    return self->sampler->labelled ? TIMES + 1 : ENTITIES + 1;
}

static evtok_status fetch(evt_context *ctx, reader *self, int32_t column, int64_t start,
                          size_t count) {
    evt_access access;
    int64_t positions[EVT_VECTOR];
    for (size_t i = 0; i < count; i++)
        positions[i] = start + (int64_t)i;
    const struct ArrowArray *flat = NULL;
    if (evt_access_column(&access, &self->layout, column, "") && access.type.kind != EVT_KIND_OTHER)
        flat = evt_access_follow(&access, &self->batch, positions, count);
    if (!flat)
        return EVT_FAIL(ctx, EVTOK_USAGE, "column '%s' of %s must hold single values",
                        self->layout.children[column]->name, self->name);
    evt_vector_gather(&self->cells, access.type, flat, positions, count);
    return EVTOK_OK;
}

static evtok_status check_cells(evt_context *ctx, const reader *self, int32_t column, size_t count,
                                const char *wanted) {
    for (size_t i = 0; i < count; i++) {
        if (self->verdicts.of[i] == EVT_GOOD) continue;
        char room[EVT_DECIMAL_SIZE];
        if (self->verdicts.of[i] == EVT_MISSING) {
            evt_set_error(ctx, "the cell is missing, and must be");
        } else {
            evt_str cell = self->cells.type.kind == EVT_KIND_TEXT
                               ? self->cells.texts[i]
                               : evt_vector_spell_cell(room, &self->cells, i);
            evt_set_error(ctx, "'%.*s' is not", evt_str_shown(cell), cell.data);
        }
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "%s, row %" PRId64
                        " (from 0), column '%s': %s %s; correct it, or drop the row",
                        self->name, self->sampler->n_labels + (int64_t)i,
                        self->layout.children[column]->name, ctx->error.message, wanted);
    }
    return EVTOK_OK;
}

static evtok_status extend_keys(evt_context *ctx, reader *self, int32_t column, int64_t start,
                                size_t count) {
    evt_entity entities[EVT_VECTOR];
    EVT_TRY(fetch(ctx, self, column, start, count));
    bool normalize = self->sampler->dataset->tokenizer->spec->normalize;
    if (normalize) EVT_TRY(evt_normalize_cells(ctx, &self->normalizer, &self->cells, &self->arena));
    EVT_TRY(evt_to_entities(ctx, entities, &self->verdicts, &self->cells, &self->arena));
    if (normalize) evt_check_text_ids(entities, &self->verdicts, count);
    EVT_TRY(check_cells(ctx, self, column, count, "an exact id"));
    for (size_t i = 0; i < count; i++)
        EVT_TRY(evt_key_extend(ctx, &self->row_keys[i], entities[i], &self->arena));
    return EVTOK_OK;
}

static void probe_numbers(reader *self) {
    evt_kind kind = self->cells.type.kind;
    if (kind < EVT_KIND_INT || kind > EVT_KIND_DECIMAL) return;
    for (size_t i = 0; i < self->cells.count && !evt_time_probe_done(&self->numbers); i++) {
        char room[EVT_DECIMAL_SIZE];
        evt_time_probe_add(&self->numbers, evt_vector_spell_cell(room, &self->cells, i));
    }
}

/* Refuse numbers that may not be Unix seconds. Read as seconds, a date such as 20240601 is in 1970,
 * and its sample would silently have no events. */
static evtok_status check_numbers(evt_context *ctx, const reader *self) {
    evt_time_format format;
    if (self->numbers.cells == 0) return EVTOK_OK;
    if (evt_time_probe_settle(ctx, &format, &self->numbers) == EVTOK_OK &&
        format.style == EVT_TIME_SECONDS)
        return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "%s, column '%s': numbers such as %s may not be Unix seconds; give "
                    "timestamps or ISO 8601 text",
                    self->name, self->layout.children[TIMES]->name, self->numbers.example);
}

static evtok_status read_times(evt_context *ctx, reader *self, int64_t start, size_t count) {
    int64_t times[EVT_VECTOR];
    EVT_TRY(fetch(ctx, self, TIMES, start, count));
    evt_kind kind = self->cells.type.kind;
    evt_time_format format = {.style = kind == EVT_KIND_TEXT ? EVT_TIME_ISO : EVT_TIME_SECONDS};
    const evt_zone *zone = self->sampler->dataset->tokenizer->spec->zone;
    evt_to_times(times, &self->verdicts, &self->cells, &(evt_time_rules){&format, .zone = zone});
    EVT_TRY(
        check_cells(ctx, self, TIMES, count, "a date, a timestamp, ISO 8601 text or Unix seconds"));
    probe_numbers(self);
    for (size_t i = 0; i < count; i++) {
        double seconds =
            kind == EVT_KIND_FLOAT ? self->cells.floats[i] : (double)times[i] / EVT_SECOND;
        self->times[i] = (evt_moment){times[i], seconds};
    }
    return EVTOK_OK;
}

static evtok_status add_rows(evt_context *ctx, reader *self, int64_t start, size_t count) {
    evtok_sampler *sampler = self->sampler;
    evt_arena_reset(&self->arena);
    memset(self->row_keys, 0, count * sizeof *self->row_keys);
    EVT_TRY(extend_keys(ctx, self, ENTITIES, start, count));
    if (self->out->names_runs) EVT_TRY(extend_keys(ctx, self, runs_column(self), start, count));
    if (sampler->labelled) EVT_TRY(read_times(ctx, self, start, count));
    for (size_t i = 0; i < count; i++, sampler->n_labels++) {
        uint32_t key;
        EVT_TRY(evt_table_add(ctx, &self->out->keys, self->row_keys[i], &key));
        if (!sampler->labelled) continue;
        evt_label label = {self->times[i], sampler->n_labels, .group = key};
        EVT_TRY(EVT_APPEND(ctx, sampler->labels, label));
    }
    return EVTOK_OK;
}

static bool has_several_runs(const evt_manifest *manifest) {
    for (size_t i = 1; manifest->n_views > 0 && i < manifest->n_shards; i++) {
        if (strcmp(manifest->shards[i].run, manifest->shards[0].run) != 0) return true;
    }
    return false;
}

static evtok_status read_table(evt_context *ctx, reader *self, struct ArrowArrayStream *table) {
    const evt_manifest *manifest = &self->sampler->dataset->manifest;
    EVT_TRY(evt_stream_schema(ctx, table, &self->layout, self->name));
    if (strcmp(self->layout.format, "+s") != 0 || self->layout.n_children < runs_column(self))
        return EVT_FAIL(ctx, EVTOK_USAGE, "%s needs %s", self->name,
                        self->sampler->labelled ? "columns of entities and of times"
                                                : "a column of ids");
    self->out->names_runs = manifest->n_views > 0 && self->layout.n_children > runs_column(self);
    if (self->sampler->labelled && !self->out->names_runs && has_several_runs(manifest))
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the dataset has several runs, so %s needs a column 'run_id'", self->name);
    if (manifest->n_views > 0) evt_time_probe_only_seconds(&self->numbers);
    for (;;) {
        evt_array_release(&self->batch);
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_stream_next(ctx, table, &self->batch, self->name));
        if (!self->batch.release) return check_numbers(ctx, self);
        for (int64_t start = 0; start < self->batch.length; start += EVT_VECTOR)
            EVT_TRY(add_rows(ctx, self, start,
                             evt_min((size_t)(self->batch.length - start), EVT_VECTOR)));
    }
}

evtok_status evt_read_label_table(evt_context *ctx, evt_label_keys *out, evtok_sampler *sampler,
                                  struct ArrowArrayStream *table) {
    reader *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->sampler = sampler;
    self->out = out;
    self->name = !sampler->labelled ? "`entities`"
                 : sampler->has_at  ? "the table of `at`"
                                    : "the table of labels";
    evtok_status status = read_table(ctx, self, table);
    evt_array_release(&self->batch);
    evt_schema_release(&self->layout);
    evt_arena_free(&self->arena);
    evt_normalizer_free(&self->normalizer);
    evt_free(self);
    return status;
}
