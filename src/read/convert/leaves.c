#include "read/convert/leaves.h"

#include <math.h>

#include "base/utf8.h"
#include "read/cells/missing.h"
#include "read/shape/evaluate.h"
#include "text/json.h"
#include "text/number.h"

static bool is_reference(const evt_packer *self) {
    return self->slot->declared->role == EVT_REFERENCE;
}

/* Under `categorical` and `text`, numbers too are categories. */
static bool wants_text(const evt_packer *self) {
    return self->slot->declared->role != EVT_ATTRIBUTE;
}

static evtok_status move_to(evt_packer *self, evt_str path) {
    EVT_TRY(evt_table_add(self->ctx, &self->cache->names, path, &self->path));
    return evt_buffer_pad(self->ctx, &self->cache->by_entry,
                          self->cache->names.count * sizeof(uint32_t));
}

evtok_status evt_packer_enter(evt_packer *self, evt_str key) {
    evt_str outer = evt_table_key(&self->cache->names, self->path);
    size_t size = outer.size + 1 + key.size;
    char *path = evt_buffer_reuse(self->ctx, &self->converter->path, size);
    if (!path) return EVTOK_NO_MEMORY;
    evt_str_copy(path, outer);
    path[outer.size] = '.';
    evt_str_copy(path + outer.size + 1, key);
    return move_to(self, (evt_str){path, size});
}

/* Whether another declared column names its leaves in the same namespace as this slot, so that both
 * could produce the same leaf. */
static bool shares_namespace(const evt_packer *self, const evt_declared *other) {
    if (is_reference(self)) return other->role == EVT_REFERENCE && !other->kind;
    return other->role == EVT_ATTRIBUTE || evt_role_is_field(other->role);
}

/* Whether such a column is named by the current path followed by the character `next`. */
static bool is_declared_apart(const evt_packer *self, char next) {
    evt_str path = evt_table_key(&self->cache->names, self->path);
    for (size_t i = 0; i < self->source->n_declared; i++) {
        const evt_declared *other = &self->source->declared[i];
        const char *name = other->column.name;
        if (shares_namespace(self, other) && strlen(name) >= path.size && name[path.size] == next &&
            memcmp(name, path.data, path.size) == 0)
            return true;
    }
    return false;
}

/* A dotted name cannot reach into a list, so a field inside a list is never claimed. */
bool evt_packer_is_claimed(const evt_packer *self) {
    return self->has_claims && self->lists == 0 && is_declared_apart(self, '\0');
}

/* The code of the current path. The worker nearly always knows it, and so takes no lock. */
static inline evtok_status code_path(const evt_packer *self, uint32_t *out) {
    uint32_t *code = (uint32_t *)self->cache->by_entry.data + self->path;
    if (*code == EVT_CODE_MISSING) {
        evt_str path = evt_table_key(&self->cache->names, self->path);
        evt_dictionary *names =
            &self->converter->rules.layouts->dictionaries[self->slot->dictionary];
        EVT_TRY(evt_dictionary_encode(self->ctx, names, code, &path, 1));
    }
    *out = *code;
    return EVTOK_OK;
}

static evtok_status add_leaf(evt_packer *self, evt_leaf_kind kind, evt_str bytes) {
    evt_leaf leaf = {self->name, kind, self->lists > 0, bytes};
    if (leaf.name == EVT_CODE_MISSING) EVT_TRY(code_path(self, &leaf.name));
    if (bytes.size > EVT_MAX_LEAF_SIZE) {
        self->fault = "is larger than 256 MiB";
        return EVTOK_OK;
    }
    char *room = evt_buffer_extend(self->ctx, &self->converter->leaves, EVT_LEAF_HEAD + bytes.size);
    if (!room) return EVTOK_NO_MEMORY;
    evt_leaf_pack(room, leaf);
    return EVTOK_OK;
}

