/* Listing the files, reading their headers, and grouping those with the same columns. */
#include "arrow/access.h"
#include "base/utf8.h"
#include "read/csv/header.h"
#include "read/inspect/detect.h"
#include "read/plan/column_name.h"
#include "read/plan/hive.h"
#include "store/backend.h"
#include "store/listing.h"
#include "text/number.h"
#include "tools/init/draft.h"

#define MAX_NESTING 6

typedef struct {
    evt_arena arena;
    EVT_BUFFER_OF(const char *) names;
    evt_text unreadable;
    bool headerless;
    char delimiter;
} header;

static const char **names_of(const header *self, size_t *count) {
    *count = EVT_N_ITEMS(self->names);
    return (const char **)self->names.data;
}

static evtok_status add_name(evt_context *ctx, header *self, const char *name) {
    if (!name) return EVTOK_NO_MEMORY;
    return evt_buffer_append(ctx, &self->names.bytes, (const void *)&name, sizeof name);
}

static void note_unreadable(header *self, const char *name, const char *reason) {
    evt_text_printf(&self->unreadable, "%s'%s' (%s)", self->unreadable.buffer.size ? ", " : "",
                    name, reason);
}

/* A struct's fields become columns with dotted names, and a list's those of its first element. */
static evtok_status add_field(evt_context *ctx, header *self, const struct ArrowSchema *field,
                              const char *parent, int depth, bool in_list) {
    /* The child of a list stands for its first element. */
    const char *own = in_list ? EVT_FIRST_ELEMENT : field->name ? field->name : "";
    const char *name =
        evt_arena_printf(ctx, &self->arena, "%s%s%s", parent, depth && !in_list ? "." : "", own);
    if (!name) return EVTOK_NO_MEMORY;
    bool reachable = depth == 0 || in_list || !strpbrk(own, ".[");
    bool list =
        !in_list && field->format[0] == '+' && field->format[1] && strchr("lLvw", field->format[1]);
    if (reachable && (list || strcmp(field->format, "+s") == 0) && depth < MAX_NESTING) {
        for (int64_t i = 0; i < field->n_children; i++)
            EVT_TRY(add_field(ctx, self, field->children[i], name, depth + 1, list));
        return EVTOK_OK;
    }
    struct ArrowSchema copy = *field, *child = &copy;
    struct ArrowSchema alone = {.format = "+s", .n_children = 1, .children = &child};
    evt_access access;
    if (reachable && evt_access_column(&access, &alone, 0, "") &&
        access.type.kind != EVT_KIND_OTHER) {
        return add_name(ctx, self, name);
    }
    note_unreadable(self, name, "its type can play no role");
    return EVTOK_OK;
}

static evtok_status read_schema(evt_context *ctx, header *self, const evt_file *file) {
    evtok_table table;
    EVT_TRY(evt_file_open_table(ctx, &table, file));
    evtok_status status = EVTOK_OK;
    for (int64_t i = 0; status == EVTOK_OK && i < table.schema->n_children; i++)
        status = add_field(ctx, self, table.schema->children[i], "", 0, false);
    evt_backend_close_table(ctx, &table);
    return status;
}

/* Whether the first line is data and not a header. Names such as 2019 and 2020 are plausible, but
 * not in the first column, and no column is named by a time. */
static bool is_data(const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        evt_str name = evt_str_of(names[i]);
        double number;
        evt_time_probe probe = {0};
        evt_time_probe_add(&probe, name);
        if (evt_parse_double(name, &number) ? i == 0 || number > 1e8 : probe.cells > 0) return true;
    }
    return false;
}

/* Spaces are taken for the delimiter only under a header, or for columns that a spec names. So if
 * the first line is one cell that splits into data, read it again with that many names. */
