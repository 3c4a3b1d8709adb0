/* Giving the spellings of one value one text, so that they get one token or name one entity.
 *
 * The normal form has no blanks around it, no spreadsheet's guard as in ="00417", and no ".0" after
 * a whole number. It has plain spaces for no-break ones and ASCII for full-width letters and
 * digits, and is in Unicode's NFC. It is empty for a value of only blanks. Normalizing it again
 * changes nothing.
 *
 * Saved tokenizers rely on these rules. Other rules would need another name in the tokenizer. */
#ifndef EVT_TEXT_NORMALIZE_H
#define EVT_TEXT_NORMALIZE_H

#include "base/arena.h"
#include "base/table.h"

/* One thread's memory of the values that it has put into NFC. Zeroed means empty. */
typedef struct {
    evt_table given, composed;
    EVT_BUFFER_OF(uint32_t) results; /* For each of `given`, its number in `composed`. */
    evt_buffer scratch;
} evt_normalizer;

/* Afterwards `value` points into its old bytes, or into `arena`. Bytes that are not UTF-8 stay, for
 * the caller to refuse. */
evtok_status evt_normalize(evt_context *ctx, evt_normalizer *normalizer, evt_str *value,
                           evt_arena *arena);

/* The same for many values. One of only blanks gets NULL data, unlike one that was empty. */
evtok_status evt_normalize_all(evt_context *ctx, evt_normalizer *normalizer, evt_str *values,
                               size_t count, evt_arena *arena);

/* The same for a lone value, which needs no normalizer. */
evtok_status evt_normalize_one(evt_context *ctx, evt_str *value, evt_arena *arena);

void evt_normalizer_free(evt_normalizer *normalizer);

/* Without the blanks around it, which include line ends and Unicode's other spaces. */
evt_str evt_strip_blanks(evt_str text);

/* Also without the guard by which an export makes a spreadsheet keep a cell as text. */
evt_str evt_strip_guard(evt_str text);

#endif
