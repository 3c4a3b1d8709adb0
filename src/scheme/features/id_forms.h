/* The forms in which other tools list names and their ids. */
#ifndef EVT_SCHEME_FEATURES_ID_FORMS_H
#define EVT_SCHEME_FEATURES_ID_FORMS_H

#include "text/json.h"

/* Write a vocabulary as an object from names to ids. It may be that already, or an object from ids
 * to names, a list of names, a list of records with an id and a name, or an object that holds one
 * of these. Anything else is written as it is. Returns whether the form was changed. */
bool evt_write_id_map(evt_json *json, const evt_node *node);

#endif
