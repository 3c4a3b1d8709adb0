/* Deciding which of a piece's rows are kept, and counting the others by reason. */
#include <math.h>
#include <stdio.h>

#include "base/utf8.h"
#include "read/convert/converter.h"
#include "read/plan/term_type.h"
#include "text/number.h"

#define MAX_RUN_NAME 200

#define SKIP_ADVICE ", or set `on_invalid: skip`"

/* Remove the rows that are in the state `state` from the kept rows, and count them under
 * `reason`. */
static void leave_out_noting(evt_converter *self, evt_cell_state state, evt_reason reason,
                             evt_str example) {
    if (self->states.all_good) return;
    evt_occurrences *occurrences = &evt_converter_counts(self)->left_out[reason];
    size_t count = 0;
    for (size_t i = 0; i < self->kept.count; i++) {
        if (self->states.of[i] == state) {
            evt_occurrences_note(occurrences, evt_converter_origin(self, i), example);
            continue;
        }
        self->states.of[count] = self->states.of[i];
        self->kept.rows[count] = self->kept.rows[i];
        self->entities[count] = self->entities[i];
        self->seconds[count] = self->seconds[i];
        self->times[count++] = self->times[i];
    }
    self->kept.count = count;
}

static void leave_out(evt_converter *self, evt_cell_state state, evt_reason reason) {
    leave_out_noting(self, state, reason, (evt_str){0});
}

static void leave_out_invalid(evt_converter *self, size_t use) {
    const char *column = evt_converter_layout(self)->uses[use].column.name;
    leave_out_noting(self, EVT_BAD, EVT_LEFT_INVALID, column ? evt_str_of(column) : (evt_str){0});
}

static evtok_status deal_with_bad(evt_context *ctx, evt_converter *self, size_t use,
                                  const char *fault) {
    if (self->states.all_good) return EVTOK_OK;
    const uint8_t *bad = memchr(self->states.of, EVT_BAD, self->kept.count);
    if (bad && !evt_converter_layout(self)->source->skip_invalid) {
        return evt_converter_refuse(ctx, self, use, self->kept.rows[bad - self->states.of], fault);
    }
    leave_out_invalid(self, use);
    return EVTOK_OK;
}

static void set_state(evt_converter *self, size_t i, bool good, evt_cell_state otherwise) {
    self->states.of[i] = (uint8_t)(good ? EVT_GOOD : otherwise);
    self->states.all_good = good && (i == 0 || self->states.all_good);
}

static void count_misses(evt_converter *self) {
    const evt_layout *layout = evt_converter_layout(self);
    for (size_t j = 0; j < layout->source->n_lookups; j++) {
        for (size_t i = 0; layout->joins[j].lookup && i < self->kept.count; i++) {
            if (evt_piece_matches(self->piece, j)[self->kept.rows[i]] != EVT_ABSENT) continue;
            evt_occurrences_note(&evt_converter_counts(self)->misses[j],
                                 evt_converter_origin(self, i), (evt_str){0});
        }
    }
}

static evtok_status filter_shapes(evt_context *ctx, evt_converter *self) {
    const evt_piece *piece = self->piece;
    evt_source_counter *counts = evt_converter_counts(self);
    if (piece->count > 0 &&
        (uint64_t)piece->numbers[piece->count - 1] >= evt_records_end(piece->file->layout)) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "'%s' has over %s records, too many to `explode` beside so many other "
                        "files; divide it, or join the small ones",
                        piece->file->path,
                        evt_count((int64_t)evt_records_end(piece->file->layout) - 1).text);
    }
    EVT_TRY(evt_piece_shape(ctx, self->piece, &self->kept));
    counts->read += (int64_t)piece->count;
    counts->left_out[EVT_LEFT_WHERE].count +=
        (int64_t)(piece->count - piece->n_malformed - self->kept.count);
    for (size_t i = 0; piece->n_malformed > 0 && i < piece->count; i++) {
        uint64_t origin = evt_piece_origin(piece, i);
        evt_reason reason =
            evt_piece_is_empty_list(piece, i) ? EVT_LEFT_EMPTY_LIST : EVT_LEFT_INVALID;
        if (piece->malformed[i])
            evt_occurrences_note(&counts->left_out[reason], origin, (evt_str){0});
    }
    count_misses(self);
    for (size_t i = 0; i < self->kept.count; i++) {
        self->times[i] = EVT_NO_TIME;
        self->seconds[i] = 0;
    }
    return EVTOK_OK;
}

