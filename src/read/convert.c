/* The rows that pass the screen get their records, and each further column is read straight into
 * its slots. */
#include "read/converter.h"

#define WRITE_AHEAD 2048

/* Whether the cells that were just fetched have NULL data only for nulls. Just a typed column of
 * strings tells those from empty ones. */
static bool keeps_empty_strings(const evt_converter *self, const evt_slot *slot) {
    const evt_file *file = self->batch->file;
    const evt_term *term = &file->layout->uses[slot->use].term;
    return term->kind == EVT_TERM_INPUT && file->inputs[term->index].column != EVT_IN_PATH &&
           !evt_file_is_text(file) && self->cells.type.kind == EVT_KIND_TEXT;
}

static evtok_status fetch_texts(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                evt_str *texts) {
    EVT_TRY(evt_batch_fetch(ctx, self->batch, slot->use, &self->kept, &self->cells));
    bool has_blanks = keeps_empty_strings(self, slot);
    EVT_TRY(evt_converter_spell(ctx, self, slot->use, self->kept.rows));
    for (size_t i = 0; i < self->kept.count; i++) {
        texts[i] = self->cells.texts[i];
        if (texts[i].size == 0 && !has_blanks) texts[i].data = NULL;
    }
    return EVTOK_OK;
}

/* All slots come first, since their buffer moves as it grows. */
static evtok_status pack_leaves(evt_context *ctx, evt_converter *self) {
    const evt_layout *layout = evt_converter_layout(self);
    self->leaves.size = self->leaf_ends.size = 0;
    for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_slots; slot++) {
        if (slot->purpose != EVT_AS_LEAVES) continue;
        uint32_t *ends = evt_buffer_extend(ctx, &self->leaf_ends, self->kept.count * sizeof *ends);
        if (!ends) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_converter_pack(ctx, self, slot, ends));
    }
    return EVTOK_OK;
}

/* `*taken` counts the cells of leaves that earlier slots had. */
static void take_leaves(const evt_converter *self, size_t *taken, evt_str *texts) {
    const uint32_t *ends = self->leaf_ends.data;
    for (size_t i = 0; i < self->kept.count; i++, ++*taken) {
        uint32_t start = *taken > 0 ? ends[*taken - 1] : 0, size = ends[*taken] - start;
        texts[i] =
            size > 0 ? (evt_str){(const char *)self->leaves.data + start, size} : (evt_str){0};
    }
}

/* Texts come before the records are placed, since they decide their sizes. */
static evtok_status read_texts(evt_context *ctx, evt_converter *self, size_t *sizes) {
    const evt_layout *layout = evt_converter_layout(self);
    size_t taken = 0;
    self->texts.size = 0;
    EVT_TRY(pack_leaves(ctx, self));
    for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_stored; slot++) {
        if (slot->purpose != EVT_AS_TEXT && slot->purpose != EVT_AS_LEAVES) continue;
        evt_str *texts = evt_buffer_extend(ctx, &self->texts, self->kept.count * sizeof *texts);
        if (!texts) return EVTOK_NO_MEMORY;
        if (slot->purpose == EVT_AS_LEAVES) take_leaves(self, &taken, texts);
        if (slot->purpose == EVT_AS_TEXT) EVT_TRY(fetch_texts(ctx, self, slot, texts));
        for (size_t i = 0; i < self->kept.count; i++) {
            sizes[i] += texts[i].size;
            if (sizes[i] < EVT_MAX_RECORD_SIZE) continue;
            return EVT_FAIL(
                ctx, EVTOK_INVALID, "%s, column '%s': the cell makes its row larger than 256 MiB",
                evt_file_place(self->batch->file, self->batch->numbers[self->kept.rows[i]]).text,
                slot->declared->column.name);
        }
    }
    return EVTOK_OK;
}

static size_t padded(size_t size) {
    return (size + 7) & ~(size_t)7;
}

/* Give each kept row its record, with the header and the id. `ends` is left at the id's end. */
static evtok_status place_records(evt_context *ctx, evt_converter *self, evt_buffer *records,
                                  size_t *ends) {
    const evt_layout *layout = evt_converter_layout(self);
    size_t count = self->kept.count, total = 0;
    for (size_t i = 0; i < count; i++)
        ends[i] = layout->fixed_size + self->entities[i].text.size;
    EVT_TRY(read_texts(ctx, self, ends));
    for (size_t i = 0; i < count; i++)
        total += padded(ends[i]);
    char *at = evt_buffer_extend(ctx, records, total);
    if (!at) return EVTOK_NO_MEMORY;

    uint64_t file = self->batch->file->index << EVT_ROW_BITS;
    const int64_t *numbers = self->batch->numbers;
    uint32_t fixed_size = layout->fixed_size;
    uint16_t source = layout->index;
    for (size_t i = 0; i < count; i++) {
        evt_str id = self->entities[i].text;
        size_t size = padded(ends[i]);
        __builtin_prefetch(at + WRITE_AHEAD, 1);
        /* Padding may be spilled, and must not carry stale memory to disk. */
        memset(at + fixed_size - 8, 0, 8);
        memset(at + size - 8, 0, 8);
        uint64_t origin = file | (uint64_t)numbers[self->kept.rows[i]];
        *(evt_record *)at = (evt_record){self->entities[i].hash, self->times[i], origin,
                                         (uint32_t)size,         source,         (uint16_t)id.size};
        if (id.size > 0) memcpy(at + fixed_size, id.data, id.size);
        ends[i] = fixed_size + id.size;
        self->records[i] = at;
        at += size;
    }
    return EVTOK_OK;
}

