#include "dataset/ipc/flatbuffer.h"

enum { SLOT_SIZE = 8 };

/* Returns where they start. */
static size_t add_zeros(evt_text *text, size_t count) {
    size_t start = text->buffer.size;
    if (text->status != EVTOK_OK) return start;
    void *zeros = evt_buffer_extend(text->ctx, &text->buffer, count);
    if (zeros) {
        memset(zeros, 0, count);
    } else {
        text->status = EVTOK_NO_MEMORY;
    }
    return start;
}

/* Pad, so that the position `ahead` bytes further on is a multiple of eight. */
static void align(evt_text *text, size_t ahead) {
    add_zeros(text, (SLOT_SIZE - (text->buffer.size + ahead) % SLOT_SIZE) % SLOT_SIZE);
}

/* Overwrite `size` bytes with the low ones of `value`. */
static void patch(evt_text *text, size_t at, uint64_t value, size_t size) {
    if (text->status == EVTOK_OK) memcpy((char *)text->buffer.data + at, &value, size);
}

static void point(evt_text *text, size_t link, size_t target) {
    patch(text, link, target - link, EVT_FLAT_LINK_SIZE);
}

evt_flat_table evt_flat_root(evt_text *text, size_t n_fields) {
    return evt_flat_add_table(text, add_zeros(text, EVT_FLAT_LINK_SIZE), n_fields);
}

/* A vtable is its size, the table's size, and each field's place in the table. A table's first
 * slot holds the distance back to its vtable. */
evt_flat_table evt_flat_add_table(evt_text *text, size_t link, size_t n_fields) {
    size_t vtable_size = (2 + n_fields) * sizeof(uint16_t);
    size_t table_size = (1 + n_fields) * SLOT_SIZE;
    align(text, vtable_size);
    size_t vtable = add_zeros(text, vtable_size);
    size_t start = add_zeros(text, table_size);
    patch(text, vtable, vtable_size, sizeof(uint16_t));
    patch(text, vtable + sizeof(uint16_t), table_size, sizeof(uint16_t));
    patch(text, start, vtable_size, sizeof(int32_t));
    point(text, link, start);
    return (evt_flat_table){text, vtable, start};
}

size_t evt_flat_link(evt_flat_table table, size_t field) {
    size_t place = (1 + field) * SLOT_SIZE;
    patch(table.text, table.vtable + (2 + field) * sizeof(uint16_t), place, sizeof(uint16_t));
    return table.start + place;
}

void evt_flat_set(evt_flat_table table, size_t field, uint64_t value) {
    patch(table.text, evt_flat_link(table, field), value, SLOT_SIZE);
}

static void begin_vector(evt_text *text, size_t link, size_t count) {
    align(text, sizeof(uint32_t));
    size_t start = add_zeros(text, sizeof(uint32_t));
    patch(text, start, count, sizeof(uint32_t));
    point(text, link, start);
}

void evt_flat_add_string(evt_text *text, size_t link, const char *value) {
    size_t size = strlen(value);
    begin_vector(text, link, size);
    evt_text_add(text, (evt_str){value, size + 1}); /* The NUL is stored, but not counted. */
}

void evt_flat_add_structs(evt_text *text, size_t link, const void *items, size_t count,
                          size_t item_size) {
    begin_vector(text, link, count);
    evt_text_add(text, (evt_str){items, count * item_size});
}

size_t evt_flat_add_links(evt_text *text, size_t link, size_t count) {
    begin_vector(text, link, count);
    return add_zeros(text, count * EVT_FLAT_LINK_SIZE);
}
