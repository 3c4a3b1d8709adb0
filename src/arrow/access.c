#include "arrow/access.h"

#include "text/number.h"
#include "text/subscript.h"

static bool add_step(evt_access *access, evt_access_step step) {
    if (access->n_steps == EVT_MAX_STEPS) return false;
    access->steps[access->n_steps++] = step;
    return true;
}

/* Step through dictionaries and runs, to the schema of the values themselves. NULL if it cannot. */
static const struct ArrowSchema *unwrap(evt_access *access, const struct ArrowSchema *schema) {
    for (;;) {
        bool runs = strcmp(schema->format, "+r") == 0 && schema->n_children == 2;
        if (!runs && !schema->dictionary) return schema;
        evt_access_step step = {.kind = runs ? EVT_STEP_RUNS : EVT_STEP_DICTIONARY,
                                .index_type = evt_type_of(runs ? schema->children[0] : schema)};
        if (!evt_kind_is_integer(step.index_type.kind) || !add_step(access, step)) return NULL;
        schema = runs ? schema->children[1] : schema->dictionary;
    }
}

static evt_str field_name(const struct ArrowSchema *field) {
    return evt_str_of(field->name ? field->name : "");
}

/* The field whose name `rest` starts with. A name can hold dots itself, so the longest one wins.
 * Negative if there is none, or no single one. */
static int32_t find_field(const struct ArrowSchema *schema, evt_str rest, bool exact) {
    int32_t found = -1;
    size_t found_size = 0;
    for (int32_t i = 0; i < schema->n_children; i++) {
        evt_str name = field_name(schema->children[i]), head = {rest.data, name.size};
        if (name.size < found_size || !evt_path_part_ends(rest, name.size)) continue;
        if (!(exact ? evt_str_equal(head, name) : evt_str_equal_folded(head, name))) continue;
        found = name.size > found_size ? i : -1;
        found_size = name.size;
    }
    return found;
}

/* Fill in how a list's or a map's arrays hold its elements. False for any other type. */
static bool describe_list(evt_access_step *step, const struct ArrowSchema *schema) {
    const char *format = schema->format;
    if (format[0] != '+' || schema->n_children != 1) return false;
    step->views = format[1] == 'v';
    const char *letter = format + (step->views ? 2 : 1);
    if (*letter && strchr("lLm", *letter) && letter[1] == '\0') {
        step->index_type.width = *letter == 'L' ? 8 : 4;
        return true;
    }
    int64_t size = 0;
    if (strncmp(letter, "w:", 2) != 0 || !evt_parse_int64(evt_str_of(letter + 2), &size))
        return false;
    step->list_size = (int32_t)size;
    return true;
}

bool evt_is_list_type(const struct ArrowSchema *schema) {
    return describe_list(&(evt_access_step){0}, schema);
}

static bool is_map(const struct ArrowSchema *schema) {
    return strcmp(schema->format, "+m") == 0 && schema->n_children == 1 &&
           schema->children[0]->n_children == 2;
}

static const struct ArrowSchema *enter_child(evt_access *access, const struct ArrowSchema *schema,
                                             int32_t index) {
    if (!add_step(access, (evt_access_step){.kind = EVT_STEP_CHILD, .index = index})) return NULL;
    return unwrap(access, schema->children[index]);
}

/* Take the name of a field off the front of `path`. */
static const struct ArrowSchema *enter_struct(evt_access *access, const struct ArrowSchema *schema,
                                              evt_str *path) {
    if (strcmp(schema->format, "+s") != 0) return NULL;
    int32_t found = find_field(schema, *path, true);
    access->other_case |= found < 0;
    if (found < 0) found = find_field(schema, *path, false);
    if (found < 0) return NULL;
    size_t size = field_name(schema->children[found]).size;
    *path = (evt_str){path->data + size, path->size - size};
    return enter_child(access, schema, found);
}

/* Close the steps to a key, which began after the step `match`. */
static bool end_key(evt_access *access, size_t match, const struct ArrowSchema *key,
                    evt_str value) {
    if (!key) return false;
    evt_access_step step = {EVT_STEP_KEY, (int32_t)(value.data - access->path), evt_type_of(key),
                            .list_size = (int32_t)value.size};
    access->steps[match].index = (int32_t)(access->n_steps - match);
    access->by_key = true;
    return step.index_type.kind != EVT_KIND_OTHER && add_step(access, step);
}

