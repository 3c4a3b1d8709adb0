/* The page's sections, by the file that has them. */
#ifndef EVT_TOOLS_REPORT_SECTIONS_H
#define EVT_TOOLS_REPORT_SECTIONS_H

#include "dataset/dataset.h"
#include "tools/report/picks.h"
#include "tools/report/timeline.h"
#include "tools/report/value_counts.h"

/* What has been learned of one view, from some of its row groups or from all. */
typedef struct {
    const evtok_dataset *dataset;
    size_t view;
    const evt_split_entry *splits; /* The view's own counts. Their names are the manifest's. */

    evt_picks picks;
    int64_t sizes[EVT_LENGTH_BINS]; /* Histories by their tokens, binned as lengths are. */
    evt_timeline timeline;
    evt_value_counts value_counts;
    evt_text histories; /* A few, as HTML. */
} evt_view_scan;

/* Read about `tokens` tokens of a view, and at least a row group of each split. *out is to be
 * freed, after a failure too. */
evtok_status evt_view_scan_run(evt_context *ctx, evt_view_scan **out, const evtok_dataset *dataset,
                               size_t view, int64_t tokens, const evtok_options *options);
void evt_view_scan_free(evt_view_scan *scan);

/* All that the manifest says of the whole dataset. */
void evt_overview_write(evt_text *page, const evtok_dataset *dataset);

void evt_lengths_write(evt_text *page, const evt_view_scan *scan);

evtok_status evt_padding_write(evt_context *ctx, evt_text *page, const evt_view_scan *scan,
                               const evtok_options *options);

/* Write the start of one history. Its fields' colours come from `value_counts`, so it must have
 * been counted. */
evtok_status evt_tokens_write(evt_context *ctx, evt_view_scan *scan, const evt_shown *history,
                              size_t split);

#endif
