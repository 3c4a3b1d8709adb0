#include "read/inspect/midnights.h"

#include "base/parallel.h"
#include "read/cells/cursor.h"
#include "read/cells/values.h"
#include "read/plan/term_type.h"
#include "read/shape/evaluate.h"
#include "store/backend.h"

#define PIECE_SIZE (256 * EVT_KIB)

/* A file that starts with this many dates, and no clock, is taken to have only dates. */
#define ENOUGH_DATES 65536

/* What a column's cells have shown. */
enum {
    EARLY_CLOCK = 1,    /* A time of day, up to the cut-off. */
    EARLY_MIDNIGHT = 2, /* A midnight whose day is over by then. */
    EDGE_MIDNIGHT = 4,  /* One on the day of the cut-off, which is after it only as a date. */
    LATE_CLOCK = 8
};

typedef struct {
    const evt_file_set *file_set;
    const evt_splits *splits;
    int64_t until;
    atomic_int **shown; /* For each source and use. */
} probe;

/* One file's scan. */
typedef struct {
    const probe *all;
    const evt_file *file;
    int64_t *dates; /* For each use: its cells so far, or -1 once one of them had a clock. */
    evtok_table table;
    evt_cursor *cursor;
    evt_piece piece;
    evt_selection kept;
    evt_vector cells;
    evt_entity entities[EVT_VECTOR];
    evt_cell_states states;
} scan;

static bool needs_cells(const scan *self, size_t use) {
    const evt_layout *layout = self->file->layout;
    return layout->uses[use].date_rule == EVT_MOVE_UNSETTLED && self->dates[use] < ENOUGH_DATES &&
           !(self->all->shown[layout->index][use] & EARLY_CLOCK) &&
           evt_term_origin(&layout->uses[use].term, self->file) != EVT_KIND_DATE;
}

static bool any_needs_cells(const scan *self) {
    for (size_t use = 0; use < self->file->layout->n_uses; use++) {
        if (needs_cells(self, use)) return true;
    }
    return false;
}

static evtok_status keep_training_rows(evt_context *ctx, scan *self) {
    evt_piece *piece = &self->piece;
    EVT_TRY(evt_piece_shape(ctx, piece, &self->kept));
    EVT_TRY(evt_piece_fetch(ctx, piece, self->file->layout->entity_use, &self->kept, &self->cells));
    EVT_TRY(evt_piece_normalize(ctx, piece, &self->cells));
    EVT_TRY(evt_to_entities(ctx, self->entities, &self->states, &self->cells, &piece->texts));
    size_t count = 0;
    for (size_t i = 0; i < self->kept.count; i++) {
        if (self->states.of[i] == EVT_GOOD &&
            evt_split_of(self->all->splits, self->entities[i]) == 0)
            self->kept.rows[count++] = self->kept.rows[i];
    }
    self->kept.count = count;
    return EVTOK_OK;
}

static int look_at_cells(const scan *self, size_t use) {
    const evt_zone *zone = self->file->layout->source->zone;
    int64_t until = self->all->until;
    int shown = 0;
    for (size_t i = 0; i < self->kept.count; i++) {
        evt_parsed_time cell;
        if (!evt_cell_time(&cell, &self->cells, i, &self->file->column_formats[use].time_format))
            continue;
        bool early = evt_instant_of(cell, zone, EVT_MOVE_MIDNIGHTS) <= until;
        if (evt_day_of_midnight(cell, zone) == EVT_NO_TIME) {
            if (early) return EARLY_CLOCK;
            shown |= LATE_CLOCK;
        } else if (early) {
            shown |= EARLY_MIDNIGHT;
            self->dates[use] = cell.date_only && self->dates[use] >= 0 ? self->dates[use] + 1 : -1;
        } else if (evt_instant_of(cell, zone, EVT_MOVE_DATES) <= until) {
            shown |= EDGE_MIDNIGHT;
        }
    }
    return shown;
}