static evtok_status try_spaced_data(evt_context *ctx, header *self, evt_file *file,
                                    const char ***names) {
    char *line = evt_arena_copy(ctx, &self->arena, evt_str_of(**names)), *rest = NULL;
    const char **cells =
        (const char **)evt_arena_alloc(ctx, &self->arena, strlen(**names) + 1, sizeof *cells);
    if (!line || !cells) return EVTOK_NO_MEMORY;
    size_t count = 0;
    for (char *cell = strtok_r(line, " ", &rest); cell; cell = strtok_r(NULL, " ", &rest))
        cells[count++] = cell;
    if (count < 2 || !is_data(cells, count)) return EVTOK_OK;
    evt_source source = *file->layout->source;
    source.csv.columns = cells;
    source.csv.n_columns = count;
    evt_file named = *file;
    named.layout = &(evt_layout){.source = &source};
    EVT_TRY(evt_csv_read_header(ctx, &named, &self->arena, names));
    named.layout = file->layout;
    *file = named;
    return EVTOK_OK;
}

static evtok_status read_first_line(evt_context *ctx, header *self, evt_file *file) {
    const char **names = NULL;
    EVT_TRY(evt_csv_read_header(ctx, file, &self->arena, &names));
    if (file->n_columns == 1) EVT_TRY(try_spaced_data(ctx, self, file, &names));
    self->delimiter = file->csv.dialect.delimiter;
    self->headerless = is_data(names, file->n_columns);
    for (size_t i = 0; i < file->n_columns; i++) {
        if (self->headerless) names[i] = evt_arena_printf(ctx, &self->arena, "column_%zu", i + 1);
        EVT_TRY(add_name(ctx, self, names[i]));
    }
    return EVTOK_OK;
}

static size_t count_named(const header *self, evt_str name) {
    size_t count, matches = 0;
    const char **names = names_of(self, &count);
    for (size_t i = 0; i < count; i++)
        matches += evt_same_column_name(evt_str_of(names[i]), name);
    return matches;
}

static evtok_status add_partitions(evt_context *ctx, header *self, const char *path) {
    evt_str rest = evt_str_of(path), name, value;
    while (evt_hive_next(&rest, &name, &value)) {
        if (count_named(self, name) > 0) continue;
        EVT_TRY(add_name(ctx, self, evt_arena_copy(ctx, &self->arena, name)));
    }
    return EVTOK_OK;
}

static evtok_status read_header(evt_context *ctx, header *self, evt_file *file) {
    EVT_TRY(evt_file_is_text(file) ? read_first_line(ctx, self, file)
                                   : read_schema(ctx, self, file));
    if (self->headerless || self->names.bytes.size == 0) return EVTOK_OK;
    return add_partitions(ctx, self, file->path);
}

/* A hash of the column names. Like a build, it ignores their order, their case, and blanks around
 * them. */
static uint64_t signature_of(const header *self) {
    size_t count;
    const char **names = names_of(self, &count);
    uint64_t sum = self->headerless;
    for (size_t i = 0; i < count; i++) {
        evt_str name = evt_str_trim(evt_str_of(names[i]));
        uint64_t hash = 0;
        for (size_t at = 0; at < name.size; at++) {
            uint8_t byte = (uint8_t)name.data[at];
            hash = evt_mix(hash + (byte >= 'A' && byte <= 'Z' ? byte | 0x20U : byte));
        }
        sum += hash;
    }
    return sum;
}

static evtok_status make_columns(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                 header *self) {
    size_t count;
    const char **names = names_of(self, &count);
    for (size_t i = 0; i < count; i++) {
        evt_str name = evt_str_trim(evt_str_of(names[i]));
        if (name.size == 0 || evt_utf8_valid_size(name) < name.size) {
            note_unreadable(self, names[i], "it has no usable name");
        } else if (count_named(self, name) > 1) {
            note_unreadable(self, names[i], "another column has its name");
        } else if (!evt_table_add_column(ctx, &draft->arena, table, name)) {
            return EVTOK_NO_MEMORY;
        }
    }
    if (self->unreadable.buffer.size == 0) return self->unreadable.status;
    table->unreadable = evt_arena_copy(ctx, &draft->arena, evt_text_str(&self->unreadable));
    return table->unreadable ? self->unreadable.status : EVTOK_NO_MEMORY;
}

