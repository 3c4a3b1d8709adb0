/* The public call, which runs the steps of a draft. */
#include "tools/init/draft.h"

#include "pipeline/build.h"
#include "scheme/scheme.h"
#include "spec/parse.h"
#include "spec/tree.h"
#include "store/decoder.h"
#include "store/own_files.h"

/* The samples of all tables share this much, and take up to three times it in memory. */
#define SAMPLE_BYTES (96 * EVT_MIB)

/* Leave out a malformed table if it is one stray file in a folder, such as a README. */
static evtok_status omit_if_stray(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                  evtok_status status) {
    size_t count;
    const evt_draft_file *files = evt_draft_files(table, &count);
    if (status != EVTOK_INVALID || count > 1 || draft->argument_files[files->argument] == 1)
        return status;
    table->omitted = evt_arena_copy(ctx, &draft->arena, evt_str_of(ctx->error.message));
    return table->omitted ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static int64_t bytes_of(const evt_draft_table *table) {
    int64_t bytes = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(table->files); i++)
        bytes += table->files.data[i].info.size;
    return bytes;
}

static evtok_status read_table(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                               size_t budget) {
    if (table->json && !table->columns) EVT_TRY(evt_draft_make_json_columns(ctx, draft, table));
    if (table->n_columns < 2 && (table->n_columns == 0 || !strchr(table->columns->name, '['))) {
        table->omitted = "it has fewer than two columns that can be read";
        return EVTOK_OK;
    }
    evtok_status status = EVTOK_OK;
    bool changed = true;
    for (int round = 0; status == EVTOK_OK && changed; round++) {
        status = evt_draft_sample(ctx, draft, table, budget);
        if (status == EVTOK_OK) status = evt_draft_measure(ctx, draft, table);
        if (status == EVTOK_OK) status = evt_draft_unfold(ctx, draft, table, round, &changed);
    }
    if (status != EVTOK_OK) return omit_if_stray(ctx, draft, table, status);
    if (table->rows == 0) table->omitted = "it has no rows";
    if (table->malformed > table->rows)
        table->omitted =
            table->json ? "most lines are not JSON objects" : "most rows do not fit its header";
    return EVTOK_OK;
}