/* Take a key off the front of `path`. Its dots are its own unless the values have fields. */
static const struct ArrowSchema *enter_map(evt_access *access, const struct ArrowSchema *schema,
                                           evt_str *path) {
    const struct ArrowSchema *entry = schema->children[0];
    evt_str key = *path;
    if (entry->children[1]->format[0] == '+') {
        for (key.size = 0; !evt_path_part_ends(*path, key.size);)
            key.size++;
    }
    *path = (evt_str){path->data + key.size, path->size - key.size};
    evt_access_step step = {.kind = EVT_STEP_MATCH};
    size_t match = access->n_steps;
    if (!describe_list(&step, schema) || !add_step(access, step)) return NULL;
    if (!end_key(access, match, enter_child(access, entry, 0), key)) return NULL;
    return enter_child(access, entry, 1);
}

static const struct ArrowSchema *walk(evt_access *access, const struct ArrowSchema *schema,
                                      evt_str *path);

static const struct ArrowSchema *enter_list(evt_access *access, const struct ArrowSchema *schema,
                                            const evt_subscript *wanted) {
    evt_access_step step = {EVT_STEP_ELEMENT, .index = (int32_t)wanted->index};
    if (wanted->kind == EVT_BY_KEY) step.kind = EVT_STEP_MATCH;
    if (wanted->kind == EVT_BY_EACH)
        step = (evt_access_step){EVT_STEP_EACH, .index = (int32_t)access->n_each++};
    size_t match = access->n_steps;
    if (wanted->index > INT32_MAX || access->n_each > EVT_MAX_EACH_STEPS ||
        !describe_list(&step, schema) || !add_step(access, step))
        return NULL;
    if (wanted->kind == EVT_BY_KEY) {
        evt_str field = wanted->field;
        const struct ArrowSchema *key = unwrap(access, schema->children[0]);
        bool typed = key && evt_type_of(key).kind != EVT_KIND_NULL;
        if (typed && field.data[0] != '[') key = enter_struct(access, key, &field);
        key = walk(access, key, &field);
        if (field.size > 0 || !end_key(access, match, key, wanted->value)) return NULL;
    }
    return unwrap(access, schema->children[0]);
}

/* Take steps off `path` until it is empty, or has reached a column of strings. A list that is empty
 * in every row has elements of the type null, so in that type every path is just missing. */
static const struct ArrowSchema *walk(evt_access *access, const struct ArrowSchema *schema,
                                      evt_str *path) {
    while (schema && path->size > 0) {
        evt_kind kind = evt_type_of(schema).kind;
        evt_subscript subscript;
        if (kind == EVT_KIND_NULL) path->size = 0;
        if (kind == EVT_KIND_NULL || kind == EVT_KIND_TEXT) break;
        if (path->data[0] == '.') {
            *path = (evt_str){path->data + 1, path->size - 1};
            schema = is_map(schema) ? enter_map(access, schema, path)
                                    : enter_struct(access, schema, path);
        } else {
            schema = evt_take_subscript(&subscript, path) ? enter_list(access, schema, &subscript)
                                                          : NULL;
        }
    }
    return schema;
}

const struct ArrowSchema *evt_access_schema(evt_access *out, const struct ArrowSchema *schema,
                                            int32_t column, const char *path) {
    evt_str rest = evt_str_of(path);
    *out = (evt_access){.path = path};
    schema = walk(out, enter_child(out, schema, column), &rest);
    if (schema) out->type = evt_type_of(schema);
    if (schema && rest.size > 0) out->beyond = rest.data;
    out->schema = schema;
    return schema;
}

bool evt_access_column(evt_access *out, const struct ArrowSchema *schema, int32_t column,
                       const char *path) {
    return evt_access_schema(out, schema, column, path) != NULL;
}

bool evt_access_is_coded(const evt_access *access) {
    return access->steps[access->n_steps - 1].kind == EVT_STEP_DICTIONARY;
}

/* Positions in an array become positions in its buffers. */
static void enter(const struct ArrowArray *array, int64_t *positions, size_t count) {
    int64_t offset = array->offset;
    if (offset != 0) {
        for (size_t i = 0; i < count; i++)
            positions[i] += positions[i] == EVT_NOWHERE ? 0 : offset;
    }
    if (array->null_count == 0 || array->n_buffers == 0 || !array->buffers[0]) return;
    const void *validity = array->buffers[0];
    for (size_t i = 0; i < count; i++) {
        if (positions[i] == EVT_NOWHERE) continue;
        if (!evt_read_bit(validity, positions[i])) positions[i] = EVT_NOWHERE;
    }
}

