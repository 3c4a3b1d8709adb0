/* The Hugging Face dataset card: a YAML header that `datasets` reads, and a page in Markdown. */
#include <inttypes.h>

#include "arrow/import.h"
#include "arrow/stored_ids.h"
#include "base/utf8.h"
#include "dataset/periods.h"

/* The inside of a double-quoted YAML string. All but printable ASCII is escaped, because YAML
 * forbids some other characters and breaks lines at others. */
static void add_yaml(evt_text *text, const char *name) {
    evt_str rest = evt_str_of(name);
    while (rest.size > 0) {
        uint32_t code = 0;
        size_t size = evt_utf8_decode(rest, &code);
        if (size == 0) {
            size = 1;
            code = 0xfffd;
        }
        if (code >= ' ' && code <= '~' && code != '"' && code != '\\') {
            evt_text_add(text, (evt_str){rest.data, 1});
        } else {
            evt_text_printf(text, "\\U%08" PRIx32, code);
        }
        rest = (evt_str){rest.data + size, rest.size - size};
    }
}

/* Markdown that renders as just the text: whatever could start markup becomes a reference. So
 * does the dot that would make a link of "www.". */
static void add_markdown(evt_text *text, const char *name) {
    while (*name) {
        size_t plain = strcspn(name, "!#$&*:<>@[\\]^_`{|}~");
        const char *link = strstr(name, "www.");
        if (link) plain = evt_min(plain, (size_t)(link - name) + strlen("www"));
        evt_text_add_shown(text, (evt_str){name, plain});
        name += plain;
        if (*name) evt_text_printf(text, "&#%d;", *name++);
    }
}

static bool view_has_split(const evt_manifest *manifest, const char *view, size_t split) {
    for (size_t i = 0; i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        if (shard->split == split && strcmp(shard->view, view) == 0) return true;
    }
    return false;
}

static void add_pattern(evt_text *text, const evt_manifest *manifest, const char *view,
                        const char *split) {
    if (!manifest->long_entity) {
        add_yaml(text, view);
        evt_text_put(text, "/");
    }
    if (!manifest->long_entity || manifest->n_splits > 1) {
        add_yaml(text, split);
        evt_text_put(text, "/");
    }
    evt_text_put(text, manifest->long_entity ? "shard_id=*/*" : "part-*");
}

/* In an object store a pattern could also match the shards of another build. */
static void write_paths(evt_text *text, const evt_manifest *manifest, const char *view,
                        size_t split) {
    if (!manifest->commit) {
        evt_text_put(text, " \"");
        add_pattern(text, manifest, view, manifest->splits[split].name);
        evt_text_printf(text, ".%s\"", evt_table_format_name(manifest->format));
    }
    for (size_t i = 0; manifest->commit && i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        if (shard->split != split || strcmp(shard->view, view) != 0) continue;
        evt_text_put(text, "\n    - \"");
        add_yaml(text, shard->path);
        evt_text_put(text, "\"");
    }
    evt_text_put(text, "\n");
}

/* `datasets` caches a local folder by its name and its configs, so the checksum is what makes it
 * see new content. It refuses a split with no file. */
static void write_config(evt_text *text, const evt_manifest *manifest, const char *view,
                         bool is_default) {
    evt_text_put(text, "- config_name: \"");
    add_yaml(text, view);
    evt_text_put(text, is_default ? "\"\n  default: true\n" : "\"\n");
    evt_text_printf(text, "  description: \"Content checksum %s\"\n  data_files:\n",
                    evt_hex(evt_manifest_checksum(manifest)).text);
    for (size_t i = 0; i < manifest->n_splits; i++) {
        if (!view_has_split(manifest, view, i)) continue;
        evt_text_put(text, "  - split: \"");
        add_yaml(text, manifest->splits[i].name);
        evt_text_put(text, "\"\n    path:");
        write_paths(text, manifest, view, i);
    }
}

static void write_header(evt_text *text, const evt_manifest *manifest) {
    evt_text_put(text, "---\ntags:\n- evtok\n");
    if (manifest->n_shards > 0) evt_text_put(text, "configs:\n");
    for (size_t i = 0; i < manifest->n_shards; i++) {
        if (!evt_manifest_starts_view(manifest, i)) continue;
        write_config(text, manifest, manifest->shards[i].view, i == 0);
    }
    evt_text_put(text, "---\n");
}

