#include "base/parallel.h"

#define REPORT_EVERY_NS 100000000L
#define LOOK_EVERY_NS 20000000L

typedef struct {
    const evt_job *job;
    evtok_cancel abandoned;

    pthread_mutex_t lock; /* Guards all that follows. */
    pthread_cond_t task_ended, worker_ended;
    size_t next_task, running, running_cost, live_workers;
    evtok_status status;
    size_t failed_task;
    evtok_error error;
    evt_error_cause cause;
} crew;

typedef struct {
    crew *team;
    size_t index;
    pthread_t thread;
    evt_context ctx;
} worker;

/* Wait until the next task fits the budget, and take it. False when none is left to start. */
static bool claim(crew *team, size_t *task, size_t *cost) {
    const evt_job *job = team->job;
    while (team->status == EVTOK_OK && team->next_task < job->n_tasks) {
        *cost = job->cost ? job->cost(job->state, team->next_task) : 0;
        if (team->running == 0 || team->running_cost + *cost <= job->budget) {
            *task = team->next_task++;
            team->running++;
            team->running_cost += *cost;
            return true;
        }
        pthread_cond_wait(&team->task_ended, &team->lock);
    }
    return false;
}

/* A task that only saw the cancel never hides the failure that caused it. */
static void record_failure(crew *team, size_t task, evtok_status status, const evt_context *ctx) {
    size_t rank = status == EVTOK_CANCELLED ? SIZE_MAX : task;
    if (team->status == EVTOK_OK || rank < team->failed_task) {
        team->status = status;
        team->failed_task = rank;
        team->error = ctx->error;
        team->cause = ctx->cause;
    }
    evtok_cancel_request(&team->abandoned);
}

static void *work(void *argument) {
    worker *self = argument;
    crew *team = self->team;
    size_t task, cost;
    pthread_mutex_lock(&team->lock);
    while (claim(team, &task, &cost)) {
        pthread_mutex_unlock(&team->lock);
        evtok_status status = evt_check_cancel(&self->ctx);
        if (status == EVTOK_OK) {
            status = team->job->run(&self->ctx, team->job->state, task, self->index);
        }
        pthread_mutex_lock(&team->lock);
        if (status != EVTOK_OK) record_failure(team, task, status, &self->ctx);
        team->running--;
        team->running_cost -= cost;
        pthread_cond_broadcast(&team->task_ended);
    }
    team->live_workers--;
    pthread_cond_signal(&team->worker_ended);
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

static void report(const evt_job *job) {
    if (!job->options || !job->options->on_progress || !job->meter) return;
    const evt_meter *meter = job->meter;
    double fraction = meter->total > 0 ? (double)meter->done / (double)meter->total : -1;
    evtok_progress progress = {meter->step, fraction > 1 ? 1 : fraction, meter->rows};
    job->options->on_progress(job->options->user_data, &progress);
}

struct timespec evt_deadline(long nanoseconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += nanoseconds;
    deadline.tv_sec += deadline.tv_nsec / 1000000000L;
    deadline.tv_nsec %= 1000000000L;
    return deadline;
}

/* The calling thread does no task, so that callbacks run on it, and on time. */
static void watch(crew *team) {
    for (bool busy = true; busy;) {
        struct timespec deadline = evt_deadline(REPORT_EVERY_NS);
        pthread_mutex_lock(&team->lock);
        int timed_out = 0;
        while (team->live_workers > 0 && !timed_out)
            timed_out = pthread_cond_timedwait(&team->worker_ended, &team->lock, &deadline);
        busy = team->live_workers > 0;
        pthread_mutex_unlock(&team->lock);
        report(team->job);
    }
}

/* Fewer threads than asked for do the same work, so only getting none is a failure. */
static size_t start_workers(const evt_context *ctx, crew *team, worker *workers, size_t wanted) {
    size_t started = 0;
    pthread_mutex_lock(&team->lock);
    for (; started < wanted; started++) {
        worker *next = &workers[started];
        *next = (worker){.team = team, .index = started, .ctx = *ctx};
        next->ctx.abandoned = &team->abandoned;
        if (pthread_create(&next->thread, NULL, work, next) != 0) break;
    }
    team->live_workers = started;
    pthread_mutex_unlock(&team->lock);
    return started;
}

static evtok_status run_on_caller(evt_context *ctx, const evt_job *job) {
    for (size_t task = 0; task < job->n_tasks; task++)
        EVT_TRY(job->run(ctx, job->state, task, 0));
    return EVTOK_OK;
}

evtok_status evt_job_run(evt_context *ctx, const evt_job *job) {
    if (job->on_caller || job->n_tasks == 0) return run_on_caller(ctx, job);
    size_t wanted = evt_min(evt_max(job->n_workers, 1), job->n_tasks);
    worker *workers = evt_alloc(ctx, wanted, sizeof *workers);
    if (!workers) return EVTOK_NO_MEMORY;

    crew team = {.job = job,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .task_ended = PTHREAD_COND_INITIALIZER,
                 .worker_ended = PTHREAD_COND_INITIALIZER};
    size_t started = start_workers(ctx, &team, workers, wanted);
    watch(&team);
    for (size_t i = 0; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_cond_destroy(&team.task_ended);
    pthread_cond_destroy(&team.worker_ended);
    pthread_mutex_destroy(&team.lock);
    evt_free(workers);

    if (started == 0) return EVT_FAIL(ctx, EVTOK_NO_MEMORY, "the system refuses to start a thread");
    if (team.status == EVTOK_OK) return EVTOK_OK;
    ctx->error = team.error;
    ctx->cause = team.cause;
    return team.status;
}

/* ---- Turns ---- */

void evt_turns_begin(evt_turns *turns) {
    *turns = (evt_turns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
}

void evt_turns_end(evt_turns *turns) {
    pthread_cond_destroy(&turns->passed);
    pthread_mutex_destroy(&turns->lock);
}

/* The wait is timed, since the task before may have failed and will then never pass its turn. */
evtok_status evt_wait_for_turn(evt_context *ctx, evt_turns *turns, size_t number) {
    evtok_status status = EVTOK_OK;
    pthread_mutex_lock(&turns->lock);
    while (status == EVTOK_OK && turns->next != number) {
        struct timespec deadline = evt_deadline(LOOK_EVERY_NS);
        pthread_cond_timedwait(&turns->passed, &turns->lock, &deadline);
        status = evt_check_cancel(ctx);
    }
    pthread_mutex_unlock(&turns->lock);
    return status;
}

void evt_pass_turn(evt_turns *turns) {
    pthread_mutex_lock(&turns->lock);
    turns->next++;
    pthread_cond_broadcast(&turns->passed);
    pthread_mutex_unlock(&turns->lock);
}
