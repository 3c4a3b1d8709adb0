#include "read/csv/reader.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "text/builder.h"

evtok_status evt_csv_open(evt_context *ctx, evt_csv_reader *reader, const char *path,
                          evtok_codec codec, const char *encoding) {
    *reader = (evt_csv_reader){.path = path, .line = 1};
    return evt_decoder_open(ctx, &reader->decoder, path, codec, encoding);
}

evtok_status evt_csv_seek(evt_context *ctx, evt_csv_reader *reader, const evt_text_span *span) {
    reader->ahead.size = 0;
    reader->at_end = false;
    reader->line = span->line;
    return evt_decoder_seek(ctx, &reader->decoder, span->offset, span->size);
}

static evt_str ahead_of(const evt_csv_reader *reader) {
    return (evt_str){reader->ahead.data, reader->ahead.size};
}

evtok_status evt_csv_peek(evt_context *ctx, evt_csv_reader *reader, size_t size) {
    evt_buffer *ahead = &reader->ahead;
    if (reader->at_end || ahead->size >= size) return EVTOK_OK;
    size_t wanted = size - ahead->size;
    EVT_TRY(evt_buffer_reserve(ctx, ahead, wanted + EVT_DECODER_SLACK + 1 + EVT_CSV_PADDING));
    EVT_TRY(evt_decoder_read(ctx, &reader->decoder, ahead, wanted));
    reader->at_end = ahead->size < size;
    return EVTOK_OK;
}

evtok_status evt_csv_explain_long_line(evt_context *ctx, evtok_status status,
                                       const evt_csv_reader *reader, int64_t line) {
    bool capped = status == EVTOK_NO_MEMORY && ctx->memory && ctx->memory->cap > 0;
    if (!capped || reader->ahead.size < ctx->memory->cap / 16) return status;
    return EVT_FAIL(ctx, status,
                    "'%s', line %" PRId64 ": a row of over %s is too long for the memory cap of "
                    "%s; if no quote or bracket is left open, raise --memory",
                    reader->path, line, evt_size(reader->ahead.size).text,
                    evt_size(ctx->memory->cap).text);
}

void evt_csv_skip(evt_csv_reader *reader, size_t size) {
    size = evt_min(size, reader->ahead.size);
    if (size == 0) return;
    char *data = reader->ahead.data;
    reader->line += evt_count_lines((evt_str){data, size}, reader->dialect.newline);
    reader->ahead.size -= size;
    memmove(data, data + size, reader->ahead.size);
}

/* Read until `ahead` starts with at least one whole record, or the file ends. */
static evtok_status find_whole_records(evt_context *ctx, evt_csv_reader *reader, size_t size,
                                       size_t *whole) {
    for (;; size = 2 * reader->ahead.size) {
        EVT_TRY(
            evt_csv_explain_long_line(ctx, evt_csv_peek(ctx, reader, size), reader, reader->line));
        *whole = reader->at_end ? reader->ahead.size
                                : evt_csv_whole_size(reader->dialect, ahead_of(reader));
        if (*whole > 0 || reader->at_end) return EVTOK_OK;
        if (reader->ahead.size < EVT_MAX_LINE_SIZE) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "'%s', line %" PRId64 ": a row is longer than %s; is a quote left open?",
                        reader->path, reader->line, evt_size(EVT_MAX_LINE_SIZE).text);
    }
}

/* End the text as the scanner needs: in a newline, with padding after it. */
static evtok_status close_text(evt_context *ctx, evt_buffer *text, char newline) {
    EVT_TRY(evt_buffer_reserve(ctx, text, 1 + EVT_CSV_PADDING));
    char *data = text->data;
    if (text->size > 0 && data[text->size - 1] != newline) data[text->size++] = newline;
    memset(data + text->size, 0, EVT_CSV_PADDING);
    return EVTOK_OK;
}

evtok_status evt_csv_hand_over(evt_context *ctx, evt_csv_reader *reader, size_t size,
                               evt_buffer *text) {
    /* Swap the two buffers, so that only the unfinished last record has to be copied. */
    evt_buffer full = reader->ahead;
    reader->ahead = *text;
    reader->ahead.size = 0;
    *text = full;
    text->size = size;
    if (full.size == size) return EVTOK_OK;
    return evt_buffer_append(ctx, &reader->ahead, (const char *)full.data + size, full.size - size);
}

evtok_status evt_csv_next_piece(evt_context *ctx, evt_csv_reader *reader, size_t size,
                                evt_buffer *text, evt_csv_scanner *scanner) {
    size_t whole;
    EVT_TRY(find_whole_records(ctx, reader, size, &whole));
    EVT_TRY(evt_csv_hand_over(ctx, reader, whole, text));
    EVT_TRY(close_text(ctx, text, reader->dialect.newline));

    char *start = text->data;
    *scanner = (evt_csv_scanner){reader->dialect, start, start + text->size, reader->line,
                                 reader->decoder.encoding};
    reader->line += evt_count_lines((evt_str){start, text->size}, reader->dialect.newline);
    return EVTOK_OK;
}

void evt_csv_close(evt_csv_reader *reader) {
    evt_decoder_close(&reader->decoder);
    evt_buffer_free(&reader->ahead);
}

evtok_status evt_csv_check_encoding(evt_context *ctx, const evt_csv_scanner *scanner,
                                    const char *path) {
    evt_str text = {scanner->at, (size_t)(scanner->end - scanner->at)};
    size_t valid = evt_utf8_valid_size(text);
    if (valid == text.size) return EVTOK_OK;
    int64_t line =
        scanner->line + evt_count_lines((evt_str){text.data, valid}, scanner->dialect.newline);
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "'%s', line %" PRId64
                    ": the text is not valid %s; save the file as UTF-8, or name its "
                    "encoding, as in `csv: {encoding: windows-1252}` or `init --encoding`",
                    path, line, scanner->encoding);
}
