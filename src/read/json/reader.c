#include "read/json/reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "read/csv/other_text.h"
#include "text/json_fault.h"

#define HEAD_SIZE (4 * EVT_KIB)

/* A token that is cut off by the end of the buffer looks like a fault, at most this many bytes
 * before that end. */
#define CUT_TOKEN_SIZE 16

/* ---- The text that is ahead ---- */

static evtok_status open_text(evt_context *ctx, evt_csv_reader *text, const evt_file *file) {
    return evt_csv_open(ctx, text, file->path, file->codec, file->layout->source->csv.encoding);
}

static evtok_status pad(evt_context *ctx, evt_buffer *text) {
    EVT_TRY(evt_buffer_reserve(ctx, text, 1 + EVT_JSON_PADDING));
    memset((char *)text->data + text->size, 0, 1 + EVT_JSON_PADDING);
    return EVTOK_OK;
}

/* Read until `size` bytes are ahead or the file ends, and pad them for a walk. */
static evtok_status peek(evt_context *ctx, evt_csv_reader *text, size_t size) {
    size_t wanted = size - evt_min(size, text->ahead.size);
    /* Reserve room for the padding too, so that the buffer is not reallocated for it. */
    if (!text->at_end)
        EVT_TRY(evt_buffer_reserve(ctx, &text->ahead,
                                   wanted + EVT_DECODER_SLACK + 2 + EVT_JSON_PADDING));
    EVT_TRY(evt_csv_peek(ctx, text, size));
    return pad(ctx, &text->ahead);
}

/* The same, with an error that names the line if one record fills the memory. */
static evtok_status peek_record(evt_context *ctx, evt_csv_reader *text, size_t size) {
    evtok_status status = peek(ctx, text, size);
    (void)evt_csv_explain_long_line(ctx, status, text, text->line);
    return status;
}

static const char *end_of(const evt_csv_reader *text) {
    return (const char *)text->ahead.data + text->ahead.size;
}

/* Whether a walk stopped so near the end of the buffer that more text could change its result. */
static bool is_unsure(const evt_csv_reader *text, const char *at) {
    return !text->at_end && end_of(text) - at < CUT_TOKEN_SIZE;
}

static const char *skip_blanks(const char *at) {
    return evt_json_skip_blanks(at, EVT_JSON_ACROSS_LINES);
}

/* ---- The start of a file ---- */

/* Inspect the start of a file and set `result`. Returns false if it needs more text to decide. */
typedef bool head_check(const evt_csv_reader *text, void *result);

static evtok_status read_head(evt_context *ctx, evt_csv_reader *text, const evt_file *file,
                              head_check *check, void *result) {
    EVT_TRY(open_text(ctx, text, file));
    for (size_t size = HEAD_SIZE; size <= EVT_MAX_LINE_SIZE; size *= 2) {
        EVT_TRY(peek_record(ctx, text, size));
        if (check(text, result)) break;
    }
    return evt_refuse_other_text(ctx, file->path, (evt_str){text->ahead.data, text->ahead.size});
}

static evtok_status check_head(evt_context *ctx, const evt_file *file, head_check *check,
                               void *result) {
    evt_csv_reader text = {0};
    evtok_status status = read_head(ctx, &text, file, check, result);
    evt_csv_close(&text);
    return status;
}

/* Whether the text starts like JSON. A bracket is not enough, since a CSV header may be
 * `[id],[time]` or `{id}`. */
static bool check_format(const evt_csv_reader *text, void *result) {
    const char *at = skip_blanks(text->ahead.data);
    bool listed = *at == '[';
    if (listed) at = skip_blanks(at + 1);
    bool opens = *at == '{', closes = listed && *at == ']';
    if (opens || closes) at = skip_blanks(at + 1);
    *(bool *)result = opens ? *at == '"' || *at == '}' : closes && at == end_of(text);
    return !is_unsure(text, at);
}

evtok_status evt_json_recognize(evt_context *ctx, const evt_file *file, bool *is_json) {
    return check_head(ctx, file, check_format, is_json);
}

