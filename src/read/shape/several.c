#include "read/shape/several.h"

#include <math.h>

#include "base/utf8.h"
#include "read/cells/missing.h"
#include "read/shape/evaluate.h"
#include "text/json_text.h"
#include "text/packed_values.h"

typedef struct {
    evt_context *ctx;
    evt_piece *piece;
    const evt_use *use;
    evt_str split;
    evt_vector *room;
    uint16_t row;      /* The current one, */
    evt_buffer packed; /* and its values so far. */
    evt_json_follower follower;
} packer;

static evtok_status refuse(const packer *self, const char *fault) {
    return EVT_FAIL(self->ctx, EVTOK_INVALID, "%s, column '%s': the cell %s",
                    evt_file_place(self->piece->file, self->piece->numbers[self->row]).text,
                    self->use->column.name, fault);
}

static evtok_status refuse_nested(const packer *self) {
    return refuse(self, "holds objects, or lists within a list, where plain values are needed; add "
                        "the column to `explode`, or flatten it first");
}

static evtok_status add_value(packer *self, evt_str value) {
    const evt_layout *layout = self->piece->file->layout;
    if (evt_is_missing_text(layout->source, value)) return EVTOK_OK;
    if (layout->normalize)
        EVT_TRY(evt_normalize(self->ctx, &self->piece->normalizer, &value, &self->piece->texts));
    if (value.size == 0) return EVTOK_OK;
    char *end = evt_buffer_extend(self->ctx, &self->packed, value.size + 1);
    if (!end) return EVTOK_NO_MEMORY;
    evt_str_copy(end, value);
    end[value.size] = EVT_VALUE_END;
    return EVTOK_OK;
}

static evtok_status add_text(packer *self, evt_str text) {
    if (evt_utf8_valid_size(text) < text.size) return refuse(self, "is not UTF-8 text");
    while (text.size > 0) {
        size_t size = self->split.size > 0 ? evt_str_find(text, self->split) : text.size;
        EVT_TRY(add_value(self, (evt_str){text.data, size}));
        size_t used = evt_min(size + self->split.size, text.size);
        text = (evt_str){text.data + used, text.size - used};
    }
    return EVTOK_OK;
}

/* ---- JSON, which has been validated ---- */

static evtok_status unquote(const packer *self, evt_str *value) {
    evt_str inside = evt_json_inside(*value);
    char *plain = evt_arena_alloc(self->ctx, &self->piece->texts, inside.size + 1, 1);
    if (!plain) return EVTOK_NO_MEMORY;
    *value = (evt_str){plain, evt_json_unescape(plain, inside)};
    return EVTOK_OK;
}

static evtok_status add_json_element(packer *self, evt_str value) {
    if (value.size == 0 || evt_str_is(value, "null") || evt_str_is(value, "NaN")) return EVTOK_OK;
    if (evt_json_is_container(value)) return refuse_nested(self);
    if (value.data[0] == '"') EVT_TRY(unquote(self, &value));
    return add_text(self, value);
}

static evtok_status add_json_list(packer *self, evt_str list) {
    evt_json_entries entries = evt_json_entries_of(list);
    if (entries.keyed) return refuse_nested(self);
    while (evt_json_next_entry(&entries))
        EVT_TRY(add_json_element(self, entries.value));
    return EVTOK_OK;
}

/* A table that is saved as text has its lists written out. */
static evtok_status add_text_or_list(packer *self, evt_str text) {
    evt_str list = {0}, start = evt_str_trim(text);
    if (start.size == 0 || start.data[0] != '[') return add_text(self, text);
    evt_arena_reset(&self->follower.arena);
    self->follower.fault = (evt_str){0};
    EVT_TRY(evt_json_open_text(self->ctx, &self->follower, &list, text));
    if (list.size > 0) return add_json_list(self, list);
    if (evt_str_starts_with(start, evt_str_of("['")))
        return refuse(self, "is a list as Python prints it; save it as JSON, or as Parquet");
    if (!evt_str_starts_with(start, evt_str_of("[\""))) return add_text(self, text);
    return evt_json_refuse_cell(
        self->ctx, evt_file_place(self->piece->file, self->piece->numbers[self->row]).text,
        self->use->column.name, self->follower.fault);
}

