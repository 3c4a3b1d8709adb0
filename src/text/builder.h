/* Building text. The first failure sticks, so a writer checks `status` once, at the end.
 * Start with `evt_text text = {.ctx = ctx};`. */
#ifndef EVT_TEXT_BUILDER_H
#define EVT_TEXT_BUILDER_H

#include "base/buffer.h"
#include "base/str.h"

typedef struct {
    evt_context *ctx;
    evt_buffer buffer;
    evtok_status status;
    /* Optional. It is handed the text in parts as that grows, and the buffer keeps only the rest.
     */
    evtok_write_callback write;
    void *user_data;
} evt_text;

void evt_text_add(evt_text *text, evt_str piece);
void evt_text_put(evt_text *text, const char *piece);
void evt_text_printf(evt_text *text, const char *format, ...) EVT_PRINTF(2, 3);

/* Add a user's text for a terminal, with control characters written as escapes. */
void evt_text_add_shown(evt_text *text, evt_str piece);

/* Add a number for people, rounded to six significant digits but never beyond the decimal point. */
void evt_text_add_rounded(evt_text *text, double value);

/* Add "1 event" or "2 events". */
void evt_text_add_counted(evt_text *text, int64_t count, const char *one, const char *many);

/* Hand what the buffer holds to `write`. */
void evt_text_flush(evt_text *text);

/* What has been written so far. */
evt_str evt_text_str(const evt_text *text);

/* If `status` and the text's own are both fine, hand it over as a C string, for evt_free() or
 * evtok_text_free(). Otherwise free it. Returns the first failure. */
evtok_status evt_text_finish(evt_text *text, evtok_status status, char **out);

void evt_text_free(evt_text *text);

/* A count with thousands separators, for people: printf("%s", evt_count(n).text). */
evt_short_text evt_count(int64_t count);

/* A checksum or a hash as it is stored: 16 hexadecimal digits. */
evt_short_text evt_hex(uint64_t value);

static inline double evt_share(int64_t part, int64_t whole) {
    return whole > 0 ? (double)part / (double)whole : 0.0;
}

/* A rate as a percentage. Rounding never turns it into 0% or 100%. */
evt_short_text evt_percent(double rate);

#endif
