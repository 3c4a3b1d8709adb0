#include "read/probe.h"

#include "read/cursor.h"

#define PROBE_PIECE_SIZE (64 * EVT_KIB)

typedef struct {
    evt_cursor *cursor;
    evt_batch batch;
    evt_selection all;
    evt_vector cells;
    evt_arena spellings;
} prober;

static bool needs_cells(const evt_binding *binding) {
    return binding->time_probe && !evt_time_probe_done(binding->time_probe);
}

static bool any_needs_cells(const evt_file *file) {
    for (size_t use = 0; use < file->layout->n_uses; use++) {
        if (needs_cells(&file->bindings[use])) return true;
    }
    return false;
}

static evtok_status probe_rows(evt_context *ctx, prober *self, const evt_file *file) {
    evt_select_all(&self->all, self->batch.count);
    for (size_t use = 0; use < file->layout->n_uses; use++) {
        if (!needs_cells(&file->bindings[use])) continue;
        evt_arena_reset(&self->spellings);
        EVT_TRY(evt_batch_fetch(ctx, &self->batch, use, &self->all, &self->cells));
        EVT_TRY(evt_vector_spell(ctx, &self->cells, &self->spellings));
        for (size_t i = 0; i < self->cells.count; i++) {
            if (!self->cells.present[i]) continue;
            evt_time_probe_add(file->bindings[use].time_probe, self->cells.texts[i]);
        }
    }
    return EVTOK_OK;
}

static evtok_status probe_pieces(evt_context *ctx, prober *self, const evt_file *file,
                                 const evtok_table *table) {
    evt_part whole = {file, 0, file->n_groups, 1};
    EVT_TRY(evt_cursor_open(ctx, &self->cursor, &whole, table, PROBE_PIECE_SIZE));
    while (any_needs_cells(file)) {
        bool found;
        EVT_TRY(evt_batch_next(ctx, self->cursor, &self->batch, &found));
        if (!found) break;
        EVT_TRY(probe_rows(ctx, self, file));
    }
    return EVTOK_OK;
}

evtok_status evt_probe_file(evt_context *ctx, const evt_file *file, const evtok_table *table) {
    if (!any_needs_cells(file)) return EVTOK_OK;
    prober *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    evtok_status status = probe_pieces(ctx, self, file, table);
    evt_batch_free(&self->batch);
    evt_cursor_close(self->cursor);
    evt_arena_free(&self->spellings);
    evt_free(self);
    return status;
}

static const evt_time_probe *probe_of(const evt_file *file, size_t use) {
    return file->n_columns > 0 ? file->bindings[use].time_probe : NULL;
}

/* A few small numbers suit any unit, so a verdict of seconds gives way to the whole source's. A few
 * that look like dates, among files of seconds, could be either. */
static evtok_status settle_time(evt_context *ctx, evt_time_format *format,
                                const evt_time_probe *own, const evt_time_probe *pooled) {
    evt_time_format shared;
    bool agreed = evt_time_probe_settle(ctx, &shared, pooled) == EVTOK_OK;
    evtok_status status = evt_time_probe_settle(ctx, format, own);
    if (!agreed || (status == EVTOK_OK && evt_time_probe_done(own))) return status;
    if (status == EVTOK_OK && format->style == EVT_TIME_COMPACT &&
        shared.style == EVT_TIME_SECONDS) {
        return EVT_FAIL(
            ctx, EVTOK_USAGE,
            "times such as '%s' look like dates, but the other files have Unix seconds; "
            "set `time_format: s`, or make this file a source of its own",
            own->example);
    }
    *format = shared;
    return EVTOK_OK;
}

static evtok_status settle_times(evt_context *ctx, evt_file *files, size_t count, size_t use) {
    evt_time_probe pooled = {0};
    for (size_t i = 0; i < count; i++) {
        if (probe_of(&files[i], use)) evt_time_probe_merge(&pooled, probe_of(&files[i], use));
    }
    for (size_t i = 0; i < count; i++) {
        const evt_time_probe *own = probe_of(&files[i], use);
        if (!own) continue;
        evt_time_format *format = &files[i].bindings[use].time_format;
        evtok_status status = settle_time(ctx, format, own, &pooled);
        if (status == EVTOK_OK) continue;
        return EVT_FAIL(ctx, status, "'%s', column '%s': %s", files[i].path,
                        files[i].layout->uses[use].column.name, ctx->error.message);
    }
    return EVTOK_OK;
}

/* pandas writes a column of integers as floats, in just those files where it has a gap. */
static void settle_whole_numbers(evt_file *files, size_t count, size_t use) {
    bool integers = false;
    for (size_t i = 0; i < count; i++)
        integers |= files[i].n_columns > 0 && evt_kind_is_integer(files[i].bindings[use].kind);
    for (size_t i = 0; integers && i < count; i++)
        files[i].bindings[use].whole_as_int = files[i].bindings[use].kind == EVT_KIND_FLOAT;
}

evtok_status evt_settle_formats(evt_context *ctx, evt_file *files, size_t count) {
    for (size_t use = 0; count > 0 && use < files->layout->n_uses; use++) {
        settle_whole_numbers(files, count, use);
        EVT_TRY(settle_times(ctx, files, count, use));
    }
    return EVTOK_OK;
}
