#include "scheme/stream/tallies.h"

/* A byte for the kind and whether there is a text, and then the size of the class's name. */
#define HEAD_SIZE (1 + sizeof(uint32_t))

evtok_status evt_subject_key(evt_context *ctx, evt_str *key, evt_buffer *room,
                             evt_subject subject) {
    uint32_t name_size = (uint32_t)subject.class_name.size;
    char *bytes = evt_buffer_reuse(ctx, room, HEAD_SIZE + name_size + subject.text.size);
    if (!bytes) return EVTOK_NO_MEMORY;
    bytes[0] = (char)(2 * subject.kind + (subject.text.data != NULL));
    memcpy(bytes + 1, &name_size, sizeof name_size);
    evt_str_copy(bytes + HEAD_SIZE, subject.class_name);
    if (subject.text.data) evt_str_copy(bytes + HEAD_SIZE + name_size, subject.text);
    *key = (evt_str){bytes, room->size};
    return EVTOK_OK;
}

evt_subject evt_subject_of_key(evt_str key) {
    uint32_t name_size;
    memcpy(&name_size, key.data + 1, sizeof name_size);
    evt_subject subject = {(evt_subject_kind)(key.data[0] / 2),
                           .class_name = {key.data + HEAD_SIZE, name_size}};
    size_t start = HEAD_SIZE + name_size;
    if (key.data[0] & 1) subject.text = (evt_str){key.data + start, key.size - start};
    return subject;
}

evtok_status evt_tallies_find(evt_context *ctx, uint32_t *index, evt_tallies *tallies,
                              evt_str key) {
    EVT_TRY(evt_table_add(ctx, &tallies->keys, key, index));
    return evt_buffer_pad(ctx, &tallies->counts.bytes, tallies->keys.count * sizeof(evt_tally));
}

void evt_tallies_clear(evt_tallies *tallies) {
    evt_table_clear(&tallies->keys);
    tallies->counts.bytes.size = 0;
}

void evt_tallies_free(evt_tallies *tallies) {
    evt_table_free(&tallies->keys);
    evt_buffer_free(&tallies->counts.bytes);
}
