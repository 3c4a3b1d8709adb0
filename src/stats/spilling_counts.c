#include "stats/spilling_counts.h"

#include <pthread.h>

#include "base/hash.h"
#include "base/parallel.h"

#define PARTS 256

/* A log is a row of records. Each has this head, then its key, which is the field's number and the
 * value, and then any extra bytes. Those are an int64_t of cells and a packed set of entities. */
typedef struct {
    uint32_t key_size;
    uint32_t extra_size; /* 0 for a single cell of `entity`. */
    evt_fingerprint entity;
} record_head;

typedef struct {
    uint64_t offset, size;
} extent;

typedef struct {
    evt_buffer records;
    EVT_BUFFER_OF(extent) spilled;
} part_log;

typedef struct {
    part_log *parts; /* PARTS of them, or NULL before the first value. */
    size_t held;     /* The bytes of their records. */
} worker_logs;

struct evt_spilling_counts {
    evt_spilling_setting setting;
    evt_buffer extra;
    worker_logs workers[];
};

evtok_status evt_spilling_counts_new(evt_context *ctx, evt_spilling_counts **out,
                                     const evt_spilling_setting *setting) {
    *out = evt_alloc_zeroed(ctx, 1, sizeof **out + setting->n_workers * sizeof(worker_logs));
    if (!*out) return EVTOK_NO_MEMORY;
    (*out)->setting = *setting;
    return EVTOK_OK;
}

void evt_spilling_counts_free(evt_spilling_counts *counts) {
    if (!counts) return;
    for (size_t worker = 0; worker < counts->setting.n_workers; worker++) {
        part_log *parts = counts->workers[worker].parts;
        for (size_t i = 0; parts && i < PARTS; i++) {
            evt_buffer_free(&parts[i].records);
            evt_buffer_free(&parts[i].spilled.bytes);
        }
        evt_free(parts);
    }
    evt_buffer_free(&counts->extra);
    evt_free(counts);
}

bool evt_spilling_counts_are_empty(const evt_spilling_counts *counts) {
    for (size_t worker = 0; worker < counts->setting.n_workers; worker++) {
        if (counts->workers[worker].parts) return false;
    }
    return true;
}

/* ---- Logging ---- */

/* Half of a worker's memory, since buffers grow by doubling. */
static size_t most_held(const evt_spilling_counts *counts) {
    return counts->setting.memory / counts->setting.n_workers / 2;
}

static evtok_status spill(evt_context *ctx, const evt_spilling_counts *counts, worker_logs *logs) {
    for (part_log *part = logs->parts; part < logs->parts + PARTS; part++) {
        if (part->records.size == 0) continue;
        extent place = {evt_scratch_claim(counts->setting.scratch, part->records.size),
                        part->records.size};
        EVT_TRY(evt_scratch_write(ctx, counts->setting.scratch, place.offset, part->records.data,
                                  place.size));
        EVT_TRY(EVT_APPEND(ctx, part->spilled, place));
        part->records.size = 0;
        /* A value that is common for a while makes its part large. */
        if (part->records.capacity > 3 * most_held(counts) / PARTS) evt_buffer_free(&part->records);
    }
    logs->held = 0;
    return EVTOK_OK;
}

