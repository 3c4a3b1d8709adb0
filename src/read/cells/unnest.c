#include "read/cells/unnest.h"

#include <inttypes.h>

#include "read/cells/missing.h"

/* The size of a list that is missing. Beside a parallel list, each of its elements is. */
#define NO_LIST (-1)

typedef enum { ROW_GOOD, ROW_EMPTY, ROW_INVALID } row_state;

static const evt_source *source_of(const evt_unnester *self) {
    return self->file->layout->source;
}

static evt_place place_of(const evt_unnester *self) {
    return evt_file_place(self->file, self->numbers[self->record]);
}

static const char *name_of(const evt_unnester *self, size_t input) {
    return self->file->layout->inputs[input].name;
}

void evt_unnester_begin(evt_unnester *unnester, const evt_file *file) {
    unnester->file = file;
    unnester->inputs.bytes.size = unnester->n_records = unnester->next_record = unnester->n_open =
        0;
}

evtok_status evt_unnester_take(evt_context *ctx, evt_unnester *unnester, evt_row_view records,
                               evt_arrow_records arrow) {
    size_t n_inputs = unnester->file->layout->n_inputs;
    EVT_TRY(evt_buffer_pad(ctx, &unnester->inputs.bytes, n_inputs * sizeof(evt_unnested_input)));
    for (size_t i = 0; i < n_inputs; i++)
        unnester->inputs.data[i].last = (evt_last_value){0};
    unnester->document = (evt_last_value){0};
    evt_arena_reset(&unnester->follower.arena);

    unnester->n_records = records.count;
    unnester->next_record = 0;
    unnester->arrow = arrow;
    for (size_t i = 0; i < records.count; i++) {
        unnester->numbers[i] = records.numbers[i];
        unnester->malformed[i] = records.n_malformed > 0 && records.malformed[i];
    }
    evt_buffer spare = unnester->cells;
    unnester->cells = *records.cells;
    *records.cells = spare;
    return EVTOK_OK;
}

/* ---- Values ---- */

/* The cell of a typed input, in the current record and at the current elements. */
static evtok_status find_typed(evt_context *ctx, const evt_unnester *self, evt_nested_cell *out,
                               size_t input) {
    const evt_access *access = &self->arrow.accesses[input];
    uint32_t at[EVT_MAX_LIST_LEVELS];
    for (size_t level = 0; level < EVT_MAX_LIST_LEVELS; level++)
        at[level] = (uint32_t)self->at[level];
    *out = (evt_nested_cell){access->schema, NULL, self->arrow.start + (int64_t)self->record};
    out->array = evt_access_follow_each(access, self->arrow.batch, &out->position, 1, at);
    if (out->array) return EVTOK_OK;
    return evt_refuse_damaged_column(ctx, self->file, input);
}

static evt_str text_cell(const evt_unnester *self, size_t input) {
    size_t column = evt_file_is_json(self->file) ? (size_t)self->file->inputs[input].column : input;
    return ((const evt_str *)self->cells.data)[column * EVT_VECTOR + self->record];
}

/* The text in which an input's `inner` path starts. */
static evtok_status find_start(evt_context *ctx, evt_unnester *self, evt_str *out, size_t input) {
    const evt_exploded *list = self->file->inputs[input].json_list;
    if (list) {
        *out = self->json_lists[list - source_of(self)->lists].value;
    } else if (evt_file_is_text(self->file)) {
        *out = text_cell(self, input);
    } else {
        evt_nested_cell cell;
        EVT_TRY(find_typed(ctx, self, &cell, input));
        evt_vector_gather(&self->spare, self->arrow.accesses[input].type, cell.array,
                          &cell.position, 1);
        *out = self->spare.texts[0];
    }
    return EVTOK_OK;
}

static bool is_remembered(const evt_last_value *last, evt_str from) {
    return last->from.data == from.data && last->from.size == from.size;
}

static bool is_missing_text(const evt_unnester *self, evt_str text) {
    text = evt_str_trim(text);
    return text.size == 0 || evt_str_is(text, "null") || evt_is_missing_text(source_of(self), text);
}

/* A cell of plain text as a JSON value. */
static evtok_status open_cell(evt_context *ctx, evt_unnester *self, evt_last_value *out,
                              evt_str cell) {
    if (!is_remembered(&self->document, cell)) {
        self->document = (evt_last_value){.from = cell};
        if (!is_missing_text(self, cell))
            EVT_TRY(evt_json_open_text(ctx, &self->follower, &self->document.value, cell));
        self->document.fault = self->follower.fault;
    }
    *out = self->document;
    return EVTOK_OK;
}

static bool starts_in_plain_text(const evt_unnester *self, size_t input) {
    return !self->file->inputs[input].json_list && !evt_file_is_json(self->file);
}

