/* First the columns that can leave a row out are read. Then the rows that stay get their records,
 * and each further column is read straight into its slots. */
#include <stdio.h>

#include "read/converter.h"

#define WRITE_AHEAD 2048

static const evt_layout *layout_of(const evt_converter *self) {
    return self->batch->file->layout;
}

static const evtok_spec *spec_of(const evt_converter *self) {
    return self->rules.layouts->spec;
}

static evt_source_ledger *ledger_of(const evt_converter *self) {
    return &self->ledger.sources[layout_of(self)->index];
}

/* Count the kept rows that the verdicts do not call good, and close the gaps that they leave. */
static void leave_out(evt_converter *self, evt_reason reason) {
    if (self->verdicts.all_good) return;
    evt_incident *incident = &ledger_of(self)->left_out[reason];
    size_t count = 0;
    for (size_t i = 0; i < self->kept.count; i++) {
        if (self->verdicts.of[i] != EVT_GOOD) {
            evt_incident_note(incident, evt_converter_origin(self, i), (evt_str){0});
            continue;
        }
        self->kept.rows[count] = self->kept.rows[i];
        self->entities[count] = self->entities[i];
        self->times[count++] = self->times[i];
    }
    self->kept.count = count;
}

static evtok_status refuse_bad(evt_context *ctx, evt_converter *self, size_t use,
                               const char *fault) {
    if (self->verdicts.all_good) return EVTOK_OK;
    const uint8_t *bad = memchr(self->verdicts.of, EVT_BAD, self->kept.count);
    if (!bad) return EVTOK_OK;
    return evt_converter_refuse(ctx, self, use, self->kept.rows[bad - self->verdicts.of], fault);
}

static evtok_status check_text_ids(evt_context *ctx, evt_converter *self, size_t use) {
    bool integers = self->rules.id_type == EVT_ID_INT64;
    size_t longest = integers ? 0 : EVT_MAX_ID_SIZE;
    for (size_t i = 0; i < self->kept.count; i++) {
        if (self->entities[i].text.size <= longest) continue;
        return evt_converter_refuse(ctx, self, use, self->kept.rows[i],
                                    integers
                                        ? "is not a plain int64; set `entity_type: string`"
                                        : "is too long for an id, which has 4,096 bytes at most");
    }
    return EVTOK_OK;
}

static evtok_status read_entities(evt_context *ctx, evt_converter *self) {
    size_t use = layout_of(self)->entity_use;
    EVT_TRY(evt_batch_fetch(ctx, self->batch, use, &self->kept, &self->cells));
    if (self->cells.type.kind == EVT_KIND_TEXT) {
        EVT_TRY(evt_converter_spell(ctx, self, use, self->kept.rows));
    }
    EVT_TRY(evt_to_entities(ctx, self->entities, &self->verdicts, &self->cells, &self->spellings));
    EVT_TRY(refuse_bad(ctx, self, use,
                       "is a float too large to be an exact id; store ids as integers or strings"));
    leave_out(self, EVT_LEFT_NO_ENTITY);
    return check_text_ids(ctx, self, use);
}

static evtok_status read_times(evt_context *ctx, evt_converter *self, size_t use, int64_t *times) {
    evt_time_rules rules = {&self->batch->file->bindings[use].time_format, spec_of(self)->zone};
    EVT_TRY(evt_batch_fetch(ctx, self->batch, use, &self->kept, &self->cells));
    evt_to_times(times, &self->verdicts, &self->cells, &rules);
    if (self->verdicts.all_good) return EVTOK_OK;

    evt_kind kind = self->cells.type.kind;
    char fault[256] = "is outside the years 0 to 9999";
    if (kind != EVT_KIND_DATE && kind != EVT_KIND_TIMESTAMP) {
        (void)snprintf(fault, sizeof fault,
                       "is not a time in the column's format (%.120s); correct it, or set "
                       "`time_format`",
                       evt_time_format_name(rules.format));
    }
    return refuse_bad(ctx, self, use, fault);
}

static evtok_status read_event_times(evt_context *ctx, evt_converter *self) {
    EVT_TRY(read_times(ctx, self, layout_of(self)->time_use, self->times));
    leave_out(self, EVT_LEFT_NO_TIME);
    if (spec_of(self)->until == INT64_MAX) return EVTOK_OK;
    for (size_t i = 0; i < self->kept.count; i++)
        self->verdicts.of[i] = self->times[i] > spec_of(self)->until ? EVT_MISSING : EVT_GOOD;
    self->verdicts.all_good = !memchr(self->verdicts.of, EVT_MISSING, self->kept.count);
    leave_out(self, EVT_LEFT_UNTIL);
    return EVTOK_OK;
}

