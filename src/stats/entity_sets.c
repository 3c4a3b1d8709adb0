#include "stats/entity_sets.h"

/* A set that is not full has fewer members than the floor, so no packed set is a single byte. */
#define PACKED_FULL "!"

static uint32_t head_of(const evt_entity_sets *sets, size_t item) {
    return item < EVT_N_ITEMS(sets->heads) ? sets->heads.data[item] : 0;
}

static evt_set_member *member_at(const evt_entity_sets *sets, uint32_t link) {
    return &sets->members.data[link - 1];
}

static evtok_status fill(evt_context *ctx, evt_entity_sets *sets, size_t item) {
    uint32_t link = head_of(sets, item);
    if (link == EVT_SET_IS_FULL) return EVTOK_OK;
    EVT_TRY(evt_entity_sets_cover(ctx, sets, item + 1));
    while (link != 0) {
        uint32_t next = member_at(sets, link)->next;
        member_at(sets, link)->next = sets->unused;
        sets->unused = link;
        link = next;
    }
    sets->heads.data[item] = EVT_SET_IS_FULL;
    return EVTOK_OK;
}

evtok_status evt_entity_set_add(evt_context *ctx, evt_entity_sets *sets, size_t item,
                                evt_fingerprint entity) {
    evt_set_member added = {entity, head_of(sets, item)};
    if (added.next == EVT_SET_IS_FULL) return EVTOK_OK;
    size_t size = 1;
    for (uint32_t link = added.next; link != 0; link = member_at(sets, link)->next, size++) {
        if (member_at(sets, link)->entity == entity) return EVTOK_OK;
    }
    if (size >= sets->floor) return fill(ctx, sets, item);

    EVT_TRY(evt_entity_sets_cover(ctx, sets, item + 1));
    uint32_t link = sets->unused;
    if (link != 0) {
        sets->unused = member_at(sets, link)->next;
        *member_at(sets, link) = added;
    } else {
        if (EVT_N_ITEMS(sets->members) >= EVT_SET_IS_FULL - 1)
            return EVT_FAIL(ctx, EVTOK_NO_MEMORY, "too many values under `min_entities` to count");
        EVT_TRY(EVT_APPEND(ctx, sets->members, added));
        link = (uint32_t)EVT_N_ITEMS(sets->members);
    }
    sets->heads.data[item] = link;
    return EVTOK_OK;
}

size_t evt_entity_set_size(const evt_entity_sets *sets, size_t item) {
    if (evt_entity_set_is_full(sets, item)) return sets->floor;
    size_t size = 0;
    for (uint32_t link = head_of(sets, item); link != 0; link = member_at(sets, link)->next)
        size++;
    return size;
}

evtok_status evt_entity_set_merge(evt_context *ctx, evt_entity_sets *sets, size_t item,
                                  const evt_entity_sets *part, size_t other) {
    if (evt_entity_set_is_full(part, other)) return fill(ctx, sets, item);
    for (uint32_t link = head_of(part, other); link != 0; link = member_at(part, link)->next)
        EVT_TRY(evt_entity_set_add(ctx, sets, item, member_at(part, link)->entity));
    return EVTOK_OK;
}

evtok_status evt_entity_set_pack(evt_context *ctx, evt_buffer *out, const evt_entity_sets *sets,
                                 size_t item) {
    if (evt_entity_set_is_full(sets, item)) return evt_buffer_append(ctx, out, PACKED_FULL, 1);
    for (uint32_t link = head_of(sets, item); link != 0; link = member_at(sets, link)->next) {
        EVT_TRY(
            evt_buffer_append(ctx, out, &member_at(sets, link)->entity, sizeof(evt_fingerprint)));
    }
    return EVTOK_OK;
}

evtok_status evt_entity_set_unpack(evt_context *ctx, evt_entity_sets *sets, size_t item,
                                   evt_str packed) {
    if (packed.size == 1) return fill(ctx, sets, item);
    evt_fingerprint entity;
    for (size_t at = 0; at + sizeof entity <= packed.size; at += sizeof entity) {
        memcpy(&entity, packed.data + at, sizeof entity);
        EVT_TRY(evt_entity_set_add(ctx, sets, item, entity));
    }
    return EVTOK_OK;
}

void evt_entity_set_save(evt_serializer *out, const evt_entity_sets *sets, size_t item) {
    if (evt_entity_set_is_full(sets, item)) {
        evt_serialize_str(out, evt_str_of(PACKED_FULL));
        return;
    }
    evt_serialize_number(out, evt_entity_set_size(sets, item) * sizeof(evt_fingerprint));
    for (uint32_t link = head_of(sets, item); link != 0; link = member_at(sets, link)->next)
        evt_serialize(out, &member_at(sets, link)->entity, sizeof(evt_fingerprint));
}

evtok_status evt_entity_set_add_saved(evt_context *ctx, evt_entity_sets *sets, size_t item,
                                      evt_deserializer *in) {
    evt_str packed;
    EVT_TRY(evt_deserialize_str(ctx, in, &packed));
    return evt_entity_set_unpack(ctx, sets, item, packed);
}

void evt_entity_sets_clear(evt_entity_sets *sets) {
    sets->heads.bytes.size = sets->members.bytes.size = 0;
    sets->unused = 0;
}

void evt_entity_sets_free(evt_entity_sets *sets) {
    evt_buffer_free(&sets->heads.bytes);
    evt_buffer_free(&sets->members.bytes);
    sets->unused = 0;
}
