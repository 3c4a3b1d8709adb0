#include "group/doubts.h"

#include "base/keyed.h"
#include "read/plan/origin.h"

/* The rows of one source, by entity and then by time. */
typedef struct {
    const evt_block *block;
    const evt_layouts *layouts;
    const evt_history_rules *rules;
    const evt_layout *layout;
    const uint64_t *hashes, *origins;
    const int64_t *times;
    evt_doubts *doubts;
    evt_buffer pairs, spare;
} checker;

/* Rows of one entity that share a time. */
typedef struct {
    size_t start, end;
    uint64_t lowest, highest; /* Of their origins. */
} instant;

static size_t file_of(const checker *self, uint64_t origin) {
    return evt_origin_file(self->layout, origin);
}

static instant take_instant(const checker *self, size_t start, size_t end) {
    instant at = {start, start, UINT64_MAX, 0};
    for (; at.end < end && self->times[at.end] == self->times[start]; at.end++) {
        uint64_t origin = self->origins[at.end];
        at.lowest = origin < at.lowest ? origin : at.lowest;
        at.highest = origin > at.highest ? origin : at.highest;
    }
    return at;
}

/* ---- Rows that repeat across files ---- */

static uint64_t hash_text(evt_str text, uint64_t seed) {
    return text.size > 0 ? evt_hash(text.data, text.size, seed) : evt_mix(seed);
}

static uint64_t hash_cells(const checker *self, const evt_row *row) {
    const evt_layout *layout = self->layout;
    uint64_t hash = layout->seq_column ? (uint64_t)evt_row_int(row, layout->seq_column) : 0;
    for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_stored; slot++) {
        evt_cell_kind kind = layout->shape->kinds[slot->column];
        if (kind == EVT_WORDS) {
            hash = evt_mix(hash ^ (uint64_t)evt_row_int(row, slot->column));
        } else if (kind == EVT_TEXTS) {
            hash = hash_text(evt_row_text(row, slot->column), hash);
        } else if (slot->carried) {
            /* Whether such a value has a code depends on the memory cap. */
            hash = hash_text(evt_row_category(row, slot, self->layouts), hash);
        } else {
            hash = evt_mix(hash ^ evt_row_code(row, slot->column));
        }
    }
    return hash;
}

/* Each export that is appended may state an entity's birth again. */
static bool may_be_restated(const checker *self, const evt_row *row) {
    const evt_history_rules *rules = self->rules;
    return rules->stored && rules->is_pinned &&
           rules->is_pinned(row, self->layouts, rules->options);
}

static evtok_status note_repeats(evt_context *ctx, checker *self, instant at) {
    size_t count = 0;
    evt_keyed *rows = evt_buffer_reuse(ctx, &self->pairs, (at.end - at.start) * sizeof *rows);
    if (!rows) return EVTOK_NO_MEMORY;
    for (evt_row row = {self->block, at.start}; row.index < at.end; row.index++) {
        if (may_be_restated(self, &row)) continue;
        uint64_t origin = self->origins[row.index];
        rows[count++] = (evt_keyed){hash_cells(self, &row), origin};
        self->doubts->tied_across_files += file_of(self, origin) != file_of(self, at.lowest);
    }
    EVT_TRY(evt_sort_keyed(ctx, rows, count, &self->spare));
    /* Equal rows have equal `seq`s, and so are in the order of their origins. */
    for (size_t first = 0, i = 1; i < count; i++) {
        if (rows[i].key != rows[first].key) first = i;
        if (file_of(self, rows[i].value) != file_of(self, rows[first].value))
            evt_occurrences_note(&self->doubts->repeats, rows[i].value, (evt_str){0});
    }
    return EVTOK_OK;
}

/* ---- One history ---- */

/* The part of a history that comes from one file. */
typedef struct {
    size_t file;
    evt_occurrences ties;
    int64_t steps, steps_back;
} stretch;

/* A stretch that clearly runs oldest first is not counted. It would outweigh another file of the
 * source that runs the other way. */
static void note_stretch(evt_doubts *doubts, const stretch *own) {
    if (own->steps >= 2 && 4 * own->steps_back <= own->steps) return;
    evt_occurrences_add(&doubts->ties, &own->ties);
    doubts->steps += own->steps;
    doubts->steps_back += own->steps_back;
}

static evtok_status note_history(evt_context *ctx, checker *self, size_t start, size_t end) {
    stretch own = {.file = SIZE_MAX};
    while (self->times[start] == EVT_NO_TIME)
        start++;
    for (instant before = {.end = start}, at; before.end < end; before = at) {
        at = take_instant(self, before.end, end);
        size_t file = file_of(self, at.lowest);
        if (file != file_of(self, at.highest)) {
            if (!self->layout->key_column) EVT_TRY(note_repeats(ctx, self, at));
            continue;
        }
        if (file != own.file) {
            note_stretch(self->doubts, &own);
            own = (stretch){.file = file};
        }
        if (at.end - at.start > 1) {
            evt_occurrences_note(&own.ties, at.lowest, (evt_str){0});
            own.ties.count += (int64_t)(at.end - at.start) - 1;
        }
        if (at.start == start || file != file_of(self, before.lowest)) continue;
        own.steps++;
        own.steps_back += at.highest < before.lowest;
    }
    note_stretch(self->doubts, &own);
    return EVTOK_OK;
}

