#include "arrow/stream.h"

#include <errno.h>
#include <string.h>

static evtok_status stream_failed(evt_context *ctx, struct ArrowArrayStream *stream, int code,
                                  const char *name) {
    const char *cause = stream->get_last_error(stream);
    if (!cause || !*cause) cause = "the reader gave no reason";
    /* Further lines are a stack trace, if anything. */
    evt_set_error(ctx, "cannot read '%s': %.*s", name, (int)strcspn(cause, "\n"), cause);
    if (code == ENOMEM) return EVTOK_NO_MEMORY;
    return code == EIO ? EVTOK_IO : EVTOK_INVALID;
}

evtok_status evt_stream_schema(evt_context *ctx, struct ArrowArrayStream *stream,
                               struct ArrowSchema *out, const char *name) {
    *out = (struct ArrowSchema){0};
    int code = stream->get_schema(stream, out);
    if (code == 0) return EVTOK_OK;
    *out = (struct ArrowSchema){0};
    return stream_failed(ctx, stream, code, name);
}

evtok_status evt_stream_next(evt_context *ctx, struct ArrowArrayStream *stream,
                             struct ArrowArray *out, const char *name) {
    *out = (struct ArrowArray){0};
    int code = stream->get_next(stream, out);
    if (code == 0) return EVTOK_OK;
    *out = (struct ArrowArray){0};
    return stream_failed(ctx, stream, code, name);
}

void evt_schema_release(struct ArrowSchema *schema) {
    if (schema->release) schema->release(schema);
    schema->release = NULL;
}

void evt_array_release(struct ArrowArray *array) {
    if (array->release) array->release(array);
    array->release = NULL;
}

void evt_stream_release(struct ArrowArrayStream *stream) {
    if (stream->release) stream->release(stream);
    stream->release = NULL;
}
