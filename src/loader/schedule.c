#include "loader/schedule.h"

#include "loader/share.h"

/* ---- Blocks ---- */

/* The row groups' buffers are kept as spares, unless `ctx` is NULL. */
static void free_block(evt_context *ctx, evt_schedule *self, evt_open_block *open) {
    for (size_t i = 0; open->own && i < open->block.n_groups; i++) {
        evt_held_group *held = &open->own[i];
        evt_held_group_release(held, true);
        bool kept = ctx && held->rows.schema && EVT_APPEND(ctx, self->spares, *held) == EVTOK_OK;
        if (!kept) evt_held_group_release(held, false);
    }
    evt_plan_free(&open->plan);
    evt_free(open->own);
    evt_free((void *)open->held);
    evt_free(open);
}

/* Turns that are not opened yet may still have units of a part's current block. */
static bool is_done(const evt_schedule *self, const evt_open_block *open, size_t turn) {
    return open->last_turn < turn &&
           (self->n_opened == self->n_turns ||
            open->end_unit < self->sequence.parts[open->block.part].end_unit);
}

void evt_schedule_retire(evt_context *ctx, evt_schedule *schedule, size_t turn) {
    schedule->last = NULL;
    for (evt_open_block **link = &schedule->first; *link;) {
        evt_open_block *open = *link;
        if (is_done(schedule, open, turn)) {
            *link = open->next;
            free_block(ctx, schedule, open);
        } else {
            schedule->last = open;
            link = &open->next;
        }
    }
}

void evt_schedule_free(evt_schedule *schedule) {
    for (evt_open_block *next; schedule->first; schedule->first = next) {
        next = schedule->first->next;
        free_block(NULL, schedule, schedule->first);
    }
    for (size_t i = 0; i < EVT_N_ITEMS(schedule->spares); i++)
        evt_held_group_release(schedule->spares.data + i, false);
    evt_buffer_free(&schedule->spares.bytes);
    evt_sequence_free(&schedule->sequence);
}

static bool has_unit(const evt_open_block *open, evt_part_unit at) {
    return open->block.part == at.part && at.unit >= open->first_unit && at.unit < open->end_unit;
}

/* NULL if it is not open. `likely` is tried first, unless it is NULL. */
static evt_open_block *find_block(const evt_schedule *self, evt_open_block *likely,
                                  evt_part_unit at) {
    if (likely && has_unit(likely, at)) return likely;
    evt_open_block *open = self->first;
    while (open && !has_unit(open, at))
        open = open->next;
    return open;
}

