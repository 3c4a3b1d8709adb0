#include "tools/compare/tally.h"

#include <math.h>

#include "base/parallel.h"
#include "dataset/periods.h"
#include "scheme/scheme.h"

typedef struct {
    evt_token_visitor visitor; /* First, so that a callback can reach the rest. */
    evt_context *ctx;
    evtok_status status; /* Of the callbacks that return none. */
    evt_tally_table *table;
    const evt_side_source *sources;
    evt_held_group held[EVT_SIDES];
    evt_meter meter;

    size_t side;
    size_t n_static, first; /* The history's events between these are passed over. */
    bool counted_before; /* An earlier split in time has counted its profile and static events. */

    int64_t n_events;
    bool counting;                   /* The current event is in the period. */
    uint32_t kind;                   /* EVT_ABSENT until a value tells it. */
    EVT_BUFFER_OF(uint32_t) present; /* The whole fields that it has. */
} counter;

/* ---- Events ---- */

static evtok_status set_kind(counter *self, evt_str name) {
    evt_tally_table *table = self->table;
    EVT_TRY(evt_table_add(self->ctx, &table->kinds, name, &self->kind));
    return evt_buffer_pad(self->ctx, &table->kind_events.bytes,
                          (size_t)table->kinds.count * EVT_SIDES * sizeof(int64_t));
}

static const evtok_spec *spec_of(const counter *self) {
    return self->sources[self->side].dataset->tokenizer->spec;
}

/* For an event that does not say what it is: the source with that column, or else the field. */
static evt_str kind_by_field(const evtok_spec *spec, evt_str field) {
    for (const evt_source *at = spec->sources; at < spec->sources + spec->n_sources; at++) {
        for (size_t i = 0; !at->is_long && i < at->n_declared; i++) {
            if (evt_str_is(field, at->declared[i].column.name)) return evt_str_of(at->name);
        }
    }
    return field;
}

static void begin_event(evt_token_visitor *visitor, size_t index, evt_str source) {
    (void)source;
    counter *self = (counter *)visitor;
    bool timeless = index < self->n_static || index == EVT_VISIT_PROFILE;
    self->counting = timeless ? !self->counted_before : index >= self->first;
    self->n_events++;
    self->kind = EVT_ABSENT;
    self->present.bytes.size = 0;
    if (index == EVT_VISIT_PROFILE && self->status == EVTOK_OK)
        self->status = set_kind(self, evt_str_of("(profile)"));
}

static evtok_status count_pair(counter *self, uint32_t field) {
    evt_tally_table *table = self->table;
    uint32_t *last = &table->fields.data[field].last_pair;
    if (*last == 0 || table->pairs.data[*last - 1].kind != self->kind) {
        uint32_t key[] = {field, self->kind}, known = table->pair_keys.count, index;
        evt_pair_tally pair = {.field = field, .kind = self->kind};
        EVT_TRY(evt_table_add(self->ctx, &table->pair_keys,
                              (evt_str){(const char *)key, sizeof key}, &index));
        if (index == known) EVT_TRY(EVT_APPEND(self->ctx, table->pairs, pair));
        *last = index + 1;
    }
    table->pairs.data[*last - 1].events[self->side]++;
    return EVTOK_OK;
}

static evtok_status count_event(counter *self) {
    const evtok_spec *spec = spec_of(self);
    /* Every cell of it is missing, so only a spec with one source can tell whose it is. */
    if (self->kind == EVT_ABSENT && spec->n_sources == 1)
        EVT_TRY(set_kind(self, evt_str_of(spec->sources->name)));
    if (self->kind == EVT_ABSENT) return EVTOK_OK;
    self->table->kind_events.data[(size_t)self->kind * EVT_SIDES + self->side]++;
    for (size_t i = 0; i < EVT_N_ITEMS(self->present); i++)
        EVT_TRY(count_pair(self, self->present.data[i]));
    return EVTOK_OK;
}

