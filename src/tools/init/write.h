/* What the files that write a draft share. */
#ifndef EVT_TOOLS_INIT_WRITE_H
#define EVT_TOOLS_INIT_WRITE_H

#include "tools/init/draft.h"
#include "tools/init/yaml.h"

/* One source of the spec. A table gives a second one for the fields that are `late`. */
typedef struct {
    evt_text *text;
    const evt_draft *draft;
    const evt_draft_table *table;
    const evt_draft_column *time; /* NULL for the profile. */
    bool late;
} evt_source_writer;

static inline bool evt_is_field_of(const evt_source_writer *source,
                                   const evt_draft_column *column) {
    return column->has_role && column->late == source->late;
}

/* write_source.c: a table's sources. */
void evt_write_sources(evt_text *text, const evt_draft *draft, const evt_draft_table *table);

/* write_source.c: the bits of those evt_missing_words that the source lists under `missing`. */
uint32_t evt_listed_missing(const evt_source_writer *source);

/* write_fields.c: the source's `columns`. */
void evt_write_columns(const evt_source_writer *source);

/* write_fields.c: its roles. */
void evt_write_fields(const evt_source_writer *source);

/* `column` has a long source's codes, or else its texts. */
void evt_write_static(const evt_source_writer *source, const evt_draft_column *column);

/* write_fields.c: the reason for each column that has no role. */
void evt_write_omissions(const evt_source_writer *source);

/* write_fields.c: end a line with a comment on the column's values. */
void evt_write_summary(const evt_source_writer *source, const evt_draft_column *column);

/* write_views.c: the column that says what kind of event a row is, or NULL. */
const evt_draft_column *evt_event_type(const evt_source_writer *source);

/* write_views.c: an event's run, type, cause and references. */
void evt_write_event_parts(const evt_source_writer *source);

/* write_views.c: the spec's `views`. */
void evt_write_views(evt_text *text, const evt_draft *draft);

/* write_views.c: whether each file is a run of its own. */
bool evt_draft_has_runs(const evt_draft *draft);

#endif