static inline bool is_missing(const evt_packer *self, evt_str text) {
    return self->source->n_missing > 0 && evt_is_missing_text(self->source, text);
}

/* References compare as entity ids do: as text, except that "7.0" equals 7. */
static evtok_status pack_reference(evt_packer *self, evt_str id, bool integer) {
    if (id.size == 0) return EVTOK_OK;
    if (id.size > EVT_MAX_ID_SIZE)
        self->fault = "is too long for an id, which has 4,096 bytes at most";
    evt_short_text room;
    if (!integer && id.data[id.size - 1] == '0' && memchr(id.data, '.', id.size))
        id = evt_entity_spell(evt_entity_of_text(id), &room);
    return add_leaf(self, integer ? EVT_LEAF_PLAIN_INTEGER : EVT_LEAF_STRING, id);
}

evtok_status evt_pack_text(evt_packer *self, evt_leaf_kind kind, evt_str text) {
    if (is_missing(self, text)) return EVTOK_OK;
    return is_reference(self) ? pack_reference(self, text, false) : add_leaf(self, kind, text);
}

static evtok_status pack_integer(evt_packer *self, int64_t value) {
    if (!wants_text(self))
        return add_leaf(self, EVT_LEAF_INTEGER, (evt_str){(const char *)&value, sizeof value});
    char room[EVT_DECIMAL_SIZE];
    evt_str text = {room, evt_format_int64(room, value)};
    return is_reference(self) ? pack_reference(self, text, true)
                              : add_leaf(self, EVT_LEAF_STRING, text);
}

static evtok_status pack_float(evt_packer *self, double value) {
    if (isnan(value)) return EVTOK_OK;
    return add_leaf(self, EVT_LEAF_FLOAT, (evt_str){(const char *)&value, sizeof value});
}

evtok_status evt_pack_literal(evt_packer *self, evt_str text, bool whole) {
    if (is_missing(self, text) || (!whole && evt_str_is(text, "NaN"))) return EVTOK_OK;
    if (is_reference(self)) return pack_reference(self, text, whole);
    if (wants_text(self)) return add_leaf(self, EVT_LEAF_STRING, text);
    int64_t integer;
    double number = NAN;
    if (whole && evt_parse_int64(text, &integer)) return pack_integer(self, integer);
    bool parsed = !whole && evt_parse_double(text, &number);
    if (whole)
        self->fault =
            "has an integer beyond 64 bits; write it as a string, or list it under `categorical`";
    if (parsed && isinf(number) && evt_is_digit(text.data[text.size - 1]))
        self->fault = "has a number beyond float64";
    return pack_float(self, number);
}

evt_leaf_kind evt_plain_leaf_kind(evt_str text) {
    if (evt_json_number_size(text) != text.size) return EVT_LEAF_PLAIN_WORD;
    int64_t integer;
    double number;
    if (evt_parse_int64(text, &integer)) return EVT_LEAF_PLAIN_INTEGER;
    bool whole = true;
    for (size_t i = 1; i < text.size; i++)
        whole &= evt_is_digit(text.data[i]);
    return !whole && evt_parse_double(text, &number) && isfinite(number) ? EVT_LEAF_PLAIN_FLOAT
                                                                         : EVT_LEAF_PLAIN_WORD;
}

static evtok_status pack_spelled(evt_packer *self, const evt_vector *cells, size_t i) {
    evt_kind kind = cells->type.kind;
    char room[EVT_DECIMAL_SIZE];
    evt_str text = evt_vector_spell_cell(room, cells, i);
    if (kind == EVT_KIND_DECIMAL || kind == EVT_KIND_DURATION || kind == EVT_KIND_UINT)
        return evt_pack_literal(self, text, !memchr(text.data, '.', text.size));
    return evt_pack_text(self, kind == EVT_KIND_BOOL ? EVT_LEAF_BOOLEAN : EVT_LEAF_STRING, text);
}

/* Floats are accepted as ids, because pandas stores integers as floats once their column has a
 * null. */
