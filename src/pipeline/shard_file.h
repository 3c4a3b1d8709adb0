/* Row groups, and the files that they are appended to: what the sinks that write files share. */
#ifndef EVT_PIPELINE_SHARD_FILE_H
#define EVT_PIPELINE_SHARD_FILE_H

#include "dataset/shard_writer.h"
#include "pipeline/sink.h"

/* An open file's buffer, and what a backend's compressor holds. */
#define EVT_WRITER_SIZE EVT_MIB

/* Zeroed at first. It keeps its memory from one use to the next. */
typedef struct {
    evt_encoded encoded;
    evt_packed *packed;
    evt_group_entry entry;
} evt_row_group;

/* Count the rows in the result, and pack them. There is at least one. This is the costly half of
 * writing, and needs no file. */
evtok_status evt_row_group_pack(evt_context *ctx, evt_row_group *group, evt_encode_result *result,
                                evt_destination destination);
void evt_row_group_free(evt_row_group *group);

/* Zeroed means closed. */
typedef struct {
    evt_shard_writer *writer;
    evt_shard_entry entry;
    evt_buffer groups; /* evt_group_entry[] */
    evt_arena names;
} evt_shard_file;

/* `name` is within `folder`, and lives as long as the file. NULL means EVTOK_NO_MEMORY. */
evtok_status evt_shard_file_create(evt_context *ctx, evt_shard_file *file, const char *folder,
                                   const char *name, evtok_table_format format,
                                   const evt_schema *schema);

/* The same for the result's rows, with the destination in the file's entry. */
evtok_status evt_shard_file_open(evt_context *ctx, evt_shard_file *file,
                                 const evt_encode_result *result, const char *folder,
                                 const char *name, evt_destination destination);
evtok_status evt_shard_file_append(evt_context *ctx, evt_shard_file *file,
                                   const evt_row_group *group);

/* Write its end, and complete its entry. */
evtok_status evt_shard_file_finish(evt_context *ctx, evt_shard_file *file);

/* If it is open: finish it, and list it in the result. */
evtok_status evt_shard_file_close(evt_context *ctx, evt_shard_file *file,
                                  evt_encode_result *result);
void evt_shard_file_free(evt_shard_file *file);

#endif
