#include "read/plan/key.h"

#include <stdio.h>

#include "chunk/block.h"

/* A cell is its hash, the size of its text, and that text. */
#define HEAD_SIZE (sizeof(uint64_t) + sizeof(uint32_t))

static size_t write_cell(char *out, evt_entity cell) {
    uint32_t size = (uint32_t)cell.text.size;
    memcpy(out, &cell.hash, sizeof cell.hash);
    memcpy(out + sizeof cell.hash, &size, sizeof size);
    evt_str_copy(out + HEAD_SIZE, cell.text);
    return HEAD_SIZE + cell.text.size;
}

evtok_status evt_key_extend(evt_context *ctx, evt_str *key, evt_entity cell, evt_arena *arena) {
    char *longer = evt_arena_alloc(ctx, arena, key->size + HEAD_SIZE + cell.text.size, 1);
    if (!longer) return EVTOK_NO_MEMORY;
    evt_str_copy(longer, *key);
    *key = (evt_str){longer, key->size + write_cell(longer + key->size, cell)};
    return EVTOK_OK;
}

evt_entity evt_key_first_cell(evt_str key) {
    uint32_t size;
    memcpy(&size, key.data + sizeof(uint64_t), sizeof size);
    return (evt_entity){evt_load_word(key.data), {key.data + HEAD_SIZE, size}};
}

evt_key_text evt_key_spell(evt_str key) {
    evt_key_text out = {""};
    for (size_t at = 0, used = 0; at < key.size; used = strlen(out.text)) {
        evt_entity cell = evt_key_first_cell((evt_str){key.data + at, key.size - at});
        evt_short_text room;
        evt_str text = evt_entity_spell(cell, &room);
        int shown = evt_str_shown(text);
        if (used + (size_t)shown + sizeof ", ''" > sizeof out.text) break;
        (void)snprintf(out.text + used, sizeof out.text - used, "%s'%.*s'", at > 0 ? ", " : "",
                       shown, text.data);
        at += HEAD_SIZE + cell.text.size;
    }
    return out;
}
