/* Each cell rules out the candidate formats that it does not fit, and the first candidate that is
 * left wins. */
#include "text/time_probe.h"

#include <math.h>
#include <stdio.h>

#include "text/number.h"

/* After this many cells, the leading candidate wins, unless the order of a date's parts is open. */
#define ENOUGH_CELLS 65536

/* A count this small is near 1970 in any unit, so it says nothing about the unit. */
#define SMALL_COUNT 1e8

/* %y reads 00 to 68 as 2000 to 2068. From this year on, a date of birth is as likely. */
#define FIRST_DOUBTFUL_YEAR 2040

typedef struct candidate {
    evt_time_format format;
    bool (*fits)(const struct candidate *self, evt_str cell);
    double from, below; /* The magnitudes of a count, or the years of a date, that are plausible. */
    const char *refusal; /* If set, this candidate is an error, and this follows the quoted cell. */
    bool or_seconds;     /* Its cells may as well be Unix seconds: only a `time_format` can tell. */
    bool or_next;        /* The next candidate is the same with day and month exchanged. */
    /* Suggest seconds before this format, since such numbers are seldom dates. */
    bool seconds_first;
    bool by_position; /* Only their places tell the day, the month and the year apart. */
} candidate;

static bool parses(const candidate *self, evt_str cell) {
    evt_parsed_time parsed;
    return evt_time_parse(&self->format, cell, &parsed);
}

static bool is_short_number(const candidate *self, evt_str cell) {
    double value = 0;
    return evt_parse_double(cell, &value) && fabs(value) < self->below;
}

/* Counts have no leading zeros, but 030420 may well be a date. */
static bool is_unpadded_number(const candidate *self, evt_str cell) {
    bool padded = cell.size > 1 && cell.data[0] == '0' && evt_is_digit(cell.data[1]);
    return !padded && is_short_number(self, cell);
}

static bool is_plausible_count(const candidate *self, evt_str cell) {
    double value = 0;
    if (!evt_parse_double(cell, &value)) return false;
    return fabs(value) < SMALL_COUNT || (fabs(value) >= self->from && fabs(value) < self->below);
}

static bool is_placeholder(evt_date date) {
    if (date.year == 1) return date.month == 1 && date.day == 1;
    return date.year % 1000 == 999 && date.month == 12 && date.day == 31;
}

static evt_date date_of(evt_parsed_time parsed) {
    return evt_date_from_days(evt_floor_div(parsed.time, EVT_DAY));
}

static bool is_plausible_date(const candidate *self, evt_str cell) {
    evt_parsed_time parsed;
    if (!evt_time_parse(&self->format, cell, &parsed)) return false;
    evt_date date = date_of(parsed);
    return (date.year >= self->from && date.year < self->below) || is_placeholder(date);
}

/* Columns of YYYYMMDD write 0, 99999999 or 19870000 for an unknown date. Such a cell must not rule
 * the format out, or all the dates would be read as seconds. The reader reports it later. */
static bool stands_for_date(int64_t number) {
    int64_t year = number / 10000, month = number / 100 % 100, day = number % 100;
    if (number == 0 || number == 99999999) return true;
    return year >= 1900 && year <= 2100 && month <= 12 && day <= 31;
}

static bool is_compact_date(const candidate *self, evt_str cell) {
    int64_t number = 0;
    return is_plausible_date(self, cell) ||
           (evt_parse_whole(cell, &number) && stands_for_date(number));
}

/* The other fields of a candidate whose dates are plain numbers, and so could also be seconds. */
#define OR_SECONDS(first_year, end_year) \
    .fits = is_plausible_date, .from = (first_year), .below = (end_year), .or_seconds = true

