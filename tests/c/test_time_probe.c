/* Working out a column's time format. Cells are written here with a bar between them. */
#include "base/time_parse.h"
#include "support/check.h"

static evt_time_probe probe_of(const char *cells) {
    evt_time_probe probe = {0};
    while (*cells) {
        size_t size = strcspn(cells, "|");
        evt_time_probe_add(&probe, (evt_str){cells, size});
        cells += size + (cells[size] == '|');
    }
    return probe;
}

static void check_verdict(evt_time_probe probe, evt_time_style style) {
    evt_context ctx = {0};
    evt_time_format format;
    assert_ok(&ctx, evt_time_probe_settle(&ctx, &format, &probe));
    assert_int_equal(format.style, style);
}

static void check_refusal(evt_time_probe probe, const char *words) {
    evt_context ctx = {0};
    evt_time_format format;
    assert_fails(&ctx, evt_time_probe_settle(&ctx, &format, &probe), EVTOK_USAGE, words);
    assert_non_null(strstr(ctx.error.message, "time_format"));
}

static void test_verdicts(void **state) {
    (void)state;
    check_verdict(probe_of(""), EVT_TIME_ISO);
    check_verdict(probe_of("2020-01-01|2020-01-01 10:00Z"), EVT_TIME_ISO);
    check_verdict(probe_of("0"), EVT_TIME_SECONDS);
    check_verdict(probe_of("101|1231"), EVT_TIME_SECONDS);
    check_verdict(probe_of("17850.0|-5|100| 1700000000.25"), EVT_TIME_SECONDS);
    check_verdict(probe_of("0|1700000000000|100000000000"), EVT_TIME_MILLISECONDS);
    check_verdict(probe_of("1700000000000000"), EVT_TIME_MICROSECONDS);
    check_verdict(probe_of("1700000000000000000|1.7e+18"), EVT_TIME_NANOSECONDS);
    check_verdict(probe_of("20200101|99991231|202001011200|20200101120000"), EVT_TIME_COMPACT);
    check_verdict(probe_of("20200101|0"), EVT_TIME_COMPACT);
    check_verdict(probe_of("20200101|20200132"), EVT_TIME_SECONDS);
    check_verdict(probe_of("50000101"), EVT_TIME_SECONDS);
    check_verdict(probe_of("930101|930132"), EVT_TIME_SECONDS);
}

static void test_refusals_quote_a_cell(void **state) {
    (void)state;
    check_refusal(probe_of("930101|981231"), "`time_format: \"%y%m%d\"` or `time_format: s`");
    check_refusal(probe_of("50101|991231"), "'991231'");
    check_refusal(probe_of("1|55555555555555"), "'55555555555555'");
    check_refusal(probe_of("1700000000|1700000000000"), "'1700000000000'");
    check_refusal(probe_of("1700000000000|1700000000000000"), "'1700000000000000'");
}

static void test_bad_cells_change_nothing(void **state) {
    (void)state;
    evt_time_probe probe = probe_of("soon||nan|inf|2020-01-01|17|2020-02-30");
    assert_int_equal(probe.cells, 1);
    check_verdict(probe, EVT_TIME_ISO);
}

static int cells_until_done(const char *cell) {
    evt_time_probe probe = {0};
    int count = 0;
    for (; count < 1000000 && !evt_time_probe_done(&probe); count++)
        evt_time_probe_add(&probe, evt_str_of(cell));
    return count;
}

static void test_only_doubtful_columns_are_read_at_length(void **state) {
    (void)state;
    assert_int_equal(cells_until_done("2020-01-01"), 1);
    assert_int_equal(cells_until_done("1700000000"), 1);
    assert_int_equal(cells_until_done("1700000000000"), 1);
    assert_in_range(cells_until_done("20200101"), 10000, 100000);
    assert_in_range(cells_until_done("100"), 10000, 100000);
}

static evt_time_probe merged(const char *first, const char *second) {
    evt_time_probe a = probe_of(first), b = probe_of(second);
    evt_time_probe ab = a, ba = b;
    evt_time_probe_merge(&ab, &b);
    evt_time_probe_merge(&ba, &a);
    assert_int_equal(ab.cells, ba.cells);
    assert_int_equal(ab.excluded, ba.excluded);
    assert_string_equal(ab.example, ba.example);
    return ab;
}

static void test_merging_in_either_order(void **state) {
    (void)state;
    check_verdict(merged("0|100", "1700000000000"), EVT_TIME_MILLISECONDS);
    check_verdict(merged("", "20200101"), EVT_TIME_COMPACT);
    check_verdict(merged("930101", "930199"), EVT_TIME_SECONDS);
    check_refusal(merged("930101", "940101"), "'930101'");
    check_refusal(merged("2020-01-01", "100"), "different ways");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_verdicts),
        cmocka_unit_test(test_refusals_quote_a_cell),
        cmocka_unit_test(test_bad_cells_change_nothing),
        cmocka_unit_test(test_only_doubtful_columns_are_read_at_length),
        cmocka_unit_test(test_merging_in_either_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
