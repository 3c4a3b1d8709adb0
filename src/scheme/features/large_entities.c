/* From a large run's segments to their routes. What each segment knows of an entity is spooled by
 * the hash of its id, and added up. The sums are spooled by first appearance, which is the order of
 * the codes and of the rows. */
#include "scheme/features/large.h"

/* An entity in one segment. The row sizes of its latest events follow, and then its id. */
typedef struct {
    uint64_t first; /* Orders entities by their first appearance in the run. */
    uint64_t size;  /* Of its events in rows. */
    uint32_t segment, local, count, kind;
    uint32_t n_sizes, id_size;
    uint32_t row_sizes[];
} sighting;

typedef struct {
    uint32_t segment, local, length;
} history_part;

/* An entity in the whole run. Its id follows, and then a history_part for each sighting. */
typedef struct {
    uint64_t first, size;
    uint32_t kind, length, id_size, n_parts;
    uint32_t split;
    uint32_t group;
} whole_entity;

typedef struct {
    evt_large_run *run;
    evt_spool *sightings, *entities;
} planner;

static evt_str id_of_sighting(const sighting *seen) {
    return (evt_str){(const char *)(seen->row_sizes + seen->n_sizes), seen->id_size};
}

static size_t size_of_sighting(const sighting *seen) {
    return sizeof *seen + seen->n_sizes * sizeof(uint32_t) + seen->id_size;
}

static evt_str id_of_entity(const whole_entity *entity) {
    return (evt_str){(const char *)(entity + 1), entity->id_size};
}

/* Without its parts. */
static size_t size_of_entity(const whole_entity *entity) {
    return evt_record_size(sizeof *entity + entity->id_size);
}

/* ---- Row groups ---- */

static evtok_status begin_history(evt_context *ctx, evt_group_plan *plan, size_t view, size_t split,
                                  size_t length, bool alone) {
    if (!evt_starts_row_group(&plan->views[view].cutter, split, length, alone)) return EVTOK_OK;
    plan->views[view].open[split] = (uint32_t)EVT_N_ITEMS(plan->groups);
    evt_planned_group added = {(uint32_t)view, (uint32_t)split, 0};
    return EVT_APPEND(ctx, plan->groups, added);
}

/* Add bytes of the history that has begun, and return its row group. */
static uint32_t add_to_history(evt_group_plan *plan, size_t view, size_t split, size_t size,
                               evt_str id, size_t length) {
    uint32_t group = plan->views[view].open[split];
    plan->groups.data[group].size = plan->views[view].cutter.sizes[split] += size;
    if (plan->groups.data[group].size <= plan->largest.size) return group;
    plan->largest.size = plan->groups.data[group].size;
    plan->largest.view = view;
    plan->largest.length = length;
    id.size = (size_t)evt_str_shown(id);
    evt_str_copy(plan->largest.id, id);
    plan->largest.id[id.size] = '\0';
    return group;
}

static evtok_status plan_chunks(evt_context *ctx, evt_large_run *run, const evt_large_worker *own,
                                size_t task, size_t view) {
    const evt_segment *segment = &own->run.own->segment;
    size_t chunk = (size_t)run->encoder->layouts->spec->views[view].chunk;
    size_t first = evt_spool_rank(run->events, task), count = EVT_N_ITEMS(segment->order);
    for (size_t start = 0, end = 0; start < count; start = end) {
        size_t number = (first + start) / chunk, size = 0;
        size_t length = evt_min(chunk, run->n_events - number * chunk);
        evt_short_text room;
        evt_str id = evt_chunk_id(number, &room);
        if (first + start == number * chunk) {
            EVT_TRY(begin_history(ctx, &run->plan, view, own->run.split, length, true));
            size = evt_row_overhead(&own->run, id);
        }
        for (; end < evt_min(count, (number + 1) * chunk - first); end++)
            size += evt_event_row_size(evt_segment_event(segment, end));
        evt_route route = {(uint32_t)start, (uint32_t)number, (uint32_t)(end - start),
                           add_to_history(&run->plan, view, own->run.split, size, id, length)};
        EVT_TRY(evt_spool_append(ctx, run->routes, own->index, task, &route, sizeof route));
    }
    return EVTOK_OK;
}

