/* Merging two rows of one entity. Each event keeps the tokens of its facts. Gaps, milestones and
 * ages depend on the events before, so they are dropped and written anew. */
#include "base/hash.h"
#include "scheme/stream/encoder.h"
#include "scheme/stream/row.h"
#include "scheme/stream/static_times.h"
#include "text/calendar.h"

/* One of the two rows. */
typedef struct {
    evt_stream_row row;
    evt_stream_event *events;
    evt_row_events line; /* It starts after the profile. */
} side;

/* A state shows only in the token of the class that enters it. */
static evtok_status check_states(evt_context *ctx, const evt_stream_model *model) {
    const evt_stream_options *options = model->options;
    for (const evt_stream_rule *rule = options->rules; rule < options->rules + options->n_rules;
         rule++) {
        if (!rule->changes_state || evt_table_find(&model->classes, rule->class_name) != EVT_ABSENT)
            continue;
        return EVT_FAIL(
            ctx, EVTOK_USAGE,
            "the class '%.*s' of `state_transitions` has no token, so stored rows do not "
            "show where it changed the state; build again",
            evt_str_shown(rule->class_name), rule->class_name.data);
    }
    return EVTOK_OK;
}

static evtok_status check(evt_context *ctx, const evtok_tokenizer *tokenizer) {
    if (tokenizer->spec->n_sources > 1 && !evt_stream_sources_column(tokenizer)) {
        return EVT_FAIL(
            ctx, EVTOK_USAGE,
            "under a tokenizer of format 1 or of dbtoken, rows do not say which source an event is "
            "from; fit and build again");
    }
    return check_states(ctx, tokenizer->model);
}

static evt_stream_event event_at(const evt_stream_row *row, size_t i) {
    const int32_t *singles = row->model->single_ids;
    int32_t start = row->offsets[i], end = row->offsets[i + 1];
    if (end > start && row->ids[end - 1] == singles[EVT_TOKEN_EOS]) end--;
    while (start < end && row->ids[start] != singles[EVT_TOKEN_UNKNOWN_CLASS] &&
           !evt_token_opens_fact(evt_stream_token_of(row->model, row->ids[start]).kind))
        start++;
    return (evt_stream_event){.ids = row->ids + start,
                              .values = row->values ? row->values + start : NULL,
                              .count = (uint32_t)(end - start)};
}

static uint64_t hash_tokens(const void *events, size_t index) {
    const evt_stream_event *event = (const evt_stream_event *)events + index;
    uint64_t hash = evt_hash(event->ids, event->count * sizeof *event->ids, 0);
    return event->values ? evt_hash(event->values, event->count * sizeof *event->values, hash)
                         : hash;
}

/* `room` holds what the result points to. */
static evtok_status take_apart(evt_context *ctx, side *out, evt_buffer *room,
                               const evtok_tokenizer *tokenizer, evt_row_at at) {
    *out = (side){0};
    if (!at.rows) return EVTOK_OK;
    out->row = evt_stream_row_of(tokenizer->model, at.rows, at.row);
    size_t count = out->row.length, column = evt_stream_sources_column(tokenizer);
    out->events =
        evt_buffer_reuse(ctx, room, count * (sizeof *out->events + sizeof(int64_t) + sizeof(bool)));
    if (!out->events) return EVTOK_NO_MEMORY;
    int64_t *times = (int64_t *)(out->events + count);
    bool *pinned = (bool *)(times + count);
    /* Rows from before the tokenizer had a second source lack the column. */
    const int32_t *sources = column && column < at.rows->schema->count
                                 ? evt_rows_cell(at.rows, column, at.row, &count)
                                 : NULL;
    memcpy(times, out->row.times, count * sizeof *times);
    evt_undate_static_events(tokenizer->model, times, count);
    bool has_profile = count > 0 && (sources ? sources[0] == EVT_STREAM_PROFILE
                                             : !evt_event_source_at(tokenizer->spec, 0));
    out->line = (evt_row_events){has_profile, count,       times,       sources,
                                 pinned,      hash_tokens, out->events, has_profile};
    for (size_t i = 0; i < count; i++) {
        evt_stream_event *event = &out->events[i];
        *event = event_at(&out->row, i);
        event->time = times[i];
        event->source = sources ? sources[i] : 0;
        if (i < out->line.first) continue;
        const evt_source *source = evt_event_source_at(tokenizer->spec, (size_t)event->source);
        if (!source) return EVT_FAIL(ctx, EVTOK_INVALID, "has an event of an unknown source");
        /* A long source's row is one fact, unless it is a birth row. */
        pinned[i] = event->time == EVT_NO_TIME || (source->is_long && event->count == 0);
    }
    return EVTOK_OK;
}

