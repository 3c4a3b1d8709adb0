#include "arrow/stored_ids.h"

#define EXACT_IN_FLOAT32 (INT64_C(1) << 24)
#define EXACT_IN_FLOAT64 (INT64_C(1) << 53)

const evt_stored_id_type evt_stored_id_types[EVT_N_STORED_ID_TYPES] = {
    {"int8", "c", EVT_INT32, 15, INT8_MIN, INT8_MAX},
    {"int16", "s", EVT_INT32, 16, INT16_MIN, INT16_MAX},
    {"int32", "i", EVT_INT32, 0, INT32_MIN, INT32_MAX},
    {"uint8", "C", EVT_INT32, 11, 0, UINT8_MAX},
    {"uint16", "S", EVT_INT32, 12, 0, UINT16_MAX},
    {"uint32", "I", EVT_INT32, 13, 0, UINT32_MAX},
    {"uint64", "L", EVT_UINT64, 0, 0, UINT64_MAX},
    {"float32", "f", EVT_FLOAT32, 0, -EXACT_IN_FLOAT32, EXACT_IN_FLOAT32},
    {"float64", "g", EVT_FLOAT64, 0, -EXACT_IN_FLOAT64, EXACT_IN_FLOAT64},
};

const evt_stored_id_type *evt_stored_id_type_named(const char *name) {
    for (size_t i = 0; i < EVT_N_STORED_ID_TYPES; i++) {
        if (strcmp(evt_stored_id_types[i].name, name) == 0) return &evt_stored_id_types[i];
    }
    return NULL;
}

/* Only digits with no zero in front are spelled the same when they are read back. */
static bool read_digits(uint64_t *out, evt_str text) {
    *out = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit > 9 || *out > (UINT64_MAX - digit) / 10) return false;
        *out = *out * 10 + digit;
    }
    return text.size == 1 || (text.size > 1 && text.data[0] != '0');
}

static bool take_id(uint64_t *out, const evt_values *ids, const evt_field *field, size_t i) {
    const evt_stored_id_type *type = field->stored_as;
    if (field->type == EVT_INT64) {
        int64_t id = ((const int64_t *)ids->values.data)[i];
        *out = (uint64_t)id;
        return id < 0 ? id >= type->min : *out <= type->max;
    }
    const int32_t *offsets = ids->offsets.data;
    evt_str text = {(const char *)ids->values.data + offsets[i],
                    (size_t)(offsets[i + 1] - offsets[i])};
    /* A float would be read back as "7.0". */
    bool is_float = type->physical == EVT_FLOAT32 || type->physical == EVT_FLOAT64;
    return !is_float && read_digits(out, text) && *out <= type->max;
}

evtok_status evt_store_ids(evt_context *ctx, evt_buffer *out, const evt_values *ids,
                           const evt_field *field) {
    evt_value_type physical = field->stored_as->physical;
    out->size = 0;
    for (size_t i = 0; i < evt_values_count(ids, field->type); i++) {
        union {
            uint64_t wide;
            uint32_t narrow;
            float single;
            double real;
        } cell;
        uint64_t id;
        if (!take_id(&id, ids, field, i))
            return EVT_FAIL(ctx, EVTOK_INVALID,
                            "an id in '%s' cannot be stored as %s; widen `output.id_type`, or "
                            "leave it out",
                            field->name, field->stored_as->name);
        cell.wide = id;
        if (physical == EVT_INT32) cell.narrow = (uint32_t)id;
        if (physical == EVT_FLOAT32) cell.single = (float)(int64_t)id;
        if (physical == EVT_FLOAT64) cell.real = (double)(int64_t)id;
        EVT_TRY(evt_buffer_append(ctx, out, &cell, evt_value_width(physical)));
    }
    return EVTOK_OK;
}
