/* A chart of columns, each stacked by split, in SVG. */
#ifndef EVT_TOOLS_REPORT_CHART_H
#define EVT_TOOLS_REPORT_CHART_H

#include "tools/report/html.h"

typedef struct {
    evt_short_text label, tick; /* Our own words: for the column, and for the axis below it. */
    int64_t counts[EVT_MAX_SPLITS];
} evt_column;

/* There is at least one column. `title` is for those who cannot see the chart. */
void evt_chart_write(evt_text *page, const evt_manifest *manifest, const char *title,
                     const evt_column *columns, size_t count);

#endif
