#include "store/serialize.h"

#include "store/varint.h"

/* Reads are large because in an object store each one is a request. */
#define READ_AHEAD (240 * EVT_KIB)

/* A table's strings are written in batches of about this size, each string after its own. */
#define TABLE_BATCH_SIZE (32 * EVT_KIB)

void evt_serializer_create(evt_context *ctx, evt_serializer *out, const char *path) {
    *out = (evt_serializer){.ctx = ctx};
    out->status = path ? evt_output_open(ctx, &out->output, path) : EVTOK_NO_MEMORY;
    if (out->output) evt_output_mark_temporary(out->output);
}

void evt_serialize(evt_serializer *out, const void *data, size_t size) {
    if (out->status == EVTOK_OK) out->status = evt_output_write(out->ctx, out->output, data, size);
}

void evt_serialize_number(evt_serializer *out, uint64_t number) {
    evt_serialize(out, &number, sizeof number);
}

void evt_serialize_str(evt_serializer *out, evt_str text) {
    evt_serialize_number(out, text.size);
    evt_serialize(out, text.data, text.size);
}

void evt_serialize_buffer(evt_serializer *out, const evt_buffer *buffer) {
    evt_serialize_str(out, (evt_str){buffer->data, buffer->size});
}

void evt_serialize_table(evt_serializer *out, const evt_table *table) {
    evt_buffer batch = {0};
    for (uint32_t i = 0; out->status == EVTOK_OK && i < table->count; i++) {
        out->status = evt_varint_append_str(out->ctx, &batch, evt_table_key(table, i));
        if (batch.size < TABLE_BATCH_SIZE && i + 1 < table->count) continue;
        evt_serialize_buffer(out, &batch);
        batch.size = 0;
    }
    evt_serialize_number(out, 0);
    evt_buffer_free(&batch);
}

evtok_status evt_serializer_finish(evt_serializer *out, evtok_status status) {
    if (status == EVTOK_OK) status = out->status;
    if (status == EVTOK_OK) status = evt_output_finish(out->ctx, out->output);
    evt_output_free(out->output);
    out->output = NULL;
    return status;
}

evtok_status evt_deserializer_open(evt_context *ctx, evt_deserializer *in, const char *path) {
    *in = (evt_deserializer){.path = path, .unread = UINT64_MAX};
    return path ? evt_input_open(ctx, &in->input, path, EVTOK_CODEC_NONE) : EVTOK_NO_MEMORY;
}

void evt_deserializer_close(evt_deserializer *in) {
    evt_input_close(in->input);
    evt_buffer_free(&in->ahead);
    evt_buffer_free(&in->text);
    *in = (evt_deserializer){0};
}

evtok_status evt_deserializer_refuse(evt_context *ctx, const evt_deserializer *in) {
    return EVT_FAIL(ctx, EVTOK_IO, "the scratch file '%s' is damaged; build again", in->path);
}

evtok_status evt_deserializer_seek(evt_context *ctx, evt_deserializer *in, uint64_t offset,
                                   uint64_t size) {
    in->ahead.size = in->taken = 0;
    in->unread = size;
    return evt_input_seek(ctx, in->input, (int64_t)offset);
}

static evtok_status fetch(evt_context *ctx, evt_deserializer *in, void *out, size_t size,
                          size_t *got) {
    EVT_TRY(evt_input_read(ctx, in->input, out, evt_min(size, in->unread), got));
    in->unread -= *got;
    return EVTOK_OK;
}

evtok_status evt_deserializer_prefetch(evt_context *ctx, evt_deserializer *in) {
    size_t size = evt_min(READ_AHEAD, in->unread);
    if (!evt_buffer_reuse(ctx, &in->ahead, size)) return EVTOK_NO_MEMORY;
    in->taken = in->ahead.size = 0;
    return fetch(ctx, in, in->ahead.data, size, &in->ahead.size);
}

static size_t take_ahead(evt_deserializer *in, char *out, size_t size) {
    size = evt_min(size, in->ahead.size - in->taken);
    if (size > 0) memcpy(out, (const char *)in->ahead.data + in->taken, size);
    in->taken += size;
    return size;
}

evtok_status evt_deserialize(evt_context *ctx, evt_deserializer *in, void *out, size_t size) {
    size_t done = take_ahead(in, out, size), got = 0;
    if (done == size) return EVTOK_OK;
    EVT_TRY(evt_check_cancel(ctx));
    if (size - done >= READ_AHEAD) {
        EVT_TRY(fetch(ctx, in, (char *)out + done, size - done, &got));
    } else {
        EVT_TRY(evt_deserializer_prefetch(ctx, in));
        got = take_ahead(in, (char *)out + done, size - done);
    }
    return done + got == size ? EVTOK_OK : evt_deserializer_refuse(ctx, in);
}

evtok_status evt_deserialize_number(evt_context *ctx, evt_deserializer *in, uint64_t *out) {
    *out = 0;
    return evt_deserialize(ctx, in, out, sizeof *out);
}

evtok_status evt_deserialize_buffer(evt_context *ctx, evt_deserializer *in, evt_buffer *out) {
    uint64_t size;
    EVT_TRY(evt_deserialize_number(ctx, in, &size));
    if (!evt_buffer_reuse(ctx, out, size)) return EVTOK_NO_MEMORY;
    return evt_deserialize(ctx, in, out->data, size);
}

evtok_status evt_deserialize_str(evt_context *ctx, evt_deserializer *in, evt_str *out) {
    EVT_TRY(evt_deserialize_buffer(ctx, in, &in->text));
    *out = (evt_str){in->text.data, in->text.size};
    return EVTOK_OK;
}

evtok_status evt_deserialize_name(evt_context *ctx, evt_deserializer *in, evt_arena *arena,
                                  const char **out) {
    evt_str text;
    EVT_TRY(evt_deserialize_str(ctx, in, &text));
    *out = evt_arena_copy(ctx, arena, text);
    return *out ? EVTOK_OK : EVTOK_NO_MEMORY;
}

evtok_status evt_deserialize_strings(evt_context *ctx, evt_deserializer *in, evt_string_adder add,
                                     void *state) {
    for (evt_str batch, texts[EVT_STRINGS_AT_ONCE];;) {
        EVT_TRY(evt_deserialize_str(ctx, in, &batch));
        if (batch.size == 0) return EVTOK_OK;
        for (size_t count = 0; batch.size > 0; count = 0) {
            for (; batch.size > 0 && count < EVT_STRINGS_AT_ONCE; count++) {
                if (!evt_varint_take_str(&batch, &texts[count]))
                    return evt_deserializer_refuse(ctx, in);
            }
            EVT_TRY(add(ctx, state, texts, count));
        }
    }
}

static evtok_status add_to_table(evt_context *ctx, void *table, const evt_str *texts,
                                 size_t count) {
    for (uint32_t i = 0, index; i < count; i++)
        EVT_TRY(evt_table_add(ctx, table, texts[i], &index));
    return EVTOK_OK;
}

evtok_status evt_deserialize_table(evt_context *ctx, evt_deserializer *in, evt_table *table) {
    return evt_deserialize_strings(ctx, in, add_to_table, table);
}
