#include "base/advised_cap.h"

#include <stdio.h>

evt_short_text evt_advised_cap(const evt_context *ctx, size_t needed) {
    size_t least = evt_max(needed, ctx->memory ? ctx->memory->cap : 0);
    bool large = least >= 4096 * EVT_MIB;
    size_t step = large ? 1024 * EVT_MIB : 64 * EVT_MIB, cap = (least / step + 1) * step;
    evt_short_text out;
    (void)snprintf(out.text, sizeof out.text, "%zu%c", large ? cap / step : cap / EVT_MIB,
                   large ? 'G' : 'M');
    return out;
}
