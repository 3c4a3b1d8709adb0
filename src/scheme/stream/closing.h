/* Closing a sample: the gap from its last fact to the time at which it is asked for, and the age
 * then. They are the tokens that a fact at that time would start with, less its milestone. */
#ifndef EVT_SCHEME_STREAM_CLOSING_H
#define EVT_SCHEME_STREAM_CLOSING_H

#include "scheme/stream/gap.h"

extern const evt_closing evt_stream_closing;

/* As evt_spell_gap(), from a fact at `last`, which may be EVT_NO_TIME. It may have no token. */
size_t evt_spell_gap_between(const evtok_tokenizer *tokenizer, int64_t last, int64_t now,
                             int32_t *ids, double *value);

typedef struct {
    int32_t gap[EVT_MAX_GAP_TOKENS];
    size_t gap_size;
    double value; /* Of the gap's last token. */
    int32_t age;  /* EVT_NO_ID if there is none to state. */
} evt_closing_tokens;

/* For a sample that has its `last_event_time`. `stated` is the last age that its history has
 * stated, or EVT_NO_ID. */
evtok_status evt_close_sample(evt_context *ctx, evt_closing_tokens *out,
                              const evtok_tokenizer *tokenizer, const evt_sample *sample,
                              const evt_outline *outline, int32_t stated);

#endif
