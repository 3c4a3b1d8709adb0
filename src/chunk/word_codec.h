/* A quick, light compression for records in scratch space, which are mostly small numbers and
 * mostly like the record before. Each 64-bit word is XORed with the one a fixed distance back, and
 * only the low bytes that are left are kept. It needs no backend, and gains on a few kilobytes. */
#ifndef EVT_CHUNK_WORD_CODEC_H
#define EVT_CHUNK_WORD_CODEC_H

#include <stddef.h>
#include <stdint.h>

/* Both directions move whole words, so they touch this many bytes past the compressed ones. */
#define EVT_WORD_CODEC_PADDING 8

/* The room that compressing takes at most. */
static inline size_t evt_words_bound(size_t count) {
    return 1 + (count + 1) / 2 + 8 * count + EVT_WORD_CODEC_PADDING;
}

/* Returns the number of bytes. */
size_t evt_words_compress(char *restrict out, const uint64_t *restrict words, size_t count);
void evt_words_decompress(uint64_t *restrict words, size_t count, const char *restrict compressed);

#endif
