/* The plan that every build, fit, summary and served request follows:
 *
 *     open the inputs, (hash), read, (fit, merge)..., encode, (rewrite), close
 *
 * An append fits nothing, and rewrites; an erasure only rewrites.
 *
 * An executor decides only where the steps between opening and closing run. */
#ifndef EVT_PIPELINE_PLAN_H
#define EVT_PIPELINE_PLAN_H

#include "pipeline/closing.h"
#include "pipeline/read.h"
#include "pipeline/update/update.h"
#include "store/stage.h"

/* How far the plan goes. */
typedef enum { EVT_GOAL_ROWS, EVT_GOAL_TOKENIZER, EVT_GOAL_DATASET, EVT_GOAL_TABLE } evt_goal;

typedef enum {
    EVT_STEP_HASH,  /* Of large files, so that an append knows them again. */
    EVT_STEP_READ,  /* Files to chunks. Usually also the first pass of fitting. */
    EVT_STEP_FIT,   /* A pass of fitting over whole histories. */
    EVT_STEP_MERGE, /* The end of a pass: the statistics become the tokenizer, or need another. */
    EVT_STEP_ENCODE,
    EVT_STEP_REWRITE /* Of the stored shards that an append or an erasure changes. */
} evt_plan_step;

/* The state of one plan. Each step is handed only the parts that it needs. */
typedef struct {
    evt_goal goal;
    evt_inputs inputs;
    evt_partitions partitions;
    evt_fitter fitter;
    evt_encode_result result;
    evt_device *device; /* NULL on the CPU. */

    const evtok_tokenizer *tokenizer; /* NULL until it is fitted. */
    bool adapted;                     /* The tokenizer is known to suit the spec. */
    evt_tokenizer_origin origin;
    evtok_tokenizer *owned[2];

    /* Where the rows go. */
    const char *path; /* Of the dataset. */
    evt_stage *stage;
    const char *folder;
    evt_rows *table;
    evtok_device_table **device_table;
    evt_update
        *update; /* Set before evt_build_init() if the dataset exists. It outlives the build. */
} evt_build;

/* Set up a zeroed build. `options` outlive it, and may give its tokenizer. An erasure has no spec.
 */
void evt_build_init(evt_build *build, evt_goal goal, const evtok_spec *spec,
                    const evtok_options *options);

/* Free the build. Unless `status` is a failure, commit its dataset first. A failure's message says
 * what has taken the memory, if that ran out. */
evtok_status evt_build_end(evt_context *ctx, evt_build *build, evtok_status status);

typedef struct evt_executor {
    evtok_status (*run)(evt_context *ctx, struct evt_executor *executor, evt_build *build,
                        evt_plan_step step);
} evt_executor;

/* With NULL for the executor, the steps run in this process. */
evtok_status evt_run_plan(evt_context *ctx, evt_build *build, evt_executor *executor);

/* ---- The plan's parts, for the tasks of a cluster ---- */

/* Choose the tokenizer, claim the dataset's path if there is one, and open the inputs. */
evtok_status evt_build_open(evt_context *ctx, evt_build *build);

bool evt_fits_while_reading(const evt_build *build);

/* Make the fitter, unless the build has one. */
evtok_status evt_need_fitter(evt_context *ctx, evt_build *build);

/* Run a step on this process's rows. The read takes a share of the parts, or with NULL all. */
evtok_status evt_run_step(evt_context *ctx, evt_build *build, evt_plan_step step,
                          const evt_parts *share);

/* The build owns it from here on. */
void evt_set_fitted(evt_build *build, evtok_tokenizer *fitted);

#endif
