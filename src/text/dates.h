/* Times that stand for a whole day. What happened on a day is known only once the day is over, so
 * such a time becomes the day's last microsecond. */
#ifndef EVT_TEXT_DATES_H
#define EVT_TEXT_DATES_H

#include "text/calendar.h"
#include "text/time_format.h"
#include "text/zone.h"

/* Which cells of a column move to the end of their day. */
typedef enum {
    EVT_MOVE_NONE = 0,
    EVT_MOVE_DATES,     /* Those with no clock. */
    EVT_MOVE_MIDNIGHTS, /* Those, and all at midnight. */
    EVT_MOVE_UNSETTLED  /* One of the last two, which the column's cells are yet to decide. */
} evt_date_rule;

/* If the cell is a midnight, in `zone` or at its own offset, give the start of that day on the wall
 * clock. Otherwise EVT_NO_TIME. */
int64_t evt_day_of_midnight(evt_parsed_time cell, const evt_zone *zone);

/* The instant that a cell stands for. */
static inline int64_t evt_instant_of(evt_parsed_time cell, const evt_zone *zone,
                                     evt_date_rule rule) {
    int64_t day = rule == EVT_MOVE_MIDNIGHTS ? evt_day_of_midnight(cell, zone) : EVT_NO_TIME;
    if (day != EVT_NO_TIME) return evt_zone_to_utc(zone, day + EVT_DAY - 1);
    if (rule != EVT_MOVE_NONE && cell.date_only) cell.time += EVT_DAY - 1;
    return zone && !cell.absolute ? evt_zone_to_utc(zone, cell.time) : cell.time;
}

/* The first midnight in `zone` that is not before `time`. */
int64_t evt_midnight_from(int64_t time, const evt_zone *zone);

static inline int32_t evt_year_of(int64_t time) {
    return evt_date_from_days(evt_floor_div(time, EVT_DAY)).year;
}

/* "2024-01-02", the day of a time on the wall clock. */
evt_short_text evt_date_text(int64_t local);

#endif
