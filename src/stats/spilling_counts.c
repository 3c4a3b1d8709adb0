#include "stats/spilling_counts.h"

#include <pthread.h>

#include "base/hash.h"
#include "base/parallel.h"
#include "stats/part_log.h"

/* A log is a row of records. Each has this head, then its key, which is the field's number and the
 * value, and then any extra bytes. Those are an int64_t of cells and a packed set of entities. */
typedef struct {
    uint32_t key_size;
    uint32_t extra_size; /* 0 for a single cell of `entity`. */
    /* Beside extra bytes: how many further entities there are, which no other record has. */
    evt_fingerprint entity;
} record_head;

struct evt_spilling_counts {
    evt_spilling_setting setting;
    evt_buffer room;
    evt_part_log logs[]; /* For each worker. */
};

evtok_status evt_spilling_counts_new(evt_context *ctx, evt_spilling_counts **out,
                                     const evt_spilling_setting *setting) {
    evt_spilling_counts *counts = *out =
        evt_alloc_zeroed(ctx, 1, sizeof *counts + setting->n_workers * sizeof(evt_part_log));
    if (!counts) return EVTOK_NO_MEMORY;
    counts->setting = *setting;
    for (size_t i = 0; i < setting->n_workers; i++)
        counts->logs[i] =
            (evt_part_log){setting->scratch, .memory = setting->memory / setting->n_workers};
    return EVTOK_OK;
}

void evt_spilling_counts_free(evt_spilling_counts *counts) {
    if (!counts) return;
    for (size_t i = 0; i < counts->setting.n_workers; i++)
        evt_part_log_free(&counts->logs[i]);
    evt_buffer_free(&counts->room);
    evt_free(counts);
}

bool evt_spilling_counts_are_empty(const evt_spilling_counts *counts) {
    for (size_t i = 0; i < counts->setting.n_workers; i++) {
        if (counts->logs[i].parts) return false;
    }
    return true;
}

/* The records that some logs have in one part. */
typedef struct {
    const evt_part_log *logs;
    size_t n_logs, part;
    unsigned divisions; /* How often they have been divided. */
} share;

static share share_of(const evt_spilling_counts *counts, size_t part) {
    return (share){counts->logs, counts->setting.n_workers, .part = part};
}

static evtok_status visit_share(evt_context *ctx, share records, evt_buffer *room,
                                evt_records_visitor visit, void *state) {
    for (size_t i = 0; i < records.n_logs; i++)
        EVT_TRY(evt_part_log_visit(ctx, &records.logs[i], records.part, room, visit, state));
    return EVTOK_OK;
}

/* ---- Logging ---- */

static uint64_t hash_of(uint32_t field, evt_str value) {
    return evt_hash(value.data, value.size, field);
}

static evtok_status log_value(evt_context *ctx, evt_spilling_counts *counts, size_t worker,
                              uint32_t field, evt_str value, evt_fingerprint entity,
                              evt_str extra) {
    record_head head = {(uint32_t)(sizeof field + value.size), (uint32_t)extra.size, entity};
    char *record;
    EVT_TRY(evt_part_log_add(ctx, &counts->logs[worker], hash_of(field, value) % EVT_LOG_PARTS,
                             sizeof head + head.key_size + extra.size, &record));
    memcpy(record, &head, sizeof head);
    memcpy(record + sizeof head, &field, sizeof field);
    if (value.size > 0) evt_str_copy(record + sizeof head + sizeof field, value);
    if (extra.size > 0) evt_str_copy(record + sizeof head + head.key_size, extra);
    return EVTOK_OK;
}

evtok_status evt_spilling_counts_add(evt_context *ctx, evt_spilling_counts *counts, size_t worker,
                                     uint32_t field, evt_str value, evt_fingerprint entity) {
    return log_value(ctx, counts, worker, field, value, entity, (evt_str){0});
}

evtok_status evt_spilling_counts_add_counted(evt_context *ctx, evt_spilling_counts *counts,
                                             uint32_t field, evt_str value, int64_t cells,
                                             const evt_entity_sets *sets, size_t item) {
    counts->room.size = 0;
    EVT_TRY(evt_buffer_append(ctx, &counts->room, &cells, sizeof cells));
    EVT_TRY(evt_entity_set_pack(ctx, &counts->room, sets, item));
    return log_value(ctx, counts, 0, field, value, 0,
                     (evt_str){counts->room.data, counts->room.size});
}

