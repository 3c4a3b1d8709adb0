/* Reading a stream of texts, and sharing the work on them among threads. */
#ifndef EVT_BPE_TEXTS_H
#define EVT_BPE_TEXTS_H

#include "base/context.h"
#include "base/str.h"

/* The texts come in rounds. Each is cut into slices, numbered in order from 0 and below this. */
#define EVT_MAX_SLICES 256

typedef struct {
    /* Gets each text of a slice in order, as valid UTF-8; a null is empty. No two calls run at
     * once with the same `worker`, which is below the number of threads. */
    evtok_status (*visit)(evt_context *ctx, void *state, evt_str text, size_t slice, size_t worker);
    /* Runs on the calling thread after each round. May be NULL. */
    evtok_status (*collect)(evt_context *ctx, void *state, size_t n_slices);
    void *state;
} evt_text_job;

/* A small round starts no thread. */
evtok_status evt_texts_run(evt_context *ctx, struct ArrowArrayStream *stream, size_t threads,
                           const evt_text_job *job);

#endif
