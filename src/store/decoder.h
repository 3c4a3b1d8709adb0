/* Reading a text file as UTF-8, whatever its encoding, as a stream.
 *
 * A byte order mark decides, and then the caller's encoding. With neither, the file is UTF-8.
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
    const char *encoding;
    bool converts; /* Whether `converter` is open. */
    iconv_t converter;
    evt_buffer raw; /* Read, and from `taken` on not yet handed out. */
    size_t taken;
    bool input_ended;
    uint64_t unread; /* The bytes of the input that may still be read. */
} evt_decoder;

bool evt_encoding_is_known(const char *name);

/* `encoding` may be NULL. It and `path` outlive the decoder, which is closed also after a failure.
 */
evtok_status evt_decoder_open(evt_context *ctx, evt_decoder *decoder, const char *path,
                              evtok_codec codec, const char *encoding);

/* Whether each byte below 128 is that ASCII character wherever it stands, so that the file's
 * lines can be found without decoding it, and decoding can begin at any. */
bool evt_decoder_is_bytewise(const evt_decoder *decoder);

/* For such a decoder of an uncompressed file: forget what was read, and go on with the `size`
 * bytes at `offset`. */
evtok_status evt_decoder_seek(evt_context *ctx, evt_decoder *decoder, int64_t offset, int64_t size);

/* Append `size` bytes to `out`, or up to EVT_DECODER_SLACK more. Fewer mean that the file ended. */
#define EVT_DECODER_SLACK 16
evtok_status evt_decoder_read(evt_context *ctx, evt_decoder *decoder, evt_buffer *out, size_t size);

void evt_decoder_close(evt_decoder *decoder);

#endif
