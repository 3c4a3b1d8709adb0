/* The cap to advise, in a message that refuses something for its size. */
#ifndef EVT_BASE_ADVISED_CAP_H
#define EVT_BASE_ADVISED_CAP_H

#include "base/memory.h"

/* A round value for --memory, such as "384M", that is above both `needed` and the present cap. */
evt_short_text evt_advised_cap(const evt_context *ctx, size_t needed);

#endif
