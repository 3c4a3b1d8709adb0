#include "group/histories.h"

#include "group/periods.h"
#include "group/repeats.h"

/* Only a giant history makes this many, and the next step needs the memory of the one before. */
#define MANY_ROWS 200000

/* The rows of an entity that is kept, as a part of the sorter's order. */
typedef struct {
    uint32_t *rows;
    uint32_t count;
    uint32_t counted; /* Of its events, how many an earlier split in time accounts for. */
    uint16_t split;
    bool has_profile; /* It is the first row. */
} entity_rows;

typedef struct {
    evt_histories *out;
    const evt_sorter *sorter;
    const evt_slice *slices;
    size_t n_slices;
    const evt_history_rules *rules;
    evt_row_counter *row_counter;
    bool too_long; /* Some entity has more than `max_events`. */
    bool has_ids;
    evt_offload *offload; /* It has sorted the rows. */
} grouping;

static void count_left_out(const grouping *self, const uint32_t *rows, size_t count,
                           evt_reason reason) {
    for (size_t i = 0; i < count; i++)
        self->row_counter->sources[self->sorter->sources[rows[i]]].left_out[reason].count++;
}

/* ---- Choosing the entities ---- */

static const evt_source *source_of(const grouping *self, uint32_t row) {
    return self->rules->layouts->sources[self->sorter->sources[row]].source;
}

static evtok_status refuse_second_profile(evt_context *ctx, const grouping *self,
                                          const uint32_t *rows) {
    evt_short_text room;
    evt_str id = evt_entity_spell(evt_sorter_entity(self->sorter, rows[0]), &room);
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "entity '%.*s' is in the profile '%s' twice: in %s and in %s; keep one row for "
                    "each entity, or make this a source of events",
                    evt_str_shown(id), id.data, source_of(self, rows[0])->name,
                    evt_file_set_place(self->rules->file_set, self->sorter->origins[rows[0]]).text,
                    evt_file_set_place(self->rules->file_set, self->sorter->origins[rows[1]]).text);
}

static bool is_known_profile(const grouping *self, uint32_t row) {
    const evt_stored_histories *stored = self->rules->stored;
    return stored && self->sorter->origins[row] < stored->first_new_profile;
}

static void drop_first_row(entity_rows *entity) {
    entity->rows++;
    entity->count--;
}

/* A profile has no time, and so sorts among the static rows. Put it before them. */
static evtok_status find_profile(evt_context *ctx, const grouping *self, entity_rows *entity) {
    uint32_t *rows = entity->rows;
    for (size_t at = 0; at < entity->count && self->sorter->times[rows[at]] == EVT_NO_TIME; at++) {
        if (!source_of(self, rows[at])->profile) continue;
        uint32_t profile = rows[at];
        bool has_another = at + 1 < entity->count && source_of(self, rows[at + 1])->profile;
        if (has_another && !is_known_profile(self, profile))
            return refuse_second_profile(ctx, self, rows + at);
        memmove(rows + 1, rows, at * sizeof *rows);
        rows[0] = profile;
        entity->has_profile = !has_another;
        if (entity->has_profile) break;
        drop_first_row(entity); /* That of a later input counts. */
        rows++;
        at--;
    }
    return EVTOK_OK;
}

/* The last row stands for the entity, since `max_events` never trims that one. */
static void note_unmatched(const grouping *self, const entity_rows *entity) {
    if (entity->has_profile && entity->count > 1) return;
    uint32_t row = entity->rows[entity->count - 1];
    evt_short_text room;
    evt_occurrences_note(&self->row_counter->sources[self->sorter->sources[row]].doubts.unmatched,
                         self->sorter->origins[row],
                         evt_entity_spell(evt_sorter_entity(self->sorter, row), &room));
}

