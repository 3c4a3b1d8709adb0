/* It takes the place of src/spec/yaml.c where `make test-gpu` and `make bench-gpu` build the
 * package, since a GPU machine with no network may lack libyaml. Their specs are all JSON. */
#include "spec/tree.h"

evtok_status evt_yaml_parse(evt_context *ctx, const evt_node **out, evt_arena *arena,
                            evt_str text) {
    (void)arena;
    (void)text;
    *out = NULL;
    return EVT_FAIL(ctx, EVTOK_INVALID, "line 1: this is no JSON, and this build reads no YAML");
}
