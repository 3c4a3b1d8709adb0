/* Reading a delimited file as pieces of whole records, which different threads can then scan. */
#ifndef EVT_READ_CSV_READER_H
#define EVT_READ_CSV_READER_H

#include "read/csv/scan.h"
#include "store/decoder.h"

#define EVT_MAX_LINE_SIZE (64 * EVT_MIB)

typedef struct {
    const char *path;
    evt_dialect dialect; /* Set before the first piece is taken. */
    evt_decoder decoder;
    evt_buffer ahead; /* Read, but not yet handed out. */
    bool at_end;
    int64_t line; /* The line number at which `ahead` starts. */
} evt_csv_reader;

/* `encoding` may be NULL. Close the reader also after a failure. */
evtok_status evt_csv_open(evt_context *ctx, evt_csv_reader *reader, const char *path,
                          evtok_codec codec, const char *encoding);

/* Some whole records of an uncompressed file. */
typedef struct {
    int64_t offset, size;
    int64_t line; /* Of the first. */
} evt_text_span;

/* Have an open reader give just those. */
evtok_status evt_csv_seek(evt_context *ctx, evt_csv_reader *reader, const evt_text_span *span);

/* Read until `ahead` has `size` bytes, or the file ends. */
evtok_status evt_csv_peek(evt_context *ctx, evt_csv_reader *reader, size_t size);

/* Return `status`, the result of a peek for the end of `line`. If it failed because that one line
 * filled much of the memory cap, replace the message with one that names the line. */
evtok_status evt_csv_explain_long_line(evt_context *ctx, evtok_status status,
                                       const evt_csv_reader *reader, int64_t line);

/* Drop the first `size` bytes of `ahead`. */
void evt_csv_skip(evt_csv_reader *reader, size_t size);

/* Move the first `size` bytes of `ahead` into `text`, replacing its contents. The caller must add
 * their lines to `line`. */
evtok_status evt_csv_hand_over(evt_context *ctx, evt_csv_reader *reader, size_t size,
                               evt_buffer *text);

/* Replace the contents of `text` by about `size` bytes of records, and aim `scanner` at them.
 * At the end of the file `text` is empty. */
evtok_status evt_csv_next_piece(evt_context *ctx, evt_csv_reader *reader, size_t size,
                                evt_buffer *text, evt_csv_scanner *scanner);

void evt_csv_close(evt_csv_reader *reader);

/* Fail if the text that is left to scan had bytes that are invalid in the file's encoding. */
evtok_status evt_csv_check_encoding(evt_context *ctx, const evt_csv_scanner *scanner,
                                    const char *path);

#endif