/* Leave the entity the rows of its history, and say whether it has one. */
static bool cut_entity(const grouping *self, entity_rows *entity, const evt_history_rules *rules) {
    const uint32_t *events = entity->rows + entity->has_profile;
    uint32_t count = entity->count - entity->has_profile;
    evt_cut cut = evt_cut_events(rules, self->sorter, events, count, entity->has_profile);
    if (cut.verdict == EVT_CUT_TOO_SHORT) {
        count_left_out(self, entity->rows, entity->count, EVT_LEFT_MIN_EVENTS);
    } else if (self->rules->fitting && entity->split == 0) {
        count_left_out(self, events + cut.count, count - cut.count, EVT_LEFT_UNTIL);
    }
    entity->count = entity->has_profile + cut.count;
    entity->counted = cut.counted;
    return cut.verdict == EVT_CUT_KEPT;
}

/* In an append: find the entity's split in the dataset, and take away a profile that adds nothing.
 * That may leave it no rows. */
static evtok_status meet_stored(evt_context *ctx, size_t *split, const grouping *self,
                                entity_rows *entity) {
    const evt_history_rules *rules = self->rules;
    const evt_stored_histories *stored = rules->stored;
    bool known = entity->has_profile && is_known_profile(self, entity->rows[0]);
    bool alone = known && entity->count == 1 && !rules->partial;
    if (!alone) {
        EVT_TRY(stored->find(ctx, split, stored->state, rules->worker,
                             evt_sorter_entity(self->sorter, entity->rows[0]), rules->period));
    }
    if (alone || (known && *split != EVT_NO_SPLIT && !stored->needs_profiles)) {
        drop_first_row(entity);
        entity->has_profile = false;
    }
    return EVTOK_OK;
}

static evtok_status choose_entities(evt_context *ctx, grouping *self) {
    const evt_history_rules *rules = self->rules;
    evt_history_rules for_stored = *rules; /* What is added to a history may be of any length. */
    for_stored.min_events = 0;
    const uint32_t *ends = self->sorter->ends.data;
    size_t count = EVT_N_ITEMS(self->sorter->ends), kept = 0;
    entity_rows *entities = evt_buffer_reuse(ctx, &self->out->entities, count * sizeof *entities);
    if (!entities) return EVTOK_NO_MEMORY;
    evt_split_cursor cursor;
    evt_split_cursor_begin(&cursor);
    for (uint32_t i = 0, start = 0; i < count; start = ends[i++]) {
        entity_rows entity = {.rows = self->sorter->order + start, .count = ends[i] - start};
        EVT_TRY(find_profile(ctx, self, &entity));
        size_t stored_split = EVT_NO_SPLIT;
        if (rules->stored) EVT_TRY(meet_stored(ctx, &stored_split, self, &entity));
        if (entity.count == 0) continue;
        bool is_stored = stored_split != EVT_NO_SPLIT;
        size_t split = is_stored ? stored_split : rules->period;
        if (!is_stored && rules->splits && !evt_splits_in_time(rules))
            split = evt_next_split(rules->splits, &cursor,
                                   evt_sorter_entity(self->sorter, entity.rows[0]));
        if (rules->matches_profiles && rules->period == 0 && split != EVT_NO_SPLIT)
            note_unmatched(self, &entity);
        entity.split = (uint16_t)split;
        if (split == EVT_NO_SPLIT) {
            count_left_out(self, entity.rows, entity.count, EVT_LEFT_NO_SPLIT);
        } else if (cut_entity(self, &entity, is_stored ? &for_stored : rules)) {
            entities[kept++] = entity;
            self->too_long |= entity.count - entity.has_profile > rules->max_events;
        }
    }
    self->out->count = kept;
    return EVTOK_OK;
}

/* ---- Moving the cells ---- */

/* Each block has one row to spare, which takes the cells of all rows that are left out. Every row
 * starts with that as its place. */
