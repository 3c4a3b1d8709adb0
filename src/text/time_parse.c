#include "text/time_parse.h"

#include <math.h>

#include "text/number.h"
#include "text/number_style.h"
#include "text/time_pattern.h"
#include "text/time_scan.h"

/* Below this, a double converts to an int64. */
#define INT64_SAFE 9e18

/* Serial days: of 1 March 1900, before which spreadsheets disagree; of 1970; and of 10000. */
#define FIRST_SERIAL 61
#define EPOCH_SERIAL 25569
#define END_SERIAL 2958466

static const struct {
    const char *option; /* Its name as a `time_format`. */
    const char *name;
    int power;      /* For a count of seconds or less: its unit is 10^power microseconds. */
    int64_t factor; /* For any count: its unit is this many microseconds, or one in this many. */
} STYLES[EVT_TIME_PATTERN] = {
    [EVT_TIME_ISO] = {NULL, "ISO 8601", 0, 0},
    [EVT_TIME_SECONDS] = {"s", "Unix seconds", 6, 1000000},
    [EVT_TIME_MILLISECONDS] = {"ms", "Unix milliseconds", 3, 1000},
    [EVT_TIME_MICROSECONDS] = {"us", "Unix microseconds", 0, 1},
    [EVT_TIME_NANOSECONDS] = {"ns", "Unix nanoseconds", -3, 1000},
    [EVT_TIME_MINUTES] = {"min", "a count of minutes", 0, 60 * EVT_SECOND},
    [EVT_TIME_HOURS] = {"h", "a count of hours", 0, 3600 * EVT_SECOND},
    [EVT_TIME_DAYS] = {"d", "a count of days", 0, EVT_DAY},
    [EVT_TIME_COMPACT] = {NULL, "YYYYMMDD[HHMM[SS]]", 0, 0},
    [EVT_TIME_SERIAL] = {"excel", "a spreadsheet's serial days", 0, 0},
};

static bool is_count(const evt_time_format *format) {
    return format->style >= EVT_TIME_SECONDS && format->style <= EVT_TIME_DAYS;
}

evtok_status evt_time_format_parse(evt_context *ctx, evt_time_format *out, const char *text) {
    for (int style = 0; style < EVT_TIME_PATTERN; style++) {
        if (!STYLES[style].option || strcmp(text, STYLES[style].option) != 0) continue;
        *out = (evt_time_format){(evt_time_style)style, NULL};
        return EVTOK_OK;
    }
    EVT_TRY(evt_time_pattern_check(ctx, text));
    *out = (evt_time_format){EVT_TIME_PATTERN, text};
    return EVTOK_OK;
}

const char *evt_time_format_name(const evt_time_format *format) {
    return format->style == EVT_TIME_PATTERN ? format->pattern : STYLES[format->style].name;
}

const char *evt_time_format_option(const evt_time_format *format) {
    return format->style == EVT_TIME_PATTERN ? format->pattern : STYLES[format->style].option;
}

static inline bool scan_pair(evt_str *text, int32_t *out) {
    return evt_scan_digits(text, 2, 2, out);
}

static bool scan_iso_date(evt_str *text, evt_date *date) {
    return evt_scan_digits(text, 4, 4, &date->year) && evt_scan_char(text, '-') &&
           scan_pair(text, &date->month) && evt_scan_char(text, '-') && scan_pair(text, &date->day);
}

static bool scan_iso_clock(evt_str *text, evt_time_fields *fields) {
    if (!evt_scan_char(text, ' ') && !evt_scan_char(text, 'T') && !evt_scan_char(text, 't')) {
        return false;
    }
    if (!scan_pair(text, &fields->hour) || !evt_scan_char(text, ':')) return false;
    if (!scan_pair(text, &fields->minute)) return false;
    if (!evt_scan_char(text, ':')) return true;
    if (!scan_pair(text, &fields->second)) return false;
    if (!evt_scan_char(text, '.') && !evt_scan_char(text, ',')) return true;
    return evt_scan_fraction(text, &fields->microsecond);
}

static bool parse_iso(evt_str text, evt_parsed_time *out) {
    evt_time_fields fields = {0};
    if (!scan_iso_date(&text, &fields.date)) return false;
    fields.has_clock = text.size > 0;
    if (fields.has_clock && !scan_iso_clock(&text, &fields)) return false;
    fields.has_offset = text.size > 0;
    if (fields.has_offset) {
        (void)evt_scan_char(&text, ' ');
        if (!evt_scan_offset(&text, &fields.offset) || text.size > 0) return false;
    }
    return evt_time_from_fields(&fields, out);
}

static bool parse_compact(evt_str text, evt_parsed_time *out) {
    const char *pattern = text.size == 8    ? "%Y%m%d"
                          : text.size == 12 ? "%Y%m%d%H%M"
                                            : "%Y%m%d%H%M%S";
    return evt_time_pattern_match(pattern, text, out);
}