static evtok_status pack_float_reference(evt_packer *self, const evt_vector *cells, size_t i) {
    double value = cells->floats[i];
    if (fabs(value) >= evt_exact_floats_end(cells->type)) {
        self->fault = "is a float too large to be an exact id; store ids as integers or strings";
        return EVTOK_OK;
    }
    return value == trunc(value) ? pack_integer(self, (int64_t)value)
                                 : pack_spelled(self, cells, i);
}

/* Add cell `i` of a vector that is not nested. */
static evtok_status pack_cell(evt_packer *self, const evt_vector *cells, size_t i) {
    evt_kind kind = cells->type.kind;
    if (self->keeps_empty && kind == EVT_KIND_TEXT && !cells->present[i] && cells->texts[i].data)
        return evt_pack_text(self, EVT_LEAF_STRING, cells->texts[i]);
    if (!cells->present[i] || (kind == EVT_KIND_FLOAT && isnan(cells->floats[i]))) return EVTOK_OK;
    if (kind == EVT_KIND_INT) return pack_integer(self, cells->ints[i]);
    if (kind == EVT_KIND_FLOAT && is_reference(self)) return pack_float_reference(self, cells, i);
    if (kind == EVT_KIND_FLOAT && !wants_text(self))
        return pack_float(self, cells->type.width == 8 ? cells->floats[i]
                                                       : evt_widen_float((float)cells->floats[i]));
    if (kind != EVT_KIND_TEXT) return pack_spelled(self, cells, i);
    if (evt_utf8_valid_size(cells->texts[i]) < cells->texts[i].size)
        self->fault = "is not UTF-8 text; cast the column to a string first";
    return evt_pack_text(self, EVT_LEAF_STRING, cells->texts[i]);
}

static evtok_status pack_nested(evt_packer *self, evt_nested_cell cell, size_t depth) {
    if (!cell.array || depth > EVT_MAX_DEPTH) self->fault = "is damaged, or nested too deeply";
    if (self->fault || cell.position == EVT_NOWHERE) return EVTOK_OK;
    evt_type type = evt_type_of(cell.schema);
    if (type.kind != EVT_KIND_OTHER) {
        evt_vector_gather(&self->converter->cells, type, cell.array, &cell.position, 1);
        evt_drop_missing(self->source, &self->converter->cells);
        return pack_cell(self, &self->converter->cells, 0);
    }
    int64_t count = evt_nested_count(cell);
    bool is_struct = evt_nested_is_struct(cell);
    if (count < 0)
        self->fault = "holds a map, a union or an interval; cast that to a struct or a list";
    self->lists += !is_struct;
    for (int64_t i = 0; i < count && !self->fault; i++) {
        const char *name = is_struct ? cell.schema->children[i]->name : NULL;
        uint32_t outer = self->path;
        if (name) EVT_TRY(evt_packer_enter(self, evt_str_of(name)));
        if (!name || !evt_packer_is_claimed(self))
            EVT_TRY(pack_nested(self, evt_nested_part(cell, i), depth + 1));
        self->path = outer;
    }
    self->lists -= !is_struct;
    return EVTOK_OK;
}

/* ---- A slot ---- */

typedef enum { FROM_JSON, FROM_NESTED, FROM_NUMBERS, FROM_PLAIN, FROM_CELLS } origin;

typedef struct {
    origin from;
    bool typed; /* The cells are those of an Arrow column, as it was stored. */
    size_t input;
    const struct ArrowArray *array;
    int64_t positions[EVT_VECTOR];
    double numbers[EVT_VECTOR];
} column;

