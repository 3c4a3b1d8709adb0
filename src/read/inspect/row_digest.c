#include "read/inspect/row_digest.h"

/* A cheaper step than evt_mix(), which each row's hash goes through at its end. */
static inline uint64_t stir(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* Most cells are short, and two loads that overlap take all of one without a loop. */
static inline uint64_t stir_text(uint64_t hash, evt_str text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (text.size > 16) return evt_hash(bytes, text.size, hash);
    hash = stir(hash, text.size);
    if (text.size >= 8)
        return stir(stir(hash, evt_load_word(bytes)), evt_load_word(bytes + text.size - 8));
    if (text.size >= 4) {
        uint32_t first, last;
        memcpy(&first, bytes, sizeof first);
        memcpy(&last, bytes + text.size - sizeof last, sizeof last);
        return stir(hash, (uint64_t)first << 32 | last);
    }
    if (text.size == 0) return hash;
    return stir(hash,
                (uint64_t)(bytes[0] << 16 | bytes[text.size / 2] << 8 | bytes[text.size - 1]));
}

static void add_cells(uint64_t *hashes, size_t count, const evt_vector *cells) {
    if (evt_kind_has_bytes(cells->type.kind)) {
        for (size_t i = 0; i < count; i++)
            hashes[i] =
                stir_text(hashes[i] + 1, cells->present[i] ? cells->texts[i] : (evt_str){0});
        return;
    }
    const uint8_t *words = cells->type.kind == EVT_KIND_FLOAT ? (const uint8_t *)cells->floats
                                                              : (const uint8_t *)cells->ints;
    for (size_t i = 0; i < count; i++) {
        hashes[i] =
            cells->present[i] ? stir(hashes[i], evt_load_word(words + 8 * i)) : evt_mix(hashes[i]);
    }
}

/* A list or a struct. One that is damaged or too deep is refused where it is converted. */
static void add_nested(uint64_t *hash, evt_nested_cell cell, evt_vector *room, int depth) {
    *hash = evt_mix(*hash);
    if (!cell.array || cell.position == EVT_NOWHERE || depth > EVT_MAX_DEPTH) return;
    evt_type type = evt_type_of(cell.schema);
    if (type.kind != EVT_KIND_OTHER) {
        evt_vector_gather(room, type, cell.array, &cell.position, 1);
        add_cells(hash, 1, room);
        return;
    }
    int64_t count = evt_nested_count(cell);
    *hash = stir(*hash, (uint64_t)count);
    for (int64_t i = 0; i < count; i++)
        add_nested(hash, evt_nested_part(cell, i), room, depth + 1);
}

static evtok_status add_input(evt_context *ctx, uint64_t *hashes, evt_piece *piece, size_t input,
                              const evt_selection *rows, evt_vector *cells) {
    const evt_input_binding *bound = &piece->file->inputs[input];
    if (evt_input_is_json(piece->file, bound)) {
        const evt_str *values = piece->cells.data + input * EVT_VECTOR;
        for (size_t i = 0; i < rows->count; i++)
            hashes[i] = stir_text(hashes[i] + 1, values[rows->rows[i]]);
    } else if (bound->type.kind == EVT_KIND_OTHER) {
        evt_nested_cell cell = {.schema = piece->accesses[input].schema};
        int64_t positions[EVT_VECTOR];
        EVT_TRY(evt_piece_locate(ctx, piece, input, rows, &cell.array, positions));
        for (size_t i = 0; i < rows->count; i++) {
            cell.position = positions[i];
            add_nested(&hashes[i], cell, cells, 0);
        }
    } else {
        EVT_TRY(evt_piece_input(ctx, piece, input, rows, cells));
        add_cells(hashes, rows->count, cells);
    }
    return EVTOK_OK;
}

/* It is a sum over rows, so that neither the table's batches nor the threads matter. */
evtok_status evt_digest_rows(evt_context *ctx, evt_piece *piece, evt_vector *cells) {
    const evt_file *file = piece->file;
    evt_selection rows = {0};
    uint64_t hashes[EVT_VECTOR], sum = piece->count;
    for (size_t i = 0; i < piece->count; i++) {
        if (piece->n_malformed > 0 && piece->malformed[i]) continue;
        hashes[rows.count] = stir(evt_mix((uint64_t)piece->numbers[i]),
                                  file->nested ? piece->unnester->ordinals[i] : 0);
        rows.rows[rows.count++] = (uint16_t)i;
    }
    for (size_t input = 0; rows.count > 0 && input < file->layout->n_inputs; input++) {
        /* What is read of an exploded list is in the inputs that take its elements. */
        if (!evt_is_list_input(file->layout, input))
            EVT_TRY(add_input(ctx, hashes, piece, input, &rows, cells));
    }
    for (size_t i = 0; i < rows.count; i++)
        sum += evt_mix(hashes[i]);
    file->given->digest += sum;
    return EVTOK_OK;
}