/* For the styles that write out a date. */
static bool parse_written(const evt_time_format *format, evt_str text, evt_parsed_time *out) {
    /* Fall back to a lenient pattern: a column that starts with 10:00 may later have 8:26. */
    if (format->style == EVT_TIME_ISO)
        return parse_iso(text, out) || evt_time_pattern_match("%Y-%m-%d %X", text, out);
    if (format->style == EVT_TIME_COMPACT) return parse_compact(text, out);
    return evt_time_pattern_match(format->pattern, text, out);
}

static bool since_epoch(int64_t time, evt_parsed_time *out) {
    *out = (evt_parsed_time){.time = time, .absolute = true};
    return evt_time_in_range(time);
}

/* Spreadsheets keep milliseconds; any further digits are the error of a binary fraction. */
static bool from_serial(double days, evt_parsed_time *out) {
    if (!(days >= FIRST_SERIAL && days < END_SERIAL)) return false;
    int64_t milliseconds = llround((days - EPOCH_SERIAL) * 86400e3);
    *out = (evt_parsed_time){.time = milliseconds * 1000, .date_only = days == floor(days)};
    return true;
}

/* For the units that are no power of ten of a second, and for serial days. */
static bool parse_number(const evt_time_format *format, evt_str text, evt_parsed_time *out) {
    double value = 0;
    if (evt_parse_double(text, &value)) return evt_time_from_double(format, value, out);
    /* A serial has no thousands separator, but 1,440 minutes could be either. */
    double rival = 0;
    bool number = evt_parse_styled(text, ',', &value) &&
                  (format->style == EVT_TIME_SERIAL || !evt_parse_styled(text, '.', &rival) ||
                   rival == value);
    return number && evt_time_from_double(format, value, out);
}

bool evt_time_parse(const evt_time_format *format, evt_str text, evt_parsed_time *out) {
    text = evt_str_trim(text);
    if (format->style == EVT_TIME_SERIAL || (is_count(format) && format->style >= EVT_TIME_MINUTES))
        return parse_number(format, text, out);
    int64_t number = 0;
    if (is_count(format)) {
        return evt_parse_scaled(text, STYLES[format->style].power, &number) &&
               since_epoch(number, out);
    }
    if (parse_written(format, text, out)) return true;
    return evt_parse_whole(text, &number) && evt_time_from_int(format, number, out);
}

static bool parse_digits(const evt_time_format *format, int64_t value, evt_parsed_time *out) {
    char text[EVT_NUMBER_SIZE];
    size_t width = 0;
    if (format->style == EVT_TIME_PATTERN) width = evt_time_pattern_padding(format->pattern);
    size_t size = value >= 0 && width <= sizeof text
                      ? evt_format_padded(text, (uint64_t)value, width)
                      : evt_format_int64(text, value);
    return parse_written(format, (evt_str){text, size}, out);
}

bool evt_time_from_int(const evt_time_format *format, int64_t value, evt_parsed_time *out) {
    if (format->style == EVT_TIME_SERIAL) return from_serial((double)value, out);
    if (!is_count(format)) return parse_digits(format, value, out);
    if (format->style == EVT_TIME_NANOSECONDS) return since_epoch(evt_floor_div(value, 1000), out);
    int64_t time = 0;
    if (__builtin_mul_overflow(value, STYLES[format->style].factor, &time)) return false;
    if (!since_epoch(time, out)) return false;
    out->date_only = format->style == EVT_TIME_DAYS;
    return true;
}

/* The whole part and the fraction are scaled separately, so that a large count loses no digits. */
static bool from_fractional_count(const evt_time_format *format, double value,
                                  evt_parsed_time *out) {
    double whole = floor(value);
    if (!(fabs(whole) < INT64_SAFE) || !evt_time_from_int(format, (int64_t)whole, out))
        return false;
    if (value == whole) return true;
    double rest = (value - whole) * (double)STYLES[format->style].factor;
    return since_epoch(out->time + llround(rest), out);
}

static bool from_nanoseconds(double value, evt_parsed_time *out) {
    if (fabs(value) < INT64_SAFE) {
        return since_epoch(evt_floor_div((int64_t)floor(value) + 500, 1000), out);
    }
    return fabs(value / 1000) < INT64_SAFE && since_epoch((int64_t)(value / 1000), out);
}

bool evt_time_from_double(const evt_time_format *format, double value, evt_parsed_time *out) {
    if (format->style == EVT_TIME_SERIAL) return from_serial(value, out);
    if (format->style == EVT_TIME_NANOSECONDS) return from_nanoseconds(value, out);
    if (is_count(format)) return from_fractional_count(format, value, out);
    if (fabs(value) < INT64_SAFE && value == floor(value)) {
        return parse_digits(format, (int64_t)value, out);
    }
    char text[EVT_NUMBER_SIZE];
    return parse_written(format, (evt_str){text, evt_format_double(text, value)}, out);
}