/* A run's name is also used as the name of a folder. */
static bool can_name_folder(evt_str name) {
    bool good = name.size <= MAX_RUN_NAME && (name.size == 0 || name.data[0] != '.');
    for (uint32_t c = 0; good && name.size > 0;) {
        size_t size = evt_utf8_decode(name, &c);
        good = size > 0 && !evt_is_control(c) && c != '/' && c != '\\';
        name = (evt_str){name.data + size, name.size - size};
    }
    return good;
}

static evtok_status filter_runs(evt_context *ctx, evt_converter *self, size_t use) {
    for (size_t i = 0; i < self->kept.count; i++) {
        bool repeated = i > 0 && self->entities[i].text.data == self->entities[i - 1].text.data;
        set_state(self, i,
                  repeated ? self->states.of[i - 1] == EVT_GOOD
                           : can_name_folder(self->entities[i].text),
                  EVT_BAD);
    }
    return deal_with_bad(
        ctx, self, use,
        "cannot name a run, which is also a folder: it must have at most 200 bytes, "
        "no slash or control character, and no dot at its start");
}

static evtok_status filter_entities(evt_context *ctx, evt_converter *self) {
    size_t use = evt_converter_layout(self)->entity_use;
    EVT_TRY(evt_piece_fetch(ctx, self->piece, use, &self->kept, &self->cells));
    if (self->cells.type.kind == EVT_KIND_TEXT)
        EVT_TRY(evt_converter_spell(ctx, self, use, self->kept.rows));
    EVT_TRY(evt_piece_normalize(ctx, self->piece, &self->cells));
    bool typed_integers = self->cells.type.kind == EVT_KIND_INT;
    bool typed_floats = self->cells.type.kind == EVT_KIND_FLOAT;
    EVT_TRY(evt_to_entities(ctx, self->entities, &self->states, &self->cells, &self->piece->texts));
    if (!typed_integers && evt_converter_layout(self)->normalize)
        evt_check_text_ids(self->entities, &self->states, self->kept.count);
    EVT_TRY(deal_with_bad(
        ctx, self, use,
        typed_floats ? "is a float too large to be an exact id; store ids as integers or strings"
                     : "is an id in scientific notation, which has lost digits, as a spreadsheet "
                       "rounds long numbers; export the ids again, as text"));
    leave_out(self, EVT_MISSING, EVT_LEFT_NO_ENTITY);
    if (typed_integers) return EVTOK_OK;
    if (self->rules.layouts->spec->scheme->unit->names_folders) return filter_runs(ctx, self, use);

    bool integers = self->rules.id_type == EVT_ID_INT64;
    for (size_t i = 0; i < self->kept.count; i++)
        set_state(self, i, self->entities[i].text.size <= (integers ? 0 : EVT_MAX_ID_SIZE),
                  EVT_BAD);
    return deal_with_bad(ctx, self, use,
                         integers ? "is not a plain int64; set `entity_type: string`" SKIP_ADVICE
                                  : "is too long for an id, which has 4,096 bytes at most");
}

/* Clamped well within int64, so that no time can equal EVT_NO_TIME. */
static int64_t microseconds_of(double seconds) {
    return (int64_t)fmax(fmin(nearbyint(seconds * EVT_SECOND), 0x1p62), -0x1p62);
}

/* Whether the times are plain numbers of seconds. Those are read as doubles, so that they keep all
 * their digits and may lie outside any calendar, as a simulation's times do. */
static bool has_plain_seconds(const evt_converter *self, size_t use) {
    const evt_time_format *given = evt_converter_layout(self)->source->time_format;
    evt_kind kind = evt_term_origin(&evt_converter_layout(self)->uses[use].term, self->piece->file);
    if ((given && given->style != EVT_TIME_SECONDS) || kind == EVT_KIND_DATE ||
        kind == EVT_KIND_TIMESTAMP)
        return false;
    return given || self->piece->file->column_formats[use].time_format.style == EVT_TIME_SECONDS;
}

/* Parsing a time rounds it to microseconds. For a count of milli-, micro- or nanoseconds, work the
 * seconds out again from the number itself, wherever a double holds that exactly. */
