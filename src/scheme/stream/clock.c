#include "scheme/stream/clock.h"

#include "text/calendar.h"

#define HOUR (3600 * EVT_SECOND)

evt_index_range evt_milestones_of(evt_period period) {
    static const evt_index_range ranges[EVT_PERIODS] = {
        [EVT_EVERY_WEEK] = {1, EVT_MAX_MILESTONE},
        [EVT_EVERY_MONTH] = {1, 12},
        [EVT_EVERY_DAY] = {1, 7},
        [EVT_EVERY_12_HOURS] = {0, 1},
        [EVT_EVERY_8_HOURS] = {0, 2},
    };
    return ranges[period];
}

/* From 0 for Monday. 1970 began on a Thursday. */
static int64_t weekday_of(int64_t day) {
    return evt_floor_mod(day + 3, 7);
}

/* An ISO week belongs to the year of its Thursday. */
static evt_milestone week_of(int64_t day) {
    int64_t thursday = day - weekday_of(day) + 3;
    int64_t new_year = evt_date_to_days((evt_date){evt_date_from_days(thursday).year, 1, 1});
    return (evt_milestone){(int)((thursday - new_year) / 7 + 1), thursday};
}

static evt_milestone shift_of(const evt_stream_options *options, int64_t local, int64_t length) {
    int64_t shifted = local - options->shift_start * HOUR;
    int64_t index = evt_floor_mod(shifted, EVT_DAY) / length;
    /* dbtoken cuts the night shift at midnight. */
    int64_t day = evt_floor_div(options->compat ? local : shifted, EVT_DAY);
    return (evt_milestone){(int)index, 3 * day + index};
}

evt_milestone evt_milestone_at(const evt_stream_options *options, evt_period period,
                               int64_t local) {
    int64_t day = evt_floor_div(local, EVT_DAY);
    if (period == EVT_EVERY_WEEK) return week_of(day);
    if (period == EVT_EVERY_DAY) return (evt_milestone){(int)weekday_of(day) + 1, day};
    if (period != EVT_EVERY_MONTH)
        return shift_of(options, local, (period == EVT_EVERY_12_HOURS ? 12 : 8) * HOUR);
    evt_date date = evt_date_from_days(day);
    return (evt_milestone){date.month, 12 * (int64_t)date.year + date.month};
}

static int64_t birthdays_between(int64_t birth, int64_t time) {
    evt_date born = evt_date_from_days(evt_floor_div(birth, EVT_DAY));
    evt_date now = evt_date_from_days(evt_floor_div(time, EVT_DAY));
    bool early = now.month != born.month ? now.month < born.month : now.day < born.day;
    return now.year - born.year - early;
}

int evt_age_at(const evt_stream_options *options, int64_t local_birth, int64_t local) {
    /* dbtoken's years have no leap days. */
    int64_t age = options->compat ? evt_floor_div(local - local_birth, 365 * EVT_DAY)
                                  : birthdays_between(local_birth, local);
    if (options->max_age >= 0 && age > options->max_age) age = options->max_age;
    return age >= 0 && age <= EVT_MAX_AGE ? (int)age : -1;
}
