#include "read/inspect/survey.h"

#include "read/csv/header.h"
#include "read/json/reader.h"

/* Reads start small, so that a cut lies near the start of its stretch. */
#define FIRST_READ (4 * EVT_KIB)
#define LARGEST_READ EVT_MIB
#define LONGEST_LINE (8 * EVT_MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    const evt_file *file;
    evt_survey *survey;
    char newline;
    int64_t end; /* The stretch ends with the first line break at or after this. */

    evt_input *input;
    evt_buffer text; /* A quote, and then what has been read and not yet surveyed. */
    int64_t offset;  /* Of that in the file. */
    size_t read_size;
    bool at_end;
} surveyor;

bool evt_can_survey(const evt_file *file) {
    if (!evt_file_is_text(file) || file->codec != EVTOK_CODEC_NONE) return false;
    return !evt_file_is_json(file) || file->json.framing == EVT_JSON_LINES;
}

/* ---- Lines ---- */

static evt_str ahead_of(const surveyor *self) {
    return (evt_str){(const char *)self->text.data + 1, self->text.size - 1};
}

static evtok_status read_more(evt_context *ctx, surveyor *self) {
    int64_t left = self->end - self->offset - (int64_t)ahead_of(self).size;
    size_t size = self->read_size, got;
    if (left > 0) size = evt_min(size, (size_t)left + FIRST_READ);
    self->read_size = evt_min(4 * self->read_size, LARGEST_READ);
    EVT_TRY(evt_check_cancel(ctx));
    EVT_TRY(evt_buffer_reserve(ctx, &self->text, size));
    EVT_TRY(
        evt_input_read(ctx, self->input, (char *)self->text.data + self->text.size, size, &got));
    self->text.size += got;
    self->at_end = got < size;
    return EVTOK_OK;
}

static void drop(surveyor *self, size_t size) {
    char *start = (char *)self->text.data + 1;
    self->text.size -= size;
    memmove(start, start + size, self->text.size - 1);
    self->offset += (int64_t)size;
}

/* The size of the lines ahead, up to the first break at or after `end`. 0 if none is whole. */
static size_t whole_lines(const surveyor *self, int64_t end) {
    evt_str ahead = ahead_of(self);
    size_t size = evt_min((size_t)(end - self->offset), ahead.size);
    const char *found = memchr(ahead.data + size, self->newline, ahead.size - size);
    if (found) return (size_t)(found - ahead.data) + 1;
    if (self->at_end) return ahead.size;
    while (size > 0 && ahead.data[size - 1] != self->newline)
        size--;
    return size;
}

/* Read until there are such lines. There are none at the end of the file, nor once it is refused.
 */
static evtok_status next_lines(evt_context *ctx, surveyor *self, int64_t end, evt_str *lines) {
    size_t size;
    while ((size = whole_lines(self, end)) == 0 && !self->at_end && !self->survey->refused) {
        EVT_TRY(read_more(ctx, self));
        self->survey->refused = self->text.size > LONGEST_LINE;
    }
    *lines = (evt_str){ahead_of(self).data, size};
    return EVTOK_OK;
}

static evtok_status skip_line(evt_context *ctx, surveyor *self) {
    evt_str line;
    EVT_TRY(next_lines(ctx, self, self->offset, &line));
    drop(self, line.size);
    return EVTOK_OK;
}

/* ---- The file's start ---- */

/* A reader knows the encoding that the file declares, and the line of its first record. */
static evtok_status ask_reader(evt_context *ctx, surveyor *self) {
    evt_json_reader json = {0};
    evt_csv_reader *text = &json.text;
    evtok_status status = evt_file_is_json(self->file)
                              ? evt_json_reader_open(ctx, &json, self->file)
                              : evt_csv_open_rows(ctx, text, self->file);
    if (status == EVTOK_OK) {
        self->survey->refused = !evt_decoder_is_bytewise(&text->decoder);
        self->survey->n_lines = text->line - 1;
    }
    evt_json_reader_close(&json);
    return status;
}

static evtok_status skip_header(evt_context *ctx, surveyor *self) {
    EVT_TRY(ask_reader(ctx, self));
    EVT_TRY(read_more(ctx, self));
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (ahead_of(self).size >= mark && memcmp(ahead_of(self).data, BYTE_ORDER_MARK, mark) == 0)
        drop(self, mark);
    for (int64_t line = 0; line < self->survey->n_lines && !self->survey->refused; line++)
        EVT_TRY(skip_line(ctx, self));
    return EVTOK_OK;
}

