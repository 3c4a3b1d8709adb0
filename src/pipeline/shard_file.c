#include "pipeline/shard_file.h"

#include "store/object_store.h"

evtok_status evt_row_group_pack(evt_context *ctx, evt_row_group *group, evt_encode_result *result,
                                evt_destination destination) {
    const evtok_spec *spec = result->inputs->spec;
    const evt_rows *rows = &group->encoded.rows;
    const evt_rows *histories = spec->output.long_layout ? &group->encoded.heads : rows;
    evt_group_entry_of(&group->entry, histories);
    if (!spec->output.long_layout)
        group->entry.peaks = evt_peaks_rounded(evt_peaks_of(result->tokenizer, rows));
    evt_result_add_histories(result, destination, histories);
    evt_unseen_tokens_add(&result->unseen, destination.split, rows);
    if (!spec->output.long_layout) EVT_TRY(evt_result_add_patterns(ctx, result, rows));
    if (!group->packed) EVT_TRY(evt_packed_new(ctx, &group->packed, spec->output.format));
    return evt_packed_fill(ctx, group->packed, rows);
}

void evt_row_group_free(evt_row_group *group) {
    evt_encoded_free(&group->encoded);
    evt_packed_free(group->packed);
    group->packed = NULL;
}

evtok_status evt_shard_file_create(evt_context *ctx, evt_shard_file *file, const char *folder,
                                   const char *name, evtok_table_format format,
                                   const evt_schema *schema) {
    const char *path = name ? evt_place_shard(ctx, &file->names, folder, &name) : NULL;
    if (!path) return EVTOK_NO_MEMORY;
    file->entry = (evt_shard_entry){.path = name, .view = EVT_DEFAULT_VIEW};
    return evt_shard_writer_open(ctx, &file->writer, path, format, schema);
}

evtok_status evt_shard_file_open(evt_context *ctx, evt_shard_file *file,
                                 const evt_encode_result *result, const char *folder,
                                 const char *name, evt_destination destination) {
    const evtok_spec *spec = result->inputs->spec;
    EVT_TRY(evt_shard_file_create(ctx, file, folder, name, spec->output.format, &result->schema));
    file->entry.split = destination.split;
    if (!destination.run.data) return EVTOK_OK;
    file->entry.view = spec->views[destination.view].name;
    file->entry.view_index = destination.view;
    file->entry.run = evt_arena_copy(ctx, &file->names, destination.run);
    return file->entry.run ? EVTOK_OK : EVTOK_NO_MEMORY;
}

evtok_status evt_shard_file_append(evt_context *ctx, evt_shard_file *file,
                                   const evt_row_group *group) {
    evt_group_entry entry = group->entry;
    EVT_TRY(evt_shard_writer_append(ctx, file->writer, group->packed, &entry));
    return evt_buffer_append(ctx, &file->groups, &entry, sizeof entry);
}

evtok_status evt_shard_file_finish(evt_context *ctx, evt_shard_file *file) {
    evt_shard_entry *entry = &file->entry;
    entry->groups = file->groups.data;
    entry->n_groups = file->groups.size / sizeof *entry->groups;
    return evt_shard_writer_finish(ctx, file->writer, &entry->size, &entry->checksum);
}

evtok_status evt_shard_file_close(evt_context *ctx, evt_shard_file *file,
                                  evt_encode_result *result) {
    if (!file->writer) return EVTOK_OK;
    EVT_TRY(evt_shard_file_finish(ctx, file));
    EVT_TRY(evt_result_add_shard(ctx, result, file->entry));
    evt_shard_file_free(file);
    return EVTOK_OK;
}

void evt_shard_file_free(evt_shard_file *file) {
    evt_shard_writer_free(file->writer);
    evt_buffer_free(&file->groups);
    evt_arena_free(&file->names);
    *file = (evt_shard_file){0};
}
