#include "text/dates.h"

static int64_t start_of_day(int64_t local) {
    return local - evt_floor_mod(local, EVT_DAY);
}

int64_t evt_day_of_midnight(evt_parsed_time cell, const evt_zone *zone) {
    int64_t written = cell.time + cell.offset * EVT_SECOND;
    if (start_of_day(written) == written) return written;
    if (!cell.absolute) return EVT_NO_TIME;
    /* Where the clocks skip midnight, a day starts at 01:00. */
    int64_t day = start_of_day(evt_zone_to_local(zone, cell.time));
    return evt_zone_to_utc(zone, day) == cell.time ? day : EVT_NO_TIME;
}

int64_t evt_midnight_from(int64_t time, const evt_zone *zone) {
    int64_t day = start_of_day(evt_zone_to_local(zone, time));
    int64_t midnight = evt_zone_to_utc(zone, day);
    return midnight >= time ? midnight : evt_zone_to_utc(zone, day + EVT_DAY);
}

evt_short_text evt_date_text(int64_t local) {
    evt_short_text date = {{0}};
    evt_format_date(date.text, evt_floor_div(local, EVT_DAY));
    return date;
}
