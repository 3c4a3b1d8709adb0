/* Visiting a row's values: for each event its type, then each reference and attribute. */
#include "scheme/features/row.h"

static void visit_id(evt_token_info *info, const evt_id_map *map, int64_t id,
                     evt_short_text *room) {
    info->spelling = evt_spell_id(map, id, room);
    bool nameless = id == map->unknown || info->spelling.data == room->text;
    info->kind = nameless ? EVT_VISIT_CONTROL : EVT_VISIT_DATA;
}

static evtok_status visit_entry(evt_context *ctx, const evt_features_row *self,
                                evt_token_visitor *visitor, evt_feature_group group, int64_t at) {
    static const evt_id_map nameless = {.unknown = EVT_NO_FEATURE};
    const evt_features_model *model = self->model;
    size_t column = evt_values_column(group);
    int32_t field = evt_int32_at(self, evt_fields_column(group), at);
    evt_features_entry item = {evt_name_of(&model->fields[group], field), group, field, at};
    evt_short_text label, room;
    evt_token_info info = {EVT_VISIT_NUMBER, evt_entry_label(&item, &label), .n_tokens = 1,
                           .detail = &item};
    if (group == EVT_REFERENCES) {
        info.kind = EVT_VISIT_MARK;
        info.spelling = evt_spell_id(&nameless, evt_int64_at(self, column, at), &room);
    } else if (group == EVT_CATEGORIES) {
        visit_id(&info, evt_categories_of(model, field), evt_int32_at(self, column, at), &room);
    } else {
        info.low = info.high = group == EVT_INTEGERS ? (double)evt_int64_at(self, column, at)
                                                     : evt_double_at(self, column, at);
    }
    return visitor->value(ctx, visitor, &info);
}

evtok_status evt_features_visit(evt_context *ctx, const evt_shown *history,
                                evt_token_visitor *visitor) {
    evt_features_row self = evt_features_row_of(history);
    for (int64_t i = 0; i < (int64_t)evt_min(self.length, visitor->max_events); i++) {
        evt_short_text room;
        evt_token_info type = {.field = evt_str_of("(type)"), .n_tokens = 1, .sorts_event = true};
        visit_id(&type, &self.model->types, evt_int32_at(&self, EVT_FEATURES_TYPES, i), &room);
        evt_visit_event(visitor, (size_t)i, (evt_str){0});
        EVT_TRY(visitor->value(ctx, visitor, &type));
        for (evt_feature_group group = 0; group < EVT_FEATURE_GROUPS; group++) {
            size_t offsets = evt_offsets_column(group);
            for (int64_t at = evt_int64_at(&self, offsets, i);
                 at < evt_int64_at(&self, offsets, i + 1); at++)
                EVT_TRY(visit_entry(ctx, &self, visitor, group, at));
        }
        evt_visit_end(visitor, (size_t)i);
    }
    return EVTOK_OK;
}
