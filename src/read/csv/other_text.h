/* Naming the formats of text that evtok does not read. Taken for CSV or JSON, such a file would
 * only be said to lack a column, or to be invalid line by line. */
#ifndef EVT_READ_CSV_OTHER_TEXT_H
#define EVT_READ_CSV_OTHER_TEXT_H

#include "base/context.h"
#include "base/str.h"

/* Fail if `head`, the start of the file as UTF-8, is XML, HTML or Python's literals. */
evtok_status evt_refuse_other_text(evt_context *ctx, const char *path, evt_str head);

#endif