static evtok_status need_parts(evt_context *ctx, worker_logs *logs) {
    if (!logs->parts) logs->parts = evt_alloc_zeroed(ctx, PARTS, sizeof *logs->parts);
    return logs->parts ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static uint64_t hash_of(uint32_t field, evt_str value) {
    return evt_hash(value.data, value.size, field);
}

static evtok_status log_value(evt_context *ctx, evt_spilling_counts *counts, size_t worker,
                              uint32_t field, evt_str value, evt_fingerprint entity,
                              evt_str extra) {
    worker_logs *logs = &counts->workers[worker];
    EVT_TRY(need_parts(ctx, logs));
    record_head head = {(uint32_t)(sizeof field + value.size), (uint32_t)extra.size, entity};
    size_t size = sizeof head + head.key_size + extra.size;
    char *record =
        evt_buffer_extend(ctx, &logs->parts[hash_of(field, value) % PARTS].records, size);
    if (!record) return EVTOK_NO_MEMORY;
    memcpy(record, &head, sizeof head);
    memcpy(record + sizeof head, &field, sizeof field);
    if (value.size > 0) evt_str_copy(record + sizeof head + sizeof field, value);
    if (extra.size > 0) evt_str_copy(record + sizeof head + head.key_size, extra);
    logs->held += size;
    return logs->held > most_held(counts) ? spill(ctx, counts, logs) : EVTOK_OK;
}

evtok_status evt_spilling_counts_add(evt_context *ctx, evt_spilling_counts *counts, size_t worker,
                                     uint32_t field, evt_str value, evt_fingerprint entity) {
    return log_value(ctx, counts, worker, field, value, entity, (evt_str){0});
}

static evt_str text_of(const evt_buffer *buffer) {
    return (evt_str){buffer->data, buffer->size};
}

evtok_status evt_spilling_counts_add_counted(evt_context *ctx, evt_spilling_counts *counts,
                                             uint32_t field, evt_str value, int64_t cells,
                                             const evt_entity_sets *sets, size_t item) {
    counts->extra.size = 0;
    EVT_TRY(evt_buffer_append(ctx, &counts->extra, &cells, sizeof cells));
    EVT_TRY(evt_entity_set_pack(ctx, &counts->extra, sets, item));
    return log_value(ctx, counts, 0, field, value, 0, text_of(&counts->extra));
}

/* ---- Counting ---- */

static uint32_t take_field(evt_str *key) {
    uint32_t field;
    memcpy(&field, key->data, sizeof field);
    *key = (evt_str){key->data + sizeof field, key->size - sizeof field};
    return field;
}

/* The values of a part whose hashes, past the part's number, end in the `n_bits` bits of `bits`. */
typedef struct {
    size_t part;
    uint64_t bits;
    int n_bits;
} subpart;

typedef struct {
    evt_entity_counter counter; /* Of keys. */
    evt_buffer read;
    bool overflows;
} counting_room;

typedef struct {
    const evt_spilling_counts *counts;
    counting_room *rooms;
    evt_count_visitor visit;
    void *state;
    pthread_mutex_t lock; /* Held during `visit`. */
} counting;

static bool is_in(subpart wanted, evt_str key) {
    if (wanted.n_bits == 0) return true;
    uint32_t field = take_field(&key);
    return hash_of(field, key) / PARTS % (UINT64_C(1) << wanted.n_bits) == wanted.bits;
}

static evtok_status count_record(evt_context *ctx, evt_entity_counter *counter, record_head head,
                                 evt_str key) {
    if (head.extra_size == 0) return evt_entity_counter_add(ctx, counter, key, head.entity);
    const char *extra = key.data + key.size;
    int64_t cells;
    uint32_t index;
    memcpy(&cells, extra, sizeof cells);
    EVT_TRY(evt_counter_add_indexed(ctx, &counter->cells, key, cells, &index));
    return evt_entity_set_unpack(ctx, &counter->entities, index,
                                 (evt_str){extra + sizeof cells, head.extra_size - sizeof cells});
}

static evtok_status count_records(evt_context *ctx, const counting *self, counting_room *room,
                                  subpart wanted, const evt_buffer *records) {
    for (size_t at = 0; at < records->size;) {
        record_head head;
        memcpy(&head, (const char *)records->data + at, sizeof head);
        evt_str key = {(const char *)records->data + at + sizeof head, head.key_size};
        if (is_in(wanted, key)) EVT_TRY(count_record(ctx, &room->counter, head, key));
        at += sizeof head + head.key_size + head.extra_size;
    }
    /* The bits of a hash run out only if many values share all of them, or one value is huge. */
    room->overflows = evt_entity_counter_size(&room->counter) > most_held(self->counts) &&
                      room->counter.cells.strings.count > 1 && wanted.n_bits < 32;
    return evt_check_cancel(ctx);
}

static evtok_status count_log(evt_context *ctx, const counting *self, counting_room *room,
                              subpart wanted, const part_log *log) {
    for (size_t i = 0; !room->overflows && i < EVT_N_ITEMS(log->spilled); i++) {
        extent place = log->spilled.data[i];
        if (!evt_buffer_reuse(ctx, &room->read, place.size)) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_scratch_read(ctx, self->counts->setting.scratch, place.offset, room->read.data,
                                 place.size));
        EVT_TRY(count_records(ctx, self, room, wanted, &room->read));
    }
    return room->overflows ? EVTOK_OK : count_records(ctx, self, room, wanted, &log->records);
}

static evtok_status visit_counts(evt_context *ctx, const counting *self,
                                 const evt_entity_counter *counter) {
    for (uint32_t i = 0; i < counter->cells.strings.count; i++) {
        evt_value_count count = evt_entity_counter_get(counter, i);
        uint32_t field = take_field(&count.value);
        EVT_TRY(self->visit(ctx, self->state, field, count));
    }
    return EVTOK_OK;
}