static evtok_status list_events(evt_context *ctx, evt_row_events *out, evt_buffer *room,
                                const evtok_tokenizer *tokenizer, const evt_row_at *at) {
    side parts;
    EVT_TRY(take_apart(ctx, &parts, room, tokenizer, *at));
    *out = parts.line;
    return EVTOK_OK;
}

/* ---- Births ---- */

/* The time of the first birth row that has one, or else EVT_NO_TIME. */
static int64_t birth_among(const side *from) {
    for (size_t i = from->line.first; i < from->line.end; i++) {
        if (from->line.pinned[i] && from->line.times[i] != EVT_NO_TIME) return from->line.times[i];
    }
    return EVT_NO_TIME;
}

static bool states_ages_from(const side *stored, const evt_zone *zone, int64_t birth) {
    const evt_stream_row *row = &stored->row;
    for (size_t i = 0; i < row->length; i++) {
        const evt_stream_event *event = &stored->events[i];
        if (event->ids == row->ids + row->offsets[i] ||
            evt_stream_token_of(row->model, event->ids[-1]).kind != EVT_TOKEN_AGE)
            continue;
        if (event->time == EVT_NO_TIME) return false;
        int age = evt_age_at(row->model->options, evt_zone_to_local(zone, birth),
                             evt_zone_to_local(zone, event->time));
        if (age < 0 || row->model->age_ids[age] != event->ids[-1]) return false;
    }
    return true;
}

/* The date of birth in the profile that the merged row has. */
static evtok_status find_profile_birth(evt_context *ctx, int64_t *birth, const evt_row_merge *merge,
                                       const side *stored) {
    *birth = merge->birth;
    if (evt_takes_added_profile(merge) || !merge->had_profile ||
        !evt_spec_has_role(merge->tokenizer->spec, EVT_BIRTH))
        return EVTOK_OK;
    if (stored->row.model->options->keep_birth) {
        size_t count;
        const int64_t *kept =
            evt_rows_cell(merge->stored.rows, evt_stream_birth_column(stored->row.model),
                          merge->stored.row, &count);
        *birth = count > 0 && *kept != birth_among(stored) ? *kept : EVT_NO_TIME;
        return EVTOK_OK;
    }
    /* A known profile may be one that a later one has replaced. */
    int64_t stated = *birth == EVT_NO_TIME ? birth_among(stored) : *birth;
    if (merge->profile == EVT_KNOWN_PROFILE &&
        (stated == EVT_NO_TIME || states_ages_from(stored, merge->spec->zone, stated)))
        return EVTOK_OK;
    return EVT_FAIL(
        ctx, EVTOK_INVALID,
        "gets new events, whose ages take the date of birth in its latest profile, and "
        "rows do not store that; keep the profile's file in the spec, or build with `keep_birth`");
}

static evtok_status find_birth(evt_context *ctx, evt_birth *out, const evt_row_merge *merge,
                               const side sides[2]) {
    *out = (evt_birth){EVT_NO_TIME, EVT_NO_TIME};
    EVT_TRY(find_profile_birth(ctx, &out->time, merge, &sides[0]));
    if (out->time != EVT_NO_TIME) return EVTOK_OK;
    int64_t stored = birth_among(&sides[0]), added = birth_among(&sides[1]);
    out->time = out->known_since =
        stored == EVT_NO_TIME || (added != EVT_NO_TIME && added < stored) ? added : stored;
    return EVTOK_OK;
}

/* ---- The merged row ---- */

