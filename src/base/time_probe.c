/* Working out how a column spells its times. Each cell rules out the candidates that it does not
 * fit, and the first one left is the verdict. */
#include "base/time_parse.h"

#include <math.h>

#include "base/number.h"

/* After this many cells, the leading candidate wins even if others are left. */
#define ENOUGH_CELLS 65536

/* A count this small is near 1970 in any unit, so it says nothing about the unit. */
#define SMALL_COUNT 1e8

typedef struct candidate {
    evt_time_format format;
    bool (*fits)(const struct candidate *self, evt_str cell);
    double from, below;  /* For counts: the magnitudes that are plausible. */
    const char *refusal; /* If only a `time_format` can tell: what follows the quoted cell. */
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

static bool is_compact_date(const candidate *self, evt_str cell) {
    evt_parsed_time parsed;
    int64_t number = 0;
    if (!evt_time_parse(&self->format, cell, &parsed)) {
        /* Such columns often write 0 for no date. The reader should name that cell, rather than
         * take all the dates around it for seconds. */
        return evt_parse_whole(cell, &number) && number == 0;
    }
    evt_date date = evt_date_from_days(evt_floor_div(parsed.time, EVT_DAY));
    return (date.year >= 1700 && date.year < 2300) || is_placeholder(date);
}

static const candidate CANDIDATES[] = {
    {.format = {EVT_TIME_ISO, NULL}, .fits = parses},
    /* Ahead of YYMMDD, which without its leading zeros would claim numbers such as 101. */
    {.format = {EVT_TIME_SECONDS, NULL}, .fits = is_unpadded_number, .below = 1e5},
    {.format = {EVT_TIME_COMPACT, NULL}, .fits = is_compact_date},
    {.format = {EVT_TIME_PATTERN, "%y%m%d"},
     .fits = parses,
     .refusal = "may be dates or Unix seconds; set `time_format: \"%y%m%d\"` or `time_format: s`"},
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
    /* Any number. It stays last. */
    {.fits = is_short_number,
     .below = INFINITY,
     .refusal = "fit no one unit of time along with the rest of the column; set `time_format` to "
                "s, ms, us, ns or a pattern such as \"%Y%m%d%H%M%S\""},
};

#define CANDIDATE_COUNT (sizeof CANDIDATES / sizeof *CANDIDATES)
#define ALL_CANDIDATES ((uint32_t)((UINT64_C(1) << CANDIDATE_COUNT) - 1))

_Static_assert(CANDIDATE_COUNT <= 32, "each candidate needs a bit of `excluded`");

/* The first candidate that is left, or NULL. */
static const candidate *leader(uint32_t excluded) {
    uint32_t left = ALL_CANDIDATES & ~excluded;
    return left ? &CANDIDATES[__builtin_ctz(left)] : NULL;
}

static void keep_example(evt_time_probe *probe, evt_str cell) {
    size_t size = cell.size < sizeof probe->example ? cell.size : sizeof probe->example - 1;
    memcpy(probe->example, cell.data, size);
    probe->example[size] = '\0';
}

void evt_time_probe_add(evt_time_probe *probe, evt_str cell) {
    cell = evt_str_trim(cell);
    uint32_t excluded = probe->excluded;
    for (size_t i = 0; i < CANDIDATE_COUNT; i++) {
        uint32_t bit = UINT32_C(1) << i;
        if (!(excluded & bit) && !CANDIDATES[i].fits(&CANDIDATES[i], cell)) excluded |= bit;
    }
    if (!leader(excluded)) return;
    if (probe->cells == 0 || leader(excluded) != leader(probe->excluded)) keep_example(probe, cell);
    probe->excluded = excluded;
    probe->cells++;
}

/* Any total order would do; the longer cell tends to be the one that raised the doubt. */
static bool is_better_example(const char *example, const char *rival) {
    if (strlen(example) != strlen(rival)) return strlen(example) > strlen(rival);
    return strcmp(example, rival) < 0;
}

void evt_time_probe_merge(evt_time_probe *probe, const evt_time_probe *other) {
    probe->cells += other->cells;
    probe->excluded |= other->excluded;
    if (is_better_example(other->example, probe->example)) {
        keep_example(probe, evt_str_of(other->example));
    }
}

bool evt_time_probe_done(const evt_time_probe *probe) {
    /* No number rules out the last candidate, so there is no point in waiting for that. */
    uint32_t rivals = (ALL_CANDIDATES >> 1) & ~probe->excluded;
    return probe->cells >= ENOUGH_CELLS || __builtin_popcount(rivals) <= 1;
}

evtok_status evt_time_probe_settle(evt_context *ctx, evt_time_format *out,
                                   const evt_time_probe *probe) {
    const candidate *verdict = leader(probe->excluded);
    if (!verdict) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the files spell their times in different ways, one like '%s'; make them "
                        "separate sources, each with its `time_format`",
                        probe->example);
    }
    if (verdict->refusal) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "times such as '%s' %s", probe->example,
                        verdict->refusal);
    }
    *out = verdict->format;
    return EVTOK_OK;
}
