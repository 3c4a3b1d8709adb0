/* What the words in a column's name suggest. These are only hints: each rule that uses one checks
 * it against the values. */
#ifndef EVT_TOOLS_INIT_NAMES_H
#define EVT_TOOLS_INIT_NAMES_H

#include "tools/init/words.h"

/* What a column's values stand for. The later ones suit better as the entity. */
typedef enum {
    EVT_NAMES_THING = -1, /* item_id, merchant: what events are about. */
    EVT_NAMES_UNKNOWN,
    EVT_NAMES_EPISODE, /* order_id, session: a few events that belong together. */
    EVT_NAMES_HOLDER,  /* account, device_id, case */
    EVT_NAMES_PERSON   /* customer, user_id */
} evt_referent;

typedef enum {
    EVT_NO_PART = 0,
    EVT_YEAR_PART,
    EVT_MONTH_PART,
    EVT_DAY_PART,
    EVT_HOUR_PART,
    EVT_MINUTE_PART,
    EVT_SECOND_PART,
    EVT_TIME_PARTS
} evt_time_part;

typedef struct {
    evt_referent referent;
    bool id;       /* order_id, InvoiceNo */
    bool numbered; /* order_number: an id, or else a count. */
    bool stay;     /* hadm_id: an episode whose records are written up at its end. */
    bool code;     /* zip, status, and any id */
    bool measure;  /* price, age */
    bool value;    /* valuenum, result: a number that means nothing by itself. */
    bool unit;     /* valueuom */
    bool type;     /* event_name, activity */
    bool position; /* seq_num, step */
    bool counter;  /* seq_num: a position, and nothing else. */
    bool cause;    /* causation_seq */

    bool time;      /* created_at, timestamp */
    bool main_time; /* timestamp, event_time */
    bool side_time; /* due_date, previous_timestamp: about another moment than its row's. */
    bool birth;     /* dob */
    bool end;       /* dischtime, closed_at, last_login */
    bool death;     /* dod */
    bool report;    /* storetime: when a result became known. */
    evt_time_part part;
    const char *offset_unit; /* The `time_format`, if it counts from some start. Else NULL. */

    bool personal; /* email, last_name */
    bool name;     /* Personal, unless it is a thing's name. */
    bool place;    /* zip, latitude: personal if it stays with an entity. */

    bool label;   /* is_fraud: what a model should predict. */
    bool target;  /* label, default: a label if it has few values. */
    bool ending;  /* discharge_location, los: known only at an end. */
    bool status;  /* status, outcome: perhaps known only at an end. */
    bool split;   /* fold, eval_set */
    bool summary; /* total_spent, last_unit: about all that came before. */
    bool accrued; /* fare, duration: it grows until an end. */
    bool term;    /* duration, maturity: its row is about something that lasts. */
} evt_name_hints;

evt_name_hints evt_hints_of(const char *name);

static inline bool evt_names_owner(const evt_name_hints *hints) {
    return hints->referent >= EVT_NAMES_HOLDER;
}

/* Whether `column` is a table's own key for `reference`, as "id" of "users" is for "user_id". */
bool evt_name_is_key(const char *column, const char *table, const char *reference);

/* Whether a table is named after those who have histories, as "customers" is. */
bool evt_table_names_owners(const char *table);

/* How many words two times' names share, other than such as "date" and "time". */
size_t evt_times_share_words(const char *a, const char *b);

#endif
