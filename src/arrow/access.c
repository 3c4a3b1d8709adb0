#include "arrow/access.h"

void evt_access_column(evt_access *out, const struct ArrowSchema *schema, int32_t column) {
    *out = (evt_access){.steps = {{.kind = EVT_STEP_CHILD, .index = column}}, .n_steps = 1};
    schema = schema->children[column];
    for (; schema->dictionary && out->n_steps < EVT_MAX_STEPS; schema = schema->dictionary) {
        evt_type index_type = evt_type_of(schema->format);
        if (index_type.kind != EVT_KIND_INT && index_type.kind != EVT_KIND_UINT) return;
        out->steps[out->n_steps++] = (evt_step){EVT_STEP_DICTIONARY, 0, index_type};
    }
    if (!schema->dictionary) out->type = evt_type_of(schema->format);
}

bool evt_access_is_coded(const evt_access *access) {
    return access->steps[access->n_steps - 1].kind == EVT_STEP_DICTIONARY;
}

/* Positions in an array become positions in its buffers. */
static void enter(const struct ArrowArray *array, int64_t *positions, size_t count) {
    int64_t offset = array->offset;
    if (offset != 0) {
        for (size_t i = 0; i < count; i++)
            positions[i] += positions[i] == EVT_NOWHERE ? 0 : offset;
    }
    if (array->null_count == 0 || array->n_buffers == 0 || !array->buffers[0]) return;
    const void *validity = array->buffers[0];
    for (size_t i = 0; i < count; i++) {
        if (positions[i] == EVT_NOWHERE) continue;
        if (!evt_read_bit(validity, positions[i])) positions[i] = EVT_NOWHERE;
    }
}

/* Indices come from the file, and a reader need not have checked them. */
static const struct ArrowArray *look_up(const struct ArrowArray *array, evt_type type,
                                        int64_t *positions, size_t count) {
    if (!array->dictionary) return NULL;
    const void *indices = array->buffers[1];
    uint64_t length = (uint64_t)array->dictionary->length;
    bool damaged = false;
    for (size_t i = 0; i < count; i++) {
        if (positions[i] == EVT_NOWHERE) continue;
        positions[i] = evt_read_int(indices, positions[i], type.width, type.kind == EVT_KIND_INT);
        damaged |= (uint64_t)positions[i] >= length;
    }
    return damaged ? NULL : array->dictionary;
}

static const struct ArrowArray *child_of(const struct ArrowArray *array, int32_t index) {
    if (index >= array->n_children) return NULL;
    const struct ArrowArray *child = array->children[index];
    return child->length < array->offset + array->length ? NULL : child;
}

const struct ArrowArray *evt_access_follow(const evt_access *access, const struct ArrowArray *batch,
                                           int64_t *positions, size_t count) {
    const struct ArrowArray *array = batch;
    enter(array, positions, count);
    for (size_t i = 0; i < access->n_steps; i++) {
        const evt_step *step = &access->steps[i];
        if (step->kind == EVT_STEP_CHILD) {
            array = child_of(array, step->index);
        } else {
            array = look_up(array, step->index_type, positions, count);
        }
        if (!array) return NULL;
        enter(array, positions, count);
    }
    return array;
}

bool evt_access_copy(evt_vector *out, const evt_access *access, const struct ArrowArray *batch,
                     int64_t start, size_t count) {
    evt_kind kind = access->type.kind;
    bool plain = kind == EVT_KIND_INT || kind == EVT_KIND_FLOAT || kind == EVT_KIND_TIMESTAMP;
    if (!plain || access->type.width != 8 || access->n_steps != 1 || count == 0) return false;
    const struct ArrowArray *array = child_of(batch, access->steps[0].index);
    if (!array || batch->null_count != 0 || array->null_count != 0) return false;

    const int64_t *values =
        (const int64_t *)array->buffers[1] + array->offset + batch->offset + start;
    out->type = access->type;
    out->count = count;
    memset(out->present, true, count * sizeof *out->present);
    memcpy(kind == EVT_KIND_FLOAT ? (void *)out->floats : out->ints, values,
           count * sizeof *values);
    return true;
}
