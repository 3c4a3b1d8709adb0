/* The allocator, tables, hashes, text and jobs. */
#include <stdio.h>

#include "base/hash.h"
#include "base/machine.h"
#include "base/parallel.h"
#include "base/table.h"
#include "base/utf8.h"
#include "support/check.h"
#include "support/draw.h"
#include "text/builder.h"

static void test_the_cap_is_kept_and_given_back(void **state) {
    (void)state;
    evt_memory memory = {.cap = 8 * EVT_MIB};
    evt_context ctx = {.memory = &memory};
    void *first = evt_alloc(&ctx, 5, EVT_MIB);
    assert_non_null(first);
    assert_null(evt_alloc(&ctx, 5, EVT_MIB));
    assert_non_null(strstr(ctx.error.message, "8 MiB"));
    assert_null(evt_alloc(&ctx, SIZE_MAX / 2, 4));
    evt_free(first);
    assert_int_equal(memory.used, 0);
}

static void test_a_buffer_keeps_its_contents_as_it_grows(void **state) {
    (void)state;
    evt_memory memory = {0};
    evt_context ctx = {.memory = &memory};
    evt_buffer buffer = {0};
    const uint64_t count = 1500000;
    for (uint64_t i = 0; i < count; i++)
        assert_ok(&ctx, evt_buffer_append(&ctx, &buffer, &i, sizeof i));
    for (uint64_t i = 0; i < count; i += 997)
        assert_int_equal(((const uint64_t *)buffer.data)[i], i);
    evt_buffer_free(&buffer);
    assert_int_equal(memory.used, 0);
}

static void test_a_table_numbers_its_strings(void **state) {
    (void)state;
    evt_context ctx = {0};
    evt_table table = {0};
    for (uint32_t i = 0; i < 6000; i++) {
        uint32_t index;
        assert_ok(&ctx, evt_table_add(&ctx, &table, evt_str_of(evt_count(i % 3000).text), &index));
        assert_int_equal(index, i % 3000);
    }
    assert_true(evt_str_is(evt_table_key(&table, 2999), "2,999"));
    assert_int_equal(evt_table_find(&table, evt_str_of("3,000")), EVT_ABSENT);
    evt_table_free(&table);
}

/* Among this many, some strings share all 32 bits of their hashes. */
static void test_a_table_finds_many_strings_at_once(void **state) {
    (void)state;
    enum { COUNT = 300000, AT_ONCE = 300 };
    evt_context ctx = {0};
    evt_table table = {0};
    for (uint32_t i = 0, index; i < COUNT; i++)
        assert_ok(&ctx,
                  evt_table_add(&ctx, &table, evt_str_of(evt_count(2 * (int64_t)i).text), &index));
    for (uint32_t first = 0; first < 2 * COUNT; first += AT_ONCE) {
        evt_short_text texts[AT_ONCE];
        evt_str keys[AT_ONCE];
        uint32_t found[AT_ONCE];
        for (uint32_t i = 0; i < AT_ONCE; i++) {
            texts[i] = evt_count(first + i);
            keys[i] = evt_str_of(texts[i].text);
        }
        evt_table_find_all(&table, found, keys, AT_ONCE);
        for (uint32_t i = 0; i < AT_ONCE; i++)
            assert_int_equal(found[i], i % 2 ? EVT_ABSENT : (first + i) / 2);
    }
    evt_table_free(&table);
}

static void test_hashes(void **state) {
    (void)state;
    /* The published values for XXH64 and SplitMix64. */
    assert_int_equal(evt_hash("", 0, 0), 0xef46db3751d8e999U);
    assert_int_equal(evt_hash("abc", 3, 0), 0x44bc2cf5ad770999U);
    assert_int_equal(evt_mix(0), 0xe220a8397b1dcdafU);

    uint64_t seed = 1, data[40];
    for (size_t i = 0; i < 40; i++) {
        data[i] = draw_bits(&seed);
        assert_int_equal(evt_unmix(evt_mix(data[i])), data[i]);
    }
    const size_t size = sizeof data;
    for (size_t cut = 0; cut <= size; cut++) {
        evt_checksum checksum;
        evt_checksum_begin(&checksum);
        evt_checksum_add(&checksum, data, cut);
        assert_int_equal(evt_checksum_value(&checksum), evt_hash(data, cut, 0));
        evt_checksum_add(&checksum, (const char *)data + cut, sizeof data - cut);
        assert_int_equal(evt_checksum_value(&checksum), evt_hash(data, sizeof data, 0));
    }
}

