#include "check.h"

#include <string.h>

#include "base/memory.h"

void check_status(const evt_context *ctx, evtok_status got, evtok_status wanted, const char *words,
                  const char *file, int line) {
    const char *message = got == EVTOK_OK ? "" : ctx->error.message;
    if (got == wanted && strstr(message, words)) return;
    fail_msg("%s:%d: wanted status %d and \"%s\", got status %d and \"%s\"", file, line,
             (int)wanted, words, (int)got, message);
}

void sweep_allocations(evtok_status (*attempt)(evt_context *ctx, void *state), void *state) {
    for (size_t fail_at = 1;; fail_at += SWEEP_STEP) {
        evt_memory memory = {.fail_at = fail_at};
        evt_context ctx = {.memory = &memory};
        evtok_status status = attempt(&ctx, state);
        assert_int_equal(atomic_load(&memory.used), 0);
        if (atomic_load(&memory.allocations) < fail_at) {
            assert_ok(&ctx, status);
            assert_true(fail_at > 1);
            return;
        }
        assert_fails(&ctx, status, EVTOK_NO_MEMORY, "memory");
    }
}