/* The smallest table is read first, so that the larger ones get the room that it leaves. */
static evtok_status read_tables(evt_context *ctx, evt_draft *draft) {
    size_t room = evt_min(SAMPLE_BYTES, evt_memory_cap(ctx) / 8);
    for (;;) {
        evt_draft_table *next = NULL;
        size_t left = 0;
        EVT_EACH_TABLE (table, draft) {
            bool unread = table->rows == 0 && !table->omitted;
            left += unread;
            if (unread && (!next || bytes_of(table) < bytes_of(next))) next = table;
        }
        if (!next) break;
        EVT_TRY(read_table(ctx, draft, next, room / left));
        room -= evt_min(room, evt_draft_sample_size(next));
        EVT_TRY(evt_buffer_append(ctx, &draft->table_list.bytes, draft->siblings.data,
                                  draft->siblings.bytes.size));
        draft->siblings.bytes.size = 0;
    }
    size_t rows = 0;
    EVT_EACH_TABLE (table, draft) {
        rows = evt_max(rows, (size_t)table->rows);
    }
    draft->scratch[0] = evt_arena_alloc(ctx, &draft->arena, rows, sizeof(int64_t));
    draft->scratch[1] = evt_arena_alloc(ctx, &draft->arena, rows, sizeof(int64_t));
    draft->ranked = evt_arena_alloc(ctx, &draft->arena, rows, sizeof(evt_ranked));
    return draft->scratch[0] && draft->scratch[1] && draft->ranked ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status need_source(evt_context *ctx, const evt_draft *draft) {
    size_t count;
    const evt_draft_table *tables = evt_draft_tables(draft, &count), *best = tables;
    for (size_t i = 0; i < count; i++) {
        if (!tables[i].omitted) return EVTOK_OK;
        if (tables[i].entity && !best->entity) best = &tables[i];
    }
    if (count > 0) {
        const evt_draft_file *file = best->files.data;
        return EVT_FAIL(ctx, EVTOK_INVALID, "cannot draft a spec from '%s': %s", file->info.path,
                        best->omitted);
    }
    if (draft->skipped.size > 0)
        return EVT_FAIL(ctx, EVTOK_INVALID, "%s", *(const char *const *)draft->skipped.data);
    return EVT_FAIL(ctx, EVTOK_INVALID, "cannot draft a spec from '%s': it is empty",
                    draft->arguments[0]);
}

/* A MEDS dataset has static rows and births, which only a scheme that reads facts can keep. */
static void suit_scheme_to_meds(evt_draft *draft) {
    evt_spec_setting known = evt_known_schemes(NULL, NULL);
    EVT_EACH_TABLE (table, draft) {
        for (size_t i = 0; table->code && !evt_draft_has_facts(draft) && i < known.n_schemes; i++) {
            if (evt_takes_role(known.schemes[i], EVT_PART_CODE)) draft->scheme = known.schemes[i];
        }
    }
}

static evtok_status choose_sources(evt_context *ctx, evt_draft *draft) {
    EVT_EACH_TABLE (table, draft) {
        if (table->omitted) continue;
        evt_draft_recognize_facts(table);
        EVT_TRY(evt_draft_join_times(ctx, draft, table));
    }
    if (!draft->draft_options.scheme) suit_scheme_to_meds(draft);
    EVT_TRY(evt_draft_choose_entity(ctx, draft));
    EVT_EACH_TABLE (table, draft) {
        if (!table->omitted) EVT_TRY(evt_draft_choose_time(ctx, draft, table));
    }
    EVT_EACH_TABLE (table, draft) {
        if (!table->omitted) EVT_TRY(evt_draft_link(ctx, draft, table));
    }
    return evt_draft_shape(ctx, draft);
}

static evtok_status choose_fields(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    if (!table->profile) evt_draft_choose_order(draft, table);
    evt_draft_omit_identifiers(draft, table);
    EVT_TRY(evt_draft_omit_outcomes(ctx, draft, table));
    EVT_TRY(evt_draft_choose_roles(ctx, draft, table));
    evt_draft_choose_groups(draft, table);
    return evt_check_cancel(ctx);
}

/* The whole draft is one task on a worker, so that the calling thread is free to report
 * progress. */
static evtok_status decide(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)task, (void)worker;
    evt_draft *draft = state;
    EVT_TRY(evt_draft_find_tables(ctx, draft));
    EVT_EACH_TABLE (table, draft) {
        EVT_TRY(evt_draft_locate(ctx, draft, table));
    }
    EVT_TRY(read_tables(ctx, draft));
    EVT_TRY(need_source(ctx, draft));
    EVT_TRY(choose_sources(ctx, draft));
    EVT_EACH_TABLE (table, draft) {
        if (!table->omitted) EVT_TRY(choose_fields(ctx, draft, table));
    }
    EVT_TRY(evt_draft_separate_keys(ctx, draft));
    return need_source(ctx, draft);
}

static void warn_of_omissions(const evt_draft *draft) {
    EVT_EACH_TABLE (table, draft) {
        const char *path = table->files.data->info.path;
        if (table->omitted && !table->looked_up) {
            evt_warn(draft->options, "left out '%s': %s", path, table->omitted);
        } else if (table->sampled) {
            evt_warn(draft->options, "'%s' is large, so its draft rests on a sample of %s rows",
                     table->paths[0], evt_count(table->rows).text);
        }
    }
    const char *const *skipped = (const char *const *)draft->skipped.data;
    for (size_t i = 0; i < draft->skipped.size / sizeof *skipped; i++)
        evt_warn(draft->options, "left out a file: %s", skipped[i]);
}

/* Accept any file with a spec's keys, even if their values have mistakes. */
static evtok_status recognize_spec(evt_context *ctx, evt_arena *arena, evt_str text) {
    const evt_node *root = NULL;
    evtok_status status = evt_tree_parse(ctx, &root, arena, text);
    if (status == EVTOK_NO_MEMORY) return status;
    return status == EVTOK_OK && evt_is_spec_tree(root) ? EVTOK_OK : EVTOK_INVALID;
}

static const evt_file_type FILE_TYPE = {"a spec", EVT_OWN_DRAFT, recognize_spec};

