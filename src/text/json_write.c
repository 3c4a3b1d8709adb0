/* Writing JSON. */
#include "text/json.h"

#include <math.h>

#include "base/utf8.h"
#include "text/calendar.h"
#include "text/number.h"

static void add(evt_json *json, const char *text) {
    evt_text_add(json->text, evt_str_of(text));
}

static void start_line(evt_json *json) {
    add(json, "\n");
    for (int level = 0; level < json->depth; level++)
        add(json, "  ");
}

/* Write what must precede a key or a value. */
static void start_entry(evt_json *json) {
    if (json->after_key) {
        json->after_key = false;
        return;
    }
    if (json->depth == 0) return;
    if (json->has_entries) add(json, json->inline_depth ? ", " : ",");
    if (!json->inline_depth) start_line(json);
    json->has_entries = true;
}

static void write_bare(evt_json *json, evt_str text) {
    start_entry(json);
    evt_text_add(json->text, text);
}

void evt_json_open(evt_json *json, char bracket) {
    write_bare(json, (evt_str){&bracket, 1});
    json->depth++;
    json->has_entries = false;
}

void evt_json_open_inline(evt_json *json, char bracket) {
    evt_json_open(json, bracket);
    if (!json->inline_depth) json->inline_depth = json->depth;
}

void evt_json_close(evt_json *json, char bracket) {
    json->depth--;
    if (json->has_entries && !json->inline_depth) start_line(json);
    if (json->depth < json->inline_depth) json->inline_depth = 0;
    evt_text_add(json->text, (evt_str){&bracket, 1});
    json->has_entries = true;
    if (json->depth == 0) add(json, "\n");
}

/* Most controls are legal in JSON, but a terminal would act on them. */
static bool needs_escape(uint32_t code_point) {
    return code_point == '"' || code_point == '\\' || evt_is_control(code_point);
}

static void add_escape(evt_json *json, uint32_t code_point) {
    static const char meanings[] = "\"\\\b\f\n\r\t";
    static const char names[] = "\"\\bfnrt";
    const char *meaning =
        code_point < 0x80 ? memchr(meanings, (int)code_point, sizeof meanings - 1) : NULL;
    if (meaning) {
        const char escape[] = {'\\', names[meaning - meanings], '\0'};
        add(json, escape);
    } else {
        evt_text_printf(json->text, "\\u%04x", (unsigned)code_point);
    }
}

/* The size of the prefix that can be written as it is. */
static size_t plain_size(evt_str text) {
    size_t at = 0;
    while (at < text.size) {
        uint32_t code_point = (unsigned char)text.data[at];
        size_t size = 1;
        if (code_point >= 0x80) {
            size = evt_utf8_decode((evt_str){text.data + at, text.size - at}, &code_point);
        }
        if (size == 0 || needs_escape(code_point)) break;
        at += size;
    }
    return at;
}

void evt_json_string(evt_json *json, evt_str value) {
    write_bare(json, evt_str_of("\""));
    while (value.size > 0) {
        size_t size = plain_size(value);
        uint32_t code_point = 0;
        if (size > 0) {
            evt_text_add(json->text, (evt_str){value.data, size});
        } else {
            size = evt_utf8_decode(value, &code_point);
            if (size > 0) {
                add_escape(json, code_point);
            } else {
                add(json, "\xef\xbf\xbd");
                size = 1;
            }
        }
        value = (evt_str){value.data + size, value.size - size};
    }
    add(json, "\"");
}

void evt_json_key_str(evt_json *json, evt_str key) {
    evt_json_string(json, key);
    add(json, ": ");
    json->after_key = true;
}

void evt_json_key(evt_json *json, const char *key) {
    evt_json_key_str(json, evt_str_of(key));
}

void evt_json_null(evt_json *json) {
    write_bare(json, evt_str_of("null"));
}

void evt_json_bool(evt_json *json, bool value) {
    write_bare(json, evt_str_of(value ? "true" : "false"));
}

void evt_json_int(evt_json *json, int64_t value) {
    char text[EVT_NUMBER_SIZE];
    write_bare(json, (evt_str){text, evt_format_int64(text, value)});
}

void evt_json_double(evt_json *json, double value) {
    char text[EVT_NUMBER_SIZE];
    if (isfinite(value)) {
        write_bare(json, (evt_str){text, evt_format_double(text, value)});
    } else {
        evt_json_null(json);
    }
}

void evt_json_time(evt_json *json, int64_t time) {
    if (time == EVT_NO_TIME) {
        evt_json_null(json);
    } else {
        evt_short_text text = evt_time_text(time);
        evt_json_string(json, evt_str_of(text.text));
    }
}

/* YAML allows forms of numbers that JSON does not, such as "+1" and ".5". */
static void write_number(evt_json *json, evt_str text) {
    int64_t whole = 0;
    double value = 0;
    if (text.size > 0 && evt_json_number_size(text) == text.size) {
        write_bare(json, text);
    } else if (evt_parse_int64(text, &whole)) {
        evt_json_int(json, whole);
    } else if (evt_parse_double(text, &value)) {
        evt_json_double(json, value);
    } else {
        evt_json_null(json);
    }
}

typedef struct {
    evt_json *json;
    bool is_map;
} container_writer;

static evtok_status write_entry(evt_context *ctx, void *state, const evt_node *entry,
                                size_t index) {
    (void)ctx;
    (void)index;
    const container_writer *self = state;
    if (self->is_map) evt_json_key_str(self->json, entry->key);
    evt_json_node(self->json, entry);
    return self->json->text->status;
}

static void write_container(evt_json *json, const evt_node *node) {
    container_writer self = {json, node->kind == EVT_MAP};
    evt_json_open(json, self.is_map ? '{' : '[');
    evtok_status status = evt_json_each(json->text->ctx, node, 0, write_entry, &self);
    if (json->text->status == EVTOK_OK) json->text->status = status;
    evt_json_close(json, self.is_map ? '}' : ']');
}

void evt_json_node(evt_json *json, const evt_node *node) {
    bool truth = false;
    if (!node || node->kind == EVT_NULL) {
        evt_json_null(json);
    } else if (evt_node_bool(node, &truth)) {
        evt_json_bool(json, truth);
    } else if (node->kind == EVT_NUMBER) {
        write_number(json, node->text);
    } else if (node->kind == EVT_STRING) {
        evt_json_string(json, node->text);
    } else {
        write_container(json, node);
    }
}

void evt_json_put_int(evt_json *json, const char *key, int64_t value) {
    evt_json_key(json, key);
    evt_json_int(json, value);
}

void evt_json_put_unsigned(evt_json *json, const char *key, uint64_t value) {
    char text[EVT_NUMBER_SIZE];
    evt_json_key(json, key);
    write_bare(json, (evt_str){text, evt_format_uint64(text, value)});
}

void evt_json_put_string(evt_json *json, const char *key, const char *value) {
    evt_json_key(json, key);
    if (value) {
        evt_json_string(json, evt_str_of(value));
    } else {
        evt_json_null(json);
    }
}
