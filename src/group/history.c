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

static evtok_status add_history(evt_context *ctx, evt_buffer *histories,
                                const evt_record *const *records, size_t count,
                                const evt_history_rules *rules, evt_ledger *ledger) {
    evt_history history = {evt_record_entity(records[0], rules->layouts), NULL, records, count, 0};
    /* A profile has no time, and so sorts first. */
    if (is_profile(records[0], rules->layouts)) {
        if (count > 1 && is_profile(records[1], rules->layouts)) {
            return refuse_repeat(ctx, records, rules);
        }
        history.profile = *history.events++;
        history.n_events--;
    }
    if (rules->splits) history.split = evt_split_of(rules->splits, history.entity);
    if (history.split == EVT_NO_SPLIT) {
        count_left_out(ledger, records, count, EVT_LEFT_NO_SPLIT);
        return EVTOK_OK;
    }
    if (history.n_events < (uint64_t)rules->min_events) {
        count_left_out(ledger, records, count, EVT_LEFT_MIN_EVENTS);
        return EVTOK_OK;
    }
    size_t excess = history.n_events - evt_min(history.n_events, (size_t)rules->max_events);
    count_left_out(ledger, history.events, excess, EVT_LEFT_MAX_EVENTS);
    history.events += excess;
    history.n_events -= excess;
    return evt_buffer_append(ctx, histories, &history, sizeof history);
}

evtok_status evt_cut_histories(evt_context *ctx, evt_buffer *histories, const evt_buffer *records,
                               const evt_history_rules *rules, evt_ledger *ledger) {
    const evt_record *const *sorted = (const evt_record *const *)records->data;
    size_t count = records->size / sizeof(const evt_record *);
    histories->size = 0;
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && evt_same_entity(sorted[start], sorted[end], rules->layouts))
            end++;
        EVT_TRY(add_history(ctx, histories, sorted + start, end - start, rules, ledger));
    }
    return EVTOK_OK;
}
