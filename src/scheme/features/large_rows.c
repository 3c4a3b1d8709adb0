/* From a large run's segments and their routes to its row groups. */
#include "base/advised_cap.h"
#include "scheme/features/large.h"
#include "scheme/features/row_writer.h"

/* A segment's events of one history. They follow the entity's id. */
typedef struct {
    uint32_t key, segment;
    uint32_t length, id_size;
    size_t size; /* With all that follows. */
} routed_events;

typedef struct {
    evt_large_run *run;
    evt_spool *routed; /* By row group. */
    /* The row groups in the order of the files. Views of one kind share theirs, so each key has the
     * view to write, above the split. */
    EVT_BUFFER_OF(evt_keyed) tasks;
} router;

static evt_str id_of(const routed_events *head) {
    return (evt_str){(const char *)(head + 1), head->id_size};
}

static size_t size_before_events(const routed_events *head) {
    return evt_record_size(sizeof *head + head->id_size);
}

static bool is_of_chunks(const evt_large_run *run, size_t group) {
    return !run->encoder->layouts->spec->views[run->plan.groups.data[group].view].kind;
}

/* ---- Routing ---- */

static evt_coded_event *event_of(const evt_segment *segment, const evt_route *route, size_t i,
                                 bool of_chunk) {
    if (of_chunk) return evt_segment_event(segment, route->local + i);
    size_t start = segment->entities.list.data[route->local].end - route->length;
    return evt_member_event(segment, segment->members.data[start + i]);
}

static evtok_status follow_route(evt_context *ctx, const router *self, const evt_large_worker *own,
                                 size_t task, const evt_route *route) {
    const evt_segment *segment = &own->run.own->segment;
    bool of_chunk = is_of_chunks(self->run, route->group);
    evt_str id = of_chunk ? (evt_str){0} : evt_entity_id(&segment->entities, route->local);
    routed_events head = {route->key, (uint32_t)task, route->length, .id_size = (uint32_t)id.size};
    head.size = size_before_events(&head);
    for (size_t i = 0; i < route->length; i++)
        head.size += evt_event_size(event_of(segment, route, i, of_chunk));
    char *room;
    EVT_TRY(evt_spool_add(ctx, self->routed, own->index, route->group, head.size, (void **)&room));
    memset(room + size_before_events(&head) - 8, 0, 8);
    memcpy(room, &head, sizeof head);
    evt_str_copy(room + sizeof head, id);
    room += size_before_events(&head);
    for (size_t i = 0; i < route->length; i++) {
        evt_coded_event *event = event_of(segment, route, i, of_chunk);
        evt_place_event(event, self->run->plan.groups.data[route->group].split, !of_chunk);
        memcpy(room, event, evt_event_size(event));
        room += evt_event_size(event);
    }
    return EVTOK_OK;
}

static evtok_status route_segment(evt_context *ctx, void *state, size_t task, size_t worker) {
    const router *self = state;
    evt_large_worker *own = &self->run->workers[worker];
    const evt_segment *segment = &own->run.own->segment;
    EVT_TRY(evt_load_segment(ctx, self->run, own, task));
    EVT_TRY(evt_spool_load(ctx, self->run->routes, task, &own->buffers[0]));
    const evt_route *routes = own->buffers[0].data;
    size_t n_routes = own->buffers[0].size / sizeof *routes;
    const evt_route *end = routes + n_routes;
    uint32_t *codes = evt_buffer_reuse(ctx, &own->buffers[1],
                                       EVT_N_ITEMS(segment->entities.list) * sizeof *codes);
    if (!codes) return EVTOK_NO_MEMORY;
    for (const evt_route *route = routes; route < end; route++) {
        if (route->length == 0 || !is_of_chunks(self->run, route->group))
            codes[route->local] = route->key;
    }
    for (size_t i = 0; i < EVT_N_ITEMS(segment->order); i++) {
        evt_coded_event *event = evt_segment_event(segment, i);
        for (size_t at = 0; at < event->bounds[EVT_REFERENCES + 1]; at++)
            event->values[at] = codes[event->values[at]];
    }
    for (const evt_route *route = routes; route < end; route++) {
        if (route->length > 0) EVT_TRY(follow_route(ctx, self, own, task, route));
    }
    evt_count_fates(&own->run);
    self->run->work->meter->rows += (int64_t)EVT_N_ITEMS(segment->order);
    return EVTOK_OK;
}

