/* The running count of what became of rows and cells. Each worker keeps one; they add up. */
#ifndef EVT_READ_LEDGER_H
#define EVT_READ_LEDGER_H

#include "read/account.h"
#include "read/survey.h"
#include "store/wire.h"

/* How often something happened, and where it did first. */
typedef struct {
    int64_t count;
    uint64_t origin;
    char example[88];
} evt_incident;

typedef struct {
    int64_t read;
    evt_incident left_out[EVT_REASONS];
    evt_incident future;  /* Events that were kept, though they are after `eval_time`. */
    evt_incident *misses; /* For each lookup. */
    evt_incident (*cells)[EVT_CELL_EVENTS]; /* For each slot. */
} evt_source_ledger;

typedef struct {
    const evt_layouts *layouts;
    evt_source_ledger *sources;
    evt_arena arena;
} evt_ledger;

/* `ledger` starts zeroed, and is freed also after a failure. */
evtok_status evt_ledger_make(evt_context *ctx, evt_ledger *ledger, const evt_layouts *layouts);
void evt_ledger_free(evt_ledger *ledger);

void evt_incident_note(evt_incident *incident, uint64_t origin, evt_str example);
void evt_incident_add(evt_incident *total, const evt_incident *part);
void evt_ledger_add(evt_ledger *total, const evt_ledger *part);

void evt_incidents_save(evt_wire_out *out, const evt_incident *incidents, size_t count);
evtok_status evt_incidents_add_saved(evt_context *ctx, evt_incident *incidents, size_t count,
                                     evt_wire_in *in);
void evt_ledger_save(evt_wire_out *out, const evt_ledger *ledger);
evtok_status evt_ledger_add_saved(evt_context *ctx, evt_ledger *ledger, evt_wire_in *in);

int64_t evt_source_ledger_kept(const evt_source_ledger *source);

/* One account for each source, kept in the ledger. */
evtok_status evt_ledger_close(evt_context *ctx, evt_ledger *ledger, evt_account **accounts);

/* Warn of what the spec did not ask for: rows with no entity or time, and bad numbers. */
void evt_ledger_warn(const evt_ledger *ledger, const evt_survey *survey,
                     const evtok_options *options);

/* For errors: "10 rows were read: 4 with no time, 6 after `until`". */
void evt_ledger_describe(const evt_ledger *ledger, evt_text *text);

#endif
