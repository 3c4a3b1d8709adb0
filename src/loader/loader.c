#include "loader/loader.h"

#include <pthread.h>

#include "base/parallel.h"
#include "loader/assemble.h"
#include "loader/schedule.h"
#include "loader/share.h"

/* Enough to keep one device busy, while leaving cores for the other ranks. */
#define USUAL_THREADS 4

#define CANCEL_POLL_US 20000

/* A block is cached if its samples have at most one in this many of its events. */
#define CACHED_SHARE 4

typedef struct {
    evtok_loader *loader;
    pthread_t thread;
    evt_context ctx;
    evt_loader_task task;
    evt_assembly assembly;
} worker;

struct evtok_loader {
    evt_context ctx; /* For the consumer's thread. */
    evt_batch_pool *pool;
    worker *workers;
    size_t n_started;
    evtok_cancel stopping;

    pthread_mutex_t lock; /* Guards all that follows. */
    pthread_cond_t work_ready, batch_ready;
    evt_schedule schedule;
    evtok_batch **ready; /* A ring buffer of `n_slots` batches, indexed by turn. */
    size_t n_slots;
    size_t n_taken;  /* Batches that the consumer has taken. */
    size_t n_filled; /* The batches of all turns below this have been filled. */
    size_t n_idle;
    bool stopped;
    evtok_status status; /* The first failure. */
    evtok_error error;
};

/* ---- Workers ---- */

static evtok_status read_group(evt_context *ctx, evt_open_block *open, size_t group) {
    const evtok_sampler *sampler = open->block.sampler;
    open->held[group] = evt_group_cache_find(sampler->cache, open->groups[group]);
    if (open->held[group]) return EVTOK_OK;
    const evt_group_place *place = evt_shuffle_block_group(&open->block, group);
    evt_held_group *held = &open->own[group];
    open->held[group] = held;
    EVT_TRY(evt_dataset_hold_group(ctx, held, sampler->dataset, &sampler->whole, place->shard,
                                   place->group));
    if (!sampler->sampling->index) return EVTOK_OK;
    return sampler->sampling->index(ctx, &held->index, sampler->dataset->tokenizer, &held->rows);
}

static bool is_worth_caching(const evt_open_block *open) {
    int64_t stored = 0, used = 0;
    for (size_t i = 0; i < open->block.n_groups; i++) {
        const evt_group_place *place = evt_shuffle_block_group(&open->block, i);
        stored += evt_sampler_entry(open->block.sampler, place)->counts.events;
    }
    for (size_t i = 0; i < EVT_N_ITEMS(open->plan.samples); i++)
        used += open->plan.samples.data[i].window.end - open->plan.samples.data[i].window.first;
    return used <= stored / CACHED_SHARE;
}

static evtok_status plan(evt_context *ctx, evt_open_block *open) {
    evt_quota quota = evt_quota_of(&open->block);
    EVT_TRY(evt_plan_make(ctx, &open->plan, &open->block, &quota));
    if (!is_worth_caching(open)) return EVTOK_OK;
    for (size_t i = 0; i < open->block.n_groups; i++) {
        if (open->held[i] != &open->own[i]) continue;
        EVT_TRY(evt_group_cache_offer(ctx, &open->held[i], open->block.sampler->cache,
                                      open->groups[i], &open->own[i]));
    }
    return EVTOK_OK;
}

static evtok_status fill(worker *self, const evt_loader_task *task, evtok_batch **out) {
    for (size_t i = 0; i < EVT_N_ITEMS(task->units); i++) {
        const evt_open_block *open = task->units.data[i].block;
        EVT_TRY(evt_assembly_add(&self->ctx, &self->assembly, &open->block, &open->plan,
                                 task->units.data[i].unit));
    }
    return evt_assembly_finish(&self->ctx, out, &self->assembly, &task->next);
}

static evtok_status perform(worker *self, const evt_loader_task *task, evtok_batch **batch) {
    EVT_TRY(evt_check_cancel(&self->ctx));
    if (task->kind == EVT_COUNT) return evt_census_run(&self->ctx, task->counted, task->index);
    if (task->kind == EVT_READ) return read_group(&self->ctx, task->block, task->index);
    return task->kind == EVT_PLAN ? plan(&self->ctx, task->block) : fill(self, task, batch);
}

