#include "store/lines.h"

#include "store/decoder.h"

#define READ_SIZE (64 * EVT_KIB)

static evtok_status visit_all(evt_context *ctx, evt_decoder *decoder, evt_buffer *text,
                              evt_line_visitor visit, void *state) {
    int64_t number = 1;
    char previous = '\0';
    for (bool ended = false; !ended;) {
        size_t start = 0, at = text->size;
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_decoder_read(ctx, decoder, text, READ_SIZE));
        ended = text->size - at < READ_SIZE;
        if (ended) EVT_TRY(evt_buffer_append(ctx, text, "\n", 1));
        char *data = text->data;
        for (; at < text->size; previous = data[at++]) {
            if (data[at] != '\n' && data[at] != '\r') continue;
            if (at > start) EVT_TRY(visit(ctx, state, (evt_str){data + start, at - start}, number));
            number += data[at] == '\r' || previous != '\r';
            start = at + 1;
        }
        text->size -= start;
        memmove(data, data + start, text->size);
    }
    return EVTOK_OK;
}

evtok_status evt_visit_lines(evt_context *ctx, const char *path, evt_line_visitor visit,
                             void *state) {
    evt_decoder decoder = {0};
    evt_buffer text = {0};
    evtok_status status = evt_decoder_open(ctx, &decoder, path, EVTOK_CODEC_NONE, NULL);
    if (status == EVTOK_OK) status = visit_all(ctx, &decoder, &text, visit, state);
    evt_decoder_close(&decoder);
    evt_buffer_free(&text);
    return status;
}
