/* Columns in a device's memory, as callers get them. */
#ifndef EVT_DEVICE_TABLE_H
#define EVT_DEVICE_TABLE_H

#include "device/device.h"

/* An empty table, with room for two arrays for each of EVT_MAX_FIELDS. NULL is EVTOK_NO_MEMORY. */
evtok_device_table *evt_device_table_new(evt_context *ctx);

/* Add an array of unset values for a field, or for its offsets. */
evtok_status evt_device_table_add(evt_context *ctx, evtok_device_table *table, char **data,
                                  const evt_device *device, const evt_field *field, bool offsets,
                                  size_t count);

#endif
