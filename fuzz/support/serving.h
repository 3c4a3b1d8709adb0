/* One small table with a column for every role, for tokenizers to be fitted on and to encode. */
#ifndef FUZZ_SUPPORT_SERVING_H
#define FUZZ_SUPPORT_SERVING_H

#include "arrow/rows.h"
#include "fuzz.h"

/* The table as a stream, which needs no releasing. It must not move. */
typedef struct {
    struct ArrowArrayStream stream;
    bool ended;
} sample_table;

/* Its columns are id, time, class, text_value, numeric_value, note and born. */
void sample_table_open(sample_table *table);

/* Rows that were encoded, or that keep to their schema, must be spelled out, as UTF-8 and JSON. */
void check_showing(const evtok_tokenizer *tokenizer, const struct ArrowSchema *schema,
                   const struct ArrowArray *rows);

#endif
