/* The tokens that say how much time has passed. */
#ifndef EVT_SCHEME_STREAM_GAP_H
#define EVT_SCHEME_STREAM_GAP_H

#include "scheme/stream/model.h"

/* Write the tokens of a positive gap, in microseconds, and return how many they are: at most the
 * options' `most_gap_tokens`. *value is what the last of them carries, or NaN. `ids` has room for
 * that many, or for EVT_MAX_GAP_TOKENS under any options. */
size_t evt_spell_gap(const evt_stream_model *model, int64_t gap, int32_t *ids, double *value);

#endif
