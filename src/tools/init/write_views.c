/* Writing what only a scheme with views has: runs, types, causes, references and the views. */
#include "tools/init/relate.h"
#include "tools/init/write.h"

/* More views than this are left for the user to add. */
#define MAX_VIEWS 8

const evt_draft_column *evt_event_type(const evt_source_writer *source) {
    if (source->table->code) return source->table->code;
    EVT_EACH_COLUMN (column, source->table) {
        if (evt_is_field_of(source, column) && column->hints.type &&
            column->role == EVT_CATEGORICAL && column->filled == source->table->rows)
            return column;
    }
    return NULL;
}

/* Files are worlds of their own if each numbers its events from the start. */
bool evt_draft_has_runs(const evt_draft *draft) {
    size_t sources = 0, numbered = 0;
    EVT_EACH_TABLE (table, draft) {
        if (table->omitted) continue;
        sources++;
        numbered += table->seq && evt_repeats_of(draft, table, table->seq).across > 0;
    }
    return evt_draft_has_views(draft) && sources == 1 && numbered == 1;
}

/* A `seq` must be unique in its run, which across sources cannot be told. */
static bool has_event_ids(const evt_source_writer *source) {
    EVT_EACH_TABLE (table, source->draft) {
        if (table != source->table && !table->omitted) return false;
    }
    EVT_EACH_COLUMN (column, source->table) {
        if (column->has_role && column->late) return false;
    }
    return source->table->seq != NULL;
}

static bool is_reference(const evt_draft_table *table, const evt_draft_column *column) {
    return column == table->entity || column->identifier;
}

static const char *kind_of(const evt_draft *draft, const evt_draft_table *table,
                           const evt_draft_column *column) {
    return (column == table->entity ? draft->entity : column)->name;
}

void evt_write_event_parts(const evt_source_writer *source) {
    evt_text *text = source->text;
    const evt_draft_table *table = source->table;
    const evt_draft_column *type = evt_event_type(source);
    if (evt_draft_has_runs(source->draft))
        evt_text_put(text, "    run: file # Each file numbers its events from the start.\n");
    if (type) {
        evt_yaml_scalar(text, "    type: ", evt_column_key(type));
        evt_write_summary(source, type);
    }
    if (has_event_ids(source)) {
        evt_yaml_line(text, "    seq: ", table->seq->name);
        if (table->cause) evt_yaml_line(text, "    cause: ", table->cause->name);
    }
    evt_text_put(text, "    references:\n");
    EVT_EACH_COLUMN (column, table) {
        if (!is_reference(table, column)) continue;
        evt_yaml_scalar(text, "      ", kind_of(source->draft, table, column));
        evt_yaml_line(text, ": ", column->name);
    }
}

/* A view's name is also a folder's, so it is made of the last words of the column's. */
static void write_view(evt_text *text, const char *kind, size_t number) {
    evt_words words;
    evt_words_split(&words, evt_str_of(kind));
    size_t at = words.count - 1;
    while (evt_word_in(&words, at, " id key reference ref no number name concept token pseudo "))
        at--;
    const char *word = at < words.count ? words.of[at] + 1 : "";
    size_t size = strspn(word, "abcdefghijklmnopqrstuvwxyz");
    evt_text_printf(text, "  by_%.*s", size > 0 ? (int)size : 6, size > 0 ? word : "entity");
    if (number > 1 && size == 0) evt_text_printf(text, "_%zu", number);
    evt_yaml_line(text, ": ", kind);
}

/* Without runs, only the entities of a single view can be split. */
void evt_write_views(evt_text *text, const evt_draft *draft) {
    evt_text_put(text, "views:\n");
    write_view(text, draft->entity->name, 1);
    if (!evt_draft_has_runs(draft)) return;
    size_t count = 1;
    EVT_EACH_TABLE (table, draft) {
        EVT_EACH_COLUMN (column, table) {
            if (table->omitted || !column->identifier || count == MAX_VIEWS) continue;
            bool named_alike = evt_words_shared(column->name, draft->entity->name, " id refs ") > 0;
            for (const evt_draft_column *other = table->columns; other != column;
                 other = other->next)
                named_alike |= other->identifier &&
                               evt_words_shared(column->name, other->name, " id refs ") > 0;
            if (!named_alike) write_view(text, column->name, ++count);
        }
    }
}