static const candidate CANDIDATES[] = {
    {.format = {EVT_TIME_ISO, NULL}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%d/%m/%Y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%m/%d/%Y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%d.%m.%Y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%m.%d.%Y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%d-%m-%Y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%m-%d-%Y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%d/%m/%y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%m/%d/%y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%y/%m/%d %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%d.%m.%y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%m.%d.%y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%y.%m.%d %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%d-%m-%y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%m-%d-%y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%y-%m-%d %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%a %d/%m/%Y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%a %m/%d/%Y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%a %d.%m.%Y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%a %m.%d.%Y %X"}, .fits = parses, .by_position = true},
    {.format = {EVT_TIME_PATTERN, "%Y/%m/%d %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%Y.%m.%d %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%a %Y-%m-%d %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%d %b %Y %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%d-%b-%Y %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%d/%b/%Y %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%d %b %y %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%d-%b-%y %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%d/%b/%y %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%b %d %Y %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%b-%d-%Y %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%Y-%b-%d %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%Y %b %d %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%a %d %b %Y %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%a %b %d %Y %X"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%a %b %d %X %Y"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%Y%m%d %T%.f"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%Y%m%dT%H%M%S%.f"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%Y%m%dT%H%M%S%.f%z"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%Y-%m"}, .fits = parses},
    {.format = {EVT_TIME_PATTERN, "%b %Y"}, .fits = parses},
    {.format = {EVT_TIME_SERIAL, NULL}, OR_SECONDS(1927, 2065)},
    {.format = {EVT_TIME_PATTERN, "%Y"}, OR_SECONDS(1900, 2100), .seconds_first = true},
    /* Ahead of YYMMDD, which without its leading zeros would claim numbers such as 101. */
    {.format = {EVT_TIME_SECONDS, NULL}, .fits = is_unpadded_number, .below = 1e5},
    {.format = {EVT_TIME_COMPACT, NULL}, .fits = is_compact_date, .from = 1700, .below = 2300},
    {.format = {EVT_TIME_PATTERN, "%y%m%d"}, OR_SECONDS(1969, 2069)},
    {.format = {EVT_TIME_PATTERN, "%Y%m"}, OR_SECONDS(1900, 2100)},
    {.format = {EVT_TIME_PATTERN, "%d%m%y"}, OR_SECONDS(1969, 2069), .or_next = true},
    {.format = {EVT_TIME_PATTERN, "%m%d%y"}, OR_SECONDS(1969, 2069)},
    {.format = {EVT_TIME_PATTERN, "%d%m%Y"}, OR_SECONDS(1900, 2100), .or_next = true},
    {.format = {EVT_TIME_PATTERN, "%m%d%Y"}, OR_SECONDS(1900, 2100)},
    {.format = {EVT_TIME_PATTERN, "%Y%m%d%H"}, OR_SECONDS(1970, 2100)},
    {.format = {EVT_TIME_SECONDS, NULL}, .fits = parses},
    {.format = {EVT_TIME_MILLISECONDS, NULL},
     .fits = is_plausible_count,
     .from = 1e10,
     .below = 1e13},
    {.format = {EVT_TIME_MICROSECONDS, NULL},
     .fits = is_plausible_count,
     .from = 1e14,
     .below = 1e16},
    {.format = {EVT_TIME_NANOSECONDS, NULL},
     .fits = is_plausible_count,
     .from = 1e17,
     .below = 1e19},
    /* Matches any number, so it must stay last. */
    {.fits = is_short_number,
     .below = INFINITY,
     .refusal = "fit no one unit of time along with the rest of the column; set `time_format` to "
                "s, ms, us, ns or a pattern such as \"%Y%m%d%H%M%S\""},
};

#define CANDIDATE_COUNT (sizeof CANDIDATES / sizeof *CANDIDATES)
#define ALL_CANDIDATES ((UINT64_C(1) << CANDIDATE_COUNT) - 1)

_Static_assert(CANDIDATE_COUNT < 64, "each candidate needs a bit of `excluded`");

static uint64_t remaining(uint64_t excluded) {
    return ALL_CANDIDATES & ~excluded;
}

/* The first candidate that is left, or NULL. */
static const candidate *leader(uint64_t excluded) {
    uint64_t left = remaining(excluded);
    return left ? &CANDIDATES[__builtin_ctzll(left)] : NULL;
}

static uint64_t bit_of(const candidate *self) {
    return UINT64_C(1) << (self - CANDIDATES);
}

/* Whether the order of day, month and year is still ambiguous. A cell that fits a `by_position`
 * candidate fits no other kind, so any second candidate is another order. */
static bool is_order_open(const evt_time_probe *probe) {
    const candidate *first = leader(probe->excluded);
    return first && first->by_position && leader(probe->excluded | bit_of(first));
}

static bool has_short_year(const candidate *self) {
    return self->format.pattern && !self->or_seconds && strstr(self->format.pattern, "%y");
}

static bool doubts_century(const candidate *self, evt_str cell) {
    evt_parsed_time parsed;
    return has_short_year(self) && evt_time_parse(&self->format, cell, &parsed) &&
           date_of(parsed).year >= FIRST_DOUBTFUL_YEAR;
}

static void keep_example(evt_time_probe *probe, evt_str cell) {
    size_t size = cell.size < sizeof probe->example ? cell.size : sizeof probe->example - 1;
    memcpy(probe->example, cell.data, size);
    probe->example[size] = '\0';
}

void evt_time_probe_only_seconds(evt_time_probe *probe) {
    for (const candidate *next = CANDIDATES; next < CANDIDATES + CANDIDATE_COUNT; next++) {
        if (next->fits != parses && !next->refusal) probe->excluded |= bit_of(next);
    }
}

void evt_time_probe_add(evt_time_probe *probe, evt_str cell) {
    cell = evt_str_trim(cell);
    uint64_t excluded = probe->excluded, doubted = probe->doubted;
    for (uint64_t left = remaining(excluded); left; left &= left - 1) {
        const candidate *next = &CANDIDATES[__builtin_ctzll(left)];
        if (!next->fits(next, cell)) {
            excluded |= bit_of(next);
        } else if (doubts_century(next, cell)) {
            doubted |= bit_of(next);
        }
    }
    if (!leader(excluded)) return;
    bool decisive = leader(excluded) != leader(probe->excluded) || doubted != probe->doubted;
    if (probe->cells == 0 || decisive) keep_example(probe, cell);
    probe->excluded = excluded;
    probe->doubted = doubted;
    probe->cells++;
}

/* Any total order would do. The longer cell tends to be the one that caused the ambiguity. */
static bool is_better_example(const char *example, const char *rival) {
    if (strlen(example) != strlen(rival)) return strlen(example) > strlen(rival);
    return strcmp(example, rival) < 0;
}

void evt_time_probe_merge(evt_time_probe *probe, const evt_time_probe *other) {
    probe->cells += other->cells;
    probe->excluded |= other->excluded;
    probe->doubted |= other->doubted;
    if (is_better_example(other->example, probe->example)) {
        keep_example(probe, evt_str_of(other->example));
    }
}

bool evt_time_probes_agree(const evt_time_probe *a, const evt_time_probe *b) {
    return leader(a->excluded | b->excluded) != NULL;
}

const char *evt_date_order_pattern(uint8_t order) {
    bool known = order < CANDIDATE_COUNT && CANDIDATES[order].by_position;
    return known ? CANDIDATES[order].format.pattern : NULL;
}

uint8_t evt_date_order_of(const char *pattern) {
    for (size_t i = 0; pattern && i < CANDIDATE_COUNT; i++) {
        if (CANDIDATES[i].by_position && strcmp(CANDIDATES[i].format.pattern, pattern) == 0)
            return (uint8_t)i;
    }
    return 0;
}

void evt_time_probe_assume(evt_time_probe *probe, uint8_t order) {
    if (!evt_date_order_pattern(order) || !is_order_open(probe)) return;
    uint64_t bit = bit_of(&CANDIDATES[order]);
    if (!(probe->excluded & bit)) probe->excluded = ALL_CANDIDATES & ~bit;
}

bool evt_time_probe_done(const evt_time_probe *probe) {
    if (is_order_open(probe)) return false;
    const candidate *first = leader(probe->excluded);
    if (!first || probe->cells >= ENOUGH_CELLS) return true;
    if (has_short_year(first)) return (probe->doubted & bit_of(first)) != 0;
    /* No number rules out the last candidate, so there is no point in waiting for that. */
    return __builtin_popcountll((ALL_CANDIDATES >> 1) & ~probe->excluded) <= 1;
}

static size_t choices_with_seconds(const evt_time_probe *probe, const candidate *dates,
                                   const char *choices[EVT_TIME_CHOICES]) {
    size_t count = 0;
    if (dates->seconds_first) choices[count++] = "s";
    choices[count++] = evt_time_format_option(&dates->format);
    if (dates->or_next && !(probe->excluded & bit_of(dates + 1)))
        choices[count++] = dates[1].format.pattern;
    if (!dates->seconds_first) choices[count++] = "s";
    return count;
}

size_t evt_time_probe_choices(const evt_time_probe *probe, const char *choices[EVT_TIME_CHOICES]) {
    const candidate *first = leader(probe->excluded);
    if (first && first->or_seconds) return choices_with_seconds(probe, first, choices);
    if (!first || !first->format.pattern) return 0;
    if (!is_order_open(probe) && !(probe->doubted & bit_of(first))) return 0;
    size_t count = 0;
    for (uint64_t left = remaining(probe->excluded); left && count < EVT_TIME_CHOICES;
         left &= left - 1)
        choices[count++] = CANDIDATES[__builtin_ctzll(left)].format.pattern;
    return count;
}

static const char *first_part(const char *pattern) {
    char letter = pattern[strcspn(pattern, "dmy")];
    return letter == 'd'   ? " for day first"
           : letter == 'm' ? " for month first"
                           : " for year first";
}

typedef struct {
    char text[EVT_TIME_CHOICES * 80];
} advice;

/* The keys that would settle the probe. With `by_order`, each says which part it puts first. */
static advice list_choices(const evt_time_probe *probe, bool by_order) {
    const char *choices[EVT_TIME_CHOICES], *joint = by_order ? ", or " : " or ";
    size_t count = evt_time_probe_choices(probe, choices);
    advice list = {""};
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(list.text);
        const char *quote = choices[i][0] == '%' ? "\"" : "";
        (void)snprintf(list.text + size, sizeof list.text - size, "%s`time_format: %s%s%s`%s",
                       i > 0 ? joint : "", quote, choices[i], quote,
                       by_order ? first_part(choices[i]) : "");
    }
    return list;
}

evtok_status evt_time_probe_settle(evt_context *ctx, evt_time_format *out,
                                   const evt_time_probe *probe) {
    const candidate *winner = leader(probe->excluded);
    if (!winner) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the files spell their times in different ways, one like '%s'; make them "
                        "separate sources, each with its `time_format`",
                        probe->example);
    }
    if (winner->refusal) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "times such as '%s' %s", probe->example, winner->refusal);
    }
    if (winner->or_seconds) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "times such as '%s' may be dates or Unix seconds; set %s",
                        probe->example, list_choices(probe, false).text);
    }
    if (is_order_open(probe)) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "no cell shows the order of the parts in dates such as '%s'; set %s",
                        probe->example, list_choices(probe, true).text);
    }
    if (probe->doubted & bit_of(winner)) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "dates such as '%s' do not show their century; write years in full, or "
                        "set `time_format: \"%s\"` if all are from 1969 to 2068",
                        probe->example, winner->format.pattern);
    }
    *out = winner->format;
    return EVTOK_OK;
}
