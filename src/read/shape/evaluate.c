#include "read/shape/evaluate.h"

#include <math.h>

#include "base/utf8.h"
#include "chunk/block.h"
#include "read/cells/missing.h"
#include "read/cells/values.h"
#include "read/plan/key.h"
#include "read/plan/term_type.h"

typedef struct {
    evt_context *ctx;
    evt_piece *piece;
    const evt_selection *selection;
    bool as_key;  /* `missing` does not apply. */
    bool as_text; /* The cells will be converted to text. */
    /* A float NaN is the word "NaN", as in a category. Otherwise it is missing. */
    bool nan_is_word;
    bool any_float;       /* Even a float that is too large to be an exact id makes a key. */
    bool normalize_parts; /* Of `concat` and `first_of`. The caller sees to the whole. */
} request;

static evtok_status evaluate(request asked, const evt_term *term, size_t depth, evt_vector *out);

/* ---- Terms ---- */

static void drop_missing(request asked, evt_vector *cells) {
    if (!asked.as_key) evt_drop_missing(asked.piece->file->layout->source, cells);
}

static void drop_zero_fractions(evt_vector *cells) {
    for (evt_str *text = cells->texts; text < cells->texts + cells->count; text++) {
        if (text->size > 2 && memcmp(text->data + text->size - 2, ".0", 2) == 0) text->size -= 2;
    }
}

static evtok_status evaluate_input(request asked, size_t input, evt_vector *out) {
    EVT_TRY(evt_piece_input(asked.ctx, asked.piece, input, asked.selection, out));
    drop_missing(asked, out);
    if (!asked.as_text || !asked.piece->file->inputs[input].whole_as_int) return EVTOK_OK;
    EVT_TRY(evt_vector_spell(asked.ctx, out, &asked.piece->texts));
    drop_zero_fractions(out);
    return EVTOK_OK;
}

static void evaluate_taken(request asked, const evt_term *term, evt_vector *out) {
    const evt_join *join = &asked.piece->file->layout->joins[term->index];
    const uint32_t *matches = evt_piece_matches(asked.piece, term->index);
    const evt_str *cells = join->cells.data;
    evt_vector_fill(out, (evt_str){0}, asked.selection->count);
    for (size_t i = 0; i < out->count; i++) {
        uint32_t row = matches[asked.selection->rows[i]];
        if (row == EVT_ABSENT) continue;
        out->texts[i] = cells[row * join->lookup->n_takes + term->take];
        out->present[i] = out->texts[i].size > 0;
    }
    drop_missing(asked, out);
    if (join->kinds[term->take] == EVT_KIND_FLOAT && !asked.nan_is_word)
        evt_drop_sentinel(out, evt_str_of("NaN"));
    const evt_source *source = asked.piece->file->layout->source;
    for (size_t i = 0; !asked.as_key && i < source->n_missing; i++)
        evt_drop_converted_sentinel(out, join->kinds[term->take], source->missing[i]);
}

static evtok_status evaluate_path_part(request asked, evt_path_part part, evt_vector *out) {
    const char *path = asked.piece->file->path;
    evt_str cell = evt_path_cell(path, part);
    if (evt_utf8_valid_size(cell) < cell.size)
        return EVT_FAIL(asked.ctx, EVTOK_INVALID, "the path '%s' is not UTF-8; rename it", path);
    evt_vector_fill(out, cell, asked.selection->count);
    drop_missing(asked, out);
    return EVTOK_OK;
}

/* Room for the parts of a term at that depth. NULL means EVTOK_NO_MEMORY. */
static evt_vector *spare_vector(request asked, size_t depth) {
    evt_vector **spare = &asked.piece->spares[depth];
    if (!*spare) *spare = evt_alloc(asked.ctx, 1, sizeof **spare);
    return *spare;
}

/* Join one row's parts, which lie `out->count` apart in `parts`. */
static evtok_status join_row(request asked, evt_vector *out, size_t row, const evt_str *parts,
                             size_t n_parts) {
    size_t size = 0;
    for (size_t i = 0; i < n_parts; i++)
        size += parts[i * out->count + row].size;
    if (size >= EVT_MAX_ROW_SIZE) {
        const evt_piece *piece = asked.piece;
        return EVT_FAIL(
            asked.ctx, EVTOK_INVALID, "%s: `concat` makes a cell larger than 256 MiB",
            evt_file_place(piece->file, piece->numbers[asked.selection->rows[row]]).text);
    }
    char *joined = evt_arena_alloc(asked.ctx, &asked.piece->texts, size, 1);
    if (!joined) return EVTOK_NO_MEMORY;
    out->texts[row] = (evt_str){joined, size};
    for (size_t i = 0; i < n_parts; i++) {
        evt_str_copy(joined, parts[i * out->count + row]);
        joined += parts[i * out->count + row].size;
    }
    return EVTOK_OK;
}