/* JSON Lines is preferred: lines can be split without parsing, and a bad one can be skipped. A file
 * is taken for a sequence of objects only if its first record is indented, or is valid and either
 * spans lines or shares its line with another. */
static bool check_framing(const evt_csv_reader *text, void *result) {
    evt_json_framing *framing = result;
    const char *start = skip_blanks(text->ahead.data);
    *framing = *start == '[' ? EVT_JSON_ARRAY : EVT_JSON_LINES;
    if (*start != '{') return !is_unsure(text, start);
    const char *key = skip_blanks(start + 1);
    if (*key == '"' && memchr(start, '\n', (size_t)(key - start))) {
        *framing = EVT_JSON_SEQUENCE;
        return true;
    }
    evt_json_walk walk = {.blanks = EVT_JSON_ACROSS_LINES};
    const char *end = evt_json_check(&walk, start);
    if (!end) return !is_unsure(text, walk.fault_at);
    const char *next = evt_json_skip_blanks(end, EVT_JSON_IN_LINE);
    if (*next == '{' || memchr(start, '\n', (size_t)(end - start))) *framing = EVT_JSON_SEQUENCE;
    return !is_unsure(text, next);
}

evtok_status evt_json_detect_framing(evt_context *ctx, evt_file *file) {
    return check_head(ctx, file, check_framing, &file->json.framing);
}

/* ---- Finding whole records ---- */

static size_t whole_lines(const evt_csv_reader *text) {
    const char *data = text->ahead.data;
    size_t size = text->ahead.size;
    while (!text->at_end && size > 0 && data[size - 1] != '\n')
        size--;
    return size;
}

/* Accept a bracket or comma of the top-level array, if one is expected here. */
static bool take_separator(evt_json_reader *reader, char c) {
    evt_json_stage stage = reader->stage;
    if (c == '[' && stage == EVT_JSON_BEFORE_ARRAY) {
        reader->stage = EVT_JSON_BEFORE_FIRST;
    } else if (c == ',' && stage == EVT_JSON_AFTER_RECORD) {
        reader->stage = EVT_JSON_BEFORE_RECORD;
    } else if (c == ']' && (stage == EVT_JSON_AFTER_RECORD || stage == EVT_JSON_BEFORE_FIRST)) {
        reader->stage = EVT_JSON_AFTER_ARRAY;
    }
    return reader->stage != stage;
}

/* Returns where the record ends; NULL for a fault, or if the text ahead may not have all of it. */
static const char *take_record(evt_json_reader *reader, evt_json_walk *walk, const char *at) {
    bool listed = reader->file->json.framing == EVT_JSON_ARRAY;
    walk->fault_at = at;
    walk->fault = reader->stage == EVT_JSON_AFTER_RECORD ? EVT_JSON_OPEN_LIST : EVT_JSON_MORE_TEXT;
    if (reader->stage != EVT_JSON_BEFORE_FIRST && reader->stage != EVT_JSON_BEFORE_RECORD)
        return NULL;
    walk->fault = listed ? EVT_JSON_LAST_COMMA : EVT_JSON_NO_OBJECT;
    if (listed ? *at == ']' : *at != '{') return NULL;
    const char *end = evt_json_check(walk, at);
    if (!end) return NULL;
    walk->fault_at = end;
    if (is_unsure(&reader->text, end)) return NULL;
    if (listed) reader->stage = EVT_JSON_AFTER_RECORD;
    reader->number++;
    return end;
}

static evtok_status refuse_record(evt_context *ctx, const evt_json_reader *reader,
                                  const evt_json_walk *walk) {
    const evt_csv_reader *text = &reader->text;
    evt_str ahead = {text->ahead.data, text->ahead.size};
    evt_str passed = {ahead.data, (size_t)(walk->fault_at - ahead.data)};
    evt_place place;
    (void)snprintf(place.text, sizeof place.text, "'%.470s', line %" PRId64, text->path,
                   text->line + evt_count_lines(passed, '\n'));
    return evt_json_refuse(ctx, walk, ahead, place.text, EVT_JSON_SOURCE_FILE);
}

