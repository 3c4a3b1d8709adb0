/* Deciding what a loader's threads do next: count, read a row group, plan a shuffle block, or fill
 * a batch. The caller does the locking, and the work itself. */
#ifndef EVT_LOADER_SCHEDULE_H
#define EVT_LOADER_SCHEDULE_H

#include "loader/sequence.h"

/* A shuffle block that some of the loader's batches have units of. */
typedef struct evt_open_block {
    evt_shuffle_block block;
    evt_plan plan;
    evt_held_group *own;         /* Where its row groups are read to. */
    const evt_held_group **held; /* Each is one of those, or is in the sampler's cache. */

    size_t first_unit, end_unit; /* As the sequence counts them. */
    size_t first_turn, last_turn;
    size_t n_begun, n_read; /* Of its row groups. */
    bool is_planning, is_planned;
    struct evt_open_block *next;
    size_t groups[]; /* Those of `block`, which outlives its evt_epoch. */
} evt_open_block;

/* Set the first three fields, and zero the rest. */
typedef struct {
    const evtok_sampler *sampler;
    evtok_share share;
    size_t n_threads;

    size_t part_counted, next_count, n_counting; /* How far the census is. */
    bool has_sequence;                           /* The rest is set after the census. */
    evt_sequence sequence;
    size_t n_turns;
    size_t n_opened;  /* The turns whose blocks have been opened. */
    size_t next_turn; /* The first that no thread has begun to fill. */
    evt_open_block *first, *last;
    EVT_BUFFER_OF(evt_held_group) spares; /* Released row groups, whose buffers are reused. */
} evt_schedule;

void evt_schedule_free(evt_schedule *schedule);

typedef enum { EVT_IDLE = 0, EVT_COUNT, EVT_READ, EVT_PLAN, EVT_FILL } evt_loader_task_kind;

typedef struct {
    const evt_open_block *block;
    size_t unit; /* In its plan. */
} evt_picked_unit;

/* Zeroed at first. It keeps its buffer from one task to the next. */
typedef struct {
    evt_loader_task_kind kind;
    const evtok_sampler *counted;
    evt_open_block *block;
    size_t index; /* The census's task, the block's row group, or the turn. */
    EVT_BUFFER_OF(evt_picked_unit) units;
    evtok_position next;
} evt_loader_task;

/* Take the most urgent task. Turns from `end_turn` on are not filled yet, as the queue is full. */
evtok_status evt_schedule_take(evt_context *ctx, evt_loader_task *out, evt_schedule *schedule,
                               size_t end_turn);
void evt_schedule_finish(evt_schedule *schedule, const evt_loader_task *task);

/* Whether the epoch is known to end before that turn. */
static inline bool evt_schedule_ends_before(const evt_schedule *schedule, size_t turn) {
    return schedule->has_sequence && turn >= schedule->n_turns;
}

/* Free the blocks that are not needed by `turn` or any later one. */
void evt_schedule_retire(evt_context *ctx, evt_schedule *schedule, size_t turn);

#endif
