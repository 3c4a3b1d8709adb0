/* Saying what is wrong with some JSON. */
#ifndef EVT_TEXT_JSON_FAULT_H
#define EVT_TEXT_JSON_FAULT_H

#include "text/json_walk.h"

#define EVT_PYTHON_ADVICE "convert them with json.dumps(ast.literal_eval(text))"

/* What the faulty text is, which decides the advice. */
typedef enum {
    EVT_JSON_DOCUMENT, /* Such as a tokenizer, for which there is none. */
    EVT_JSON_SOURCE_FILE,
    EVT_JSON_SOURCE_LINE /* `on_invalid: skip` would get past it. */
} evt_json_extent;

/* The error for the walk's fault, which is in `text` or at its end. `place` names the file and the
 * line. */
evtok_status evt_json_refuse(evt_context *ctx, const evt_json_walk *walk, evt_str text,
                             const char *place, evt_json_extent extent);

#endif
