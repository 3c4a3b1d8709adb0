#include "text/json_fault.h"

#define SHOWN_SIZE 24

typedef struct {
    const char *what, *advice;
} wording;

static const wording faults[] = {
    [EVT_JSON_NO_VALUE] = {"expected a value", "correct it"},
    [EVT_JSON_NO_KEY] = {"expected a key in double quotes", "correct it"},
    [EVT_JSON_NO_COLON] = {"expected ':'", "correct it"},
    [EVT_JSON_OPEN_OBJECT] = {"expected ',' or '}'", "correct it"},
    [EVT_JSON_OPEN_LIST] = {"expected ',' or ']'", "correct it"},
    [EVT_JSON_BAD_NUMBER] = {"a number is malformed", "correct it or put it in quotes"},
    [EVT_JSON_BAD_ESCAPE] = {"a string has an unknown escape", "write a backslash as \\\\"},
    [EVT_JSON_CONTROL] = {"a string has a control character", "write it as an escape"},
    [EVT_JSON_NOT_UTF8] = {"a string is not valid in the file's encoding",
                           "save the file as UTF-8 or name its encoding, as in "
                           "`csv: {encoding: windows-1252}`"},
    [EVT_JSON_TOO_DEEP] = {"it is nested more than 256 deep", "flatten it"},
    [EVT_JSON_NO_OBJECT] = {"expected an object", "write each record as {\"key\": value}"},
    [EVT_JSON_LAST_COMMA] = {"nothing follows the last comma", "remove the comma"},
    [EVT_JSON_MORE_TEXT] = {"more text follows the end",
                            "write one object on each line or one array of them all"},
};

static bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

static bool continues_character(char c) {
    return (c & 0xc0) == 0x80;
}

/* What leads up to `at` in its line. */
static evt_str text_before(evt_str text, const char *at) {
    const char *start = at;
    while (start > text.data && !is_line_end(start[-1]) &&
           (at - start < SHOWN_SIZE || continues_character(*start)))
        start--;
    return evt_str_trim((evt_str){start, (size_t)(at - start)});
}

static evt_str text_from(evt_str text, const char *at) {
    const char *end = at;
    while (end < text.data + text.size && !is_line_end(*end) && *end != '\0' &&
           (end - at < SHOWN_SIZE || continues_character(*end)))
        end++;
    return (evt_str){at, (size_t)(end - at)};
}

static bool follows_comma(evt_str text, const char *at) {
    while (at > text.data && (uint8_t)at[-1] <= ' ')
        at--;
    return at > text.data && at[-1] == ',';
}

static bool is_python(const evt_json_walk *walk) {
    const char *at = walk->fault_at;
    if (walk->fault != EVT_JSON_NO_VALUE && walk->fault != EVT_JSON_NO_KEY) return false;
    return *at == '\'' || memcmp(at, "True", 4) == 0 || memcmp(at, "False", 5) == 0 ||
           memcmp(at, "None", 4) == 0;
}

/* Name the usual mistakes of hand-edited files, which says more than "expected a value". */
static wording explain(const evt_json_walk *walk, evt_str text) {
    const char *at = walk->fault_at;
    if (*at == '#' || (*at == '/' && (at[1] == '/' || at[1] == '*')))
        return (wording){"it has a comment", "remove it"};
    if (memcmp(at, "```", 3) == 0) return (wording){"it has a Markdown fence", "remove that line"};
    if (is_python(walk)) return (wording){"it has Python literals", EVT_PYTHON_ADVICE};
    bool closes = *at == '}' || *at == ']';
    if (closes && walk->fault != EVT_JSON_NO_OBJECT && follows_comma(text, at))
        return faults[EVT_JSON_LAST_COMMA];
    return faults[walk->fault];
}

evtok_status evt_json_refuse(evt_context *ctx, const evt_json_walk *walk, evt_str text,
                             const char *place, evt_json_extent extent) {
    bool skippable = extent == EVT_JSON_SOURCE_LINE, advised = extent != EVT_JSON_DOCUMENT;
    const char *at = walk->fault_at, *end = text.data + text.size;
    /* What wrote one such line wrote them all, so skipping would leave nothing. */
    const char *skip = skippable && !is_python(walk) ? ", or set `on_invalid: skip`" : "";
    evt_str before = text_before(text, at), found = text_from(text, at);
    if (evt_json_skip_blanks(at, EVT_JSON_ACROSS_LINES) >= end) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "%s: invalid JSON: the %s ends too early%s%.*s%s; %s%s",
                        place, skippable ? "line" : "file", before.size > 0 ? ", after '" : "",
                        evt_str_shown(before), before.data, before.size > 0 ? "'" : "",
                        skippable ? "complete it, with each record on one line" : "complete it",
                        skip);
    }
    wording fault = explain(walk, text);
    if (found.size == 0) found = evt_str_of(*at == '\0' ? "\\u0000" : "\\n");
    return EVT_FAIL(ctx, EVTOK_INVALID, "%s: invalid JSON: %s at '%.*s'%s%.*s%s%s%s%s", place,
                    fault.what, evt_str_shown(found), found.data,
                    before.size > 0 ? ", after '" : "", evt_str_shown(before), before.data,
                    before.size > 0 ? "'" : "", advised ? "; " : "", advised ? fault.advice : "",
                    skip);
}
