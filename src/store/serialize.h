/* Files in which one process of a build leaves its results for another. They hold values as they
 * lie in memory, so only the same release on the same kind of machine can read them. */
#ifndef EVT_STORE_SERIALIZE_H
#define EVT_STORE_SERIALIZE_H

#include "base/table.h"
#include "store/file.h"

/* After a failure further writes do nothing, and evt_serializer_finish() returns it. */
typedef struct {
    evt_context *ctx;
    evt_output *output;
    evtok_status status;
} evt_serializer;

void evt_serializer_create(evt_context *ctx, evt_serializer *out, const char *path);
void evt_serialize(evt_serializer *out, const void *data, size_t size);
void evt_serialize_number(evt_serializer *out, uint64_t number);
void evt_serialize_str(evt_serializer *out, evt_str text);
void evt_serialize_buffer(evt_serializer *out, const evt_buffer *buffer);
void evt_serialize_table(evt_serializer *out, const evt_table *table);

/* Close the file. If `status` is already a failure, that is returned. */
evtok_status evt_serializer_finish(evt_serializer *out, evtok_status status);

typedef struct {
    evt_input *input;
    const char *path;
    evt_buffer ahead, text;
    size_t taken;    /* The bytes of `ahead` that have been read. */
    uint64_t unread; /* The bytes after `ahead` that may be. */
} evt_deserializer;

/* `path` must outlive `in`, which is closed also after a failure. */
evtok_status evt_deserializer_open(evt_context *ctx, evt_deserializer *in, const char *path);
void evt_deserializer_close(evt_deserializer *in);

/* Go to `offset`, and fetch no more than the `size` bytes from there on. */
evtok_status evt_deserializer_seek(evt_context *ctx, evt_deserializer *in, uint64_t offset,
                                   uint64_t size);

/* Fetch the next bytes now, so that waiting for several files can overlap. None may be ahead. */
evtok_status evt_deserializer_prefetch(evt_context *ctx, evt_deserializer *in);

evtok_status evt_deserialize(evt_context *ctx, evt_deserializer *in, void *out, size_t size);
evtok_status evt_deserialize_number(evt_context *ctx, evt_deserializer *in, uint64_t *out);

/* The text is valid until the next one is taken. */
evtok_status evt_deserialize_str(evt_context *ctx, evt_deserializer *in, evt_str *out);

/* Read a string into a buffer, replacing its contents. */
evtok_status evt_deserialize_buffer(evt_context *ctx, evt_deserializer *in, evt_buffer *out);

/* Read a string into `arena`, with a NUL after it. */
evtok_status evt_deserialize_name(evt_context *ctx, evt_deserializer *in, evt_arena *arena,
                                  const char **out);

/* Add a table's strings to `table`. */
evtok_status evt_deserialize_table(evt_context *ctx, evt_deserializer *in, evt_table *table);

/* Or pass them to `add`, in order, up to EVT_STRINGS_AT_ONCE at a time. */
#define EVT_STRINGS_AT_ONCE 256
typedef evtok_status (*evt_string_adder)(evt_context *ctx, void *state, const evt_str *texts,
                                         size_t count);
evtok_status evt_deserialize_strings(evt_context *ctx, evt_deserializer *in, evt_string_adder add,
                                     void *state);

/* Fail because the file does not hold what it should. */
evtok_status evt_deserializer_refuse(evt_context *ctx, const evt_deserializer *in);

#endif