static void end_event(evt_token_visitor *visitor, size_t index) {
    (void)index;
    counter *self = (counter *)visitor;
    if (self->counting && self->status == EVTOK_OK) self->status = count_event(self);
}

/* ---- Values ---- */

static evtok_status count_known(counter *self, uint32_t field, const evt_token_info *info) {
    evt_tally_table *table = self->table;
    uint32_t index;
    EVT_TRY(evt_value_counts_add(self->ctx, &index, &table->keys, field, info));
    if (index == EVT_ABSENT) return EVTOK_OK;
    if (index == EVT_N_ITEMS(table->values))
        EVT_TRY(
            evt_buffer_pad(self->ctx, &table->values.bytes, (index + 1) * sizeof(evt_value_tally)));
    evt_value_tally *value = &table->values.data[index];
    size_t side = self->side;
    bool first = value->counts[side]++ == 0;
    if (first || info->low < value->low[side]) value->low[side] = info->low;
    if (first || info->high > value->high[side]) value->high[side] = info->high;
    return EVTOK_OK;
}

static bool is_schemes_own(evt_str field) {
    return field.data[0] == '(' && field.data[field.size - 1] == ')';
}

static evtok_status count_value(evt_context *ctx, evt_token_visitor *visitor,
                                const evt_token_info *info) {
    counter *self = (counter *)visitor;
    evt_tally_table *table = self->table;
    if (!self->counting || info->field.size == 0) return EVTOK_OK;
    bool of_data = !is_schemes_own(info->field);
    if (info->sorts_event) EVT_TRY(set_kind(self, info->spelling));
    if (of_data && self->kind == EVT_ABSENT)
        EVT_TRY(set_kind(self, kind_by_field(spec_of(self), info->field)));
    if (info->kind == EVT_VISIT_MARK) return EVTOK_OK;

    uint32_t index;
    EVT_TRY(evt_value_counts_find_field(ctx, &index, &table->keys, info));
    table->keys.uncounted += index == EVT_ABSENT;
    if (index == EVT_ABSENT) return EVTOK_OK;
    if (index == EVT_N_ITEMS(table->fields))
        EVT_TRY(evt_buffer_pad(ctx, &table->fields.bytes, (index + 1) * sizeof(evt_field_tally)));
    evt_field_tally *field = &table->fields.data[index];
    if (of_data && info->within.size == 0 && field->last_event != self->n_events)
        EVT_TRY(EVT_APPEND(ctx, self->present, index));
    field->last_event = self->n_events;

    evt_field_counts *counts = &field->counts[self->side];
    bool unknown = !info->missing && (info->kind == EVT_VISIT_CONTROL || info->lost_part);
    counts->cells++;
    counts->missing += info->missing;
    counts->unknown += unknown;
    return info->missing || unknown ? EVTOK_OK : count_known(self, index, info);
}

/* ---- Histories ---- */

/* The first event, from `at` on, that is not before the time. */
static size_t first_from(const evt_outline *outline, size_t at, int64_t time) {
    if (time == INT64_MIN) return at;
    if (time == INT64_MAX) return outline->n_events;
    double seconds = (double)time / EVT_SECOND;
    while (at < outline->n_events &&
           (outline->times ? outline->times[at] < time : outline->seconds[at] < seconds))
        at++;
    return at;
}

/* What has no time, such as the profile, counts once for each history with an event in the period.
 */