/* Find the whole records of a file that is not JSON Lines. They must be validated here, serially,
 * because after a fault nothing says where the next one starts. The top-level array's brackets and
 * commas are overwritten with blanks. */
static evtok_status whole_records(evt_context *ctx, evt_json_reader *reader, size_t *whole) {
    char *data = reader->text.ahead.data;
    evt_json_walk walk = {.blanks = EVT_JSON_ACROSS_LINES};
    for (const char *at = data; at;) {
        *whole = (size_t)(skip_blanks(at) - data);
        at = data + *whole;
        if (take_separator(reader, *at)) {
            data[*whole] = ' ';
        } else {
            at = take_record(reader, &walk, at);
        }
    }
    if (*whole > 0 || is_unsure(&reader->text, walk.fault_at)) return EVTOK_OK;
    bool closed =
        reader->file->json.framing != EVT_JSON_ARRAY || reader->stage == EVT_JSON_AFTER_ARRAY;
    return closed && reader->text.ahead.size == 0 ? EVTOK_OK : refuse_record(ctx, reader, &walk);
}

/* Read until the text ahead starts with at least one whole record, or the file ends. */
static evtok_status find_whole(evt_context *ctx, evt_json_reader *reader, size_t size,
                               size_t *whole) {
    evt_csv_reader *text = &reader->text;
    for (;; size = evt_min(2 * text->ahead.size, EVT_MAX_LINE_SIZE)) {
        EVT_TRY(peek_record(ctx, text, size));
        if (reader->file->json.framing == EVT_JSON_LINES) {
            *whole = whole_lines(text);
        } else {
            EVT_TRY(whole_records(ctx, reader, whole));
        }
        if (*whole > 0 || text->at_end) return EVTOK_OK;
        if (text->ahead.size < EVT_MAX_LINE_SIZE) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "'%s', line %" PRId64 ": a record is longer than %s; write each event as "
                        "an object of its own, on a line or in one array",
                        text->path, text->line, evt_size(EVT_MAX_LINE_SIZE).text);
    }
}

/* ---- The reader ---- */

evtok_status evt_json_reader_open(evt_context *ctx, evt_json_reader *reader, const evt_file *file) {
    bool listed = file->json.framing == EVT_JSON_ARRAY;
    *reader = (evt_json_reader){.file = file,
                                .stage = listed ? EVT_JSON_BEFORE_ARRAY : EVT_JSON_BEFORE_RECORD,
                                .number = 1};
    const evt_name *names = file->nested ? file->json.roots : file->layout->inputs;
    size_t count = file->nested ? file->json.n_roots : file->layout->n_inputs;
    EVT_TRY(evt_json_paths_make(ctx, &reader->paths, names, count));
    return open_text(ctx, &reader->text, file);
}

evtok_status evt_json_next_piece(evt_context *ctx, evt_json_reader *reader, size_t size,
                                 evt_buffer *text, evt_json_scanner *scanner) {
    scanner->paths = &reader->paths;
    scanner->by_line = reader->file->json.framing == EVT_JSON_LINES;
    scanner->number = scanner->by_line ? reader->text.line : reader->number;
    size_t whole = 0;
    EVT_TRY(find_whole(ctx, reader, size, &whole));
    EVT_TRY(evt_csv_hand_over(ctx, &reader->text, whole, text));
    reader->text.line += evt_count_lines((evt_str){text->data, whole}, '\n');
    if (whole > 0) EVT_TRY(evt_buffer_append(ctx, text, "\n", 1));
    EVT_TRY(pad(ctx, text));
    scanner->at = text->data;
    scanner->end = scanner->at + text->size;
    return EVTOK_OK;
}

void evt_json_reader_close(evt_json_reader *reader) {
    evt_json_paths_free(&reader->paths);
    evt_csv_close(&reader->text);
}