static void refine_seconds(evt_converter *self, size_t use) {
    const evt_column_format *column_format = &self->piece->file->column_formats[use];
    evt_time_style style = column_format->time_format.style;
    evt_kind kind = self->cells.type.kind;
    if (style < EVT_TIME_MILLISECONDS || style > EVT_TIME_NANOSECONDS || kind == EVT_KIND_DATE ||
        kind == EVT_KIND_TIMESTAMP)
        return;
    double per_second = (double)evt_ticks_per_second(3 * (int)(style - EVT_TIME_SECONDS));
    double ticks[EVT_VECTOR];
    evt_cell_states ignored;
    evt_to_numbers(ticks, &ignored, &self->cells, 0);
    for (size_t i = 0; i < self->kept.count; i++) {
        bool moved =
            fabs(ticks[i] / per_second - self->seconds[i]) > 1; /* To the end of its day. */
        if (fabs(ticks[i]) < 0x1p53 && !moved) self->seconds[i] = ticks[i] / per_second;
    }
}

static evtok_status read_seconds(evt_context *ctx, evt_converter *self, size_t use) {
    if (!has_plain_seconds(self, use)) {
        EVT_TRY(evt_converter_times(ctx, self, use, self->times));
        for (size_t i = 0; i < self->kept.count; i++)
            self->seconds[i] = (double)self->times[i] / EVT_SECOND;
        refine_seconds(self, use);
        return EVTOK_OK;
    }
    EVT_TRY(evt_converter_numbers(ctx, self, use, self->seconds));
    for (size_t i = 0; i < self->kept.count; i++) {
        bool missing = isnan(self->seconds[i]) && self->states.of[i] != EVT_BAD;
        set_state(self, i, isfinite(self->seconds[i]), missing ? EVT_MISSING : EVT_BAD);
        self->times[i] =
            isfinite(self->seconds[i]) ? microseconds_of(self->seconds[i]) : EVT_NO_TIME;
    }
    return EVTOK_OK;
}

static evtok_status filter_time_cells(evt_context *ctx, evt_converter *self, size_t use,
                                      int64_t *times) {
    EVT_TRY(evt_converter_layout(self)->exact_times ? read_seconds(ctx, self, use)
                                                    : evt_converter_times(ctx, self, use, times));
    if (self->states.all_good) return EVTOK_OK;
    evt_kind kind = self->cells.type.kind;
    char fault[320] = "is outside the years 0 to 9999; correct it" SKIP_ADVICE;
    if (kind != EVT_KIND_DATE && kind != EVT_KIND_TIMESTAMP) {
        (void)snprintf(fault, sizeof fault,
                       "is not a time in the column's format (%.120s); set `time_format`, list it "
                       "under `missing`" SKIP_ADVICE,
                       evt_time_format_name(&self->piece->file->column_formats[use].time_format));
    }
    return deal_with_bad(ctx, self, use, fault);
}

/* Of the rows whose time is missing, mark those that the source's `static` names as good. */
static evtok_status spare_static_rows(evt_context *ctx, evt_converter *self) {
    const evt_layout *layout = evt_converter_layout(self);
    const evt_slot *slot = layout->static_slot;
    if (!slot || self->states.all_good) return EVTOK_OK;
    evt_selection untimed = {.count = 0};
    for (size_t i = 0; i < self->kept.count; i++) {
        if (self->states.of[i] == EVT_MISSING) untimed.rows[untimed.count++] = self->kept.rows[i];
    }
    if (untimed.count == 0) return EVTOK_OK;
    EVT_TRY(evt_piece_fetch(ctx, self->piece, slot->use, &untimed, &self->cells));
    EVT_TRY(evt_converter_spell(ctx, self, slot->use, untimed.rows));
    EVT_TRY(evt_piece_normalize(ctx, self->piece, &self->cells));
    for (size_t i = 0, next = 0; i < self->kept.count; i++) {
        if (self->states.of[i] != EVT_MISSING) continue;
        evt_str name = self->cells.texts[next++];
        if (slot->declared->role == EVT_PART_CODE) name = evt_class_of_code(name);
        if (name.size > 0 && evt_table_find(&layout->static_names, name) != EVT_ABSENT)
            self->states.of[i] = EVT_GOOD;
    }
    return EVTOK_OK;
}

static evtok_status filter_times(evt_context *ctx, evt_converter *self) {
    const evtok_spec *spec = self->rules.layouts->spec;
    EVT_TRY(filter_time_cells(ctx, self, evt_converter_layout(self)->time_use, self->times));
    if (!evt_converter_layout(self)->all_static) {
        EVT_TRY(spare_static_rows(ctx, self));
        leave_out(self, EVT_MISSING, EVT_LEFT_NO_TIME);
    }
    if (spec->limits.until == INT64_MAX) return EVTOK_OK;
    for (size_t i = 0; i < self->kept.count; i++)
        set_state(self, i, self->times[i] <= spec->limits.until, EVT_MISSING);
    leave_out(self, EVT_MISSING, EVT_LEFT_UNTIL);
    return EVTOK_OK;
}