static evtok_status count_history(counter *self, const evt_shown *history, size_t split) {
    const evt_side_source *source = &self->sources[self->side];
    const evt_manifest *manifest = &source->dataset->manifest;
    const evt_scheme *scheme = history->tokenizer->scheme;
    evt_outline outline =
        scheme->sampling->outline(history->tokenizer, history->rows, history->row);
    evt_split_period period = evt_period_of(manifest, split);
    self->n_static = outline.n_static;
    size_t first_own = evt_max(evt_first_own_event(&period, &outline), outline.n_static);
    size_t first_in_period = first_from(&outline, outline.n_static, source->side->from);
    self->first = evt_max(first_own, first_in_period);
    self->counted_before = source->all_splits && first_in_period < first_own &&
                           (int64_t)first_own >= manifest->provenance.min_events;
    size_t end = self->visitor.max_events = first_from(&outline, self->first, source->side->to);
    if (self->first == end &&
        (evt_side_has_period(source->side) || evt_period_has_context(&period)))
        return EVTOK_OK;
    source->side->histories += !self->counted_before;
    source->side->events +=
        (int64_t)((self->counted_before ? 0 : outline.n_static) + end - self->first);
    EVT_TRY(evt_check_cancel(self->ctx));
    EVT_TRY(scheme->display->visit(self->ctx, history, &self->visitor));
    return self->status;
}

/* The sides take turns, so that both have a say in which values get room in the table. */
static evtok_status count_group(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    counter *self = state;
    self->ctx = ctx;
    self->side = task % EVT_SIDES;
    const evt_side_source *source = &self->sources[self->side];
    const evtok_dataset *dataset = source->dataset;
    self->meter.done++;
    if (task / EVT_SIDES >= EVT_N_ITEMS(source->picks.groups)) return EVTOK_OK;
    evt_picked place = source->picks.groups.data[task / EVT_SIDES];
    evt_held_group *held = &self->held[self->side];
    ctx->backend = source->backend;
    EVT_TRY(evt_dataset_hold_group(ctx, held, dataset, &dataset->schema, place.shard, place.group));
    evt_shown history = {dataset->tokenizer, .rows = &held->rows};
    for (; history.row < held->rows.count; history.row++)
        EVT_TRY(count_history(self, &history, dataset->manifest.shards[place.shard].split));
    self->meter.rows += (int64_t)held->rows.count;
    return EVTOK_OK;
}

static void add_absences(evt_tally_table *table) {
    for (size_t i = 0; i < EVT_N_ITEMS(table->pairs); i++) {
        const evt_pair_tally *pair = &table->pairs.data[i];
        for (size_t side = 0; side < EVT_SIDES; side++) {
            int64_t absent =
                table->kind_events.data[(size_t)pair->kind * EVT_SIDES + side] - pair->events[side];
            evt_field_counts_add(&table->fields.data[pair->field].counts[side],
                                 &(evt_field_counts){.cells = absent, .missing = absent}, 1);
        }
    }
}

/* One worker, so that the table does not depend on the timing of threads. */
evtok_status evt_tally_sides(evt_context *ctx, evt_tally_table *table,
                             const evt_side_source sources[EVT_SIDES],
                             const evtok_options *options) {
    size_t count = EVT_SIDES * evt_max(EVT_N_ITEMS(sources[0].picks.groups),
                                       EVT_N_ITEMS(sources[1].picks.groups));
    if (count == 0) return EVTOK_OK;
    counter self = {{begin_event, count_value, end_event, SIZE_MAX},
                    .table = table,
                    .sources = sources,
                    .meter = {.step = "compare", .total = (int64_t)count}};
    evtok_status status = evt_job_run(
        ctx, &(evt_job){count, 1, count_group, &self, .meter = &self.meter, .options = options});
    for (size_t side = 0; side < EVT_SIDES; side++)
        evt_held_group_release(&self.held[side], false);
    evt_buffer_free(&self.present.bytes);
    if (status == EVTOK_OK) add_absences(table);
    return status;
}

void evt_tally_table_free(evt_tally_table *table) {
    evt_value_counts_free(&table->keys);
    evt_buffer_free(&table->fields.bytes);
    evt_buffer_free(&table->values.bytes);
    evt_table_free(&table->kinds);
    evt_table_free(&table->pair_keys);
    evt_buffer_free(&table->kind_events.bytes);
    evt_buffer_free(&table->pairs.bytes);
}
