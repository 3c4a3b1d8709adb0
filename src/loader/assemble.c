#include "loader/assemble.h"

#include <pthread.h>
#include <unistd.h>

#include "dataset/history.h"
#include "loader/hf_format.h"
#include "loader/sample_times.h"

/* ---- Memory ---- */

typedef struct pooled_batch {
    evtok_batch batch; /* First, so that the caller's pointer can be cast back. */
    evt_tensors tensors;
    evt_batch_pool *pool;
    struct pooled_batch *next;
} pooled_batch;

struct evt_batch_pool {
    pthread_mutex_t lock;
    pooled_batch *kept;
    size_t n_kept, most_kept;
    size_t holders;
    pid_t process;
};

evtok_status evt_batch_pool_new(evt_context *ctx, evt_batch_pool **out, size_t most_kept) {
    *out = evt_alloc(ctx, 1, sizeof **out);
    if (!*out) return EVTOK_NO_MEMORY;
    **out = (evt_batch_pool){PTHREAD_MUTEX_INITIALIZER, .most_kept = most_kept, .holders = 1,
                             .process = getpid()};
    return EVTOK_OK;
}

static void free_chain(pooled_batch *first) {
    for (pooled_batch *next; first; first = next) {
        next = first->next;
        evt_buffer_free(&first->tensors.memory);
        evt_free(first);
    }
}

/* Drop one reference to the pool, and free `unwanted`. The caller has the lock, which this
 * releases. */
static void release_pool(evt_batch_pool *pool, pooled_batch *unwanted) {
    bool last = --pool->holders == 0;
    pthread_mutex_unlock(&pool->lock);
    free_chain(unwanted);
    if (!last) return;
    pthread_mutex_destroy(&pool->lock);
    evt_free(pool);
}

void evt_batch_pool_close(evt_batch_pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->most_kept = 0;
    release_pool(pool, pool->kept);
}