static evtok_status add_json(packer *self, evt_str value) {
    if (evt_json_is_container(value)) return add_json_list(self, value);
    if (value.size == 0 || value.data[0] != '"') return add_json_element(self, value);
    EVT_TRY(unquote(self, &value));
    return add_text_or_list(self, value);
}

/* ---- Arrow ---- */

static evtok_status add_element(packer *self, evt_nested_cell element) {
    evt_vector *cell = self->room;
    if (!element.array) return refuse(self, "is damaged");
    if (element.position == EVT_NOWHERE) return EVTOK_OK;
    evt_type type = evt_type_of(element.schema);
    if (type.kind == EVT_KIND_OTHER) return refuse_nested(self);
    evt_vector_gather(cell, type, element.array, &element.position, 1);
    evt_drop_missing(self->piece->file->layout->source, cell);
    if (!cell->present[0] || (type.kind == EVT_KIND_FLOAT && isnan(cell->floats[0])))
        return EVTOK_OK;
    EVT_TRY(evt_vector_spell(self->ctx, cell, &self->piece->texts));
    return add_text(self, cell->texts[0]);
}

static evtok_status add_list(packer *self, evt_nested_cell list) {
    if (list.position == EVT_NOWHERE) return EVTOK_OK;
    int64_t count = evt_nested_count(list);
    if (count < 0) return refuse_nested(self);
    for (int64_t i = 0; i < count; i++)
        EVT_TRY(add_element(self, evt_nested_part(list, i)));
    return EVTOK_OK;
}

/* ---- A column ---- */

static evtok_status pack_all(packer *self, size_t use, const evt_selection *selection,
                             evt_str *out) {
    evt_piece *piece = self->piece;
    size_t index = self->use->term.index;
    const evt_input_binding *input =
        self->use->term.kind == EVT_TERM_INPUT ? &piece->file->inputs[index] : NULL;
    bool json = input && evt_input_is_json(piece->file, input);
    bool lists = input && !json && input->type.kind == EVT_KIND_OTHER;
    const struct ArrowArray *array = NULL;
    int64_t positions[EVT_VECTOR];
    if (lists) {
        EVT_TRY(evt_piece_locate(self->ctx, piece, index, selection, &array, positions));
    } else if (!json) {
        EVT_TRY(evt_piece_fetch(self->ctx, piece, use, selection, self->room));
        EVT_TRY(evt_vector_spell(self->ctx, self->room, &piece->texts));
    }
    for (size_t i = 0; i < selection->count; i++) {
        self->row = selection->rows[i];
        self->packed.size = 0;
        if (lists) {
            EVT_TRY(add_list(
                self, (evt_nested_cell){piece->accesses[index].schema, array, positions[i]}));
        } else {
            EVT_TRY(json ? add_json(self, piece->cells.data[index * EVT_VECTOR + self->row])
                         : add_text_or_list(self, self->room->texts[i]));
        }
        out[i] = (evt_str){0};
        if (self->packed.size == 0) continue;
        evt_str packed = {self->packed.data, self->packed.size};
        out[i] = (evt_str){evt_arena_copy(self->ctx, &piece->texts, packed), packed.size};
        if (!out[i].data) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

evtok_status evt_piece_fetch_several(evt_context *ctx, evt_piece *piece, size_t use,
                                     const char *split, const evt_selection *selection,
                                     evt_vector *room, evt_str *out) {
    packer self = {ctx, piece, &piece->file->layout->uses[use], evt_str_of(split ? split : ""),
                   .room = room};
    evtok_status status = pack_all(&self, use, selection, out);
    evt_buffer_free(&self.packed);
    evt_arena_free(&self.follower.arena);
    return status;
}
