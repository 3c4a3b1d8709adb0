#include "tools/report/html.h"

#include <math.h>

#include "base/utf8.h"

const evt_file_type evt_page_file = {"a report by evtok", EVT_OWN_REPORT, NULL};

/* The Content-Security-Policy backs up the escaping: the page can run nothing and fetch nothing. */
void evt_html_begin(evt_text *page, const char *title) {
    evt_html(page, "<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
                   "<meta http-equiv=Content-Security-Policy "
                   "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                   "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n");
    evt_text_printf(page, "<title>evtok %s</title>\n", title);
    evt_html_style(page);
    evt_html(page, "</head>\n<body>\n");
}

void evt_html_tile(evt_text *page, evt_short_text figure, const char *label) {
    evt_text_printf(page, "<div class=tile><b>%s</b>%s</div>\n", figure.text, label);
}

void evt_html_text(evt_text *page, evt_str text) {
    evt_html(page, text.size > 0 ? "<bdi>" : "<bdi class=control>empty");
    for (size_t whole = text.size; text.size > 0 && whole - text.size < EVT_HTML_TEXT_SIZE;) {
        char shown[EVT_SHOWN_SIZE];
        size_t size = evt_utf8_show(shown, &text);
        if (size == 1 && strchr("<>&\"'", shown[0])) {
            evt_text_printf(page, "&#%d;", shown[0]);
        } else {
            evt_text_add(page, (evt_str){shown, size});
        }
    }
    evt_html(page, text.size > 0 ? "&hellip;</bdi>" : "</bdi>");
}

void evt_html_name_cell(evt_text *page, const char *name) {
    evt_html(page, "<td>");
    evt_html_text(page, evt_str_of(name));
    evt_html(page, "</td>");
}

void evt_html_count_cell(evt_text *page, int64_t count) {
    evt_text_printf(page, "<td class=n>%s</td>", evt_count(count).text);
}

static void write_percent(evt_text *page, double rate) {
    evt_short_text spelled = evt_percent(rate);
    bool less = spelled.text[0] == '<';
    evt_text_printf(page, "%s%s", less ? "&lt;" : "", spelled.text + less);
}

void evt_html_rate_cell(evt_text *page, double rate) {
    evt_html(page, rate > 0 ? "<td class=n>" : "<td class=\"n dim\">");
    write_percent(page, rate);
    evt_html(page, "</td>");
}

void evt_html_bar(evt_text *page, double share) {
    int tenths = (int)ceil(fmin(fmax(share, 0), 1) * 1000);
    evt_text_printf(page, "<div class=bar><i style=\"width:%d.%d%%\"></i></div>", tenths / 10,
                    tenths % 10);
}

void evt_html_split(evt_text *page, const evt_manifest *manifest, size_t split) {
    evt_text_printf(page, "<span class=\"split c%zu\">", split % EVT_HTML_COLOURS);
    evt_html_text(page, evt_str_of(manifest->splits[split].name));
    evt_html(page, "</span>");
}

void evt_html_range(evt_text *page, double low, double high, int64_t first, int64_t last) {
    if (isnan(low) || isnan(high)) {
        evt_text_printf(page, first == last ? "bin %s" : "bins %s", evt_count(first).text);
        if (first != last) evt_text_printf(page, " to %s", evt_count(last).text);
    } else if (low == high) {
        evt_text_add_rounded(page, low);
    } else if (isinf(low) && isinf(high)) {
        evt_html(page, "any number");
    } else if (isinf(low) || isinf(high)) {
        evt_html(page, isinf(low) ? "up to " : "from ");
        evt_text_add_rounded(page, isinf(low) ? high : low);
    } else {
        evt_text_add_rounded(page, low);
        evt_html(page, " to ");
        evt_text_add_rounded(page, high);
    }
}
