/* "Did you mean": the valid name that a wrong one is most likely a slip for. */
#ifndef EVT_SPEC_NEAREST_H
#define EVT_SPEC_NEAREST_H

#include "base/str.h"

/* NULL when nothing is close. Of names that are equally close, the first. */
const char *evt_nearest_name(evt_str wrong, const char *const *names, size_t count);

#endif
