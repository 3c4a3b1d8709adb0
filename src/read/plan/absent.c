#include "read/plan/absent.h"

#include "spec/nearest.h"

#define LISTED_COLUMNS 12

static void advise(evt_text *text, evt_str wrong, const char *const *names, size_t count,
                   const char *what) {
    const char *nearest = evt_nearest_name(wrong, names, count);
    if (nearest) {
        evt_text_printf(text, "did you mean '%s'?", nearest);
        return;
    }
    evt_text_printf(text, "%s are ", what);
    for (size_t i = 0; i < evt_min(count, LISTED_COLUMNS); i++) {
        evt_str name = evt_str_of(names[i]);
        evt_text_printf(text, "%s'%.*s'", i > 0 ? ", " : "", evt_str_shown(name), name.data);
    }
    if (count > LISTED_COLUMNS) evt_text_printf(text, " and %zu more", count - LISTED_COLUMNS);
}

static bool is_typo_for(const char *wrong, const char *name) {
    return strcmp(wrong, name) != 0 && evt_nearest_name(evt_str_of(wrong), &name, 1);
}

/* A name close to `wrong` among the columns that `columns` and lookups add; or NULL. */
static const char *nearest_made_name(const evt_source *source, const char *wrong) {
    for (size_t i = 0; i < source->n_derived; i++) {
        if (is_typo_for(wrong, source->derived[i].name.name)) return source->derived[i].name.name;
    }
    for (size_t i = 0; i < source->n_lookups; i++) {
        const evt_lookup *lookup = &source->lookups[i];
        for (const evt_pair *take = lookup->takes; take < lookup->takes + lookup->n_takes; take++) {
            if (is_typo_for(wrong, take->here.name)) return take->here.name;
        }
    }
    return NULL;
}

static bool is_punctuation(const char *name) {
    return name[strspn(name, " -_/:.,;|+#")] == '\0';
}

static void advise_on_absent(evt_text *advice, const evt_layout *layout, const char *wrong,
                             const char *const *names, size_t count, const char *what) {
    const evt_source *table = evt_absent_lookup(layout, wrong);
    const char *made = nearest_made_name(layout->source, wrong);
    if (evt_nearest_name(evt_str_of(wrong), names, count)) made = NULL;
    if (table) {
        evt_text_printf(advice, "add it, or give the table of the lookup '%s' too", table->name);
    } else if (made) {
        evt_text_printf(advice, "did you mean '%s'?", made);
    } else if (is_punctuation(wrong)) {
        evt_text_printf(advice, "for the text itself, write {const: \"%s\"}", wrong);
    } else {
        advise(advice, evt_str_of(wrong), names, count, what);
    }
}

/* Fail with `words`, and free them. */
static evtok_status refuse_with(evt_text *words, const evtok_spec *spec, evt_name name) {
    evt_str text = evt_text_str(words);
    evtok_status status = words->status;
    if (status == EVTOK_OK)
        status = evt_spec_fail(words->ctx, spec, name.line, "%.*s", (int)text.size, text.data);
    evt_text_free(words);
    return status;
}

evtok_status evt_refuse_column(evt_context *ctx, const evt_file *file, const evtok_spec *spec,
                               evt_name column, const char *const *names, size_t count,
                               const char *what) {
    evt_text words = {.ctx = ctx};
    evt_text_printf(&words, "'%s' has no column '%s'; ", file->path, column.name);
    const char *nearest = evt_nearest_name(evt_str_of(column.name), names, count);
    if (spec->of_request && nearest && !evt_absent_lookup(file->layout, column.name)) {
        evt_text_printf(&words, "add it, or rename '%s' if that is the one", nearest);
    } else {
        advise_on_absent(&words, file->layout, column.name, names, count, what);
    }
    return refuse_with(&words, spec, column);
}

evtok_status evt_refuse_unseen(evt_context *ctx, const evt_file *file, const evtok_spec *spec,
                               size_t input) {
    evt_name name = file->layout->inputs[input];
    const evt_input_binding *bound = &file->inputs[input];
    int head = (int)(strlen(name.name) - bound->inner.size);
    if (bound->met_no_json) {
        return evt_spec_fail(
            ctx, spec, name.line,
            "'%s' has no column '%s', nor is that in any JSON in its column '%.*s'", file->path,
            name.name, head, name.name);
    }
    return evt_spec_fail(ctx, spec, name.line,
                         "no row of '%s' has '%s'; check how the cells spell its keys", file->path,
                         name.name);
}

/* The first path that ends in `wrong`, in case the user left out its parents; or NULL. */
static const char *find_longer_path(const char *wrong, const char *const *names, size_t count) {
    size_t size = strlen(wrong);
    for (size_t i = 0; i < count; i++) {
        size_t whole = strlen(names[i]);
        if (whole <= size || names[i][whole - size - 1] != '.') continue;
        if (strcmp(names[i] + whole - size, wrong) == 0) return names[i];
    }
    return NULL;
}

evtok_status evt_refuse_path(evt_context *ctx, const evt_file *files, size_t n_files,
                             const evtok_spec *spec, evt_name path, const char *const *names,
                             size_t count) {
    /* `names` are of whole records, while the search was of the rows that `explode` makes. */
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names[i], path.name) != 0) continue;
        return evt_spec_fail(ctx, spec, path.line,
                             "'%s' has '%s' only in records that give no row, as the list to "
                             "explode is empty; take it out of the source",
                             files->path, path.name);
    }
    evt_text words = {.ctx = ctx};
    evt_text_printf(&words, "no record of '%s'%s has '%s'; ", files->path,
                    n_files > 1 ? " or the files beside it" : "", path.name);
    const char *longer = find_longer_path(path.name, names, count);
    if (longer) {
        evt_text_printf(&words, "did you mean '%s'?", longer);
        const char *bracket = strchr(longer, '[');
        if (bracket) {
            evt_text_printf(&words,
                            " For a row from each element of that list, set `explode: %.*s`, "
                            "and leave out the brackets",
                            (int)(bracket - longer), longer);
        }
    } else if (count == 0) {
        evt_text_printf(&words, "they have no keys");
    } else {
        advise_on_absent(&words, files->layout, path.name, names, count, "their paths");
    }
    return refuse_with(&words, spec, path);
}
