/* What every internal call carries: the memory counter, the backend, the cancel flag, and room for
 * an error. A context belongs to one thread; workers get copies. */
#ifndef EVT_BASE_CONTEXT_H
#define EVT_BASE_CONTEXT_H

#include <stdbool.h>

#include "evtok.h"

#define EVT_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

#define EVT_COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* For a function that is always inlined, so that each caller's constant arguments give it a loop
 * of its own with no tests inside. */
#define EVT_SPECIALIZED __attribute__((always_inline)) static inline

/* Return from the calling function if `call` fails. */
#define EVT_TRY(call)                        \
    do {                                     \
        evtok_status tried = (call);         \
        if (tried != EVTOK_OK) return tried; \
    } while (0)

typedef struct evt_memory evt_memory;

/* Memory that small blocks are cut from in turn, and that is freed only as a whole. */
typedef struct {
    char *next;
    size_t left;
} evt_region;

/* A finer code than the status, for the failures that a caller treats differently. */
typedef enum {
    EVT_CAUSE_OTHER = 0,
    EVT_CAUSE_CAP_REACHED /* The message does not yet say what took the memory. */
} evt_error_cause;

typedef struct {
    evt_memory *memory;            /* NULL: allocations are not counted. */
    const evtok_backend *backend;  /* May be NULL. */
    const evtok_cancel *cancel;    /* The caller's flag. May be NULL. */
    const evtok_cancel *abandoned; /* Raised when another worker has failed. May be NULL. */
    evtok_error error;
    evt_error_cause cause; /* Of `error`. Setting a message resets it. */
    /* For a short call on one thread. Nothing that is allocated while it is set may outlive it. */
    evt_region *region;
} evt_context;

/* Set the message. The arguments may point into the old one, which is how a caller adds to it.
 * Control characters and broken UTF-8 are made harmless, so users' data may be quoted. */
void evt_set_error(evt_context *ctx, const char *format, ...) EVT_PRINTF(2, 3);

/* Set the message and give `status`. A macro, so that analysers can see which status comes back. */
#define EVT_FAIL(ctx, status, ...) (evt_set_error((ctx), __VA_ARGS__), (status))

/* Fail with "cannot ACTION 'PATH': reason" for the error `number`, an errno. */
evtok_status evt_fail_errno(evt_context *ctx, int number, const char *action, const char *path);

/* EVTOK_CANCELLED if either flag is up. Cheap enough to call once for each few thousand rows. */
evtok_status evt_check_cancel(evt_context *ctx);

/* Copy a caller's struct that starts with its size, which differs from ours if the caller was built
 * against another release. What it lacks is zero, as is all if `given` is NULL. */
evtok_status evt_take_struct(evt_context *ctx, void *out, size_t size, const void *given,
                             const char *initializer);

/* Begin a public call: copy the caller's options, whatever their size (`given` may be NULL), check
 * them, fill in the default threads and memory, and make an uncounted context. */
evtok_status evt_context_begin(evt_context *ctx, evtok_options *options,
                               const evtok_options *given);

/* The same without those two defaults, which take system calls and files to find. */
evtok_status evt_context_begin_alone(evt_context *ctx, evtok_options *options,
                                     const evtok_options *given);

/* End a public call: hand over the message if `status` is a failure, and return `status`. */
evtok_status evt_context_end(const evt_context *ctx, evtok_status status, evtok_error *error);

/* Pass a message to the caller's on_warning, cleaned like an error. Calling thread only. */
void evt_warn(const evtok_options *options, const char *format, ...) EVT_PRINTF(2, 3);

#endif
