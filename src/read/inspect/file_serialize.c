#include "read/inspect/file_serialize.h"

/* A pointer that arrives is good for one thing: to say whether there was anything at it. */

void evt_inspected_save_name(evt_serializer *out, const evt_file *file) {
    evt_serialize(out, file, sizeof *file);
    evt_serialize_number(out, file->layout->index);
    if (file->snapshot) evt_serialize_str(out, evt_str_of(file->snapshot));
    evt_serialize_str(out, evt_str_of(file->path));
}

evtok_status evt_inspected_take_name(evt_context *ctx, evt_file *file, const evt_layouts *layouts,
                                     evt_arena *arena, evt_deserializer *in) {
    uint64_t source;
    EVT_TRY(evt_deserialize(ctx, in, file, sizeof *file));
    EVT_TRY(evt_deserialize_number(ctx, in, &source));
    if (source >= layouts->spec->n_sources || file->given) return evt_deserializer_refuse(ctx, in);
    file->layout = &layouts->sources[source];
    if (file->snapshot) EVT_TRY(evt_deserialize_name(ctx, in, arena, &file->snapshot));
    return evt_deserialize_name(ctx, in, arena, &file->path);
}

void evt_inspected_save(evt_serializer *out, const evt_file *file) {
    const evt_layout *layout = file->layout;
    evt_inspected_save_name(out, file);
    evt_serialize(out, file->inputs, layout->n_inputs * sizeof *file->inputs);
    for (const evt_input_binding *input = file->inputs; input < file->inputs + layout->n_inputs;
         input++) {
        if (input->path) evt_serialize_str(out, evt_str_of(input->path));
        if (input->value.data) evt_serialize_str(out, input->value);
        if (input->inner.data) evt_serialize_str(out, input->inner);
        if (input->json_list)
            evt_serialize_number(out, (uint64_t)(input->json_list - layout->source->lists));
    }
    for (size_t i = 0; i < file->json.n_roots; i++)
        evt_serialize_str(out, evt_str_of(file->json.roots[i].name));
    evt_serialize(out, file->column_formats, layout->n_uses * sizeof *file->column_formats);
    for (size_t use = 0; use < layout->n_uses; use++) {
        const char *pattern = file->column_formats[use].time_format.pattern;
        if (pattern) evt_serialize_str(out, evt_str_of(pattern));
    }
    if (file->group_rows)
        evt_serialize(out, file->group_rows, (size_t)file->n_groups * sizeof *file->group_rows);
}

static evtok_status take_inputs(evt_context *ctx, evt_file *file, evt_arena *arena,
                                evt_deserializer *in) {
    size_t count = file->layout->n_inputs;
    file->inputs = evt_arena_alloc(ctx, arena, count, sizeof *file->inputs);
    if (!file->inputs) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_deserialize(ctx, in, file->inputs, count * sizeof *file->inputs));
    for (evt_input_binding *input = file->inputs; input < file->inputs + count; input++) {
        if (input->path) EVT_TRY(evt_deserialize_name(ctx, in, arena, &input->path));
        if (input->value.data) EVT_TRY(evt_deserialize_name(ctx, in, arena, &input->value.data));
        if (input->inner.data) EVT_TRY(evt_deserialize_name(ctx, in, arena, &input->inner.data));
        if (!input->json_list) continue;
        uint64_t list;
        EVT_TRY(evt_deserialize_number(ctx, in, &list));
        if (list >= file->layout->source->n_lists) return evt_deserializer_refuse(ctx, in);
        input->json_list = &file->layout->source->lists[list];
    }
    return EVTOK_OK;
}

static evtok_status take_roots(evt_context *ctx, evt_file *file, evt_arena *arena,
                               evt_deserializer *in) {
    if (!file->json.roots) return EVTOK_OK;
    evt_name *roots = evt_arena_alloc(ctx, arena, file->json.n_roots, sizeof *roots);
    file->json.roots = roots;
    for (size_t i = 0; roots && i < file->json.n_roots; i++)
        EVT_TRY(evt_deserialize_name(ctx, in, arena, &roots[i].name));
    return roots ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* The probes have done their work. The read asks only whether a number's format was inferred. */
static evtok_status take_formats(evt_context *ctx, evt_file *file, evt_arena *arena,
                                 evt_deserializer *in) {
    size_t count = file->layout->n_uses;
    evt_column_format *formats = evt_arena_alloc(ctx, arena, count, sizeof *formats);
    evt_number_probe *spent = evt_arena_alloc(ctx, arena, 1, sizeof *spent);
    if (!formats || !spent) return EVTOK_NO_MEMORY;
    file->column_formats = formats;
    EVT_TRY(evt_deserialize(ctx, in, formats, count * sizeof *formats));
    for (evt_column_format *format = formats; format < formats + count; format++) {
        format->time_probe = NULL;
        if (format->number_probe) format->number_probe = spent;
        if (format->time_format.pattern)
            EVT_TRY(evt_deserialize_name(ctx, in, arena, &format->time_format.pattern));
    }
    return EVTOK_OK;
}

evtok_status evt_inspected_take(evt_context *ctx, evt_file *file, const evt_layouts *layouts,
                                const evt_layout *table, evt_arena *arena, evt_deserializer *in) {
    EVT_TRY(evt_inspected_take_name(ctx, file, layouts, arena, in));
    if (table) file->layout = table;
    EVT_TRY(take_inputs(ctx, file, arena, in));
    EVT_TRY(take_roots(ctx, file, arena, in));
    EVT_TRY(take_formats(ctx, file, arena, in));
    if (!file->group_rows) return EVTOK_OK;
    size_t count = (size_t)file->n_groups;
    file->group_rows = evt_arena_alloc(ctx, arena, count, sizeof *file->group_rows);
    if (!file->group_rows) return EVTOK_NO_MEMORY;
    return evt_deserialize(ctx, in, file->group_rows, count * sizeof *file->group_rows);
}