/* Note that a task is done. This and the next two functions need the lock. */
static void finish_task(worker *self, const evt_loader_task *task, evtok_batch *batch) {
    evtok_loader *loader = self->loader;
    evt_schedule_finish(&loader->schedule, task);
    if (batch) loader->ready[task->index % loader->n_slots] = batch;
    while (loader->n_filled < loader->schedule.next_turn &&
           loader->ready[loader->n_filled % loader->n_slots])
        loader->n_filled++;
    evt_schedule_retire(&self->ctx, &loader->schedule, loader->n_filled);
}

static void stop(evtok_loader *loader, evtok_status status, const evt_context *ctx) {
    if (loader->stopped) return;
    loader->stopped = true;
    loader->status = status;
    loader->error = ctx->error;
    evtok_cancel_request(&loader->stopping);
    pthread_cond_broadcast(&loader->work_ready);
    pthread_cond_signal(&loader->batch_ready);
}

static evtok_status run_next_task(worker *self) {
    evtok_loader *loader = self->loader;
    evt_loader_task *task = &self->task;
    EVT_TRY(
        evt_schedule_take(&self->ctx, task, &loader->schedule, loader->n_taken + loader->n_slots));
    if (task->kind == EVT_IDLE) {
        if (evt_schedule_ends_before(&loader->schedule, 0))
            pthread_cond_signal(&loader->batch_ready);
        loader->n_idle++;
        pthread_cond_wait(&loader->work_ready, &loader->lock);
        loader->n_idle--;
        return EVTOK_OK;
    }
    /* More tasks may be waiting, so wake another worker. */
    if (loader->n_idle > 0) pthread_cond_signal(&loader->work_ready);
    evtok_batch *batch = NULL;
    pthread_mutex_unlock(&loader->lock);
    evtok_status status = perform(self, task, &batch);
    pthread_mutex_lock(&loader->lock);
    EVT_TRY(status);
    finish_task(self, task, batch);
    pthread_cond_signal(&loader->batch_ready);
    return EVTOK_OK;
}

static void *work(void *state) {
    worker *self = state;
    evtok_loader *loader = self->loader;
    pthread_mutex_lock(&loader->lock);
    while (!loader->stopped) {
        evtok_status status = run_next_task(self);
        if (status != EVTOK_OK) stop(loader, status, &self->ctx);
    }
    pthread_mutex_unlock(&loader->lock);
    return NULL;
}

/* ---- Starting and stopping ---- */

static evtok_status start(evt_context *ctx, evtok_loader *self, const evtok_sampler *sampler,
                          const evtok_share *share, size_t n_threads) {
    evt_schedule *schedule = &self->schedule;
    EVT_TRY(
        evt_take_struct(ctx, &schedule->share, sizeof schedule->share, share, "EVTOK_SHARE_INIT"));
    EVT_TRY(evt_settle_share(ctx, &schedule->share));
    schedule->sampler = sampler;
    schedule->n_threads = n_threads;

    self->n_slots = schedule->share.prefetch > 0 ? (size_t)schedule->share.prefetch : 8 * n_threads;
    EVT_TRY(evt_batch_pool_new(ctx, &self->pool, self->n_slots + 2));
    self->ready = (evtok_batch **)evt_alloc_zeroed(ctx, self->n_slots, sizeof(void *));
    self->workers = evt_alloc(ctx, n_threads, sizeof *self->workers);
    if (!self->ready || !self->workers) return EVTOK_NO_MEMORY;
    for (; self->n_started < n_threads; self->n_started++) {
        worker *next = &self->workers[self->n_started];
        *next = (worker){self, .ctx = *ctx, .assembly = {sampler, .pool = self->pool}};
        next->ctx.abandoned = &self->stopping;
        if (pthread_create(&next->thread, NULL, work, next) != 0) break;
    }
    return self->n_started > 0
               ? EVTOK_OK
               : EVT_FAIL(ctx, EVTOK_NO_MEMORY, "the system refuses to start a thread");
}

evtok_status evt_loader_start(evt_context *ctx, evtok_loader **out, const evtok_sampler *sampler,
                              const evtok_share *share, const evtok_options *options) {
    *out = evt_alloc(ctx, 1, sizeof **out);
    if (!*out) return EVTOK_NO_MEMORY;
    **out = (evtok_loader){*ctx, .lock = PTHREAD_MUTEX_INITIALIZER,
                           .work_ready = PTHREAD_COND_INITIALIZER,
                           .batch_ready = PTHREAD_COND_INITIALIZER};
    evtok_status status = start(ctx, *out, sampler, share, (size_t)options->threads);
    if (status == EVTOK_OK) return status;
    evtok_loader_free(*out);
    *out = NULL;
    return status;
}

