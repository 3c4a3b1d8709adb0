/* What encoding needs of each source, worked out once: a list of steps in the order of their keys.
 */
#ifndef EVT_SCHEME_KVT_ENCODER_H
#define EVT_SCHEME_KVT_ENCODER_H

#include "scheme/kvt/model.h"

typedef enum {
    EVT_KVT_CATEGORY,
    EVT_KVT_NUMBER,
    EVT_KVT_MAGNITUDE,
    EVT_KVT_SIGN,
    EVT_KVT_SHORT_TEXT,
    EVT_KVT_LONG_TEXT,
    EVT_KVT_MILESTONE
} evt_kvt_step_kind;

typedef struct {
    evt_kvt_step_kind kind;
    uint32_t offset; /* Of its slot. */
    const evt_slot *slot;
    evt_str name;
    uint32_t key; /* Its index in the model, and its tally. EVT_ABSENT if the model lacks it. */
    int32_t key_id;
    bool listed;                 /* For a short text: whether the vocabulary has its strings. */
    const int32_t *ids_by_code;  /* For a category. */
    const double *cuts;          /* For a number or a magnitude. May be NULL. */
    const double **cuts_by_code; /* The same for each code of its `by`, if it has one. */
    int32_t value;               /* For a milestone. */
} evt_kvt_step;

static inline bool evt_kvt_is_missing(const evt_kvt_step *step, const evt_record *record) {
    if (step->slot->purpose == EVT_AS_NUMBER) return isnan(evt_record_number(record, step->offset));
    if (step->slot->purpose == EVT_AS_TEXT) return evt_record_text(record, step->offset).size == 0;
    return evt_record_code(record, step->offset) == EVT_CODE_MISSING;
}

typedef struct {
    int32_t source; /* Among the tokenizer's event sources. */
    evt_kvt_step *steps, *milestones;
    size_t n_steps, n_milestones;
    bool skip_missing;
    bool varies; /* With that, or with a long text, its events differ in length. */
} evt_kvt_program;

typedef struct {
    evt_bpe_encoder *bpe;
    evt_buffer fixed, pieces; /* int32[]: the ids of the other fields, and of one long text. */
    evt_tally untallied;      /* For keys that the model lacks. */
} evt_kvt_workspace;

typedef struct {
    const evt_kvt_model *model;
    const evt_layouts *layouts;
    bool compat;
    evt_kvt_workspace *workspaces;
    size_t n_workspaces;
    evt_arena arena;
    evt_kvt_program *programs;   /* For each source. */
    const int32_t **ids_by_code; /* For each dictionary. */
    int32_t signs[EVT_SIGNS];
} evt_kvt_encoder;

#endif
