/* The distinct values of one category, shared by all readers, so that a row holds a code.
 *
 * Codes follow the order in which threads met the values, so nothing written may depend on them. */
#ifndef EVT_READ_PLAN_DICTIONARY_H
#define EVT_READ_PLAN_DICTIONARY_H

#include <pthread.h>

#include "base/table.h"

enum { EVT_CODE_MISSING, EVT_CODE_UNSEEN, EVT_FIRST_CODE };

/* A coded text, unlike a category, can be empty without being missing. It is then a value that has
 * no code, and whose carried text is empty. */
#define EVT_CODE_EMPTY EVT_CODE_UNSEEN

typedef struct {
    const char *name;
    /* Its values are not tokens: they are the groups that the number `name` is bucketed `by`. */
    bool groups;
    /* Its values name things that are numbered, such as runs or classes. So on a cluster every
     * process has all of them, under the same codes. Of other values, it has those of its rows. */
    bool names;
    bool may_fill; /* All of its columns can carry the values that do not fit. */
    /* If set, codes refer to these values, any other is EVT_CODE_UNSEEN, and nothing is added. */
    const evt_table *frozen;
    evt_table values; /* Value i has the code EVT_FIRST_CODE + i. */
    pthread_rwlock_t lock;
    /* If set: the bytes that this and the other dictionaries with a limit hold together. */
    atomic_size_t *shared_size;
    size_t n_sharing;
    /* It has reached that limit. A new value is then EVT_CODE_UNSEEN, and its row carries it. */
    atomic_bool is_full;
} evt_dictionary;

/* Look up or add many values under one lock. */
evtok_status evt_dictionary_encode(evt_context *ctx, evt_dictionary *dictionary, uint32_t *codes,
                                   const evt_str *texts, size_t count);

/* The code of one value, without adding it. This is safe while readers are running. */
uint32_t evt_dictionary_peek(evt_dictionary *dictionary, evt_str value);

/* Every code is below this. Not for a frozen dictionary, nor while readers run. */
static inline size_t evt_dictionary_codes(const evt_dictionary *dictionary) {
    return EVT_FIRST_CODE + (size_t)dictionary->values.count;
}

static inline evt_str evt_dictionary_value(const evt_dictionary *dictionary, size_t code) {
    if (code < EVT_FIRST_CODE) return (evt_str){"", 0};
    return evt_table_key(&dictionary->values, (uint32_t)(code - EVT_FIRST_CODE));
}

/* The code of a value, or EVT_CODE_UNSEEN. It takes no lock. */
static inline uint32_t evt_dictionary_code(const evt_dictionary *dictionary, evt_str value) {
    if (value.size == 0) return EVT_CODE_MISSING;
    uint32_t index = evt_table_find(&dictionary->values, value);
    return index == EVT_ABSENT ? EVT_CODE_UNSEEN : EVT_FIRST_CODE + index;
}

#endif
