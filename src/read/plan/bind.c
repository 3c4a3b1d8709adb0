#include "read/plan/bind.h"

#include "arrow/access.h"
#include "base/utf8.h"
#include "read/plan/absent.h"
#include "read/plan/bind_json.h"
#include "read/plan/column_name.h"
#include "read/plan/hive.h"
#include "read/plan/term_type.h"

typedef struct {
    evt_context *ctx;
    evt_file *file;
    const evtok_spec *spec;
    const char *const *names;
    const struct ArrowSchema *schema;
    evt_arena *arena;
    const evt_table *paths; /* Of a JSON file, which has these instead of `names`. */
} binder;

/* Count the columns that have the name. Exact matches hide those that differ in case or blanks. */
static size_t find_column(const binder *self, int32_t *column, evt_str name) {
    size_t matches = 0;
    for (int exact = 1; exact >= 0 && matches == 0; exact--) {
        for (size_t i = 0; i < self->file->n_columns; i++) {
            evt_str other = evt_str_of(self->names[i]);
            if (!(exact ? evt_str_equal(other, name) : evt_same_column_name(other, name))) continue;
            *column = (int32_t)i;
            matches++;
        }
    }
    return matches;
}

static bool has_exact_column(const binder *self, evt_str name) {
    if (!self->names) return evt_table_find(self->paths, name) != EVT_ABSENT;
    for (size_t i = 0; self->names && i < self->file->n_columns; i++) {
        if (evt_str_is(name, self->names[i])) return true;
    }
    return false;
}

/* Bind a name such as `a.b[0]` to a field of a nested column. With `exact`, case must match too. */
static bool bind_nested(const binder *self, evt_input_binding *out, const char *name, bool exact) {
    if (!self->schema) return false;
    for (const char *rest = strpbrk(name, ".["); rest; rest = strpbrk(rest + 1, ".[")) {
        evt_str head = {name, (size_t)(rest - name)};
        evt_access access;
        int32_t column;
        if (find_column(self, &column, head) != 1) continue;
        if (!evt_access_column(&access, self->schema, column, rest) || access.beyond) continue;
        if (exact && (access.other_case || !has_exact_column(self, head))) continue;
        out->column = column;
        out->path = rest;
        out->type = access.type;
        out->by_key = access.by_key;
        return true;
    }
    return false;
}

/* Bind a name that goes on from a column of text, to the JSON that its cells may hold. */
static bool bind_in_cell(const binder *self, evt_input_binding *out, const char *name) {
    for (const char *rest = name + strlen(name); --rest > name;) {
        evt_access access = {.beyond = rest};
        int32_t column;
        if (!strchr(".[", *rest) ||
            find_column(self, &column, (evt_str){name, (size_t)(rest - name)}) != 1)
            continue;
        if (self->schema &&
            (!evt_access_column(&access, self->schema, column, rest) || !access.beyond))
            continue;
        *out = (evt_input_binding){column, rest, .type = {.kind = EVT_KIND_TEXT},
                                   .inner = evt_str_of(access.beyond)};
        return true;
    }
    return false;
}

/* The dotted names of a struct's fields, as in a spec. NULL means EVTOK_NO_MEMORY. */
static const char **dotted_names(const binder *self, evt_str head,
                                 const struct ArrowSchema *parent) {
    size_t count = (size_t)parent->n_children;
    const char **names = evt_arena_alloc(self->ctx, self->arena, count, sizeof *names);
    for (size_t i = 0; names && i < count; i++) {
        const char *field = parent->children[i]->name ? parent->children[i]->name : "";
        size_t size = strlen(field) + 1;
        char *name = evt_arena_alloc(self->ctx, self->arena, head.size + 1 + size, 1);
        if (!name) return NULL;
        evt_str_copy(name, head);
        name[head.size] = '.';
        memcpy(name + head.size + 1, field, size);
        names[i] = name;
    }
    return names;
}

/* Fail for a name that matches nothing. If a prefix of it is a struct, suggest the fields of the
 * deepest such struct. */
