#include "base/time_scan.h"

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

bool evt_scan_offset(evt_str *text, int32_t *seconds) {
    *seconds = 0;
    bool west = evt_scan_char(text, '-');
    if (!west && !evt_scan_char(text, '+')) {
        return evt_scan_char(text, 'Z') || evt_scan_char(text, 'z') ||
               evt_scan_word(text, evt_str_of("UTC")) || evt_scan_word(text, evt_str_of("GMT"));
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

bool evt_time_from_fields(const evt_time_fields *fields, evt_parsed_time *out) {
    if (!evt_date_valid(fields->date) || fields->minute > 59 || fields->second > 60) return false;
    int64_t seconds = (int64_t)fields->hour * 3600 + (int64_t)fields->minute * 60 + fields->second;
    int64_t clock = seconds * EVT_SECOND + fields->microsecond;
    if (fields->hour > 23 && clock != EVT_DAY) return false;

    out->time = evt_date_to_days(fields->date) * EVT_DAY + clock - fields->offset * EVT_SECOND;
    out->absolute = fields->has_offset;
    out->date_only = !fields->has_clock;
    return true;
}
