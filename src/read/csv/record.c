#include "read/csv/record.h"

int64_t evt_count_lines(evt_str text, char newline) {
    int64_t lines = 0;
    /* Counting in a byte, 128 at a time, is a loop that compilers vectorize well. */
    for (size_t start = 0; start < text.size; start += 128) {
        size_t size = text.size - start < 128 ? text.size - start : 128;
        uint8_t found = 0;
        for (size_t i = 0; i < size; i++)
            found = (uint8_t)(found + (text.data[start + i] == newline));
        lines += found;
    }
    return lines;
}
