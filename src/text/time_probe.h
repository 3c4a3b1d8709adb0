/* Inferring the format of a column's times from its cells. */
#ifndef EVT_TEXT_TIME_PROBE_H
#define EVT_TEXT_TIME_PROBE_H

#include "text/time_parse.h"

/* What a column's cells have shown about its format. Zeroed means that none was seen. */
typedef struct {
    int64_t cells;     /* Those that some format can read. The reader reports the others. */
    uint64_t excluded; /* A bit for each candidate format that a cell has ruled out. */
    uint64_t doubted;  /* A bit for each one under which a cell's century is unclear. */
    char example[48];
} evt_time_probe;

/* Before the first cell: take numbers for seconds, and never for dates or another unit. */
void evt_time_probe_only_seconds(evt_time_probe *probe);

/* A cell that would rule out every remaining candidate changes nothing: it is a bad cell. */
void evt_time_probe_add(evt_time_probe *probe, evt_str cell);

/* Pool the evidence of another file. The order of merging changes nothing. */
void evt_time_probe_merge(evt_time_probe *probe, const evt_time_probe *other);

/* Whether some format fits the cells of both. */
bool evt_time_probes_agree(const evt_time_probe *a, const evt_time_probe *b);

/* A date order stands for a pattern in which only their places tell the day, the month and the year
 * apart, such as "%d.%m.%Y %X". The order of any other pattern, and of NULL, is 0. The numbers may
 * change between releases, so store the pattern. */
uint8_t evt_date_order_of(const char *pattern);
const char *evt_date_order_pattern(uint8_t order); /* NULL if it is no order. */

/* Take this order if the cells leave theirs open, and all of them fit it. */
void evt_time_probe_assume(evt_time_probe *probe, uint8_t order);

/* Whether probing can stop, because more cells would hardly change the result. */
bool evt_time_probe_done(const evt_time_probe *probe);

/* If evt_time_probe_settle() finds the cells ambiguous, list the values of `time_format` that would
 * settle them: day, month or year first; or numbers as dates or as seconds. Returns how many. */
#define EVT_TIME_CHOICES 3
size_t evt_time_probe_choices(const evt_time_probe *probe, const char *choices[EVT_TIME_CHOICES]);

/* The format that the cells show; ISO 8601 if there were none. If they are ambiguous, or merged
 * files contradict each other, fail with EVTOK_USAGE and a message that quotes a cell and lists the
 * choices. */
evtok_status evt_time_probe_settle(evt_context *ctx, evt_time_format *out,
                                   const evt_time_probe *probe);

#endif