static evtok_status scan_rows(evt_context *ctx, scan *self) {
    const evt_layout *layout = self->file->layout;
    EVT_TRY(keep_training_rows(ctx, self));
    for (size_t use = 0; use < layout->n_uses; use++) {
        if (!needs_cells(self, use)) continue;
        EVT_TRY(evt_piece_fetch(ctx, &self->piece, use, &self->kept, &self->cells));
        self->all->shown[layout->index][use] |= look_at_cells(self, use);
    }
    return EVTOK_OK;
}

static evtok_status scan_file(evt_context *ctx, scan *self) {
    const evt_file *file = self->file;
    self->dates = evt_alloc_zeroed(ctx, file->layout->n_uses, sizeof *self->dates);
    if (!self->dates) return EVTOK_NO_MEMORY;
    if (!any_needs_cells(self)) return EVTOK_OK;
    bool stored = evt_file_is_stored_table(file);
    if (stored) EVT_TRY(evt_file_open_table(ctx, &self->table, file));
    EVT_TRY(evt_cursor_open_wide(
        ctx, &self->cursor, &(evt_part){file, 0, file->n_groups, .first_row = 1},
        stored ? &self->table : NULL, PIECE_SIZE, (evt_wide_reading){.probing = true}));
    for (bool found = true; found && any_needs_cells(self);) {
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_piece_next(ctx, self->cursor, &self->piece, &found));
        if (found) EVT_TRY(scan_rows(ctx, self));
    }
    return EVTOK_OK;
}

static evtok_status run_task(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    const probe *all = state;
    const evt_file *file = &all->file_set->files[task];
    if (evt_file_is_empty(file)) return EVTOK_OK;
    scan *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->all = all;
    self->file = file;
    /* A caller's stream can be read only once, so its batches are held for the read. */
    if (file->given) file->given->pieces.keeping = true;
    evtok_status status = scan_file(ctx, self);
    evt_piece_free(&self->piece);
    evt_cursor_close(self->cursor);
    evt_backend_close_table(ctx, &self->table);
    if (file->given) {
        evt_pieces_rewind(&file->given->pieces);
        file->given->pieces.keeping = false;
    }
    evt_free(self->dates);
    evt_free(self);
    return status;
}

/* Later cells count only where nothing else tells whether the first cells are later themselves. */
static evt_date_rule rule_of(int shown) {
    bool has_clocks = (shown & EARLY_CLOCK) || shown == (EDGE_MIDNIGHT | LATE_CLOCK);
    return has_clocks ? EVT_MOVE_DATES : EVT_MOVE_MIDNIGHTS;
}

evtok_status evt_probe_midnights(evt_context *ctx, evt_layouts *layouts,
                                 const evt_file_set *file_set, const evt_splits *splits,
                                 size_t n_workers) {
    size_t n_sources = layouts->spec->n_sources;
    probe self = {file_set, splits, evt_fitting_cut_off(layouts->spec),
                  (atomic_int **)evt_arena_alloc(ctx, &layouts->arena, n_sources, sizeof(void *))};
    if (!self.shown) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_sources; i++) {
        self.shown[i] =
            evt_arena_alloc(ctx, &layouts->arena, layouts->sources[i].n_uses, sizeof(atomic_int));
        if (!self.shown[i]) return EVTOK_NO_MEMORY;
    }
    evt_job job = {file_set->n_files, n_workers, run_task, .state = &self};
    EVT_TRY(evt_watch_check(ctx, file_set->watch, evt_job_run(ctx, &job)));
    for (size_t i = 0; i < n_sources; i++) {
        for (size_t use = 0; use < layouts->sources[i].n_uses; use++) {
            evt_date_rule *rule = &layouts->sources[i].uses[use].date_rule;
            if (*rule == EVT_MOVE_UNSETTLED) *rule = rule_of(self.shown[i][use]);
        }
    }
    return EVTOK_OK;
}