static evtok_status open_block(evt_context *ctx, evt_schedule *self, evt_part_unit at) {
    evt_part_walk *walk = &self->sequence.parts[at.part];
    EVT_TRY(evt_part_walk_to(ctx, walk, at.unit));
    evt_shuffle_block block = evt_shuffle_block_at(&walk->epoch, walk->place);
    block.part = at.part;
    evt_open_block *open = evt_alloc(ctx, 1, sizeof *open + block.n_groups * sizeof *block.groups);
    if (!open) return EVTOK_NO_MEMORY;
    *open = (evt_open_block){block, .first_unit = walk->first_unit, .end_unit = walk->end_unit,
                             .first_turn = self->n_opened};
    *(self->first ? &self->last->next : &self->first) = open;
    self->last = open;
    open->own = evt_alloc_zeroed(ctx, block.n_groups, sizeof *open->own);
    open->held = (const evt_held_group **)evt_alloc(ctx, block.n_groups, sizeof(void *));
    open->block.groups = memcpy(open->groups, block.groups, block.n_groups * sizeof *block.groups);
    open->block.held = open->held;
    return open->own && open->held ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* ---- Turns ---- */

typedef struct {
    size_t first, end;
} span;

/* A filler has none. */
static span units_of(const evt_schedule *self, size_t turn) {
    const evt_sequence *sequence = &self->sequence;
    size_t per_batch = evt_units_per_batch(self->sampler);
    size_t first = evt_share_batch(&self->share, sequence->n_batches, turn) * per_batch;
    return (span){first, evt_min(first + per_batch, sequence->n_units)};
}

static evtok_status open_turn(evt_context *ctx, evt_schedule *self) {
    span units = units_of(self, self->n_opened);
    evt_open_block *open = self->last;
    for (size_t unit = units.first; unit < units.end; unit++) {
        evt_part_unit at = evt_sequence_at(&self->sequence, unit);
        open = find_block(self, open, at);
        if (!open) EVT_TRY(open_block(ctx, self, at));
        if (!open) open = self->last;
        open->last_turn = self->n_opened;
    }
    self->n_opened++;
    return EVTOK_OK;
}

/* Open the blocks of the next turn, and enough of later ones for each thread to have a read. */
static evtok_status open_ahead(evt_context *ctx, evt_schedule *self) {
    while (self->n_opened < self->n_turns) {
        size_t groups_ahead = 0;
        for (const evt_open_block *open = self->first; open; open = open->next)
            groups_ahead += open->first_turn > self->next_turn ? open->block.n_groups : 0;
        if (groups_ahead >= self->n_threads) break;
        EVT_TRY(open_turn(ctx, self));
    }
    return EVTOK_OK;
}

/* ---- Tasks ---- */

static evtok_status take_count(evt_context *ctx, evt_loader_task *out, evt_schedule *self) {
    for (; self->part_counted < evt_sampler_parts(self->sampler); self->part_counted++) {
        out->counted = evt_sampler_part(self->sampler, self->part_counted).sampler;
        if (self->next_count < evt_census_tasks(out->counted)) {
            out->kind = EVT_COUNT;
            out->index = self->next_count++;
            self->n_counting++;
            return EVTOK_OK;
        }
        self->next_count = 0;
    }
    if (self->n_counting > 0) return EVTOK_OK;
    EVT_TRY(evt_sequence_make(ctx, &self->sequence, self->sampler, self->share.start.epoch));
    self->n_turns = evt_share_turns(&self->share, self->sequence.n_batches);
    self->has_sequence = true;
    return EVTOK_OK;
}

static bool can_fill(const evt_schedule *self) {
    for (const evt_open_block *open = self->first; open; open = open->next) {
        if (open->first_turn <= self->next_turn && !open->is_planned) return false;
    }
    return self->next_turn < self->n_opened;
}

static evtok_status take_fill(evt_context *ctx, evt_loader_task *out, evt_schedule *self) {
    span units = units_of(self, self->next_turn);
    evt_open_block *open = NULL;
    out->units.bytes.size = 0;
    for (size_t unit = units.first; unit < units.end; unit++) {
        evt_part_unit at = evt_sequence_at(&self->sequence, unit);
        open = find_block(self, open, at);
        evt_picked_unit picked = {open, at.unit - open->first_unit};
        EVT_TRY(EVT_APPEND(ctx, out->units, picked));
    }
    out->kind = EVT_FILL;
    out->index = self->next_turn++;
    out->next = evt_share_after(&self->share, self->sequence.n_batches, out->index);
    return EVTOK_OK;
}

static void take_spare(evt_schedule *self, evt_held_group *out) {
    if (self->spares.bytes.size == 0) return;
    self->spares.bytes.size -= sizeof *out;
    *out = self->spares.data[EVT_N_ITEMS(self->spares)];
}

static void take_read_or_plan(evt_loader_task *out, evt_schedule *self) {
    for (evt_open_block *open = self->first; open; open = open->next) {
        out->block = open;
        if (open->n_begun < open->block.n_groups) {
            out->kind = EVT_READ;
            out->index = open->n_begun++;
            take_spare(self, &open->own[out->index]);
            return;
        }
        if (open->n_read == open->block.n_groups && !open->is_planning) {
            out->kind = EVT_PLAN;
            open->is_planning = true;
            return;
        }
    }
}

evtok_status evt_schedule_take(evt_context *ctx, evt_loader_task *out, evt_schedule *schedule,
                               size_t end_turn) {
    out->kind = EVT_IDLE;
    if (!schedule->has_sequence) EVT_TRY(take_count(ctx, out, schedule));
    if (!schedule->has_sequence) return EVTOK_OK;
    EVT_TRY(open_ahead(ctx, schedule));
    if (schedule->next_turn < end_turn && can_fill(schedule)) return take_fill(ctx, out, schedule);
    take_read_or_plan(out, schedule);
    return EVTOK_OK;
}

void evt_schedule_finish(evt_schedule *schedule, const evt_loader_task *task) {
    if (task->kind == EVT_COUNT) schedule->n_counting--;
    if (task->kind == EVT_READ) task->block->n_read++;
    if (task->kind == EVT_PLAN) task->block->is_planned = true;
}
