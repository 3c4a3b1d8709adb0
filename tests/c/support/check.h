/* cmocka with the headers that it needs, and checks on a call's status and message. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/context.h"

/* `call` must succeed. */
#define assert_ok(ctx, call) check_status((ctx), (call), EVTOK_OK, "", __FILE__, __LINE__)

/* `call` must give `status`, with a message that holds `words`. */
#define assert_fails(ctx, call, status, words) \
    check_status((ctx), (call), (status), (words), __FILE__, __LINE__)

void check_status(const evt_context *ctx, evtok_status got, evtok_status wanted, const char *words,
                  const char *file, int line);

/* A sweep tries every place under AddressSanitizer, which shows the stray access or the leak that
 * it is looking for. Other builds try only some. ThreadSanitizer tries fewest, as it makes a sweep
 * many times slower and has little to find in one, which has a single worker. */
#if defined(__SANITIZE_ADDRESS__)
#define SWEEP_STEP 1
#elif defined(__SANITIZE_THREAD__)
#define SWEEP_STEP 23
#else
#define SWEEP_STEP 5
#endif

/* Run `attempt` with its first allocation failing, then its second, and so on until it gets by.
 * Each failure must come back as EVTOK_NO_MEMORY, and no run may leave memory allocated. */
void sweep_allocations(evtok_status (*attempt)(evt_context *ctx, void *state), void *state);

#endif