/* ---- A stretch ---- */

static void follow_quotes(surveyor *self, evt_str lines) {
    evt_survey *survey = self->survey;
    size_t whole[2] = {SIZE_MAX, SIZE_MAX};
    for (size_t i = 0; i < 2; i++) {
        /* With the quote that lies before them, the lines start within a quoted cell. */
        size_t quoted = survey->from[i].ends_quoted;
        evt_str text = {lines.data - quoted, lines.size + quoted};
        if (whole[quoted] == SIZE_MAX)
            whole[quoted] = evt_csv_whole_size(self->file->csv.dialect, text);
        survey->from[i].ends_quoted = whole[quoted] < text.size;
        if (survey->from[i].offset >= 0 || whole[quoted] == 0) continue;
        evt_str passed = {lines.data, whole[quoted] - quoted};
        survey->from[i].offset = self->offset + (int64_t)passed.size;
        survey->from[i].lines = survey->n_lines + evt_count_lines(passed, self->newline);
    }
}

static evtok_status survey_lines(evt_context *ctx, surveyor *self) {
    evt_survey *survey = self->survey;
    while (self->offset <= self->end && !survey->refused) {
        evt_str lines;
        EVT_TRY(next_lines(ctx, self, self->end, &lines));
        if (lines.size == 0) break;
        if (survey->from[0].offset < 0) {
            survey->from[0].offset = self->offset;
            survey->from[0].lines = survey->n_lines;
        }
        if (evt_file_is_delimited(self->file)) follow_quotes(self, lines);
        survey->n_lines += evt_count_lines(lines, self->newline);
        drop(self, lines.size);
    }
    return EVTOK_OK;
}

/* Stretches share what follows the header, which is no longer in the file than it is decoded. */
static int64_t start_of(const evt_file *file, size_t index, size_t count) {
    int64_t header = (int64_t)(file->csv.data_start + strlen(BYTE_ORDER_MARK));
    if (index == count || header > file->size) return file->size;
    return header + (file->size - header) / (int64_t)count * (int64_t)index;
}

static evtok_status run(evt_context *ctx, surveyor *self, size_t index, size_t count) {
    /* Where only an escape carries a record over a line break, a space leaves the text as it is. */
    const evt_dialect *dialect = &self->file->csv.dialect;
    char quote = dialect->quoting.unquoted ? (char)' ' : evt_quote_of(dialect);
    EVT_TRY(evt_buffer_append(ctx, &self->text, &quote, 1));
    EVT_TRY(evt_input_open(ctx, &self->input, self->file->path, EVTOK_CODEC_NONE));
    if (index == 0) {
        EVT_TRY(skip_header(ctx, self));
    } else {
        self->offset = start_of(self->file, index, count);
        EVT_TRY(evt_input_seek(ctx, self->input, self->offset));
        EVT_TRY(skip_line(ctx, self));
    }
    return survey_lines(ctx, self);
}

evtok_status evt_survey_stretch(evt_context *ctx, evt_survey *out, const evt_file *file,
                                size_t index, size_t count) {
    memset(out, 0, sizeof *out);
    out->from[0].offset = out->from[1].offset = -1;
    out->from[1].ends_quoted = true;
    surveyor self = {file, out, (char)(evt_file_is_json(file) ? '\n' : file->csv.dialect.newline),
                     start_of(file, index + 1, count), .read_size = FIRST_READ};
    evtok_status status = run(ctx, &self, index, count);
    evt_input_close(self.input);
    evt_buffer_free(&self.text);
    return status;
}

/* ---- All stretches ---- */

size_t evt_survey_spans(evt_text_span *spans, const evt_file *file, const evt_survey *surveys,
                        size_t count) {
    evt_text_span next = {.line = 1};
    for (size_t i = 0; i < count; i++) {
        if (surveys[i].refused) return 0;
    }
    size_t n_spans = 0;
    bool quoted = false;
    for (const evt_survey *survey = surveys; survey < surveys + count; survey++) {
        next.offset = survey->from[quoted].offset;
        evt_text_span *last = n_spans > 0 ? &spans[n_spans - 1] : NULL;
        if (next.offset > (last ? last->offset : -1) && next.offset < file->size) {
            if (last) last->size = next.offset - last->offset;
            next.size = file->size - next.offset;
            spans[n_spans] = next;
            spans[n_spans++].line += survey->from[quoted].lines;
        }
        next.line += survey->n_lines;
        quoted = survey->from[quoted].ends_quoted;
    }
    return n_spans;
}
