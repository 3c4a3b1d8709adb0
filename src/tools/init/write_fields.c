/* Writing a source's columns and roles, with comments on what each holds. */
#include "text/number.h"
#include "tools/init/write.h"

static void add_number(evt_text *text, double value, const char *after) {
    char room[EVT_NUMBER_SIZE];
    size_t size = evt_format_double(room, value);
    if (size > 2 && memcmp(room + size - 2, ".0", 2) == 0) size -= 2;
    evt_text_printf(text, "%.*s%s", (int)size, room, after);
}

void evt_write_summary(const evt_source_writer *source, const evt_draft_column *column) {
    evt_text *text = source->text;
    bool time =
        column == source->time || column->role == EVT_MILESTONE || column->role == EVT_BIRTH;
    evt_text_put(text, " # ");
    if (time && !column->times.relative) {
        evt_text_printf(text, "%.10s to %.10s", evt_time_text(column->times.earliest).text,
                        evt_time_text(column->times.latest).text);
    } else if ((time || evt_has_number_role(column)) && column->numbers.count > 0) {
        add_number(text, column->numbers.least, " to ");
        add_number(text, column->numbers.most, "");
    } else {
        evt_text_add_counted(text, column->distinct, "value", "values");
    }
    if (column->filled < source->table->rows) {
        bool words = !time && !evt_has_number_role(column);
        uint32_t kept = words ? column->missing & ~evt_listed_missing(source) : 0;
        evt_text_put(text, ", missing ");
        if (kept) {
            evt_text_printf(text, "or '%s' (kept as a value) ",
                            evt_missing_words[__builtin_ctz(kept)]);
        } else if (column->missing) {
            evt_text_printf(text, "or '%s' ", evt_missing_words[__builtin_ctz(column->missing)]);
        }
        evt_text_put(text, "in ");
        evt_text_add_counted(text, source->table->rows - column->filled, "row", "rows");
    }
    if (column->has_role && column->note && !column->unsure)
        evt_text_printf(text, "; %s", column->note);
    evt_text_put(text, "\n");
}

/* ---- `columns` ---- */

static bool is_used(const evt_source_writer *source, const evt_draft_column *column) {
    if (column == source->time || column == source->table->entity) return true;
    EVT_EACH_COLUMN (field, source->table) {
        if (evt_is_field_of(source, field) && (field == column || field->by == column)) return true;
    }
    return false;
}

/* An event with no field would have no token, so it gets a constant one. This is a name for that
 * which hides no column in use; NULL if it needs none. */
static const char *constant_column(const evt_source_writer *source) {
    static const char *const names[] = {"source_name", "table_name", "event_name"};
    const evt_draft_table *table = source->table;
    if (evt_draft_has_views(source->draft) || !source->time) return NULL;
    EVT_EACH_COLUMN (column, table) {
        if (evt_is_field_of(source, column)) return NULL;
    }
    size_t i = 0;
    while (i < 2 && evt_table_column(table, names[i]))
        i++;
    return names[i];
}

void evt_write_columns(const evt_source_writer *source) {
    evt_text *text = source->text;
    const char *indent = "    columns:\n      ", *constant = constant_column(source);
    EVT_EACH_COLUMN (column, source->table) {
        if (!(column->expression || (column->key && column->has_role)) || !is_used(source, column))
            continue;
        evt_yaml_scalar(text, indent, evt_column_key(column));
        if (column->expression) {
            evt_text_printf(text, ": %s\n", column->expression);
        } else {
            evt_yaml_line(text, ": ", column->name);
        }
        indent = "      ";
    }
    if (!constant) return;
    evt_yaml_scalar(text, indent, constant);
    evt_yaml_scalar(text, ": {const: ", source->table->name);
    evt_text_put(text, "}\n");
}

/* ---- Roles ---- */

static void write_field(const evt_source_writer *source, const evt_draft_column *column) {
    evt_text *text = source->text;
    if (column->unsure) evt_yaml_comment(text, 6, "Unsure: %s.", column->note);
    evt_yaml_scalar(text, column->by ? "      - {column: " : "      - ", evt_column_key(column));
    if (column->by) {
        evt_yaml_scalar(text, ", by: ", evt_column_key(column->by));
        evt_text_put(text, "}");
    }
    evt_write_summary(source, column);
}

/* A fact states the `by` of its number, so where every row has the number, that needs no token of
 * its own. */
static bool is_stated_by_number(const evt_source_writer *source, const evt_draft_column *column) {
    EVT_EACH_COLUMN (number, source->table) {
        if (evt_is_field_of(source, number) && number->by == column &&
            number->numbers.count == source->table->rows)
            return evt_draft_has_facts(source->draft);
    }
    return false;
}

/* A scheme with views keeps each value as it is, so integers stay exact, and the other roles are
 * only to say that digits are codes or that a text is a number. */
