/* `sources:`, and the keys of each source. */
#include "spec/keys.h"

#include <inttypes.h>

#include "base/table.h"
#include "store/decoder.h"

static evtok_status read_texts(evt_reading *reading, const char ***out, size_t *count,
                               const evt_node *node) {
    const evt_node *items = NULL;
    EVT_TRY(evt_take_list(reading, &items, count, node));
    if (*count == 0) return EVT_REFUSE(reading, node, "the list '%s' is empty", node->key.data);
    *out = evt_arena_alloc(reading->ctx, &reading->spec->arena, *count, sizeof **out);
    if (!*out) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < *count; i++) {
        (*out)[i] = items[i].text.data;
    }
    return EVTOK_OK;
}

static evtok_status refuse_repeats(evt_reading *reading, const evt_node *list) {
    evt_table seen = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < list->count; i++) {
        const evt_node *item = &list->items[i];
        uint32_t first = 0;
        status = evt_table_add(reading->ctx, &seen, item->text, &first);
        if (status == EVTOK_OK && first != i) {
            status = EVT_REFUSE(reading, item, "'%s' is under '%s' twice", item->text.data,
                                list->key.data);
        }
    }
    evt_table_free(&seen);
    return status;
}

/* ---- csv: ---- */

static evtok_status read_delimiter(evt_reading *reading, const evt_node *node) {
    evt_str text = node->text;
    if (evt_str_is(text, "tab") || evt_str_is(text, "\\t")) text = evt_str_of("\t");
    if (text.size == 0 || text.size > EVT_MAX_DELIMITER_SIZE ||
        strcspn(text.data, "\"\r\n") < text.size) {
        return evt_refuse_value(reading, node,
                                "1 to 8 bytes with no double quote or line break, such as \";\", "
                                "\"\\t\" or \"::\"");
    }
    reading->source->csv.delimiter = text.data;
    return EVTOK_OK;
}

/* One ASCII mark that is no part of a delimiter, or `none`. */
static evtok_status read_mark(evt_reading *reading, char *mark, bool *none, const evt_node *node,
                              const char *wanted) {
    *none = evt_str_equal_folded(node->text, evt_str_of("none"));
    if (*none) return EVTOK_OK;
    const char *delimiter = reading->source->csv.delimiter;
    if (node->text.size != 1 || strcspn(node->text.data, "\"'`\\^~$%&*/?@!#|") != 0 ||
        strchr(delimiter ? delimiter : "|", node->text.data[0]))
        return evt_refuse_value(reading, node, wanted);
    *mark = node->text.data[0];
    return EVTOK_OK;
}

static evtok_status read_quote(evt_reading *reading, const evt_node *node) {
    evt_csv_quoting *quoting = &reading->source->csv.quoting;
    return read_mark(reading, &quoting->quote, &quoting->unquoted, node,
                     "none, or one mark other than the delimiter, such as '\"' or \"'\"");
}

static evtok_status read_escape(evt_reading *reading, const evt_node *node) {
    evt_csv_quoting *quoting = &reading->source->csv.quoting;
    EVT_TRY(read_mark(reading, &quoting->escape, &quoting->unescaped, node,
                      "none, or one mark other than the delimiter, such as '\\'"));
    /* Spark's `escape` is the quote itself where quotes are doubled. */
    if (!quoting->unquoted && quoting->escape == (quoting->quote ? quoting->quote : '"'))
        *quoting = (evt_csv_quoting){.quote = quoting->quote, .unescaped = true};
    return EVTOK_OK;
}

static evtok_status read_csv_columns(evt_reading *reading, const evt_node *node) {
    evt_csv_options *csv = &reading->source->csv;
    EVT_TRY(read_texts(reading, &csv->columns, &csv->n_columns, node));
    return refuse_repeats(reading, node);
}

static evtok_status read_encoding(evt_reading *reading, const evt_node *node) {
    EVT_TRY(evt_take_text(reading, &reading->source->csv.encoding, node));
    if (evt_encoding_is_known(reading->source->csv.encoding)) return EVTOK_OK;
    return evt_refuse_value(reading, node, "a name that `iconv -l` lists, such as windows-1251");
}

static evtok_status read_decimal(evt_reading *reading, const evt_node *node) {
    if (!evt_str_is(node->text, ".") && !evt_str_is(node->text, ",")) {
        return evt_refuse_value(reading, node, "\".\" or \",\"");
    }
    reading->source->csv.decimal = node->text.data[0];
    return EVTOK_OK;
}

static const evt_key CSV_KEYS[] = {
    {"delimiter", read_delimiter}, {"quote", read_quote},       {"escape", read_escape},
    {"columns", read_csv_columns}, {"encoding", read_encoding}, {"decimal", read_decimal},
};