static void count_future(evt_converter *self) {
    int64_t now = spec_of(self)->eval_time;
    evt_incident *future = &ledger_of(self)->future;
    for (size_t i = 0; now != INT64_MAX && i < self->kept.count; i++) {
        if (self->times[i] > now)
            evt_incident_note(future, evt_converter_origin(self, i), (evt_str){0});
    }
}

/* Texts come before the records are placed, since they decide their sizes. */
static evtok_status read_texts(evt_context *ctx, evt_converter *self, size_t *sizes) {
    const evt_layout *layout = layout_of(self);
    self->texts.size = 0;
    for (size_t s = 0; s < layout->n_stored; s++) {
        const evt_slot *slot = &layout->slots[s];
        if (slot->purpose != EVT_AS_TEXT) continue;
        EVT_TRY(evt_batch_fetch(ctx, self->batch, slot->use, &self->kept, &self->cells));
        EVT_TRY(evt_converter_spell(ctx, self, slot->use, self->kept.rows));
        const evt_str *texts = self->cells.texts;
        EVT_TRY(evt_buffer_append(ctx, &self->texts, texts, self->kept.count * sizeof *texts));
        for (size_t i = 0; i < self->kept.count; i++) {
            sizes[i] += texts[i].size;
            if (sizes[i] < EVT_MAX_RECORD_SIZE) continue;
            return evt_converter_refuse(ctx, self, slot->use, self->kept.rows[i],
                                        "makes its row larger than 256 MiB");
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
    const evt_layout *layout = layout_of(self);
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
        evt_text_slot where = {(uint32_t)ends[i], (uint32_t)texts[i].size};
        memcpy(self->records[i] + slot->offset, &where, sizeof where);
        if (texts[i].size > 0) memcpy(self->records[i] + ends[i], texts[i].data, texts[i].size);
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

static evtok_status fill_number(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                                evt_incident *incidents) {
    double numbers[EVT_VECTOR];
    EVT_TRY(evt_batch_fetch(ctx, self->batch, slot->use, &self->kept, &self->cells));
    evt_to_numbers(numbers, &self->verdicts, &self->cells);
    for (size_t i = 0; i < self->kept.count; i++)
        *(double *)(self->records[i] + slot->offset) = numbers[i];
    for (size_t i = 0; !self->verdicts.all_good && i < self->kept.count; i++) {
        if (self->verdicts.of[i] != EVT_BAD) continue;
        evt_incident_note(&incidents[EVT_CELL_BAD_NUMBER], evt_converter_origin(self, i),
                          self->cells.texts[i]);
    }
    return EVTOK_OK;
}

static evtok_status fill_time(evt_context *ctx, evt_converter *self, const evt_slot *slot,
                              evt_incident *incidents) {
    int64_t times[EVT_VECTOR];
    EVT_TRY(read_times(ctx, self, slot->use, times));
    for (size_t i = 0; i < self->kept.count; i++) {
        if (times[i] > spec_of(self)->until) {
            times[i] = EVT_NO_TIME;
            evt_incident_note(&incidents[EVT_CELL_UNTIL], evt_converter_origin(self, i),
                              (evt_str){0});
        }
        *(int64_t *)(self->records[i] + slot->offset) = times[i];
    }
    return EVTOK_OK;
}

static evtok_status fill_slots(evt_context *ctx, evt_converter *self, size_t *ends) {
    const evt_layout *layout = layout_of(self);
    const evt_str *texts = self->texts.data;
    for (size_t s = 0; s < layout->n_stored; s++) {
        const evt_slot *slot = &layout->slots[s];
        if (slot->purpose == EVT_AS_CATEGORY) {
            EVT_TRY(fill_category(ctx, self, slot));
        } else if (slot->purpose == EVT_AS_NUMBER) {
            EVT_TRY(fill_number(ctx, self, slot, ledger_of(self)->cells[s]));
        } else if (slot->purpose == EVT_AS_TIME) {
            EVT_TRY(fill_time(ctx, self, slot, ledger_of(self)->cells[s]));
        } else {
            fill_text(self, slot, texts, ends);
            texts += self->kept.count;
        }
    }
    return EVTOK_OK;
}

evtok_status evt_convert(evt_context *ctx, evt_converter *converter, const evt_batch *batch,
                         evt_buffer *records) {
    converter->batch = batch;
    evt_arena_reset(&converter->spellings);
    evt_select_all(&converter->kept, batch->count);
    ledger_of(converter)->read += (int64_t)batch->count;
    for (size_t i = 0; i < batch->count; i++)
        converter->times[i] = EVT_NO_TIME;

    EVT_TRY(read_entities(ctx, converter));
    if (!layout_of(converter)->source->profile) EVT_TRY(read_event_times(ctx, converter));
    count_future(converter);
    size_t ends[EVT_VECTOR];
    EVT_TRY(place_records(ctx, converter, records, ends));
    return fill_slots(ctx, converter, ends);
}