static void test_utf8(void **state) {
    (void)state;
    for (uint32_t c = 0; c <= 0x10ffff; c++) {
        char bytes[4];
        uint32_t back = 0;
        evt_str text = {bytes, evt_utf8_encode(bytes, c)};
        bool surrogate = c >= 0xd800 && c <= 0xdfff;
        assert_int_equal(evt_utf8_decode(text, &back), surrogate ? 0 : text.size);
        assert_int_equal(back, surrogate ? 0 : c);
    }
    assert_int_equal(evt_utf8_valid_size(evt_str_of("0123456789\xc3\xa9\xc0\xaf")), 12);
    char ascii[200];
    for (size_t at = 0; at < sizeof ascii; at++) {
        memset(ascii, 'a', sizeof ascii);
        ascii[at] = '\xff';
        assert_int_equal(evt_utf8_valid_size((evt_str){ascii, sizeof ascii}), at);
    }
}

static void test_messages_are_one_harmless_line(void **state) {
    (void)state;
    evt_context ctx = {0};
    evt_set_error(&ctx, "a\n\x1b[2J\xff\xc3\xa9");
    evt_set_error(&ctx, "in x: %s", ctx.error.message);
    assert_string_equal(ctx.error.message, "in x: a\\n\\u001b[2J\\xff\xc3\xa9");
}

static void test_sizes(void **state) {
    (void)state;
    int64_t bytes;
    assert_int_equal(evtok_size_parse(&bytes, "1.5GiB", NULL), EVTOK_OK);
    assert_int_equal(bytes, 3 << 29);
    assert_string_equal(evt_size((uint64_t)bytes).text, "1.5 GiB");
    assert_int_equal(evtok_size_parse(&bytes, "12 parsecs", NULL), EVTOK_USAGE);
    assert_string_equal(evt_count(-123456).text, "-123,456");
}

static void test_options_may_be_shorter_or_longer(void **state) {
    (void)state;
    struct {
        evtok_options known;
        int64_t later;
    } given = {{.struct_size = sizeof given, .threads = 3}, 0};
    evt_context ctx;
    evtok_options options;
    assert_ok(&ctx, evt_context_begin(&ctx, &options, &given.known));
    assert_int_equal(options.threads, 3);
    given.later = 1;
    assert_fails(&ctx, evt_context_begin(&ctx, &options, &given.known), EVTOK_USAGE, "not know");

    given.known.struct_size = offsetof(evtok_options, threads);
    given.known.threads = -1;
    assert_ok(&ctx, evt_context_begin(&ctx, &options, &given.known));
    assert_int_equal(options.threads, evt_default_threads(evt_machine_measure()));
}

typedef struct {
    atomic_size_t sum, cost, over_budget;
    size_t failing;
} tasks;

static size_t cost_of(const void *state, size_t task) {
    (void)state;
    return task % 7;
}

static evtok_status run_task(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    tasks *self = state;
    self->over_budget += (self->cost += cost_of(self, task)) > 8;
    self->sum += task;
    self->cost -= cost_of(self, task);
    return task == self->failing ? EVT_FAIL(ctx, EVTOK_IO, "task %zu", task) : EVTOK_OK;
}

static void test_a_job_runs_each_task_once_within_its_budget(void **state) {
    (void)state;
    evt_context ctx = {0};
    tasks work = {.failing = SIZE_MAX};
    evt_job job = {1000, 8, run_task, &work, .cost = cost_of, .budget = 8};
    assert_ok(&ctx, evt_job_run(&ctx, &job));
    assert_int_equal(work.sum, 999 * 1000 / 2);
    assert_int_equal(work.over_budget, 0);

    work.failing = 17;
    assert_fails(&ctx, evt_job_run(&ctx, &job), EVTOK_IO, "task 17");
    evtok_cancel cancel = {0};
    evtok_cancel_request(&cancel);
    ctx.cancel = &cancel;
    assert_fails(&ctx, evt_job_run(&ctx, &job), EVTOK_CANCELLED, "cancelled");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_cap_is_kept_and_given_back),
        cmocka_unit_test(test_a_buffer_keeps_its_contents_as_it_grows),
        cmocka_unit_test(test_a_table_numbers_its_strings),
        cmocka_unit_test(test_a_table_finds_many_strings_at_once),
        cmocka_unit_test(test_hashes),
        cmocka_unit_test(test_utf8),
        cmocka_unit_test(test_messages_are_one_harmless_line),
        cmocka_unit_test(test_sizes),
        cmocka_unit_test(test_options_may_be_shorter_or_longer),
        cmocka_unit_test(test_a_job_runs_each_task_once_within_its_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