static void write_splits(evt_text *text, const evt_manifest *manifest) {
    evt_text_put(text,
                 "\n## Splits\n\n| split | histories | events | tokens |\n|---|--:|--:|--:|\n");
    for (size_t i = 0; i < manifest->n_splits; i++) {
        evt_counts counts = manifest->splits[i].counts;
        evt_text_put(text, "| ");
        add_markdown(text, manifest->splits[i].name);
        evt_text_printf(text, " | %s | %s | %s |\n", evt_count(counts.entities).text,
                        evt_count(counts.events).text, evt_count(counts.tokens).text);
    }
}

static void write_periods(evt_text *text, const evt_manifest *manifest) {
    evt_text_put(text, "\nThe splits are in time. A history starts at its entity's first event in "
                       "each of them, but only the events of a split's own period are its "
                       "targets.\n\n| split | period | events in it |\n|---|---|--:|\n");
    for (size_t i = 0; i < manifest->n_splits; i++) {
        const evt_split_entry *split = &manifest->splits[i];
        evt_text_put(text, "| ");
        add_markdown(text, split->name);
        evt_text_printf(text, " | %s | %s |\n", evt_describe_period(&split->period).text,
                        evt_count(split->own_events).text);
    }
}

static void write_views(evt_text *text, const evt_manifest *manifest) {
    evt_text_put(
        text,
        "\n## Views\n\nAn event is in each view that it belongs to; `run_id` and `source_seq` "
        "identify it.\n\n| view | histories of | histories | events |\n|---|---|--:|--:|\n");
    for (const evt_view_entry *entry = manifest->views; entry < manifest->views + manifest->n_views;
         entry++) {
        evt_counts counts = evt_view_counts(entry);
        evt_text_put(text, "| ");
        add_markdown(text, entry->view.name);
        evt_text_put(text, " | ");
        add_markdown(text, entry->view.kind ? entry->view.kind : "chunks of a run");
        evt_text_printf(text, " | %s | %s |\n", evt_count(counts.entities).text,
                        evt_count(counts.events).text);
    }
}

/* The long layout has a column that the user named, which a code span might not hold. */
static void add_column_name(evt_text *text, const char *name) {
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '\0') {
        evt_text_printf(text, "`%s`", name);
    } else {
        add_markdown(text, name);
    }
}

/* The descriptions are the scheme's own words, and may be Markdown. */
static void write_columns(evt_text *text, const evt_schema *schema) {
    evt_text_put(text, "\n## Columns\n\n| column | type | meaning |\n|---|---|---|\n");
    for (size_t i = 0; i < schema->count; i++) {
        const evt_field *field = &schema->fields[i];
        evt_text_put(text, "| ");
        add_column_name(text, field->name);
        evt_text_printf(text, " | %s%s | %s |\n", field->shape == EVT_PER_ROW ? "" : "list of ",
                        field->stored_as ? field->stored_as->name
                                         : evt_value_type_name(field->type),
                        field->doc ? field->doc : "");
    }
}

static void write_sources(evt_text *text, const evt_manifest *manifest) {
    evt_text_put(text, "\n## Sources\n\n| source | rows read | rows kept |\n|---|--:|--:|\n");
    for (size_t i = 0; i < manifest->n_sources; i++) {
        const evt_row_counts *source = &manifest->sources[i];
        evt_text_put(text, "| ");
        add_markdown(text, source->name);
        evt_text_printf(text, " | %s | %s |\n", evt_count(source->read).text,
                        evt_count(source->kept).text);
    }
}

void evt_card_write(evt_text *text, const evt_manifest *manifest, const evt_schema *schema,
                    const char *headline) {
    write_header(text, manifest);
    evt_text_put(text,
                 "\n# Tokenized event histories\n\nThis dataset was built with evtok. One row is ");
    evt_text_put(text, manifest->long_entity ? "one token.\n" : "the history of one entity.\n");
    evt_text_put(text,
                 "`" EVT_TOKENIZER_FILE "` says what the ids stand for, and `" EVT_MANIFEST_FILE
                 "` accounts for every row of the input.\n\n");
    evt_text_printf(text, "Tokenizer: %s\n", headline);
    write_splits(text, manifest);
    if (manifest->split_kind != EVT_BY_ENTITY) write_periods(text, manifest);
    if (manifest->n_views > 0) write_views(text, manifest);
    write_columns(text, schema);
    write_sources(text, manifest);
}