evtok_status evt_take_csv(evt_reading *reading, const evt_node *node) {
    evt_source_format format = reading->source->format;
    if (format == EVT_FORMAT_PARQUET || format == EVT_FORMAT_ARROW) {
        return EVT_REFUSE(reading, node, "'csv' is for text files, but the format is %s",
                          format == EVT_FORMAT_PARQUET ? "parquet" : "arrow");
    }
    return evt_take_keys(reading, node, "'csv'", CSV_KEYS, EVT_COUNT_OF(CSV_KEYS));
}

/* ---- One source ---- */

evtok_status evt_take_source_name(evt_reading *reading, const evt_node *node) {
    return evt_take_text(reading, &reading->source->name, node);
}

evtok_status evt_take_paths(evt_reading *reading, const evt_node *node) {
    EVT_TRY(read_texts(reading, &reading->source->paths, &reading->source->n_paths, node));
    return refuse_repeats(reading, node);
}

evtok_status evt_take_format(evt_reading *reading, const evt_node *node) {
    static const char *const names[] = {"csv",  "tsv",   "parquet", "arrow", "ipc",   "feather",
                                        "meds", "jsonl", "ndjson",  "json",  "delta", "iceberg"};
    static const evt_source_format formats[] = {
        EVT_FORMAT_CSV,   EVT_FORMAT_TSV,   EVT_FORMAT_PARQUET, EVT_FORMAT_ARROW,
        EVT_FORMAT_ARROW, EVT_FORMAT_ARROW, EVT_FORMAT_PARQUET, EVT_FORMAT_JSON,
        EVT_FORMAT_JSON,  EVT_FORMAT_JSON,  EVT_FORMAT_PARQUET, EVT_FORMAT_PARQUET};
    size_t choice = 0;
    EVT_TRY(evt_take_choice(reading, &choice, node, names, EVT_COUNT_OF(names)));
    reading->source->format = formats[choice];
    reading->source->meds = strcmp(names[choice], "meds") == 0;
    bool lake = strcmp(names[choice], "delta") == 0 || strcmp(names[choice], "iceberg") == 0;
    if (lake) reading->source->lake = names[choice];
    return EVTOK_OK;
}

static evtok_status read_profile(evt_reading *reading, const evt_node *node) {
    EVT_TRY(evt_check_refused(reading, "profile", node->line));
    return evt_take_bool(reading, &reading->source->profile, node);
}

static evtok_status read_entity(evt_reading *reading, const evt_node *node) {
    EVT_TRY(evt_check_refused(reading, "entity", node->line));
    return evt_take_name(reading, &reading->source->entity, node);
}

static evtok_status read_time(evt_reading *reading, const evt_node *node) {
    evt_source *source = reading->source;
    if (source->profile) {
        return EVT_REFUSE(reading, node,
                          "a profile has no 'time'; put its time columns under 'milestones'");
    }
    if (evt_str_is(node->text, source->entity.name)) {
        return EVT_REFUSE(reading, node, "'%s' cannot be both the entity and the time",
                          source->entity.name);
    }
    return evt_take_name(reading, &source->time, node);
}

static evtok_status read_time_format(evt_reading *reading, const evt_node *node) {
    const char *text = NULL;
    EVT_TRY(evt_take_text(reading, &text, node));
    evt_time_format *format =
        evt_arena_alloc(reading->ctx, &reading->spec->arena, 1, sizeof *format);
    if (!format) return EVTOK_NO_MEMORY;
    reading->source->time_format = format;
    return evt_at_node(reading, node, evt_time_format_parse(reading->ctx, format, text));
}

static evtok_status read_timezone(evt_reading *reading, const evt_node *node) {
    return evt_take_zone(reading, &reading->source->zone, node);
}

/* A key may rely on those above it. The roles are read together, afterwards. */
static const evt_key SOURCE_KEYS[] = {
    {"name", evt_take_source_name},
    {"path", evt_take_paths},
    {"format", evt_take_format},
    {"csv", evt_take_csv},
    {"profile", read_profile},
    {"entity", read_entity},
    {"time", read_time},
    {"time_format", read_time_format},
    {"categorical", NULL},
    {"numeric", NULL},
    {"signed", NULL},
    {"text", NULL},
    {"milestones", NULL},
    {"birth", NULL},
    {"long", NULL},
    {"static", NULL},
    {"run", evt_leave_to_scheme},
    {"type", evt_leave_to_scheme},
    {"seq", evt_take_seq},
    {"cause", evt_leave_to_scheme},
    {"references", evt_leave_to_scheme},
    {"attributes", evt_leave_to_scheme},
    {"row_order", evt_take_row_order},
    {"unique", evt_take_unique},
    {"explode", evt_take_explode},
    {"columns", evt_take_columns},
    {"where", evt_take_where},
    {"lookup", evt_take_lookups},
    {"missing", evt_take_missing},
    {"skip_missing", evt_take_skip_missing},
    {"on_invalid", evt_take_on_invalid},
    {"date_at", evt_take_date_at},
    {"timezone", read_timezone},
};

