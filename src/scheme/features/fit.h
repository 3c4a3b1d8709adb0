/* What the training events have shown. */
#ifndef EVT_SCHEME_FEATURES_FIT_H
#define EVT_SCHEME_FEATURES_FIT_H

#include "scheme/features/event.h"

/* A name has a mark for each kind of leaf that it had, and this one if any was in a list. */
#define EVT_MARK(kind) (1U << (kind))
#define EVT_MARK_LIST (1U << 7)

#define EVT_MARKS_PLAIN_NUMBER (EVT_MARK(EVT_LEAF_PLAIN_INTEGER) | EVT_MARK(EVT_LEAF_PLAIN_FLOAT))
#define EVT_MARKS_WORD \
    (EVT_MARK(EVT_LEAF_STRING) | EVT_MARK(EVT_LEAF_BOOLEAN) | EVT_MARK(EVT_LEAF_PLAIN_WORD))

/* A column of a text file that has any word is all words, unless typed cells say otherwise. */
static inline bool evt_numbers_are_words(unsigned marks) {
    return (marks & EVT_MARK(EVT_LEAF_PLAIN_WORD)) &&
           !(marks & (EVT_MARK(EVT_LEAF_INTEGER) | EVT_MARK(EVT_LEAF_FLOAT)));
}

typedef struct {
    uint8_t *sources, *types, *kinds, *attributes; /* Marks, by index or by code. */
    evt_table *categories;                         /* By the codes of attributes. */
} evt_features_seen;

typedef struct {
    evt_fit_setting setting;
    evt_arena arena;
    evt_event_plan *plans;
    evt_features_seen *workers;
    evt_features_seen all; /* The workers' marks together, once they are done. */
    bool again;            /* This is the pass that takes the numbers of such columns as words. */
} evt_features_fit;

#endif
