/* Which codes are the parents of which. A code may have many, and they may form circles. */
#ifndef EVT_READ_PLAN_HIERARCHY_H
#define EVT_READ_PLAN_HIERARCHY_H

#include "base/table.h"

typedef struct {
    evt_str child, parent;
} evt_parent_link;

/* Zeroed means empty. */
typedef struct {
    evt_table codes;
    evt_table pairs; /* Until it is sealed: each link, as the numbers of its two codes. */
    /* From then on: the links, by the bytes of the child and then of the parent, */
    EVT_BUFFER_OF(evt_parent_link) links;
    uint32_t *firsts; /* and for each code, where its own start. */
} evt_hierarchy;

/* A link that is there already, or that leads from a code to itself, is passed over. */
evtok_status evt_hierarchy_add(evt_context *ctx, evt_hierarchy *hierarchy, evt_parent_link link);

/* After the last link. Nothing then depends on the order in which they came. */
evtok_status evt_hierarchy_seal(evt_context *ctx, evt_hierarchy *hierarchy);

/* The link from a code to its parent of that number, from 0; or NULL. */
const evt_parent_link *evt_hierarchy_parent(const evt_hierarchy *hierarchy, evt_str code,
                                            size_t number);

void evt_hierarchy_free(evt_hierarchy *hierarchy);

#endif
