/* Reading a text file a line at a time. */
#ifndef EVT_STORE_LINES_H
#define EVT_STORE_LINES_H

#include "store/file.h"

/* `line` lacks its end, and lasts for the call. `number` counts from 1. */
typedef evtok_status (*evt_line_visitor)(evt_context *ctx, void *state, evt_str line,
                                         int64_t number);

/* Visit the lines that are not empty. They end in LF, CRLF or CR, and are decoded as decoder.h
 * says. */
evtok_status evt_visit_lines(evt_context *ctx, const char *path, evt_line_visitor visit,
                             void *state);

#endif
