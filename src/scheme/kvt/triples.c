#include "scheme/kvt/triples.h"

#include "base/vectors.h"

void evt_kvt_copy_triples_portably(int64_t (*to)[3], const evt_kvt_tokens *from, size_t start,
                                   size_t count) {
    const int32_t *keys = from->keys + start, *values = from->values + start;
    const int32_t *positions = from->positions + start;
    for (size_t i = 0; i < count; i++) {
        to[i][0] = keys[i];
        to[i][1] = values[i];
        to[i][2] = positions[i];
    }
}

#ifdef EVT_WITH_AVX2
EVT_WITH_AVX2 static inline void store_wide(int64_t *to, __m128i four) {
    _mm256_storeu_si256((void *)to, _mm256_cvtepi32_epi64(four));
}

/* Four tokens make three vectors: k0 v0 p0 k1, v1 p1 k2 v2 and p2 k3 v3 p3. After one shuffle of
 * each column, every id is in the lane in which it is needed. Returns how many were copied. */
EVT_WITH_AVX2 static size_t copy_by_fours(int64_t *to, const evt_kvt_tokens *from, size_t start,
                                          size_t count) {
    const int32_t *keys = from->keys + start, *values = from->values + start;
    const int32_t *positions = from->positions + start;
    size_t i = 0;
    for (; i + 4 <= count; i += 4, to += 12) {
        __m128i k = _mm_loadu_si128((const void *)(keys + i));
        __m128i v = _mm_loadu_si128((const void *)(values + i));
        __m128i p = _mm_loadu_si128((const void *)(positions + i));
        k = _mm_shuffle_epi32(k, _MM_SHUFFLE(1, 2, 3, 0));
        v = _mm_shuffle_epi32(v, _MM_SHUFFLE(2, 3, 0, 1));
        p = _mm_shuffle_epi32(p, _MM_SHUFFLE(3, 0, 1, 2));
        store_wide(to, _mm_blend_epi32(_mm_blend_epi32(k, v, 2), p, 4));
        store_wide(to + 4, _mm_blend_epi32(_mm_blend_epi32(v, p, 2), k, 4));
        store_wide(to + 8, _mm_blend_epi32(_mm_blend_epi32(p, k, 2), v, 4));
    }
    return i;
}
#endif

void evt_kvt_copy_triples(int64_t (*to)[3], const evt_kvt_tokens *from, size_t start,
                          size_t count) {
    size_t done = 0;
#ifdef EVT_WITH_AVX2
    if (evt_has_avx2()) done = copy_by_fours((int64_t *)to, from, start, count);
#endif
    evt_kvt_copy_triples_portably(to + done, from, start + done, count - done);
}
