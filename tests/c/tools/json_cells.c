/* json_cells FILE PIECE_SIZE PATH...: what the reader finds in a JSON file, as JSON.
 *
 * Each row is [number, cells]. The cells of a malformed row are null; otherwise each is the raw
 * text and the plain cell, which is null where that is refused. An error ends the list as a string.
 */
#include <stdio.h>
#include <stdlib.h>

#include "read/cells/cursor.h"
#include "read/json/reader.h"
#include "text/json.h"

#define MAX_PATHS 64

typedef struct {
    evt_context ctx;
    evt_json json;
    evt_cursor *cursor;
    evt_piece piece;
    evt_vector plain;
} printer;

static void write_cells(printer *self, uint16_t row) {
    evt_piece *piece = &self->piece;
    evt_json_open(&self->json, '[');
    for (size_t input = 0; input < piece->file->layout->n_inputs; input++) {
        evt_selection one = {1, {row}};
        evt_json_open(&self->json, '[');
        evt_json_string(&self->json, ((evt_str *)piece->cells.data)[input * EVT_VECTOR + row]);
        if (evt_piece_input(&self->ctx, piece, input, &one, &self->plain) == EVTOK_OK) {
            evt_json_string(&self->json, self->plain.texts[0]);
        } else {
            evt_json_null(&self->json);
        }
        evt_json_close(&self->json, ']');
    }
    evt_json_close(&self->json, ']');
}

static evtok_status write_rows(printer *self, evt_file *file, size_t piece_size) {
    EVT_TRY(evt_json_detect_framing(&self->ctx, file));
    EVT_TRY(
        evt_cursor_open(&self->ctx, &self->cursor, &(evt_part){.file = file}, NULL, piece_size));
    for (bool found = true; found;) {
        EVT_TRY(evt_piece_next(&self->ctx, self->cursor, &self->piece, &found));
        for (size_t row = 0; row < self->piece.count; row++) {
            evt_json_open_inline(&self->json, '[');
            evt_json_int(&self->json, self->piece.numbers[row]);
            if (self->piece.malformed[row]) {
                evt_json_null(&self->json);
            } else {
                write_cells(self, (uint16_t)row);
            }
            evt_json_close(&self->json, ']');
        }
    }
    return EVTOK_OK;
}

int main(int argc, char **argv) {
    if (argc < 4 || argc - 3 > MAX_PATHS) return 2;
    evt_name paths[MAX_PATHS];
    for (int i = 3; i < argc; i++)
        paths[i - 3] = (evt_name){.name = argv[i]};
    evt_source source = {.skip_invalid = true};
    evt_layout layout = {.source = &source, .inputs = paths, .n_inputs = (size_t)argc - 3};
    evt_input_binding inputs[MAX_PATHS] = {0};
    evt_file file = {
        .path = argv[1], .layout = &layout, .format = EVT_FORMAT_JSON, .inputs = inputs};

    static printer self;
    evt_text text = {.ctx = &self.ctx};
    self.json.text = &text;
    evt_json_open(&self.json, '[');
    if (write_rows(&self, &file, strtoul(argv[2], NULL, 10)) != EVTOK_OK)
        evt_json_string(&self.json, evt_str_of(self.ctx.error.message));
    evt_json_close(&self.json, ']');

    bool written = fwrite(text.buffer.data, 1, text.buffer.size, stdout) == text.buffer.size;
    evt_piece_free(&self.piece);
    evt_cursor_close(self.cursor);
    evt_text_free(&text);
    return written ? 0 : 1;
}