/* ---- Each segment's entities ---- */

static evtok_status spool_sighting(evt_context *ctx, const planner *self,
                                   const evt_large_worker *own, size_t task, uint32_t local) {
    const evt_segment *segment = &own->run.own->segment;
    const evt_named_entity *entity = &segment->entities.list.data[local];
    evt_str id = evt_entity_id(&segment->entities, local);
    int64_t max_events = self->run->encoder->layouts->spec->limits.max_events;
    /* Entities that one event names first are numbered in the order of its references. */
    sighting seen = {.first = (uint64_t)entity->first_event << 32 | local,
                     .segment = (uint32_t)task,
                     .local = local,
                     .count = entity->end - entity->start,
                     .kind = entity->kind,
                     .id_size = (uint32_t)id.size};
    if (max_events < INT64_MAX) seen.n_sizes = (uint32_t)evt_min(seen.count, (size_t)max_events);
    for (size_t at = entity->start; at < entity->end; at++)
        seen.size += segment->members.data[at].row_size;
    sighting *room;
    size_t partition = evt_hash(id.data, id.size, entity->kind) % self->run->n_segments;
    EVT_TRY(evt_spool_add(ctx, self->sightings, own->index, partition, size_of_sighting(&seen),
                          (void **)&room));
    *room = seen;
    for (size_t i = 0; i < seen.n_sizes; i++)
        room->row_sizes[i] = segment->members.data[entity->end - 1 - i].row_size;
    evt_str_copy((char *)(room->row_sizes + seen.n_sizes), id);
    return EVTOK_OK;
}

static evtok_status survey_segment(evt_context *ctx, void *state, size_t task, size_t worker) {
    const planner *self = state;
    evt_large_run *run = self->run;
    const evt_large_worker *own = &run->workers[worker];
    EVT_TRY(evt_load_segment(ctx, run, own, task));
    for (uint32_t local = 0; local < EVT_N_ITEMS(own->run.own->segment.entities.list); local++)
        EVT_TRY(spool_sighting(ctx, self, own, task, local));
    EVT_TRY(evt_wait_for_turn(ctx, &run->turns, task));
    for (size_t view = 0; view < own->run.writer->n_views; view++) {
        if (!run->encoder->layouts->spec->views[view].kind)
            EVT_TRY(plan_chunks(ctx, run, own, task, view));
    }
    evt_pass_turn(&run->turns);
    return EVTOK_OK;
}

/* ---- Adding up ---- */

static const sighting *sighting_at(const evt_large_worker *own, evt_keyed entry) {
    return (const sighting *)((const char *)own->buffers[0].data + entry.value);
}

/* Take the history's events from the latest segments, and say how many each gives. */
static void fill_parts(whole_entity *entity, history_part *parts, const evt_large_worker *own,
                       const evt_keyed *latest_first) {
    for (size_t i = 0, left = entity->length; i < entity->n_parts; i++) {
        const sighting *seen = sighting_at(own, latest_first[i]);
        parts[i] = (history_part){seen->segment, seen->local, (uint32_t)evt_min(seen->count, left)};
        left -= parts[i].length;
        if (parts[i].length == seen->count) entity->size += seen->size;
        for (size_t at = 0; parts[i].length < seen->count && at < parts[i].length; at++)
            entity->size += seen->row_sizes[at];
    }
}

static evtok_status add_up_entity(evt_context *ctx, const planner *self, evt_large_worker *own,
                                  evt_keyed *sightings, size_t n_sightings) {
    const evt_large_run *run = self->run;
    const sighting *seen = sighting_at(own, sightings[0]);
    evt_str id = id_of_sighting(seen);
    whole_entity entity = {.first = UINT64_MAX,
                           .kind = seen->kind,
                           .id_size = seen->id_size,
                           .n_parts = (uint32_t)n_sightings};
    size_t count = 0, split;
    for (size_t i = 0; i < n_sightings; i++) {
        seen = sighting_at(own, sightings[i]);
        if (seen->first < entity.first) entity.first = seen->first;
        count += seen->count;
        sightings[i].key = run->n_segments - seen->segment;
    }
    entity.length = (uint32_t)evt_history_length(&own->run, id, count, &split);
    entity.split = (uint32_t)split;
    if (entity.length < count)
        EVT_TRY(evt_sort_keyed(ctx, sightings, n_sightings, &own->run.own->segment.spare));
    char *room;
    size_t partition = (entity.first >> 32) * run->n_segments / run->n_events;
    EVT_TRY(evt_spool_add(ctx, self->entities, own->index, partition,
                          size_of_entity(&entity) + n_sightings * sizeof(history_part),
                          (void **)&room));
    memset(room, 0, size_of_entity(&entity));
    fill_parts(&entity, (history_part *)(room + size_of_entity(&entity)), own, sightings);
    memcpy(room, &entity, sizeof entity);
    evt_str_copy(room + sizeof entity, id);
    return EVTOK_OK;
}

