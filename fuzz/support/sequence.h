/* The calls on sequences of the `stream` scheme, which are safe on any ids and values. */
#ifndef FUZZ_SUPPORT_SEQUENCE_H
#define FUZZ_SUPPORT_SEQUENCE_H

#include "fuzz.h"

#define MAX_IDS 1024

/* Decoding, the contexts and scoring must all succeed, and agree on the number of facts. */
void check_sequence(const evtok_tokenizer *tokenizer, const evtok_sequence *sequence,
                    int64_t start);

#endif
