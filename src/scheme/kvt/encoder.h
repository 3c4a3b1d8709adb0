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
    EVT_KVT_MILESTONE
} evt_kvt_step_kind;

typedef struct {
    evt_kvt_step_kind kind;
    uint32_t offset; /* Of its slot. */
    uint32_t key;
    const int32_t *ids_by_code; /* For a category. */
    const double *cuts;         /* For a number or a magnitude. May be NULL. */
    int32_t value;              /* For a milestone. */
} evt_kvt_step;

typedef struct {
    int32_t source; /* Among the tokenizer's event sources. */
    evt_kvt_step *steps, *milestones;
    size_t n_steps, n_milestones;
} evt_kvt_program;

typedef struct {
    const evt_kvt_model *model;
    evt_arena arena;
    evt_kvt_program *programs;   /* For each source. */
    const int32_t **ids_by_code; /* For each dictionary. */
    int32_t signs[EVT_SIGNS];
} evt_kvt_encoder;

#endif
