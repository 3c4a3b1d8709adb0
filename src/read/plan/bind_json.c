#include "read/plan/bind_json.h"

#include "text/subscript.h"

bool evt_bind_in_json_list(evt_file *file, size_t input) {
    const evt_exploded *list = evt_list_around(file->layout, input);
    const evt_input_binding *outer =
        list ? &file->inputs[evt_list_input(file->layout, list)] : NULL;
    if (!outer || !outer->inner.data) return false;
    evt_input_binding *out = &file->inputs[input];
    *out = (evt_input_binding){
        .column = outer->column,
        .path = outer->path,
        .type = outer->type,
        .seen = out->seen,
        .inner = evt_str_of(file->layout->inputs[input].name + strlen(list->name.name)),
        .json_list = list};
    return true;
}

/* Where the first pick by key starts, or else the name's size. */
static size_t plain_size(evt_str name) {
    for (size_t at = 1; at < name.size; at++) {
        evt_subscript subscript;
        evt_str rest = {name.data + at, name.size - at};
        if (evt_take_subscript(&subscript, &rest) && subscript.kind == EVT_BY_KEY) return at;
    }
    return name.size;
}

static evtok_status bind_root(evt_context *ctx, evt_file *file, evt_name *roots, size_t input,
                              evt_arena *arena) {
    evt_input_binding *out = &file->inputs[input];
    evt_str name = evt_str_of(file->layout->inputs[input].name);
    size_t size = plain_size(name), root = 0;
    while (root < file->json.n_roots && !evt_str_is((evt_str){name.data, size}, roots[root].name))
        root++;
    if (root == file->json.n_roots) {
        roots[file->json.n_roots++].name =
            size == name.size ? name.data : evt_arena_copy(ctx, arena, (evt_str){name.data, size});
        if (!roots[root].name) return EVTOK_NO_MEMORY;
    }
    *out = (evt_input_binding){
        .column = (int32_t)root, .path = "", .type = {.kind = EVT_KIND_TEXT}, .seen = out->seen};
    if (size < name.size || evt_is_list_input(file->layout, input))
        out->inner = (evt_str){name.data + size, name.size - size};
    file->nested |= out->inner.data != NULL;
    return EVTOK_OK;
}

evtok_status evt_divide_json_paths(evt_context *ctx, evt_file *file, evt_arena *arena) {
    const evt_layout *layout = file->layout;
    evt_name *roots = evt_arena_alloc(ctx, arena, layout->n_inputs, sizeof *roots);
    if (!roots) return EVTOK_NO_MEMORY;
    file->json.roots = roots;
    file->json.n_roots = 0;
    file->nested = false;
    for (size_t i = 0; i < layout->n_inputs; i++) {
        size_t input = evt_input_to_bind(layout, i);
        if (!evt_bind_in_json_list(file, input)) EVT_TRY(bind_root(ctx, file, roots, input, arena));
    }
    return EVTOK_OK;
}