/* A counting sort of the sightings by entity, which uses the entities' bounds for them. */
static evtok_status add_up_partition(evt_context *ctx, void *state, size_t task, size_t worker) {
    const planner *self = state;
    evt_large_worker *own = &self->run->workers[worker];
    evt_entity_table *table = &own->run.own->segment.entities;
    evt_segment_clear(&own->run.own->segment);
    EVT_TRY(evt_spool_load(ctx, self->sightings, task, &own->buffers[0]));
    size_t count =
        evt_spool_rank(self->sightings, task + 1) - evt_spool_rank(self->sightings, task);
    evt_keyed *loaded = evt_buffer_reuse(ctx, &own->buffers[1], 2 * count * sizeof *loaded);
    if (!loaded) return EVTOK_NO_MEMORY;
    for (size_t i = 0, at = 0; i < count; i++) {
        const sighting *seen = sighting_at(own, (evt_keyed){.value = at});
        uint32_t number;
        EVT_TRY(evt_entity_table_add(ctx, table, seen->kind, id_of_sighting(seen), 0, &number));
        table->list.data[number].end++;
        loaded[i] = (evt_keyed){number, at};
        at += evt_record_size(size_of_sighting(seen));
    }
    evt_named_entity *entities = table->list.data;
    for (uint32_t i = 0, total = 0; i < EVT_N_ITEMS(table->list); i++) {
        entities[i].start = total;
        total += entities[i].end;
        entities[i].end = entities[i].start;
    }
    evt_keyed *sorted = loaded + count;
    for (size_t i = 0; i < count; i++)
        sorted[entities[loaded[i].key].end++] = loaded[i];
    for (size_t i = 0; i < EVT_N_ITEMS(table->list); i++) {
        EVT_TRY(add_up_entity(ctx, self, own, sorted + entities[i].start,
                              entities[i].end - entities[i].start));
    }
    return EVTOK_OK;
}

/* ---- Codes ---- */

/* Entities that appear early may each be in every segment, so their parts are never held. The
 * partition is read twice: for the entities, and then for the parts. */
static evtok_status read_entities(evt_context *ctx, const planner *self, evt_large_worker *own,
                                  size_t task,
                                  evtok_status (*visit)(evt_context *, const planner *,
                                                        evt_large_worker *, const whole_entity *)) {
    evt_buffer *page = &own->buffers[0];
    evt_spool_cursor cursor = {self->entities, .partition = task};
    own->buffers[1].size = 0;
    do {
        EVT_TRY(evt_spool_read(ctx, &cursor, page));
        for (size_t at = 0; at < page->size;) {
            const whole_entity *entity = (const whole_entity *)((char *)page->data + at);
            EVT_TRY(visit(ctx, self, own, entity));
            at += evt_record_size(size_of_entity(entity) + entity->n_parts * sizeof(history_part));
        }
    } while (page->size > 0);
    return EVTOK_OK;
}

static evtok_status hold_entity(evt_context *ctx, const planner *self, evt_large_worker *own,
                                const whole_entity *entity) {
    (void)self;
    evt_keyed entry = {entity->first, own->buffers[1].size};
    EVT_TRY(EVT_APPEND(ctx, own->run.own->segment.order, entry));
    return evt_buffer_append(ctx, &own->buffers[1], entity, size_of_entity(entity));
}

static whole_entity *held_entity(const evt_large_worker *own, size_t offset) {
    return (whole_entity *)((char *)own->buffers[1].data + offset);
}

