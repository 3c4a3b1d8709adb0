/* Times and numbers. The first line is a `time_format`, and each further line is a cell. */
#include <math.h>
#include <stdlib.h>

#include "support/fuzz.h"
#include "text/duration.h"
#include "text/number.h"
#include "text/number_style.h"
#include "text/time_probe.h"

#define MAX_CELLS 8

static bool same_double(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

/* ---- Numbers ---- */

static void check_printing(double value) {
    char room[EVT_NUMBER_SIZE + 1];
    double again;
    REQUIRE(evt_parse_double((evt_str){room, evt_format_double(room, value)}, &again));
    REQUIRE(same_double(again, value));
}

static void check_bits(evt_str cell) {
    char room[EVT_DECIMAL_SIZE], bytes[32] = {0};
    memcpy(bytes, cell.data, evt_min(cell.size, sizeof bytes));
    double wide;
    float narrow;
    memcpy(&wide, bytes, sizeof wide);
    memcpy(&narrow, bytes, sizeof narrow);
    check_printing(wide);
    room[evt_format_float(room, narrow)] = '\0';
    REQUIRE(same_double(strtof(room, NULL), narrow));
    REQUIRE(same_double(strtod(room, NULL), evt_widen_float(narrow)));
    size_t size = evt_format_decimal(room, bytes, 4 << cell.size % 4, (uint8_t)bytes[0] % 153 - 76);
    REQUIRE(evt_parse_double((evt_str){room, size}, &wide));
}

static void check_integer(evt_str cell, double value) {
    char room[EVT_NUMBER_SIZE];
    int64_t plain, whole, again;
    bool is_whole = evt_parse_whole(cell, &whole);
    if (evt_parse_int64(cell, &plain)) REQUIRE(is_whole && whole == plain);
    if (evt_parse_scaled(cell, 6, &again)) REQUIRE(fabs((double)again - value * 1e6) <= 4096);
    if (!is_whole) return;
    REQUIRE((double)whole == value);
    REQUIRE(evt_parse_scaled(cell, 0, &again) && again == whole);
    REQUIRE(evt_parse_int64((evt_str){room, evt_format_int64(room, whole)}, &again));
    REQUIRE(again == whole);
}

/* The C library, in the locale that a program starts with, is the reference. */
static void check_number(evt_str cell, const char *terminated) {
    double value, styled, assumed;
    (void)evt_parse_styled(cell, ',', &styled);
    bool has_point = evt_parse_styled(cell, '.', &styled);
    if (evt_parse_styled(cell, EVT_ASSUMED_POINT, &assumed))
        REQUIRE(has_point && same_double(styled, assumed));
    if (!evt_parse_double(cell, &value)) return;
    REQUIRE(same_double(value, strtod(terminated, NULL)));
    REQUIRE(has_point && same_double(styled, value));
    check_printing(value);
    check_integer(cell, value);
}

/* ---- Times ---- */

static void check_time(evt_parsed_time parsed) {
    REQUIRE(evt_time_in_range(parsed.time - 2 * EVT_DAY) || evt_time_in_range(parsed.time) ||
            evt_time_in_range(parsed.time + 2 * EVT_DAY));
    evt_short_text text = evt_time_text(parsed.time);
    if (!evt_time_in_range(parsed.time)) return;
    evt_parsed_time again;
    REQUIRE(evt_time_parse(&(evt_time_format){0}, evt_str_of(text.text), &again));
    REQUIRE(again.time == parsed.time && again.absolute);
}

static void check_times(const evt_time_format *format, const evt_str *cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        evt_parsed_time parsed;
        int64_t integer;
        double number;
        if (evt_time_parse(format, cells[i], &parsed)) check_time(parsed);
        if (evt_parse_int64(cells[i], &integer) && evt_time_from_int(format, integer, &parsed))
            check_time(parsed);
        if (evt_parse_double(cells[i], &number) && evt_time_from_double(format, number, &parsed))
            check_time(parsed);
    }
}

/* ---- Probes: the cells go to two files in turn, whose evidence is pooled in either order ---- */

static void check_time_probes(evt_context *ctx, const evt_str *cells, size_t count, bool seconds) {
    evt_time_probe files[2] = {0};
    for (size_t i = 0; seconds && i < 2; i++)
        evt_time_probe_only_seconds(&files[i]);
    for (size_t i = 0; i < count; i++)
        evt_time_probe_add(&files[i % 2], cells[i]);
    REQUIRE(evt_time_probes_agree(files, files + 1) == evt_time_probes_agree(files + 1, files));
    evt_time_probe one = files[0], other = files[1];
    evt_time_probe_merge(&one, &files[1]);
    evt_time_probe_merge(&other, &files[0]);
    REQUIRE(one.excluded == other.excluded && one.doubted == other.doubted);
    REQUIRE(strcmp(one.example, other.example) == 0);
    REQUIRE(evt_time_probe_done(&one) == evt_time_probe_done(&other));

    evt_time_format format;
    if (accepted(&ctx->error, evt_time_probe_settle(ctx, &format, &one))) {
        check_times(&format, cells, count);
        return;
    }
    const char *choices[EVT_TIME_CHOICES];
    for (size_t i = evt_time_probe_choices(&one, choices); i-- > 0;)
        REQUIRE_OK(&ctx->error, evt_time_format_parse(ctx, &format, choices[i]));
}

static void check_number_probes(evt_context *ctx, const evt_str *cells, size_t count) {
    evt_number_probe files[2] = {0};
    for (size_t i = 0; i < count; i++)
        evt_number_probe_add(&files[i % 2], cells[i]);
    evt_number_probe one = files[0], other = files[1];
    evt_number_probe_merge(&one, &files[1]);
    evt_number_probe_merge(&other, &files[0]);
    REQUIRE(evt_number_probe_mark(&one) == evt_number_probe_mark(&other));
    REQUIRE(strcmp(one.example, other.example) == 0);
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        char mark;
        if (accepted(&ctx->error, evt_number_probe_settle(ctx, &mark, files, &one, 1, *delimiter)))
            REQUIRE(mark == '.' || mark == ',');
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    evt_context ctx = {0};
    evt_arena arena = {0};
    evt_str input = {(const char *)data, size}, cells[MAX_CELLS];
    const char *pattern = evt_arena_copy(&ctx, &arena, take_until(&input, "\n"));
    size_t count = 0;
    for (; count < MAX_CELLS && input.size > 0; count++) {
        /* With nothing after it, so that a read past its end is seen. */
        evt_str line = take_until(&input, "\n");
        char *copy = evt_arena_alloc(&ctx, &arena, line.size, 1);
        const char *terminated = evt_arena_copy(&ctx, &arena, line);
        REQUIRE(copy && terminated);
        cells[count] = (evt_str){memcpy(copy, line.data, line.size), line.size};
        check_number(cells[count], terminated);
        check_bits(cells[count]);
        int64_t duration = 0;
        if (evt_parse_duration(cells[count], &duration))
            REQUIRE(duration >= 0 && duration <= EVT_LONGEST_DURATION + EVT_SECOND);
    }
    evt_time_format format;
    REQUIRE(pattern);
    if (accepted(&ctx.error, evt_time_format_parse(&ctx, &format, pattern)))
        check_times(&format, cells, count);
    check_time_probes(&ctx, cells, count, strcmp(pattern, "s") == 0);
    check_number_probes(&ctx, cells, count);
    evt_arena_free(&arena);
    return 0;
}
