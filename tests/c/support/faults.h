/* Repeating an action while each of its allocations, or of its backend calls, fails in turn.
 *
 * The action must report that failure, or get by with the right result. Either way it must leave no
 * memory counted, and no handle or file open. */
#ifndef TESTS_SUPPORT_FAULTS_H
#define TESTS_SUPPORT_FAULTS_H

#include "support/check.h"
#include "support/flaky_backend.h"

typedef struct {
    flaky_backend *flaky;
    evtok_status (*attempt)(evt_context *ctx, void *state);
    /* Look at what an attempt has left, while nothing fails. May be NULL. */
    void (*check)(void *state, evtok_status status);
    void *state;
    /* There are thousands of allocations, so only one in this many is tried. AddressSanitizer shows
     * a stray access or a leak, so there all are, or one in `sanitized_stride` if that is set. */
    size_t stride, sanitized_stride;
} fault_sweep;

/* Each returns how many there are in an attempt. With EVTOK_ALL_FAULTS in the environment, the
 * strides are ignored, and the count of allocations is printed. */
int fail_each_call(const fault_sweep *sweep);
size_t fail_each_allocation(const fault_sweep *sweep);

#endif
