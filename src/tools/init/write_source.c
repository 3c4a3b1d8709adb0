/* Writing how a source is read: its files, its entity and time, and the faults that it allows. */
#include "tools/init/write.h"

static void write_heading(const evt_source_writer *source) {
    evt_text *text = source->text;
    const evt_draft_table *table = source->table;
    size_t n_files = EVT_N_ITEMS(table->files);
    if (source->late) {
        evt_yaml_comment(text, 2,
                         "These fields are known only at '%s'. Dated at '%s', they would give away "
                         "the future.",
                         table->end->name, table->time->name);
        evt_yaml_line(text, "  - name: ", table->end_name);
        return;
    }
    evt_yaml_scalar(text, "  - name: ", table->name);
    evt_text_put(text, table->sampled ? " # a sample of " : " # ");
    evt_text_add_counted(text, table->rows, "row", "rows");
    if (n_files > 1) evt_text_printf(text, " in %s files", evt_count((int64_t)n_files).text);
    evt_text_put(text, ", of ");
    evt_text_add_counted(text, table->entity->distinct, "entity", "entities");
    evt_text_put(text, "\n");
}

/* `indent` is that of the key, which the caller has written. */
static void write_paths(evt_text *text, const evt_draft_table *table, int indent) {
    for (size_t i = 0; i < table->n_paths; i++) {
        if (table->n_paths > 1) evt_text_printf(text, "\n%*s-", indent + 2, "");
        evt_yaml_scalar(text, " ", table->paths[i]);
    }
    evt_text_put(text, "\n");
}

static void write_csv(evt_text *text, const evt_draft *draft, const evt_draft_table *table) {
    const char *encoding = evt_draft_encoding(draft, table->misread);
    if (table->headerless || table->decimal || encoding) evt_text_put(text, "    csv:\n");
    if (encoding) evt_yaml_line(text, "      encoding: ", encoding);
    if (table->headerless) {
        evt_yaml_comment(text, 6,
                         "Unsure: the first line looks like data, so these names are made up. "
                         "Check that '%s' is the entity.",
                         table->entity->name);
        EVT_EACH_COLUMN (column, table) {
            if (!column->expression && !column->taken_from)
                evt_yaml_scalar(text, column->position == 0 ? "      columns: [" : ", ",
                                column->name);
        }
        evt_text_put(text, "]\n");
    }
    if (table->decimal) {
        evt_yaml_comment(text, 6, "Unsure: the numbers do not show which mark is the decimal one.");
        evt_text_printf(text, "      decimal: \"%c\"\n", table->decimal);
    }
}

static void write_explode(evt_text *text, const evt_draft_table *table) {
    bool several = table->n_exploded > 1;
    for (size_t i = 0; i < table->n_exploded; i++)
        evt_yaml_scalar(text,
                        i > 0     ? ", "
                        : several ? "    explode: ["
                                  : "    explode: ",
                        table->exploded[i]);
    if (table->n_exploded > 0) evt_text_put(text, several ? "]\n" : "\n");
}

static void write_lookup(evt_text *text, const evt_draft *draft, const evt_draft_table *table) {
    evt_yaml_line(text, "    lookup:\n      - name: ", table->parent->lookup_name);
    evt_text_put(text, "        path:");
    write_paths(text, table->parent, 8);
    const char *encoding = evt_draft_encoding(draft, table->parent->misread);
    if (encoding) evt_yaml_line(text, "        csv:\n          encoding: ", encoding);
    evt_yaml_scalar(text, "        key: {", table->foreign_key->name);
    evt_yaml_scalar(text, ": ", table->parent_key->name);
    const char *before = "}\n        take: {";
    EVT_EACH_COLUMN (column, table) {
        if (!column->taken_from) continue;
        evt_yaml_scalar(text, before, column->name);
        evt_yaml_scalar(text, ": ", column->taken_from->name);
        before = ", ";
    }
    evt_text_put(text, "}\n");
}

static void write_entity(const evt_source_writer *source) {
    const evt_draft_table *table = source->table;
    const evt_draft_column *entity = table->entity;
    if (entity->filled < table->rows && !evt_missing_ids(entity->missing) && !source->late) {
        evt_yaml_comment(source->text, 4, "Rows that have no entity, and will be left out: %s.",
                         evt_count(table->rows - entity->filled).text);
    }
    if (evt_draft_has_views(source->draft)) return;
    if (strcmp(entity->name, source->draft->entity->name) != 0)
        evt_yaml_line(source->text, "    entity: ", entity->name);
    if (table->profile) {
        evt_text_printf(source->text, "    profile: true # %s\n",
                        table->sampled ? "Unsure: no entity of the sample has two rows."
                                       : "No entity has two rows.");
    }
}

static void write_format(const evt_source_writer *source, const evt_draft_column *column) {
    const char *format = evt_time_format_option(&column->times.format);
    if (!format || column->times.files_differ) return; /* A build detects each file's. */
    evt_str example = evt_table_key(&column->values, 0);
    /* Later rows will show the order of day and month, and a build reads on until they do. */
    if (column->times.unsettled && source->table->sampled && column->numbers.count == 0) {
        evt_yaml_comment(source->text, 4,
                         "Unsure: the sample does not show how to read times such as %.*s. If no "
                         "row does, the build asks for a `time_format`.",
                         evt_str_shown(example), example.data);
        return;
    }
    if (column->times.unsettled) {
        evt_yaml_comment(source->text, 4,
                         "Unsure: times such as %.*s can be read in more than one way. This is the "
                         "likeliest; check the range that it gives.",
                         evt_str_shown(example), example.data);
    }
    evt_yaml_line(source->text, "    time_format: ", format);
}

