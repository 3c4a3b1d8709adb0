#include "text/time_scan.h"

bool evt_scan_word(evt_str *text, evt_str word) {
    if (text->size < word.size) return false;
    if (!evt_str_equal_folded((evt_str){text->data, word.size}, word)) return false;
    evt_scan_skip(text, word.size);
    return true;
}

bool evt_scan_fraction(evt_str *text, int32_t *microseconds) {
    size_t before = text->size;
    if (!evt_scan_digits(text, 1, 6, microseconds)) return false;
    for (size_t digits = before - text->size; digits < 6; digits++)
        *microseconds *= 10;
    while (evt_scan_at_digit(*text))
        evt_scan_skip(text, 1);
    return true;
}

static bool scan_utc(evt_str *text) {
    return evt_scan_word(text, evt_str_of("UTC")) || evt_scan_word(text, evt_str_of("GMT"));
}

bool evt_scan_offset(evt_str *text, int32_t *seconds) {
    *seconds = 0;
    bool west = evt_scan_char(text, '-');
    if (!west && !evt_scan_char(text, '+')) {
        return evt_scan_char(text, 'Z') || evt_scan_char(text, 'z') || scan_utc(text);
    }
    int32_t hour = 0, minute = 0, second = 0;
    if (!evt_scan_digits(text, 2, 2, &hour)) return false;
    if (evt_scan_char(text, ':')) {
        if (!evt_scan_digits(text, 2, 2, &minute)) return false;
        if (evt_scan_char(text, ':') && !evt_scan_digits(text, 2, 2, &second)) return false;
    } else if (evt_scan_at_digit(*text) && !evt_scan_digits(text, 2, 2, &minute)) {
        return false;
    }
    if (hour > 23 || minute > 59 || second > 59) return false;
    *seconds = (west ? -1 : 1) * (hour * 3600 + minute * 60 + second);
    return true;
}

bool evt_scan_blanks(evt_str *text) {
    size_t before = text->size;
    for (size_t size = evt_blank_size(*text); size > 0; size = evt_blank_size(*text))
        evt_scan_skip(text, size);
    return text->size < before;
}

static void skip_joint(evt_str *text) {
    if (evt_scan_at_digit(*text)) return;
    (void)(evt_scan_word(text, evt_str_of("T")) || evt_scan_word(text, evt_str_of("at")) ||
           evt_scan_char(text, ':') || evt_scan_char(text, '_'));
    (void)evt_scan_blanks(text);
}

/* Scan what follows the hour. If points separate the parts, seconds are required, since 10.50 may
 * mean half past ten. */
static bool scan_minutes(evt_str *text, evt_time_fields *fields) {
    char mark = evt_scan_char(text, '.') ? '.' : ':';
    if (mark == ':' && !evt_scan_char(text, ':')) return false;
    if (!evt_scan_digits(text, 2, 2, &fields->minute)) return false;
    if (!evt_scan_char(text, mark)) return mark == ':';
    if (!evt_scan_digits(text, 2, 2, &fields->second)) return false;
    if (!evt_scan_char(text, '.') && !evt_scan_char(text, ',')) return true;
    return evt_scan_fraction(text, &fields->microsecond);
}

/* Takes nothing if it fails. */
static bool scan_half_day(evt_str *text, bool *afternoon) {
    *afternoon = evt_scan_word(text, evt_str_of("PM")) || evt_scan_word(text, evt_str_of("p.m."));
    return *afternoon || evt_scan_word(text, evt_str_of("AM")) ||
           evt_scan_word(text, evt_str_of("a.m."));
}

/* JavaScript and Java follow an offset with its zone: "(Japan Standard Time)", "[Asia/Tokyo]". */
static void skip_zone_name(evt_str *text) {
    evt_str rest = *text;
    (void)evt_scan_blanks(&rest);
    if (rest.size < 2 || (rest.data[0] != '(' && rest.data[0] != '[')) return;
    if (rest.data[rest.size - 1] == (rest.data[0] == '(' ? ')' : ']'))
        evt_scan_skip(text, text->size);
}

/* An offset, also as in "GMT+0200" and "+0000 UTC". */
static void take_zone(evt_str *text, evt_time_fields *fields) {
    (void)evt_scan_blanks(text);
    if (text->size == 0) return;
    fields->has_offset = scan_utc(text);
    evt_str rest = *text;
    if (!evt_scan_offset(&rest, &fields->offset)) return;
    fields->has_offset = true;
    *text = rest;
    if (fields->offset == 0 && evt_scan_blanks(&rest) && scan_utc(&rest)) *text = rest;
    skip_zone_name(text);
}

bool evt_scan_any_clock(evt_str *text, evt_time_fields *fields) {
    evt_str rest = *text;
    evt_time_fields read = *fields;
    skip_joint(&rest);
    if (!evt_scan_digits(&rest, 1, 2, &read.hour)) return false;
    bool has_minutes = rest.size > 0 && (rest.data[0] == ':' || rest.data[0] == '.');
    if (has_minutes && !scan_minutes(&rest, &read)) return false;
    (void)evt_scan_blanks(&rest);
    bool afternoon = false;
    if (rest.size > 0 && scan_half_day(&rest, &afternoon)) {
        if (read.hour < 1 || read.hour > 12) return false;
        read.hour = read.hour % 12 + (afternoon ? 12 : 0);
    } else if (!has_minutes) {
        return false;
    }
    take_zone(&rest, &read);
    read.has_clock = true;
    *text = rest;
    *fields = read;
    return true;
}

bool evt_time_from_fields(const evt_time_fields *fields, evt_parsed_time *out) {
    if (!evt_date_valid(fields->date) || fields->minute > 59 || fields->second > 60) return false;
    int64_t seconds = (int64_t)fields->hour * 3600 + (int64_t)fields->minute * 60 + fields->second;
    int64_t clock = seconds * EVT_SECOND + fields->microsecond;
    if (fields->hour > 23 && clock != EVT_DAY) return false;

    out->time = evt_date_to_days(fields->date) * EVT_DAY + clock - fields->offset * EVT_SECOND;
    out->absolute = fields->has_offset;
    out->date_only = !fields->has_clock;
    out->offset = fields->offset;
    return true;
}
