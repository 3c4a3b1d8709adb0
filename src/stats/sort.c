/* A radix sort, on bits that are arranged to order like the numbers. */
#include "stats/sort.h"

#include <string.h>

#define DIGIT_BITS 11
#define DIGITS ((size_t)1 << DIGIT_BITS)
#define SIGN (UINT64_C(1) << 63)

static uint64_t key_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ (-(bits >> 63) | SIGN);
}

static size_t digit_of(double value, int shift) {
    return key_of(value) >> shift & (DIGITS - 1);
}

/* False, with nothing moved, if all have the same digit. */
static bool sort_by_digit(double *to, const double *from, size_t count, int shift) {
    size_t starts[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        starts[digit_of(from[i], shift)]++;
    if (starts[digit_of(from[0], shift)] == count) return false;
    for (size_t digit = 0, start = 0; digit < DIGITS; digit++) {
        size_t size = starts[digit];
        starts[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        to[starts[digit_of(from[i], shift)]++] = from[i];
    return true;
}

evtok_status evt_sort_doubles(evt_context *ctx, double *values, size_t count, void *spare) {
    double *from = values, *to = spare;
    for (int shift = 0; count > 1 && shift < 64; shift += DIGIT_BITS) {
        EVT_TRY(evt_check_cancel(ctx));
        if (!sort_by_digit(to, from, count, shift)) continue;
        double *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != values) memcpy(values, from, count * sizeof *values);
    return EVTOK_OK;
}