static evtok_status refuse_unbound(const binder *self, evt_name name, const char *const *names,
                                   size_t count) {
    char *head = evt_arena_copy(self->ctx, self->arena, evt_str_of(name.name));
    if (!head) return EVTOK_NO_MEMORY;
    for (char *dot = strrchr(head, '.'); self->schema && dot; dot = strrchr(head, '.')) {
        *dot = '\0';
        evt_input_binding part = {.path = ""};
        evt_access access;
        const evt_exploded *list = evt_list_behind(self->file->layout->source, head);
        const char *path = evt_path_through(self->ctx, self->arena, list, head);
        if (!path) return EVTOK_NO_MEMORY;
        if (find_column(self, &part.column, evt_str_of(path)) != 1 &&
            !bind_nested(self, &part, path, false))
            continue;
        const struct ArrowSchema *parent =
            evt_access_schema(&access, self->schema, part.column, part.path);
        if (parent && evt_is_list_type(parent)) {
            return evt_spec_fail(
                self->ctx, self->spec, name.line,
                "column '%s' of '%s' holds lists; to read '%s', add it to `explode`, "
                "or name an element, as in '%s[0]%s'",
                head, self->file->path, name.name, head, name.name + strlen(head));
        }
        if (!parent || strcmp(parent->format, "+s") != 0 || parent->n_children == 0) continue;
        const char **fields = dotted_names(self, evt_str_of(head), parent);
        if (!fields) return EVTOK_NO_MEMORY;
        return evt_refuse_column(self->ctx, self->file, self->spec, name, fields,
                                 (size_t)parent->n_children, "the struct's fields");
    }
    return evt_refuse_column(self->ctx, self->file, self->spec, name, names, count, "its columns");
}

/* Find the value of the innermost Hive folder with that name. `names` collects the names of all
 * columns and folders, for an error message. */
static evtok_status find_partition(const binder *self, evt_str *found, evt_buffer *names,
                                   evt_name name) {
    evt_str rest = evt_str_of(self->file->path), key, value;
    if (self->names) {
        EVT_TRY(evt_buffer_append(self->ctx, names, (const void *)self->names,
                                  self->file->n_columns * sizeof *self->names));
    }
    while (!self->file->given && evt_hive_next(&rest, &key, &value)) {
        EVT_TRY(evt_hive_value(self->ctx, &key, key, self->arena));
        EVT_TRY(evt_buffer_append(self->ctx, names, (const void *)&key.data, sizeof key.data));
        if (evt_same_column_name(key, evt_str_of(name.name))) *found = value;
    }
    return EVTOK_OK;
}

static evtok_status bind_folder(const binder *self, evt_input_binding *out, evt_name name,
                                evt_str value) {
    out->column = EVT_IN_PATH;
    EVT_TRY(evt_hive_value(self->ctx, &out->value, value, self->arena));
    if (evt_utf8_valid_size(out->value) == out->value.size) return EVTOK_OK;
    return EVT_FAIL(self->ctx, EVTOK_INVALID, "the folder for '%s' in '%s' is not UTF-8", name.name,
                    self->file->path);
}

static bool bind_supplied(const binder *self, evt_input_binding *out, evt_name name) {
    evt_str cell = evt_supplied_cell(self->file->layout->source, name.name, self->file->path);
    if (!cell.data) return false;
    out->column = EVT_IN_PATH;
    out->value = cell;
    return true;
}

/* For a name that is no column, nor a typed part of one. */
static evtok_status bind_elsewhere(const binder *self, evt_input_binding *out, evt_name name,
                                   const char *path) {
    evt_str found = {0};
    EVT_BUFFER_OF(const char *) names = {0};
    evtok_status status = find_partition(self, &found, &names.bytes, name);
    if (status == EVTOK_OK && !found.data && !bind_supplied(self, out, name) &&
        !bind_in_cell(self, out, path)) {
        status = refuse_unbound(self, name, (const char *const *)names.data, EVT_N_ITEMS(names));
    }
    evt_buffer_free(&names.bytes);
    EVT_TRY(status);
    return found.data ? bind_folder(self, out, name, found) : EVTOK_OK;
}

/* Whether the input is used, and only for that purpose. */
static bool is_only_read_as(const evt_file *file, const evt_input_binding *input,
                            evt_purpose purpose) {
    size_t index = (size_t)(input - file->inputs);
    bool used = false;
    for (const evt_use *use = file->layout->uses; use < file->layout->uses + file->layout->n_uses;
         use++) {
        if (use->term.kind != EVT_TERM_INPUT || use->term.index != index) continue;
        if (use->purpose != purpose) return false;
        used = true;
    }
    return used;
}

