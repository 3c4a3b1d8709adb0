/* Unicode's Normalization Form C, from a library. The C library links utf8proc. The Python package
 * defines this function itself, on Python's `unicodedata`, so that pip needs no further header. */
#ifndef EVT_TEXT_NFC_H
#define EVT_TEXT_NFC_H

#include "base/buffer.h"
#include "base/str.h"

/* Replace the contents of `out` by the normal form of `text`, which is valid UTF-8. */
evtok_status evt_nfc(evt_context *ctx, evt_buffer *out, evt_str text);

#endif
