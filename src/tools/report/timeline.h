/* Events counted by calendar period, in one pass. The period is lengthened whenever the events span
 * too many. */
#ifndef EVT_TOOLS_REPORT_TIMELINE_H
#define EVT_TOOLS_REPORT_TIMELINE_H

#include "scheme/samples.h"
#include "tools/report/chart.h"

#define EVT_TIMELINE_BINS 240

/* Plain seconds below this (a time in 1973) are taken to count from the start of a simulation. */
#define EVT_RELATIVE_LIMIT 100000000

/* Zeroed means empty. */
typedef struct {
    /* Indexed by the period's number, modulo EVT_TIMELINE_BINS. */
    int64_t bins[EVT_TIMELINE_BINS][EVT_MAX_SPLITS];
    size_t unit;
    int64_t events, out_of_range; /* Strays are outside the years 0 to 9999. */
    int64_t first, last;          /* In seconds. */
    bool may_be_relative; /* The times were plain seconds, which need not count from 1970. */
} evt_timeline;

void evt_timeline_add(evt_timeline *timeline, const evt_outline *outline, size_t first,
                      size_t split);
evtok_status evt_timeline_write(evt_context *ctx, evt_text *page, const evt_timeline *timeline,
                                const evt_manifest *manifest);

#endif
