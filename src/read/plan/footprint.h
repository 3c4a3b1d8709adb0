/* Estimating the memory that reading a file takes. Most of it is the backend's, which evtok's
 * allocator does not see. */
#ifndef EVT_READ_PLAN_FOOTPRINT_H
#define EVT_READ_PLAN_FOOTPRINT_H

#include "read/plan/file.h"

/* Set `row_size` and `reader_size`. `table` is the open file unless it is text. */
void evt_estimate_footprint(evt_file *file, const evtok_table *table);

/* The backend's memory for one column of the open file. */
size_t evt_column_reader_size(const evt_file *file, const evtok_table *table, int32_t column);

/* Whether the file has so many columns that they are read a band at a time, and the backend's
 * memory for a band. */
bool evt_needs_bands(const evt_context *ctx, const evt_file *file);
size_t evt_band_size(const evt_context *ctx);

/* The backend's memory while one worker reads the file, in bands if need be. */
size_t evt_backend_size(const evt_context *ctx, const evt_file *file);

/* The memory that one worker takes from evtok's allocator to convert the file's pieces. */
size_t evt_converting_size(const evt_context *ctx, const evt_file *file, size_t piece_size);

/* Refuse the file by name if the cap does not leave the `size` bytes that reading it takes. */
evtok_status evt_check_room_to_read(evt_context *ctx, const evt_file *file, size_t size);

#endif