static evtok_status look_up(evt_context *ctx, evt_unnester *self, size_t input, evt_str from) {
    evt_unnested_input *own = &self->inputs.data[input];
    evt_last_value *last = &own->last;
    *last = (evt_last_value){from, .value = from};
    self->follower.fault = (evt_str){0};
    if (starts_in_plain_text(self, input)) {
        EVT_TRY(open_cell(ctx, self, last, from));
        own->met_no_json |= last->value.size == 0 && !is_missing_text(self, from);
    }
    EVT_TRY(evt_json_follow(ctx, &self->follower, &last->value, self->file->inputs[input].inner));
    if (evt_is_list_input(self->file->layout, input))
        EVT_TRY(evt_json_open_string(ctx, &self->follower, &last->value));
    if (self->follower.fault.data) last->fault = self->follower.fault;
    own->seen |= last->value.size > 0;
    return EVTOK_OK;
}

/* The value of an input that lies within JSON. */
static evtok_status find_value(evt_context *ctx, evt_unnester *self, evt_str *out, row_state *state,
                               size_t input) {
    const evt_last_value *last = &self->inputs.data[input].last;
    evt_str from;
    EVT_TRY(find_start(ctx, self, &from, input));
    if (!is_remembered(last, from)) EVT_TRY(look_up(ctx, self, input, from));
    *out = last->value;
    if (!last->fault.data) return EVTOK_OK;
    *state = ROW_INVALID;
    if (source_of(self)->skip_invalid) return EVTOK_OK;
    return evt_json_refuse_cell(ctx, place_of(self).text, name_of(self, input), last->fault);
}

/* ---- Lists ---- */

static evtok_status refuse_too_many(evt_context *ctx, const evt_unnester *self) {
    return EVT_FAIL(
        ctx, EVTOK_INVALID,
        "%s: `explode` makes more than %s rows of it; divide its lists among several rows",
        place_of(self).text, evt_count(EVT_MAX_EXPLODED_ROWS).text);
}

static evtok_status open_typed_list(evt_context *ctx, evt_unnester *self, int64_t *size,
                                    const evt_exploded *list, size_t input) {
    evt_nested_cell cell;
    EVT_TRY(find_typed(ctx, self, &cell, input));
    if (cell.position == EVT_NOWHERE || !evt_is_list_type(cell.schema)) return EVTOK_OK;
    *size = evt_list_size(cell);
    self->inputs.data[input].seen = true;
    self->typed_sizes[list->level] = *size;
    return *size > EVT_MAX_EXPLODED_ROWS ? refuse_too_many(ctx, self) : EVTOK_OK;
}

/* What stands where a list should; empty if that is just a missing value. */
static evt_str other_than_list(const evt_unnester *self, size_t input) {
    const evt_last_value *last = &self->inputs.data[input].last;
    bool whole_cell =
        starts_in_plain_text(self, input) && self->file->inputs[input].inner.size == 0;
    evt_str text = whole_cell ? last->from : last->value;
    if (!whole_cell && text.size > 0 && text.data[0] == '"') text = evt_json_inside(text);
    return is_missing_text(self, text) || evt_str_is(text, "NaN") ? (evt_str){0} : text;
}

static evtok_status open_json_list(evt_context *ctx, evt_unnester *self, evt_json_entries *entries,
                                   row_state *state, size_t input) {
    evt_str value;
    EVT_TRY(find_value(ctx, self, &value, state, input));
    if (*state == ROW_INVALID) return EVTOK_OK;
    if (value.size > 0 && value.data[0] == '[') {
        *entries = evt_json_entries_of(value);
        return EVTOK_OK;
    }
    evt_str other = other_than_list(self, input);
    if (other.size == 0) return EVTOK_OK;
    *state = ROW_INVALID;
    if (source_of(self)->skip_invalid) return EVTOK_OK;
    return EVT_FAIL(
        ctx, EVTOK_INVALID,
        "%s, column '%s': '%.*s' is no list, so `explode` cannot take it apart; write it "
        "as a JSON list, name it under `missing`, or set `on_invalid: skip`",
        place_of(self).text, name_of(self, input), evt_str_shown(other), other.data);
}

static int64_t count_entries(evt_json_entries entries) {
    int64_t count = 0;
    while (evt_json_next_entry(&entries))
        count++;
    return count;
}

