/* Categories to codes. Looking a value up in the shared dictionary is slow, so each worker
 * remembers the codes of an Arrow dictionary's entries, and of the short values it met last. */
#include "read/convert/converter.h"

#define UNSET UINT32_MAX
#define CACHE_BITS 13
#define VIEW_SIZE 16
#define ODD UINT64_C(0x9e3779b97f4a7c15)
#define LARGEST_COPY (2 * EVT_MIB)

/* A value that fits 16 bytes: a number, a short text with its size, or a string view. */
typedef struct {
    uint64_t low, high;
} short_value;

struct evt_coded_value {
    short_value value;
    uint32_t code; /* EVT_CODE_MISSING while the entry is free. */
};

static evtok_status look_up(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                            const evt_selection *selection, uint32_t *codes) {
    if (selection->count == 0) return EVTOK_OK;
    EVT_TRY(evt_piece_fetch(ctx, self->piece, slot->use, selection, &self->cells));
    evt_dictionary *dictionary = &self->rules.layouts->dictionaries[slot->dictionary];
    if (dictionary->frozen && self->cells.type.kind == EVT_KIND_TEXT) {
        EVT_TRY(evt_piece_normalize(ctx, self->piece, &self->cells));
        /* A text that a tokenizer knows is UTF-8, and so only the others need checking. */
        EVT_TRY(evt_dictionary_encode(ctx, dictionary, codes, self->cells.texts, selection->count));
        for (size_t i = 0; i < selection->count; i++)
            self->cells.texts[i].size *= codes[i] == EVT_CODE_UNSEEN;
        return evt_converter_spell(ctx, self, slot->use, selection->rows);
    }
    bool has_empty = slot->declared->coded && evt_converter_has_empty_strings(self, slot);
    EVT_TRY(evt_converter_spell(ctx, self, slot->use, selection->rows));
    EVT_TRY(evt_piece_normalize(ctx, self->piece, &self->cells));
    EVT_TRY(evt_dictionary_encode(ctx, dictionary, codes, self->cells.texts, selection->count));
    for (size_t i = 0; has_empty && i < selection->count; i++) {
        if (codes[i] == EVT_CODE_MISSING && self->cells.texts[i].data) codes[i] = EVT_CODE_EMPTY;
    }
    return EVTOK_OK;
}

/* Look up the kept rows whose code is UNSET, and list their places in `missed`. */
static evtok_status look_up_misses(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                   uint32_t *codes, evt_selection *missed) {
    size_t count = 0;
    /* No branch depends on a cell, which nothing could predict. */
    for (size_t i = 0, end = self->kept.count; i < end; i++) {
        missed->rows[count] = (uint16_t)i;
        count += codes[i] == UNSET;
    }
    evt_selection in_piece;
    in_piece.count = missed->count = count;
    for (size_t i = 0; i < count; i++)
        in_piece.rows[i] = self->kept.rows[missed->rows[i]];
    uint32_t found[EVT_VECTOR];
    EVT_TRY(look_up(ctx, self, slot, &in_piece, found));
    for (size_t i = 0; i < count; i++)
        codes[missed->rows[i]] = found[i];
    return EVTOK_OK;
}

/* Get the offsets and the bytes of a dictionary of strings, if it is simple and small enough to
 * copy and compare. Returns false for any other. */
static bool strings_of(evt_str *offsets, evt_str *bytes, const struct ArrowArray *entries,
                       evt_type type) {
    if (type.kind != EVT_KIND_TEXT || type.storage != EVT_WITH_OFFSETS || type.width != 4)
        return false;
    if (entries->offset != 0 || entries->length == 0 || entries->null_count != 0) return false;
    const int32_t *ends = entries->buffers[1];
    *offsets = (evt_str){entries->buffers[1], (size_t)(entries->length + 1) * sizeof *ends};
    *bytes = (evt_str){entries->buffers[2], (size_t)ends[entries->length]};
    return bytes->size <= LARGEST_COPY && offsets->size <= LARGEST_COPY;
}

/* Clear the cache for a new Arrow dictionary. Every piece of a row group comes with the same
 * dictionary, so the cache is kept if the strings equal those of the previous one. */
