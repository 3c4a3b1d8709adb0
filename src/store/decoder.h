/* Reading a text file as UTF-8, whatever its encoding, as a stream.
 *
 * A byte order mark decides, then the caller's encoding, then the zero bytes of UTF-16. Otherwise
 * the text that starts at the first byte beyond ASCII decides between UTF-8 and Windows-1252, so
 * the result never depends on the sizes of the reads.
 *
 * Bytes that the encoding does not allow come out as bytes that UTF-8 does not allow. The caller,
 * who knows their line, checks for those. */
#ifndef EVT_STORE_DECODER_H
#define EVT_STORE_DECODER_H

#include <iconv.h>

#include "store/file.h"

typedef struct {
    evt_input *input;
    const char *path;
    const char *encoding; /* NULL while all has been ASCII. */
    bool converts;        /* Whether `converter` is open. */
    iconv_t converter;
    evt_buffer raw; /* Read, and from `taken` on not yet handed out. */
    size_t taken;
    bool input_ended;
} evt_decoder;

bool evt_encoding_is_known(const char *name);

/* `encoding` may be NULL. It and `path` outlive the decoder, which is closed also after a failure.
 */
evtok_status evt_decoder_open(evt_context *ctx, evt_decoder *decoder, const char *path,
                              evtok_codec codec, const char *encoding);

/* Append `size` bytes to `out`, or up to EVT_DECODER_SLACK more. Fewer mean that the file ended. */
#define EVT_DECODER_SLACK 16
evtok_status evt_decoder_read(evt_context *ctx, evt_decoder *decoder, evt_buffer *out, size_t size);

void evt_decoder_close(evt_decoder *decoder);

#endif
