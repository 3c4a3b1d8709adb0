#include "text/builder.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"
#include "text/number.h"

#define SHOWN_DIGITS 6
#define FLUSH_SIZE (64 * EVT_KIB)

void evt_text_flush(evt_text *text) {
    if (text->status != EVTOK_OK || text->buffer.size == 0) return;
    text->status = text->write(text->user_data, text->buffer.data, text->buffer.size);
    if (text->status != EVTOK_OK) evt_set_error(text->ctx, "the callback could not take the text");
    text->buffer.size = 0;
}

void evt_text_add(evt_text *text, evt_str piece) {
    if (text->write && text->buffer.size >= FLUSH_SIZE) evt_text_flush(text);
    if (text->status != EVTOK_OK) return;
    text->status = evt_buffer_append(text->ctx, &text->buffer, piece.data, piece.size);
}

void evt_text_put(evt_text *text, const char *piece) {
    evt_text_add(text, evt_str_of(piece));
}

void evt_text_printf(evt_text *text, const char *format, ...) {
    if (text->status != EVTOK_OK) return;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    size_t room = size < 0 ? SIZE_MAX : (size_t)size + 1;
    text->status = evt_buffer_reserve(text->ctx, &text->buffer, room);
    if (text->status != EVTOK_OK) return;
    va_start(arguments, format);
    (void)vsnprintf((char *)text->buffer.data + text->buffer.size, room, format, arguments);
    va_end(arguments);
    text->buffer.size += room - 1;
}

void evt_text_add_shown(evt_text *text, evt_str piece) {
    while (piece.size > 0) {
        char shown[EVT_SHOWN_SIZE];
        size_t size = evt_utf8_show(shown, &piece);
        evt_text_add(text, (evt_str){shown, size});
    }
}

void evt_text_add_rounded(evt_text *text, double value) {
    double magnitude = value == 0 ? 0 : floor(log10(fabs(value)));
    if (fabs(magnitude) < 15) {
        double scale = pow(10, fmax(SHOWN_DIGITS - 1 - magnitude, 0));
        value = round(value * scale) / scale;
    }
    char room[EVT_NUMBER_SIZE];
    size_t size = evt_format_double(room, value);
    if (size > 2 && memcmp(room + size - 2, ".0", 2) == 0) size -= 2;
    evt_text_add(text, (evt_str){room, size});
}

void evt_text_add_counted(evt_text *text, int64_t count, const char *one, const char *many) {
    evt_text_printf(text, "%s %s", evt_count(count).text, count == 1 ? one : many);
}

evt_str evt_text_str(const evt_text *text) {
    return (evt_str){text->buffer.data ? text->buffer.data : "", text->buffer.size};
}

evtok_status evt_text_finish(evt_text *text, evtok_status status, char **out) {
    *out = NULL;
    if (status == EVTOK_OK) {
        evt_text_add(text, (evt_str){"", 1});
        status = text->status;
    }
    if (status == EVTOK_OK) {
        *out = text->buffer.data;
        text->buffer = (evt_buffer){0};
    }
    evt_text_free(text);
    return status;
}

void evt_text_free(evt_text *text) {
    evt_buffer_free(&text->buffer);
}

evt_short_text evt_count(int64_t count) {
    char digits[24];
    size_t size = (size_t)snprintf(digits, sizeof digits, "%" PRId64, count);
    evt_short_text out = {{0}};
    size_t at = 0;
    for (size_t i = 0; i < size; i++) {
        out.text[at++] = digits[i];
        size_t left = size - 1 - i;
        if (left > 0 && left % 3 == 0 && digits[i] != '-') out.text[at++] = ',';
    }
    return out;
}

/* Formatted from integers, since "%f" would follow the locale. */
evt_short_text evt_hex(uint64_t value) {
    evt_short_text hex;
    (void)snprintf(hex.text, sizeof hex.text, "%016" PRIx64, value);
    return hex;
}

evt_short_text evt_percent(double rate) {
    if (rate <= 0) return (evt_short_text){"0%"};
    if (rate >= 1) return (evt_short_text){"100%"};
    int hundredths = (int)(rate * 10000 + 0.5);
    if (hundredths == 0) return (evt_short_text){"<0.01%"};
    if (hundredths == 10000) return (evt_short_text){">99.99%"};
    evt_short_text spelled;
    (void)snprintf(spelled.text, sizeof spelled.text, "%d.%02d%%", hundredths / 100,
                   hundredths % 100);
    return spelled;
}
