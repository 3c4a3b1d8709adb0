#include "read/inspect/handover.h"

#include "read/plan/origin.h"
#include "read/shape/join.h"

void evt_file_set_save(evt_serializer *out, const evt_file_set *file_set) {
    evt_serialize_number(out, file_set->id_type);
    evt_serialize_number(out, file_set->n_files);
    const evt_table_files *tables = file_set->tables.data;
    for (size_t i = 0; i < EVT_N_ITEMS(file_set->tables); i++) {
        evt_serialize_number(out, EVT_N_ITEMS(tables[i].files));
        for (size_t j = 0; j < EVT_N_ITEMS(tables[i].files); j++)
            evt_inspected_save(out, tables[i].files.data + j);
    }
}

static evtok_status take_table(evt_context *ctx, evt_file_set *file_set, evt_layouts *layouts,
                               evt_join *join, const evt_handover *handover) {
    bool needed = join == &layouts->splits ? handover->splits : handover->lookups;
    needed |= join == &layouts->parents;
    uint64_t count;
    EVT_TRY(evt_deserialize_number(ctx, handover->in, &count));
    if (count == 0 || !needed) join->lookup = NULL;
    for (evt_file file; count > 0; count--) {
        EVT_TRY(
            evt_inspected_take(ctx, &file, layouts, join->table, file_set->arenas, handover->in));
        if (!needed) continue;
        EVT_TRY(evt_watch_add(ctx, file_set->watch, file.path, file.size));
        EVT_TRY(evt_join_load(ctx, join, &file));
    }
    return EVTOK_OK;
}

evtok_status evt_file_set_take(evt_context *ctx, evt_file_set *file_set, evt_layouts *layouts,
                               const evt_handover *handover) {
    file_set->arenas = evt_alloc_zeroed(ctx, 1, sizeof *file_set->arenas);
    if (!file_set->arenas) return EVTOK_NO_MEMORY;
    file_set->n_arenas = 1;
    EVT_TRY(evt_watch_new(ctx, &file_set->watch, 1));
    uint64_t id_type, n_files;
    EVT_TRY(evt_deserialize_number(ctx, handover->in, &id_type));
    file_set->id_type = (evt_id_type)id_type;
    EVT_TRY(evt_deserialize_number(ctx, handover->in, &n_files));
    if (n_files > EVT_MAX_FILES) return evt_deserializer_refuse(ctx, handover->in);
    evt_plan_origins(layouts, n_files);
    EVT_TRY(evt_file_set_list_tables(ctx, file_set, layouts));
    for (size_t i = 0; i < EVT_N_ITEMS(file_set->tables); i++)
        EVT_TRY(take_table(ctx, file_set, layouts, file_set->tables.data[i].join, handover));
    return EVTOK_OK;
}

evtok_status evt_file_set_take_files(evt_context *ctx, evt_file_set *file_set,
                                     const evt_layouts *layouts, size_t count,
                                     evt_deserializer *in) {
    file_set->files = evt_alloc(ctx, count, sizeof *file_set->files);
    if (!file_set->files) return EVTOK_NO_MEMORY;
    for (; file_set->n_files < count; file_set->n_files++) {
        evt_file *file = &file_set->files[file_set->n_files];
        EVT_TRY(evt_inspected_take(ctx, file, layouts, NULL, file_set->arenas, in));
        evtok_status status = evt_watch_add(ctx, file_set->watch, file->path, file->size);
        if (status != EVTOK_IO) {
            EVT_TRY(status);
            continue;
        }
        return EVT_FAIL(ctx, status, "%s; every machine must have the sources under the same paths",
                        ctx->error.message);
    }
    return EVTOK_OK;
}
