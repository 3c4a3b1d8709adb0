/* Splitters that are chosen by a code's class and prefix, and cut at a delimiter, by widths, or
 * both. A delimiter stays at the front of the piece after it, so the pieces add up to the code. */
#ifndef EVT_SCHEME_STREAM_SPLITTER_H
#define EVT_SCHEME_STREAM_SPLITTER_H

#include "spec/keys.h"

typedef struct {
    evt_str class_name; /* NULL data: any. */
    evt_str prefix, delimiter;
    const int64_t *widths; /* In code points, from the prefix or the last delimiter on. */
    size_t n_widths;
} evt_code_splitter;

typedef struct {
    evt_code_splitter *items;
    size_t count;
} evt_code_splitters;

/* From a list of maps, or one map. */
evtok_status evt_take_code_splitters(evt_reading *reading, evt_code_splitters *out,
                                     const evt_node *node);

/* Of those that fit, the one with the longest prefix; then one that names the class. Or NULL. */
const evt_code_splitter *evt_code_splitter_for(const evt_code_splitters *splitters,
                                               evt_str class_name, evt_str code);

/* Where the piece ends that starts at `start`. `splitter` may be NULL, for a single piece. */
size_t evt_piece_end(const evt_code_splitter *splitter, evt_str code, size_t start);

/* The bytes of the first `count` code points, or of all if they are fewer. */
size_t evt_size_of_characters(evt_str text, int64_t count);

#endif