/* `path` is the name with the subscripts of the exploded lists that it goes through. */
static evtok_status bind_name(const binder *self, evt_input_binding *out, evt_name name,
                              const char *path) {
    *out = (evt_input_binding){.path = "", .type = {.kind = EVT_KIND_TEXT}};
    evt_str wanted = evt_str_of(path);
    /* An exact match with a nested field beats a column whose name differs in case. */
    bool nested = !has_exact_column(self, wanted) && bind_nested(self, out, path, true);
    size_t matches = nested ? 0 : find_column(self, &out->column, wanted);
    if (matches > 1) {
        return EVT_FAIL(self->ctx, EVTOK_INVALID,
                        "'%s' has %zu columns named '%s'; rename all but one", self->file->path,
                        matches, name.name);
    }
    if (!nested && matches == 0 && !bind_nested(self, out, path, false))
        return bind_elsewhere(self, out, name, path);
    if (matches == 1 && self->schema) {
        evt_access access;
        evt_access_column(&access, self->schema, out->column, "");
        out->type = access.type;
    }
    return EVTOK_OK;
}

static bool holds_lists(const binder *self, const evt_input_binding *input) {
    evt_access access;
    if (input->type.kind != EVT_KIND_OTHER) return false;
    return evt_is_list_type(evt_access_schema(&access, self->schema, input->column, input->path));
}

/* `list: true` takes no map, and no list of lists or of structs. */
static bool holds_plain_lists(const binder *self, const evt_input_binding *input) {
    evt_access access;
    if (!holds_lists(self, input)) return false;
    const struct ArrowSchema *lists =
        evt_access_schema(&access, self->schema, input->column, input->path);
    return evt_access_column(&access, lists, 0, "") && access.type.kind != EVT_KIND_OTHER;
}

static evtok_status check_list(const binder *self, evt_input_binding *list, evt_name name) {
    bool text = list->type.kind == EVT_KIND_TEXT && list->column != EVT_IN_PATH;
    if (text && !list->inner.data) list->inner = evt_str_of("");
    if (text || list->type.kind == EVT_KIND_NULL || holds_lists(self, list)) return EVTOK_OK;
    return evt_spec_fail(self->ctx, self->spec, name.line,
                         "column '%s' of '%s' holds no lists, so it cannot be under `explode`",
                         name.name, self->file->path);
}

static evtok_status bind_input(const binder *self, size_t input) {
    const evt_layout *layout = self->file->layout;
    evt_input_binding *out = &self->file->inputs[input];
    evt_name name = layout->inputs[input];
    const evt_exploded *list = evt_list_around(layout, input);
    /* A column such as `items.count` may stand beside the list `items`. */
    if (list && strcmp(list->name.name, name.name) != 0 &&
        has_exact_column(self, evt_str_of(name.name)))
        list = NULL;
    if (list && evt_bind_in_json_list(self->file, input)) return EVTOK_OK;
    const char *path = evt_path_through(self->ctx, self->arena, list, name.name);
    if (!path) return EVTOK_NO_MEMORY;
    EVT_TRY(bind_name(self, out, name, path));
    if (evt_is_list_input(layout, input)) return check_list(self, out, name);
    if (out->type.kind != EVT_KIND_OTHER || is_only_read_as(self->file, out, EVT_AS_LEAVES))
        return EVTOK_OK;
    if (holds_lists(self, out) && is_only_read_as(self->file, out, EVT_AS_VALUES)) return EVTOK_OK;
    if (holds_plain_lists(self, out) && is_only_read_as(self->file, out, EVT_AS_CATEGORY) &&
        evt_may_list_values(layout, name.name)) {
        return evt_spec_fail(self->ctx, self->spec, name.line,
                             "column '%s' of '%s' holds lists; " EVT_LIST_ADVICE, name.name,
                             self->file->path, name.name, name.name);
    }
    if (holds_lists(self, out)) {
        return evt_spec_fail(self->ctx, self->spec, name.line,
                             "column '%s' of '%s' holds lists, which can play no role; add it to "
                             "`explode`, or name an element, as in '%s[0]'",
                             name.name, self->file->path, name.name);
    }
    return evt_spec_fail(self->ctx, self->spec, name.line,
                         "column '%s' of '%s' holds %s, which can play no role; name a part of "
                         "it, as in '%s.field' or '%s[0]', or cast it first",
                         name.name, self->file->path, evt_kind_name(EVT_KIND_OTHER), name.name,
                         name.name);
}

