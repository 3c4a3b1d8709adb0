/* Calls to the backend for tables and compression: checked, and with the path in each error. */
#ifndef EVT_STORE_BACKEND_H
#define EVT_STORE_BACKEND_H

#include "base/buffer.h"
#include "base/str.h"
#include "store/callbacks.h"

/* A file's bytes, unpacked. A read gives 0 bytes only at the end. */
evtok_status evt_backend_open_input(evt_context *ctx, void **input, const char *path,
                                    evtok_codec codec);
evtok_status evt_backend_read_input(evt_context *ctx, void *input, const char *path, void *buffer,
                                    size_t size, size_t *got);
evtok_status evt_backend_seek_input(evt_context *ctx, void *input, const char *path,
                                    int64_t offset);
void evt_backend_close_input(const evtok_backend *backend, void *input);

/* After a failure `table` is zeroed; closing a zeroed table does nothing. */
evtok_status evt_backend_open_table(evt_context *ctx, evtok_table *table, const char *path,
                                    evtok_table_format format);
evtok_status evt_backend_open_lake_file(evt_context *ctx, evtok_table *table, const char *path,
                                        const char *snapshot);
evtok_status evt_backend_open_parquet_bytes(evt_context *ctx, evtok_table *table, const char *path,
                                            const void *data, size_t size);
evtok_status evt_backend_read_table(evt_context *ctx, struct ArrowArrayStream *stream,
                                    const evtok_table *table, const char *path,
                                    const evtok_table_request *request);
void evt_backend_close_table(const evt_context *ctx, evtok_table *table);

/* Append one Zstandard frame to `out`. */
evtok_status evt_backend_compress(evt_context *ctx, evt_buffer *out, const void *data, size_t size);

/* Replace the contents of `out` with what a frame holds. The backend has the callback. */
evtok_status evt_backend_decompress(evt_context *ctx, evt_buffer *out, size_t size, evt_str frame);

#endif
