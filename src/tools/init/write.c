/* Writing a draft as YAML with comments: all but the sources. */
#include "tools/init/write.h"

#include "scheme/scheme.h"

/* With fewer entities, a tenth of them is no use as a split. */
#define ENOUGH_TO_SPLIT 50

static bool is_sampled(const evt_draft *draft) {
    EVT_EACH_TABLE (table, draft) {
        if (table->sampled && !table->omitted) return true;
    }
    return false;
}

static void write_entity(evt_text *text, const evt_draft *draft) {
    if (draft->rival) {
        evt_yaml_comment(text, 0, "Unsure: '%s' could be the entity as well.", draft->rival->name);
    } else if (draft->entity_note) {
        evt_yaml_comment(text, 0, "Unsure: %s.", draft->entity_note);
    }
    if (evt_draft_has_views(draft)) {
        evt_write_views(text, draft);
        return;
    }
    evt_yaml_line(text, "entity: ", draft->entity->name);
    /* A row outside a sample may have an id that is no integer. */
    if (!is_sampled(draft))
        evt_yaml_line(text, "entity_type: ", evt_draft_has_integer_ids(draft) ? "int64" : "string");
}

static void write_left_out(evt_text *text, const evt_draft *draft) {
    EVT_EACH_TABLE (table, draft) {
        if (!table->omitted || table->looked_up) continue;
        evt_yaml_comment(text, 0, "Left out '%s'%s: %s.", table->paths[0],
                         table->n_paths > 1 ? " and the files like it" : "", table->omitted);
    }
    const char *const *skipped = (const char *const *)draft->skipped.data;
    for (size_t i = 0; i < draft->skipped.size / sizeof *skipped; i++)
        evt_yaml_comment(text, 0, "Left out a file: %s.", skipped[i]);
}

static void write_splits(evt_text *text, const evt_draft *draft) {
    int64_t most = 0;
    EVT_EACH_TABLE (table, draft) {
        if (!evt_is_event_source(table)) continue;
        if (table->has_splits && !evt_draft_has_views(draft)) {
            evt_yaml_comment(text, 0, "The splits are those of the MEDS dataset.");
            return;
        }
        int64_t units = evt_draft_has_runs(draft) ? (int64_t)EVT_N_ITEMS(table->files)
                                                  : table->entity->distinct;
        if (units > most) most = units;
    }
    evt_text_printf(text, "%ssplits: {train: 0.8, validation: 0.1, test: 0.1}\n",
                    most < ENOUGH_TO_SPLIT ? "# " : "");
}

void evt_draft_write(evt_text *text, const evt_draft *draft) {
    evt_yaml_comment(text, 0,
                     "Drafted by `evtok init`, which guesses from names and values. Check the "
                     "roles, above all where a comment starts with \"Unsure\" or \"Warning\".");
    if (is_sampled(draft)) {
        evt_yaml_comment(
            text, 0,
            "The input is large, so this rests on a sample of its rows. The counts and "
            "ranges of a source that says so are the sample's.");
    }
    if (draft->scheme != evt_default_scheme()) evt_yaml_line(text, "scheme: ", draft->scheme->name);
    write_entity(text, draft);
    evt_text_put(text, "sources:\n");
    EVT_EACH_TABLE (table, draft) {
        if (!table->omitted) evt_write_sources(text, draft, table);
    }
    write_left_out(text, draft);
    write_splits(text, draft);
}