static void fill_gaps(evt_vector *out, const evt_vector *part) {
    evt_kind kind = out->type.kind;
    for (size_t i = 0; i < out->count; i++) {
        if (out->present[i]) continue;
        out->present[i] = part->present[i];
        if (evt_kind_has_bytes(kind)) {
            out->texts[i] = part->texts[i];
        } else if (kind == EVT_KIND_FLOAT) {
            out->floats[i] = part->floats[i];
        } else {
            out->ints[i] = part->ints[i];
        }
    }
}

static evtok_status evaluate_part(request asked, const evt_term *whole, size_t part, size_t depth,
                                  evt_vector *out) {
    EVT_TRY(evaluate(asked, &whole->parts[part], depth + 1, out));
    for (size_t i = 0; out->type.kind == EVT_KIND_FLOAT && i < out->count; i++) {
        if (isnan(out->floats[i])) evt_vector_clear(out, i);
    }
    if (asked.as_text) EVT_TRY(evt_vector_spell(asked.ctx, out, &asked.piece->texts));
    /* A constant may be a blank that is meant to stand between two other parts. */
    evt_term_kind kind = whole->parts[part].kind;
    bool is_column = kind == EVT_TERM_INPUT || kind == EVT_TERM_TAKEN;
    return asked.normalize_parts && is_column ? evt_piece_normalize(asked.ctx, asked.piece, out)
                                              : EVTOK_OK;
}

/* On entry `out` holds the first part. As in SQL, a missing part makes the result missing. All
 * parts are joined at the end, since appending them one by one would take quadratic memory. */
static evtok_status concat(request asked, const evt_term *term, size_t depth, evt_vector *out,
                           evt_vector *part) {
    size_t count = out->count;
    evt_str *parts = evt_alloc(asked.ctx, term->n_parts, count * sizeof *parts);
    if (!parts) return EVTOK_NO_MEMORY;
    memcpy(parts, out->texts, count * sizeof *parts);
    evtok_status status = EVTOK_OK;
    for (size_t i = 1; i < term->n_parts; i++) {
        status = evaluate_part(asked, term, i, depth, part);
        if (status != EVTOK_OK) break;
        memcpy(parts + i * count, part->texts, count * sizeof *parts);
        for (size_t row = 0; row < count; row++) {
            if (!part->present[row] || !out->present[row]) evt_vector_clear(out, row);
        }
    }
    for (size_t row = 0; status == EVTOK_OK && row < count; row++) {
        if (out->present[row]) status = join_row(asked, out, row, parts, term->n_parts);
    }
    evt_free(parts);
    return status;
}

static evtok_status combine(request asked, const evt_term *term, size_t depth, evt_vector *out) {
    evt_vector *part = spare_vector(asked, depth);
    if (!part) return EVTOK_NO_MEMORY;
    evt_kind kind = evt_term_type(term, asked.piece->file).kind;
    asked.as_text |= kind == EVT_KIND_TEXT || kind == EVT_KIND_NULL;
    asked.nan_is_word = false;
    EVT_TRY(evaluate_part(asked, term, 0, depth, out));
    if (term->kind == EVT_TERM_CONCAT) return concat(asked, term, depth, out, part);
    for (size_t i = 1; i < term->n_parts; i++) {
        EVT_TRY(evaluate_part(asked, term, i, depth, part));
        fill_gaps(out, part);
    }
    return EVTOK_OK;
}

static evtok_status evaluate(request asked, const evt_term *term, size_t depth, evt_vector *out) {
    switch (term->kind) {
    case EVT_TERM_INPUT:
        return evaluate_input(asked, term->index, out);
    case EVT_TERM_TAKEN:
        evaluate_taken(asked, term, out);
        return EVTOK_OK;
    case EVT_TERM_PATH_PART:
        return evaluate_path_part(asked, term->path_part, out);
    case EVT_TERM_CONSTANT:
        evt_vector_fill(out, term->constant, asked.selection->count);
        /* Present even if it is empty, so that `first_of` can make a part of `concat` optional. */
        memset(out->present, true, out->count);
        return EVTOK_OK;
    default:
        return combine(asked, term, depth, out);
    }
}

static evtok_status evaluate_whole(request asked, const evt_term *term, evt_vector *out) {
    EVT_TRY(evaluate(asked, term, 1, out));
    if (term->kind == EVT_TERM_INPUT || out->type.kind != EVT_KIND_TEXT) return EVTOK_OK;
    for (size_t i = 0; i < out->count; i++)
        out->present[i] = out->texts[i].size > 0;
    return EVTOK_OK;
}

evtok_status evt_piece_fetch(evt_context *ctx, evt_piece *piece, size_t use,
                             const evt_selection *selection, evt_vector *out) {
    const evt_use *used = &piece->file->layout->uses[use];
    bool as_text = used->purpose == EVT_AS_CATEGORY || used->purpose == EVT_AS_TEXT ||
                   used->purpose == EVT_AS_VALUES;
    request asked = {
        ctx, piece, selection, used->purpose == EVT_AS_ID, as_text, .nan_is_word = as_text};
    asked.normalize_parts = asked.as_key || as_text;
    return evaluate_whole(asked, &used->term, out);
}

