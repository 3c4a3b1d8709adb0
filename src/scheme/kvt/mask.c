#include "scheme/kvt/mask.h"

#include "base/hash.h"
#include "scheme/kvt/names.h"

/* A draw of 32 bits is below this with that chance. */
static uint64_t threshold(double rate) {
    return (uint64_t)(rate * 0x1p32);
}

int64_t evt_kvt_mask(const evt_kvt_masker *masker, const evtok_masking *rates, uint64_t key,
                     size_t first_event, size_t end_event) {
    uint64_t of_tokens = evt_mix(key), of_events = evt_mix(of_tokens), of_keys = evt_mix(of_events);
    uint64_t by_token = threshold(rates->token), by_event = threshold(rates->event),
             unknown = threshold(rates->unknown);
    for (size_t i = 0; i < masker->n_keys; i++)
        masker->keys[i] = evt_mix(of_keys + i) >> 32 < threshold(rates->key);

    int64_t targets = 0;
    size_t first = (size_t)masker->offsets[first_event];
    for (size_t event = first_event, at = first; event < end_event; event++) {
        bool whole = evt_mix(of_events + (event - first_event)) >> 32 < by_event;
        /* Choices are unpredictable by design, so they are made with bits and not with branches. */
        for (size_t end = (size_t)masker->offsets[event + 1]; at < end; at++) {
            int64_t *token = masker->tokens[at], value = token[1];
            uint64_t draw = evt_mix(of_tokens + (at - first));
            int64_t chosen = -(int64_t)(whole | masker->keys[token[0]] | (draw >> 32 < by_token));
            int64_t target = chosen & -(int64_t)((uint32_t)draw >= unknown);
            token[1] =
                (value & ~chosen) | (EVT_KVT_MASK & target) | (EVT_KVT_UNK & chosen & ~target);
            masker->labels[at] = (value & target) | (EVT_NO_TARGET & ~target);
            masker->mask[at] = target != 0;
            targets -= target;
        }
    }
    return targets;
}

void evt_kvt_mask_token(const evt_kvt_masker *masker, size_t token) {
    masker->labels[token] = masker->tokens[token][1];
    masker->tokens[token][1] = EVT_KVT_MASK;
    masker->mask[token] = true;
}