evtok_status evt_settle_source_name(evt_reading *reading, const char *otherwise) {
    evt_source *source = reading->source;
    if (source->name) return EVTOK_OK;
    if (source->n_paths == 0) {
        return EVT_REFUSE(reading, source->node,
                          "this source needs a 'path'; one that is given in memory needs a 'name'");
    }
    evt_str name = evt_source_name_from(source->paths[0]);
    if (name.size == 0) name = evt_str_of(otherwise);
    source->name = evt_arena_copy(reading->ctx, &reading->spec->arena, name);
    return source->name ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status check_against_earlier(evt_reading *reading) {
    const evt_source *source = reading->source;
    for (const evt_source *other = reading->spec->sources; other < source; other++) {
        if (strcmp(other->name, source->name) == 0) {
            return EVT_REFUSE(reading, source->node,
                              "the source on line %" PRIu32 " is called '%s' too; give each its "
                              "own 'name'",
                              other->node->line, source->name);
        }
        if (other->profile && source->profile) {
            return EVT_REFUSE(reading, source->node,
                              "'%s' and '%s' are both profiles, and a spec can have only one; "
                              "join the two tables first",
                              other->name, source->name);
        }
    }
    return EVTOK_OK;
}

static evtok_status read_source(evt_reading *reading, const evt_node *node) {
    evt_source *source = reading->source;
    source->node = node;
    source->zone = reading->spec->zone;
    source->entity = reading->entity;
    if (source->entity.line == 0) source->entity.line = node->line;
    EVT_TRY(evt_take_keys(reading, node, "a source", SOURCE_KEYS, EVT_COUNT_OF(SOURCE_KEYS)));
    EVT_TRY(evt_settle_source_name(reading, source->profile ? "profile" : "events"));
    EVT_TRY(check_against_earlier(reading));
    if (source->meds) EVT_TRY(evt_settle_meds(reading));
    EVT_TRY(evt_take_long(reading));
    EVT_TRY(evt_take_static(reading));
    if (source->is_long) return EVTOK_OK;
    if (!source->profile && !source->time.name) {
        return EVT_REFUSE(reading, node, "the source '%s' needs a 'time' column%s", source->name,
                          evt_key_refusal(reading->spec->scheme, "profile")
                              ? ""
                              : ", or 'profile: true' if it has one row for each entity");
    }
    return evt_take_roles(reading);
}

evtok_status evt_take_sources(evt_reading *reading, const evt_node *node) {
    evtok_spec *spec = reading->spec;
    if (node->kind != EVT_LIST) {
        return evt_refuse_value(reading, node, "a list, with '- ' before each source");
    }
    if ((node->count == 0 && !reading->kept) || node->count > EVT_MAX_SOURCES) {
        return EVT_REFUSE(reading, node, "a spec must have from 1 to %d sources, not %zu",
                          EVT_MAX_SOURCES, node->count);
    }
    spec->sources = evt_arena_alloc(reading->ctx, &spec->arena, node->count, sizeof *spec->sources);
    if (!spec->sources) return EVTOK_NO_MEMORY;
    for (; spec->n_sources < node->count; spec->n_sources++) {
        reading->source = &spec->sources[spec->n_sources];
        EVT_TRY(read_source(reading, &node->items[spec->n_sources]));
    }
    for (size_t i = 0; i < spec->n_sources; i++)
        EVT_TRY(evt_check_lookup_names(reading, &spec->sources[i]));
    return EVTOK_OK;
}

evt_str evt_supplied_cell(const evt_source *source, const char *column, const char *path) {
    if (strcmp(column, EVT_ONE_RUN) == 0) return evt_str_of("run");
    if (strcmp(column, EVT_FILE_RUN) == 0) return evt_file_stem(path);
    return evt_is_optional_in_meds(source, column) ? evt_str_of("") : (evt_str){0};
}

const evt_source *evt_spec_source(const evtok_spec *spec, const char *name) {
    for (size_t i = 0; i < spec->n_sources; i++) {
        if (strcmp(spec->sources[i].name, name) == 0) return &spec->sources[i];
    }
    return NULL;
}
