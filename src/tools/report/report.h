/* A dataset as one HTML page. */
#ifndef EVT_TOOLS_REPORT_REPORT_H
#define EVT_TOOLS_REPORT_REPORT_H

#include "dataset/dataset.h"

/* evtok_dataset_report(), under a context's memory account and with settled options. */
evtok_status evt_dataset_report(evt_context *ctx, evt_text *page, const evtok_dataset *dataset,
                                const evtok_report_options *given, const evtok_options *options);

#endif