evtok_status evt_spilling_counts_add_apart(evt_context *ctx, evt_spilling_counts *counts,
                                           size_t worker, uint32_t field, evt_value_count count) {
    evt_fingerprint entities = (evt_fingerprint)evt_min(count.entities, counts->setting.floor);
    return log_value(ctx, counts, worker, field, count.value, entities,
                     (evt_str){(const char *)&count.cells, sizeof count.cells});
}

/* ---- Counting ---- */

static uint32_t take_field(evt_str *key) {
    uint32_t field;
    memcpy(&field, key->data, sizeof field);
    *key = (evt_str){key->data + sizeof field, key->size - sizeof field};
    return field;
}

/* A counter of more bytes than this misses the processor's caches, and dividing is quicker. */
#define LARGEST_COUNTER (4 * EVT_MIB)

/* A part with too many values is divided by this many further bits of their hashes. */
#define DIVIDING_BITS 4
#define MOST_DIVISIONS 8

typedef struct {
    evt_entity_counter counter;  /* Of keys. */
    EVT_BUFFER_OF(size_t) apart; /* For the first of those: the entities that are in no set. */
    evt_buffer read;
    size_t most; /* Bytes for the counter, beyond which it `overflows`. */
    bool overflows;
} counting_room;

typedef struct {
    const evt_spilling_counts *counts;
    counting_room *rooms;
    evt_count_visitor visit;
    void *state;
    pthread_mutex_t lock; /* Held during `visit`. */
} counting;

static record_head take_record(evt_str *records, evt_str *key) {
    record_head head;
    memcpy(&head, records->data, sizeof head);
    *key = (evt_str){records->data + sizeof head, head.key_size};
    size_t size = sizeof head + head.key_size + head.extra_size;
    *records = (evt_str){records->data + size, records->size - size};
    return head;
}

static evtok_status count_record(evt_context *ctx, counting_room *room, record_head head,
                                 evt_str key) {
    evt_entity_counter *counter = &room->counter;
    if (head.extra_size == 0) return evt_entity_counter_add(ctx, counter, key, head.entity);
    const char *extra = key.data + key.size;
    int64_t cells;
    uint32_t index;
    memcpy(&cells, extra, sizeof cells);
    EVT_TRY(evt_counter_add_indexed(ctx, &counter->cells, key, cells, &index));
    if (head.entity > 0) {
        EVT_TRY(evt_buffer_pad(ctx, &room->apart.bytes, (index + (size_t)1) * sizeof(size_t)));
        room->apart.data[index] += head.entity;
    }
    return evt_entity_set_unpack(ctx, &counter->entities, index,
                                 (evt_str){extra + sizeof cells, head.extra_size - sizeof cells});
}

static evtok_status count_records(evt_context *ctx, void *state, evt_str records) {
    counting_room *room = state;
    for (evt_str key; !room->overflows && records.size > 0;) {
        record_head head = take_record(&records, &key);
        EVT_TRY(count_record(ctx, room, head, key));
    }
    /* Dividing cannot help a single huge value. */
    room->overflows = evt_entity_counter_size(&room->counter) > room->most &&
                      room->counter.cells.strings.count > 1;
    return EVTOK_OK;
}

static evtok_status visit_counts(evt_context *ctx, const counting *self,
                                 const counting_room *room) {
    const evt_entity_counter *counter = &room->counter;
    for (uint32_t i = 0; i < counter->cells.strings.count; i++) {
        evt_value_count count = evt_entity_counter_get(counter, i);
        if (i < EVT_N_ITEMS(room->apart))
            count.entities = evt_min(count.entities + room->apart.data[i], counter->entities.floor);
        uint32_t field = take_field(&count.value);
        EVT_TRY(self->visit(ctx, self->state, field, count));
    }
    return EVTOK_OK;
}

typedef struct {
    evt_part_log log;
    unsigned shift; /* Of the bits that divide. */
} division;

static evtok_status divide_records(evt_context *ctx, void *state, evt_str records) {
    division *self = state;
    for (evt_str key; records.size > 0;) {
        const char *start = records.data;
        take_record(&records, &key);
        uint32_t field = take_field(&key);
        size_t part = (hash_of(field, key) / EVT_LOG_PARTS >> self->shift) % (1U << DIVIDING_BITS);
        char *copy;
        EVT_TRY(evt_part_log_add(ctx, &self->log, part, (size_t)(records.data - start), &copy));
        memcpy(copy, start, (size_t)(records.data - start));
    }
    return EVTOK_OK;
}

