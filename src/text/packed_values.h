/* Several values as one text. Each is UTF-8, is not empty, and is followed by a byte that UTF-8
 * never has. */
#ifndef EVT_TEXT_PACKED_VALUES_H
#define EVT_TEXT_PACKED_VALUES_H

#include "base/str.h"

#define EVT_VALUE_END '\xff'

/* The value that starts there. */
static inline evt_str evt_packed_value_at(const char *start) {
    evt_str value = {start, 0};
    while (start[value.size] != EVT_VALUE_END)
        value.size++;
    return value;
}

/* Take the first value off `rest`. False if there is none. */
static inline bool evt_next_packed_value(evt_str *rest, evt_str *value) {
    if (rest->size == 0) return false;
    *value = evt_packed_value_at(rest->data);
    *rest = (evt_str){rest->data + value->size + 1, rest->size - value->size - 1};
    return true;
}

#endif