/* Indices come from the file, and a reader need not have checked them. */
static const struct ArrowArray *look_up(const struct ArrowArray *array, evt_type type,
                                        int64_t *positions, size_t count) {
    if (!array->dictionary) return NULL;
    const void *indices = array->buffers[1];
    uint64_t length = (uint64_t)array->dictionary->length;
    bool damaged = false;
    for (size_t i = 0; i < count; i++) {
        if (positions[i] == EVT_NOWHERE) continue;
        positions[i] = evt_read_int(indices, positions[i], type.width, type.kind == EVT_KIND_INT);
        damaged |= (uint64_t)positions[i] >= length;
    }
    return damaged ? NULL : array->dictionary;
}

static const struct ArrowArray *child_of(const struct ArrowArray *array, int32_t index) {
    if (index >= array->n_children) return NULL;
    const struct ArrowArray *child = array->children[index];
    return child->length < array->offset + array->length ? NULL : child;
}

/* The size of the list at a position, and where its elements start. */
static int64_t list_extent(const struct ArrowArray *array, const evt_access_step *step, int64_t at,
                           int64_t *start) {
    int width = step->index_type.width;
    *start = width > 0 ? evt_read_int(array->buffers[1], at, width, true) : at * step->list_size;
    if (width == 0) return step->list_size;
    return step->views ? evt_read_int(array->buffers[2], at, width, true)
                       : evt_read_int(array->buffers[1], at + 1, width, true) - *start;
}

/* `elements` is NULL if the step itself names the element. */
static const struct ArrowArray *pick_element(const struct ArrowArray *array,
                                             const evt_access_step *step, int64_t *positions,
                                             size_t count, const uint32_t *elements) {
    if (array->n_children != 1) return NULL;
    for (size_t i = 0; i < count; i++) {
        int64_t at = positions[i];
        if (at == EVT_NOWHERE) continue;
        int64_t index = elements ? (int64_t)elements[i * EVT_MAX_EACH_STEPS] : step->index;
        int64_t start, size = list_extent(array, step, at, &start);
        if (index < size && (start < 0 || start >= array->children[0]->length - index)) return NULL;
        positions[i] = index < size ? start + index : EVT_NOWHERE;
    }
    return array->children[0];
}