static evtok_status count_share(evt_context *ctx, counting *self, counting_room *room, share whole);

/* Its log has a scratch file of its own, which mostly ends before it reaches the disk. */
static evtok_status count_divided(evt_context *ctx, counting *self, counting_room *room,
                                  share whole) {
    const evt_spilling_setting *setting = &self->counts->setting;
    division parts = {.log.memory = setting->memory / setting->n_workers / 4 >> whole.divisions,
                      .shift = DIVIDING_BITS * whole.divisions};
    EVT_TRY(evt_scratch_new(ctx, &parts.log.scratch, evt_scratch_folder(setting->scratch)));
    evtok_status status = visit_share(ctx, whole, &room->read, divide_records, &parts);
    for (size_t part = 0; status == EVTOK_OK && part < 1U << DIVIDING_BITS; part++)
        status = count_share(ctx, self, room, (share){&parts.log, 1, part, whole.divisions + 1});
    evt_part_log_free(&parts.log);
    evt_scratch_free(parts.log.scratch);
    return status;
}

static evtok_status count_share(evt_context *ctx, counting *self, counting_room *room,
                                share whole) {
    const evt_spilling_setting *setting = &self->counts->setting;
    evt_entity_counter_clear(&room->counter);
    room->apart.bytes.size = 0;
    room->overflows = false;
    /* Values that are still together after the last division share their whole hash. */
    room->most = whole.divisions == MOST_DIVISIONS
                     ? SIZE_MAX
                     : evt_min(setting->memory / setting->n_workers / 2, LARGEST_COUNTER);
    EVT_TRY(visit_share(ctx, whole, &room->read, count_records, room));
    if (room->overflows) return count_divided(ctx, self, room, whole);
    pthread_mutex_lock(&self->lock);
    evtok_status status = visit_counts(ctx, self, room);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static evtok_status count_part(evt_context *ctx, void *state, size_t task, size_t worker) {
    counting *self = state;
    return count_share(ctx, self, &self->rooms[worker], share_of(self->counts, task));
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
    evt_job job = {EVT_LOG_PARTS, setting->n_workers, count_part,
                   &self,         .meter = &meter,    .options = setting->options};
    evtok_status status = evt_job_run(ctx, &job);
    for (size_t i = 0; i < setting->n_workers; i++) {
        evt_entity_counter_free(&self.rooms[i].counter);
        evt_buffer_free(&self.rooms[i].apart.bytes);
        evt_buffer_free(&self.rooms[i].read);
    }
    evt_free(self.rooms);
    return status;
}

/* ---- Between processes ---- */

static evtok_status save_records(evt_context *ctx, void *out, evt_str records) {
    (void)ctx;
    evt_serialize_str(out, records);
    return ((evt_serializer *)out)->status;
}

/* Each part is some rows of records, and then an empty one. Values that overflow a dictionary
 * seldom repeat within one task, so they are not counted first. */
evtok_status evt_spilling_counts_save(evt_context *ctx, evt_serializer *out,
                                      evt_spilling_counts *counts) {
    size_t n_parts = evt_spilling_counts_are_empty(counts) ? 0 : EVT_LOG_PARTS;
    evt_serialize_number(out, n_parts);
    for (size_t part = 0; part < n_parts; part++) {
        EVT_TRY(visit_share(ctx, share_of(counts, part), &counts->room, save_records, out));
        evt_serialize_str(out, evt_str_of(""));
    }
    return out->status;
}

static evtok_status add_saved_part(evt_context *ctx, evt_spilling_counts *counts, size_t part,
                                   evt_deserializer *in) {
    for (;;) {
        evt_str records;
        EVT_TRY(evt_deserialize_str(ctx, in, &records));
        if (records.size == 0) return EVTOK_OK;
        char *copy;
        EVT_TRY(evt_part_log_add(ctx, counts->logs, part, records.size, &copy));
        evt_str_copy(copy, records);
    }
}

evtok_status evt_spilling_counts_add_saved(evt_context *ctx, evt_spilling_counts *counts,
                                           evt_deserializer *in) {
    uint64_t n_parts;
    EVT_TRY(evt_deserialize_number(ctx, in, &n_parts));
    if (n_parts != 0 && n_parts != EVT_LOG_PARTS) return evt_deserializer_refuse(ctx, in);
    for (size_t part = 0; part < n_parts; part++)
        EVT_TRY(add_saved_part(ctx, counts, part, in));
    return EVTOK_OK;
}