/* Take back what encoding has counted of the row's gaps and ages. `birth` is its profile's. */
static void uncount_timing(const evt_row_merge *merge, const side *from, int64_t birth) {
    const evt_stream_model *model = merge->tokenizer->model;
    const evt_zone *zone = merge->spec->zone;
    int64_t gaps = 0, ends[2] = {EVT_NO_TIME, EVT_NO_TIME}, last = EVT_NO_TIME;
    for (size_t i = from->line.first; i < from->line.end; i++) {
        int64_t time = from->events[i].time;
        if (from->events[i].count == 0 || time == EVT_NO_TIME) continue;
        if (ends[0] == EVT_NO_TIME) ends[0] = time;
        ends[1] = time;
        if (model->options->compat) time = evt_zone_to_local(zone, time);
        gaps += last != EVT_NO_TIME && time > last;
        last = time;
    }
    merge->field_counts[EVT_STREAM_GAPS].cells -= gaps;
    if (!model->gaps && !model->gap_lengths) merge->field_counts[EVT_STREAM_GAPS].unknown -= gaps;

    if (birth == EVT_NO_TIME) birth = birth_among(from);
    if (birth == EVT_NO_TIME || last == EVT_NO_TIME) return;
    bool odd = false;
    for (size_t i = 0; i < 2; i++)
        odd |= evt_age_at(model->options, evt_zone_to_local(zone, birth),
                          evt_zone_to_local(zone, ends[i])) < 0;
    merge->field_counts[EVT_STREAM_AGES].cells--;
    merge->field_counts[EVT_STREAM_AGES].unknown -= odd;
}

/* Under `tie_order`, a row's cells decide its place among all of its instant. */
static evtok_status check_ties(evt_context *ctx, evt_row_events stored, evt_row_events added) {
    while (stored.first < stored.end && added.first < added.end) {
        int64_t time = stored.times[stored.first], new_time = added.times[added.first];
        if (time == new_time) {
            return EVT_FAIL(
                ctx, EVTOK_INVALID,
                "gets an event at the time of a stored one (%s), and rows do not store what "
                "`tie_order` goes by; add all events of an instant at once, or build again",
                time == EVT_NO_TIME ? "static" : evt_time_text(time).text);
        }
        (time < new_time ? &stored : &added)->first++;
    }
    return EVTOK_OK;
}

static evtok_status add_events(evt_context *ctx, evt_buffer *merged, const side *from, size_t first,
                               size_t end) {
    return evt_buffer_append(ctx, merged, from->events + first,
                             (end - first) * sizeof *from->events);
}

static evtok_status merge_rows(evt_context *ctx, evt_rows *rows, evt_row_merge *merge) {
    side sides[2];
    EVT_TRY(take_apart(ctx, &sides[0], &merge->rooms[0], merge->tokenizer, merge->stored));
    EVT_TRY(take_apart(ctx, &sides[1], &merge->rooms[1], merge->tokenizer, merge->added));
    merge->had_profile = sides[0].line.has_profile;
    evt_birth birth;
    EVT_TRY(find_birth(ctx, &birth, merge, sides));
    const evt_stream_model *model = merge->tokenizer->model;
    if (model->options->tie_order) EVT_TRY(check_ties(ctx, sides[0].line, sides[1].line));
    EVT_TRY(evt_merge_events(ctx, merge, sides[0].line, sides[1].line));

    evt_buffer *merged = &merge->rooms[2];
    merged->size = 0;
    const side *with_profile = &sides[evt_takes_added_profile(merge)];
    EVT_TRY(add_events(ctx, merged, with_profile, 0, with_profile->line.first));
    for (size_t i = 0; i < EVT_N_ITEMS(merge->spans); i++) {
        evt_event_span span = merge->spans.data[i];
        EVT_TRY(add_events(ctx, merged, &sides[span.added], span.first, span.end));
    }
    /* The birth in a profile that is replaced is not known, so the new one stands in. */
    bool from_profile = merge->had_profile && birth.known_since == EVT_NO_TIME;
    uncount_timing(merge, &sides[0], from_profile ? birth.time : EVT_NO_TIME);
    uncount_timing(merge, &sides[1], merge->birth);
    EVT_TRY(evt_stream_put_events(ctx, rows, merge, birth, merged->data,
                                  merged->size / sizeof(evt_stream_event)));
    return evt_splice_close(ctx, rows, merge->stored);
}

const evt_scheme_merging evt_stream_merging = {check, merge_rows, list_events};
