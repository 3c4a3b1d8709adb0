#include "spec/rules.h"

const evt_scheme_unit evt_entities = {
    .noun = "entity",
    .plural = "entities",
    .split_advice = "give it a larger share, or change `seed`",
};

const char *evt_key_refusal(const evt_scheme_rules *scheme, const char *key) {
    for (const evt_refused_key *entry = scheme->refused_keys; entry && entry->key; entry++) {
        if (strcmp(entry->key, key) == 0) return entry->advice;
    }
    return NULL;
}
