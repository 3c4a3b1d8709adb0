#include "text/time_pattern.h"

#include "text/number.h"
#include "text/time_scan.h"

/* The parts of a time that a directive sets. */
enum {
    YEAR = 1 << 0,
    MONTH = 1 << 1,
    DAY = 1 << 2,
    HOUR = 1 << 3,
    MINUTE = 1 << 4,
    SECOND = 1 << 5,
    FRACTION = 1 << 6,
    HALF_DAY = 1 << 7,
    DATE = YEAR | MONTH | DAY,
    CLOCK = HOUR | MINUTE | SECOND
};

typedef struct {
    bool known;
    uint8_t parts;
    uint8_t digits;        /* Of a number at its full width. */
    const char *expansion; /* Of a shorthand. */
} directive;

/* Indexed by the character after the %, so "%.f" is under '.'. */
static const directive DIRECTIVES[256] = {
    ['Y'] = {true, YEAR, 4, NULL},        ['y'] = {true, YEAR, 2, NULL},
    ['m'] = {true, MONTH, 2, NULL},       ['b'] = {true, MONTH, 0, NULL},
    ['B'] = {true, MONTH, 0, NULL},       ['d'] = {true, DAY, 2, NULL},
    ['e'] = {true, DAY, 2, NULL},         ['j'] = {true, MONTH | DAY, 3, NULL},
    ['a'] = {true, 0, 0, NULL},           ['A'] = {true, 0, 0, NULL},
    ['H'] = {true, HOUR, 2, NULL},        ['I'] = {true, HOUR, 2, NULL},
    ['p'] = {true, HALF_DAY, 0, NULL},    ['M'] = {true, MINUTE, 2, NULL},
    ['S'] = {true, SECOND, 2, NULL},      ['f'] = {true, FRACTION, 0, NULL},
    ['.'] = {true, FRACTION, 0, NULL},    ['z'] = {true, 0, 0, NULL},
    ['Z'] = {true, 0, 0, NULL},           ['s'] = {true, DATE | CLOCK, 0, NULL},
    ['F'] = {true, DATE, 0, "%Y-%m-%d"},  ['D'] = {true, DATE, 0, "%m/%d/%y"},
    ['T'] = {true, CLOCK, 0, "%H:%M:%S"}, ['R'] = {true, HOUR | MINUTE, 0, "%H:%M"},
    ['%'] = {true, 0, 0, NULL},           ['X'] = {true, CLOCK | FRACTION, 0, NULL},
};

static const char *const MONTHS[] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
static const char *const WEEKDAYS[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                       "Friday", "Saturday", "Sunday"};

typedef struct {
    const char *start;
    evt_str text; /* What is left of it. */
    evt_time_fields fields;
    int32_t day_of_year; /* 0: not given. */
    bool afternoon;
    evt_str count; /* Seconds since 1970, if given. */
} match;

static const directive *directive_for(char letter) {
    return &DIRECTIVES[(unsigned char)letter];
}

static bool starts_with_number(const char *pattern) {
    return pattern[0] == '%' && directive_for(pattern[1])->digits > 0;
}

static evtok_status check_parts(evt_context *ctx, const char *pattern, unsigned parts,
                                bool twelve_hours) {
    const char *fault = NULL;
    if (!(parts & YEAR)) {
        fault = "has no year (%Y or %y)";
    } else if ((parts & DAY) && !(parts & MONTH)) {
        fault = "has a day but no month (%m is the month, %M the minute)";
    } else if (((parts & MINUTE) && !(parts & HOUR)) || ((parts & SECOND) && !(parts & MINUTE))) {
        fault = "has only the end of a clock (%m is the month, %M the minute)";
    } else if (twelve_hours != ((parts & HALF_DAY) != 0)) {
        fault = "needs %I and %p together for a 12-hour clock, or %H alone";
    }
    if (!fault) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE, "the time format '%s' %s", pattern, fault);
}

