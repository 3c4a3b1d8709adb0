#include "read/json/scan.h"

#include "arrow/vector.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

evtok_status evt_json_scanner_begin(evt_context *ctx, evt_json_scanner *scanner) {
    const evt_json_paths *paths = scanner->paths;
    size_t visits_size = paths->n_places * sizeof(uint32_t);
    char *room = evt_buffer_reuse(ctx, &scanner->room, visits_size + evt_json_key_room(paths));
    if (!room) return EVTOK_NO_MEMORY;
    memset(room, 0, scanner->room.size);
    scanner->walk =
        (evt_json_walk){.blanks = scanner->by_line ? EVT_JSON_IN_LINE : EVT_JSON_ACROSS_LINES,
                        .stride = EVT_VECTOR,
                        .paths = paths,
                        .visits = scanner->room.data,
                        .key = room + visits_size};
    return EVTOK_OK;
}

/* Skip blanks and empty lines, and the byte order marks that concatenated files leave in the
 * middle. */
static void skip_gap(evt_json_scanner *scanner) {
    for (;;) {
        scanner->at = evt_json_skip_blanks(scanner->at, scanner->walk.blanks);
        if (*scanner->at == '\n') {
            scanner->at++;
            scanner->number++;
        } else if (memcmp(scanner->at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
            scanner->at += strlen(BYTE_ORDER_MARK);
        } else {
            return;
        }
    }
}

static void clear_cells(const evt_json_scanner *scanner, evt_str *cells) {
    for (size_t input = 0, count = scanner->paths->n_inputs; input < count; input++)
        cells[input * EVT_VECTOR] = (evt_str){0};
}

static evt_json_result pass_malformed(evt_json_scanner *scanner, evt_json_record *record,
                                      evt_str *cells) {
    const char *start = scanner->at;
    scanner->at = scanner->by_line
                      ? (const char *)memchr(start, '\n', (size_t)(scanner->end - start)) + 1
                      : evt_json_check(&scanner->walk, start);
    record->text = (evt_str){start, (size_t)(scanner->at - start)};
    clear_cells(scanner, cells);
    return EVT_JSON_MALFORMED;
}

static const char *fail(evt_json_walk *walk, const char *at, evt_json_fault fault) {
    walk->fault = fault;
    walk->fault_at = at;
    return NULL;
}

/* Returns where the next record may start, or NULL. */
static const char *walk_record(evt_json_scanner *scanner, evt_json_record *record) {
    evt_json_walk *walk = &scanner->walk;
    if (*scanner->at != '{') return fail(walk, scanner->at, EVT_JSON_NO_OBJECT);
    const char *end = evt_json_note(walk, scanner->at);
    if (!end) return NULL;
    record->text = (evt_str){scanner->at, (size_t)(end - scanner->at)};
    if (!scanner->by_line) return end;
    end = evt_json_skip_blanks(end, EVT_JSON_IN_LINE);
    return *end == '\n' ? end + 1 : fail(walk, end, EVT_JSON_MORE_TEXT);
}

evt_json_result evt_json_scan(evt_json_scanner *scanner, evt_json_record *record, evt_str *cells) {
    if (*scanner->at != '{') skip_gap(scanner);
    if (scanner->at == scanner->end) return EVT_JSON_END;
    record->number = scanner->number++;
    clear_cells(scanner, cells);

    evt_json_walk *walk = &scanner->walk;
    walk->cells = cells;
    walk->visit++;
    walk->revisited = walk->met_quoted = false;
    const char *next = walk_record(scanner, record);
    if (!next) return pass_malformed(scanner, record, cells);
    if (walk->revisited) evt_json_resolve(scanner->paths, record->text, cells, EVT_VECTOR);
    scanner->at = next;
    return EVT_JSON_RECORD;
}

void evt_json_scanner_free(evt_json_scanner *scanner) {
    evt_buffer_free(&scanner->room);
}
