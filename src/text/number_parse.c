/* Text to numbers. */
#include "text/number.h"

#include <math.h>
#include <stdlib.h>

#include "base/word.h"
#include "text/number_wide.h"

#define SAFE_DIGITS 19      /* This many always fit a uint64. */
#define DECIDING_DIGITS 800 /* No tie between two doubles has this many digits. */
#define HUGE_EXPONENT INT64_C(1000000000000000)
#define OUT_OF_RANGE_POWER 2000 /* With DECIDING_DIGITS or fewer, this gives zero or infinity. */

/* A finite number, taken apart. */
typedef struct {
    bool negative;
    evt_str whole;
    evt_str fraction;
    int64_t exponent;
    uint64_t digits; /* Of both parts together; meaningless past SAFE_DIGITS. */
} numeral;

/* The value of 1 to 8 digits that evt_str_word() gave, worked out for all of them at once. */
static inline bool read_word(uint64_t word, size_t size, uint64_t *out) {
    uint64_t digits = (word ^ EVT_EACH_BYTE * '0') << 8 * (8 - size);
    /* Any byte above 9 has its top bit set, either already or after this addition. */
    if ((digits | (digits + EVT_EACH_BYTE * 0x76)) & EVT_EACH_BYTE * 0x80) return false;
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *out = (digits * 10000 + (digits >> 32)) & UINT32_MAX;
    return true;
}

static inline bool take_sign(const char **at, const char *end) {
    if (*at == end || (**at != '-' && **at != '+')) return false;
    return *(*at)++ == '-';
}

static inline evt_str take_digits(const char **at, const char *end, uint64_t *value) {
    const char *start = *at;
    const char *next = start;
    uint64_t sum = *value;
    for (; next < end && evt_is_digit(*next); next++)
        sum = sum * 10 + (uint64_t)(*next - '0');
    *value = sum;
    *at = next;
    return (evt_str){start, (size_t)(next - start)};
}

static bool read_exponent(const char *at, const char *end, int64_t *out) {
    if (*at != 'e' && *at != 'E') return false;
    at++;
    bool negative = take_sign(&at, end);
    if (at == end) return false;
    int64_t exponent = 0;
    for (; at < end; at++) {
        if (!evt_is_digit(*at)) return false;
        if (exponent < HUGE_EXPONENT) exponent = exponent * 10 + (*at - '0');
    }
    *out = negative ? -exponent : exponent;
    return true;
}

static inline bool read_numeral(evt_str text, numeral *out) {
    if (text.size == 0) return false;
    const char *at = text.data;
    const char *end = at + text.size;
    *out = (numeral){.negative = take_sign(&at, end)};
    out->whole = take_digits(&at, end, &out->digits);
    if (at < end && *at == '.') {
        at++;
        out->fraction = take_digits(&at, end, &out->digits);
    }
    if (out->whole.size + out->fraction.size == 0) return false;
    return at == end || read_exponent(at, end, &out->exponent);
}

static size_t digit_count(const numeral *number) {
    return number->whole.size + number->fraction.size;
}

static char digit_at(const numeral *number, size_t index) {
    if (index < number->whole.size) return number->whole.data[index];
    return number->fraction.data[index - number->whole.size];
}

static bool apply_sign(uint64_t magnitude, bool negative, int64_t *out) {
    if (magnitude > (uint64_t)INT64_MAX + negative) return false;
    *out = negative && magnitude > 0 ? -(int64_t)(magnitude - 1) - 1 : (int64_t)magnitude;
    return true;
}

bool evt_parse_int64(evt_str text, int64_t *out) {
    if (text.size == 0) return false;
    uint64_t magnitude = 0;
    if (text.size <= 8 && read_word(evt_str_word(text), text.size, &magnitude))
        return apply_sign(magnitude, false, out);
    const char *at = text.data;
    const char *end = at + text.size;
    bool negative = take_sign(&at, end);
    while (end - at > SAFE_DIGITS && *at == '0')
        at++;
    size_t count = take_digits(&at, end, &magnitude).size;
    if (at != end || count == 0 || count > SAFE_DIGITS) return false;
    return apply_sign(magnitude, negative, out);
}

/* The number times 10^power, rounded down; `exact` says whether nothing was cut off. */
static bool scale_numeral(const numeral *number, int power, int64_t *out, bool *exact) {
    const uint64_t limit = (uint64_t)INT64_MAX / 10;
    int64_t count = (int64_t)digit_count(number);
    int64_t point = (int64_t)number->whole.size + number->exponent + power;
    uint64_t magnitude = 0;
    int64_t index = 0;
    *exact = true;

    if (count <= SAFE_DIGITS && count <= point) {
        magnitude = number->digits;
        index = count;
    }
    for (; index < count; index++) {
        uint64_t digit = (uint64_t)(digit_at(number, (size_t)index) - '0');
        if (index < point) {
            if (magnitude > limit) return false;
            magnitude = magnitude * 10 + digit;
        } else if (digit != 0) {
            *exact = false;
        }
    }
    for (; index < point && magnitude != 0; index++) {
        if (magnitude > limit) return false;
        magnitude *= 10;
    }
    if (number->negative && !*exact) magnitude++;
    return apply_sign(magnitude, number->negative, out);
}

bool evt_parse_scaled(evt_str text, int power, int64_t *out) {
    numeral number;
    bool exact = false;
    return read_numeral(text, &number) && scale_numeral(&number, power, out, &exact);
}

