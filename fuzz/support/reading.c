#include "reading.h"

#include <inttypes.h>

#include "base/hash.h"
#include "read/cells/cursor.h"
#include "read/convert/convert.h"
#include "read/inspect/examine.h"
#include "read/inspect/json_presence.h"
#include "read/inspect/probe.h"
#include "read/inspect/survey.h"

#define MOST_STRETCHES 7

typedef struct {
    evt_layouts layouts;
    evt_arena arena;
    evt_file file;
} source;

/* One pass over the file, and what it found. */
typedef struct {
    evt_converter *converter;
    evt_cursor *cursor;
    evt_piece piece;
    evt_block block;
    evt_text cells, values;
} pass;

static void check_warning(void *user_data, const char *message) {
    (void)user_data;
    REQUIRE(is_utf8(evt_str_of(message)));
}

static const evtok_options options = {.struct_size = sizeof options, .on_warning = check_warning};

static evtok_status file_set(evt_context *ctx, source *self, const evtok_spec *spec) {
    EVT_TRY(evt_layouts_make(
        ctx, &self->layouts,
        &(evt_layout_setting){spec, .options = &options, .normalize = spec->normalize}));
    self->file.layout = self->layouts.sources;
    EVT_TRY(evt_examine_file(ctx, &self->file, spec, &self->arena));
    EVT_TRY(evt_json_check_paths(ctx, &self->file, 1, spec, &options));
    return evt_settle_formats(ctx, &self->file, 1);
}

static void note_bits(evt_text *out, const void *bits, size_t size) {
    evt_text_add(out, (evt_str){bits, size});
}

static void note_text(evt_text *out, evt_str text) {
    REQUIRE(is_utf8(text));
    evt_text_add(out, text);
    evt_text_add(out, evt_str_of("|"));
}

static void note_cells(evt_text *out, const evt_piece *piece) {
    const evt_str *cells = piece->cells.data;
    for (size_t row = 0; row < piece->count; row++) {
        evt_text_printf(out, "\n%" PRId64 ":", piece->numbers[row]);
        if (piece->n_malformed > 0 && piece->malformed[row]) continue;
        for (size_t input = 0; input < piece->file->layout->n_inputs; input++) {
            if (piece->file->inputs[input].column != EVT_IN_PATH &&
                !evt_is_list_input(piece->file->layout, input))
                note_text(out, cells[input * EVT_VECTOR + row]);
        }
    }
}

static void note_slot(evt_text *out, const evt_row *row, const evt_slot *slot,
                      const evt_layouts *layouts) {
    if (slot->purpose == EVT_AS_CATEGORY) {
        note_text(out, evt_dictionary_value(&layouts->dictionaries[slot->dictionary],
                                            evt_row_code(row, slot->column)));
    } else if (slot->purpose == EVT_AS_TEXT) {
        note_text(out, evt_row_text(row, slot->column));
    } else if (slot->purpose == EVT_AS_LEAVES) {
        evt_str leaves = evt_row_text(row, slot->column);
        note_bits(out, &leaves.size, sizeof leaves.size);
    } else {
        note_bits(out, &(int64_t){evt_row_int(row, slot->column)}, sizeof(int64_t));
    }
}

static void note_rows(pass *self, const evt_layouts *layouts) {
    for (evt_row row = {&self->block, 0}; row.index < self->block.count; row.index++) {
        for (size_t column = 0; column < EVT_ID_COLUMN; column++)
            note_bits(&self->values, &(int64_t){evt_row_int(&row, column)}, sizeof(int64_t));
        note_text(&self->values, evt_row_entity(&row).text);
        for (size_t i = 0; i < layouts->sources->n_stored; i++)
            note_slot(&self->values, &row, &layouts->sources->slots[i], layouts);
    }
}

static evtok_status read_part(evt_context *ctx, pass *self, const evt_part *part,
                              size_t piece_size) {
    evt_cursor_close(self->cursor);
    EVT_TRY(evt_cursor_open(ctx, &self->cursor, part, NULL, piece_size));
    for (;;) {
        bool found;
        EVT_TRY(evt_piece_next(ctx, self->cursor, &self->piece, &found));
        if (!found) return EVTOK_OK;
        note_cells(&self->cells, &self->piece);
        EVT_TRY(evt_convert(ctx, self->converter, &self->piece, &self->block));
    }
}

