#include "scheme/features/segment.h"

#include "read/convert/leaf.h"

evtok_status evt_entity_table_add(evt_context *ctx, evt_entity_table *table, uint32_t kind,
                                  evt_str id, uint32_t event, uint32_t *number) {
    if (kind >= EVT_N_ITEMS(table->kinds))
        EVT_TRY(evt_buffer_pad(ctx, &table->kinds.bytes, (kind + 1) * sizeof(evt_kind_entities)));
    evt_kind_entities *known = &table->kinds.data[kind];
    evt_named_entity added = {kind, .first_event = event};
    EVT_TRY(evt_table_add(ctx, &known->values, id, &added.value));
    if (added.value < EVT_N_ITEMS(known->numbers)) {
        *number = known->numbers.data[added.value];
        return EVTOK_OK;
    }
    *number = (uint32_t)EVT_N_ITEMS(table->list);
    EVT_TRY(EVT_APPEND(ctx, known->numbers, *number));
    return EVT_APPEND(ctx, table->list, added);
}

void evt_segment_clear(evt_segment *segment) {
    evt_entity_table *table = &segment->entities;
    for (size_t i = 0; i < EVT_N_ITEMS(table->kinds); i++) {
        evt_table_clear(&table->kinds.data[i].values);
        table->kinds.data[i].numbers.bytes.size = 0;
    }
    table->list.bytes.size = segment->records.size = segment->order.bytes.size = 0;
}

void evt_segment_free(evt_segment *segment) {
    evt_entity_table *table = &segment->entities;
    for (size_t i = 0; i < EVT_N_ITEMS(table->kinds); i++) {
        evt_table_free(&table->kinds.data[i].values);
        evt_buffer_free(&table->kinds.data[i].numbers.bytes);
    }
    evt_buffer_free(&table->kinds.bytes);
    evt_buffer_free(&table->list.bytes);
    evt_buffer_free(&segment->records);
    evt_buffer_free(&segment->order.bytes);
    evt_buffer_free(&segment->members.bytes);
    evt_buffer_free(&segment->spare);
}

evtok_status evt_segment_name_entities(evt_context *ctx, evt_segment *segment,
                                       evt_coded_event *event, evt_str references) {
    size_t count = event->bounds[EVT_REFERENCES + 1];
    segment->spare.size = 0;
    uint32_t *numbers = evt_buffer_extend(ctx, &segment->spare, count * sizeof *numbers);
    if (!numbers) return EVTOK_NO_MEMORY;
    evt_leaf leaf;
    for (size_t i = 0; i < count && evt_leaf_next(&references, &leaf); i++) {
        EVT_TRY(evt_entity_table_add(ctx, &segment->entities, leaf.name, leaf.bytes, event->index,
                                     &numbers[i]));
    }
    for (size_t i = 0; i < count; i++)
        event->values[i] = numbers[event->values[i]];
    return EVTOK_OK;
}

evtok_status evt_segment_sort_by_seq(evt_context *ctx, evt_segment *segment) {
    size_t count = EVT_N_ITEMS(segment->order);
    for (size_t i = 0; i < count; i++)
        segment->order.data[i].key = (uint64_t)evt_segment_event(segment, i)->seq;
    return evt_sort_keyed(ctx, segment->order.data, count, &segment->spare);
}

/* Leaves the number of its references in each entity's `end`. */
static evtok_status sort_by_time(evt_context *ctx, evt_segment *segment) {
    evt_named_entity *entities = segment->entities.list.data;
    size_t count = EVT_N_ITEMS(segment->order);
    for (size_t i = 0; i < count; i++) {
        const evt_coded_event *event = evt_segment_event(segment, i);
        segment->order.data[i].key = evt_key_of_seconds(event->seconds);
        for (size_t at = 0; at < event->bounds[EVT_REFERENCES + 1]; at++)
            entities[event->values[at]].end++;
    }
    return evt_sort_keyed(ctx, segment->order.data, count, &segment->spare);
}

/* A counting sort of the events by the entities that they name, for all kinds at once. */
evtok_status evt_segment_group(evt_context *ctx, evt_segment *segment, const uint8_t *kind_views) {
    EVT_TRY(sort_by_time(ctx, segment));
    evt_named_entity *entities = segment->entities.list.data;
    uint32_t total = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(segment->entities.list); i++) {
        uint32_t count = kind_views[entities[i].kind] == EVT_NO_VIEW ? 0 : entities[i].end;
        entities[i].start = entities[i].end = total;
        total += count;
    }
    evt_member *members = evt_buffer_reuse(ctx, &segment->members.bytes, total * sizeof *members);
    if (!members) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < EVT_N_ITEMS(segment->order); i++) {
        const evt_coded_event *event = evt_segment_event(segment, i);
        evt_member member = {(uint32_t)(segment->order.data[i].value / 8),
                             evt_event_row_size(event)};
        for (size_t at = 0; at < event->bounds[EVT_REFERENCES + 1]; at++) {
            evt_named_entity *entity = &entities[event->values[at]];
            if (kind_views[entity->kind] == EVT_NO_VIEW) continue;
            /* An event that names an entity twice is in its history once. */
            if (entity->end == entity->start || members[entity->end - 1].words != member.words)
                members[entity->end++] = member;
        }
    }
    return EVTOK_OK;
}
