/* A build on a cluster goes in rounds, and all that passes between its processes is in one folder.
 * An attempt at a task draws a random attempt id, and leaves its results under that name, so
 * attempts never meet. Later rounds name the attempt ids that count.
 *
 *     files               a catalog of the sources' files, for messages
 *     tokenizer.json      the user's, or once it is fitted that one
 *     N.KIND              what all tasks of round N need to know
 *     N.KIND.tasks        a catalog of what each one is to do: its assignment
 *     ATTEMPT_ID.chunks   rows; see shuffle.h
 *     ATTEMPT_ID.seen     what a task observed for the fit
 *     ATTEMPT_ID.values   the values of its dictionaries, which that refers to
 *     ATTEMPT_ID.notes    its other results
 *     ATTEMPT_ID/         an encoding task's files, but for shards in an object store */
#ifndef EVT_PIPELINE_CLUSTER_ROUND_H
#define EVT_PIPELINE_CLUSTER_ROUND_H

#include "pipeline/plan.h"

#define EVT_MAX_TASKS 4096

typedef enum {
    EVT_ROUND_HASH,
    EVT_ROUND_SURVEY, /* Finding where large text files can be cut. */
    EVT_ROUND_READ,
    EVT_ROUND_SHUFFLE, /* Merging the readers' rows, so that later tasks find theirs in few files.
                        */
    EVT_ROUND_FIT,
    EVT_ROUND_SUM, /* Adding up some tasks' statistics, so that the merge has few to read. */
    EVT_ROUND_MERGE,
    EVT_ROUND_ENCODE,
    EVT_ROUND_REWRITE,
    EVT_ROUND_KINDS
} evt_round_kind;

/* A word, for progress and messages. */
const char *evt_round_name(evt_round_kind kind);

/* The part of a round that travels as it lies in memory. */
typedef struct {
    uint64_t kind;
    uint64_t n_tasks;
    uint64_t threads, memory; /* 0 leaves them to the worker, as an empty `tmp` does. */
    uint64_t tasks_per_machine;
    uint64_t tasks_index, files_index; /* Of those two catalogs. */
    uint64_t tokenizer_checksum;       /* Once there is one. */
    uint64_t tokenizer_is_given;       /* By the user, or by an append's dataset. */
    uint64_t first_new_profile;        /* As in evt_stored_histories. */
} evt_round_numbers;

/* Zeroed means empty. */
typedef struct {
    const char *folder;
    evt_round_numbers numbers;
    const char *tmp;
    const char *origin, *spec_folder;
    evt_str spec_text;   /* Empty in an erasure. */
    const char *dataset; /* The one that an append or an erasure changes. Empty in a build. */
    /* For each pass of the fit that has ended: the attempt id that has the sum of all it saw. */
    EVT_BUFFER_OF(uint64_t) passes;

    /* What is loaded from those. */
    evtok_spec *spec;
    evtok_tokenizer *tokenizer;
    evt_arena arena;
} evt_round;

/* The round is followed by what the driver knows of the inputs, or by the jobs of a rewrite. */
evtok_status evt_round_write(evt_context *ctx, const evt_round *round, const evt_build *build,
                             const char *path);

/* `in` stays open for evt_round_open_build(), and is closed by the caller. */
evtok_status evt_round_read(evt_context *ctx, evt_round *round, evt_deserializer *in,
                            const char *path);
void evt_round_free(evt_round *round);

/* Leave the tokenizer for the tasks of later rounds. */
evtok_status evt_round_put_tokenizer(evt_context *ctx, evt_round *round,
                                     const evtok_tokenizer *tokenizer);

/* In such a task. `known` may be NULL; if it is that tokenizer, nothing has to be loaded. */
evtok_status evt_round_get_tokenizer(evt_context *ctx, const evtok_tokenizer **out,
                                     evt_round *round, const evtok_tokenizer *known);

/* Set up a zeroed build with the round's spec. `options` must outlive the build. */
evtok_status evt_round_begin_build(evt_context *ctx, evt_round *round, evt_build *build,
                                   const evtok_options *options);

/* After that, in a task: open the build with the driver's inputs, but for their files. A task that
 * rewrites gets the jobs instead. */
evtok_status evt_round_open_build(evt_context *ctx, const evt_round *round, evt_build *build,
                                  evt_deserializer *in);

/* The values of those dictionaries that have `names`, or of the others. Adding stops at a
 * dictionary's limit. */
void evt_dictionaries_save(evt_serializer *out, const evt_layouts *layouts, bool names);
evtok_status evt_dictionaries_add_saved(evt_context *ctx, evt_layouts *layouts, bool names,
                                        evt_deserializer *in);

/* ---- Results ---- */

/* Where an attempt's results are. NULL means EVTOK_NO_MEMORY. */
const char *evt_round_path(evt_context *ctx, evt_arena *arena, const evt_round *round,
                           uint64_t attempt_id, const char *suffix);

/* Open the file with that suffix of each attempt id in turn, and pass it to `visit`. */
typedef evtok_status (*evt_result_reader)(evt_context *ctx, void *state, evt_deserializer *in);
evtok_status evt_round_visit(evt_context *ctx, const evt_round *round, const uint64_t *attempt_ids,
                             size_t count, const char *suffix, evt_result_reader visit,
                             void *state);

#endif
