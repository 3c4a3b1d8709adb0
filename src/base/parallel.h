/* Running numbered tasks on threads. */
#ifndef EVT_BASE_PARALLEL_H
#define EVT_BASE_PARALLEL_H

#include <pthread.h>
#include <time.h>

#include "base/memory.h"

/* How far a step has come. Tasks add to the counters; the calling thread reports them. */
typedef struct {
    const char *step;
    int64_t total; /* In the step's own unit. 0: unknown. */
    _Atomic int64_t done;
    _Atomic int64_t rows;
} evt_meter;

typedef struct {
    size_t n_tasks;
    size_t n_workers; /* At least 1. No two tasks run at once with the same `worker`. */
    evtok_status (*run)(evt_context *ctx, void *state, size_t task, size_t worker);
    void *state;

    /* Optional. A task waits while the costs of those running and its own exceed `budget`. */
    size_t (*cost)(const void *state, size_t task);
    size_t budget;

    bool on_caller; /* Start no thread, and report no progress: the caller is worker 0. */

    evt_meter *meter;             /* Optional, like `options`. */
    const evtok_options *options; /* Has the callback that the meter is reported to. */
} evt_job;

/* Start the tasks in order, and wait for them. After a failure no more start and the running ones
 * see a cancel; the error of the lowest task that failed by itself is returned. */
evtok_status evt_job_run(evt_context *ctx, const evt_job *job);

/* Lets the tasks of a job do one part of their work in order, one after another. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t passed;
    size_t next; /* Whose turn it is, from 0. */
} evt_turns;

void evt_turns_begin(evt_turns *turns);
void evt_turns_end(evt_turns *turns);

/* A task that has waited passes the turn on, unless it fails. That cancels those who wait. */
evtok_status evt_wait_for_turn(evt_context *ctx, evt_turns *turns, size_t number);
void evt_pass_turn(evt_turns *turns);

/* For pthread_cond_timedwait(): the moment that is under a second from now. */
struct timespec evt_deadline(long nanoseconds);

#endif