static evtok_status check_output(evt_context *ctx, const evt_draft *draft) {
    evt_file_info info;
    if (!draft->draft_options.output) return EVTOK_OK;
    EVT_TRY(evt_check_overwrite(ctx, draft->draft_options.output, &FILE_TYPE));
    if (draft->options->overwrite) return EVTOK_OK;
    EVT_TRY(evt_file_stat(ctx, &info, draft->draft_options.output));
    if (info.kind == EVT_NOTHING) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE, "'%s' exists; use --overwrite to replace it",
                    draft->draft_options.output);
}

static evtok_status choose_scheme(evt_context *ctx, evt_draft *draft) {
    const char *name = draft->draft_options.scheme;
    evt_spec_setting known = evt_known_schemes(NULL, NULL);
    evt_text names = {.ctx = ctx};
    draft->scheme = name ? NULL : evt_default_scheme();
    for (size_t i = 0; name && !draft->scheme && i < known.n_schemes; i++) {
        if (strcmp(known.schemes[i]->name, name) == 0) draft->scheme = known.schemes[i];
        evt_text_printf(&names, "%s%s", i > 0 ? ", " : "", known.schemes[i]->name);
    }
    evtok_status status = names.status;
    if (status == EVTOK_OK && !draft->scheme) {
        status = EVT_FAIL(ctx, EVTOK_USAGE, "there is no scheme '%s'; choose one of %.*s", name,
                          (int)names.buffer.size, (const char *)names.buffer.data);
    }
    evt_text_free(&names);
    return status;
}

static evtok_status make_draft(evt_context *ctx, evt_draft *draft, evt_text *text) {
    if (draft->n_arguments == 0) return EVT_FAIL(ctx, EVTOK_USAGE, "a draft needs a file to read");
    const char *encoding = draft->draft_options.encoding;
    if (encoding && !evt_encoding_is_known(encoding)) {
        return EVT_FAIL(
            ctx, EVTOK_USAGE,
            "there is no encoding '%s'; give a name that `iconv -l` lists, such as windows-1252",
            encoding);
    }
    EVT_TRY(choose_scheme(ctx, draft));
    EVT_TRY(check_output(ctx, draft));
    evt_job job = {1, 1, decide, draft, .meter = &draft->meter, .options = draft->options};
    EVT_TRY(evt_job_run(ctx, &job));
    warn_of_omissions(draft);

    ctx->memory = NULL; /* The text outlives this call's memory cap. */
    evt_draft_write(text, draft);
    if (text->status != EVTOK_OK || !draft->draft_options.output) return text->status;
    return evt_file_save(ctx, draft->draft_options.output, &FILE_TYPE, evt_text_str(text));
}

static void free_draft(evt_draft *draft) {
    EVT_EACH_TABLE (table, draft) {
        evt_draft_table_free(table);
    }
    for (size_t i = 0; i < EVT_N_ITEMS(draft->siblings); i++)
        evt_draft_table_free(&draft->siblings.data[i]);
    evt_buffer_free(&draft->siblings.bytes);
    evt_buffer_free(&draft->table_list.bytes);
    evt_buffer_free(&draft->skipped);
    evt_arena_free(&draft->arena);
}

evtok_status evtok_spec_draft(char **text, const char *const *paths, int64_t n_paths,
                              const evtok_draft_options *draft_options,
                              const evtok_options *options, evtok_error *error) {
    evt_context ctx;
    evt_memory memory = {0};
    evtok_options chosen;
    evt_draft draft = {.arguments = paths,
                       .n_arguments = n_paths > 0 ? (size_t)n_paths : 0,
                       .options = &chosen,
                       .meter = {.step = "read"}};
    evt_text words = {.ctx = &ctx};

    evtok_status status = evt_build_context(&ctx, &memory, &chosen, options);
    if (status == EVTOK_OK)
        status = evt_take_struct(&ctx, &draft.draft_options, sizeof draft.draft_options,
                                 draft_options, "EVTOK_DRAFT_OPTIONS_INIT");
    if (status == EVTOK_OK) status = make_draft(&ctx, &draft, &words);
    free_draft(&draft);
    return evt_context_end(&ctx, evt_text_finish(&words, status, text), error);
}
