/* Rows as facts: a class, perhaps with a text, and a number or a word. A long source's row is
 * one fact, and a wide source's has one for each field that is not missing, or for each of
 * the values in its cell. */
#ifndef EVT_SCHEME_STREAM_FACTS_H
#define EVT_SCHEME_STREAM_FACTS_H

#include "group/history.h"
#include "scheme/stream/options.h"

/* The class of a birth row, where a source has `code`. */
#define EVT_MEDS_BIRTH "MEDS_BIRTH"

typedef struct {
    uint32_t class_index; /* EVT_ABSENT for a class that only codes outside the dictionary have. */
    bool declared;        /* Its column is one of concepts, or it has none for texts. */
    const evt_slot *text_slot; /* For evt_fact_names_of(). */
    const char *value;         /* Likewise: where it starts in a cell of several, or NULL. */
    double number;             /* NaN: none. */
    evt_str word;              /* Empty: none. Never beside a number. */
    /* Facts of one class that share this have the same text, from the same column. It is made from
     * the row's dictionary codes, and is 0 for a text that has none. */
    size_t code;
} evt_fact;

/* What the sources allow a class: a text at all, and one from a column that is not of concepts. */
enum { EVT_MAY_HAVE_TEXTS = 1, EVT_MAY_HAVE_FREE = 2 };

/* The classes of one read. Their numbers follow its dictionaries, so nothing written has them. */
typedef struct {
    const evt_layouts *layouts;
    const evt_stream_options *options;
    evt_table classes;
    const evt_stream_rule **rules; /* For each class, like `traits`. */
    uint8_t *traits;
    /* The first classes are numbered alike in every process of a cluster. The rest come only from
     * codes, and so have no free text. */
    uint32_t n_named;
    struct evt_fact_plan *plans; /* For each source. */
    uint32_t birth_class, meds_birth_class;
    size_t n_codes; /* Every fact's code is below this. */
    evt_arena arena;
} evt_fact_reader;

/* `reader` starts zeroed, and is freed also after a failure. */
evtok_status evt_fact_reader_make(evt_context *ctx, evt_fact_reader *reader,
                                  const evt_layouts *layouts, const evt_stream_options *options);
void evt_fact_reader_free(evt_fact_reader *reader);

/* A very wide row is read in parts, so that its facts stay in the processor's cache. */
#define EVT_FACTS_AT_ONCE 64

/* Read the row's next facts, and return how many they are: 0 after the last. *next starts at 0.
 * A birth row has none. */
size_t evt_read_facts(const evt_fact_reader *reader, const evt_row *row, size_t *next,
                      evt_fact out[EVT_FACTS_AT_ONCE]);

typedef struct {
    evt_str class_name;
    evt_str text;                /* NULL data: none. */
    const evt_stream_rule *rule; /* Of the class. */
} evt_fact_names;

/* Most facts are known by their codes, and never need this. */
evt_fact_names evt_fact_names_of(const evt_fact_reader *reader, const evt_row *row,
                                 const evt_fact *fact);

typedef struct {
    int64_t time;        /* EVT_NO_TIME if there is none. */
    int64_t known_since; /* The same for a birth row, and EVT_NO_TIME for the profile's. */
} evt_birth;

/* From the profile, or else the first birth row with a time. */
evt_birth evt_read_birth(const evt_fact_reader *reader, const evt_history *history);

bool evt_stream_is_birth(const evt_row *row, const evt_layouts *layouts,
                         const evt_stream_options *options);

/* What a worker has looked up for recent facts, by their codes, so that most need no hash of their
 * text. A code has one entry, which a later fact may take over. */
typedef struct {
    struct evt_cached_fact {
        size_t code;
        uint32_t class_index;
        uint32_t index; /* Plus 1. */
    } *entries;
    size_t mask;
} evt_fact_cache;

/* How many facts a worker should remember. Every row goes through all columns, so that grows with
 * their number. */
size_t evt_facts_to_cache(const evtok_spec *spec);

/* Forget all, or set up a zeroed cache. Its `entries` are freed with evt_free(). */
evtok_status evt_fact_cache_reset(evt_context *ctx, evt_fact_cache *cache,
                                  const evt_fact_reader *reader);

/* The index that was put there for such a fact, or EVT_ABSENT. */
static inline uint32_t evt_fact_cache_get(const evt_fact_cache *cache, const evt_fact *fact) {
    const struct evt_cached_fact *entry = &cache->entries[fact->code & cache->mask];
    bool same = entry->code == fact->code && entry->class_index == fact->class_index;
    return same ? entry->index - 1 : EVT_ABSENT;
}

static inline void evt_fact_cache_put(evt_fact_cache *cache, const evt_fact *fact, uint32_t index) {
    if (fact->code == 0) return;
    cache->entries[fact->code & cache->mask] =
        (struct evt_cached_fact){fact->code, fact->class_index, index + 1};
}

/* A class, a tag and a text as one key of a table. It lives in `room`, and is empty for
 * EVTOK_NO_MEMORY. */
static inline evt_str evt_fact_key(evt_context *ctx, evt_buffer *room, uint32_t class_index,
                                   bool tag, evt_str text) {
    room->size = 0;
    char *key = evt_buffer_extend(ctx, room, sizeof class_index + 1 + text.size);
    if (!key) return (evt_str){0};
    memcpy(key, &class_index, sizeof class_index);
    key[sizeof class_index] = (char)(2 * tag + (text.data != NULL));
    if (text.data) evt_str_copy(key + sizeof class_index + 1, text);
    return (evt_str){key, room->size};
}

static inline uint32_t evt_fact_key_class(evt_str key) {
    uint32_t class_index;
    memcpy(&class_index, key.data, sizeof class_index);
    return class_index;
}

static inline evt_str evt_fact_key_text(evt_str key) {
    const size_t head = sizeof(uint32_t) + 1;
    return key.data[head - 1] & 1 ? (evt_str){key.data + head, key.size - head} : (evt_str){0};
}

#endif