static const struct ArrowArray *find_runs(const struct ArrowArray *array, int width,
                                          int64_t *positions, size_t count) {
    if (array->n_children != 2) return NULL;
    const struct ArrowArray *ends = array->children[0];
    for (size_t i = 0; i < count; i++) {
        if (positions[i] == EVT_NOWHERE) continue;
        int64_t low = 0, high = ends->length;
        while (low < high) {
            int64_t middle = (low + high) / 2;
            if (evt_read_int(ends->buffers[1], ends->offset + middle, width, true) <=
                positions[i]) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        if (low >= array->children[1]->length) return NULL;
        positions[i] = low;
    }
    return array->children[1];
}

static const struct ArrowArray *take_steps(const evt_access *access, const evt_access_step *step,
                                           const evt_access_step *end,
                                           const struct ArrowArray *array, int64_t *positions,
                                           size_t count, const uint32_t *elements);

static bool is_wanted(const evt_vector *keys, size_t i, evt_str wanted) {
    char room[EVT_DECIMAL_SIZE];
    if (!keys->present[i]) return false;
    bool text = keys->type.kind == EVT_KIND_TEXT;
    return evt_str_equal(text ? keys->texts[i] : evt_vector_spell_cell(room, keys, i), wanted);
}

/* Each round tries the next element of all the lists that have had no match yet. */
static const struct ArrowArray *match_elements(const evt_access *access,
                                               const evt_access_step *step,
                                               const struct ArrowArray *array, int64_t *positions,
                                               size_t count) {
    const evt_access_step *key = step + step->index;
    evt_str wanted = {access->path + key->index, (size_t)key->list_size};
    if (array->n_children != 1 || count > EVT_VECTOR) return NULL;
    const struct ArrowArray *child = array->children[0];
    int64_t ends[EVT_VECTOR], tried[EVT_VECTOR];
    uint16_t open[EVT_VECTOR];
    size_t n_open = 0;
    for (size_t i = 0; i < count; i++) {
        if (positions[i] == EVT_NOWHERE) continue;
        int64_t start, size = list_extent(array, step, positions[i], &start);
        positions[i] = size > 0 ? start : EVT_NOWHERE;
        if (size <= 0) continue;
        if (start < 0 || size > child->length - start) return NULL;
        ends[i] = start + size;
        open[n_open++] = (uint16_t)i;
    }
    for (evt_vector keys; n_open > 0;) {
        for (size_t i = 0; i < n_open; i++)
            tried[i] = positions[open[i]];
        enter(child, tried, n_open);
        const struct ArrowArray *flat =
            take_steps(access, step + 1, key, child, tried, n_open, NULL);
        if (!flat) return NULL;
        evt_vector_gather(&keys, key->index_type, flat, tried, n_open);
        size_t n_tried = n_open;
        n_open = 0;
        for (size_t i = 0; i < n_tried; i++) {
            uint16_t row = open[i];
            if (is_wanted(&keys, i, wanted)) continue;
            if (++positions[row] < ends[row]) {
                open[n_open++] = row;
            } else {
                positions[row] = EVT_NOWHERE;
            }
        }
    }
    return child;
}

static const struct ArrowArray *take_step(const evt_access *access, const evt_access_step *step,
                                          const struct ArrowArray *array, int64_t *positions,
                                          size_t count, const uint32_t *elements) {
    switch (step->kind) {
    case EVT_STEP_CHILD:
        return child_of(array, step->index);
    case EVT_STEP_ELEMENT:
        return pick_element(array, step, positions, count, NULL);
    case EVT_STEP_EACH:
        return elements ? pick_element(array, step, positions, count, elements + step->index)
                        : NULL;
    case EVT_STEP_MATCH:
        return match_elements(access, step, array, positions, count);
    case EVT_STEP_DICTIONARY:
        return look_up(array, step->index_type, positions, count);
    default:
        return find_runs(array, step->index_type.width, positions, count);
    }
}

static const struct ArrowArray *take_steps(const evt_access *access, const evt_access_step *step,
                                           const evt_access_step *end,
                                           const struct ArrowArray *array, int64_t *positions,
                                           size_t count, const uint32_t *elements) {
    for (; step < end; step += step->kind == EVT_STEP_MATCH ? step->index + 1 : 1) {
        array = take_step(access, step, array, positions, count, elements);
        if (!array) return NULL;
        enter(array, positions, count);
    }
    return array;
}

const struct ArrowArray *evt_access_follow_each(const evt_access *access,
                                                const struct ArrowArray *batch, int64_t *positions,
                                                size_t count, const uint32_t *elements) {
    enter(batch, positions, count);
    return take_steps(access, access->steps, access->steps + access->n_steps, batch, positions,
                      count, elements);
}

const struct ArrowArray *evt_access_follow(const evt_access *access, const struct ArrowArray *batch,
                                           int64_t *positions, size_t count) {
    return evt_access_follow_each(access, batch, positions, count, NULL);
}

int64_t evt_list_size(evt_nested_cell cell) {
    evt_access_step step = {0};
    if (!describe_list(&step, cell.schema)) return -1;
    int64_t start, size = list_extent(cell.array, &step, cell.position, &start);
    return size > 0 ? size : 0;
}

int64_t evt_nested_count(evt_nested_cell cell) {
    if (evt_nested_is_struct(cell)) return cell.schema->n_children;
    return is_map(cell.schema) ? -1 : evt_list_size(cell);
}

evt_nested_cell evt_nested_part(evt_nested_cell cell, int64_t index) {
    evt_access access; /* Not zeroed: this is called for every leaf, and uses only the steps. */
    access.n_steps = access.n_each = 0;
    cell.schema =
        evt_nested_is_struct(cell)
            ? enter_child(&access, cell.schema, (int32_t)index)
            : enter_list(&access, cell.schema, &(evt_subscript){EVT_BY_INDEX, .index = index});
    cell.array = cell.schema ? take_steps(&access, access.steps, access.steps + access.n_steps,
                                          cell.array, &cell.position, 1, NULL)
                             : NULL;
    return cell;
}

bool evt_access_copy(evt_vector *out, const evt_access *access, const struct ArrowArray *batch,
                     int64_t start, size_t count) {
    evt_kind kind = access->type.kind;
    bool plain = kind == EVT_KIND_INT || kind == EVT_KIND_FLOAT || kind == EVT_KIND_TIMESTAMP;
    if (!plain || access->type.width != 8 || access->n_steps != 1 || count == 0) return false;
    const struct ArrowArray *array = child_of(batch, access->steps[0].index);
    if (!array || batch->null_count != 0 || array->null_count != 0) return false;

    const int64_t *values =
        (const int64_t *)array->buffers[1] + array->offset + batch->offset + start;
    out->type = access->type;
    out->count = count;
    memset(out->present, true, count * sizeof *out->present);
    memcpy(kind == EVT_KIND_FLOAT ? (void *)out->floats : out->ints, values,
           count * sizeof *values);
    return true;
}
