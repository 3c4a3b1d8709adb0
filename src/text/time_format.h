/* The ways in which a time can be written, and what reading one gives. */
#ifndef EVT_TEXT_TIME_FORMAT_H
#define EVT_TEXT_TIME_FORMAT_H

#include "text/calendar.h"

typedef enum {
    EVT_TIME_ISO = 0, /* ISO 8601, and whatever else "%Y-%m-%d %X" reads. */
    EVT_TIME_SECONDS, /* Numbers since 1970, with an optional fraction or exponent. */
    EVT_TIME_MILLISECONDS,
    EVT_TIME_MICROSECONDS,
    EVT_TIME_NANOSECONDS,
    EVT_TIME_MINUTES,
    EVT_TIME_HOURS,
    EVT_TIME_DAYS,
    EVT_TIME_COMPACT, /* YYYYMMDD, then optionally HHMM or HHMMSS. */
    EVT_TIME_SERIAL,  /* A spreadsheet's days since 1899-12-30, with the clock as a fraction. */
    EVT_TIME_PATTERN  /* In the style of strptime. */
} evt_time_style;

typedef struct {
    evt_time_style style;
    const char *pattern; /* For EVT_TIME_PATTERN. Borrowed. */
} evt_time_format;

typedef struct {
    int64_t time;   /* Rounded down to microseconds. */
    bool absolute;  /* It had an offset, or was a count since 1970. Otherwise it is wall-clock. */
    bool date_only; /* No time of day was given. */
    int32_t offset; /* The one that it was written with, in seconds east of UTC; or 0. */
} evt_parsed_time;

#endif
