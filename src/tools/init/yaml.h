/* Writing YAML scalars and comments, which keep a user's text as text. */
#ifndef EVT_TOOLS_INIT_YAML_H
#define EVT_TOOLS_INIT_YAML_H

#include "text/builder.h"

/* Add `before` as it is, and then `value`, in quotes if it needs them. */
void evt_yaml_scalar(evt_text *text, const char *before, const char *value);

/* The same, and end the line. */
void evt_yaml_line(evt_text *text, const char *before, const char *value);

/* Add whole lines of comment, wrapped. */
void evt_yaml_comment(evt_text *text, int indent, const char *format, ...) EVT_PRINTF(3, 4);

#endif
