/* Stored tokens as a model takes them: a key, a value and a position side by side. */
#ifndef EVT_SCHEME_KVT_TRIPLES_H
#define EVT_SCHEME_KVT_TRIPLES_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const int32_t *keys, *values, *positions;
    size_t count;
} evt_kvt_tokens;

/* Copy `count` tokens, from the one at `start`. */
void evt_kvt_copy_triples(int64_t (*to)[3], const evt_kvt_tokens *from, size_t start, size_t count);
void evt_kvt_copy_triples_portably(int64_t (*to)[3], const evt_kvt_tokens *from, size_t start,
                                   size_t count);

#endif
