/* Reading and writing JSON documents. */
#ifndef EVT_TEXT_JSON_H
#define EVT_TEXT_JSON_H

#include "text/builder.h"
#include "text/node.h"

/* The tree copies what it needs of `text`. A fault is EVTOK_INVALID, and names its line. Beyond
 * RFC 8259 it takes a byte order mark, and the numbers NaN, Infinity and -Infinity. */
evtok_status evt_json_parse(evt_context *ctx, const evt_node **out, evt_arena *arena, evt_str text);

/* ---- Documents too large for a tree ---- */

#define EVT_ALL_LEVELS (-1)

/* Parse only `levels` of containers. One that lies deeper is left unparsed: it has its kind and
 * count but no `items`, and points into `buffer`, whose room is padded with zeros. Only the two
 * functions below and evt_json_node() can look inside it. */
evtok_status evt_json_parse_levels(evt_context *ctx, const evt_node **out, evt_arena *arena,
                                   evt_buffer *buffer, int levels);

/* If `node` is unparsed, parse that many levels of it. */
evtok_status evt_json_expand(evt_context *ctx, evt_node *node, evt_arena *arena, int levels);

/* Visit the entries of a list or a map in order. Of an unparsed one, each is parsed to `levels`
 * just for its visit. */
typedef evtok_status (*evt_entry_visitor)(evt_context *ctx, void *state, const evt_node *entry,
                                          size_t index);
evtok_status evt_json_each(evt_context *ctx, const evt_node *container, int levels,
                           evt_entry_visitor visit, void *state);

/* ---- Numbers, and writing ---- */

/* The size of the RFC 8259 number that `text` starts with; 0 if there is none. */
size_t evt_json_number_size(evt_str text);

/* Writes to `text`, where a failure sticks. Start with `evt_json json = {.text = &text};`.
 * Entries go on indented lines of their own, except within a container opened inline. A newline
 * follows the outermost container. */
typedef struct {
    evt_text *text;
    int depth;
    int inline_depth; /* The depth of the outermost inline container; 0 outside one. */
    bool has_entries;
    bool after_key;
} evt_json;

/* `bracket` is '{' or '[' to open, and '}' or ']' to close. */
void evt_json_open(evt_json *json, char bracket);
void evt_json_open_inline(evt_json *json, char bracket);
void evt_json_close(evt_json *json, char bracket);

void evt_json_key(evt_json *json, const char *key);
void evt_json_key_str(evt_json *json, evt_str key);

void evt_json_null(evt_json *json);
void evt_json_bool(evt_json *json, bool value);
void evt_json_int(evt_json *json, int64_t value);
void evt_json_double(evt_json *json, double value);  /* Exact. Null unless finite. */
void evt_json_string(evt_json *json, evt_str value); /* Broken UTF-8 becomes U+FFFD. */
void evt_json_time(evt_json *json, int64_t time);    /* ISO 8601 in UTC. Null for EVT_NO_TIME. */
void evt_json_node(evt_json *json, const evt_node *node);

/* A key and its value. */
void evt_json_put_int(evt_json *json, const char *key, int64_t value);
void evt_json_put_unsigned(evt_json *json, const char *key, uint64_t value);
void evt_json_put_string(evt_json *json, const char *key, const char *value); /* NULL is null. */

#endif