bool evt_parse_whole(evt_str text, int64_t *out) {
    numeral number;
    int64_t value = 0;
    bool exact = false;
    if (!read_numeral(text, &number) || !scale_numeral(&number, 0, &value, &exact)) return false;
    if (exact) *out = value;
    return exact;
}

/* Append an exponent to the `size` digits in `text`, and have the C library round them. The text
 * has no decimal mark, so the locale does not matter. */
static double round_digits(char *text, size_t size, int64_t power) {
    if (power > OUT_OF_RANGE_POWER) power = OUT_OF_RANGE_POWER;
    if (power < -OUT_OF_RANGE_POWER) power = -OUT_OF_RANGE_POWER;
    text[size++] = 'e';
    size += evt_format_int64(text + size, power);
    text[size] = '\0';
    return strtod(text, NULL);
}

/* digits / 10^power. The quotient has at least 63 bits, and its last one records any remainder, so
 * the conversion to a double is the only rounding. */
static double divide_exactly(uint64_t digits, int power) {
    uint64_t divisor = evt_power_of_five(power);
    int shift = __builtin_clzll(digits) + 63 - __builtin_clzll(divisor);
    evt_uint128 dividend = (evt_uint128)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    quotient |= (evt_uint128)quotient * divisor != dividend;
    return ldexp((double)quotient, -shift - power);
}

double evt_decimal_to_double(uint64_t digits, int power) {
    static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                          1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                          1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    /* Clinger's case: both operands are exact, so one operation rounds correctly. */
    if (digits <= UINT64_C(1) << 53 && power >= -22 && power <= 22) {
        if (power < 0) return (double)digits / exact_powers[-power];
        return (double)digits * exact_powers[power];
    }
    if (digits == 0) return 0;
    if (power <= 0 && power >= -EVT_MAX_POWER_OF_FIVE) return divide_exactly(digits, -power);

    char text[2 * EVT_NUMBER_SIZE];
    return round_digits(text, evt_format_uint64(text, digits), power);
}

static double round_long_numeral(const numeral *number) {
    size_t count = digit_count(number);
    size_t index = 0;
    while (index < count && digit_at(number, index) == '0')
        index++;
    if (index == count) return 0;

    char text[DECIDING_DIGITS + EVT_NUMBER_SIZE];
    size_t size = 0;
    while (index < count && size < DECIDING_DIGITS)
        text[size++] = digit_at(number, index++);
    int64_t power = number->exponent + (int64_t)number->whole.size - (int64_t)index;

    /* The remaining digits can only break a tie, so one digit stands for whether any is not
     * zero. */
    while (index < count && digit_at(number, index) == '0')
        index++;
    text[size++] = index < count ? '1' : '0';
    return round_digits(text, size, power - 1);
}

static bool parse_non_finite(evt_str text, double *out) {
    if (text.size == 0) return false;
    const char *at = text.data;
    const char *end = at + text.size;
    bool negative = take_sign(&at, end);
    evt_str word = {at, (size_t)(end - at)};
    if (evt_str_equal_folded(word, evt_str_of("nan"))) {
        *out = NAN;
        return true;
    }
    if (evt_str_equal_folded(word, evt_str_of("inf")) ||
        evt_str_equal_folded(word, evt_str_of("infinity"))) {
        *out = negative ? -INFINITY : INFINITY;
        return true;
    }
    return false;
}

/* Whether `digits` holds all the significant digits. Leading zeros, as in "0.00123", do not
 * count. */
static inline bool is_short(const numeral *number) {
    size_t count = digit_count(number);
    for (size_t index = 0; count - index > SAFE_DIGITS; index++) {
        if (digit_at(number, index) != '0') return false;
    }
    return true;
}

/* Most numbers in files are as short as "-1234.56". Their signs and lengths vary at random, so this
 * reads them with no branch on either. False leaves a text to the general way. */
static inline bool parse_short_decimal(evt_str text, double *out) {
    static const double divisors[2][8] = {{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7},
                                          {-1e0, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7}};
    size_t negative = text.size > 0 && text.data[0] == '-', size = text.size - negative;
    if (size < 2 || size > 8) return false;
    uint64_t word = evt_str_word((evt_str){text.data + negative, size}), digits;
    uint64_t points = evt_mark_zero_byte(word ^ EVT_EACH_BYTE * '.');
    size_t decimals = 0;
    if (points) {
        size_t point = (size_t)__builtin_ctzll(points) / 8;
        uint64_t before = (UINT64_C(1) << 8 * point) - 1;
        word = (word & before) | (word >> 8 & ~before);
        decimals = --size - point;
    }
    if (!read_word(word, size, &digits)) return false;
    *out = (double)(int64_t)digits / divisors[negative][decimals];
    return true;
}

bool evt_parse_double(evt_str text, double *out) {
    if (parse_short_decimal(text, out)) return true;
    numeral number;
    if (!read_numeral(text, &number)) return parse_non_finite(text, out);
    int64_t power = number.exponent - (int64_t)number.fraction.size;
    double magnitude = is_short(&number) && llabs(power) < OUT_OF_RANGE_POWER
                           ? evt_decimal_to_double(number.digits, (int)power)
                           : round_long_numeral(&number);
    *out = number.negative ? -magnitude : magnitude;
    return true;
}