evtok_status evtok_loader_start(evtok_loader **out, const evtok_sampler *sampler,
                                const evtok_share *share, const evtok_options *options,
                                evtok_error *error) {
    *out = NULL;
    evt_context ctx;
    evtok_options chosen;
    evtok_status status = evt_batch_context(&ctx, &chosen, options, sampler->dataset);
    if (status == EVTOK_OK && (!options || options->threads == 0))
        chosen.threads = (int64_t)evt_min((size_t)chosen.threads, USUAL_THREADS);
    if (status == EVTOK_OK) status = evt_loader_start(&ctx, out, sampler, share, &chosen);
    return evt_context_end(&ctx, status, error);
}

void evtok_loader_free(evtok_loader *loader) {
    if (!loader) return;
    pthread_mutex_lock(&loader->lock);
    stop(loader, EVTOK_CANCELLED, &loader->ctx);
    pthread_mutex_unlock(&loader->lock);
    for (size_t i = 0; i < loader->n_started; i++) {
        pthread_join(loader->workers[i].thread, NULL);
        evt_assembly_free(&loader->workers[i].assembly);
        evt_buffer_free(&loader->workers[i].task.units.bytes);
    }
    for (size_t i = 0; loader->ready && i < loader->n_slots; i++)
        evtok_batch_free(loader->ready[i]);
    evt_batch_pool_close(loader->pool);
    evt_schedule_free(&loader->schedule);
    pthread_cond_destroy(&loader->work_ready);
    pthread_cond_destroy(&loader->batch_ready);
    pthread_mutex_destroy(&loader->lock);
    evt_free((void *)loader->ready);
    evt_free(loader->workers);
    evt_free(loader);
}

/* ---- The consumer ---- */

static bool has_answer(const evtok_loader *self) {
    return self->n_filled > self->n_taken || self->stopped ||
           evt_schedule_ends_before(&self->schedule, self->n_taken);
}

/* The caller has the lock. */
static bool wait_for_answer(evtok_loader *self, int64_t timeout) {
    if (evt_check_cancel(&self->ctx) != EVTOK_OK) stop(self, EVTOK_CANCELLED, &self->ctx);
    if (has_answer(self)) return true;
    struct timespec deadline = evt_deadline((long)(timeout % 1000000) * 1000L);
    deadline.tv_sec += (time_t)evt_min((size_t)timeout / 1000000, INT32_MAX);
    int timed_out = 0;
    while (!has_answer(self) && !timed_out)
        timed_out = pthread_cond_timedwait(&self->batch_ready, &self->lock, &deadline);
    return has_answer(self);
}

int evtok_loader_wait(evtok_loader *loader, int64_t timeout) {
    pthread_mutex_lock(&loader->lock);
    bool answered = wait_for_answer(loader, timeout > 0 ? timeout : 0);
    while (!answered && timeout < 0)
        answered = wait_for_answer(loader, CANCEL_POLL_US);
    pthread_mutex_unlock(&loader->lock);
    return answered;
}

evtok_status evtok_loader_next(evtok_batch **batch, evtok_loader *loader, evtok_error *error) {
    *batch = NULL;
    evtok_status status = EVTOK_OK;
    pthread_mutex_lock(&loader->lock);
    for (bool answered = false; !answered;)
        answered = wait_for_answer(loader, CANCEL_POLL_US);
    if (loader->n_filled > loader->n_taken && loader->status != EVTOK_CANCELLED) {
        evtok_batch **slot = &loader->ready[loader->n_taken++ % loader->n_slots];
        *batch = *slot;
        *slot = NULL;
        /* Wake a worker only when half the slots are free: a wake-up costs as much as a small
         * batch. */
        if (loader->n_idle > 0 &&
            loader->schedule.next_turn <= loader->n_taken + loader->n_slots / 2)
            pthread_cond_signal(&loader->work_ready);
    } else if (loader->stopped) {
        status = loader->status;
        if (error) *error = loader->error;
    }
    pthread_mutex_unlock(&loader->lock);
    return status;
}