static evtok_status prepare_entries(evt_context *ctx, evt_code_cache *cache, const evt_slot *slot,
                                    const struct ArrowArray *entries, evt_type type) {
    size_t size = (size_t)(entries->offset + entries->length) * sizeof(uint32_t);
    evt_str offsets, bytes;
    bool plain = strings_of(&offsets, &bytes, entries, type);
    const char *copy = cache->entries.data;
    if (plain && cache->slot == slot && size == cache->by_entry.size &&
        cache->entries.size == offsets.size + bytes.size &&
        evt_str_equal(offsets, (evt_str){copy, offsets.size}) &&
        evt_str_equal(bytes, (evt_str){copy + offsets.size, bytes.size})) {
        return EVTOK_OK;
    }
    cache->slot = slot;
    cache->entries.size = 0;
    if (!evt_buffer_reuse(ctx, &cache->by_entry, size)) return EVTOK_NO_MEMORY;
    memset(cache->by_entry.data, 0xff, size);
    if (!plain) return EVTOK_OK;
    EVT_TRY(evt_buffer_reserve(ctx, &cache->entries, offsets.size + bytes.size));
    EVT_TRY(evt_buffer_append(ctx, &cache->entries, offsets.data, offsets.size));
    return evt_buffer_append(ctx, &cache->entries, bytes.data, bytes.size);
}

static evtok_status code_entries(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                 size_t input, uint32_t *codes) {
    const struct ArrowArray *entries;
    int64_t positions[EVT_VECTOR];
    EVT_TRY(evt_piece_locate(ctx, self->piece, input, &self->kept, &entries, positions));
    size_t n_entries = (size_t)(entries->offset + entries->length);
    /* With a dictionary far larger than the piece, clearing the cache costs more than it saves. */
    if (n_entries > 16 * evt_max((size_t)self->piece->array.length, self->piece->count)) {
        return look_up(ctx, self, slot, &self->kept, codes);
    }

    evt_code_cache *cache = &self->caches[slot->dictionary];
    if (cache->piece_serial != self->piece->serial) {
        EVT_TRY(prepare_entries(ctx, cache, slot, entries, self->piece->accesses[input].type));
        cache->piece_serial = self->piece->serial;
    }
    uint32_t *by_entry = cache->by_entry.data;
    for (size_t i = 0, count = self->kept.count; i < count; i++)
        codes[i] = positions[i] == EVT_NOWHERE ? EVT_CODE_MISSING : by_entry[positions[i]];
    evt_selection missed;
    EVT_TRY(look_up_misses(ctx, self, slot, codes, &missed));
    for (size_t i = 0; i < missed.count; i++)
        by_entry[positions[missed.rows[i]]] = codes[missed.rows[i]];
    return EVTOK_OK;
}