evtok_status evt_time_pattern_check(evt_context *ctx, const char *pattern) {
    if (!strchr(pattern, '%')) {
        return EVT_FAIL(
            ctx, EVTOK_USAGE,
            "unknown time format '%s'; write a pattern in the style of strptime, such "
            "as \"%%Y-%%m-%%d %%H:%%M:%%S\" for 2024-01-31 23:59:00, one of d, h, "
            "min, s, ms, us and ns for a count since 1970, or excel for a spreadsheet's days",
            pattern);
    }
    unsigned parts = 0;
    bool twelve_hours = false;
    for (const char *at = strchr(pattern, '%'); at; at = strchr(at + 2, '%')) {
        const directive *found = directive_for(at[1]);
        if (!found->known || (at[1] == '.' && at[2] != 'f')) {
            return EVT_FAIL(ctx, EVTOK_USAGE,
                            "the time format '%s' has an unknown directive at '%s'; use %s",
                            pattern, at,
                            "%Y %y %m %b %B %d %e %j %a %A %H %I %p %M %S %f %.f %z %Z %s %F %T "
                            "%R %D %X or %%");
        }
        if (parts & found->parts) {
            return EVT_FAIL(ctx, EVTOK_USAGE,
                            "in the time format '%s', '%.2s' repeats an earlier part (%%m is the "
                            "month, %%M the minute, %%S the second)",
                            pattern, at);
        }
        parts |= found->parts;
        twelve_hours |= at[1] == 'I';
    }
    return check_parts(ctx, pattern, parts, twelve_hours);
}

size_t evt_time_pattern_padding(const char *pattern) {
    /* Never pad a four-digit year: a short number there is a fault, not a date before 1000. */
    if (strncmp(pattern, "%Y", 2) == 0) return 0;
    size_t digits = 0;
    for (; starts_with_number(pattern); pattern += 2)
        digits += directive_for(pattern[1])->digits;
    return *pattern ? 0 : digits;
}

static void skip_ordinal(evt_str *text) {
    (void)(evt_scan_word(text, evt_str_of("st")) || evt_scan_word(text, evt_str_of("nd")) ||
           evt_scan_word(text, evt_str_of("rd")) || evt_scan_word(text, evt_str_of("th")));
}

/* Skip what a space in a pattern matches: blanks, and the punctuation before them in "Jan. 5th,
 * 2020". */
static void skip_gap(evt_str *text) {
    if (text->size == 0 || evt_scan_blanks(text)) return;
    evt_str rest = *text;
    skip_ordinal(&rest);
    (void)evt_scan_char(&rest, '.');
    (void)evt_scan_char(&rest, ',');
    if (evt_scan_blanks(&rest)) *text = rest;
}

/* A name by its first three letters or more. `number` counts from 1. */
static bool scan_name(evt_str *text, const char *const *names, int32_t count, int32_t *number) {
    for (int32_t i = 0; i < count; i++) {
        if (!evt_scan_word(text, (evt_str){names[i], 3})) continue;
        const char *letter = names[i] + 3;
        while (*letter && evt_scan_word(text, (evt_str){letter, 1}))
            letter++;
        *number = i + 1;
        return true;
    }
    return false;
}

static bool store_number(match *m, char letter, int32_t value) {
    evt_time_fields *fields = &m->fields;
    switch (letter) {
    case 'Y':
        fields->date.year = value;
        return true;
    case 'y':
        fields->date.year = value + (value >= 69 ? 1900 : 2000);
        return true;
    case 'm':
        fields->date.month = value;
        return true;
    case 'j':
        m->day_of_year = value;
        return value >= 1;
    case 'H':
        fields->hour = value;
        return true;
    case 'I':
        fields->hour = value % 12;
        return value >= 1 && value <= 12;
    case 'M':
        fields->minute = value;
        return true;
    case 'S':
        fields->second = value;
        return true;
    default:
        fields->date.day = value;
        return true;
    }
}

static bool match_number(match *m, char letter, bool touches_another) {
    const directive *number = directive_for(letter);
    bool full_width = touches_another || number->parts == YEAR;
    if (letter == 'e' && evt_scan_char(&m->text, ' ')) full_width = false;
    int32_t value = 0;
    return evt_scan_digits(&m->text, full_width ? number->digits : 1, number->digits, &value) &&
           store_number(m, letter, value);
}

