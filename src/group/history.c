#include "group/history.h"

#include "group/order.h"

static bool is_profile(const evt_record *record, const evt_layouts *layouts) {
    return layouts->sources[record->source].source->profile;
}

static void count_left_out(evt_ledger *ledger, const evt_record *const *records, size_t count,
                           evt_reason reason) {
    for (size_t i = 0; i < count; i++)
        ledger->sources[records[i]->source].left_out[reason].count++;
}

static evtok_status refuse_repeat(evt_context *ctx, const evt_record *const *records,
                                  const evt_history_rules *rules) {
    evt_short_text room;
    evt_str id = evt_entity_spell(evt_record_entity(records[0], rules->layouts), &room);
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "entity '%.*s' is in the profile '%s' twice: in %s and in %s; keep one row for "
                    "each entity, or make this a source of events",
                    evt_str_shown(id), id.data,
                    rules->layouts->sources[records[0]->source].source->name,
                    evt_survey_place(rules->survey, records[0]->origin).text,
                    evt_survey_place(rules->survey, records[1]->origin).text);
}

/* A profile has no time, and so sorts among the static rows. Put it before them. */
static evtok_status find_profile(evt_context *ctx, bool *found, const evt_record **records,
                                 size_t count, const evt_history_rules *rules) {
    size_t at = 0;
    while (at < count && records[at]->time == EVT_NO_TIME &&
           !is_profile(records[at], rules->layouts))
        at++;
    *found = at < count && records[at]->time == EVT_NO_TIME;
    if (!*found) return EVTOK_OK;
    if (at + 1 < count && is_profile(records[at + 1], rules->layouts))
        return refuse_repeat(ctx, records + at, rules);
    const evt_record *profile = records[at];
    memmove((void *)(records + 1), (const void *)records, at * sizeof(void *));
    records[0] = profile;
    return EVTOK_OK;
}

/* Keep the latest events, and return how many were dropped from the front. */
static size_t trim(const evt_record **events, size_t count, const evt_history_rules *rules,
                   evt_ledger *ledger) {
    size_t first = count, room = (size_t)rules->max_events;
    if (count <= room) return 0;
    for (size_t i = count; i-- > 0;) {
        bool pinned =
            rules->is_pinned && rules->is_pinned(events[i], rules->layouts, rules->options);
        if (pinned || room > 0) {
            events[--first] = events[i];
            room -= !pinned;
        } else {
            count_left_out(ledger, events + i, 1, EVT_LEFT_MAX_EVENTS);
        }
    }
    return first;
}

static evtok_status add_history(evt_context *ctx, evt_buffer *histories, const evt_record **records,
                                size_t count, const evt_history_rules *rules, evt_ledger *ledger) {
    bool has_profile;
    EVT_TRY(find_profile(ctx, &has_profile, records, count, rules));
    evt_history history = {evt_record_entity(records[0], rules->layouts),
                           has_profile ? records[0] : NULL, records + has_profile,
                           count - has_profile, 0};
    if (rules->splits) history.split = evt_split_of(rules->splits, history.entity);
    if (history.split == EVT_NO_SPLIT) {
        count_left_out(ledger, records, count, EVT_LEFT_NO_SPLIT);
        return EVTOK_OK;
    }
    if (history.n_events < (uint64_t)rules->min_events) {
        count_left_out(ledger, records, count, EVT_LEFT_MIN_EVENTS);
        return EVTOK_OK;
    }
    size_t excess = trim(records + has_profile, history.n_events, rules, ledger);
    history.events += excess;
    history.n_events -= excess;
    return evt_buffer_append(ctx, histories, &history, sizeof history);
}

evtok_status evt_cut_histories(evt_context *ctx, evt_buffer *histories, const evt_buffer *records,
                               const evt_history_rules *rules, evt_ledger *ledger) {
    const evt_record **sorted = (const evt_record **)records->data;
    size_t count = records->size / sizeof(const evt_record *);
    histories->size = 0;
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && evt_same_entity(sorted[start], sorted[end], rules->layouts))
            end++;
        EVT_TRY(add_history(ctx, histories, sorted + start, end - start, rules, ledger));
    }
    return EVTOK_OK;
}
