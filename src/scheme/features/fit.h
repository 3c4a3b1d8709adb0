/* What the training events have shown. */
#ifndef EVT_SCHEME_FEATURES_FIT_H
#define EVT_SCHEME_FEATURES_FIT_H

#include "scheme/features/event.h"
#include "scheme/features/model.h"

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

/* The buffers grow as higher codes are met. */
typedef struct {
    uint8_t *sources;                    /* 1 for each whose name is the type of some event. */
    evt_buffer types, kinds, attributes; /* A byte of marks for each code. */
    EVT_BUFFER_OF(evt_table) categories; /* For each code of an attribute. */
} evt_features_seen;

static inline evtok_status evt_add_marks(evt_context *ctx, evt_buffer *marks, size_t code,
                                         unsigned added) {
    if (code >= marks->size) EVT_TRY(evt_buffer_pad(ctx, marks, code + 1));
    /* Two workers' marks may share a line of cache, so they are written only when they change. */
    uint8_t *own = (uint8_t *)marks->data + code;
    if ((*own & added) != added) *own |= (uint8_t)added;
    return EVTOK_OK;
}

static inline unsigned evt_marks_of(const evt_buffer *marks, size_t code) {
    return code < marks->size ? ((const uint8_t *)marks->data)[code] : 0;
}

static inline size_t evt_seen_tables(const evt_features_seen *seen) {
    return EVT_N_ITEMS(seen->categories);
}

/* An attribute's categories. NULL means EVTOK_NO_MEMORY. */
static inline evt_table *evt_seen_table(evt_context *ctx, evt_features_seen *seen, size_t code) {
    bool there =
        code < evt_seen_tables(seen) ||
        evt_buffer_pad(ctx, &seen->categories.bytes, (code + 1) * sizeof(evt_table)) == EVTOK_OK;
    return there ? seen->categories.data + code : NULL;
}

typedef struct {
    evt_fit_setting setting;
    const evt_features_model *parent; /* May be NULL. */
    evt_arena arena;
    evt_event_plan *plans;
    evt_features_seen *workers;
    evt_features_seen all; /* The workers' marks together, once they are done. */
    bool again;            /* This is the pass that takes the numbers of such columns as words. */
} evt_features_fit;

static inline bool evt_parent_has(const evt_features_fit *fit, evt_feature_group group,
                                  evt_str name) {
    return fit->parent && evt_id_of(&fit->parent->fields[group], name) != EVT_NO_FEATURE;
}

#endif
