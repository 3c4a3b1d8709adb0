#include "read/json/names.h"

#include <stdio.h>

#include "read/json/reader.h"
#include "text/json_fault.h"
#include "text/json_text.h"

#define PIECE_SIZE (64 * EVT_KIB)
#define MAX_NAME_SIZE 512

typedef struct {
    evt_json_names *names;
    evt_json_reader reader;
    evt_json_scanner scanner;
    evt_buffer text;
    char name[MAX_NAME_SIZE];
} lister;

/* The elements of an exploded list go by the name of the list. */
static bool is_exploded(const lister *self, size_t size) {
    const evt_source *source = self->reader.file->layout->source;
    for (size_t i = 0; i < source->n_lists; i++) {
        if (evt_str_is((evt_str){self->name, size}, source->lists[i].name.name)) return true;
    }
    return false;
}

/* Append an entry's key or index to the first `size` bytes of the name. Returns the new size, or 0
 * if the name is too long or cannot be written in a spec. */
static size_t extend_name(lister *self, size_t size, const evt_json_entries *entries,
                          size_t index) {
    char *end = self->name + size;
    size_t room = sizeof self->name - size;
    if (!entries->keyed && is_exploded(self, size)) return size;
    if (!entries->keyed) {
        size_t added = (size_t)snprintf(end, room, "[%zu]", index);
        return added < room ? size + added : 0;
    }
    if (entries->key.size + 1 >= room) return 0;
    if (size > 0) *end++ = '.';
    size_t added = evt_json_unescape(end, entries->key);
    return memchr(end, '\0', added) ? 0 : (size_t)(end - self->name) + added;
}

evtok_status evt_json_names_note(evt_context *ctx, evt_json_names *names, evt_str name,
                                 uint8_t holds) {
    uint32_t index = evt_table_find(&names->names, name);
    if (index == EVT_ABSENT) {
        if (names->names.count == EVT_JSON_MAX_NAMES) {
            names->full = true;
            return EVTOK_OK;
        }
        EVT_TRY(evt_buffer_append(ctx, &names->holds, "", 1));
        EVT_TRY(evt_table_add(ctx, &names->names, name, &index));
    }
    ((uint8_t *)names->holds.data)[index] |= holds;
    return EVTOK_OK;
}

static uint8_t holds_of(evt_str value) {
    if (value.data[0] == 'n' || value.data[0] == 'N') return 0;
    return evt_json_is_container(value) ? EVT_JSON_HOLDS_CONTAINER : EVT_JSON_HOLDS_SCALAR;
}

static evtok_status add_entries(evt_context *ctx, lister *self, evt_str container, size_t size) {
    evt_json_entries entries = evt_json_entries_of(container);
    size_t most = entries.keyed ? SIZE_MAX : self->names->max_elements;
    for (size_t i = 0; i < most && evt_json_next_entry(&entries); i++) {
        evt_str name = {self->name,
                        extend_name(self, size, &entries, self->names->merge_elements ? 0 : i)};
        if (name.size == 0) continue;
        EVT_TRY(evt_json_names_note(ctx, self->names, name, holds_of(entries.value)));
        if (evt_json_is_container(entries.value))
            EVT_TRY(add_entries(ctx, self, entries.value, name.size));
    }
    return EVTOK_OK;
}

static evtok_status add_piece(evt_context *ctx, lister *self, int64_t *records_left) {
    const evt_file *file = self->reader.file;
    EVT_TRY(evt_json_scanner_begin(ctx, &self->scanner));
    for (; *records_left > 0; --*records_left) {
        evt_json_record record;
        evt_json_result result = evt_json_scan(&self->scanner, &record, NULL);
        if (result == EVT_JSON_END) break;
        if (result == EVT_JSON_MALFORMED && file->layout->source->skip_invalid) continue;
        if (result == EVT_JSON_MALFORMED) {
            return evt_json_refuse(ctx, &self->scanner.walk, record.text,
                                   evt_file_place(file, record.number).text, EVT_JSON_SOURCE_LINE);
        }
        self->names->records++;
        EVT_TRY(add_entries(ctx, self, record.text, 0));
    }
    return evt_check_cancel(ctx);
}

static evtok_status add_file(evt_context *ctx, lister *self, const evt_file *file,
                             int64_t records_left) {
    EVT_TRY(evt_json_reader_open(ctx, &self->reader, file));
    while (records_left > 0) {
        EVT_TRY(evt_json_next_piece(ctx, &self->reader, PIECE_SIZE, &self->text, &self->scanner));
        if (self->text.size == 0) break;
        EVT_TRY(add_piece(ctx, self, &records_left));
    }
    return EVTOK_OK;
}

evtok_status evt_json_names_add(evt_context *ctx, evt_json_names *names, const evt_file *file,
                                int64_t max_records) {
    /* With no inputs, the scanner only finds the records. */
    evt_layout layout = {.source = file->layout->source};
    evt_file bare = *file;
    bare.layout = &layout;
    bare.nested = false;
    lister self = {.names = names};
    evtok_status status = add_file(ctx, &self, &bare, max_records);
    evt_json_reader_close(&self.reader);
    evt_json_scanner_free(&self.scanner);
    evt_buffer_free(&self.text);
    return status;
}

const char **evt_json_names_list(evt_context *ctx, const evt_json_names *names, evt_arena *arena) {
    const char **list = evt_arena_alloc(ctx, arena, names->names.count, sizeof *list);
    for (uint32_t i = 0; list && i < names->names.count; i++) {
        list[i] = evt_arena_copy(ctx, arena, evt_table_key(&names->names, i));
        if (!list[i]) return NULL;
    }
    return list;
}

void evt_json_names_free(evt_json_names *names) {
    evt_table_free(&names->names);
    evt_buffer_free(&names->holds);
}