/* Values that do not fit together are counted in two halves, and so on. */
static evtok_status count_subpart(evt_context *ctx, counting *self, counting_room *room,
                                  subpart wanted) {
    evt_entity_counter_clear(&room->counter);
    room->overflows = false;
    for (size_t i = 0; i < self->counts->setting.n_workers; i++) {
        const part_log *parts = self->counts->workers[i].parts;
        if (parts) EVT_TRY(count_log(ctx, self, room, wanted, &parts[wanted.part]));
    }
    if (room->overflows) {
        uint64_t next_bit = UINT64_C(1) << wanted.n_bits++;
        EVT_TRY(count_subpart(ctx, self, room, wanted));
        wanted.bits |= next_bit;
        return count_subpart(ctx, self, room, wanted);
    }
    pthread_mutex_lock(&self->lock);
    evtok_status status = visit_counts(ctx, self, &room->counter);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static evtok_status count_part(evt_context *ctx, void *state, size_t task, size_t worker) {
    counting *self = state;
    return count_subpart(ctx, self, &self->rooms[worker], (subpart){.part = task});
}

evtok_status evt_spilling_counts_visit(evt_context *ctx, evt_spilling_counts *counts,
                                       evt_count_visitor visit, void *state) {
    const evt_spilling_setting *setting = &counts->setting;
    if (evt_spilling_counts_are_empty(counts)) return EVTOK_OK;
    counting self = {counts, evt_alloc_zeroed(ctx, setting->n_workers, sizeof *self.rooms), visit,
                     state, PTHREAD_MUTEX_INITIALIZER};
    if (!self.rooms) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < setting->n_workers; i++)
        self.rooms[i].counter.entities.floor = setting->floor;
    evt_meter meter = {.step = "merge"};
    evt_job job = {PARTS, setting->n_workers, count_part,
                   &self, .meter = &meter,    .options = setting->options};
    evtok_status status = evt_job_run(ctx, &job);
    for (size_t i = 0; i < setting->n_workers; i++) {
        evt_entity_counter_free(&self.rooms[i].counter);
        evt_buffer_free(&self.rooms[i].read);
    }
    evt_free(self.rooms);
    return status;
}

/* ---- Between processes ---- */

static evtok_status save_log(evt_context *ctx, evt_serializer *out, evt_spilling_counts *counts,
                             const part_log *log) {
    for (size_t i = 0; i < EVT_N_ITEMS(log->spilled); i++) {
        extent place = log->spilled.data[i];
        if (!evt_buffer_reuse(ctx, &counts->extra, place.size)) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_scratch_read(ctx, counts->setting.scratch, place.offset, counts->extra.data,
                                 place.size));
        evt_serialize_str(out, text_of(&counts->extra));
    }
    if (log->records.size > 0) evt_serialize_str(out, text_of(&log->records));
    return out->status;
}

/* Each part is some rows of records, and then an empty one. Values that overflow a dictionary
 * seldom repeat within one task, so they are not counted first. */
evtok_status evt_spilling_counts_save(evt_context *ctx, evt_serializer *out,
                                      evt_spilling_counts *counts) {
    size_t n_parts = evt_spilling_counts_are_empty(counts) ? 0 : PARTS;
    evt_serialize_number(out, n_parts);
    for (size_t part = 0; part < n_parts; part++) {
        for (size_t i = 0; i < counts->setting.n_workers; i++) {
            const part_log *parts = counts->workers[i].parts;
            if (parts) EVT_TRY(save_log(ctx, out, counts, &parts[part]));
        }
        evt_serialize_str(out, evt_str_of(""));
    }
    return out->status;
}

static evtok_status add_saved_part(evt_context *ctx, evt_spilling_counts *counts, size_t part,
                                   evt_deserializer *in) {
    worker_logs *logs = counts->workers;
    EVT_TRY(need_parts(ctx, logs));
    for (;;) {
        evt_str records;
        EVT_TRY(evt_deserialize_str(ctx, in, &records));
        if (records.size == 0) return EVTOK_OK;
        EVT_TRY(evt_buffer_append(ctx, &logs->parts[part].records, records.data, records.size));
        logs->held += records.size;
        if (logs->held > most_held(counts)) EVT_TRY(spill(ctx, counts, logs));
    }
}

evtok_status evt_spilling_counts_add_saved(evt_context *ctx, evt_spilling_counts *counts,
                                           evt_deserializer *in) {
    uint64_t n_parts;
    EVT_TRY(evt_deserialize_number(ctx, in, &n_parts));
    if (n_parts != 0 && n_parts != PARTS) return evt_deserializer_refuse(ctx, in);
    for (size_t part = 0; part < n_parts; part++)
        EVT_TRY(add_saved_part(ctx, counts, part, in));
    return EVTOK_OK;
}
