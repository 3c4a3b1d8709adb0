/* Checking that a spec is compatible with the one that a tokenizer was fitted with. */
#include "spec/keys.h"

#include "base/table.h"

static evtok_status compare_option(evt_text *asked, evt_text *fitted, const evtok_spec *spec,
                                   const evtok_spec *kept, const evt_option *option) {
    const evt_node *given = evt_given(evt_given(spec->root, "tokenizer"), option->name);
    if (!given) return EVTOK_OK;
    /* Written as if inside a container, so that no newline follows. */
    evt_write_option(&(evt_json){asked, .depth = 1, .inline_depth = 1}, spec, option);
    evt_write_option(&(evt_json){fitted, .depth = 1, .inline_depth = 1}, kept, option);
    EVT_TRY(asked->status);
    EVT_TRY(fitted->status);
    evt_str ours = evt_text_str(asked), theirs = evt_text_str(fitted);
    if (evt_str_equal(ours, theirs)) return EVTOK_OK;
    return evt_spec_fail(asked->ctx, spec, given->line,
                         "'%s' is %.*s, but the tokenizer was fitted with %.*s; leave the option "
                         "out, or fit a new tokenizer",
                         option->name, evt_str_shown(ours), ours.data, evt_str_shown(theirs),
                         theirs.data);
}

static evtok_status check_option(evt_context *ctx, const evtok_spec *spec, const evtok_spec *kept,
                                 const evt_option *option) {
    evt_text asked = {.ctx = ctx}, fitted = {.ctx = ctx};
    evtok_status status = compare_option(&asked, &fitted, spec, kept, option);
    evt_text_free(&asked);
    evt_text_free(&fitted);
    return status;
}

/* Add the declared columns, in order. */
static evtok_status add_columns(evt_context *ctx, evt_table *columns, const evt_source *source) {
    for (size_t i = 0; i < source->n_declared; i++) {
        uint32_t index = 0;
        EVT_TRY(evt_table_add(ctx, columns, evt_str_of(source->declared[i].column.name), &index));
    }
    return EVTOK_OK;
}

/* The delimiter is a matter of how the table is stored, and may differ. */
static evtok_status check_several(evt_context *ctx, const evtok_spec *spec,
                                  const evt_declared *found, const evt_declared *wanted) {
    if (found->several == wanted->several) return EVTOK_OK;
    return evt_spec_fail(ctx, spec, found->column.line,
                         "the tokenizer was fitted with %s in each cell of '%s'; declare it %s "
                         "`split` or `list`, or fit a new tokenizer",
                         wanted->several ? "several values" : "one value", wanted->column.name,
                         wanted->several ? "with" : "without");
}

/* Stored rows need the declaration of a milestone, or of several values, so those are never
 * dropped. */
static evtok_status check_none_missing(evt_context *ctx, const evtok_spec *spec, evt_table *columns,
                                       const evt_source *source, const evt_source *fitted,
                                       bool may_drop) {
    EVT_TRY(add_columns(ctx, columns, source));
    for (size_t i = 0; i < fitted->n_declared; i++) {
        const evt_declared *wanted = &fitted->declared[i];
        uint32_t index = evt_table_find(columns, evt_str_of(wanted->column.name));
        const evt_declared *found = index == EVT_ABSENT ? NULL : &source->declared[index];
        if (!found && may_drop && wanted->role != EVT_MILESTONE && !wanted->several) continue;
        if (found && found->role == wanted->role && !found->by.name == !wanted->by.name) {
            EVT_TRY(check_several(ctx, spec, found, wanted));
            continue;
        }
        const char *by = found && found->by.name ? ", with no 'by'," : "";
        return evt_spec_fail(ctx, spec, found ? found->column.line : source->node->line,
                             "the tokenizer was fitted with the column '%s' under '%s'%s in the "
                             "source '%s'; declare it so, or fit a new tokenizer",
                             wanted->column.name, evt_role_key(wanted->role),
                             wanted->by.name ? ", with a 'by'," : by, source->name);
    }
    return EVTOK_OK;
}

static evtok_status check_none_extra(evt_context *ctx, const evtok_spec *spec, evt_table *columns,
                                     const evt_source *source, const evt_source *fitted) {
    EVT_TRY(add_columns(ctx, columns, fitted));
    for (size_t i = 0; i < source->n_declared; i++) {
        evt_name column = source->declared[i].column;
        if (evt_table_find(columns, evt_str_of(column.name)) != EVT_ABSENT) continue;
        return evt_spec_fail(ctx, spec, column.line,
                             "the tokenizer was fitted without the column '%s' in the source '%s'; "
                             "leave it out, or extend the tokenizer with `fit --extend`",
                             column.name, source->name);
    }
    return EVTOK_OK;
}