static void reset_places(const grouping *self, uint32_t *places) {
    evt_histories *out = self->out;
    for (size_t i = 0; i < out->n_blocks; i++)
        evt_block_reset(&out->blocks[i], &self->rules->layouts->shapes[i]);
    for (const evt_slice *slice = self->slices; slice < self->slices + self->n_slices; slice++)
        out->blocks[slice->chunk->source].count += slice->count;
    for (const evt_slice *slice = self->slices; slice < self->slices + self->n_slices; slice++) {
        uint32_t spare = (uint32_t)out->blocks[slice->chunk->source].count;
        for (size_t i = 0, count = slice->count; i < count; i++)
            places[i] = spare;
        places += slice->count;
    }
    for (size_t i = 0; i < out->n_blocks; i++)
        out->blocks[i].count = 0;
}

/* The block's `count` is that of the rows that have a place in it. None has its cells yet. */
static evtok_status reserve_block(evt_context *ctx, const grouping *self, evt_block *block) {
    size_t placed = block->count, count = 0;
    for (const evt_slice *slice = self->slices; slice < self->slices + self->n_slices; slice++)
        count += slice->chunk->source == block->shape->source ? slice->count : 0;
    if (count == 0) return EVTOK_OK;
    block->count = 0;
    EVT_TRY(evt_block_reserve(ctx, block, count + 1));
    if (self->has_ids) EVT_TRY(evt_block_use_ids(ctx, block));
    for (const evt_slice *slice = self->slices; slice < self->slices + self->n_slices; slice++) {
        if (slice->chunk->source == block->shape->source)
            EVT_TRY(evt_block_carry_like(ctx, block, *slice));
    }
    block->count = placed;
    return EVTOK_OK;
}

/* Give each of an entity's rows the next place in its source's block. */
static void place_entity(const grouping *self, const entity_rows *entity, evt_row *restrict out,
                         uint32_t *restrict places) {
    const uint32_t *rows = entity->rows;
    const uint16_t *sources = self->sorter->sources;
    for (size_t i = 0, count = entity->count; i < count;) {
        uint16_t source = sources[rows[i]];
        evt_block *block = &self->out->blocks[source];
        size_t next = block->count;
        do {
            places[rows[i]] = (uint32_t)next;
            out[i++] = (evt_row){block, next++};
        } while (i < count && sources[rows[i]] == source);
        block->count = next;
    }
}

/* One column is finished before the next, so that the places written to stay in the cache. */
static evtok_status move_cells(evt_context *ctx, const grouping *self) {
    const uint32_t *places = self->out->places.data;
    for (size_t i = 0; i < self->out->n_blocks; i++)
        EVT_TRY(reserve_block(ctx, self, &self->out->blocks[i]));
    if (self->offload) EVT_TRY(self->offload->move(ctx, self->offload, self->out));
    size_t n_columns = 0;
    for (size_t i = 0; i < self->n_slices; i++)
        n_columns = evt_max(n_columns, self->slices[i].chunk->n_columns);
    for (size_t column = 0; column < n_columns; column++) {
        for (size_t i = 0, first = 0; i < self->n_slices; first += self->slices[i++].count) {
            const evt_block *block = &self->out->blocks[self->slices[i].chunk->source];
            if (column >= block->shape->n_columns || !evt_block_has_column(block, column)) continue;
            if (self->offload && block->shape->kinds[column] != EVT_TEXTS) continue;
            if (i + EVT_SLICES_AHEAD < self->n_slices)
                evt_slice_prefetch(self->slices[i + EVT_SLICES_AHEAD], column);
            evt_slice_unpack(block->columns[column], places + first, self->slices[i], column,
                             block->shape->kinds[column]);
        }
    }
    return EVTOK_OK;
}

