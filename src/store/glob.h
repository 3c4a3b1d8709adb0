/* Matching one name against one part of a glob, by characters and without the locale. */
#ifndef EVT_STORE_GLOB_H
#define EVT_STORE_GLOB_H

#include "base/str.h"

/* Whether it holds *, ? or [. */
bool evt_glob_is_pattern(evt_str text);

/* * is any run of characters, ? any one, and [a-z] or [!a-z] one in or outside a set. A [ that is
 * never closed stands for itself. */
bool evt_glob_match(evt_str pattern, evt_str name);

#endif
