/* What encoding needs of each source, worked out once: a list of steps in the order of their keys.
 */
#ifndef EVT_SCHEME_KVT_ENCODER_H
#define EVT_SCHEME_KVT_ENCODER_H

#include "scheme/kvt/model.h"

typedef enum {
    EVT_KVT_CATEGORY,
    EVT_KVT_SEVERAL, /* Categories, in one cell. */
    EVT_KVT_NUMBER,
    EVT_KVT_MAGNITUDE,
    EVT_KVT_SIGN,
    EVT_KVT_SHORT_TEXT,
    EVT_KVT_LONG_TEXT,
    EVT_KVT_MILESTONE
} evt_kvt_step_kind;

typedef struct {
    evt_kvt_step_kind kind;
    uint32_t column; /* Of its slot. */
    const evt_slot *slot;
    evt_str name;
    uint32_t key; /* Its index in the model, and its counts. EVT_ABSENT if the model lacks it. */
    int32_t key_id;
    bool listed;                /* For a short text: whether the vocabulary has its strings. */
    const int32_t *ids_by_code; /* For a category. */
    const double *cuts;         /* For a number or a magnitude. May be NULL. */
    evt_sorted *cuts_by_code;   /* If it has a `by`. A code may have NULL for its values. */
    int32_t value;              /* For a milestone. */
} evt_kvt_step;

static inline bool evt_kvt_is_missing(const evt_kvt_step *step, const evt_row *row) {
    if (step->slot->purpose == EVT_AS_NUMBER) return isnan(evt_row_number(row, step->column));
    if (evt_purpose_is_text(step->slot->purpose)) return evt_row_text(row, step->column).size == 0;
    return evt_row_code(row, step->column) == EVT_CODE_MISSING;
}

typedef struct {
    int32_t source; /* Among the tokenizer's event sources. */
    evt_kvt_step *steps, *milestones;
    size_t n_steps, n_milestones;
    size_t first_field; /* How many steps and milestones the sources before it have. */
    int32_t *key_ids;   /* For each step. */
    bool skip_missing;
    bool varies; /* With that, a long text or several values in a cell, its events differ in length.
                  */
} evt_kvt_program;

/* What a worker keeps from one call to the next. */
typedef struct {
    evt_bpe_encoder *bpe;
    evt_buffer spans, sizes;
    EVT_BUFFER_OF(int32_t) ids, pieces;
    evt_rows histories;         /* On their way to the long layout. */
    evt_field_counts untallied; /* For keys that the model lacks. */
} evt_kvt_workspace;

/* Let go of what grows with the histories. */
void evt_kvt_workspace_release(evt_kvt_workspace *space);

typedef struct {
    const evt_kvt_model *model;
    const evt_layouts *layouts;
    bool compat;
    size_t n_counted_fields;
    evt_kvt_workspace *workspaces;
    size_t n_workspaces;
    evt_arena arena;
    evt_kvt_program *programs; /* For each source. */
    /* Set if there is one source of events, and all its events have the same keys. */
    const evt_kvt_program *sole_program;
    bool has_positions; /* Some cell can take several tokens. Otherwise every position is 0. */
    const int32_t **ids_by_code; /* For each dictionary. */
    int32_t signs[EVT_SIGNS];

    /* For the long layout. */
    evt_schema *history_schema;
    size_t n_shards;
    int64_t *first_rows; /* If set, an event's number is its row's, counted on from these. */
} evt_kvt_encoder;

/* One worker's view of an encoder, within one split. */
typedef struct {
    const evt_kvt_encoder *encoder;
    evt_kvt_workspace *space;
    evt_field_counts *field_counts;
    evt_device_worker *device; /* NULL on the CPU. */
} evt_kvt_worker;

static inline evt_field_counts *evt_kvt_counts_of(const evt_kvt_worker *worker,
                                                  const evt_kvt_step *step) {
    return step->key == EVT_ABSENT ? &worker->space->untallied : &worker->field_counts[step->key];
}

#endif