/* List the histories, and give their rows places. move_cells() then fills those. */
static evtok_status make_histories(evt_context *ctx, const grouping *self) {
    evt_histories *out = self->out;
    const entity_rows *entities = out->entities.data;
    uint32_t *places =
        evt_buffer_reuse(ctx, &out->places.bytes, self->sorter->count * sizeof *places);
    evt_row *rows = evt_buffer_reuse(ctx, &out->rows, self->sorter->count * sizeof *rows);
    evt_history *history = evt_buffer_reuse(ctx, &out->histories, out->count * sizeof *history);
    if (!places || !rows || !history) return EVTOK_NO_MEMORY;
    out->list = history;
    reset_places(self, places);

    size_t n_splits = self->rules->splits ? self->rules->splits->count : 1;
    for (size_t split = 0; split < n_splits; split++) {
        for (const entity_rows *entity = entities; entity < entities + out->count; entity++) {
            if (entity->split != split) continue;
            place_entity(self, entity, rows, places);
            *history++ = (evt_history){
                evt_sorter_entity(self->sorter, entity->rows[0]), entity->has_profile ? rows : NULL,
                rows + entity->has_profile, entity->count - entity->has_profile, split};
            rows += entity->count;
        }
    }
    return EVTOK_OK;
}

/* ---- The limit on events ---- */

static bool is_pinned(const grouping *self, uint32_t row) {
    const evt_history_rules *rules = self->rules;
    if (!rules->is_pinned) return false;
    evt_row event = {&self->out->blocks[self->sorter->sources[row]], self->out->places.data[row]};
    return rules->is_pinned(&event, rules->layouts, rules->options);
}

static void keep_latest(const grouping *self, entity_rows *entity) {
    uint32_t *rows = entity->rows, first = entity->count;
    int64_t room = self->rules->max_events;
    if (entity->count - entity->has_profile <= room) return;
    for (uint32_t i = entity->count; i-- > 0;) {
        bool pinned = (i == 0 && entity->has_profile) || is_pinned(self, rows[i]);
        if (pinned || room > 0) {
            rows[--first] = rows[i];
            room -= !pinned;
        } else if (i >= entity->has_profile + entity->counted) {
            count_left_out(self, rows + i, 1, EVT_LEFT_MAX_EVENTS);
        }
    }
    entity->rows += first;
    entity->count -= first;
}

static evtok_status shorten_histories(evt_context *ctx, const grouping *self) {
    /* Whether an event is pinned depends on its cells, so they have to be in a block first. */
    if (self->rules->is_pinned) {
        EVT_TRY(make_histories(ctx, self));
        EVT_TRY(move_cells(ctx, self));
    }
    for (size_t i = 0; i < self->out->count; i++)
        keep_latest(self, (entity_rows *)self->out->entities.data + i);
    return EVTOK_OK;
}

/* ---- The scheme's order of ties ---- */

/* Fitting is spared this: a scheme with such an order must fit alike in any. */
static evtok_status sort_ties_of_histories(evt_context *ctx, const grouping *self) {
    evt_histories *out = self->out;
    evt_row *rows = out->rows.data;
    for (const evt_history *history = out->list; history < out->list + out->count; history++) {
        rows += history->profile != NULL;
        EVT_TRY(evt_sort_ties(ctx, &out->ties, self->rules, rows, history->n_events));
        rows += history->n_events;
    }
    return EVTOK_OK;
}

/* Whether a history may be cut between two events that share a time. */
static bool cuts_within_ties(const evt_history_rules *rules) {
    return rules->max_events != INT64_MAX || (rules->splits && rules->splits->kind == EVT_BY_LAST);
}

/* Which rows such a cut keeps must not depend on the files' order either. So all rows are put in
 * blocks once beforehand, and their order there becomes the sorter's. */
