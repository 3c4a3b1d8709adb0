/* The mappings that tasks leave for each other. */
#include <sys/mman.h>

#include "base/buffer.h"
#include "base/memory_pool.h"
#include "support/check.h"

static evtok_memory_pool *new_pool(void) {
    evtok_memory_pool *pool;
    evtok_error error;
    assert_int_equal(evtok_memory_pool_new(&pool, &error), EVTOK_OK);
    return pool;
}

static void *give(evtok_memory_pool *pool, size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(start != MAP_FAILED);
    evt_memory_pool_give(pool, start, size);
    return start;
}

static size_t take_all(evtok_memory_pool *pool, size_t size) {
    size_t count = 0;
    for (void *start; (start = evt_memory_pool_take(pool, size)); count++)
        assert_int_equal(munmap(start, size), 0);
    return count;
}

static void test_the_newest_are_kept_up_to_the_limits(void **state) {
    (void)state;
    evtok_memory_pool *pool = new_pool();
    give(pool, EVT_MIB);
    for (int i = 0; i < 20; i++)
        give(pool, 8 * EVT_MIB);
    assert_int_equal(take_all(pool, EVT_MIB), 0);
    assert_int_equal(take_all(pool, 8 * EVT_MIB), 8);
    for (int i = 0; i < 300; i++)
        give(pool, 256 * EVT_KIB);
    assert_int_equal(take_all(pool, 256 * EVT_KIB), 128);
    give(pool, EVT_MIB);
    evtok_memory_pool_free(pool);
}

static void test_it_holds_only_what_the_cap_spares(void **state) {
    (void)state;
    evt_memory memory = {.cap = 32 * EVT_MIB, .pool = new_pool()};
    evt_context ctx = {.memory = &memory};
    for (int i = 0; i < 30; i++)
        give(memory.pool, EVT_MIB);
    assert_ok(&ctx, evt_memory_reserve(&ctx, 27 * EVT_MIB));
    assert_int_equal(take_all(memory.pool, EVT_MIB), 5);
    evtok_memory_pool_free(memory.pool);
}

static void test_used_pages_are_zeroed_and_grow_like_new_ones(void **state) {
    (void)state;
    evt_memory memory = {.pool = new_pool()};
    evt_context ctx = {.memory = &memory};
    for (uint64_t task = 1; task <= 3; task++) {
        EVT_BUFFER_OF(uint64_t) numbers = {0};
        const uint64_t count = 1500000;
        for (uint64_t i = 0, number = 0; i < count; i++, number += task)
            assert_ok(&ctx, EVT_APPEND(&ctx, numbers, number));
        for (uint64_t i = 0; i < count; i += 997)
            assert_int_equal(numbers.data[i], i * task);
        evt_buffer_free(&numbers.bytes);

        unsigned char *bytes = evt_alloc_zeroed(&ctx, 1, EVT_MIB);
        assert_non_null(bytes);
        assert_null(memchr(bytes, 7, EVT_MIB));
        memset(bytes, 7, EVT_MIB);
        evt_free(bytes);
        assert_int_equal(memory.used, 0);
    }
    evtok_memory_pool_free(memory.pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_newest_are_kept_up_to_the_limits),
        cmocka_unit_test(test_it_holds_only_what_the_cap_spares),
        cmocka_unit_test(test_used_pages_are_zeroed_and_grow_like_new_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
