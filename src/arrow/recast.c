#include "arrow/recast.h"

#include "arrow/access.h"
#include "text/number.h"

bool evt_can_recast(const struct ArrowSchema *layout, evt_value_type type) {
    if (!layout || !layout->format) return false;
    evt_kind kind = evt_type_of(layout->dictionary ? layout->dictionary : layout).kind;
    if (evt_kind_is_integer(kind)) return true;
    if (type == EVT_UTF8) return kind == EVT_KIND_TEXT;
    return kind == EVT_KIND_FLOAT && type == EVT_FLOAT64;
}

/* For ids that were stored as floats. */
static evtok_status add_whole(evt_context *ctx, evt_values *out, double number) {
    if (!(number >= -0x1p53 && number <= 0x1p53) || number != (double)(int64_t)number)
        return EVT_FAIL(ctx, EVTOK_INVALID, "it holds a value that is no whole number");
    return evt_buffer_append(ctx, &out->values, &(int64_t){(int64_t)number}, sizeof(int64_t));
}

static evtok_status add_cell(evt_context *ctx, evt_values *out, evt_value_type type,
                             const evt_vector *cells, size_t i) {
    evt_kind kind = cells->type.kind;
    if (type == EVT_UTF8) {
        char room[EVT_DECIMAL_SIZE];
        return evt_values_add_string(ctx, out,
                                     kind == EVT_KIND_TEXT ? cells->texts[i]
                                                           : evt_vector_spell_cell(room, cells, i));
    }
    if (kind == EVT_KIND_FLOAT && type == EVT_INT64) return add_whole(ctx, out, cells->floats[i]);
    int64_t value = cells->ints[i];
    bool beyond = (kind == EVT_KIND_UINT && value < 0) ||
                  (type == EVT_INT32 && (value < INT32_MIN || value > INT32_MAX));
    if (beyond)
        return EVT_FAIL(ctx, EVTOK_INVALID, "it holds a value beyond %s",
                        evt_value_type_name(type));
    if (type == EVT_INT64) return evt_buffer_append(ctx, &out->values, &value, sizeof value);
    if (type == EVT_INT32)
        return evt_buffer_append(ctx, &out->values, &(int32_t){(int32_t)value}, sizeof(int32_t));
    double number = kind == EVT_KIND_FLOAT ? cells->floats[i] : (double)value;
    return evt_buffer_append(ctx, &out->values, &number, sizeof number);
}

typedef struct {
    evt_values *out;
    evt_value_type type;
    const evt_access *access;
    const struct ArrowArray *array; /* A batch, or with no steps in `access`, the values. */
    evt_vector cells;
} recaster;

static evtok_status add_cells(evt_context *ctx, recaster *self, int64_t first, size_t count) {
    int64_t positions[EVT_VECTOR];
    for (size_t i = 0; i < count; i++)
        positions[i] = first + (int64_t)i;
    const struct ArrowArray *flat = self->array;
    if (self->access->n_steps > 0)
        flat = evt_access_follow(self->access, self->array, positions, count);
    if (!flat) return EVT_FAIL(ctx, EVTOK_INVALID, "its Arrow array is malformed");
    evt_vector_gather(&self->cells, self->access->type, flat, positions, count);
    for (size_t i = 0; i < count; i++) {
        if (positions[i] == EVT_NOWHERE) return EVT_FAIL(ctx, EVTOK_INVALID, "it holds a null");
        EVT_TRY(add_cell(ctx, self->out, self->type, &self->cells, i));
    }
    return EVTOK_OK;
}

static evtok_status recast(evt_context *ctx, evt_values *out, evt_value_type type,
                           const evt_access *access, const struct ArrowArray *array, int64_t first,
                           int64_t count) {
    recaster *self = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    self->out = out;
    self->type = type;
    self->access = access;
    self->array = array;
    evtok_status status = EVTOK_OK;
    for (int64_t done = 0; status == EVTOK_OK && done < count; done += EVT_VECTOR)
        status = add_cells(ctx, self, first + done, evt_min((size_t)(count - done), EVT_VECTOR));
    evt_free(self);
    return status;
}

evtok_status evt_recast_column(evt_context *ctx, evt_values *out, evt_value_type type,
                               const struct ArrowSchema *layout, const struct ArrowArray *batch,
                               size_t index) {
    evt_access access;
    if (!evt_access_column(&access, layout, (int32_t)index, ""))
        return EVT_FAIL(ctx, EVTOK_INVALID, "its Arrow array is malformed");
    return recast(ctx, out, type, &access, batch, 0, batch->length);
}

evtok_status evt_recast_values(evt_context *ctx, evt_values *out, evt_value_type type,
                               const struct ArrowSchema *layout, const struct ArrowArray *array,
                               int64_t first, int64_t count) {
    return recast(ctx, out, type, &(evt_access){.type = evt_type_of(layout)}, array,
                  array->offset + first, count);
}