/* ---- Keys ---- */

static evtok_status spell_large_floats(request asked, evt_entity *entities, evt_cell_states *states,
                                       evt_vector *cells) {
    for (size_t i = 0; i < cells->count; i++) {
        if (states->of[i] != EVT_BAD) continue;
        EVT_TRY(evt_vector_spell(asked.ctx, cells, &asked.piece->texts));
        entities[i] = evt_entity_of_text(cells->texts[i]);
        states->of[i] = EVT_GOOD;
    }
    return EVTOK_OK;
}

static evtok_status make_keys(request asked, const evt_term *terms, size_t n_terms, evt_str *keys) {
    evt_context *ctx = asked.ctx;
    evt_piece *piece = asked.piece;
    evt_vector *cells = spare_vector(asked, 0);
    if (!cells) return EVTOK_NO_MEMORY;
    evt_entity entities[EVT_VECTOR];
    evt_cell_states states;
    size_t count = asked.selection->count;
    memset(keys, 0, count * sizeof *keys);
    asked.normalize_parts = true;
    for (size_t part = 0; part < n_terms; part++) {
        EVT_TRY(evaluate_whole(asked, &terms[part], cells));
        EVT_TRY(evt_piece_normalize(ctx, piece, cells));
        EVT_TRY(evt_to_entities(ctx, entities, &states, cells, &piece->texts));
        if (asked.any_float) EVT_TRY(spell_large_floats(asked, entities, &states, cells));
        for (size_t i = 0; i < count; i++) {
            if (states.of[i] != EVT_GOOD || (part > 0 && keys[i].size == 0)) {
                keys[i].size = 0;
            } else {
                EVT_TRY(evt_key_extend(ctx, &keys[i], entities[i], &piece->texts));
            }
        }
    }
    return EVTOK_OK;
}

evtok_status evt_piece_keys(evt_context *ctx, evt_piece *piece, const evt_term *terms,
                            size_t n_terms, const evt_selection *selection, evt_str *keys) {
    return make_keys((request){ctx, piece, selection, .as_key = true}, terms, n_terms, keys);
}

evtok_status evt_piece_values(evt_context *ctx, evt_piece *piece, const evt_term *term,
                              const evt_selection *selection, evt_str *keys) {
    return make_keys((request){ctx, piece, selection, .any_float = true}, term, 1, keys);
}

static evtok_status match_lookups(evt_context *ctx, evt_piece *piece, const evt_selection *rows) {
    const evt_layout *layout = piece->file->layout;
    size_t n_lookups = layout->source->n_lookups;
    if (n_lookups == 0) return EVTOK_OK;
    if (!evt_buffer_reuse(ctx, &piece->matches.bytes, n_lookups * EVT_VECTOR * sizeof(uint32_t)))
        return EVTOK_NO_MEMORY;
    for (size_t j = 0; j < n_lookups; j++) {
        const evt_join *join = &layout->joins[j];
        if (!join->lookup) continue;
        evt_str keys[EVT_VECTOR] = {0};
        EVT_TRY(evt_piece_keys(ctx, piece, join->keys, join->lookup->n_keys, rows, keys));
        for (size_t i = 0; i < rows->count; i++)
            evt_piece_matches(piece, j)[rows->rows[i]] = evt_table_find(&join->rows, keys[i]);
    }
    return EVTOK_OK;
}

static evtok_status apply_filter(evt_context *ctx, evt_piece *piece, const evt_filter *filter,
                                 evt_selection *kept) {
    evt_str keys[EVT_VECTOR] = {0};
    request asked = {ctx, piece, kept, .as_key = filter->of_ids, .any_float = true};
    EVT_TRY(make_keys(asked, &filter->term, 1, keys));
    size_t count = 0;
    for (size_t i = 0; i < kept->count; i++) {
        kept->rows[count] = kept->rows[i];
        bool listed = keys[i].size > 0 ? evt_table_find(&filter->keys, keys[i]) != EVT_ABSENT
                                       : filter->lists_missing;
        count += listed != filter->negated;
    }
    kept->count = count;
    return EVTOK_OK;
}

evtok_status evt_piece_shape(evt_context *ctx, evt_piece *piece, evt_selection *kept) {
    const evt_layout *layout = piece->file->layout;
    kept->count = 0;
    for (size_t i = 0; i < piece->count; i++) {
        kept->rows[kept->count] = (uint16_t)i;
        kept->count += piece->n_malformed == 0 || !piece->malformed[i];
    }
    EVT_TRY(match_lookups(ctx, piece, kept));
    for (size_t i = 0; i < layout->source->n_conditions; i++)
        EVT_TRY(apply_filter(ctx, piece, &layout->filters[i], kept));
    return EVTOK_OK;
}