static evtok_status refuse_source(evt_context *ctx, const evtok_spec *spec, const evtok_spec *kept,
                                  const evt_source *source) {
    evt_text text = {.ctx = ctx};
    for (size_t i = 0; i < kept->n_sources; i++) {
        evt_text_printf(&text, "%s'%s'", i > 0 ? ", " : "", kept->sources[i].name);
    }
    char *names = NULL;
    EVT_TRY(evt_text_finish(&text, EVTOK_OK, &names));
    evtok_status status = evt_spec_fail(
        ctx, spec, source->node->line,
        "the tokenizer has no source '%s'; set 'name' to one that it has: %s", source->name, names);
    evt_free(names);
    return status;
}

static evtok_status check_source(evt_context *ctx, const evtok_spec *spec, const evtok_spec *kept,
                                 const evt_source *source, bool growing) {
    const evt_source *fitted = evt_spec_source(kept, source->name);
    if (!fitted) return refuse_source(ctx, spec, kept, source);
    if (fitted->profile != source->profile) {
        return evt_spec_fail(ctx, spec, source->node->line,
                             "the tokenizer was fitted with '%s' as %s", source->name,
                             fitted->profile ? "a profile" : "an event source");
    }
    evt_table columns = {0};
    evtok_status status =
        growing ? EVTOK_OK : check_none_extra(ctx, spec, &columns, source, fitted);
    evt_table_clear(&columns);
    if (status == EVTOK_OK)
        status = check_none_missing(ctx, spec, &columns, source, fitted, growing);
    evt_table_free(&columns);
    return status;
}

evtok_status evt_spec_check_options(evt_context *ctx, const evtok_spec *spec,
                                    const evtok_spec *kept) {
    if (strcmp(spec->scheme->name, kept->scheme->name) != 0) {
        const evt_node *given = evt_given(spec->root, "scheme");
        return evt_spec_fail(ctx, spec, given ? given->line : 0,
                             "the scheme is '%s', but the tokenizer's is '%s'", spec->scheme->name,
                             kept->scheme->name);
    }
    const evt_node *normalize = evt_given(spec->root, "normalize");
    if (normalize && spec->normalize != kept->normalize) {
        return evt_spec_fail(ctx, spec, normalize->line,
                             "the tokenizer was fitted with `normalize: %s`; leave the key out, or "
                             "fit a new tokenizer",
                             kept->normalize ? "true" : "false");
    }
    for (size_t i = 0; i < spec->scheme->n_options; i++) {
        EVT_TRY(check_option(ctx, spec, kept, &spec->scheme->options[i]));
    }
    return EVTOK_OK;
}

evtok_status evt_spec_check_compatible(evt_context *ctx, const evtok_spec *spec,
                                       const evtok_spec *kept) {
    EVT_TRY(evt_spec_check_options(ctx, spec, kept));
    for (size_t i = 0; i < spec->n_sources; i++) {
        EVT_TRY(check_source(ctx, spec, kept, &spec->sources[i], false));
    }
    return EVTOK_OK;
}

static bool has_same_columns(const evt_source *a, const evt_source *b) {
    if (a->n_declared != b->n_declared) return false;
    for (size_t i = 0; i < a->n_declared; i++) {
        size_t j = 0;
        while (j < b->n_declared &&
               strcmp(a->declared[i].column.name, b->declared[j].column.name) != 0)
            j++;
        if (j == b->n_declared) return false;
    }
    return true;
}

/* A source is named after its file by default, so july.csv would pass for a new one beside
 * june.csv, and a model would be given a source that it has never seen. */
static evtok_status check_new_source(evt_context *ctx, const evtok_spec *spec,
                                     const evtok_spec *kept, const evt_source *source) {
    for (const evt_source *old = kept->sources; old < kept->sources + kept->n_sources; old++) {
        if (old->profile != source->profile) continue;
        if (source->profile) {
            return evt_spec_fail(ctx, spec, source->node->line,
                                 "the tokenizer's profile is called '%s', and there can be only "
                                 "one; set `name: %s`",
                                 old->name, old->name);
        }
        if (evt_spec_source(spec, old->name) || !has_same_columns(old, source)) continue;
        return evt_spec_fail(ctx, spec, source->node->line,
                             "the source '%s' has the columns of the tokenizer's '%s'; if they are "
                             "one, set `name: %s`, and otherwise list both",
                             source->name, old->name, old->name);
    }
    return EVTOK_OK;
}

evtok_status evt_spec_check_growth(evt_context *ctx, const evtok_spec *spec,
                                   const evtok_spec *kept) {
    size_t n_sources = kept->n_sources;
    for (const evt_source *at = spec->sources; at < spec->sources + spec->n_sources; at++) {
        bool is_new = !evt_spec_source(kept, at->name);
        n_sources += is_new;
        EVT_TRY(is_new ? check_new_source(ctx, spec, kept, at)
                       : check_source(ctx, spec, kept, at, true));
    }
    if (n_sources <= EVT_MAX_SOURCES) return EVTOK_OK;
    return evt_spec_fail(ctx, spec, 0, "the tokenizer would have %zu sources, and can have %d",
                         n_sources, EVT_MAX_SOURCES);
}
