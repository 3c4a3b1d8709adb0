#include "tools/init/yaml.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"

#define LINE_WIDTH 100

static bool is_plain(const char *word) {
    static const char *const reserved[] = {"null", "true", "false", "yes", "no", "on", "off"};
    static const char allowed[] =
        "0123456789-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_./";
    for (size_t i = 0; i < sizeof reserved / sizeof *reserved; i++) {
        if (evt_str_equal_folded(evt_str_of(word), evt_str_of(reserved[i]))) return false;
    }
    bool like_number = strchr("0123456789-", word[0]) || (word[0] == '.' && !strchr(word, '/'));
    return !like_number && word[strspn(word, allowed)] == '\0';
}

/* Characters that YAML refuses or takes for a line's end, or that control a terminal. */
static bool needs_escape(uint32_t c) {
    return evt_is_control(c) || c == 0xfeff || c == 0xfffe || c == 0xffff;
}

static void add_escaped(evt_text *text, evt_str rest, bool quoted) {
    while (rest.size > 0) {
        uint32_t c = 0;
        size_t size = evt_utf8_decode(rest, &c);
        if (size == 0 || needs_escape(c)) {
            evt_text_printf(text, "\\u%04x", size == 0 ? 0xfffdU : c);
        } else {
            if (quoted && (c == '"' || c == '\\')) evt_text_printf(text, "\\");
            evt_text_add(text, (evt_str){rest.data, size});
        }
        size = evt_max(size, 1);
        rest = (evt_str){rest.data + size, rest.size - size};
    }
}

void evt_yaml_scalar(evt_text *text, const char *before, const char *value) {
    const char *quote = is_plain(value) ? "" : "\"";
    evt_text_printf(text, "%s%s", before, quote);
    add_escaped(text, evt_str_of(value), true);
    evt_text_printf(text, "%s", quote);
}

void evt_yaml_line(evt_text *text, const char *before, const char *value) {
    evt_yaml_scalar(text, before, value);
    evt_text_put(text, "\n");
}

void evt_yaml_comment(evt_text *text, int indent, const char *format, ...) {
    char words[2048];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(words, sizeof words, format, values);
    va_end(values);
    size_t width = (size_t)(LINE_WIDTH - indent - 2);
    for (const char *at = words; *at; at += strspn(at, " ")) {
        size_t size = strcspn(at, " ");
        while (at[size] && size + 1 + strcspn(at + size + 1, " ") <= width)
            size += 1 + strcspn(at + size + 1, " ");
        evt_text_printf(text, "%*s# ", indent, "");
        add_escaped(text, (evt_str){at, size}, false);
        evt_text_printf(text, "\n");
        at += size;
    }
}