/* ---- Writing ---- */

static routed_events *routed_at(const evt_large_worker *own, uint64_t offset) {
    return (routed_events *)((char *)own->buffers[0].data + offset);
}

/* Leaves the group's records in the first buffer, and their order in the second. */
static evtok_status load_group(evt_context *ctx, const router *self, evt_large_worker *own,
                               size_t group) {
    evt_buffer *records = &own->buffers[0], *order = &own->buffers[1];
    EVT_TRY(evt_spool_load(ctx, self->routed, group, records));
    EVT_TRY(evt_buffer_reserve(ctx, records, EVT_EVENTS_PADDING));
    order->size = 0;
    for (size_t at = 0; at < records->size; at += routed_at(own, at)->size) {
        evt_keyed entry = {(uint64_t)routed_at(own, at)->key << 32 | routed_at(own, at)->segment,
                           at};
        EVT_TRY(evt_buffer_append(ctx, order, &entry, sizeof entry));
    }
    return evt_sort_keyed(ctx, order->data, order->size / sizeof(evt_keyed), &own->buffers[2]);
}

static evtok_status write_histories(evt_context *ctx, const evt_large_worker *own,
                                    evt_row_writer *rows, bool of_chunks) {
    const evt_keyed *order = own->buffers[1].data;
    size_t count = own->buffers[1].size / sizeof *order;
    for (size_t start = 0, end = 0; start < count;) {
        const routed_events *first = routed_at(own, order[start].value);
        size_t length = 0;
        for (; end < count && order[end].key >> 32 == first->key; end++)
            length += routed_at(own, order[end].value)->length;
        evt_coded_event **events;
        EVT_TRY(of_chunks
                    ? evt_write_chunk(ctx, rows, &events, length, first->key)
                    : evt_write_history(ctx, rows, &events, length, id_of(first), first->key));
        for (; start < end; start++) {
            routed_events *head = routed_at(own, order[start].value);
            char *next = (char *)head + size_before_events(head);
            for (size_t i = 0; i < head->length; i++, next += evt_event_size(*events++))
                *events = (evt_coded_event *)next;
        }
    }
    return evt_row_writer_flush(ctx, rows);
}

/* Its routed events, its rows, and their pages with the space to make them in. */
static size_t cost_of_size(size_t size) {
    return 7 * size / 2 + 2 * EVT_MIB;
}

static size_t size_of_task(const router *self, size_t task) {
    return self->run->plan.groups.data[self->tasks.data[task].value].size;
}

static bool is_long(size_t size) {
    return size > EVT_RUN_GROUP_SIZE + EVT_RUN_GROUP_SIZE / 4;
}

/* Beyond what every worker keeps from one group to the next. */
static size_t cost_of_task(const void *state, size_t task) {
    size_t size = size_of_task(state, task);
    return is_long(size) ? cost_of_size(size) - cost_of_size(EVT_RUN_GROUP_SIZE) : 0;
}

static evtok_status write_group(evt_context *ctx, void *state, size_t task, size_t worker) {
    const router *self = state;
    evt_large_worker *own = &self->run->workers[worker];
    evt_keyed entry = self->tasks.data[task];
    evt_writer *writer = own->run.writer;
    evt_row_writer rows = {writer, .to = {(uint32_t)entry.key, entry.key >> 32, own->run.name}};
    evtok_status status = load_group(ctx, self, own, entry.value);
    if (status == EVTOK_OK)
        status = write_histories(ctx, own, &rows, is_of_chunks(self->run, entry.value));
    evt_buffer_free(&rows.members.bytes);
    bool long_group = is_long(size_of_task(self, task));
    for (size_t i = 0; long_group && i < EVT_COUNT_OF(own->buffers); i++)
        evt_buffer_free(&own->buffers[i]);
    EVT_TRY(status);
    writer->low_memory = long_group;
    return writer->end_group(ctx, writer, rows.to, &(evt_turn){&self->run->turns, task});
}

