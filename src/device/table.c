#include "device/table.h"

#include <stdio.h>

#define OFFSETS_SUFFIX ".offsets"

typedef struct {
    evtok_device_array array;
    const evt_device_api *api;
    void *memory;
    char name[];
} owned_array;

typedef struct {
    evtok_device_table table;
    evtok_device_array *arrays[2 * EVT_MAX_FIELDS];
} owned_table;

evtok_device_table *evt_device_table_new(evt_context *ctx) {
    owned_table *self = evt_alloc_zeroed(ctx, 1, sizeof *self);
    if (self) self->table.arrays = self->arrays;
    return (evtok_device_table *)self;
}

/* DLPack has no times and no strings, so those are their microseconds and their bytes. */
static const char *format_of(evt_value_type type) {
    return type == EVT_UTF8 ? "C" : evt_value_format(type == EVT_TIMESTAMP ? EVT_INT64 : type);
}

evtok_status evt_device_table_add(evt_context *ctx, evtok_device_table *table, char **data,
                                  const evt_device *device, const evt_field *field, bool offsets,
                                  size_t count) {
    size_t name_size = strlen(field->name) + sizeof OFFSETS_SUFFIX;
    owned_array *self = evt_alloc_zeroed(ctx, 1, sizeof *self + name_size);
    if (!self) return EVTOK_NO_MEMORY;
    table->arrays[table->n_arrays++] = &self->array;
    (void)snprintf(self->name, name_size, "%s%s", field->name, offsets ? OFFSETS_SUFFIX : "");
    evt_value_type type = offsets ? EVT_INT64 : field->type;
    self->api = device->api;
    self->array =
        (evtok_device_array){self->name, format_of(type), (int64_t)count,
                             .device_type = device->api->device_type, .device_id = device->index};
    evtok_status status = device->api->allocate(&self->memory, &self->array.data, device->handle,
                                                count * evt_value_width(type), &ctx->error);
    *data = self->array.data;
    return evt_device_check(ctx, device, status);
}

void evtok_device_array_free(evtok_device_array *array) {
    owned_array *self = (owned_array *)array;
    if (self && self->memory) self->api->free_memory(self->memory);
    evt_free(self);
}

void evtok_device_table_free(evtok_device_table *table) {
    for (int64_t i = 0; table && i < table->n_arrays; i++)
        evtok_device_array_free(table->arrays[i]);
    evt_free(table);
}
