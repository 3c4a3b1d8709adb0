/* Reading and writing files: plain local ones directly, the rest through the backend.
 * Every error names the path. A file that does not exist is EVTOK_NOT_FOUND. */
#ifndef EVT_STORE_FILE_H
#define EVT_STORE_FILE_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/str.h"
#include "store/nonce.h"
#include "store/stat.h"

/* The one spelling of an existing file's path: its folder is absolute, with no link in it. */
evtok_status evt_file_canonical(evt_context *ctx, const char **out, evt_arena *arena,
                                const char *path);

/* The same for an existing folder. */
evtok_status evt_folder_canonical(evt_context *ctx, const char **out, evt_arena *arena,
                                  const char *path);

typedef struct evt_input evt_input;

/* `path` must outlive the input. */
evtok_status evt_input_open(evt_context *ctx, evt_input **out, const char *path, evtok_codec codec);

/* Fills the buffer unless the file ends first. */
evtok_status evt_input_read(evt_context *ctx, evt_input *input, void *buffer, size_t size,
                            size_t *got);

/* For an input with no codec. */
evtok_status evt_input_seek(evt_context *ctx, evt_input *input, int64_t offset);
void evt_input_close(evt_input *input);

typedef struct evt_output evt_output;

/* The most that an output at or below `path` counts against the memory cap for its upload. It is 0
 * for a local path. Whoever decides how many outputs are open at once must leave this for each. */
size_t evt_output_allowance(const char *path);

/* Create a file, and the folders above it. The output copies `path`, and buffers small writes. */
evtok_status evt_output_open(evt_context *ctx, evt_output **out, const char *path);

/* A file that goes when the build ends needs no checksum, and may never have to reach the disk. */
void evt_output_mark_temporary(evt_output *output);
evtok_status evt_output_write(evt_context *ctx, evt_output *output, const void *data, size_t size);

/* Write all that the file at `from` holds. */
evtok_status evt_output_pour(evt_context *ctx, evt_output *output, const char *from);

/* Bytes written so far. */
int64_t evt_output_size(const evt_output *output);

/* The XXH64 of the bytes that were written since the last call, or else since the start. */
uint64_t evt_output_checksum(evt_output *output);

/* Flush and close. The data is on its way to the disk; a commit waits for it. */
evtok_status evt_output_finish(evt_context *ctx, evt_output *output);

/* Finished or not. */
void evt_output_free(evt_output *output);

/* Append the whole file to `out`. */
evtok_status evt_file_read(evt_context *ctx, evt_buffer *out, const char *path);

/* The same, but it stops after `most` bytes. */
evtok_status evt_file_read_start(evt_context *ctx, evt_buffer *out, const char *path, size_t most);

/* Whether a span of the file can be read without all that comes before it. */
bool evt_file_can_seek(const evt_context *ctx, const char *path);

/* The XXH64 of some spans of a file, end to end. `spans` has the start and the end of each, rising.
 */
evtok_status evt_file_hash(evt_context *ctx, uint64_t *out, const char *path, const int64_t *spans,
                           size_t n_spans);

/* Create or replace a file in one step, durably. */
evtok_status evt_file_replace(evt_context *ctx, const char *path, evt_str contents);

/* Within one disk or object store. The folders above `to` are created. */
evtok_status evt_file_move(evt_context *ctx, const char *from, const char *to);

/* Give a local file a second name, or where the file system cannot, a copy. The folders above `to`
 * are created. */
evtok_status evt_file_link(evt_context *ctx, const char *from, const char *to);

/* evt_file_move() for a file in an object store whose size is known, which saves a request. */
evtok_status evt_object_move(evt_context *ctx, const evt_file_info *file, const char *to);

/* With all that is below it. That nothing is there is no failure. */
evtok_status evt_folder_remove(evt_context *ctx, const char *path);

#endif