static evtok_status list_tasks(evt_context *ctx, router *self) {
    const evt_features_encoder *encoder = self->run->encoder;
    const evtok_spec *spec = encoder->layouts->spec;
    const evt_group_plan *plan = &self->run->plan;
    for (uint64_t view = 0; view < spec->n_views; view++) {
        size_t planned =
            spec->views[view].kind ? encoder->kind_views[encoder->view_kinds[view]] : view;
        for (size_t group = 0; group < EVT_N_ITEMS(plan->groups); group++) {
            evt_keyed task = {view << 32 | plan->groups.data[group].split, group};
            if (plan->groups.data[group].view == planned)
                EVT_TRY(EVT_APPEND(ctx, self->tasks, task));
        }
    }
    return evt_sort_keyed(ctx, self->tasks.data, EVT_N_ITEMS(self->tasks),
                          &self->run->workers[0].buffers[0]);
}

/* The longest history is known before any event is routed. */
static evtok_status check_longest(evt_context *ctx, const evt_large_run *run) {
    const evt_group_plan *plan = &run->plan;
    if (!is_long(plan->largest.size)) return EVTOK_OK;
    /* The spool of routed events keeps a small share of the cap. */
    size_t needed = cost_of_size(plan->largest.size),
           with_spool = needed + evt_memory_cap(ctx) / 16;
    EVT_TRY(evt_chunk_store_make_room(ctx, run->work->partition->store, with_spool));
    if (with_spool <= evt_memory_left(ctx)) return EVTOK_OK;
    const evt_view *view = &run->encoder->layouts->spec->views[plan->largest.view];
    evt_str name = run->workers[0].run.name;
    size_t advised = (needed + evt_memory_cap(ctx) - evt_memory_left(ctx)) / 6 * 7;
    return EVT_FAIL(ctx, EVTOK_NO_MEMORY,
                    "the history of '%s' in the view '%s' of the run '%.*s' has %s events, too "
                    "many for the memory cap of %s; %s, or pass --memory %s",
                    plan->largest.id, view->name, evt_str_shown(name), name.data,
                    evt_count((int64_t)plan->largest.length).text,
                    evt_size(evt_memory_cap(ctx)).text,
                    view->kind ? "keep only its latest events with `max_events`"
                               : "give the view a smaller `chunk`",
                    evt_advised_cap(ctx, advised).text);
}

static evtok_status route_and_write(evt_context *ctx, router *self) {
    evt_large_run *run = self->run;
    EVT_TRY(check_longest(ctx, run));
    EVT_TRY(list_tasks(ctx, self));
    EVT_TRY(evt_new_spool(ctx, &self->routed, run, EVT_N_ITEMS(run->plan.groups)));
    evt_job job = {run->n_segments, .run = route_segment, .state = self};
    EVT_TRY(evt_run_large_step(ctx, run, job));
    evt_spool_free(&run->events);
    evt_spool_free(&run->routes);
    EVT_TRY(evt_spool_seal(ctx, self->routed));

    size_t usual = cost_of_size(evt_min(run->plan.largest.size, EVT_RUN_GROUP_SIZE));
    size_t left = evt_memory_left(ctx);
    size_t spare = left - evt_min(left, cost_of_size(run->plan.largest.size) + left / 8);
    job = (evt_job){EVT_N_ITEMS(self->tasks), evt_min(run->n_workers, 1 + spare / usual),
                    write_group, self, .cost = cost_of_task};
    job.budget = left - evt_min(left, job.n_workers * usual + left / 8);
    return evt_run_large_step(ctx, run, job);
}

evtok_status evt_write_row_groups(evt_context *ctx, evt_large_run *run) {
    router self = {.run = run};
    evtok_status status = route_and_write(ctx, &self);
    evt_spool_free(&self.routed);
    evt_buffer_free(&self.tasks.bytes);
    return status;
}
