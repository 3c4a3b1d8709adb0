/* The compressed form is the distance, four bits for each word's width, and then its bytes. */
#include "chunk/word_codec.h"

#include <string.h>

#include "base/sizes.h"

#define LONGEST_DISTANCE 40
#define SAMPLED_WORDS 48

/* The distance at which most of the last words repeat, which is the size of their records. */
static size_t find_distance(const uint64_t *words, size_t count) {
    size_t best = 1, most = 0, first = count - evt_min(count / 2, SAMPLED_WORDS);
    for (size_t distance = 1; distance <= evt_min(first, LONGEST_DISTANCE); distance++) {
        size_t alike = 0;
        for (size_t i = first; i < count; i++)
            alike += (words[i] ^ words[i - distance]) >> 32 == 0;
        if (alike > most) {
            best = distance;
            most = alike;
        }
    }
    return best;
}

size_t evt_words_compress(char *restrict out, const uint64_t *restrict words, size_t count) {
    size_t distance = find_distance(words, count);
    uint8_t *widths = (uint8_t *)out + 1, *next = widths + (count + 1) / 2;
    out[0] = (char)distance;
    unsigned pair = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t change = words[i] ^ (i < distance ? 0 : words[i - distance]);
        unsigned width = (unsigned)(71 - __builtin_clzll(change | 1)) / 8 - (change == 0);
        pair = i % 2 ? pair | width << 4 : width;
        widths[i / 2] = (uint8_t)pair;
        memcpy(next, &change, sizeof change);
        next += width;
    }
    return (size_t)((char *)next - out);
}

void evt_words_decompress(uint64_t *restrict words, size_t count, const char *restrict compressed) {
    static const uint64_t masks[16] = {0,
                                       UINT64_MAX >> 56,
                                       UINT64_MAX >> 48,
                                       UINT64_MAX >> 40,
                                       UINT64_MAX >> 32,
                                       UINT64_MAX >> 24,
                                       UINT64_MAX >> 16,
                                       UINT64_MAX >> 8,
                                       UINT64_MAX};
    size_t distance = (uint8_t)compressed[0];
    const uint8_t *widths = (const uint8_t *)compressed + 1, *next = widths + (count + 1) / 2;
    for (size_t i = 0; i < count; i++) {
        unsigned width = widths[i / 2] >> i % 2 * 4 & 15;
        uint64_t change;
        memcpy(&change, next, sizeof change);
        words[i] = (change & masks[width]) ^ (i < distance ? 0 : words[i - distance]);
        next += width;
    }
}
