#include "text/duration.h"

#include <math.h>

#include "base/context.h"
#include "text/number.h"

static const struct {
    int64_t length;
    const char *names[6];
} UNITS[] = {
    {1, {"us", "microsecond", "microseconds"}},
    {1000, {"ms", "millisecond", "milliseconds"}},
    {EVT_SECOND, {"", "s", "sec", "secs", "second", "seconds"}},
    {60 * EVT_SECOND, {"m", "min", "mins", "minute", "minutes"}},
    {3600 * EVT_SECOND, {"h", "hr", "hrs", "hour", "hours"}},
    {EVT_DAY, {"d", "day", "days"}},
    {7 * EVT_DAY, {"w", "wk", "week", "weeks"}},
    {30 * EVT_DAY, {"mo", "month", "months"}},
    {365 * EVT_DAY, {"y", "yr", "year", "years"}},
};

/* 0 if there is no such unit. */
static int64_t length_of(evt_str unit) {
    /* Some tools mean months by these, and others minutes or milliseconds. */
    if (evt_str_is(unit, "M") || evt_str_is(unit, "MS")) return 0;
    for (size_t i = 0; i < EVT_COUNT_OF(UNITS); i++) {
        for (size_t j = 0; j < EVT_COUNT_OF(UNITS[i].names) && UNITS[i].names[j]; j++) {
            if (evt_str_equal_folded(unit, evt_str_of(UNITS[i].names[j]))) return UNITS[i].length;
        }
    }
    return 0;
}

bool evt_parse_duration(evt_str text, int64_t *out) {
    text = evt_str_trim(text);
    size_t digits = text.size;
    while (digits > 0 && !evt_is_digit(text.data[digits - 1]))
        digits--;
    evt_str number = {text.data, digits};
    int64_t unit = length_of(evt_str_trim((evt_str){text.data + digits, text.size - digits}));
    double count = 0;
    if (digits == 0 || unit == 0 || !evt_parse_double(number, &count)) return false;
    if (!(count >= 0 && count * (double)unit <= (double)EVT_LONGEST_DURATION)) return false;
    /* Past 285 years a double has no room for every microsecond, so whole units stay integers. */
    *out = (int64_t)count * unit + llround((count - floor(count)) * (double)unit);
    return true;
}