static evtok_status filter_numbers(evt_context *ctx, evt_converter *self, size_t use) {
    double numbers[EVT_VECTOR];
    EVT_TRY(evt_converter_numbers(ctx, self, use, numbers));
    for (size_t i = 0; i < self->kept.count; i++)
        set_state(self, i, !evt_converter_disagrees(self, use, i), EVT_BAD);
    leave_out_invalid(self, use);
    return EVTOK_OK;
}

static evtok_status filter_indices(evt_context *ctx, evt_converter *self, const evt_slot *slot) {
    int64_t indices[EVT_VECTOR];
    EVT_TRY(evt_converter_indices(ctx, self, slot->use, indices));
    if (slot->declared->role == EVT_CAUSE)
        return deal_with_bad(ctx, self, slot->use,
                             "is not the `seq` of a cause, nor null or -1" SKIP_ADVICE);
    for (size_t i = 0; i < self->kept.count; i++)
        set_state(self, i, self->states.of[i] == EVT_GOOD && indices[i] >= 0, EVT_BAD);
    return deal_with_bad(ctx, self, slot->use,
                         "is not a `seq`: a whole number from 0 to 2^63 - 1" SKIP_ADVICE);
}

static evtok_status filter_seqs(evt_context *ctx, evt_converter *self) {
    int64_t seqs[EVT_VECTOR];
    EVT_TRY(evt_converter_seqs(ctx, self, seqs));
    return deal_with_bad(
        ctx, self, evt_converter_layout(self)->seq_use,
        "is not a whole number, as a `seq` must be; list it under `missing`" SKIP_ADVICE);
}

static evtok_status filter_types(evt_context *ctx, evt_converter *self, size_t use) {
    EVT_TRY(evt_piece_fetch(ctx, self->piece, use, &self->kept, &self->cells));
    for (size_t i = 0; i < self->kept.count; i++)
        set_state(self, i, self->cells.present[i], EVT_BAD);
    return deal_with_bad(ctx, self, use, "is no event type; give the event one" SKIP_ADVICE);
}

static evtok_status filter_leaves(evt_context *ctx, evt_converter *self, const evt_slot *slot) {
    uint32_t ends[EVT_VECTOR];
    self->leaves.size = 0;
    EVT_TRY(evt_converter_pack(ctx, self, slot, ends));
    leave_out_invalid(self, slot->use);
    return EVTOK_OK;
}

/* Check the columns whose cells can make a row invalid. They are read again when the block is
 * filled. Numbers and leaves are checked here only with `on_invalid: skip`; otherwise that second
 * read reports their faults. */
static evtok_status filter_slots(evt_context *ctx, evt_converter *self) {
    const evt_layout *layout = evt_converter_layout(self);
    for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_slots; slot++) {
        int64_t times[EVT_VECTOR];
        if (slot->purpose == EVT_AS_TIME) EVT_TRY(filter_time_cells(ctx, self, slot->use, times));
        if (slot->purpose == EVT_AS_INDEX) EVT_TRY(filter_indices(ctx, self, slot));
        if (slot->declared->role == EVT_TYPE) EVT_TRY(filter_types(ctx, self, slot->use));
        if (!layout->source->skip_invalid) continue;
        if (layout->uses[slot->use].purpose == EVT_AS_LEAVES)
            EVT_TRY(filter_leaves(ctx, self, slot));
        if (self->piece->file->column_formats[slot->use].number_probe)
            EVT_TRY(filter_numbers(ctx, self, slot->use));
    }
    return EVTOK_OK;
}

static void count_future(evt_converter *self) {
    int64_t now = self->rules.layouts->spec->output.eval_time;
    for (size_t i = 0; now != INT64_MAX && i < self->kept.count; i++) {
        if (self->times[i] <= now) continue;
        evt_occurrences_note(&evt_converter_counts(self)->future, evt_converter_origin(self, i),
                             (evt_str){0});
    }
}

evtok_status evt_converter_filter_rows(evt_context *ctx, evt_converter *self) {
    EVT_TRY(filter_shapes(ctx, self));
    EVT_TRY(filter_entities(ctx, self));
    if (evt_converter_layout(self)->source->time.name) EVT_TRY(filter_times(ctx, self));
    if (evt_converter_layout(self)->seq_column) EVT_TRY(filter_seqs(ctx, self));
    EVT_TRY(filter_slots(ctx, self));
    count_future(self);
    return EVTOK_OK;
}