static void fill_text(evt_converter *self, const evt_slot *slot, const evt_str *texts,
                      size_t *ends) {
    for (size_t i = 0; i < self->kept.count; i++) {
        evt_text_slot where = {texts[i].data ? (uint32_t)ends[i] : 0, (uint32_t)texts[i].size};
        memcpy(self->records[i] + slot->offset, &where, sizeof where);
        if (texts[i].data) evt_str_copy(self->records[i] + ends[i], texts[i]);
        ends[i] += texts[i].size;
    }
}

static evtok_status fill_category(evt_context *ctx, evt_converter *self, const evt_slot *slot) {
    uint32_t codes[EVT_VECTOR];
    EVT_TRY(evt_converter_codes(ctx, self, slot, codes));
    for (size_t i = 0, count = self->kept.count, offset = slot->offset; i < count; i++)
        *(uint32_t *)(self->records[i] + offset) = codes[i];
    return EVTOK_OK;
}

/* A run is spelled as its id is, so that the dictionary lists each once. */
static evtok_status fill_run(evt_context *ctx, evt_converter *self, const evt_slot *slot) {
    uint32_t code = 0;
    for (size_t i = 0; i < self->kept.count; i++) {
        if (i == 0 || evt_entity_compare(self->entities[i - 1], self->entities[i]) != 0) {
            evt_short_text room;
            EVT_TRY(evt_converter_name_code(ctx, self, slot, &code,
                                            evt_entity_spell(self->entities[i], &room)));
        }
        *(uint32_t *)(self->records[i] + slot->offset) = code;
    }
    return EVTOK_OK;
}

/* Numbers, seconds and indices all take eight bytes. */
static void fill_words(evt_converter *self, const evt_slot *slot, const void *words) {
    for (size_t i = 0; i < self->kept.count; i++)
        memcpy(self->records[i] + slot->offset, (const char *)words + 8 * i, 8);
}

static evtok_status fill_number(evt_context *ctx, evt_converter *self, const evt_slot *slot) {
    double numbers[EVT_VECTOR];
    EVT_TRY(evt_converter_checked_numbers(ctx, self, slot, numbers));
    fill_words(self, slot, numbers);
    return EVTOK_OK;
}

static evtok_status fill_index(evt_context *ctx, evt_converter *self, const evt_slot *slot) {
    int64_t indices[EVT_VECTOR];
    EVT_TRY(evt_converter_indices(ctx, self, slot->use, indices));
    fill_words(self, slot, indices);
    return EVTOK_OK;
}

static evtok_status fill_time(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                              evt_incident *incidents) {
    int64_t times[EVT_VECTOR];
    EVT_TRY(evt_converter_times(ctx, self, slot->use, times));
    for (size_t i = 0; i < self->kept.count; i++) {
        if (times[i] > self->rules.layouts->spec->until) {
            times[i] = EVT_NO_TIME;
            evt_incident_note(&incidents[EVT_CELL_UNTIL], evt_converter_origin(self, i),
                              (evt_str){0});
        }
        *(int64_t *)(self->records[i] + slot->offset) = times[i];
    }
    return EVTOK_OK;
}

static evtok_status fill_slots(evt_context *ctx, evt_converter *self, size_t *ends) {
    const evt_layout *layout = evt_converter_layout(self);
    const evt_str *texts = self->texts.data;
    for (size_t s = 0; s < layout->n_stored; s++) {
        const evt_slot *slot = &layout->slots[s];
        if (slot->declared->role == EVT_RUN) {
            EVT_TRY(fill_run(ctx, self, slot));
        } else if (slot->purpose == EVT_AS_CATEGORY) {
            EVT_TRY(fill_category(ctx, self, slot));
        } else if (slot->purpose == EVT_AS_NUMBER) {
            EVT_TRY(fill_number(ctx, self, slot));
        } else if (slot->purpose == EVT_AS_INDEX) {
            EVT_TRY(fill_index(ctx, self, slot));
        } else if (slot->purpose == EVT_AS_SECONDS) {
            fill_words(self, slot, self->seconds);
        } else if (slot->purpose == EVT_AS_TIME) {
            EVT_TRY(fill_time(ctx, self, slot, evt_converter_counts(self)->cells[s]));
        } else {
            fill_text(self, slot, texts, ends);
            texts += self->kept.count;
        }
    }
    return EVTOK_OK;
}

evtok_status evt_convert(evt_context *ctx, evt_converter *converter, evt_batch *batch,
                         evt_buffer *records) {
    converter->batch = batch;
    EVT_TRY(evt_converter_screen(ctx, converter));
    size_t ends[EVT_VECTOR] = {0};
    EVT_TRY(place_records(ctx, converter, records, ends));
    return fill_slots(ctx, converter, ends);
}
