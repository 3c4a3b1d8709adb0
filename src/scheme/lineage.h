/* Which tokenizers one was extended from, and where its own ids begin. */
#ifndef EVT_SCHEME_LINEAGE_H
#define EVT_SCHEME_LINEAGE_H

#include "base/table.h"
#include "text/json.h"

#define EVT_COPY_OF_KEY "copy_of"
#define EVT_ANCESTORS_KEY "ancestors"
#define EVT_FIRST_NEW_IDS_KEY "first_new_ids"

/* Names, each with the size of a vocabulary. */
typedef struct {
    evt_table names;
    EVT_BUFFER_OF(int64_t) sizes;
} evt_named_sizes;

typedef struct {
    /* The checksum of its file, in hexadecimal. A build may store a copy that declares other
     * sources and has the same tokens, and that copy keeps the identity of the original. */
    evt_short_text identity;
    evt_named_sizes ancestors;     /* Oldest first: each one's identity, and its ids of values. */
    evt_named_sizes first_new_ids; /* The vocabularies of the last of those. */
} evt_lineage;

/* `root` is the whole stored tokenizer. The lineage is freed also after a failure. */
evtok_status evt_load_lineage(evt_context *ctx, evt_lineage *out, const evt_node *root,
                              uint64_t checksum);
void evt_lineage_free(evt_lineage *lineage);

/* The size that a vocabulary had before the last extension; with NULL, that of the values. It is 0
 * if there was no such vocabulary, or no extension. */
int64_t evt_first_new_id(const evt_lineage *lineage, const char *vocabulary);

#endif
