/* The pieces that the page is made of. Users' text enters it through evt_html_text() alone. */
#ifndef EVT_TOOLS_REPORT_HTML_H
#define EVT_TOOLS_REPORT_HTML_H

#include "dataset/manifest.h"

/* The most bytes of a name or a value that are shown. */
#define EVT_HTML_TEXT_SIZE 120

/* The style sheet has this many colours, as the classes c0, c1 and so on. */
#define EVT_HTML_COLOURS 10

/* What a page may replace when it is saved. */
extern const evt_file_type evt_page_file;

/* All up to the opening of the body. */
void evt_html_begin(evt_text *page, const char *title);
void evt_html_style(evt_text *page);

/* A large figure with its label, for an element of the class `tiles`. */
void evt_html_tile(evt_text *page, evt_short_text figure, const char *label);

/* Our own markup. */
static inline void evt_html(evt_text *page, const char *markup) {
    evt_text_add(page, evt_str_of(markup));
}

/* A user's text, for the content of an element. It cannot start markup or reorder its neighbours.
 */
void evt_html_text(evt_text *page, evt_str text);

/* Table cells. */
void evt_html_name_cell(evt_text *page, const char *name);
void evt_html_count_cell(evt_text *page, int64_t count);
void evt_html_rate_cell(evt_text *page, double rate);

/* A bar that fills this share of its place. */
void evt_html_bar(evt_text *page, double share);

/* A split's name beside its colour. */
void evt_html_split(evt_text *page, const evt_manifest *manifest, size_t split);

/* The numbers from `low` to `high`, or if those are NaN, the bins from `first` to `last`. */
void evt_html_range(evt_text *page, double low, double high, int64_t first, int64_t last);

#endif