static evtok_status fetch(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                          column *out) {
    const evt_file *file = self->piece->file;
    const evt_use *use = &file->layout->uses[slot->use];
    const evt_input_binding *input =
        use->term.kind == EVT_TERM_INPUT ? &file->inputs[use->term.index] : NULL;
    bool stored = input && input->column != EVT_IN_PATH;
    out->input = use->term.index;
    out->typed = stored && evt_input_is_typed(file, input);
    if (use->purpose == EVT_AS_NUMBER) {
        out->from = FROM_NUMBERS;
        return evt_converter_checked_numbers(ctx, self, slot, out->numbers);
    }
    out->from = stored && evt_input_is_json(file, input) ? FROM_JSON : FROM_NESTED;
    if (out->from == FROM_JSON) return EVTOK_OK;
    if (stored && input->type.kind == EVT_KIND_OTHER)
        return evt_piece_locate(ctx, self->piece, out->input, &self->kept, &out->array,
                                out->positions);

    EVT_TRY(evt_piece_fetch(ctx, self->piece, slot->use, &self->kept, &self->cells));
    bool made = use->term.kind == EVT_TERM_CONCAT || use->term.kind == EVT_TERM_CONSTANT;
    bool plain = self->cells.type.kind == EVT_KIND_TEXT && !made && !out->typed;
    out->from = plain && slot->declared->role == EVT_ATTRIBUTE ? FROM_PLAIN : FROM_CELLS;
    return EVTOK_OK;
}

static evtok_status pack_row(evt_packer *self, const column *source, size_t i) {
    const evt_piece *piece = self->converter->piece;
    const evt_vector *cells = &self->converter->cells;
    switch (source->from) {
    case FROM_JSON:
        return evt_pack_json(
            self, ((const evt_str *)piece->cells
                       .data)[source->input * EVT_VECTOR + self->converter->kept.rows[i]]);
    case FROM_NESTED:
        return pack_nested(self,
                           (evt_nested_cell){piece->accesses[source->input].schema, source->array,
                                             source->positions[i]},
                           0);
    case FROM_NUMBERS:
        return pack_float(self, source->numbers[i]);
    case FROM_PLAIN:
        return cells->present[i]
                   ? add_leaf(self, evt_plain_leaf_kind(cells->texts[i]), cells->texts[i])
                   : EVTOK_OK;
    default:
        return pack_cell(self, cells, i);
    }
}

static evtok_status begin(evt_packer *self, const column *source) {
    const evt_declared *declared = self->slot->declared;
    evt_str name = evt_str_of(declared->kind ? declared->kind : declared->column.name);
    EVT_TRY(move_to(self, name));
    self->has_claims = is_declared_apart(self, '.');
    bool nested = source->from == FROM_JSON || source->from == FROM_NESTED;
    return nested && !declared->kind ? EVTOK_OK : code_path(self, &self->name);
}

evtok_status evt_converter_pack(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                uint32_t *ends) {
    column source;
    evt_packer packer = {ctx, self, evt_converter_layout(self)->source, slot,
                         .cache = &self->caches[slot->dictionary]};
    EVT_TRY(fetch(ctx, self, slot, &source));
    packer.keeps_empty = source.typed;
    EVT_TRY(begin(&packer, &source));
    self->states.all_good = true;
    for (size_t i = 0; i < self->kept.count; i++) {
        EVT_TRY(pack_row(&packer, &source, i));
        if (self->leaves.size > UINT32_MAX)
            return EVT_FAIL(ctx, EVTOK_INVALID, "'%s' has 4 GiB of attributes in a thousand rows",
                            self->piece->file->path);
        ends[i] = (uint32_t)self->leaves.size;
        self->states.of[i] = packer.fault ? EVT_BAD : EVT_GOOD;
        if (!packer.fault) continue;
        if (!evt_converter_layout(self)->source->skip_invalid) {
            return EVT_FAIL(
                ctx, EVTOK_INVALID, "%s, column '%s': the cell %s",
                evt_file_place(self->piece->file, self->piece->numbers[self->kept.rows[i]]).text,
                slot->declared->column.name, packer.fault);
        }
        self->states.all_good = false;
        packer.fault = NULL;
    }
    return EVTOK_OK;
}
