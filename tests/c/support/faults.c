#include "support/faults.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/memory.h"

#define MOST_FILES 32

static int count_open_files(void) {
    int count = 0;
    for (int file = 0; file < MOST_FILES; file++)
        count += fcntl(file, F_GETFD) >= 0;
    return count;
}

typedef struct {
    evtok_status status;
    int calls;
    size_t allocations;
} outcome;

/* One of `call` and `allocation` is 0. */
static outcome attempt(const fault_sweep *sweep, int call, size_t allocation) {
    flaky_backend *flaky = sweep->flaky;
    evt_memory memory = {.fail_at = allocation};
    evt_context ctx = {.memory = &memory, .backend = &flaky->backend};
    int files = count_open_files();
    flaky->calls = 0;
    flaky->fail_at = call;
    evtok_status status = sweep->attempt(&ctx, sweep->state);
    flaky->fail_at = 0;
    outcome out = {status, flaky->calls, atomic_load(&memory.allocations)};

    if (memory.used != 0 || flaky->open_handles != 0 || count_open_files() != files) {
        fail_msg("call %d, allocation %zu: %zu bytes, %d handles and %d files are left", call,
                 allocation, atomic_load(&memory.used), atomic_load(&flaky->open_handles),
                 count_open_files() - files);
    }
    if (status == EVTOK_OK || out.calls < call || out.allocations < allocation) {
        assert_ok(&ctx, status);
    } else if (call > 0) {
        assert_fails(&ctx, status, EVTOK_IO, FLAKY_MESSAGE);
    } else {
        assert_fails(&ctx, status, EVTOK_NO_MEMORY, "memory");
    }
    if (sweep->check) sweep->check(sweep->state, status);
    return out;
}

int fail_each_call(const fault_sweep *sweep) {
    int errors = 0;
    for (int call = 1;; call += SWEEP_STEP) {
        outcome out = attempt(sweep, call, 0);
        errors += out.status != EVTOK_OK;
        if (out.calls >= call) continue;
        assert_true(errors > 0 || out.calls == 0);
        return out.calls;
    }
}

static size_t stride_of(const fault_sweep *sweep) {
#ifdef __SANITIZE_ADDRESS__
    return evt_max(sweep->sanitized_stride, 1);
#else
    return sweep->stride * SWEEP_STEP;
#endif
}

size_t fail_each_allocation(const fault_sweep *sweep) {
    bool every = getenv("EVTOK_ALL_FAULTS") != NULL;
    int errors = 0;
    for (size_t allocation = 1;; allocation += every ? 1 : stride_of(sweep)) {
        outcome out = attempt(sweep, 0, allocation);
        errors += out.status != EVTOK_OK;
        if (out.allocations >= allocation) continue;
        assert_true(errors > 0);
        if (every) print_message("%zu allocations, %d errors\n", out.allocations, errors);
        return out.allocations;
    }
}
