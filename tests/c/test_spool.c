/* Spools, and the compression of what they spill. */
#include "chunk/spool.h"
#include "chunk/word_codec.h"
#include "support/check.h"
#include "support/draw.h"

static size_t check_round_trip(const uint64_t *words, size_t count) {
    evt_context ctx = {0};
    char *compressed = evt_alloc_zeroed(&ctx, evt_words_bound(count), 1);
    uint64_t *back = evt_alloc(&ctx, count, sizeof *back);
    assert_non_null(compressed);
    assert_non_null(back);
    size_t size = evt_words_compress(compressed, words, count);
    assert_true(size + EVT_WORD_CODEC_PADDING <= evt_words_bound(count));
    memset(compressed + size, 0xa5, EVT_WORD_CODEC_PADDING);
    evt_words_decompress(back, count, compressed);
    assert_memory_equal(back, words, count * sizeof *words);
    evt_free(compressed);
    evt_free(back);
    return size;
}

static void test_words_of_every_width_come_back(void **state) {
    (void)state;
    uint64_t seed = 1, words[300] = {0};
    for (size_t count = 1; count < 300; count++) {
        for (size_t i = 0; i < count; i++)
            words[i] = count % 3 ? draw_bits(&seed) >> draw_between(&seed, 0, 63) : 0;
        check_round_trip(words, count);
    }
}

static void test_records_that_are_alike_shrink(void **state) {
    (void)state;
    enum { WORDS = 17, COUNT = 30 * WORDS };
    uint64_t seed = 2, words[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        words[i] = i < WORDS ? draw_bits(&seed) : words[i - WORDS] ^ (draw_bits(&seed) & 0xff);
    assert_in_range(check_round_trip(words, COUNT), 1, sizeof words / 4);
}

enum { PARTITIONS = 5, WORKERS = 2, MOST_WORDS = 20000 };

/* A record is its number of words, and then words that follow from its partition and its place. */
static void fill(uint64_t *record, size_t count, size_t partition) {
    record[0] = count;
    for (size_t i = 1; i < count; i++)
        record[i] = i % 4 ? partition : i * count * 0x9e3779b97f4a7c15U;
}

/* Returns the number of words. */
static size_t check_records(const evt_buffer *records, size_t partition, uint64_t *expected) {
    const uint64_t *words = records->data;
    for (size_t at = 0; at < records->size / 8; at += words[at]) {
        assert_in_range(words[at], 1, MOST_WORDS);
        fill(expected, words[at], partition);
        assert_memory_equal(words + at, expected, words[at] * 8);
    }
    return records->size / 8;
}

/* The cap is so small that some records stay in memory, most are compressed, and some are too large
 * for that. */
static void test_a_spool_gives_back_records_of_any_size(void **state) {
    (void)state;
    evt_memory memory = {.cap = 16 * EVT_MIB};
    evt_context ctx = {.memory = &memory};
    evt_scratch *beside;
    evt_spool *spool;
    assert_ok(&ctx, evt_scratch_new(&ctx, &beside, NULL));
    assert_ok(&ctx, evt_spool_new(&ctx, &spool, beside, PARTITIONS, WORKERS));
    uint64_t seed = 3, *record = evt_alloc(&ctx, MOST_WORDS, sizeof *record);
    assert_non_null(record);
    size_t totals[PARTITIONS] = {0};
    for (size_t i = 0; i < 20000; i++) {
        size_t count = (size_t)draw_between(&seed, 1, i % 500 == 1 ? MOST_WORDS : 20);
        size_t partition = draw_bits(&seed) % PARTITIONS;
        fill(record, count, partition);
        assert_ok(&ctx, evt_spool_append(&ctx, spool, i % WORKERS, partition, record, count * 8));
        totals[partition] += count;
    }
    assert_ok(&ctx, evt_spool_seal(&ctx, spool));

    evt_buffer records = {0};
    for (size_t partition = 0; partition < PARTITIONS; partition++) {
        assert_ok(&ctx, evt_spool_load(&ctx, spool, partition, &records));
        assert_int_equal(check_records(&records, partition, record), totals[partition]);
        evt_spool_cursor cursor = {spool, .partition = partition};
        do {
            assert_ok(&ctx, evt_spool_read(&ctx, &cursor, &records));
            totals[partition] -= check_records(&records, partition, record);
        } while (records.size > 0);
        assert_int_equal(totals[partition], 0);
    }
    evt_buffer_free(&records);
    evt_free(record);
    evt_spool_free(&spool);
    evt_scratch_free(beside);
    assert_int_equal(memory.used, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_words_of_every_width_come_back),
        cmocka_unit_test(test_records_that_are_alike_shrink),
        cmocka_unit_test(test_a_spool_gives_back_records_of_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