static void write_time(const evt_source_writer *source) {
    const evt_draft_table *table = source->table;
    if (!source->time) {
        if (table->format_from) write_format(source, table->format_from);
        return;
    }
    if (source->time->note && !source->late)
        evt_yaml_comment(source->text, 4, "%s.", source->time->note);
    evt_yaml_scalar(source->text, "    time: ", source->time->name);
    evt_write_summary(source, source->time);
    write_format(source, source->time);
    if (!source->late || source->time->filled == table->rows) return;
    evt_yaml_scalar(source->text, "    where: {", source->time->name);
    evt_text_put(source->text, ": {not: null}}\n");
}

static void write_order(const evt_source_writer *source) {
    evt_text *text = source->text;
    const evt_draft_table *table = source->table;
    if (table->seq && !evt_draft_has_views(source->draft))
        evt_yaml_line(text, "    seq: ", table->seq->name);
    if (table->reversed)
        evt_text_put(text, "    row_order: reversed # The newest row comes first.\n");
    if (table->unique) {
        evt_yaml_scalar(text, "    unique: ", table->unique->name);
        evt_text_put(text, " # The files overlap.\n");
    }
}

/* Words such as "NA" would be faults among numbers and times. Among other words, they are listed
 * only if they can mean nothing else. The codes and words of MEDS stay as they are. */
uint32_t evt_listed_missing(const evt_source_writer *source) {
    uint32_t missing = source->time ? source->time->missing : 0;
    EVT_EACH_COLUMN (column, source->table) {
        if (!evt_is_field_of(source, column)) continue;
        if (column->role == EVT_CATEGORICAL || column->role == EVT_TEXTUAL) {
            if (!source->table->code) missing |= evt_surely_missing(column->missing);
        } else if (column->kind == EVT_KIND_TEXT) {
            missing |= column->missing;
        }
    }
    return missing;
}

/* A marker is listed once, and not at all if that would take a value from another field. A build
 * reads it as a missing number even then, with a warning. */
static bool lists_marker(const evt_source_writer *source, const evt_draft_column *column) {
    if (!evt_is_field_of(source, column) || !column->marker) return false;
    EVT_EACH_COLUMN (other, source->table) {
        if (evt_is_field_of(source, other) &&
            evt_table_find(&other->values, evt_str_of(column->marker)) != EVT_ABSENT &&
            (!other->marker || other->position < column->position))
            return false;
    }
    return true;
}

static void write_missing(const evt_source_writer *source) {
    uint32_t missing = evt_listed_missing(source);
    size_t count = 0;
    for (size_t i = 0; evt_missing_words[i]; i++) {
        if (missing >> i & 1)
            evt_yaml_scalar(source->text, count++ ? ", " : "    missing: [", evt_missing_words[i]);
    }
    EVT_EACH_COLUMN (column, source->table) {
        if (lists_marker(source, column))
            evt_yaml_scalar(source->text, count++ ? ", " : "    missing: [", column->marker);
    }
    if (count > 0) evt_text_put(source->text, "] # In the source's other fields too.\n");
}

static void write_tolerance(const evt_source_writer *source) {
    evt_text *text = source->text;
    const evt_draft_table *table = source->table;
    uint32_t odd_ids = evt_missing_ids(table->entity->missing);
    bool bad_ids = odd_ids && evt_draft_has_integer_ids(source->draft);
    int64_t bad_times = source->time ? source->time->filled - source->time->times.count : 0;
    bool two_marks = false;
    EVT_EACH_COLUMN (column, table) {
        /* With `decimal` set, the other mark is no error. */
        two_marks |= evt_has_number_role(column) && column->numbers.two_marks && !table->decimal;
    }
    if (odd_ids) {
        evt_yaml_comment(text, 4, "Warning: some rows have '%s' for an id. %s.",
                         evt_missing_words[__builtin_ctz(odd_ids)],
                         bad_ids ? "They are skipped" : "It counts as an entity like any other");
    }
    if (table->malformed > 0) {
        evt_yaml_comment(text, 4, "Warning: %s are skipped: %s.",
                         table->json ? "records that are not valid JSON objects"
                                     : "rows with too few or too many cells",
                         evt_count(table->malformed).text);
    }
    if (bad_times > 0) {
        evt_yaml_comment(text, 4, "Warning: rows whose time cannot be read are skipped: %s.",
                         evt_count(bad_times).text);
    }
    if (two_marks) {
        evt_yaml_comment(text, 4,
                         "Warning: a column has both decimal marks. Rows with the one that is "
                         "rarer at the start of their file are skipped.");
    }
    if (bad_ids || table->malformed > 0 || bad_times > 0 || two_marks)
        evt_text_put(text, "    on_invalid: skip\n");
}

static void write_source(const evt_source_writer *source) {
    evt_text *text = source->text;
    const evt_draft_table *table = source->table;
    write_heading(source);
    evt_text_put(text, "    path:");
    write_paths(text, table, 4);
    if (table->meds_root) evt_text_put(text, "    format: meds\n");
    write_csv(text, source->draft, table);
    write_explode(text, table);
    if (table->parent) write_lookup(text, source->draft, table);
    evt_write_columns(source);
    write_entity(source);
    write_time(source);
    write_order(source);
    write_missing(source);
    write_tolerance(source);
    if (evt_draft_has_views(source->draft)) evt_write_event_parts(source);
    evt_write_fields(source);
    if (!source->late) evt_write_omissions(source);
    evt_text_put(text, "\n");
}

void evt_write_sources(evt_text *text, const evt_draft *draft, const evt_draft_table *table) {
    write_source(&(evt_source_writer){text, draft, table, .time = table->time});
    EVT_EACH_COLUMN (column, table) {
        if (!column->has_role || !column->late) continue;
        write_source(&(evt_source_writer){text, draft, table, table->end, .late = true});
        return;
    }
}