void evtok_batch_free(evtok_batch *batch) {
    if (!batch) return;
    pooled_batch *self = (pooled_batch *)batch;
    evt_batch_pool *pool = self->pool;
    /* After a fork, the lock may be held for ever by a thread that is not in this process. */
    if (!pool || pool->process != getpid()) {
        self->next = NULL;
        free_chain(self);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    bool wanted = pool->n_kept < pool->most_kept;
    self->next = wanted ? pool->kept : NULL;
    if (wanted) pool->kept = self;
    pool->n_kept += wanted;
    release_pool(pool, wanted ? NULL : self);
}

/* NULL means EVTOK_NO_MEMORY. */
static pooled_batch *take_batch(evt_context *ctx, evt_batch_pool *pool) {
    if (!pool) return evt_alloc_zeroed(ctx, 1, sizeof(pooled_batch));
    pthread_mutex_lock(&pool->lock);
    pooled_batch *found = pool->kept;
    if (found) pool->kept = found->next;
    pool->n_kept -= found != NULL;
    if (!found) found = evt_alloc_zeroed(ctx, 1, sizeof *found);
    pool->holders += found != NULL;
    pthread_mutex_unlock(&pool->lock);
    if (!found) return NULL;
    found->pool = pool;
    found->tensors.count = found->tensors.spare = 0;
    return found;
}

const evtok_tensor *evtok_batch_tensor(const evtok_batch *batch, const char *name) {
    for (int64_t i = 0; i < batch->n_tensors; i++) {
        if (strcmp(batch->tensors[i].name, name) == 0) return &batch->tensors[i];
    }
    return NULL;
}

/* ---- Samples ---- */

/* Windows of one history differ in their random draws, even where they have the same events. */
static uint64_t key_of(const evt_shuffle_block *block, evt_sample_origin origin) {
    const evt_planned *planned = origin.planned;
    const evt_rows *rows = &block->held[planned->group]->rows;
    uint64_t history = evt_history_draws(block->key, rows, planned->window.row);
    return evt_mix(history + planned->window.first + ((uint64_t)planned->draw << 32)) ^
           evt_mix((uint64_t)origin.label);
}

evtok_status evt_assembly_add(evt_context *ctx, evt_assembly *assembly,
                              const evt_shuffle_block *block, const evt_plan *plan, size_t unit) {
    bool packed = assembly->sampler->mode == EVT_PACKED;
    assembly->shape = plan->units.data[unit];
    for (size_t i = 0; i < assembly->shape.count; i++) {
        const evt_planned *planned = plan->samples.data + assembly->shape.first + i;
        const evt_held_group *held = block->held[planned->group];
        evt_sample_origin origin = {planned, -1, block->part};
        if (block->sampler->labelled)
            origin.label = block->sampler->labels.data[planned->label].number;
        evt_sample sample = {&held->rows, planned->window, &held->index, key_of(block, origin),
                             .line = packed ? assembly->n_units
                                            : assembly->samples.size / sizeof sample};
        EVT_TRY(evt_buffer_append(ctx, &assembly->samples, &sample, sizeof sample));
        EVT_TRY(EVT_APPEND(ctx, assembly->origins, origin));
    }
    assembly->n_units++;
    return EVTOK_OK;
}

static evtok_status drop_events(evt_context *ctx, evt_assembly *assembly) {
    const evtok_sampler *sampler = assembly->sampler;
    evt_sample *samples = assembly->samples.data;
    size_t count = sampler->event_dropout > 0 ? assembly->samples.size / sizeof *samples : 0;
    if (count > 0)
        EVT_TRY(evt_buffer_pad(ctx, &assembly->thinned.bytes, count * sizeof(evt_thinned)));
    for (size_t i = 0; i < count; i++)
        EVT_TRY(evt_drop_events(ctx, &samples[i], &assembly->thinned.data[i],
                                sampler->dataset->tokenizer, sampler->event_dropout));
    return EVTOK_OK;
}

static evt_filling filling_of(const evt_assembly *assembly, evt_tensors *tensors) {
    const evtok_sampler *sampler = assembly->sampler;
    size_t count = assembly->samples.size / sizeof(evt_sample);
    evt_filling out = {assembly->samples.data,
                       count,
                       .n_slots = evt_max(count, 1),
                       .n_lines = evt_max(count, 1),
                       .packed = sampler->mode == EVT_PACKED,
                       .bucketed = sampler->mode == EVT_BUCKETED,
                       .pads_left = sampler->pads_left,
                       .targets = sampler->targets,
                       .masking = sampler->masking,
                       .event_timestamps = sampler->event_timestamps,
                       .tensors = tensors};
    if (out.packed) {
        out.n_lines = sampler->rows;
        out.length = sampler->budget;
    } else if (out.bucketed) {
        evt_unit shape = count > 0 ? assembly->shape : evt_bucket_for(sampler, 0);
        out.n_lines = shape.rows;
        out.n_slots = shape.rows + sampler->sampling->spare_slot;
        out.length = shape.length;
    }
    return out;
}

/* ---- The arrays that every scheme has ---- */

typedef struct {
    void *entities;
    bool has_texts; /* The entities are strings. */
    const char **runs;
    bool *mask, *filler;
    int32_t *ends;
    int64_t *last_indices, *label_rows, *parts;
    int64_t *longest, *n_targets, *cut_events, *cut_tokens;
} common;

/* A mix may have to give an integer as text. `room` then holds it. */
static evt_str id_text(const evt_sample *sample, evt_short_text *room) {
    if (sample->rows->schema->fields[EVT_ENTITY_ID].type == EVT_UTF8)
        return evt_history_text(sample->rows, EVT_ENTITY_ID, sample->window.row);
    return evt_entity_spell(evt_history_entity(sample->rows, sample->window.row), room);
}

static void declare_common(common *out, const evtok_sampler *sampler, const evt_filling *batch) {
    evt_tensors *tensors = batch->tensors;
    bool texts = out->has_texts = sampler->whole.fields[EVT_ENTITY_ID].type == EVT_UTF8;
    evt_dimensions by_sample = evt_vector_of(batch->n_samples),
                   by_slot = evt_vector_of(batch->n_slots);
    evt_tensor_declare(tensors, (void *)&out->entities, "entity_ids",
                       texts ? EVTOK_STRING : EVTOK_INT64, by_sample);
    if (sampler->whole.run_column)
        evt_tensor_declare(tensors, (void *)&out->runs, "run_ids", EVTOK_STRING, by_sample);
    for (size_t i = 0; texts && i < batch->n_samples; i++) {
        const evt_sample *sample = &batch->samples[i];
        tensors->spare += id_text(sample, &(evt_short_text){0}).size + 1;
        if (sampler->whole.run_column)
            tensors->spare += evt_history_run(sample->rows, sample->window.row).size + 1;
    }
    evt_tensor_declare(tensors, (void *)&out->mask, "sample_mask", EVTOK_BOOL, by_slot);
    evt_tensor_declare(tensors, (void *)&out->ends, "cu_seqlens", EVTOK_INT32,
                       evt_vector_of(batch->n_slots + 1));
    evt_tensor_declare(tensors, (void *)&out->last_indices, "last_index", EVTOK_INT64, by_slot);
    if (sampler->labelled)
        evt_tensor_declare(tensors, (void *)&out->label_rows,
                           sampler->has_at ? "at_rows" : "label_rows", EVTOK_INT64, by_slot);
    if (sampler->parts.data)
        evt_tensor_declare(tensors, (void *)&out->parts, "dataset_index", EVTOK_INT64, by_slot);
    evt_tensor_declare(tensors, (void *)&out->longest, "max_seqlen", EVTOK_INT64, EVT_SCALAR);
    evt_tensor_declare(tensors, (void *)&out->n_targets, "n_targets", EVTOK_INT64, EVT_SCALAR);
    evt_tensor_declare(tensors, (void *)&out->cut_events, "cut_events", EVTOK_INT64, EVT_SCALAR);
    evt_tensor_declare(tensors, (void *)&out->cut_tokens, "cut_tokens", EVTOK_INT64, EVT_SCALAR);
    evt_tensor_declare(tensors, (void *)&out->filler, "filler", EVTOK_BOOL, EVT_SCALAR);
}

static const char *put_text(char **room, evt_str text) {
    char *start = *room;
    evt_str_copy(start, text);
    start[text.size] = '\0';
    *room += text.size + 1;
    return start;
}

static void fill_ids(const common *arrays, const evt_filling *batch) {
    char *room =
        (char *)batch->tensors->memory.data + batch->tensors->memory.size - batch->tensors->spare;
    for (size_t i = 0; i < batch->n_samples; i++) {
        const evt_sample *sample = &batch->samples[i];
        if (arrays->has_texts) {
            ((const char **)arrays->entities)[i] =
                put_text(&room, id_text(sample, &(evt_short_text){0}));
        } else {
            ((int64_t *)arrays->entities)[i] =
                evt_history_int(sample->rows, EVT_ENTITY_ID, sample->window.row);
        }
        if (arrays->runs)
            arrays->runs[i] = put_text(&room, evt_history_run(sample->rows, sample->window.row));
    }
}

static void fill_slots(const common *arrays, const evt_assembly *assembly,
                       const evt_filling *batch) {
    const evt_sample_origin *origins = assembly->origins.data;
    *arrays->longest = *arrays->cut_events = *arrays->cut_tokens = arrays->ends[0] = 0;
    for (size_t i = 0; i < batch->n_slots; i++) {
        bool real = i < batch->n_samples;
        int64_t size = real ? (int64_t)batch->samples[i].size : 0;
        arrays->mask[i] = real;
        arrays->ends[i + 1] = arrays->ends[i] + (int32_t)size;
        arrays->last_indices[i] = size > 0 ? (int64_t)batch->samples[i].start + size - 1 : -1;
        if (arrays->label_rows) arrays->label_rows[i] = real ? origins[i].label : -1;
        if (arrays->parts) arrays->parts[i] = real ? (int64_t)origins[i].part : -1;
        if (!real) continue;
        if (size > *arrays->longest) *arrays->longest = size;
        *arrays->cut_events += origins[i].planned->cut_events;
        *arrays->cut_tokens += origins[i].planned->cut_tokens;
    }
    bool of_labels =
        arrays->label_rows && !assembly->sampler->has_at && batch->targets == EVTOK_TARGETS_NONE;
    *arrays->n_targets = of_labels ? (int64_t)batch->n_samples : batch->n_targets;
    *arrays->filler = batch->n_samples == 0;
}

static evtok_status fill(evt_context *ctx, pooled_batch *out, evt_assembly *assembly) {
    const evtok_sampler *sampler = assembly->sampler;
    EVT_TRY(drop_events(ctx, assembly));
    evt_filling batch = filling_of(assembly, &out->tensors);
    common arrays = {0};
    declare_common(&arrays, sampler, &batch);
    evt_sample_times times = {0};
    evt_sample_times_declare(&times, &batch);
    evt_hf_arrays hf = {0};
    if (sampler->format == EVTOK_HF_KEYWORDS) evt_hf_declare(&hf, &batch);
    EVT_TRY(sampler->sampling->fill(ctx, sampler->dataset->tokenizer, &batch));
    fill_ids(&arrays, &batch);
    fill_slots(&arrays, assembly, &batch);
    evt_sample_times_fill(&times, &batch);
    if (sampler->format == EVTOK_HF_KEYWORDS) evt_hf_finish(&hf, &batch);
    return EVTOK_OK;
}

evtok_status evt_assembly_finish(evt_context *ctx, evtok_batch **out, evt_assembly *assembly,
                                 const evtok_position *next) {
    pooled_batch *made = take_batch(ctx, assembly->pool);
    evtok_status status = made ? fill(ctx, made, assembly) : EVTOK_NO_MEMORY;
    assembly->samples.size = assembly->origins.bytes.size = assembly->n_units = 0;
    if (status != EVTOK_OK) {
        evtok_batch_free((evtok_batch *)made);
        return status;
    }
    evt_tensors *tensors = &made->tensors;
    made->batch = (evtok_batch){tensors->list, (int64_t)tensors->count, tensors->memory.data,
                                tensors->memory.size, *next};
    *out = &made->batch;
    return EVTOK_OK;
}

void evt_assembly_free(evt_assembly *assembly) {
    evt_buffer_free(&assembly->samples);
    evt_buffer_free(&assembly->origins.bytes);
    for (size_t i = 0; i < EVT_N_ITEMS(assembly->thinned); i++)
        evt_thinned_free(&assembly->thinned.data[i]);
    evt_buffer_free(&assembly->thinned.bytes);
}
