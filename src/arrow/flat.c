/* The bytes are the struct, its two lists of pointers, each buffer, each child, and the dictionary.
 * In place of a buffer's pointer is its size plus 1, or 0 for NULL. */
#include "arrow/flat.h"

#include "arrow/type.h"

#define VIEW_SIZE 16

static size_t padded(size_t size) {
    return (size + 7) / 8 * 8;
}

/* False for a type that no Parquet column has. */
static bool measure_buffer(size_t *size, const struct ArrowSchema *schema,
                           const struct ArrowArray *array, size_t index) {
    size_t count = (size_t)(array->offset + array->length), last = (size_t)array->n_buffers - 1;
    const char *format = schema->format;
    evt_type type = evt_type_of(schema);
    if (index == 0 || type.kind == EVT_KIND_BOOL) {
        *size = (count + 7) / 8;
    } else if (format[0] == '+') {
        bool views = format[1] == 'v';
        *size = (count + !views) * (format[1 + views] == 'L' ? 8 : 4);
        return strchr("lLm", format[1 + views]) != NULL;
    } else if (type.storage == EVT_AS_VIEWS) {
        *size = index == 1      ? count * VIEW_SIZE
                : index == last ? (last - 2) * sizeof(int64_t)
                                : (size_t)((const int64_t *)array->buffers[last])[index - 2];
    } else if (type.storage == EVT_WITH_OFFSETS && index == 2) {
        const void *ends = array->buffers[1];
        *size = (size_t)(type.width == 4 ? ((const int32_t *)ends)[count]
                                         : ((const int64_t *)ends)[count]);
    } else {
        *size = (count + (type.storage == EVT_WITH_OFFSETS)) * (size_t)type.width;
        return type.width > 0;
    }
    return true;
}

static evtok_status add_padded(evt_context *ctx, evt_buffer *out, const void *data, size_t size) {
    EVT_TRY(evt_buffer_append(ctx, out, data, size));
    return size % 8 == 0 ? EVTOK_OK : evt_buffer_pad(ctx, out, padded(out->size));
}

evtok_status evt_array_flatten(evt_context *ctx, evt_buffer *out, const struct ArrowSchema *schema,
                               const struct ArrowArray *array) {
    size_t n_buffers = (size_t)array->n_buffers, n_children = (size_t)array->n_children;
    EVT_TRY(add_padded(ctx, out, array, sizeof *array));
    size_t sizes_at = out->size;
    EVT_TRY(evt_buffer_pad(ctx, out, padded(sizes_at + (n_buffers + n_children) * sizeof(void *))));
    for (size_t i = 0, size; i < n_buffers; i++) {
        if (!array->buffers[i]) continue;
        if (!measure_buffer(&size, schema, array, i))
            return EVT_FAIL(ctx, EVTOK_INVALID, "the Arrow type '%s' is unknown", schema->format);
        EVT_TRY(add_padded(ctx, out, array->buffers[i], size));
        memcpy((char *)out->data + sizes_at + i * sizeof(void *), &(uintptr_t){size + 1},
               sizeof(uintptr_t));
    }
    for (size_t i = 0; i < n_children; i++)
        EVT_TRY(evt_array_flatten(ctx, out, schema->children[i], array->children[i]));
    if (!array->dictionary) return EVTOK_OK;
    return evt_array_flatten(ctx, out, schema->dictionary, array->dictionary);
}

static void release_nothing(struct ArrowArray *array) {
    array->release = NULL;
}

struct ArrowArray *evt_array_restore(char **next) {
    struct ArrowArray *array = (struct ArrowArray *)*next;
    size_t n_buffers = (size_t)array->n_buffers, n_children = (size_t)array->n_children;
    array->buffers = (const void **)(*next + padded(sizeof *array));
    array->children = (struct ArrowArray **)(array->buffers + n_buffers);
    array->release = release_nothing;
    *next = (char *)array->buffers + padded((n_buffers + n_children) * sizeof(void *));
    for (size_t i = 0; i < n_buffers; i++) {
        uintptr_t stored;
        memcpy(&stored, (const void *)&array->buffers[i], sizeof stored);
        array->buffers[i] = stored > 0 ? *next : NULL;
        if (stored > 0) *next += padded(stored - 1);
    }
    for (size_t i = 0; i < n_children; i++)
        array->children[i] = evt_array_restore(next);
    if (array->dictionary) array->dictionary = evt_array_restore(next);
    return array;
}