static evtok_status join_table(evt_context *ctx, evt_draft *draft, header *self,
                               evt_draft_file file) {
    evt_draft_table fresh = {.signature = signature_of(self), .headerless = self->headerless};
    size_t count, index = 0;
    const evt_draft_table *tables = evt_draft_tables(draft, &count);
    while (index < count && (tables[index].json || tables[index].signature != fresh.signature ||
                             !evt_shares_encoding(&tables[index], &file)))
        index++;
    if (index == count) {
        EVT_TRY(make_columns(ctx, draft, &fresh, self));
        EVT_TRY(EVT_APPEND(ctx, draft->table_list, fresh));
    }
    evt_draft_table *table = &evt_draft_tables(draft, &count)[index];
    if (!table->delimiter) table->delimiter = self->delimiter;
    return evt_table_add_file(ctx, table, file);
}

static evtok_status place_file(evt_context *ctx, evt_draft *draft, evt_draft_file file,
                               bool *empty) {
    evt_source source = {.name = file.info.path, .csv.encoding = draft->draft_options.encoding};
    evt_layout layout = {.source = &source};
    evt_file detected = {.path = file.info.path,
                         .snapshot = file.info.snapshot,
                         .size = file.info.size,
                         .layout = &layout};
    EVT_TRY(evt_file_detect(ctx, &detected));
    if (source.csv.encoding && evt_file_is_text(&detected)) {
        EVT_TRY(evt_draft_try_encodings(ctx, draft, &detected, &file.misread));
        source.csv.encoding = evt_draft_encoding(draft, file.misread);
        EVT_TRY(evt_file_detect(ctx, &detected)); /* JSON is recognized by its decoded text. */
    }
    if (evt_file_is_json(&detected)) return evt_draft_take_json(ctx, draft, file, &detected, empty);

    header self = {.unreadable = {.ctx = ctx}};
    evtok_status status = read_header(ctx, &self, &detected);
    *empty = self.names.bytes.size == 0;
    if (status == EVTOK_OK && !*empty) status = join_table(ctx, draft, &self, file);
    evt_arena_free(&self.arena);
    evt_buffer_free(&self.names.bytes);
    evt_text_free(&self.unreadable);
    return status;
}

/* A file in a folder is skipped if it is not a table. For a file that was named, that is an
 * error. */
static evtok_status take_file(evt_context *ctx, evt_draft *draft, evt_draft_file file, bool named) {
    bool empty = false;
    evtok_status status = place_file(ctx, draft, file, &empty);
    if (status != EVTOK_OK || !empty) draft->argument_files[file.argument]++;
    if (named || (status != EVTOK_INVALID && status != EVTOK_USAGE)) return status;
    const char *reason = evt_arena_copy(ctx, &draft->arena, evt_str_of(ctx->error.message));
    if (!reason) return EVTOK_NO_MEMORY;
    return evt_buffer_append(ctx, &draft->skipped, (const void *)&reason, sizeof reason);
}

static evtok_status take_argument(evt_context *ctx, evt_draft *draft, size_t argument,
                                  evt_buffer *found, evt_table *seen) {
    found->size = 0;
    EVT_TRY(evt_list_matches(ctx, found, &draft->arena, NULL, draft->arguments[argument]));
    const evt_file_info *infos = found->data;
    size_t count = found->size / sizeof *infos;
    bool meds;
    EVT_TRY(evt_draft_take_meds(ctx, draft, argument, infos, count, &meds));
    for (size_t i = 0; !meds && i < count; i++) {
        const char *path;
        uint32_t known = seen->count, index;
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_file_canonical(ctx, &path, &draft->arena, infos[i].path));
        EVT_TRY(evt_table_add(ctx, seen, evt_str_of(path), &index));
        if (index == known) {
            EVT_TRY(take_file(ctx, draft, (evt_draft_file){infos[i], .argument = argument},
                              count == 1));
        } else {
            draft->argument_files[argument]++;
        }
    }
    return EVTOK_OK;
}

evtok_status evt_draft_find_tables(evt_context *ctx, evt_draft *draft) {
    draft->argument_files = evt_arena_alloc(ctx, &draft->arena, draft->n_arguments, sizeof(size_t));
    if (!draft->argument_files) return EVTOK_NO_MEMORY;
    evt_buffer found = {0};
    evt_table seen = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < draft->n_arguments; i++)
        status = take_argument(ctx, draft, i, &found, &seen);
    evt_buffer_free(&found);
    evt_table_free(&seen);
    return status;
}