/* Open the parallel lists of a level, and check that they are equally long. */
static evtok_status open_level(evt_context *ctx, evt_unnester *self, row_state *state,
                               size_t level) {
    const evt_source *source = source_of(self);
    bool parallel = source->n_lists > source->n_levels;
    int64_t shared_size = NO_LIST;
    const char *first = NULL;
    self->at[level] = -1;
    self->typed_sizes[level] = 0;
    for (size_t i = 0; i < source->n_lists && *state == ROW_GOOD; i++) {
        const evt_exploded *list = &source->lists[i];
        if (list->level != level) continue;
        size_t input = evt_list_input(self->file->layout, list);
        evt_json_entries *entries = &self->json_lists[i];
        int64_t size = NO_LIST;
        *entries = (evt_json_entries){0};
        EVT_TRY(self->file->inputs[input].inner.data
                    ? open_json_list(ctx, self, entries, state, input)
                    : open_typed_list(ctx, self, &size, list, input));
        if (entries->at && parallel) size = count_entries(*entries);
        if (size == NO_LIST || size == shared_size) continue;
        if (!first) {
            first = list->name.name;
            shared_size = size;
            continue;
        }
        *state = ROW_INVALID;
        if (source->skip_invalid) break;
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "%s: the lists '%s' and '%s' are exploded together, but their lengths are "
                        "%" PRId64 " and %" PRId64
                        "; give each a source of its own if they are not "
                        "parallel, or set `on_invalid: skip`",
                        place_of(self).text, first, list->name.name, shared_size, size);
    }
    return EVTOK_OK;
}

/* Move the lists of a level on to their next elements, if they have any. */
static bool step_level(evt_unnester *self, size_t level) {
    const evt_source *source = source_of(self);
    bool found = ++self->at[level] < self->typed_sizes[level];
    for (size_t i = 0; i < source->n_lists; i++) {
        evt_json_entries *entries = &self->json_lists[i];
        if (source->lists[i].level == level && entries->at) found |= evt_json_next_entry(entries);
    }
    return found;
}

/* ---- Rows ---- */

/* Move to the next element of the innermost list that has one, or else to the next record. */
static bool move_on(evt_unnester *self) {
    while (self->n_open > 0 && !step_level(self, self->n_open - 1))
        self->n_open--;
    if (self->n_open > 0) return true;
    if (self->next_record == self->n_records) return false;
    self->record = self->next_record++;
    self->n_rows = 0;
    return true;
}

/* From there, go to the first elements of the lists within. */
static evtok_status descend(evt_context *ctx, evt_unnester *self, row_state *state) {
    while (*state == ROW_GOOD && self->n_open < source_of(self)->n_levels) {
        EVT_TRY(open_level(ctx, self, state, self->n_open));
        if (*state == ROW_GOOD && !step_level(self, self->n_open)) *state = ROW_EMPTY;
        self->n_open += *state == ROW_GOOD;
    }
    return EVTOK_OK;
}

static evtok_status fill_cells(evt_context *ctx, evt_unnester *self, evt_str *cells,
                               row_state *state) {
    const evt_file *file = self->file;
    size_t n_inputs = file->layout->n_inputs - source_of(self)->n_lists;
    for (size_t input = 0; input < n_inputs && *state == ROW_GOOD; input++) {
        evt_str *cell = &cells[input * EVT_VECTOR];
        if (file->inputs[input].column == EVT_IN_PATH) continue;
        if (file->inputs[input].inner.data) {
            EVT_TRY(find_value(ctx, self, cell, state, input));
        } else if (evt_file_is_text(file)) {
            *cell = text_cell(self, input);
        }
    }
    return EVTOK_OK;
}

evtok_status evt_unnester_next(evt_context *ctx, evt_unnester *unnester, evt_row_view *rows) {
    size_t n_cells = unnester->file->layout->n_inputs * EVT_VECTOR;
    evt_str *cells = evt_buffer_reuse(ctx, rows->cells, n_cells * sizeof *cells);
    if (!cells) return EVTOK_NO_MEMORY;
    for (rows->count = rows->n_malformed = 0; rows->count < EVT_VECTOR && move_on(unnester);) {
        size_t row = rows->count++;
        if (unnester->n_rows == EVT_MAX_EXPLODED_ROWS) return refuse_too_many(ctx, unnester);
        row_state state = unnester->malformed[unnester->record] ? ROW_INVALID : ROW_GOOD;
        EVT_TRY(descend(ctx, unnester, &state));
        EVT_TRY(fill_cells(ctx, unnester, cells + row, &state));
        rows->numbers[row] = unnester->numbers[unnester->record];
        rows->malformed[row] = state != ROW_GOOD;
        rows->n_malformed += state != ROW_GOOD;
        unnester->empty[row] = state == ROW_EMPTY;
        unnester->records[row] = (uint16_t)unnester->record;
        unnester->ordinals[row] = unnester->n_rows++;
        for (size_t level = 0; level < unnester->n_open; level++)
            unnester->elements[row][level] = (uint32_t)unnester->at[level];
    }
    return EVTOK_OK;
}

void evt_unnester_free(evt_unnester *unnester) {
    if (!unnester) return;
    evt_buffer_free(&unnester->inputs.bytes);
    evt_buffer_free(&unnester->cells);
    evt_arena_free(&unnester->follower.arena);
    evt_free(unnester);
}
