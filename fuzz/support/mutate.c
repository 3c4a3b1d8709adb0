#include "mutate.h"

#include "support/draw.h"

#define MAX_VALUE_SIZE 512

/* libFuzzer's own changes. Replaying links without them, and changes nothing. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* The value after one of the text's colons, or one within that. NULL data if there is none. */
static evt_str draw_value(evt_str text, uint64_t *seed) {
    size_t start = 0, n_colons = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == ':' && draw_bits(seed) % ++n_colons == 0) start = i + 1;
    }
    if (n_colons == 0) return (evt_str){0};
    while (start < text.size && strchr(" [", text.data[start]) &&
           (text.data[start] == ' ' || draw_bits(seed) % 3 == 0))
        start++;
    size_t end = start;
    for (int depth = 0, quoted = 0; end < text.size; end++) {
        char c = text.data[end];
        quoted ^= c == '"';
        if (quoted && c == '\\' && end + 1 < text.size) end++;
        if (quoted) continue;
        if (depth == 0 && strchr(",]}\n", c)) break;
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    }
    return (evt_str){text.data + start, end - start};
}

static evt_str draw_awkward(uint64_t *seed) {
    evt_str rest = evt_str_of("null true false 0 1 2 -1 0.5 -0.0 1e308 -1e308 5e-324 1e999 NaN "
                              "Infinity 256 10000 2147483647 4294967296 9223372036854775807 "
                              "\"\" \"a\" \"\\u0000\" \"\\u001b\" \"\\\\\" [] {} [null] [[]] [{}] "
                              "[\"\"] [1,1] {\"\":0} {\"a\":null} {\"a\":[]} {\"a\":{}}");
    evt_str chosen = {0};
    for (size_t count = 1; rest.size > 0; count++) {
        evt_str word = take_until(&rest, " ");
        if (draw_bits(seed) % count == 0) chosen = word;
    }
    return chosen;
}

size_t mutate_values(uint8_t *data, size_t size, size_t room, unsigned seed) {
    uint64_t state = seed;
    evt_str text = {(const char *)data, size}, old = draw_value(text, &state);
    evt_str new = draw_bits(&state) % 2 ? draw_value(text, &state) : draw_awkward(&state);
    if (draw_bits(&state) % 2 || !old.data || new.size > MAX_VALUE_SIZE ||
        size - old.size + new.size > room) {
        return LLVMFuzzerMutate(data, size, room);
    }
    char copy[MAX_VALUE_SIZE];
    evt_str_copy(copy, new);
    size_t start = (size_t)(old.data - text.data);
    memmove(data + start + new.size, data + start + old.size, size - start - old.size);
    memcpy(data + start, copy, new.size);
    return size - old.size + new.size;
}