static evtok_status note_block(evt_context *ctx, checker *self) {
    const int64_t *times = self->times;
    const uint64_t *hashes = self->hashes;
    for (size_t i = 1, count = self->block->count; i < count; i++) {
        if (times[i] != times[i - 1] || times[i] == EVT_NO_TIME || hashes[i] != hashes[i - 1])
            continue;
        size_t start = i - 1;
        while (start > 0 && hashes[start - 1] == hashes[start])
            start--;
        while (i < count && hashes[i] == hashes[start])
            i++;
        EVT_TRY(note_history(ctx, self, start, i));
    }
    return EVTOK_OK;
}

evtok_status evt_note_doubts(evt_context *ctx, const evt_histories *histories,
                             const evt_history_rules *rules, evt_row_counter *row_counter) {
    checker self = {.layouts = row_counter->layouts, .rules = rules};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < histories->n_blocks; i++) {
        self.block = &histories->blocks[i];
        if (self.block->count == 0) continue;
        self.layout = &self.layouts->sources[i];
        self.hashes = self.block->columns[EVT_HASH_COLUMN];
        self.times = self.block->columns[EVT_TIME_COLUMN];
        self.origins = self.block->columns[EVT_ORIGIN_COLUMN];
        self.doubts = &row_counter->sources[i].doubts;
        status = note_block(ctx, &self);
    }
    evt_buffer_free(&self.pairs);
    evt_buffer_free(&self.spare);
    return status;
}

/* ---- Warnings ---- */

/* One step back in time is as likely to be chance. */
static bool runs_newest_first(const evt_source *source, const evt_doubts *doubts) {
    if (source->row_order != EVT_ROWS_UNSTATED || source->seq.name) return false;
    return doubts->ties.count > 0 && doubts->steps_back >= 2 &&
           10 * doubts->steps_back >= 9 * doubts->steps;
}

/* Where rows are dealt to files at random, some are equal by chance. Where files overlap, nearly
 * all are that share an entity and a time with a row of another file. */
static bool files_overlap(const evt_doubts *doubts) {
    return doubts->repeats.count > 0 && 4 * doubts->repeats.count >= 3 * doubts->tied_across_files;
}

/* A profile with no events is common, and so is an entity with no profile. Both at once suggest
 * that the tables spell their ids differently. */
static void warn_of_profiles(const evt_row_counter *row_counter, const evt_file_set *file_set,
                             const evtok_options *options) {
    const evtok_spec *spec = row_counter->layouts->spec;
    evt_occurrences profiles = {0}, entities = {0};
    const char *name = "";
    for (size_t i = 0; i < spec->n_sources; i++) {
        if (spec->sources[i].profile) name = spec->sources[i].name;
        evt_occurrences_add(spec->sources[i].profile ? &profiles : &entities,
                            &row_counter->sources[i].doubts.unmatched);
    }
    if (profiles.count == 0 || entities.count == 0) return;
    evt_warn(
        options,
        "source '%s': %s %s no entity with events, such as '%s' in %s, while %s %s no profile, "
        "such as '%s'; check that `entity` names the same ids in every source",
        name, evt_count(profiles.count).text,
        profiles.count == 1 ? "profile matches" : "profiles match", profiles.example,
        evt_file_set_place(file_set, profiles.origin).text, evt_count(entities.count).text,
        entities.count == 1 ? "entity has" : "entities have", entities.example);
}

evtok_status evt_refuse_overlap(evt_context *ctx, const evt_row_counter *row_counter,
                                const evt_file_set *file_set) {
    const evtok_spec *spec = row_counter->layouts->spec;
    for (size_t i = 0; !spec->allows[EVT_ALLOW_REPEATS] && i < spec->n_sources; i++) {
        const evt_doubts *doubts = &row_counter->sources[i].doubts;
        if (!files_overlap(doubts)) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "source '%s': %s %s across the new files, as when an export ran twice, and "
                        "would be added twice; the first is in %s; give each row once. Set `allow: "
                        "repeats` only if such events do happen twice",
                        spec->sources[i].name, evt_count(doubts->repeats.count).text,
                        doubts->repeats.count == 1 ? "row repeats" : "rows repeat",
                        evt_file_set_place(file_set, doubts->repeats.origin).text);
    }
    return EVTOK_OK;
}

void evt_warn_of_doubts(const evt_row_counter *row_counter, const evt_file_set *file_set,
                        bool appending, const evtok_options *options) {
    for (size_t i = 0; i < row_counter->layouts->spec->n_sources; i++) {
        const evt_source *source = &row_counter->layouts->spec->sources[i];
        const evt_doubts *doubts = &row_counter->sources[i].doubts;
        if (runs_newest_first(source, doubts)) {
            evt_warn(
                options,
                "source '%s': rows run newest first, so the %s that share a time may be in "
                "the wrong order; the first is in %s; set `row_order: reversed`, or `seq`, or "
                "`row_order: forward` to keep their order; files that run the other way need a "
                "source of their own",
                source->name, evt_count(doubts->ties.count).text,
                evt_file_set_place(file_set, doubts->ties.origin).text);
        }
        if (!appending && files_overlap(doubts)) {
            evt_warn(
                options,
                "source '%s': %s %s across files; the first is in %s; to leave repeats out, list "
                "the columns that identify a row under `unique`",
                source->name, evt_count(doubts->repeats.count).text,
                doubts->repeats.count == 1 ? "row repeats" : "rows repeat",
                evt_file_set_place(file_set, doubts->repeats.origin).text);
        }
    }
    warn_of_profiles(row_counter, file_set, options);
}