static evtok_status prepare_values(evt_context *ctx, evt_code_cache *cache, evt_type type) {
    if (cache->by_value && evt_type_same(cache->type, type)) return EVTOK_OK;
    evt_free(cache->by_value);
    cache->type = type;
    cache->by_value = evt_alloc_zeroed(ctx, (size_t)1 << CACHE_BITS, sizeof *cache->by_value);
    return cache->by_value ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static struct evt_coded_value *entry_for(struct evt_coded_value *entries, short_value value) {
    uint64_t hash = (value.low * 31 + value.high + (value.high >> 32)) * ODD;
    return &entries[(hash ^ hash << 29) >> (64 - CACHE_BITS)];
}

/* False if the cell is a text that is too long. */
static inline bool shorten(short_value *out, const evt_vector *cells, size_t i) {
    if (cells->type.kind != EVT_KIND_TEXT) {
        const void *numbers =
            cells->type.kind == EVT_KIND_FLOAT ? (void *)cells->floats : cells->ints;
        *out = (short_value){evt_load_word((const uint64_t *)numbers + i), 0};
        return true;
    }
    evt_str text = cells->texts[i];
    if (text.size >= sizeof *out) return false;
    uint64_t rest =
        text.size > 8 ? evt_load_word(text.data + text.size - 8) >> 8 * (16 - text.size) : 0;
    *out = (short_value){evt_str_word((evt_str){text.data, evt_min(text.size, 8)}),
                         rest | (uint64_t)text.size << 56};
    return true;
}

/* Fill in the codes that are UNSET: from `entries` for the values that are short and were met
 * lately, and otherwise from the dictionary. */
static inline evtok_status code_short_values(evt_context *ctx, evt_converter *self,
                                             const evt_slot *slot, struct evt_coded_value *entries,
                                             const short_value *values, const bool *is_short,
                                             uint32_t *codes) {
    for (size_t i = 0, count = self->kept.count; i < count; i++) {
        if (!is_short[i]) continue;
        const struct evt_coded_value *entry = entry_for(entries, values[i]);
        bool known = (entry->code != EVT_CODE_MISSING) & (entry->value.low == values[i].low) &
                     (entry->value.high == values[i].high);
        codes[i] = entry->code | (known - 1U); /* UNSET if not known, without a branch. */
    }
    evt_selection missed;
    EVT_TRY(look_up_misses(ctx, self, slot, codes, &missed));
    for (size_t i = 0; i < missed.count; i++) {
        size_t at = missed.rows[i];
        if (is_short[at])
            *entry_for(entries, values[at]) = (struct evt_coded_value){values[at], codes[at]};
    }
    return EVTOK_OK;
}

static evtok_status code_values(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                uint32_t *codes) {
    evt_code_cache *cache = &self->caches[slot->dictionary];
    evt_vector *cells = &self->cells;
    EVT_TRY(evt_piece_fetch(ctx, self->piece, slot->use, &self->kept, cells));
    if (cells->type.kind != EVT_KIND_TEXT && evt_kind_has_bytes(cells->type.kind))
        return look_up(ctx, self, slot, &self->kept, codes);
    EVT_TRY(prepare_values(ctx, cache, cells->type));

    short_value values[EVT_VECTOR];
    bool is_short[EVT_VECTOR] = {0};
    size_t count = cells->count;
    for (size_t i = 0; i < count; i++) {
        is_short[i] = cells->present[i] && shorten(&values[i], cells, i);
        /* An empty string is not `present`, and only look_up() can tell it from a null. */
        codes[i] = cells->present[i] || slot->declared->coded ? UNSET : EVT_CODE_MISSING;
        if (is_short[i]) __builtin_prefetch(entry_for(cache->by_value, values[i]));
    }
    return code_short_values(ctx, self, slot, cache->by_value, values, is_short, codes);
}

/* Polars holds a string as 16 bytes: the string itself if it is short, or else where it lies. Rows
 * that came from one dictionary entry share that place, but only within a piece is it sure to hold
 * the same string. */
static evtok_status code_views(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                               size_t input, uint32_t *codes) {
    const struct ArrowArray *array;
    int64_t positions[EVT_VECTOR];
    EVT_TRY(evt_piece_locate(ctx, self->piece, input, &self->kept, &array, positions));
    evt_code_cache *cache = &self->caches[slot->dictionary];
    if (cache->piece_serial != self->piece->serial) cache->by_entry.size = cache->entries.size = 0;
    cache->piece_serial = self->piece->serial;
    EVT_TRY(evt_buffer_pad(ctx, &cache->by_entry, sizeof(struct evt_coded_value) << CACHE_BITS));

    const char *views = array->buffers[1];
    short_value values[EVT_VECTOR];
    bool present[EVT_VECTOR] = {0};
    for (size_t i = 0, count = self->kept.count; i < count; i++) {
        present[i] = positions[i] != EVT_NOWHERE;
        codes[i] = present[i] ? UNSET : EVT_CODE_MISSING;
        if (present[i]) memcpy(&values[i], views + positions[i] * VIEW_SIZE, VIEW_SIZE);
    }
    return code_short_values(ctx, self, slot, cache->by_entry.data, values, present, codes);
}

evtok_status evt_converter_codes(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                 uint32_t *codes) {
    const evt_piece *piece = self->piece;
    const evt_term *term = &evt_converter_layout(self)->uses[slot->use].term;
    const evt_input_binding *input =
        term->kind == EVT_TERM_INPUT ? &piece->file->inputs[term->index] : NULL;
    bool text = !input || !evt_input_is_typed(piece->file, input);
    /* Setting up a cache does not pay for the few rows of one history being served. */
    bool few = evt_file_is_text(piece->file)
                   ? piece->text.size < EVT_VECTOR * 16
                   : piece->array.length < EVT_VECTOR && piece->count < EVT_VECTOR;
    if (!input || input->column == EVT_IN_PATH || few)
        return look_up(ctx, self, slot, &self->kept, codes);
    if (!text && evt_access_is_coded(&piece->accesses[term->index]))
        return code_entries(ctx, self, slot, term->index, codes);
    if (!text && input->type.kind == EVT_KIND_TEXT &&
        piece->accesses[term->index].type.storage == EVT_AS_VIEWS)
        return code_views(ctx, self, slot, term->index, codes);
    size_t all_caches = self->rules.layouts->n_dictionaries * sizeof(struct evt_coded_value)
                        << CACHE_BITS;
    if (all_caches > evt_memory_cap(ctx) / 128 || input->whole_as_int)
        return look_up(ctx, self, slot, &self->kept, codes);
    return code_values(ctx, self, slot, codes);
}

/* Names repeat, so each worker caches their codes and rarely locks the shared dictionary. */
evtok_status evt_converter_name_code(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                     uint32_t *out, evt_str name) {
    evt_code_cache *cache = &self->caches[slot->dictionary];
    uint32_t index = evt_table_find(&cache->names, name);
    if (index != EVT_ABSENT) {
        *out = ((const uint32_t *)cache->by_entry.data)[index];
        return EVTOK_OK;
    }
    evt_dictionary *names = &self->rules.layouts->dictionaries[slot->dictionary];
    EVT_TRY(evt_dictionary_encode(ctx, names, out, &name, 1));
    EVT_TRY(evt_buffer_append(ctx, &cache->by_entry, out, sizeof *out));
    return evt_table_add(ctx, &cache->names, name, &index);
}