static evtok_status sort_ties_before_cutting(evt_context *ctx, const grouping *self) {
    evt_histories *out = self->out;
    const evt_sorter *sorter = self->sorter;
    const uint32_t *ends = sorter->ends.data;
    size_t n_entities = EVT_N_ITEMS(sorter->ends), firsts[EVT_MAX_SOURCES];
    if (n_entities == 0) return EVTOK_OK;
    uint32_t count = ends[n_entities - 1];
    uint32_t *places = evt_buffer_reuse(ctx, &out->places.bytes, sorter->count * sizeof *places);
    evt_row *rows = evt_buffer_reuse(ctx, &out->rows, count * sizeof *rows);
    uint32_t *numbers = evt_buffer_reuse(ctx, &out->entities, count * sizeof *numbers);
    if (!places || !rows || !numbers) return EVTOK_NO_MEMORY;
    reset_places(self, places);
    place_entity(self, &(entity_rows){sorter->order, .count = count}, rows, places);
    EVT_TRY(move_cells(ctx, self));

    /* `numbers` leads back from a row's place, counted through all blocks, to its number. */
    for (size_t i = 0, first = 0; i < out->n_blocks; first += out->blocks[i++].count)
        firsts[i] = first;
    for (uint32_t i = 0; i < count; i++)
        numbers[firsts[evt_row_source(&rows[i])] + rows[i].index] = sorter->order[i];
    for (size_t i = 0, start = 0; i < n_entities; start = ends[i++])
        EVT_TRY(evt_sort_ties(ctx, &out->ties, self->rules, rows + start, ends[i] - start));
    for (uint32_t i = 0; i < count; i++)
        sorter->order[i] = numbers[firsts[evt_row_source(&rows[i])] + rows[i].index];
    return EVTOK_OK;
}

evtok_status evt_group_slices(evt_context *ctx, evt_histories *histories, const evt_slice *slices,
                              size_t n_slices, evt_range range, const evt_history_rules *rules,
                              evt_row_counter *row_counter) {
    size_t n_sources = rules->layouts->spec->n_sources;
    if (!histories->blocks) histories->blocks = evt_alloc_zeroed(ctx, n_sources, sizeof(evt_block));
    if (!histories->blocks) return EVTOK_NO_MEMORY;
    histories->n_blocks = n_sources;

    evt_sorter *sorter = &histories->sorter;
    evt_offload *offload = n_slices > 0 ? rules->offload : NULL;
    EVT_TRY(offload ? offload->sort(ctx, offload, sorter, slices, n_slices)
                    : evt_sort_rows(ctx, sorter, slices, n_slices, range));
    EVT_TRY(evt_drop_repeats(ctx, sorter, slices, n_slices, row_counter, rules->period > 0));
    EVT_TRY(evt_order_ties(ctx, sorter, slices, n_slices, rules->layouts));
    bool giant = sorter->count >= MANY_ROWS;
    if (giant) {
        evt_buffer_free(&sorter->pairs);
        evt_buffer_free(&sorter->spare);
        evt_buffer_free(&sorter->extra);
    }
    grouping self = {histories,
                     sorter,
                     slices,
                     n_slices,
                     rules,
                     row_counter,
                     .has_ids = sorter->ids != NULL,
                     .offload = offload};
    if (rules->tie_order && cuts_within_ties(rules)) EVT_TRY(sort_ties_before_cutting(ctx, &self));
    EVT_TRY(choose_entities(ctx, &self));
    if (self.too_long) EVT_TRY(shorten_histories(ctx, &self));
    histories->n_rows = sorter->count;
    EVT_TRY(make_histories(ctx, &self));
    if (giant) evt_sorter_free(sorter);
    EVT_TRY(move_cells(ctx, &self));
    if (rules->tie_order && !cuts_within_ties(rules) && !rules->fitting)
        EVT_TRY(sort_ties_of_histories(ctx, &self));
    bool cuts_profiles = evt_splits_in_time(rules) || rules->ends_at_last_event;
    for (size_t i = 0; cuts_profiles && i < histories->count; i++)
        evt_cut_profile(rules, &histories->list[i]);
    if (giant) evt_buffer_free(&histories->places.bytes);
    return EVTOK_OK;
}

void evt_histories_free(evt_histories *histories) {
    for (size_t i = 0; i < histories->n_blocks; i++)
        evt_block_free(&histories->blocks[i]);
    evt_free(histories->blocks);
    evt_sorter_free(&histories->sorter);
    evt_tie_sorter_free(&histories->ties);
    evt_buffer_free(&histories->entities);
    evt_buffer_free(&histories->places.bytes);
    evt_buffer_free(&histories->rows);
    evt_buffer_free(&histories->histories);
    *histories = (evt_histories){0};
}