static evt_role role_in_scheme(const evt_source_writer *source, const evt_draft_column *column) {
    if (!evt_draft_has_views(source->draft)) return column->role;
    if (!evt_has_number_role(column))
        return column->numbers.count > 0 ? EVT_CATEGORICAL : EVT_ATTRIBUTE;
    return column->plain_ids ? EVT_ATTRIBUTE : EVT_NUMERIC;
}

static void write_role(const evt_source_writer *source, evt_role role) {
    const evt_draft_column *type =
        evt_draft_has_views(source->draft) ? evt_event_type(source) : NULL;
    bool begun = false;
    EVT_EACH_COLUMN (column, source->table) {
        if (!evt_is_field_of(source, column) || role_in_scheme(source, column) != role ||
            column == type || is_stated_by_number(source, column))
            continue;
        if (!begun) evt_text_printf(source->text, "    %s:\n", evt_role_key(role));
        begun = true;
        write_field(source, column);
    }
}

/* Without `skip_missing`, each missing cell gets a token, and a sparse table gives little else. */
static bool is_sparse(const evt_source_writer *source) {
    int64_t cells = 0, filled = 0;
    EVT_EACH_COLUMN (column, source->table) {
        if (!evt_is_field_of(source, column) || column->role == EVT_MILESTONE) continue;
        if (2 * column->filled < source->table->rows) return true;
        cells += source->table->rows;
        filled += column->filled;
    }
    return 10 * filled < 9 * cells;
}

static void write_facts(const evt_source_writer *source) {
    const evt_draft_table *table = source->table;
    if (table->meds_root) return; /* The format has them by default. */
    evt_yaml_scalar(source->text, "    long: {code: ", table->code->name);
    if (table->number) evt_yaml_scalar(source->text, ", number: ", table->number->name);
    if (table->word) evt_yaml_scalar(source->text, ", word: ", table->word->name);
    evt_text_put(source->text, "}\n");
    evt_write_static(source, table->code);
}

/* A table that has only a test and its result is long. That keeps results such as "120/80". */
static const evt_draft_column *find_long_value(const evt_source_writer *source) {
    const evt_draft_column *value = NULL;
    size_t count = 0;
    EVT_EACH_COLUMN (column, source->table) {
        count += evt_is_field_of(source, column);
        if (evt_is_field_of(source, column) && column->by && column->numbers.count < column->filled)
            value = column;
    }
    return count == 2 && evt_draft_has_facts(source->draft) ? value : NULL;
}

void evt_write_fields(const evt_source_writer *source) {
    const evt_draft *draft = source->draft;
    const char *constant = constant_column(source);
    const evt_draft_column *value = find_long_value(source);
    if (source->table->code && evt_draft_has_facts(draft)) {
        write_facts(source);
    } else if (value) {
        evt_yaml_scalar(source->text, "    long: {text: ", evt_column_key(value->by));
        evt_yaml_scalar(source->text, ", value: ", evt_column_key(value));
        evt_text_put(source->text, "}\n");
        evt_write_static(source, value->by);
    } else if (constant) {
        evt_yaml_comment(source->text, 4,
                         "No column has a role, so an event says only that it took place.");
        evt_text_printf(source->text, "    categorical: [%s]\n", constant);
    } else {
        if (!evt_draft_has_facts(draft) && !evt_draft_has_views(draft) && is_sparse(source))
            evt_text_put(source->text, "    skip_missing: true # Many cells are empty.\n");
        for (evt_role role = 0; role < EVT_ROLES; role++)
            write_role(source, role);
    }
}

/* ---- What has no role ---- */

static bool plays_a_part(const evt_draft_table *table, const evt_draft_column *column) {
    bool ends = false;
    EVT_EACH_COLUMN (field, table) {
        ends |= field->has_role && field->late;
    }
    return column->has_role || column == table->entity || column == table->time ||
           (column == table->end && ends);
}

/* The computed time that a column is part of, or else the column itself. */
static const evt_draft_column *whole_of(const evt_draft_column *column) {
    while (column->whole && column->whole->expression)
        column = column->whole;
    return column;
}

void evt_write_omissions(const evt_source_writer *source) {
    const evt_draft_table *table = source->table;
    EVT_EACH_COLUMN (column, table) {
        const evt_draft_column *whole = whole_of(column);
        if (column->expression || column->taken_from || plays_a_part(table, whole)) continue;
        if (evt_draft_has_views(source->draft) &&
            (column->identifier || column == table->seq || column == table->cause))
            continue;
        if (whole->whole) {
            evt_yaml_comment(source->text, 4, "Left out '%s': '%s' is more exact.", column->name,
                             whole->whole->name);
        } else {
            evt_yaml_comment(source->text, 4, "Left out '%s': %s.", column->name,
                             whole->note ? whole->note : "a further time; an event has one");
        }
    }
    if (table->unreadable) evt_yaml_comment(source->text, 4, "Left out %s.", table->unreadable);
}
