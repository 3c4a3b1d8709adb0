/* The two built-in split patterns, matched by hand. */
#ifndef EVT_BPE_SCAN_H
#define EVT_BPE_SCAN_H

#include "base/str.h"

#define EVT_GPT2_PATTERN \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
#define EVT_GPT4_PATTERN                                               \
    "'(?i:[sdmt]|ll|ve|re)|[^\\r\\n\\p{L}\\p{N}]?+\\p{L}+|\\p{N}{1,3}" \
    "| ?[^\\s\\p{L}\\p{N}]++[\\r\\n]*|\\s*[\\r\\n]|\\s+(?!\\S)|\\s+"

/* The size of the first piece of a text that is not empty. It is at least 1. */
size_t evt_scan_gpt2(evt_str text);
size_t evt_scan_gpt4(evt_str text);

#endif
