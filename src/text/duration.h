/* Lengths of time as people write them. */
#ifndef EVT_TEXT_DURATION_H
#define EVT_TEXT_DURATION_H

#include "text/calendar.h"

/* From the year 0 to the year 10000, so that no two times are further apart. */
#define EVT_LONGEST_DURATION (3652425 * EVT_DAY)

/* For messages. */
#define EVT_DURATION_EXAMPLES "such as 30s, 5min, 1.5h, 1d, 2w, 6mo or 1y"

/* A number and its unit, such as "90min" or "1.5 hours", in microseconds. A number alone is in
 * seconds. A month is 30 days, and a year 365. False unless it is from 0 to the longest. */
bool evt_parse_duration(evt_str text, int64_t *out);

#endif