/* With several stretches, in the spans that a cluster's tasks would get. */
static evtok_status read_parts(evt_context *ctx, pass *self, const evt_file *file,
                               size_t piece_size, size_t n_stretches) {
    evt_survey surveys[MOST_STRETCHES];
    evt_text_span spans[MOST_STRETCHES];
    if (n_stretches == 1 || !evt_can_survey(file)) n_stretches = 0;
    for (size_t i = 0; i < n_stretches; i++)
        EVT_TRY(evt_survey_stretch(ctx, &surveys[i], file, i, n_stretches));
    size_t n_spans = evt_survey_spans(spans, file, surveys, n_stretches);
    for (size_t i = 0; i < n_spans; i++)
        EVT_TRY(read_part(ctx, self, &(evt_part){file, .span = &spans[i]}, piece_size));
    if (n_spans > 0) return EVTOK_OK;
    return read_part(ctx, self, &(evt_part){file, 0, 1, .first_row = 1}, piece_size);
}

static evtok_status read_all(evt_context *ctx, pass *self, source *from, size_t piece_size,
                             size_t n_stretches) {
    evt_id_type id_type = from->layouts.spec->id_type;
    evt_convert_rules rules = {&from->layouts, id_type == EVT_ID_DETECT ? EVT_ID_STRING : id_type};
    evt_block_reset(&self->block, from->layouts.shapes);
    EVT_TRY(evt_converter_new(ctx, &self->converter, &rules));
    EVT_TRY(read_parts(ctx, self, &from->file, piece_size, n_stretches));
    note_rows(self, &from->layouts);
    const evt_row_counter *row_counter = evt_converter_row_counter(self->converter);
    REQUIRE(evt_source_counter_kept(row_counter->sources) == (int64_t)self->block.count);
    evt_row_counter_warn(row_counter, &(evt_file_set){.files = &from->file, .n_files = 1},
                         &options);
    return EVTOK_OK;
}

static void free_pass(pass *self) {
    evt_piece_free(&self->piece);
    evt_cursor_close(self->cursor);
    evt_converter_free(self->converter);
    evt_block_free(&self->block);
    evt_text_free(&self->cells);
    evt_text_free(&self->values);
}

static void compare_passes(evt_context *ctx, source *from, size_t piece_size) {
    pass whole = {.cells = {.ctx = ctx}, .values = {.ctx = ctx}}, cut = whole;
    size_t ample = 4 * (size_t)from->file.size + 1; /* Text can grow as it becomes UTF-8. */
    bool read = accepted(&ctx->error, read_all(ctx, &whole, from, ample, 1));
    size_t n_stretches = 1 + piece_size % MOST_STRETCHES;
    REQUIRE(accepted(&ctx->error, read_all(ctx, &cut, from, piece_size, n_stretches)) == read);
    if (read) {
        REQUIRE_SAME(evt_text_str(&whole.cells), evt_text_str(&cut.cells));
        REQUIRE_SAME(evt_text_str(&whole.values), evt_text_str(&cut.values));
    }
    free_pass(&whole);
    free_pass(&cut);
}

void check_reading(evtok_spec **spec, const char *spec_text, evt_str contents) {
    evt_memory memory = {0};
    evt_context ctx = {.memory = &memory};
    if (!*spec) REQUIRE_OK(&ctx.error, evtok_spec_parse(spec, spec_text, NULL, &ctx.error));
    source self = {.file = {.path = put_file("input", contents), .size = (int64_t)contents.size}};
    if (accepted(&ctx.error, file_set(&ctx, &self, *spec)) && !evt_file_is_empty(&self.file))
        compare_passes(&ctx, &self, 1 + evt_hash(contents.data, contents.size, 0) % 100);
    evt_arena_free(&self.arena);
    evt_layouts_free(&self.layouts);
    REQUIRE(atomic_load(&memory.used) == 0);
}
