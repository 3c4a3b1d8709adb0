#include "arrow_view.h"

static void release_layout(struct ArrowSchema *layout) {
    layout->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void view_column(arrow_view_column *out, const evt_field *field, const evt_values *column,
                        size_t n_rows) {
    const char *format = evt_value_format(field->type);
    out->layout = (struct ArrowSchema){.format = format, .name = field->name};
    out->array =
        (struct ArrowArray){.length = (int64_t)n_rows, .n_buffers = 2, .buffers = out->buffers};
    out->buffers[1] = evt_field_has_offsets(field) ? column->offsets.data : column->values.data;
    if (field->type == EVT_UTF8) {
        out->array.n_buffers = 3;
        out->buffers[2] = column->values.data;
    }
    if (field->shape == EVT_PER_ROW) return;

    out->item_layout = (struct ArrowSchema){.format = format, .name = "item"};
    out->item_layouts[0] = &out->item_layout;
    out->layout.format = "+l";
    out->layout.n_children = 1;
    out->layout.children = out->item_layouts;

    out->item_buffers[1] = column->values.data;
    out->items = (struct ArrowArray){
        .length = (int64_t)(column->values.size / evt_value_width(field->type)),
        .n_buffers = 2,
        .buffers = out->item_buffers,
    };
    out->item_arrays[0] = &out->items;
    out->array.n_children = 1;
    out->array.children = out->item_arrays;
}

void arrow_view_of(arrow_view *out, const evt_rows *rows, size_t n_columns) {
    memset(out, 0, sizeof *out);
    for (size_t i = 0; i < n_columns; i++) {
        view_column(&out->columns[i], &rows->schema->fields[i], &rows->columns[i], rows->count);
        out->layouts[i] = &out->columns[i].layout;
        out->arrays[i] = &out->columns[i].array;
    }
    out->layout = (struct ArrowSchema){
        .format = "+s",
        .n_children = (int64_t)n_columns,
        .children = out->layouts,
        .release = release_layout,
    };
    out->batch = (struct ArrowArray){
        .length = (int64_t)rows->count,
        .n_buffers = 1,
        .buffers = out->buffers,
        .n_children = (int64_t)n_columns,
        .children = out->arrays,
        .release = release_array,
    };
}
