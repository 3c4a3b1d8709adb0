/* What a cell's text looks like. */
#ifndef EVT_TOOLS_INIT_VALUES_H
#define EVT_TOOLS_INIT_VALUES_H

#include "base/str.h"

typedef enum {
    EVT_LOOKS_PLAIN = 0,
    EVT_LOOKS_FLAG,    /* 0, yes, TRUE */
    EVT_LOOKS_SERIAL,  /* C1231006815: a few letters, and then many digits. */
    EVT_LOOKS_CLOCK,   /* 8:26, 08:26:05 PM */
    EVT_LOOKS_TOKEN,   /* A UUID or a hash, perhaps after a prefix. */
    EVT_LOOKS_OUTCOME, /* deceased, charged off */
    EVT_LOOKS_JSON,
    /* The rest are personal data. */
    EVT_LOOKS_EMAIL,
    EVT_LOOKS_IP,
    EVT_LOOKS_PHONE, /* Or a social security number. */
    EVT_LOOKS_ACCOUNT,
    EVT_LOOKS_STREET,
    EVT_LOOKS
} evt_look;

/* `cell` is trimmed, and not empty. */
evt_look evt_look_of(evt_str cell);

/* Words that stand for no value, such as "NA". The list ends with NULL. */
extern const char *const evt_missing_words[];

/* The bit for the word that the cell is, or 0. */
uint32_t evt_missing_bit(evt_str cell);

/* Those of some bits whose words are never a category. "NA" may be Namibia, and "None" a level. */
uint32_t evt_surely_missing(uint32_t bits);

/* Those of some bits whose words a build takes for ids, as it does "NA" but not "NULL". */
uint32_t evt_missing_ids(uint32_t bits);

#endif