/* The copy that is held has its code as `first` by now. */
static evtok_status spool_routes(evt_context *ctx, const planner *self, evt_large_worker *own,
                                 const whole_entity *entity) {
    const whole_entity *held = held_entity(own, own->buffers[1].size);
    own->buffers[1].size += size_of_entity(held);
    const history_part *parts = (const history_part *)((char *)entity + size_of_entity(entity));
    for (const history_part *part = parts; part < parts + entity->n_parts; part++) {
        evt_route route = {part->local, (uint32_t)held->first, part->length, held->group};
        EVT_TRY(evt_spool_append(ctx, self->run->routes, own->index, part->segment, &route,
                                 sizeof route));
    }
    return EVTOK_OK;
}

static evtok_status plan_entity(evt_context *ctx, evt_large_run *run, const evt_large_worker *own,
                                whole_entity *entity) {
    if (entity->length == 0) return EVTOK_OK;
    size_t view = run->encoder->kind_views[entity->kind];
    evt_str id = id_of_entity(entity);
    EVT_TRY(begin_history(ctx, &run->plan, view, entity->split, entity->length, false));
    entity->group =
        add_to_history(&run->plan, view, entity->split,
                       evt_row_overhead(&own->run, id) + entity->size, id, entity->length);
    return EVTOK_OK;
}

static evtok_status code_partition(evt_context *ctx, void *state, size_t task, size_t worker) {
    const planner *self = state;
    evt_large_run *run = self->run;
    evt_large_worker *own = &run->workers[worker];
    evt_segment *room = &own->run.own->segment;
    evt_segment_clear(room);
    EVT_TRY(read_entities(ctx, self, own, task, hold_entity));
    size_t count = EVT_N_ITEMS(room->order);
    EVT_TRY(evt_sort_keyed(ctx, room->order.data, count, &room->spare));
    evt_text lookup = {ctx, .buffer = own->buffers[2]};
    lookup.buffer.size = 0;
    for (size_t i = 0; i < count; i++) {
        whole_entity *entity = held_entity(own, room->order.data[i].value);
        entity->first = evt_spool_rank(self->entities, task) + i;
        evt_write_entity(&lookup, run->encoder, entity->first, entity->kind, id_of_entity(entity));
    }
    own->buffers[2] = lookup.buffer;
    EVT_TRY(lookup.status);

    EVT_TRY(evt_wait_for_turn(ctx, &run->turns, task));
    for (size_t i = 0; i < count; i++)
        EVT_TRY(plan_entity(ctx, run, own, held_entity(own, room->order.data[i].value)));
    evt_writer *writer = own->run.writer;
    EVT_TRY(writer->add_lookup(ctx, writer, own->run.name, evt_text_str(&lookup)));
    evt_pass_turn(&run->turns);
    return read_entities(ctx, self, own, task, spool_routes);
}

static evtok_status plan(evt_context *ctx, planner *self) {
    evt_large_run *run = self->run;
    evt_job job = {run->n_segments, .run = survey_segment, .state = self};
    EVT_TRY(evt_new_spool(ctx, &run->routes, run, run->n_segments));
    EVT_TRY(evt_new_spool(ctx, &self->sightings, run, run->n_segments));
    EVT_TRY(evt_run_large_step(ctx, run, job));
    EVT_TRY(evt_spool_seal(ctx, self->sightings));

    EVT_TRY(evt_new_spool(ctx, &self->entities, run, run->n_segments));
    job.run = add_up_partition;
    EVT_TRY(evt_run_large_step(ctx, run, job));
    evt_spool_free(&self->sightings);
    EVT_TRY(evt_spool_seal(ctx, self->entities));
    if (evt_spool_rank(self->entities, run->n_segments) > UINT32_MAX)
        return EVT_FAIL(ctx, EVTOK_INVALID, "a run has over 2^32 entities; divide it with `run`");

    job.run = code_partition;
    EVT_TRY(evt_run_large_step(ctx, run, job));
    return evt_spool_seal(ctx, run->routes);
}

evtok_status evt_plan_histories(evt_context *ctx, evt_large_run *run) {
    planner self = {.run = run};
    evtok_status status = plan(ctx, &self);
    evt_spool_free(&self.sightings);
    evt_spool_free(&self.entities);
    return status;
}
