/* A row value by value: the type, then each reference and attribute. */
#include "scheme/features/row.h"

static void tell_id(evt_told *told, const evt_id_map *map, int64_t id, evt_short_text *room) {
    told->spelling = evt_spell_id(map, id, room);
    bool nameless = id == map->unknown || told->spelling.data == room->text;
    told->kind = nameless ? EVT_TOLD_CONTROL : EVT_TOLD_DATA;
}

static evtok_status tell_entry(evt_context *ctx, const evt_features_row *self,
                               evt_listener *listener, evt_feature_group group, int64_t at) {
    static const evt_id_map nameless = {.unknown = EVT_NO_FEATURE};
    const evt_features_model *model = self->model;
    size_t column = evt_values_column(group);
    int32_t field = evt_int32_at(self, evt_fields_column(group), at);
    evt_features_entry item = {evt_name_of(&model->fields[group], field), group, field, at};
    evt_short_text label, room;
    evt_told told = {EVT_TOLD_NUMBER, evt_entry_label(&item, &label), .n_tokens = 1};
    if (group == EVT_REFERENCES) {
        told.kind = EVT_TOLD_MARK;
        told.spelling = evt_spell_id(&nameless, evt_int64_at(self, column, at), &room);
    } else if (group == EVT_CATEGORIES) {
        tell_id(&told, evt_categories_of(model, field), evt_int32_at(self, column, at), &room);
    } else {
        told.low = told.high = group == EVT_INTEGERS ? (double)evt_int64_at(self, column, at)
                                                     : evt_double_at(self, column, at);
    }
    return listener->value(ctx, listener, &told);
}

evtok_status evt_features_tell(evt_context *ctx, const evt_shown *history, evt_listener *listener) {
    evt_features_row self = evt_features_row_of(history);
    for (int64_t i = 0; i < (int64_t)evt_min(self.length, listener->max_events); i++) {
        evt_short_text room;
        evt_told type = {.field = evt_str_of("(type)"), .n_tokens = 1};
        tell_id(&type, &self.model->types, evt_int32_at(&self, EVT_FEATURES_TYPES, i), &room);
        evt_tell_event(listener, (size_t)i, (evt_str){0});
        EVT_TRY(listener->value(ctx, listener, &type));
        for (evt_feature_group group = 0; group < EVT_FEATURE_GROUPS; group++) {
            size_t offsets = evt_offsets_column(group);
            for (int64_t at = evt_int64_at(&self, offsets, i);
                 at < evt_int64_at(&self, offsets, i + 1); at++)
                EVT_TRY(tell_entry(ctx, &self, listener, group, at));
        }
    }
    return EVTOK_OK;
}