static bool match_count(match *m) {
    m->count = m->text;
    (void)evt_scan_char(&m->text, '-');
    while (evt_scan_at_digit(m->text))
        evt_scan_skip(&m->text, 1);
    m->count.size -= m->text.size;
    return m->count.size > 0;
}

static bool match_other(match *m, char letter) {
    evt_str *text = &m->text;
    int32_t weekday = 0;
    switch (letter) {
    case 'b':
    case 'B':
        return scan_name(text, MONTHS, 12, &m->fields.date.month);
    case 'a':
    case 'A':
        return scan_name(text, WEEKDAYS, 7, &weekday);
    case 'p':
        m->afternoon = evt_scan_word(text, evt_str_of("PM"));
        return m->afternoon || evt_scan_word(text, evt_str_of("AM"));
    case 'f':
        return evt_scan_fraction(text, &m->fields.microsecond);
    case '.':
        return !evt_scan_char(text, '.') || evt_scan_fraction(text, &m->fields.microsecond);
    case 'z':
        m->fields.has_offset = true;
        return evt_scan_offset(text, &m->fields.offset);
    case 'Z':
        m->fields.has_offset = true;
        return evt_scan_word(text, evt_str_of("UTC")) || evt_scan_word(text, evt_str_of("GMT"));
    case 's':
        return match_count(m);
    default:
        return letter == '%' && evt_scan_char(text, '%');
    }
}

static bool match_literal(match *m, char symbol) {
    if (symbol != ' ') return evt_scan_char(&m->text, symbol);
    skip_gap(&m->text);
    return true;
}

/* The clock is optional, and may not start within a number: 2010:30 is not the year 20. */
static bool match_any_clock(match *m) {
    bool within_number =
        evt_scan_at_digit(m->text) && m->text.data > m->start && evt_is_digit(m->text.data[-1]);
    if (!within_number) (void)evt_scan_any_clock(&m->text, &m->fields);
    return true;
}

static bool match_pattern(match *m, const char *pattern);

static bool match_directive(match *m, char letter, bool touches_number) {
    const directive *found = directive_for(letter);
    if (letter == 'X') return match_any_clock(m);
    if (found->parts & HOUR) m->fields.has_clock = true;
    if (found->digits > 0) return match_number(m, letter, touches_number);
    return found->expansion ? match_pattern(m, found->expansion) : match_other(m, letter);
}

static bool match_pattern(match *m, const char *pattern) {
    bool after_number = false;
    while (*pattern) {
        bool is_number = starts_with_number(pattern);
        char symbol = *pattern++;
        if (symbol == '%') {
            char letter = *pattern++;
            if (letter == '\0' || (letter == '.' && *pattern++ != 'f')) return false;
            if (!match_directive(m, letter, after_number || starts_with_number(pattern))) {
                return false;
            }
        } else if (!match_literal(m, symbol)) {
            return false;
        }
        after_number = is_number;
    }
    return true;
}

static bool finish_count(const match *m, evt_parsed_time *out) {
    int64_t time = 0;
    if (!evt_parse_scaled(m->count, 6, &time) || !evt_time_in_range(time)) return false;
    time += m->count.data[0] == '-' ? -m->fields.microsecond : m->fields.microsecond;
    *out = (evt_parsed_time){.time = time, .absolute = true};
    return evt_time_in_range(time);
}

bool evt_time_pattern_match(const char *pattern, evt_str text, evt_parsed_time *out) {
    match m = {.start = text.data, .text = text, .fields.date = {1970, 1, 1}};
    if (!match_pattern(&m, pattern) || m.text.size > 0) return false;
    if (m.count.size > 0) return finish_count(&m, out);
    if (m.afternoon) m.fields.hour += 12;
    if (m.day_of_year > 0) {
        evt_date new_year = m.fields.date;
        m.fields.date = evt_date_from_days(evt_date_to_days(new_year) + m.day_of_year - 1);
        if (m.fields.date.year != new_year.year) return false;
    }
    return evt_time_from_fields(&m.fields, out);
}