/* Refuse a column from a lookup that would hide one of the file's own. */
static evtok_status check_takes(const binder *self, const evt_lookup *lookup) {
    for (const evt_pair *take = lookup->takes; take < lookup->takes + lookup->n_takes; take++) {
        if (!has_exact_column(self, evt_str_of(take->here.name))) continue;
        return evt_spec_fail(self->ctx, self->spec, take->here.line,
                             "'%s' has a column '%s' of its own; take the lookup's under another "
                             "name, as in `take: {new_name: %s}`",
                             self->file->path, take->here.name, take->there.name);
    }
    return EVTOK_OK;
}

static bool can_serve(evt_kind kind, evt_purpose purpose) {
    if (purpose == EVT_AS_LEAVES || purpose == EVT_AS_VALUES) return true;
    if (purpose == EVT_AS_INDEX) purpose = EVT_AS_NUMBER;
    switch (kind) {
    case EVT_KIND_UUID:
        return purpose != EVT_AS_NUMBER && purpose != EVT_AS_TIME;
    case EVT_KIND_BOOL:
    case EVT_KIND_CLOCK:
        return purpose == EVT_AS_CATEGORY || purpose == EVT_AS_TEXT;
    case EVT_KIND_DATE:
    case EVT_KIND_TIMESTAMP:
        return purpose != EVT_AS_NUMBER;
    case EVT_KIND_DURATION:
        return purpose != EVT_AS_TIME && purpose != EVT_AS_ID;
    default:
        return true;
    }
}

static evtok_status check_use(evt_context *ctx, const evt_file *file, const evt_use *used) {
    static const char *const purposes[] = {
        [EVT_AS_ID] = "an entity's id", [EVT_AS_TIME] = "a time",
        [EVT_AS_NUMBER] = "a number",   [EVT_AS_CATEGORY] = "a category",
        [EVT_AS_TEXT] = "text",         [EVT_AS_INDEX] = "the `seq` of an event"};
    evt_kind kind = evt_term_origin(&used->term, file);
    bool is_key = !file->layout->source->entity.name; /* A lookup matches cells of any type. */
    if (is_key || can_serve(kind, used->purpose)) return EVTOK_OK;
    return EVT_FAIL(
        ctx, EVTOK_USAGE,
        "column '%s' of '%s' holds %s, which cannot be read as %s; give it another role",
        used->column.name, file->path, evt_kind_name(kind), purposes[used->purpose]);
}

static evtok_status check_bindings(const binder *self) {
    const evt_layout *layout = self->file->layout;
    for (size_t i = 0; i < layout->source->n_lookups; i++) {
        if (layout->joins[i].lookup) EVT_TRY(check_takes(self, layout->joins[i].lookup));
    }
    for (size_t i = 0; i < layout->n_uses; i++)
        EVT_TRY(check_use(self->ctx, self->file, &layout->uses[i]));
    return EVTOK_OK;
}

evtok_status evt_bind_columns(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                              const char *const *names, const struct ArrowSchema *schema,
                              evt_arena *arena) {
    const evt_layout *layout = file->layout;
    binder self = {ctx, file, spec, names, schema, arena, NULL};
    file->nested = layout->source->n_lists > 0;
    for (size_t i = 0; i < layout->n_inputs; i++) {
        size_t input = evt_input_to_bind(layout, i);
        EVT_TRY(bind_input(&self, input));
        file->nested |= file->inputs[input].inner.data != NULL;
    }
    return check_bindings(&self);
}

/* ---- JSON ---- */

static evtok_status bind_path(const binder *self, size_t input) {
    evt_input_binding *out = &self->file->inputs[input];
    evt_name name = self->file->layout->inputs[input];
    if (out->seen || out->inner.data) return EVTOK_OK;
    evt_str found = {0};
    evt_buffer names = {0};
    evtok_status status = find_partition(self, &found, &names, name);
    evt_buffer_free(&names);
    EVT_TRY(status);
    /* An optional column gets no default here, since a later record may still have it. */
    out->seen = found.data || (evt_is_run_cell(name.name) && bind_supplied(self, out, name));
    return found.data ? bind_folder(self, out, name, found) : EVTOK_OK;
}

evtok_status evt_bind_paths(evt_context *ctx, evt_file *file, const evtok_spec *spec,
                            const evt_table *known, evt_arena *arena) {
    binder self = {ctx, file, spec, .arena = arena, .paths = known};
    for (size_t i = 0; i < file->layout->n_inputs; i++)
        EVT_TRY(bind_path(&self, i));
    return check_bindings(&self);
}
