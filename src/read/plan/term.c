#include "read/plan/term.h"

/* Derived columns can refer to each other, so the tree can double in size with each line. */
#define MAX_TERMS 1000000

static evtok_status resolve_name(evt_context *ctx, evt_term *out, evt_resolver *self, evt_name name,
                                 size_t depth);

static evtok_status resolve_input(evt_context *ctx, evt_term *out, evt_resolver *self,
                                  evt_name name) {
    const evt_name *inputs = self->inputs.data;
    size_t count = EVT_N_ITEMS(self->inputs), index = 0;
    while (index < count && strcmp(inputs[index].name, name.name) != 0)
        index++;
    *out = (evt_term){EVT_TERM_INPUT, .index = index};
    return index < count ? EVTOK_OK : EVT_APPEND(ctx, self->inputs, name);
}

static bool find_taken(evt_term *out, const evt_resolver *self, const char *name) {
    for (size_t i = 0; i < self->source->n_lookups; i++) {
        const evt_lookup *lookup = &self->source->lookups[i];
        for (size_t take = 0; (self->lookups >> i & 1) && take < lookup->n_takes; take++) {
            if (strcmp(lookup->takes[take].here.name, name) != 0) continue;
            *out = (evt_term){EVT_TERM_TAKEN, .index = i, .take = take};
            return true;
        }
    }
    return false;
}

/* Within its own definition, a new column's name means the column that it replaces. */
static const evt_derived *find_derived(const evt_resolver *self, const char *name) {
    if (self->n_open > 0 && strcmp(self->open[self->n_open - 1]->name.name, name) == 0) return NULL;
    for (size_t i = 0; i < self->source->n_derived; i++) {
        if (strcmp(self->source->derived[i].name.name, name) == 0) return &self->source->derived[i];
    }
    return NULL;
}

static bool names_path(const evt_expression *expression) {
    for (size_t i = 0; i < expression->n_parts; i++) {
        if (names_path(&expression->parts[i])) return true;
    }
    return expression->kind == EVT_PATH_PART;
}

static evtok_status resolve_expression(evt_context *ctx, evt_term *out, evt_resolver *self,
                                       const evt_expression *expression, size_t depth) {
    if (depth >= EVT_MAX_TERM_DEPTH || ++self->n_terms > MAX_TERMS) {
        return evt_spec_fail(ctx, self->spec, expression->name.line,
                             "'columns' is nested more than %d deep, or is too large; prepare the "
                             "table with SQL or Polars instead",
                             EVT_MAX_TERM_DEPTH - 1);
    }
    if (expression->kind == EVT_COLUMN)
        return resolve_name(ctx, out, self, expression->name, depth);
    if (expression->kind == EVT_CONSTANT) {
        *out = (evt_term){EVT_TERM_CONSTANT, .constant = evt_str_of(expression->name.name)};
        return EVTOK_OK;
    }
    if (expression->kind == EVT_PATH_PART) {
        *out = (evt_term){EVT_TERM_PATH_PART, .path_part = expression->path_part};
        return EVTOK_OK;
    }
    evt_term *parts = evt_arena_alloc(ctx, self->arena, expression->n_parts, sizeof *parts);
    if (!parts) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < expression->n_parts; i++)
        EVT_TRY(resolve_expression(ctx, &parts[i], self, &expression->parts[i], depth + 1));
    *out = (evt_term){expression->kind == EVT_CONCAT ? EVT_TERM_CONCAT : EVT_TERM_FIRST_OF,
                      .parts = parts, .n_parts = expression->n_parts};
    return EVTOK_OK;
}

static evtok_status resolve_name(evt_context *ctx, evt_term *out, evt_resolver *self, evt_name name,
                                 size_t depth) {
    const evt_derived *derived = find_derived(self, name.name);
    if (!derived)
        return find_taken(out, self, name.name) ? EVTOK_OK : resolve_input(ctx, out, self, name);
    /* A table in memory has no path, so it must have such a column itself. */
    if (self->in_memory && names_path(&derived->expression))
        return resolve_input(ctx, out, self, name);
    for (size_t i = 0; i < self->n_open; i++) {
        if (self->open[i] != derived) continue;
        return evt_spec_fail(ctx, self->spec, name.line,
                             "the new columns '%s' and '%s' are made from each other; give one of "
                             "them a name that no column has yet",
                             name.name, self->open[self->n_open - 1]->name.name);
    }
    self->open[self->n_open++] = derived;
    evtok_status status = resolve_expression(ctx, out, self, &derived->expression, depth + 1);
    self->n_open--;
    return status;
}

evtok_status evt_resolve(evt_context *ctx, evt_term *out, evt_resolver *resolver, evt_name name) {
    return resolve_name(ctx, out, resolver, name, 0);
}
