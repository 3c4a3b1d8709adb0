/* Reading one entry of a manifest's JSON. A fault is EVTOK_INVALID, and names its line. */
#ifndef EVT_DATASET_MANIFEST_ENTRY_H
#define EVT_DATASET_MANIFEST_ENTRY_H

#include "dataset/manifest.h"

evtok_status evt_entry_refuse(evt_context *ctx, const evt_node *node, const char *complaint);
evtok_status evt_entry_count(evt_context *ctx, int64_t *out, const evt_node *node);

evtok_status evt_need_count(evt_context *ctx, int64_t *out, const evt_node *map, const char *key);
evtok_status evt_need_counts(evt_context *ctx, evt_counts *out, const evt_node *map);
evtok_status evt_need_unsigned(evt_context *ctx, uint64_t *out, const evt_node *map,
                               const char *key);
evtok_status evt_need_hex(evt_context *ctx, uint64_t *out, const evt_node *map, const char *key);
evtok_status evt_need_name(evt_context *ctx, const char **out, const evt_node *map,
                           const char *key);

/* An entry that must be one of two words. */
evtok_status evt_need_choice(evt_context *ctx, bool *is_second, const evt_node *map,
                             const char *key, const char *first, const char *second);

/* A time, or INT64_MAX for null. */
evtok_status evt_need_cut_off(evt_context *ctx, int64_t *out, const evt_node *map, const char *key);

/* A list of maps, or a map from names to maps. */
evtok_status evt_need_maps(evt_context *ctx, const evt_node **out, const evt_node *map,
                           const char *key, evt_node_kind kind);

#endif
