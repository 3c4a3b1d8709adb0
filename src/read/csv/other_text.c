#include "read/csv/other_text.h"

#include "text/json_fault.h"
#include "text/normalize.h"

static bool has(evt_str text, const char *part) {
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

/* Take `start` off the text, with any blanks after it. */
static bool take(evt_str *text, const char *start) {
    size_t size = strlen(start);
    if (text->size < size || !evt_str_equal_folded((evt_str){text->data, size}, evt_str_of(start)))
        return false;
    *text = evt_strip_blanks((evt_str){text->data + size, text->size - size});
    return true;
}

/* A bracket is not enough, since price histories have headers such as <TICKER>,<DATE>. */
static const char *markup_of(evt_str head) {
    if (take(&head, "<!doctype html") || take(&head, "<html")) return "HTML";
    if (!take(&head, "<?xml") && !(take(&head, "<") && (has(head, "</") || has(head, "\"/>"))))
        return NULL;
    return has(head, "<trace") || has(head, "xes.version") ? "XML (an XES log)" : "XML";
}

static bool is_python(evt_str head) {
    if (has(head, "{\"")) return false; /* JSON with some bad lines, which can be skipped. */
    (void)take(&head, "[");
    return take(&head, "{") && (take(&head, "'") || take(&head, "u'"));
}

evtok_status evt_refuse_other_text(evt_context *ctx, const char *path, evt_str head) {
    head = evt_strip_blanks(head);
    const char *markup = markup_of(head);
    if (markup) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "'%s' is %s, which evtok does not read; export it as CSV or Parquet", path,
                        markup);
    }
    if (!is_python(head)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "'%s' holds Python literals, which are not JSON; " EVT_PYTHON_ADVICE, path);
}
